"""Newton's method for a convex function: x ← x − t·H⁻¹∇f, with t from a line search."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from glassfit.core.arrays import Floats
from glassfit.optimize.line_search import Evaluate, Point, line_search


def newton(evaluate: Evaluate, start: Point, guess: Floats | None = None) -> Iterator[Point]:
    """The iterates from `start` on, until the caller has enough or no step leads downhill.

    A point that comes without its Hessian uses the latest one, and at first `guess`.
    """
    point: Point | None = start
    while point is not None:
        yield point
        guess = guess if point.hessian is None else point.hessian
        assert guess is not None
        step, _ = dpotrs(damped_cholesky(guess), point.gradient.ravel())
        point = line_search(evaluate, point, -step.reshape(point.x.shape))


def damped_cholesky(H: Floats) -> Floats:
    """Upper triangular R with RᵀR = H, its diagonal raised just enough to outweigh rounding."""
    damping = 4e-16 * H.diagonal() + 1e-20 * np.trace(H) + 1e-150
    while np.isfinite(damping).all():
        R, failed = dpotrf((H + np.diag(damping)).T, overwrite_a=True)
        if not failed:
            return np.asarray(R)
        damping *= 100
    raise FloatingPointError("The Hessian is not finite.")
