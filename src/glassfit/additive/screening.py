"""Which further parts the residuals ask for, judged by their gain in marginal likelihood.

Take the residuals as Gaussian with the loss's curvature as their precision. A candidate whose basis
has Gram eigenvalues e, and products b with the residuals, then gains at prior variance v

    ½·Σ [b²·v / (1 + v·e) − log(1 + v·e)].

Rows are binned at their nearest nodes, so a candidate costs two histograms.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from glassfit.additive.axes import Axis
from glassfit.additive.columns import PAIR_PIECES, Column
from glassfit.additive.parts import Part
from glassfit.numerics.arrays import Floats

BROAD, DETAILED = 4, 16  # the most that the product of two modes' frequencies may be
FINE_PIECES = (16, 32, 64)
CURVE_PIECES = (256, 1024)
MOST_CELLS = 4500
PAIRS_PER_ROUND, GRIDS_PER_ROUND = 12, 6
LEAST_GAIN = 2.0
# The prior variances to try, over the noise's on a typical cell.
STRENGTHS = 4 ** np.arange(-4, 9, dtype=np.float32)


class Candidate(NamedTuple):
    gain: float
    columns: tuple[int, ...]
    part: Callable[[], Part]


@dataclass(frozen=True)
class Residuals:
    scores: Floats  # outputs × rows: minus the loss's gradient
    curvature: Floats  # by row

    def histograms(self, columns: Sequence[Column], axes: Sequence[Axis]) -> tuple[Floats, Floats]:
        cell, size = columns[0].bins(axes[0]), axes[0].size
        if len(axes) == 2:
            cell, size = cell * axes[1].size + columns[1].bins(axes[1]), size * axes[1].size
        sums = [np.bincount(cell, row, size) for row in (self.curvature, *self.scores)]
        return sums[0].astype(np.float64), np.transpose(sums[1:])

    def less(self, part: Part, X: Floats) -> "Residuals":
        """What a smooth part would leave, if it alone were fitted to them."""
        Z, B = part.rows(X), np.asarray(part.basis)
        gram = B.T @ (B * (self.curvature @ Z)[:, None]) + np.diag(1 / part.variances[part.group])
        fitted = Z @ (B @ np.linalg.solve(gram, (self.scores @ Z @ B).T))
        return replace(self, scores=self.scores - self.curvature * fitted.T)

    def gain(self, e: Floats, b: Floats) -> tuple[float, float]:
        """At the best variance, and that variance."""
        if not (used := e > 1e-9 * e.max(initial=0)).any():
            return 0.0, 0.0
        e, squares, outputs = e[used], (b[used] ** 2).sum(axis=1), max(len(self.scores) - 1, 1)
        typical = e.sum() / (e @ e)
        # Free of units these fit float32, whose logarithm is several times as fast.
        spread = 1 + STRENGTHS[:, None] * (typical * e).astype(np.float32)
        explained = STRENGTHS * ((1 / spread) @ (typical * squares).astype(np.float32))
        gains = (explained - outputs * np.log(spread).sum(axis=1)) / 2
        return float(gains.max()), float(typical * STRENGTHS[gains.argmax()])

    def smooth_pair(self, a: Column, b: Column) -> Candidate:
        """Products of the two columns' modes, with prior deviations of 1 / (m·m′)."""
        axes = a.axis(PAIR_PIECES), b.axis(PAIR_PIECES)
        (first, m), (second, n) = a.pair_modes, b.pair_modes
        frequency = np.outer(m, n).ravel()
        order = np.argsort(frequency, kind="stable")[: min((frequency <= DETAILED).sum(), 64)]
        (i, j), frequency = np.divmod(order, len(n)), frequency[order]
        basis = (first[:, None, i] * second[None, :, j]).reshape(-1, len(order)) / frequency
        weights, sums = self.histograms((a, b), axes)
        gram, cross = basis.T @ (basis * weights[:, None]), basis.T @ sums

        def gain(count: int) -> tuple[float, float]:
            e, vectors = np.linalg.eigh(gram[:count, :count])
            return self.gain(e, vectors.T @ cross[:count])

        broad = int((frequency <= BROAD).sum())
        (best, variance), count = gain(broad), broad
        if broad < len(order) and (detailed := gain(len(order)))[0] > best + 1:
            (best, variance), count = detailed, len(order)
        groups = {"pair": basis[:, :broad], "detail": basis[:, broad:count]}
        return Candidate(best, (a.index, b.index), partial(Part.of, axes, groups, variance))

    def grid(self, columns: Sequence[Column], axes: Sequence[Axis]) -> Candidate:
        """A value of its own for each node."""
        best, variance = self.gain(*self.histograms(columns, axes))
        kind, indexes = f"grid of {[axis.size for axis in axes]}", tuple(c.index for c in columns)
        return Candidate(best, indexes, partial(Part.of_nodes, axes, kind, variance))


