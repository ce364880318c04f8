"""Least squares: a line and its residuals, the loss surface, and the closed form."""

from dataclasses import replace

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.estimators.ordinary import LinearRegression
from glassfit.lessons import drawing
from glassfit.lessons.datasets import HOUSES
from glassfit.lessons.frame import Lesson, abridged, certified, num, plus
from glassfit.lessons.own_table import OwnTable
from glassfit.lessons.sample import LessonData
from glassfit.optimize import gradient_descent
from glassfit.present.report import charts
from glassfit.present.report.page import Block, FramePlayer, Heading, MathBlock, Prose, TableBlock

CODE = """
model = glassfit.LinearRegression().fit(X, y)
print("slope", model.coef_[0], "intercept", model.intercept_)
print("loss", np.sum((y - model.predict(X)) ** 2))"""


def build(table: OwnTable | None) -> Lesson:
    sample = table.regression() if table else HOUSES
    model = LinearRegression().fit(sample.X, sample.y)
    return Lesson(
        task=f"Predict {sample.target} from {sample.features[0]}.",
        experience=f"{len(sample):,} rows in which both are known.",
        performance="The sum of squared errors: lower is better.",
        blocks=[
            sample.about,
            Heading("Every line has a loss"),
            Prose(
                "A line misses each point by some amount, its residual. Square the residuals and "
                "add them up, and you have the line's loss. So each choice of slope and intercept "
                "is a point on a surface. The surface is a bowl, and the best line is at its "
                "bottom."
            ),
            MathBlock("ŷ = intercept + slope·x\nloss = Σ(y − ŷ)²"),
            _descent(sample, model),
            *_closed_form(sample, model),
            certified(model.certificate_),
        ],
        code=f"{sample.code}\n{CODE}",
    )


def _lines(x: Floats, y: Floats, model: LinearRegression) -> Floats:
    """(slope, height at x̄) of lines that go downhill from a flat one, and then of the best."""
    Z, z = np.c_[(x - x.mean()) / x.std(), np.ones(len(x))], (y - y.min()) / y.std()
    descent = gradient_descent(
        lambda w: float(np.mean((Z @ w - z) ** 2)),
        lambda w: 2 * Z.T @ (Z @ w - z) / len(z),
        [0, 0], step=0.07, max_iter=24, tol=0, trace=True,
    )  # fmt: skip
    lines = np.asarray(descent.trace) * y.std() / [x.std(), 1] + [0, y.min()]
    return np.vstack([lines, [model.coef_[0], model.predict([[x.mean()]])[0]]])


def _descent(sample: LessonData, model: LinearRegression) -> FramePlayer:
    x, y = sample.X[:, 0], sample.y
    lines = _lines(x, y, model)
    plane = drawing.Plane.around(np.c_[x, y], [*sample.features, sample.target], margin=0.15)
    frames, captions = [], []
    for slope, height in lines:
        fitted, ends = (height + slope * (at - x.mean()) for at in (x, plane.x))
        residuals = drawing.segments(np.c_[x, y], np.c_[x, fitted], "residuals", charts.ORANGE)
        frames.append(
            [replace(residuals, layer=-1), charts.Polyline(plane.x, ends, "line", charts.INK)]
        )
        captions.append(
            f"ŷ = {num(height - slope * x.mean())} {plus(slope)}·x has a loss of "
            f"{num(np.sum((y - fitted) ** 2))}."
        )
    captions[-1] += " No line does better."
    fit = plane.chart("The line and its residuals", [charts.Dots(x, y, "rows")], frames)
    return FramePlayer("Step", captions, [fit, _surface(x, y, lines)])


def _surface(x: Floats, y: Floats, lines: Floats) -> charts.Chart:
    # Far from x = 0, slope and intercept are so entangled that the bowl would be a hairline.
    origin = x.mean() if abs(x.mean()) > 8 * x.std() else 0.0
    path = np.c_[lines[:, 0], lines[:, 1] + lines[:, 0] * (origin - x.mean())]
    reach = np.array([1.2 / x.std(), 2.5 + abs(origin - x.mean()) / x.std()]) * y.std()
    names = ["slope", f"height of the line at x = {num(origin)}" if origin else "intercept"]
    plane = drawing.Plane.around(np.vstack([path, path[-1] + reach, path[-1] - reach]), names)
    errors = np.array([np.linalg.norm(y - b - a * (x - origin)) for a, b in plane.grid])
    frames = [
        [drawing.trail(path[: step + 1]), drawing.marked(path[step])] for step in range(len(path))
    ]
    marks: list[charts.Mark] = [
        plane.contours(np.sqrt(errors)),
        drawing.marked(path[-1], "best line", "star"),
    ]
    note = "Each point is one line. The paler the ground, the lower its loss."
    return plane.chart("The loss surface, from above", marks, frames, note=note)


def _closed_form(sample: LessonData, model: LinearRegression) -> list[Block]:
    x, y, fitted = sample.X[:, 0], sample.y, model.predict(sample.X)
    dx, dy = x - x.mean(), y - y.mean()
    terms = np.c_[x, y, dx, dy, dx * dy, dx**2, fitted, (y - fitted) ** 2]
    together, spread, _, loss = (num(total, 6) for total in terms[:, 4:].sum(axis=0))
    rows = abridged([[num(term, 6) for term in row] for row in terms])
    rows.append(["sum", "", "", "", together, spread, "", loss])
    header = ["x", "y", "x − x̄", "y − ȳ", "(x − x̄)(y − ȳ)", "(x − x̄)²", "ŷ", "(y − ŷ)²"]
    slope, mean_x, mean_y = (num(value, 6) for value in (model.coef_[0], x.mean(), y.mean()))
    intercept = num(model.intercept_, 6)
    return [
        Heading("The bottom of the bowl, term by term"),
        Prose(
            "There is no need to search. At the bottom the surface is level both ways, which gives "
            f"two equations. They put the line through the means, x̄ = {mean_x} and ȳ = {mean_y}, "
            "and their solution takes only two sums."
        ),
        TableBlock(
            header, rows, ">" * 8, f"x is {sample.features[0]}, y is {sample.target}", len(rows) - 1
        ),
        MathBlock(
            f"slope = Σ(x − x̄)(y − ȳ) / Σ(x − x̄)² = {together} / {spread} = {slope}\n"
            f"intercept = ȳ − slope·x̄ = {mean_y} − ({slope})({mean_x}) = {intercept}\n"
            f"loss = Σ(y − ŷ)² = {loss}"
        ),
    ]
