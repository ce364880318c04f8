"""Every ridge penalty, and every prefix of the columns, for about the cost of one fit.

With XᵀX = V·S²·Vᵀ, the ridge solution is V·(S² + α)⁻¹·Vᵀ·Xᵀy, so one decomposition serves every α.
A prefix of the columns has a corner of the same Gram matrix.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.learners.linear.least_squares.inverse import Inverse
from glassfit.learners.linear.least_squares.scatter import Scatter, checked_scatter
from glassfit.numerics.blocks import Rows

WORST_CONDITION = 1e9  # of XᵀX + αI; a solution then keeps about seven digits


def ridge_path(
    rows: Rows, alphas: Sequence[float] | Floats, widths: Sequence[int] | None = None
) -> tuple[Floats, Floats]:
    """Coefficients (widths × alphas × features) and intercepts (widths × alphas), for one target.

    Each is `Ridge(alpha)` on the first `width` columns, without its last refinement and without a
    warning. Columns that agree to seven digits may count as dependent here; `Ridge` sees twelve.
    """
    widths = [rows.n_features] if widths is None else widths
    triangle = cache(partial(checked_scatter, rows, centred=True))
    tall = rows.n_rows > rows.n_features
    scatter = Scatter.of(rows, centred=True, squared=True) if tall else triangle()
    if not scatter.in_range:
        scatter = triangle()
    coef = np.zeros((len(widths), len(alphas), rows.n_features))
    for path, width in zip(coef, widths, strict=True):
        if width:
            path[:, :width] = _path(scatter, np.asarray(alphas, dtype=float), width, triangle)
    return coef, scatter.mean[-1] - coef @ scatter.mean[:-1]


def _path(scatter: Scatter, alphas: Floats, width: int, triangle: Callable[[], Scatter]) -> Floats:
    coef, shared = np.empty((len(alphas), width)), alphas > 0
    if shared.any():
        values, vectors = scatter.spectrum(np.arange(width), np.ones(width))
        squares = values**2 + alphas[:, None]
        least = squares.min(axis=1) if len(values) == width else alphas
        shared &= squares.max(axis=1) < WORST_CONDITION * least
        coef[shared] = (scatter.cross[:width, 0] @ vectors / squares[shared]) @ vectors.T
    # No penalty, or one too slight for columns of very different sizes, takes standardised units.
    for index in np.flatnonzero(~shared):
        inverse = Inverse.of(scatter, alphas[index], width)
        if scatter.squared and inverse.condition**2 > WORST_CONDITION:
            inverse = Inverse.of(triangle(), alphas[index], width)
        coef[index] = inverse.root @ (scatter.cross[:width, 0] @ inverse.root)
    return coef