@dataclass
class Picker:
    """Of one round's parts, within the limit on pairs."""

    paired: set[tuple[int, ...]]
    most_pairs: int

    def smooth_pairs(
        self, found: list[Candidate], left: Residuals, columns: Sequence[Column]
    ) -> tuple[list[Part], Residuals]:
        """And what they leave, or a grid would be taken for explaining the same thing again.

        For the same reason, a pair that has little to add to the better ones waits for spare room.
        """
        (best, needed), chosen, waiting = _qualified(found), list[Part](), []
        for candidate in best[: 4 * PAIRS_PER_ROUND]:
            if chosen and left.smooth_pair(*(columns[j] for j in candidate.columns)).gain < needed:
                waiting.append(candidate)
            elif self._admit(candidate):
                chosen.append(candidate.part())
                left = left.less(chosen[-1], columns[0].X)
            if len(chosen) == PAIRS_PER_ROUND:
                break
        return chosen + self._first(waiting, PAIRS_PER_ROUND - len(chosen)), left

    def grids(self, found: list[Candidate]) -> list[Part]:
        return self._first(_qualified(found)[0], GRIDS_PER_ROUND)

    def _first(self, candidates: list[Candidate], most: int) -> list[Part]:
        return [candidate.part() for candidate in islice(filter(self._admit, candidates), most)]

    def _admit(self, candidate: Candidate) -> bool:
        paired = self.paired | {candidate.columns} if len(candidate.columns) == 2 else self.paired
        if fits := len(paired) <= self.most_pairs:
            self.paired = paired
        return fits


def _qualified(found: list[Candidate]) -> tuple[list[Candidate], float]:
    """The best first, and what they had to gain: the more that were tried, the more."""
    needed = LEAST_GAIN + np.log(max(len(found), 1)) / 2
    return sorted((c for c in found if c.gain >= needed), key=lambda c: -c.gain), needed


def pairs_among(columns: Sequence[Column]) -> Iterator[tuple[Column, Column]]:
    """A pair could undo a column's direction, so such a column forms none."""
    free = sorted((c for c in columns if not c.feature.direction), key=lambda c: c.index)
    for a, b in combinations(free, 2):
        cells = a.axis(PAIR_PIECES).size * b.axis(PAIR_PIECES).size
        if a.feature.source != b.feature.source and cells <= MOST_CELLS:
            yield a, b


def finer_axes(columns: Sequence[Column]) -> list[tuple[Axis, ...]]:
    """The grids on which these columns may vary more finely than their modes can."""
    if len(columns) == 1:
        (column,) = columns
        finer = [column.axis(pieces) for pieces in CURVE_PIECES if not column.feature.direction]
        return [(axis,) for axis in dict.fromkeys(finer) if len(axis.knots) > 65]
    grids = dict.fromkeys(tuple(c.axis(pieces) for c in columns) for pieces in FINE_PIECES)
    return [axes for axes in grids if 20 < axes[0].size * axes[1].size <= MOST_CELLS]
