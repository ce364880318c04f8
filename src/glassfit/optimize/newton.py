"""Newton's method for a convex function: x ← x − t·H⁻¹∇f, with t from a line search."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from glassfit.numerics.arrays import Floats
from glassfit.optimize.line_search import Evaluate, Point, line_search


def newton(evaluate: Evaluate, start: Point) -> Iterator[Point]:
    """The iterates from `start` on, until the caller has enough or no step leads downhill."""
    point: Point | None = start
    while point is not None and point.hessian is not None:
        yield point
        step, _ = dpotrs(damped_cholesky(point.hessian), point.gradient.ravel())
        point = line_search(evaluate, point, -step.reshape(point.x.shape))


def damped_cholesky(H: Floats) -> Floats:
    """Upper triangular R with RᵀR = H + δI, where δ is just enough to outweigh rounding error."""
    damping = 1e-15 * np.trace(H) + 1e-150
    while np.isfinite(damping):
        damped = H.copy()
        damped.flat[:: len(H) + 1] += damping
        R, failed = dpotrf(damped.T, overwrite_a=True)
        if not failed:
            return np.asarray(R)
        damping *= 100
    raise FloatingPointError("The Hessian is not finite.")
