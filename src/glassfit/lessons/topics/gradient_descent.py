"""Gradient descent on logistic regression: its path, its O(1/k) bound, and too long a step."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from glassfit.lessons import drawing
from glassfit.lessons.datasets import OVERLAPPING_IRIS
from glassfit.lessons.frame import Lesson, certified, num, thinned, vector
from glassfit.lessons.own_table import OwnTable
from glassfit.lessons.sample import Sample
from glassfit.linear.glm.logistic import LogisticRegression
from glassfit.numerics.arrays import Floats
from glassfit.optimize import Descent, DivergenceError, gradient_descent
from glassfit.report import charts
from glassfit.report.page import Block, Formula, Heading, Player, Prose, Table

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
PENALTY_CODE = " + w[1] ** 2 / 2", " + w * [0, 1]", " + 1"


@dataclass(frozen=True)
class Loss:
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

    def curvature(self, w: Floats) -> float:
        """The Hessian's largest eigenvalue, allowing for the penalty. At w = 0 this is L."""
        h = expit(self.Z @ w)
        return float(np.linalg.norm(self.Z.T * h * (1 - h) @ self.Z, 2) + self.ridge.max())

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
    loss = Loss(Z, sample.codes.astype(float), np.array([0.0, penalty]), best)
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
                "other way, and repeat."
                + " These classes don't overlap, so the slope would grow for ever. "
                "A penalty of w₁²/2 is added to the loss, to give it a lowest point." * penalty
            ),
            Formula(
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


def _path_chart(loss: Loss, descent: Descent, steps: list[int]) -> charts.Chart:
    path = np.asarray(descent.trace)
    corners = np.vstack([path, loss.best - 1, loss.best + 1])
    plane = drawing.Plane.around(corners, ["intercept w₀", "slope w₁"], cells=60)
    ground = plane.contours(np.log([loss(w) for w in plane.grid]))
    frames = [[drawing.trail(path[: k + 1]), drawing.marked(path[k])] for k in steps]
    traces = [ground, drawing.marked(loss.best, "optimum w*", "star")]
    return plane.chart("The path over the loss contours", traces, frames)


def _fit_chart(sample: Sample, loss: Loss, weights: Floats) -> charts.Chart:
    names = [sample.features[0], f"probability of {sample.classes[1]}"]
    known = np.c_[sample.X, loss.label]
    plane = drawing.Plane.around(known, names)
    rows = [drawing.dots(known[loss.label == k], c, k) for k, c in enumerate(sample.classes)]
    curves = [[charts.line(plane.x, expit(a + b * plane.x), colour=charts.INK)] for a, b in weights]
    return plane.chart("The model", rows, curves)


def _safe_step(sample: Sample, loss: Loss) -> list[Block]:
    lipschitz = loss.curvature(np.zeros(2))
    descent = loss.descend(START, lipschitz=lipschitz, max_iter=STEPS, tol=TOLERANCE)
    path, k = np.asarray(descent.trace), np.arange(len(descent.values))
    distance = float(np.linalg.norm(START - loss.best))
    gap = np.maximum(descent.values - loss(loss.best), 1e-12)  # the rest is rounding error
    bound, steps = descent.certificate.bound(k, distance), thinned(len(k), 50)
    curves = [charts.line(k, gap, "f(w) − f(w*)"), charts.guide(k[1:], bound[1:], "bound")]
    gaps = charts.axis("gap (log scale)", type="log", exponentformat="power", dtick=1)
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
        Player("Step", captions, views),
        Prose(
            "The gradient never changes faster than a rate L, which the data fix. With a step of "
            "t = 1/L every move goes downhill, and after k moves the gap to the optimum w* is at "
            "most a constant over k."
        ),
        Formula(
            f"L = {num(lipschitz)},  t = 1/L = {num(1 / lipschitz)},  w* = {vector(loss.best)}\n"
            f"gap ≤ ‖start − w*‖² / (2tk) = {num(bound[1])} / k"
        ),
        Table(["k", "w", "∇f(w)", "f(w)", "gap", "bound"], rows, ">" * 6),
        certified(descent.certificate),
    ]


def _long_step(loss: Loss) -> list[Block]:
    step = 2.6 / loss.curvature(loss.best)  # beyond 2 / curvature, the optimum itself repels
    descent = loss.descend(loss.best + np.array([0.1, -0.5]), step=step, max_iter=20, tol=0)
    steps, times = list(range(len(descent.values))), num(step * loss.curvature(np.zeros(2)), 3)
    captions = [f"Step {k}: the loss is {num(descent.values[k])}." for k in steps]
    views = [
        _path_chart(loss, descent, steps),
        drawing.progress("The loss", descent.values, steps, "step k", "f(w)"),
    ]
    return [
        Heading("A step that is too large"),
        Prose(
            "The bound needs t ≤ 1/L. This run starts right beside the optimum, but with t = "
            f"{times}/L each move overshoots the valley floor. In {steps[-1]} steps the loss goes "
            f"from {num(descent.values[0])} to {num(descent.values[-1])}. At this step size it "
            f"cannot settle at the optimum's {num(loss(loss.best))}."
        ),
        Player("Step", captions, views),
    ]
