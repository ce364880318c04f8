"""From a line to an additive model: curves with more and more knots, then the evidence's choice."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glassfit.core.arrays import Floats, Mask
from glassfit.core.diagnostics import counted
from glassfit.estimators.additive import AdditiveRegressor
from glassfit.estimators.ordinary import LinearRegression
from glassfit.estimators.spline import SplineRegression
from glassfit.lessons import drawing
from glassfit.lessons.datasets import RENTALS
from glassfit.lessons.frame import Lesson, certified, num, plus
from glassfit.lessons.own_table import OwnTable
from glassfit.lessons.sample import LessonData
from glassfit.present.report import charts
from glassfit.present.report.page import (
    Block,
    FramePlayer,
    Heading,
    MathBlock,
    Prose,
    Row,
    TableBlock,
)

KNOTS = (2, 3, 4, 6, 8, 12, 18, 26)

CODE = """
held = np.random.default_rng(0).permutation(len(X)) % 4 == 0
for model in glassfit.LinearRegression(), glassfit.AdditiveRegressor(pairs=0):
    errors = y - model.fit(X[~held], y[~held]).predict(X)
    print(model, "held-out RMSE", np.sqrt(np.mean(errors[held] ** 2)))"""


@dataclass(frozen=True)
class Stage:
    """A model that is a sum over columns, fitted to the rows that are not `held` out."""

    name: str
    model: Any
    sample: LessonData
    held: Mask

    def effect(self, column: int, values: Floats) -> Floats:
        """What the column adds at these values, so that it averages 0 over the training rows."""
        known = self.sample.X[~self.held]
        rows = np.tile(known[0], (len(values) + len(known), 1))
        rows[:, column] = np.r_[values, known[:, column]]
        predicted: Floats = self.model.predict(rows)
        return predicted[: len(values)] - float(predicted[len(values) :].mean())

    @property
    def errors(self) -> Floats:
        return np.asarray(self.sample.y - self.model.predict(self.sample.X))

    def rmse(self, held: bool) -> float:
        return float(np.sqrt(np.mean(self.errors[self.held == held] ** 2)))


def build(table: OwnTable | None) -> Lesson:
    sample = table.regression(2) if table else RENTALS
    held = np.random.default_rng(0).permutation(len(sample)) % 4 == 0
    X, y = sample.X[~held], sample.y[~held]

    def stage(name: str, model: Any) -> Stage:
        return Stage(name, model.fit(X, y), sample, held)

    knots = [k for k in KNOTS if k == KNOTS[0] or 2 * k * X.shape[1] < len(X)]
    stages = [stage("straight lines", LinearRegression())]
    stages += [stage(f"{k} knots", SplineRegression(k)) for k in knots]
    chosen = stage("chosen by the evidence", AdditiveRegressor(pairs=0))
    return Lesson(
        task=f"Predict {sample.target} from {' and '.join(sample.features)} with a sum of curves.",
        experience=f"{counted(len(X), 'row')}, with {held.sum():,} more held out.",
        performance="Root mean squared error (RMSE) on the held-out rows.",
        blocks=[sample.about, *_bending(stages, chosen), *_evidence(stages, chosen), *_sum(chosen)],
        code=f"{sample.code}\n{CODE}",
    )


def _effects(stages: list[Stage], final: Stage, column: int) -> charts.Chart:
    """The dots are the final model's, so that they stay put while the curve moves."""
    sample, known = final.sample, ~final.held
    x = sample.X[known, column]
    partial = np.c_[x, final.effect(column, x) + final.errors[known]]
    names = [sample.features[column], f"effect on {sample.target}"]
    plane, along = drawing.Plane.around(partial, names), np.linspace(x.min(), x.max(), 150)
    curves = [[charts.Polyline(along, s.effect(column, along), colour=charts.INK)] for s in stages]
    dots = replace(drawing.dots(partial, "", 0, size=5), opacity=0.45)
    title = f"The curve of {sample.features[column]}"
    if len(curves) == 1:
        return plane.chart(title, [dots, *curves[0]], height=320)
    return plane.chart(title, [dots], curves)


