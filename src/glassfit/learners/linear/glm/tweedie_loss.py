"""The objective of a GLM, as a reduction over rows: its distribution's mean loss, and a penalty.

Where the loss is not convex, the Hessian may not be positive definite. The expected one then takes
its place, which is Fisher scoring.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg.lapack import dpotrf

from glassfit.core.arrays import Floats
from glassfit.learners.linear.design import Design
from glassfit.learners.linear.products import column_sums, row_scores
from glassfit.numerics.blocks import Block, Rows
from glassfit.numerics.gram import gram
from glassfit.optimize.line_search import Point
from glassfit.stats.distributions import Distribution


@dataclass(frozen=True)
class GlmObjective:
    """`rows` hold z and y. `ridge[j]` weighs the square of coefficient j."""

    distribution: Distribution
    rows: Rows
    ridge: Floats
    # Added to the value, whose terms may cancel: a line search judges rounding by the value's size.
    level: float = 0.0

    @property
    def log_link(self) -> bool:
        return self.distribution.link_name == "log"

    def __call__(self, theta: Floats, hessian: bool = False) -> Point:
        kernel = partial(_sums, self.distribution, theta, hessian)
        sparse = not hessian and Design.sparse_passes(self.rows)
        weight, *sums = self.rows.reduce(kernel, takes_sparse=sparse)
        with np.errstate(all="ignore"):
            loss, gradient, H, expected = (part / weight for part in sums)
            value = float(self.level + loss + (self.ridge * theta) @ theta / 2)
        if not (np.isfinite(value) and np.isfinite(gradient).all() and np.isfinite(H).all()):
            return Point(theta, np.inf, np.zeros_like(theta))
        if not hessian:
            return Point(theta, value, gradient + self.ridge * theta)
        if not self.distribution.convex and dpotrf(H + np.diag(self.ridge))[1]:
            H = expected
        return Point(theta, value, gradient + self.ridge * theta, H + np.diag(self.ridge))


@np.errstate(all="ignore")  # a step too far has an infinite loss, and is shortened
def _sums(
    distribution: Distribution, theta: Floats, hessian: bool, block: Block
) -> tuple[Any, ...]:
    if block.w is not None and not block.w.all():
        block = block.take(block.w > 0, block.start)
    Z, y, w = block.X, block.y.astype(np.float64), block.weights
    loss, slope, curvature, expected = distribution.derivatives(y, row_scores(theta, Z))
    sums = w.sum(), loss @ w, column_sums(slope * w, Z)
    if not hessian:
        return *sums, 0.0, 0.0
    if distribution.convex:
        return *sums, gram(Z, curvature * w), 0.0
    return *sums, np.dot(Z.T * (curvature * w), Z), gram(Z, expected * w)
