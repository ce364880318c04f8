"""Gradient descent on logistic regression: its path, its O(1/k) bound, and too long a step."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from glassfit.lessons import drawing
from glassfit.lessons.datasets import OVERLAPPING_IRIS
from glassfit.lessons.frame import Lesson, certified, num, thinned, vector
from glassfit.lessons.own_table import OwnTable
from glassfit.lessons.sample import Sample
from glassfit.linear.logistic import LogisticRegression
from glassfit.numerics.arrays import Floats
from glassfit.optimize import Descent, DivergenceError, gradient_descent
from glassfit.report import charts
from glassfit.report.page import Block, Formula, Heading, Player, Prose, Table

START = [3.0, -2.0]
STEPS = 200

CODE = """
Z, label = np.c_[np.ones(len(X)), X], y == {positive!r}
ridge = np.array([0, {penalty}])
descent = glassfit.optimize.gradient_descent(
    lambda w: np.sum(np.logaddexp(0, Z @ w) - label * (Z @ w)) + ridge @ w**2 / 2,
    lambda w: Z.T @ (expit(Z @ w) - label) + ridge * w,
    x0={start},
    lipschitz=np.linalg.norm(Z, 2) ** 2 / 4 + ridge.max(),
    max_iter={steps},
    tol=0,
)
print("weights", descent.x, "loss", descent.values[-1])"""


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
        return self.Z.T @ (expit(self.Z @ w) - self.label) + self.ridge * w

    def curvature(self, w: Floats) -> float:
        """The Hessian's largest eigenvalue, allowing for the penalty. At w = 0 this is L."""
        h = expit(self.Z @ w)
        return float(np.linalg.norm(self.Z.T * h * (1 - h) @ self.Z, 2) + self.ridge.max())

    def descend(self, **settings: Any) -> Descent:
        try:
            return gradient_descent(self, self.gradient, START, tol=0, trace=True, **settings)
        except DivergenceError as error:
            return error.descent


def build(table: OwnTable | None) -> Lesson:
    sample = (table.classification(1, most=2) if table else OVERLAPPING_IRIS).standardised()
    model, penalty = LogisticRegression().fit(sample.X, sample.y), 0
    if model.certificate_.separation != "none":
        model, penalty = LogisticRegression(C=1).fit(sample.X, sample.y), 1
    Z, best = np.c_[np.ones(len(sample)), sample.X], np.r_[model.intercept_, model.coef_[0]]
    loss = Loss(Z, sample.codes.astype(float), np.array([0.0, penalty]), best)
    positive = sample.classes[1]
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
        code=f"from scipy.special import expit\n\n{sample.code}\n"
        + CODE.format(positive=positive, penalty=penalty, start=START, steps=STEPS),
    )


def _path_chart(loss: Loss, descent: Descent, steps: list[int]) -> charts.Chart:
    path = np.asarray(descent.trace)
    corners = np.vstack([path, loss.best - 2, loss.best + 2])
    plane = drawing.Plane.around(corners, ["intercept w₀", "slope w₁"], cells=60)
    ground = plane.contours(np.log([loss(w) for w in plane.grid]))
    trail = {"colour": charts.INK, "mode": "lines+markers", "line": {"width": 1.5}}
    frames = [[charts.line(*path[: k + 1].T, **trail), drawing.marked(*path[k])] for k in steps]
    traces = [ground, drawing.marked(*loss.best, "optimum w*", "star")]
    return plane.chart("The path over the loss contours", traces, frames)


def _fit_chart(sample: Sample, loss: Loss, weights: Floats) -> charts.Chart:
    names = [sample.features[0], f"probability of {sample.classes[1]}"]
    known = np.c_[sample.X, loss.label]
    plane = drawing.Plane.around(known, names)
    rows = [charts.group(*known[loss.label == k].T, c, k) for k, c in enumerate(sample.classes)]
    curves = [[charts.line(plane.x, expit(a + b * plane.x), colour=charts.INK)] for a, b in weights]
    return plane.chart("The model", rows, curves)


def _safe_step(sample: Sample, loss: Loss) -> list[Block]:
    lipschitz = loss.curvature(np.zeros(2))
    descent = loss.descend(lipschitz=lipschitz, max_iter=STEPS)
    path, k = np.asarray(descent.trace), np.arange(len(descent.values))
    distance = float(np.linalg.norm(START - loss.best))
    gap = np.maximum(descent.values - loss(loss.best), 1e-12)  # the rest is rounding error
    bound, steps = descent.certificate.bound(k, distance), thinned(len(k), 50)
    curves = [charts.line(k, gap, "f(w) − f(w*)"), charts.guide(k[1:], bound[1:], "bound")]
    rings = [[drawing.marked(step, gap[step])] for step in steps]
    gaps = charts.axis("gap (log scale)", type="log", exponentformat="power", dtick=1)
    views = [
        _fit_chart(sample, loss, path[steps]),
        _path_chart(loss, descent, steps),
        charts.Chart(
            "The gap to the optimum", curves, "step k", gaps, height=drawing.TALL, frames=rings
        ),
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
    step = 3 / loss.curvature(loss.best)  # beyond 2 / curvature, the optimum itself repels
    descent = loss.descend(step=step, max_iter=30)
    steps = list(range(len(descent.values)))
    captions = [f"Step {k}: the loss is {num(descent.values[k])}." for k in steps]
    views = [
        _path_chart(loss, descent, steps),
        drawing.progress("The loss", descent.values, steps, "step k", "f(w)"),
    ]
    return [
        Heading("A step that is too large"),
        Prose(
            f"The bound needs t ≤ 1/L. With t = {num(step * loss.curvature(np.zeros(2)), 3)}/L, each "
            "move jumps across the valley and lands on the other side. After "
            f"{steps[-1]} steps the loss is {num(descent.values[-1])}, against {num(loss(loss.best))} "
            "at the optimum, and more steps will not settle it."
        ),
        Player("Step", captions, views),
    ]
