"""The lasso: columns entering as the penalty falls, why weights are 0, and where to stop."""

from collections.abc import Sequence

import numpy as np
from sklearn.model_selection import KFold

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import counted, quoted
from glassfit.estimators.lasso import Lasso
from glassfit.estimators.lasso_cv import LassoCV
from glassfit.lessons import drawing
from glassfit.lessons.datasets import DIABETES
from glassfit.lessons.frame import Lesson, certified, num, vector
from glassfit.lessons.own_table import OwnTable
from glassfit.lessons.sample import LessonData
from glassfit.present.report import charts
from glassfit.present.report.page import Block, FramePlayer, Heading, MathBlock, Prose, TableBlock

MOST_COLUMNS, PENALTIES = 10, 40

CODE = f"""
from sklearn.model_selection import KFold
alphas = {{top!r}} * np.geomspace(1, 0.001, {PENALTIES})
model = glassfit.LassoCV(alphas=alphas, cv=KFold({{folds}}, shuffle=True, random_state=0)).fit(X, y)
print("penalty", model.alpha_, "weights", model.coef_)
print("validation RMSE", np.sqrt(model.mse_path_.mean(axis=1).min()))"""


def build(table: OwnTable | None) -> Lesson:
    given = table.regression(MOST_COLUMNS) if table else DIABETES
    sample, names = given.standardised(), given.features
    X, y, folds = sample.X, sample.y, min(5, len(sample))
    # Just above the penalty at which the first column enters, unless none ever does.
    top = float(
        f"{1.05 * max(np.abs(_pulls(sample, np.zeros(len(names)))).max(), y.std() / 100):.3g}"
    )
    alphas = top * np.geomspace(1, 0.001, PENALTIES)
    path = np.array([Lasso(alpha).fit(X, y).coef_ for alpha in alphas])
    model = LassoCV(alphas=alphas, cv=KFold(folds, shuffle=True, random_state=0)).fit(X, y)
    return Lesson(
        task=f"Predict {sample.target} from as few of {counted(len(names), 'column')} as will do.",
        experience=f"{len(sample):,} rows, cut into {folds} folds.",
        performance="Root mean squared error (RMSE) on rows that the fit never saw.",
        blocks=[
            sample.about,
            Heading("Lower the price, and columns come in"),
            Prose(
                "The lasso is least squares with a price α on the size of each weight. At a high "
                "price no column is worth it, and every weight is exactly 0. As the price falls "
                "columns come in, and the weights move towards those of least squares."
            ),
            MathBlock("minimise  Σ(y − ŷ)² / 2n + α·Σ|wⱼ|"),
            _path(names, alphas, path, np.sqrt(model.mse_path_.mean(axis=1))),
            *_corners(sample, names, alphas, path),
            *_choice(sample, names, model),
        ],
        code=f"{sample.code}\n{CODE.format(top=top, folds=folds)}",
    )


def _pulls(sample: LessonData, weights: Floats) -> Floats:
    """How fast the squared error would fall as each weight rose."""
    residuals = sample.y - sample.y.mean() - sample.X @ weights
    return np.asarray(sample.X.T @ residuals / len(sample))


def _path(names: Sequence[str], alphas: Floats, path: Floats, errors: Floats) -> FramePlayer:
    lines = [
        charts.Polyline(
            alphas,
            weights,
            drawing.label(name),
            charts.PALETTE[j % 6],
            dash="solid" if j < 6 else "dash",
        )
        for j, (name, weights) in enumerate(zip(names, path.T, strict=True))
    ]
    ends = drawing.span(path)
    now = [[charts.guide([alpha, alpha], ends)] for alpha in alphas]
    x = charts.ChartAxis("penalty α, falling", kind="log", reversed=True)
    y, curve = (
        charts.ChartAxis("weight", range=ends),
        charts.Polyline(alphas, errors, colour=charts.ORANGE),
    )
    views = [
        charts.Chart("The path of each weight", lines, x, y, height=drawing.TALL, frames=now),
        drawing.followed("The error on unseen rows", [curve], range(len(alphas)), x, "RMSE"),
    ]
    captions = []
    for alpha, error, used, before in zip(
        alphas, errors, path != 0, [0 * path[0], *path], strict=False
    ):
        moves = {"In": used & (before == 0), "Out": ~used & (before != 0)}
        news = [f" {way}: {quoted(np.array(names)[at])}." for way, at in moves.items() if at.any()]
        captions.append(
            f"α = {num(alpha, 3)}: {counted(used.sum(), 'column')} in use, and an RMSE of "
            f"{num(error)}.{''.join(news)}"
        )
    return FramePlayer("Penalty", captions, views)


