"""Exact distances at the speed of a float32 matrix product.

The expansion |a − b|² = |a|² + |b|² − 2a·b turns many distances into one matrix product, but it
cancels: far from the origin it has no right digit. So here it only screens. Rows are centred and
scaled, and in p columns, with u = 2⁻²⁴, rounding a and b to float32 and summing in any order errs
by at most γ(|a|² + 2|b|²), where γ = (1 + u)^(p+4) − 1. Therefore

    score + norm ≤ |a − b|²,   with score = float32(κ|b|² − 2a·b), norm = κ|a|², κ < 1 − 2γ.

The bound holds pair by pair, so an outlier loosens only its own. Whichever pair it cannot exclude
is measured in float64, from the differences of the rows as they were given.
"""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from glassfit.core.arrays import Array, Floats, Ints, Singles
from glassfit.core.diagnostics import GlassfitError
from glassfit.numerics.jit import kernel, readonly

if TYPE_CHECKING:
    from glassfit.numerics.simd.scan import Scan

TILE = 256  # a square tile of scores stays in the second-level cache
TIED = 1 + 1e-12  # for `closest`, squared distances within this factor are equal
FAR = 1e30  # a row whose |a|² is larger could overflow float32, so it is never screened out
UNDERFLOW = 1e-30  # more than float32 can lose near zero
ANY_ORDER = {"reassoc", "contract"}


class DistanceScreen:
    """Points, made ready for searches among them."""

    def __init__(self, points: Floats) -> None:
        self.points = readonly(points)
        sample = points[:: max(1, len(points) // TILE)]
        middle = len(sample) // 2  # k-means comes here at every pass, and `median` is slow to start
        centre = np.sort(sample, axis=0)[middle]
        spread = float(np.sort(np.abs(sample - centre).max(axis=1))[middle])
        # Four more roundings than γ has: they cover all that float64 loses, and TIED.
        kappa = 1 - 2 * np.expm1((points.shape[1] + 8) * 2.0**-24)
        self.frame = (centre, 1 / spread if spread > 1e-300 else 1.0, kappa)
        self.factors, norms = _project(self.points, np.arange(len(points)), *self.frame)
        self.factors *= -2
        self.factors[:, -1] = norms

    def nearest(
        self, queries: Floats, width: int, radii: Floats, manhattan: bool
    ) -> tuple[Floats, Ints]:
        """Each query's `width` nearest points inside its radius: their distances and indices.

        Nearest first; a place that no point fills keeps the radius. The screen serves Manhattan
        distances too, as they are never less than Euclidean ones.
        """
        queries = readonly(queries)
        projected, norms = _project(queries, np.arange(len(queries)), *self.frame)
        heaps = np.repeat(radii[:, None], width, axis=1)
        return self._scan.nearest(queries, projected, norms, heaps, manhattan)

    @cached_property
    def _scan(self) -> "Scan":
        from glassfit.numerics.simd.scan import Scan

        return Scan(self.points, self.factors, self.frame[1])

    def closest(self, X: Floats, rows: Ints) -> tuple[Ints, Floats]:
        """For each of `X[rows]`: the first closest point, and a margin by which it surely wins."""
        return _closest(readonly(X), rows, self.points, self.factors, *self.frame)

    def labels(self, X: Floats) -> Ints:
        return self.closest(X, np.arange(len(X)))[0]


def squared_distances(X: Floats, points: Floats) -> Floats:
    """The squared distance from every row to every point."""
    return _all_pairs(readonly(X), readonly(points))


def magnitude(X: Array) -> float:
    """The largest absolute value, which must be small enough to square."""
    largest = max(float(X.max()), -float(X.min()))
    if not largest <= 1e150:
        raise GlassfitError(
            f"X holds {largest:.3g}, but distances need finite values within ±1e150. "
            "Rescale or remove such values."
        )
    return largest


def require_resolution(largest: float) -> None:
    """Refuse rows so small that their squared differences would all round to zero."""
    if 0 < largest < 1e-140:
        raise GlassfitError("Every value of X is within ±1e-140, too small to square. Rescale X.")


@kernel(fastmath=ANY_ORDER)
def _squared(X: Floats, i: int, points: Floats, j: int) -> float:
    total = 0.0
    for c in range(X.shape[1]):
        gap = X[i, c] - points[j, c]
        total += gap * gap
    return total


@kernel()
def _all_pairs(X: Floats, points: Floats) -> Floats:
    squares = np.empty((len(X), len(points)))
    for i in range(len(X)):
        for j in range(len(points)):
            squares[i, j] = _squared(X, i, points, j)
    return squares


@kernel()
def _project(
    X: Floats, rows: Ints, centre: Floats, scale: float, kappa: float
) -> tuple[Singles, Floats]:
    """The float32 rows (a, 1), and their norms."""
    p = X.shape[1]
    projected, norms = np.empty((len(rows), p + 1), np.float32), np.empty(len(rows))
    for at in range(len(rows)):
        i = rows[at]
        for c in range(p):
            projected[at, c] = (X[i, c] - centre[c]) * scale
        projected[at, p] = 1
        norms[at] = kappa * _length_squared(projected, at, p) - UNDERFLOW
        if not abs(norms[at]) < FAR:
            norms[at] = -1e6 * FAR
            for c in range(p):
                projected[at, c] = 0
    return projected, norms


@kernel(fastmath=ANY_ORDER)
def _length_squared(rows: Singles, i: int, p: int) -> float:
    total = 0.0
    for c in range(p):
        total += np.float64(rows[i, c]) * np.float64(rows[i, c])
    return total


@kernel()
def _limit(distance: float, scale: float, norm: float) -> float:
    """The highest score that a point within this distance can have."""
    return (distance * scale) * (distance * scale) - norm


@kernel()
def _closest(
    X: Floats,
    rows: Ints,
    points: Floats,
    factors: Singles,
    centre: Floats,
    scale: float,
    kappa: float,
) -> tuple[Ints, Floats]:
    labels, margins = np.empty(len(rows), np.int64), np.zeros(len(rows))
    for first in range(0, len(rows), TILE):
        batch = rows[first : first + TILE]
        projected, norms = _project(X, batch, centre, scale, kappa)
        best, second = _two_lowest(np.dot(factors, projected.T))
        for at in range(len(batch)):
            distance = np.sqrt(_squared(X, batch[at], points, best[at]))
            if second[at] > _limit(distance, scale, norms[at]):
                labels[first + at] = best[at]
                margins[first + at] = np.sqrt(second[at] + norms[at]) / scale - distance
            else:
                labels[first + at] = _first_closest(X, batch[at], points)
    return labels, margins


@kernel()
def _two_lowest(scores: Singles) -> tuple[Array, Singles]:
    """For each column, the row of its lowest score, and the next lowest score."""
    count = scores.shape[1]
    best = np.zeros(count, np.int32)
    lowest, second = np.full(count, np.inf, np.float32), np.full(count, np.inf, np.float32)
    for j in range(len(scores)):
        for i in range(count):
            score, low = scores[j, i], lowest[i]
            best[i] = j if score < low else best[i]
            lowest[i], second[i] = min(low, score), min(second[i], max(low, score))
    return best, second


@kernel()
def _first_closest(X: Floats, i: int, points: Floats) -> int:
    least, label = np.inf, 0
    for j in range(len(points) - 1, -1, -1):
        squared = _squared(X, i, points, j)
        if squared <= least * TIED:
            least, label = min(least, squared), j
    return label