def _bending(stages: list[Stage], chosen: Stage) -> list[Block]:
    steps = np.arange(len(stages))
    seen, unseen = ([stage.rmse(held) for stage in stages] for held in (False, True))
    errors = [
        charts.Polyline(steps, unseen, "held out", charts.ORANGE, dots=True),
        charts.Polyline(steps, seen, "training", dots=True, dash="dot"),
    ]
    ticks = ["line", *(stage.name.split()[0] for stage in stages[1:])]
    x = charts.ChartAxis("knots in each curve", ticks=steps, labels=ticks)
    views = [_effects(stages, chosen, j) for j in range(len(chosen.sample.features))]
    views.append(drawing.followed("The error", errors, steps.tolist(), x, "RMSE"))
    captions = [
        f"With {stage.name}, RMSE is {num(a)} in training and {num(b)} on held-out rows."
        for stage, a, b in zip(stages, seen, unseen, strict=True)
    ]
    return [
        Heading("Let each line bend"),
        Prose(
            "A linear model adds up one straight line for each column. An additive model keeps the "
            "adding up, and lets each line bend: it becomes cubic pieces, joined smoothly at "
            "knots. Each curve can still be drawn alone, so the pictures are the whole model. A "
            "dot is a training row, less the average and what any other column explains."
        ),
        MathBlock("line:  ŷ = b + w₁·x₁ + w₂·x₂\nadditive:  ŷ = b + f₁(x₁) + f₂(x₂)"),
        FramePlayer("Knots", captions, views),
    ]


def _evidence(stages: list[Stage], chosen: Stage) -> list[Block]:
    every, line = [*stages, chosen], stages[0].rmse(True)
    rows = [[stage.name, num(stage.rmse(False)), num(stage.rmse(True))] for stage in every]
    best = int(np.argmin([stage.rmse(True) for stage in every]))
    lesson = (
        "bending pays" if chosen.rmse(True) < 0.95 * line else "bending gains little or nothing"
    )
    return [
        Heading("How much should it bend?"),
        Prose(
            "Too few knots miss the shape, and too many follow the noise. glassfit gives each "
            "curve many, charges for bending, and sets each column's charge to the one under which "
            "the training rows are likeliest. That is called the evidence, and needs no held-out "
            f"rows. Its RMSE on them is {num(chosen.rmse(True))}, against {num(line)} for straight "
            f"lines, so here {lesson}."
        ),
        Row([_effects([chosen], chosen, j) for j in range(len(chosen.sample.features))]),
        TableBlock(["curves", "training RMSE", "held-out RMSE"], rows, "<>>", marked=best),
        certified(chosen.model.certificate_),
    ]


def _sum(chosen: Stage) -> list[Block]:
    sample, first = chosen.sample, int(chosen.held.argmax())
    row, average = sample.X[first], chosen.model.predict(sample.X[~chosen.held]).mean()
    effects = [float(chosen.effect(j, row[[j]])[0]) for j in range(len(row))]
    parts = zip(sample.features, row, effects, strict=True)
    rows = [["the average prediction", num(average)]]
    rows += [[f"{name} = {num(value, 6)}", plus(effect)] for name, value, effect in parts]
    rows.append(["prediction", num(chosen.model.predict([row])[0])])
    return [
        Heading("A prediction is a sum"),
        Prose(
            "Take a held-out row, read each value off its curve, and add. The true value of "
            f"{sample.target} is {num(sample.y[first])}. No such sum can let one column's effect "
            "depend on another; for that, glassfit fit adds terms for pairs of columns."
        ),
        TableBlock(["part", sample.target], rows, "<>", marked=len(rows) - 1),
    ]
