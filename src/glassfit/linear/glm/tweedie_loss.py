"""The objective of a GLM whose variance is μᵖ, as a reduction over rows.

Half a row's deviance is μ²⁻ᵖ/(2 − p) − y·μ¹⁻ᵖ/(1 − p) and a constant, where a power of 0 over 0
stands for log μ. The score η = θ·z is log μ or μ. With a = μ²⁻ᵖ and b = y·μ¹⁻ᵖ, its derivatives are

    log link        a − b           (2 − p)·a − (1 − p)·b           expected: a
    identity link   (a − b) / μ     ((1 − p)·a + p·b) / μ²          expected: a / μ²

The log link with 1 ≤ p ≤ 2 is convex. Elsewhere the Hessian may not be positive definite, and then
the expected one takes its place, which is Fisher scoring.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg.lapack import dpotrf

from glassfit.numerics.arrays import Floats
from glassfit.numerics.blocks import Block, Rows
from glassfit.numerics.gram import gram
from glassfit.optimize.line_search import Point


@dataclass(frozen=True)
class Tweedie:
    power: float
    log_link: bool

    @property
    def convex(self) -> bool:
        return 1 <= self.power <= 2 if self.log_link else self.power == 0

    def derivatives(self, y: Floats, score: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Each row's loss, its two derivatives by the score, and the expected second."""
        p = self.power
        if p == 0 and not self.log_link:
            return (score - y) ** 2 / 2, score - y, np.ones(len(y)), np.ones(len(y))
        log_mean = score if self.log_link else np.log(score)
        a = np.ones(len(y)) if p == 2 else np.exp((2 - p) * log_mean)
        b = y if p == 1 else y * np.exp((1 - p) * log_mean)
        loss = (log_mean if p == 2 else a / (2 - p)) - (y * log_mean if p == 1 else b / (1 - p))
        if self.log_link:
            return loss, a - b, (2 - p) * a - (1 - p) * b, a
        return loss, (a - b) / score, ((1 - p) * a + p * b) / score**2, a / score**2


@dataclass(frozen=True)
class Objective:
    """`rows` hold z and y. `ridge[j]` weighs the square of coefficient j."""

    family: Tweedie
    rows: Rows
    ridge: Floats
    # Added to the value, whose terms may cancel: a line search judges rounding by the value's size.
    level: float = 0.0

    def __call__(self, theta: Floats, hessian: bool = False) -> Point:
        weight, *sums = self.rows.reduce(partial(_sums, self.family, theta, hessian))
        with np.errstate(all="ignore"):
            loss, gradient, H, expected = (part / weight for part in sums)
            value = float(self.level + loss + (self.ridge * theta) @ theta / 2)
        if not (np.isfinite(value) and np.isfinite(gradient).all() and np.isfinite(H).all()):
            return Point(theta, np.inf, np.zeros_like(theta))
        if not hessian:
            return Point(theta, value, gradient + self.ridge * theta)
        if not self.family.convex and dpotrf(H + np.diag(self.ridge))[1]:
            H = expected
        return Point(theta, value, gradient + self.ridge * theta, H + np.diag(self.ridge))


@np.errstate(all="ignore")  # a step too far has an infinite loss, and is shortened
def _sums(family: Tweedie, theta: Floats, hessian: bool, block: Block) -> tuple[Any, ...]:
    if block.w is not None and not block.w.all():
        block = block.take(block.w > 0, block.start)
    Z, w = block.X, block.weights
    loss, slope, curvature, expected = family.derivatives(block.y.astype(np.float64), Z @ theta)
    sums = w.sum(), loss @ w, np.dot(slope * w, Z)
    if not hessian:
        return *sums, 0.0, 0.0
    if family.convex:
        return *sums, gram(Z, curvature * w), 0.0
    return *sums, np.dot(Z.T * (curvature * w), Z), gram(Z, expected * w)
