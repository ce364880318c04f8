"""Each column's weighted mean and standard deviation, in any unit and from rows in any parts."""

from dataclasses import dataclass
from functools import reduce
from math import prod
from typing import Annotated, Any

import numpy as np

from glassfit.core.arrays import Array, Floats, Singles
from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims, FiniteFloats, Ge, PositiveFloat

BLOCK_CELLS = 1 << 16


@stored("network-scaling")
@dataclass(frozen=True, eq=False)
class Scaling:
    """The mean and spread of each column or channel (the last axis). A constant's spread is 0."""

    center: Annotated[FiniteFloats, Dims("columns")]
    spread: Annotated[FiniteFloats, Dims("columns"), Ge(0)]
    weight: PositiveFloat  # of the rows seen, so that more can be merged in

    @staticmethod
    def of_block(X: Floats, weights: Floats | None = None) -> "Scaling":
        if weights is None and not X.shape[1]:  # NumPy averages no columns only under weights
            weights = np.ones(len(X))
        low, high = X.min(axis=0), X.max(axis=0)
        center = np.where(low == high, low, np.average(X, axis=0, weights=weights))
        span = np.where(low < high, high - low, 1.0)  # divided out, so that squares can't overflow
        spread = span * np.sqrt(np.average(((X - center) / span) ** 2, axis=0, weights=weights))
        return Scaling(center, spread, float(len(X) if weights is None else weights.sum()))

    @staticmethod
    def of_sparse(X: Any, weights: Floats | None = None) -> "Scaling":
        """For a CSR matrix, in time that only its stored cells take."""
        w, X = np.ones(X.shape[0]) if weights is None else weights, X.astype(np.float64)
        X.sum_duplicates()
        shares, width = np.repeat(w / w.sum(), np.diff(X.indptr)), X.shape[1]
        center = np.bincount(X.indices, shares * X.data, width).astype(np.float64)
        stored = np.bincount(X.indices, shares * (X.data - center[X.indices]) ** 2, width)
        full = np.bincount(X.indices, shares > 0, width) == np.count_nonzero(w)
        zeros = np.where(full, 0, 1 - np.bincount(X.indices, shares, width)).clip(0)
        return Scaling(center, np.sqrt(stored + zeros * center**2), float(w.sum()))

    @staticmethod
    def of(X: Any, weights: Floats) -> "Scaling":
        """For rows that may be sparse, or too many to copy."""

        def part(rows: slice) -> Scaling:
            values = _dense(X[rows]).astype(np.float64, order="C").reshape(-1, X.shape[-1])
            uses = len(values) // len(weights[rows])
            return Scaling.of_block(values, np.repeat(weights[rows], uses) / uses)

        return reduce(Scaling.merged, map(part, row_blocks(X)))

    def merged(self, other: "Scaling") -> "Scaling":
        share, gap = other.weight / (self.weight + other.weight), other.center - self.center
        within = np.hypot((1 - share) ** 0.5 * self.spread, share**0.5 * other.spread)
        spread = np.hypot(within, (share * (1 - share)) ** 0.5 * gap)
        return Scaling(self.center + share * gap, spread, self.weight + other.weight)

    @property
    def scale(self) -> Floats:
        """What a column is divided by: its spread, unless that is nothing but rounding."""
        varies = self.spread > 1e-15 * np.abs(self.center)
        return np.where(varies, self.spread, np.maximum(np.abs(self.center), 1))

    def apply(self, X: Any) -> Floats:
        return (_dense(X) - self.center) / self.scale

    def undo(self, standard: Floats) -> Floats:
        return standard * self.spread + self.center

    def singles(self, X: Any) -> Singles:
        """`apply`, rounded to float32 only once the offset is gone."""
        standard = np.empty(X.shape, dtype=np.float32)
        for rows in row_blocks(X):
            standard[rows] = self.apply(X[rows])
        return standard


def row_blocks(X: Any) -> list[slice]:
    size = min(max(BLOCK_CELLS // prod(X.shape[1:]), 16), 1024)
    return [slice(first, first + size) for first in range(0, X.shape[0], size)]


def _dense(X: Any) -> Array:
    return np.asarray(X.toarray() if hasattr(X, "toarray") else X)
