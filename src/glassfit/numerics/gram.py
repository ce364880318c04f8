"""Σ w·z·zᵀ, the symmetric rank-k update behind least squares and every Newton step."""

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.numerics.jit import worth_compiling

MOST_COLUMNS = 500  # from here on, BLAS is as fast
BLAS_ROWS = 1024  # a weighted copy of a whole block would leave the cache


def gram(
    X: Floats,
    w: Floats,
    centre: Floats | None = None,
    scale: Floats | None = None,
    extra: Floats | None = None,
    *,
    rough: bool = False,
) -> Floats:
    """For weights w ≥ 0, and rows z made of (x − centre)·scale and then the columns of `extra`.

    If `rough`, the sums may be in float32, which is nearly twice as fast.
    """
    n, p = X.shape
    extra = np.empty((n, 0)) if extra is None else extra
    centre = np.zeros(p) if centre is None else centre
    scale = np.ones(p) if scale is None else scale
    width = p + extra.shape[1]
    if width <= MOST_COLUMNS and worth_compiling(n * width):
        from glassfit.numerics.simd import gram as compiled

        if rough and (unit := w.max()):
            total = compiled.gram(X, w / unit, centre, scale, extra, np.float32)
            if np.isfinite(total).all():
                return np.asarray(total * unit)
        return compiled.gram(X, w, centre, scale, extra, np.float64)
    total, step = np.zeros((width, width)), max(BLAS_ROWS, 4 * width)
    for rows in (slice(first, first + step) for first in range(0, n, step)):
        roots = np.sqrt(w[rows, None])
        Z = np.empty((len(roots), width))
        np.subtract(X[rows], centre, out=Z[:, :p])
        Z[:, p:] = extra[rows]
        if (scale != 1).any():
            Z[:, :p] *= scale
        if (roots != 1).any():
            Z *= roots
        total += np.dot(Z.T, Z)
    return total
