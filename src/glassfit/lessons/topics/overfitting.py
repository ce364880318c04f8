"""Overfitting: polynomials of growing degree, judged on rows that they saw and on rows held out."""

from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import KFold

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import counted
from glassfit.estimators.polynomial import PolynomialRegression
from glassfit.lessons import drawing
from glassfit.lessons.datasets import WAVE
from glassfit.lessons.frame import Lesson, num
from glassfit.lessons.own_table import OwnTable
from glassfit.lessons.sample import LessonData
from glassfit.present.report import charts
from glassfit.present.report.page import Block, FramePlayer, Heading, MathBlock, Prose, TableBlock

MOST_DEGREE = 12
DEALT = 30  # rows shown in the picture of the folds
Folds = list[tuple[Ints, Ints]]

CODE = """
from sklearn.model_selection import KFold, cross_val_predict
folds = KFold({folds}, shuffle=True, random_state=0)
for degree in range({first}, {stop}):
    model = glassfit.PolynomialRegression(degree)
    held_out = cross_val_predict(model, X, y, cv=folds)
    seen = model.fit(X, y).predict(X)
    print(degree, np.sqrt(np.mean((y - seen) ** 2)), np.sqrt(np.mean((y - held_out) ** 2)))"""


@dataclass(frozen=True)
class DegreeFit:
    """One degree: the fit to all rows, and a fit without each fold."""

    whole: PolynomialRegression
    partial: list[PolynomialRegression]
    held_out: Floats  # each row's prediction by the fit that didn't see it
    training: float
    validation: float


def build(table: OwnTable | None) -> Lesson:
    sample = table.regression() if table else WAVE
    folds = list(KFold(min(5, len(sample)), shuffle=True, random_state=0).split(sample.X))
    distinct = min(len(np.unique(sample.X[learn])) for learn, _ in folds)
    degrees = range(1, max(2, min(MOST_DEGREE + 1, distinct)))
    trials = [_try(sample, degree, folds) for degree in degrees]
    best = int(np.argmin([trial.validation for trial in trials]))
    plane = drawing.Plane.around(
        np.c_[sample.X, sample.y], [*sample.features, sample.target], 300, 0.12
    )
    rows = [[str(t.whole.degree), num(t.training), num(t.validation)] for t in trials]
    return Lesson(
        task=f"Predict {sample.target} from {sample.features[0]} with a polynomial.",
        experience=f"{len(sample):,} rows, cut into {len(folds)} folds.",
        performance="Root mean squared error (RMSE) on rows that the fit never saw.",
        blocks=[
            sample.about,
            Heading("A closer fit is not always a better one"),
            Prose(
                "Each extra degree lets the curve bend once more, so its error on the training "
                "rows can only fall. Past some point it bends to follow their noise, and does "
                "worse on rows that it hasn't seen. That is overfitting, and only held-out rows "
                "reveal it."
            ),
            MathBlock("ŷ = w₀ + w₁x + w₂x² + … + wₙxⁿ\nRMSE = √mean((y − ŷ)²)"),
            _degrees(sample, trials, plane),
            TableBlock(["degree", "training RMSE", "validation RMSE"], rows, ">>>", marked=best),
            Prose(
                f"Validation error is lowest at degree {degrees[best]}, so that is the one to "
                "choose."
                + (
                    " No higher degree was tried, so overfitting does not show here."
                    if best == len(trials) - 1
                    else ""
                )
            ),
            *_folds(sample, trials[best], folds, plane),
        ],
        code=f"{sample.code}\n"
        + CODE.format(folds=len(folds), first=degrees.start, stop=degrees.stop),
    )


def _rmse(errors: Floats) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def _try(sample: LessonData, degree: int, folds: Folds) -> DegreeFit:
    X, y = sample.X, sample.y
    whole, held_out = PolynomialRegression(degree).fit(X, y), np.empty(len(y))
    partial = [PolynomialRegression(degree).fit(X[learn], y[learn]) for learn, _ in folds]
    for model, (_, judge) in zip(partial, folds, strict=True):
        held_out[judge] = model.predict(X[judge])
    return DegreeFit(whole, partial, held_out, _rmse(y - whole.predict(X)), _rmse(y - held_out))


