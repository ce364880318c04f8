"""Gradient descent on logistic regression: its path, its O(1/k) bound, and too long a step."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import counted
from glassfit.estimators.logistic import LogisticRegression
from glassfit.lessons import drawing
from glassfit.lessons.datasets import OVERLAPPING_IRIS
from glassfit.lessons.frame import Lesson, certified, num, thinned, vector
from glassfit.lessons.own_table import OwnTable
from glassfit.lessons.sample import LessonData
from glassfit.optimize import Descent, DivergenceError, gradient_descent
from glassfit.present.report import charts
from glassfit.present.report.page import Block, FramePlayer, Heading, MathBlock, Prose, TableBlock

START = [3.0, -2.0]
STEPS, TOLERANCE = 500, 1e-3

CODE = """
from scipy.special import expit
Z, label = np.c_[np.ones(len(X)), X], y == {positive!r}
descent = glassfit.optimize.gradient_descent(
    lambda w: np.sum(np.logaddexp(0, Z @ w) - label * (Z @ w)){},
    lambda w: Z.T @ (expit(Z @ w) - label){},
    x0={start},
    lipschitz=np.linalg.norm(Z, 2) ** 2 / 4{},
    max_iter={steps},
    tol={tol},
)
print("weights", descent.x, "loss", descent.values[-1])"""
SEPARATED = (
    " Neither class reaches past the other's edge, so the slope would grow for ever. A penalty of "
    "w₁²/2 is added to the loss, to give it a lowest point."
)
PENALTY_CODE = " + w[1] ** 2 / 2", " + w * [0, 1]", " + 1"


@dataclass(frozen=True)
class RidgeLogLoss:
    """The summed log loss of w = (intercept, slope), and the place where it is least."""

    Z: Floats
    label: Floats
    ridge: Floats
    best: Floats

    def __call__(self, w: Floats) -> float:
        scores = self.Z @ w
        return float(np.sum(np.logaddexp(0, scores) - self.label * scores) + self.ridge @ w**2 / 2)

    def gradient(self, w: Floats) -> Floats:
        errors: Floats = expit(self.Z @ w) - self.label
        return self.Z.T @ errors + self.ridge * w

    def hessian(self, w: Floats) -> Floats:
        h = expit(self.Z @ w)
        return np.asarray(self.Z.T * h * (1 - h) @ self.Z + np.diag(self.ridge))

    @property
    def lipschitz(self) -> float:
        """L: no curvature anywhere is larger."""
        return float(np.linalg.norm(self.Z, 2) ** 2 / 4 + self.ridge.max())

    def descend(self, start: ArrayLike, **settings: Any) -> Descent:
        try:
            return gradient_descent(self, self.gradient, start, trace=True, **settings)
        except DivergenceError as error:
            return error.descent


def build(table: OwnTable | None) -> Lesson:
    sample = (table.classification(1, most=2) if table else OVERLAPPING_IRIS).standardised()
    model, penalty = LogisticRegression().fit(sample.X, sample.y), 0
    if model.certificate_.separation != "none":
        model, penalty = LogisticRegression(C=1).fit(sample.X, sample.y), 1
    Z, best = np.c_[np.ones(len(sample)), sample.X], np.r_[model.intercept_, model.coef_[0]]
    loss = RidgeLogLoss(Z, sample.codes.astype(float), np.array([0.0, penalty]), best)
    positive, terms = sample.classes[1], [term * penalty for term in PENALTY_CODE]
    return Lesson(
        task=f"Give the probability that {sample.target} is {positive}.",
        experience=f"{len(sample):,} rows of known class.",
        performance="Log loss: low when the true class gets a high probability.",
        blocks=[
            sample.about,
            Heading("Downhill, a step at a time"),
            Prose(
                "Logistic regression bends a line into a probability h. No formula gives the best "
                "weights, but the gradient ∇f says which way the loss rises fastest, so step the "
                "other way, and repeat." + (SEPARATED if penalty else "")
            ),
            MathBlock(
                "h = 1 / (1 + exp(−w₀ − w₁x))\n"
                "f(w) = −Σ [y·log h + (1 − y)·log(1 − h)]\n"
                "w ← w − t·∇f(w)"
            ),
            *_safe_step(sample, loss),
            *_long_step(loss),
        ],
        code=f"{sample.code}\n"
        + CODE.format(*terms, positive=positive, start=START, steps=STEPS, tol=TOLERANCE),
    )


def _path_chart(
    loss: RidgeLogLoss, descent: Descent, steps: list[int], room: float = 1
) -> charts.Chart:
    path = np.asarray(descent.trace)
    corners = np.vstack([path, loss.best - room, loss.best + room])
    plane = drawing.Plane.around(corners, ["intercept w₀", "slope w₁"], cells=60)
    ground = plane.contours(np.log([loss(w) for w in plane.grid]))
    frames = [[drawing.trail(path[: k + 1]), drawing.marked(path[k])] for k in steps]
    marks: list[charts.Mark] = [ground, drawing.marked(loss.best, "optimum w*", "star")]
    return plane.chart("The path over the loss contours", marks, frames)


def _fit_chart(sample: LessonData, loss: RidgeLogLoss, weights: Floats) -> charts.Chart:
    names = [sample.features[0], f"probability of {sample.classes[1]}"]
    known = np.c_[sample.X, loss.label]
    plane = drawing.Plane.around(known, names)
    rows = [drawing.dots(known[loss.label == k], c, k) for k, c in enumerate(sample.classes)]
    curves = [
        [charts.Polyline(plane.x, expit(a + b * plane.x), colour=charts.INK)] for a, b in weights
    ]
    return plane.chart("The model", rows, curves)


def _safe_step(sample: LessonData, loss: RidgeLogLoss) -> list[Block]:
    lipschitz = loss.lipschitz
    descent = loss.descend(START, lipschitz=lipschitz, max_iter=STEPS, tol=TOLERANCE)
    path, k = np.asarray(descent.trace), np.arange(len(descent.values))
    distance = float(np.linalg.norm(START - loss.best))
    gap = np.maximum(descent.values - loss(loss.best), 1e-12)  # the rest is rounding error
    bound, steps = descent.certificate.bound(k, distance), thinned(len(k), 50)
    curves = [charts.Polyline(k, gap, "f(w) − f(w*)"), charts.guide(k[1:], bound[1:], "bound")]
    gaps = charts.ChartAxis("gap (log scale)", kind="log", least_step=1)
    views = [
        _fit_chart(sample, loss, path[steps]),
        _path_chart(loss, descent, steps),
        drawing.followed("The gap to the optimum", curves, steps, "step k", gaps),
    ]
    captions = [
        f"Step {s}: w = {vector(path[s])}, and the loss is {num(descent.values[s])}." for s in steps
    ]
    rows = [
        [
            str(s),
            vector(path[s]),
            vector(loss.gradient(path[s])),
            num(descent.values[s]),
            num(gap[s], 3),
            num(bound[s], 3) if s else "",
        ]
        for s in sorted({0, 1, 2, 3, 10, 50, k[-1]} & set(k))
    ]
    return [
        FramePlayer("Step", captions, views),
        Prose(
            "The gradient never changes faster than a rate L, which the data fix. With a step of "
            "t = 1/L every move goes downhill, and after k moves the gap to the optimum w* is at "
            "most a constant over k."
        ),
        MathBlock(
            f"L = {num(lipschitz)},  t = 1/L = {num(1 / lipschitz)},  w* = {vector(loss.best)}\n"
            f"gap ≤ ‖start − w*‖² / (2tk) = {num(bound[1])} / k"
        ),
        TableBlock(["k", "w", "∇f(w)", "f(w)", "gap", "bound"], rows, ">" * 6),
        certified(descent.certificate),
    ]


def _long_step(loss: RidgeLogLoss) -> list[Block]:
    """Beyond t = 2 / curvature the optimum itself repels, along its steepest direction."""
    curvatures, directions = np.linalg.eigh(loss.hessian(loss.best))
    step, start = 2.6 / curvatures[-1], loss.best + directions @ [0.1, 0.05]
    descent = loss.descend(start, step=step, max_iter=20, tol=0)
    values, slopes = descent.values, np.array([loss.gradient(w) for w in np.asarray(descent.trace)])
    overshot = np.vecdot(slopes[:-1], slopes[1:]) < 0
    steps, rises = list(range(len(values))), np.count_nonzero(np.diff(values) > 0)
    captions = [
        f"Step {k}{' overshoots' if over else ''}: the loss is {num(values[k], 6)}."
        for k, over in enumerate([False, *overshot])
    ]
    views = [
        _path_chart(loss, descent, steps, room=0.2),
        drawing.progress("The loss", values, steps, "step k", "f(w)"),
    ]
    return [
        Heading("A step that is too large"),
        Prose(
            f"The bound needs t ≤ 1/L. This run starts beside the optimum, with t = "
            f"{num(step * loss.lipschitz, 3)}/L. A move overshoots if the ground is rising again "
            f"where it lands. That is so for {overshot.sum()} of the "
            f"{counted(len(overshot), 'move')}, and the loss rises in {rises}. It starts at "
            f"{num(values[0], 6)} and ends at {num(values[-1], 6)}, where the optimum has "
            f"{num(loss(loss.best), 6)}. Descent can settle there only if t is below "
            f"{num(2 / curvatures[-1] * loss.lipschitz, 3)}/L, which is 2 over the sharpest "
            "curvature at that point."
        ),
        FramePlayer("Step", captions, views),
    ]
