"""Coordinate descent on a large working set of sparse columns, whose Hessian is never formed.

With H = V·S·Vᵀ for signs S, and δ the move so far, minus the gradient is g − V·(S·Vᵀδ).
Keeping S·Vᵀδ current makes each update cost only its own column's entries.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from glassfit.core.arrays import Floats, Ints
from glassfit.learners.linear.sparse.penalty import Penalty
from glassfit.numerics.jit import kernel
from glassfit.numerics.threads import check_interrupt

MOST_SWEEPS = 1000


class HessianFactor(NamedTuple):
    V: Any  # CSR, with a row for each coefficient
    signs: Floats

    @classmethod
    def of_difference(cls, plus: Any, minus: Any) -> "HessianFactor":
        """For H = plus·plusᵀ − minus·minusᵀ."""
        V = sparse.csr_array(sparse.hstack([plus, sparse.csr_array(minus)], format="csr"))
        return cls(V, np.repeat([1.0, -1.0], [plus.shape[1], minus.shape[1]]))


def minimise(
    H: HessianFactor, beta: Floats, descent: Floats, penalty: Penalty, share: float
) -> Floats:
    """Sweep until the largest move is `share` of the first's."""
    V, beta, moved, first = H.V, beta.copy(), np.zeros(H.V.shape[1]), 0.0
    entries = V.indptr.astype(np.int64), V.indices.astype(np.int64), V.data
    diagonal = V.power(2) @ H.signs
    lowest = 0.0 if penalty.positive else -np.inf
    for _ in range(MOST_SWEEPS):
        check_interrupt()
        largest = _sweep(
            *entries, H.signs, diagonal, moved, beta, descent, penalty.l1, penalty.l2, lowest
        )
        first = first or largest
        if largest <= share * first:
            break
    return beta


@kernel()
def _sweep(
    starts: Ints,
    rows: Ints,
    values: Floats,
    signs: Floats,
    diagonal: Floats,
    moved: Floats,
    beta: Floats,
    descent: Floats,
    l1: Floats,
    l2: Floats,
    lowest: float,
) -> float:
    """`moved` is S·Vᵀδ. Gives the largest move, as a change in the fitted values."""
    largest = 0.0
    for j in range(len(beta)):
        z, curvature = diagonal[j] * beta[j] + descent[j], diagonal[j] + l2[j]
        for entry in range(starts[j], starts[j + 1]):
            z -= values[entry] * moved[rows[entry]]
        shrunk = z - l1[j] if z > l1[j] else z + l1[j] if z < -l1[j] else 0.0
        new = max(shrunk / curvature, lowest) if curvature > 0 else beta[j]
        move, beta[j] = new - beta[j], new
        if move != 0:
            for entry in range(starts[j], starts[j + 1]):
                moved[rows[entry]] += move * values[entry] * signs[rows[entry]]
            largest = max(largest, move * move * curvature)
    return float(largest**0.5)