def _corners(sample: LessonData, names: Sequence[str], alphas: Floats, path: Floats) -> list[Block]:
    """Use only the first column to enter and a late one, so that the corner is held a while."""
    if len(names) < 2:
        return []
    pair = np.argsort(-np.count_nonzero(path, axis=0), kind="stable")[[0, len(names) // 2]]
    X, y = sample.X[:, pair], sample.y - sample.y.mean()
    alphas = alphas[0] * np.linspace(1, 0.04, 25)
    weights = np.array([Lasso(alpha).fit(X, y).coef_ for alpha in alphas])
    free = np.linalg.lstsq(X, y)[0]
    reach = max(np.abs(weights).sum(axis=1).max(), np.abs(free).max(), alphas[0])
    axes = [f"weight of {names[j]}" for j in pair]
    plane = drawing.Plane.around(reach * np.array([[-1, -1], [1, 1]]), axes, cells=60)
    ground = plane.contours(np.linalg.norm((plane.grid - free) @ X.T, axis=1))
    across, up = np.array([[1, 0, -1, 0, 1], [0, 1, 0, -1, 0]])
    frames: drawing.Frames = [
        [charts.Polyline(size * across, size * up, colour=charts.RED), drawing.marked(w, "lasso")]
        for w, size in zip(weights, np.abs(weights).sum(axis=1), strict=True)
    ]
    places = ["at the centre", "on a corner, so one weight is exactly 0", "on a side"]
    captions = [
        f"α = {num(alpha, 3)}: w = {vector(w)}, {places[np.count_nonzero(w)]}."
        for alpha, w in zip(alphas, weights, strict=True)
    ]
    marks: list[charts.Mark] = [ground, drawing.marked(free, "least squares", "star")]
    chart = plane.chart("The diamond and the error's contours", marks, frames, square=True)
    return [
        Heading("Why exactly zero?"),
        Prose(
            f"Keep only {quoted(names[j] for j in pair)}. The pairs of weights with the same "
            "|w₁| + |w₂| form a diamond, and the lasso's answer is where the squared error is "
            "lowest on one. A diamond has corners, where a weight is 0, and a contour often meets "
            "a corner first. A price on w² would draw a circle, which has none."
        ),
        FramePlayer("Penalty", captions, [chart], start=3),
    ]


def _choice(sample: LessonData, names: Sequence[str], model: LassoCV) -> list[Block]:
    pulls, kept = _pulls(sample, model.coef_), np.count_nonzero(model.coef_)
    rows = [
        [name, num(weight), num(pull)]
        for name, weight, pull in zip(names, model.coef_, pulls, strict=True)
    ]
    error = np.sqrt(model.mse_path_.mean(axis=1).min())
    return [
        Heading("Where to stop"),
        Prose(
            f"The error on unseen rows is lowest, at {num(error)}, for α = {num(model.alpha_)}, "
            f"which keeps {kept} of the {counted(len(names), 'column')}. The answer can be checked "
            "by hand. A column's pull is the mean of its values times the residuals. For a column "
            "in use the pull is exactly ±α, the price. For one left out it is no larger."
        ),
        TableBlock(["column", "weight", "pull"], rows, "<>>"),
        certified(model.certificate_),
    ]
