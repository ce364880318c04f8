"""Products with a block's standardised rows Z, which stay sparse if they came so.

Centring would fill a sparse matrix, so it is applied to the other factor of each product instead.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from glassfit.core.arrays import Floats


@dataclass(frozen=True)
class SparseRows:
    """Z = ((X − centre)·scale, 1), with the 1 only if there is an intercept."""

    X: Any
    centre: Floats
    scale: Floats
    intercept: bool

    @property
    def shape(self) -> tuple[int, int]:
        return self.X.shape[0], len(self.scale) + self.intercept

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, X=self.X[rows])


def row_scores(theta: Floats, Z: Floats | SparseRows) -> Floats:
    """Return θ·Zᵀ, for one vector θ or a row of them."""
    if not isinstance(Z, SparseRows):
        return np.asarray(theta @ Z.T)
    slopes, level = np.split(theta, [len(Z.scale)], axis=-1)
    slopes = slopes * Z.scale
    return np.asarray((Z.X @ slopes.T + (level.sum(axis=-1) - slopes @ Z.centre)).T)


def column_sums(r: Floats, Z: Floats | SparseRows) -> Floats:
    """Return r·Z, likewise."""
    if not isinstance(Z, SparseRows):
        return np.asarray(np.dot(r, Z))
    total = r.sum(axis=-1, keepdims=True)
    sums = ((Z.X.T @ r.T).T - total * Z.centre) * Z.scale
    return np.concatenate([sums, total], axis=-1) if Z.intercept else np.asarray(sums)
