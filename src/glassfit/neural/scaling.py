"""Standard units for a network's inputs and targets, so that the user's units don't matter."""

from dataclasses import dataclass
from functools import reduce
from math import prod
from typing import Any

import numpy as np
from scipy import sparse

from glassfit.numerics.arrays import Array, Floats, Singles
from glassfit.storage import stored

BLOCK_CELLS = 1 << 16


@stored("network-scaling")
@dataclass(frozen=True, eq=False)
class Scaling:
    """The weighted mean and standard deviation of each column, or channel: the last axis."""

    center: Floats
    spread: Floats
    weight: float  # of the rows seen, so that more can be merged in

    @staticmethod
    def of(X: Any, weights: Floats) -> "Scaling":
        parts = (_moments(_dense(X[rows]), weights[rows]) for rows in row_blocks(X))
        return reduce(Scaling.merged, parts)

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
    return np.asarray(X.toarray() if sparse.issparse(X) else X)


def _moments(block: Array, weights: Floats) -> Scaling:
    values = np.ascontiguousarray(block, dtype=np.float64).reshape(-1, block.shape[-1])
    shares = np.repeat(weights, len(values) // len(weights))
    shares /= shares.sum()
    offsets = values - values[0]  # exactly 0 in a constant column
    peak = np.abs(offsets).max(axis=0).clip(np.finfo(float).tiny)
    offsets /= peak  # so that squares neither overflow nor vanish
    mean = shares @ offsets
    offsets -= mean
    spread = np.sqrt(shares @ np.square(offsets, out=offsets))
    return Scaling(values[0] + peak * mean, peak * spread, float(weights.sum()))