def _curve(
    model: PolynomialRegression, plane: drawing.Plane, name: str, faint: bool = False
) -> charts.Mark:
    colour, width = (charts.faded(charts.GREY, 0.6), 1) if faint else (charts.INK, 2.5)
    return charts.Polyline(plane.x, model.predict(plane.x[:, None]), name, colour, width=width)


def _degrees(sample: LessonData, trials: list[DegreeFit], plane: drawing.Plane) -> FramePlayer:
    fits = [
        [
            *(
                _curve(m, plane, "" if k else "without one fold", True)
                for k, m in enumerate(t.partial)
            ),
            _curve(t.whole, plane, "fit to all rows"),
        ]
        for t in trials
    ]
    degree, training, validation = np.array(
        [(t.whole.degree, t.training, t.validation) for t in trials]
    ).T
    errors = [
        charts.Polyline(degree, validation, "validation", charts.ORANGE, dots=True),
        charts.Polyline(degree, training, "training", dots=True, dash="dot"),
    ]
    x, y = (
        charts.ChartAxis("degree", least_step=1),
        charts.ChartAxis("RMSE (log scale)", kind="log"),
    )
    views = [
        plane.chart("The fit", [charts.Dots(sample.X[:, 0], sample.y)], fits),
        drawing.followed("The error", errors, range(len(trials)), x, y),
    ]
    captions = [
        f"Degree {t.whole.degree}: RMSE is {num(t.training)} in training and {num(t.validation)} "
        "in validation."
        for t in trials
    ]
    return FramePlayer("Degree", captions, views)


def _folds(sample: LessonData, trial: DegreeFit, folds: Folds, plane: drawing.Plane) -> list[Block]:
    known, guessed = np.c_[sample.X, sample.y], np.c_[sample.X, trial.held_out]
    shown = min(len(sample), DEALT)
    fits, cuts, captions = [], [], []
    for k, ((learn, judge), model) in enumerate(zip(folds, trial.partial, strict=True), 1):
        fits.append([
            drawing.segments(known[judge], guessed[judge], colour=charts.ORANGE),
            drawing.dots(known[learn], "learned from", 0),
            drawing.dots(known[judge], "held out", 1),
            _curve(model, plane, ""),
        ])  # fmt: skip
        cuts.append([charts.band([0, shown + 1], [k - 0.4] * 2, [k + 0.4] * 2, colour=charts.GREY)])
        captions.append(
            f"Fold {k}: learn from {counted(len(learn), 'row')}, and predict the other "
            f"{len(judge):,} with an RMSE of {num(_rmse((sample.y - trial.held_out)[judge]))}."
        )
    roles = [
        charts.group(rows[rows < shown] + 1, np.full(np.sum(rows < shown), k), "", role)
        for k, fold in enumerate(folds, 1)
        for role, rows in enumerate(fold)
    ]
    fold = charts.ChartAxis("fold", least_step=1, range=[len(folds) + 0.6, 0.4])
    views = [
        charts.Chart(
            f"Which of rows 1 to {shown} are held out",
            roles,
            "row",
            fold,
            height=drawing.TALL,
            frames=cuts,
        ),
        plane.chart(f"Degree {trial.whole.degree}, fitted without them", [], fits),
    ]
    return [
        Heading("How the folds are cut"),
        Prose(
            f"Shuffle the rows and deal them into {len(folds)} folds. Hold one fold out, fit the "
            "rest, and predict it; then do the same for each of the others. Every row is "
            "predicted once, by a fit that never saw it. Together those errors give the RMSE of "
            f"{num(trial.validation)}."
        ),
        FramePlayer("Fold", captions, views),
    ]
