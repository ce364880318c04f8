"""Which pairs and grids the residuals ask for, judged by their evidence.

Rows are binned at their nearest nodes, so a candidate costs two histograms.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, combinations, compress, islice
from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.learners.additive.axes import Axis
from glassfit.learners.additive.columns import PAIR_MODES, PAIR_PIECES, LearnerColumn
from glassfit.learners.additive.evidence import HANDFUL, Residuals, Spectrum, best_gains
from glassfit.learners.additive.parts import Part

BROAD, DETAILED = 4, 16  # the most that the product of two modes' frequencies may be
PAIR_KINDS = ("product", "bend", "detail")  # of lines and levels; of broad waves; of finer ones
FINE_PIECES = (16, 32, 64)
MAP_PIECES = (16, 32, 64, 128)
CURVE_PIECES = (256, 1024)
MOST_CELLS = 4500
PAIRS_PER_ROUND, GRIDS_PER_ROUND = 12, 6
PROMISING = 1.2  # the rough gain under which a pair is taken to have no chance
LEAST_GAIN = 2.0
# Two pairs of one column with columns so correlated mostly cancel. The second must gain so much
# more for each row, which is about 2% of what the model leaves unexplained.
ALIKE, MIRROR_PRICE = 0.85, 0.01

Pair = tuple[LearnerColumn, LearnerColumn]


class ProposedPart(NamedTuple):
    gain: float
    spectrum: Spectrum
    columns: tuple[int, ...]
    part: Callable[[], Part]


def _cells(columns: Sequence[LearnerColumn], axes: Sequence[Axis]) -> tuple[Ints, int]:
    """Return each row's nearest node of a grid, and the number of nodes."""
    cell, size = columns[0].bins(axes[0]), axes[0].size
    if len(axes) == 2:
        cell, size = cell * axes[1].size + columns[1].bins(axes[1]), size * axes[1].size
    return cell, size


def smooth_pair(residuals: Residuals, a: LearnerColumn, b: LearnerColumn) -> ProposedPart:
    """Products of the two columns' modes, with prior deviations of 1 / (m·m′)."""
    axes = a.axis(PAIR_PIECES), b.axis(PAIR_PIECES)
    (first, m), (second, n) = a.pair_modes, b.pair_modes
    frequency = np.outer(m, n).ravel()
    order = np.argsort(frequency, kind="stable")[: min((frequency <= DETAILED).sum(), 64)]
    (i, j), frequency = np.divmod(order, len(n)), frequency[order]
    basis = ((first[:, i] / frequency)[:, None] * second[:, j]).reshape(-1, len(order))
    weights, sums = residuals.sums(*_cells((a, b), axes))
    gram, cross = basis.T @ (basis * weights[:, None]), basis.T @ sums
    count = broad = int((frequency <= BROAD).sum())
    spectrum = Spectrum.of(gram[:broad, :broad], cross[:broad])
    best, variance = spectrum.gain()
    if (
        _may_gain_detail(gram.diagonal(), cross, broad)
        and (found := (whole := Spectrum.of(gram, cross)).gain())[0] > best + 1
    ):
        (best, variance), spectrum, count = found, whole, len(order)

    def part() -> Part:
        bent = ((i > 0) & a.has_knots) | ((j > 0) & b.has_knots)
        kinds = np.where(np.arange(len(order)) < broad, np.where(bent, "bend", "product"), "detail")
        groups = {kind: basis[:, :count][:, kinds[:count] == kind] for kind in PAIR_KINDS}
        return Part.of(axes, groups, variance)

    return ProposedPart(best, spectrum, (a.index, b.index), part)


def _may_gain_detail(e: Floats, cross: Floats, broad: int) -> bool:
    """Return whether the modes after the `broad` ones would add evidence, were all orthogonal."""
    both = e * (np.arange(len(e)) < [[broad], [len(e)]])
    fewer, more = best_gains(both, np.vecdot(cross, cross), max(cross.shape[1] - 1, 1))[0]
    return bool(more > fewer)


def promising(residuals: Residuals, pairs: Sequence[Pair]) -> list[Pair]:
    """Return the pairs that are worth judging, by their gains if their modes were orthogonal."""
    if not pairs:
        return []
    outputs, most = len(residuals.scores), PAIR_MODES + 1
    powers = np.array([2] + [1] * outputs)[:, None, None]  # for the curvature, and for each score
    columns = dict.fromkeys(chain(*pairs))
    modes = {c: (c.pair_modes[0] / c.pair_modes[1]) ** powers for c in columns}
    sums, frequency = (
        np.zeros((len(pairs), 1 + outputs, most, most)),
        np.full((2, len(pairs), most), np.inf),
    )
    for k, (a, b) in enumerate(pairs):
        axes, m, n = (a.axis(PAIR_PIECES), b.axis(PAIR_PIECES)), a.pair_modes[1], b.pair_modes[1]
        cells = residuals.histograms(*_cells((a, b), axes)).reshape(-1, axes[0].size, axes[1].size)
        sums[k, :, : len(m), : len(n)] = modes[a].mT @ cells @ modes[b]
        frequency[0, k, : len(m)], frequency[1, k, : len(n)] = m, n
    used = frequency[0, :, :, None] * frequency[1, :, None] <= DETAILED
    sums = (sums * used[:, None])[:, :, used.any(axis=0)]
    gains, _ = best_gains(sums[:, 0], (sums[:, 1:] ** 2).sum(axis=1), max(outputs - 1, 1))
    return list(compress(pairs, gains > PROMISING))


def grid(
    residuals: Residuals, columns: Sequence[LearnerColumn], axes: Sequence[Axis]
) -> ProposedPart:
    """A value of its own for each node that has a handful of rows, or for each rare level."""
    (cell, size), rare = _cells(columns, axes), columns[0].feature.rare
    weights, sums = residuals.sums(cell, size)
    cells = np.arange(size - 2) if rare else np.flatnonzero(np.bincount(cell) >= HANDFUL)
    spectrum = Spectrum(weights[cells], sums[cells])
    best, variance = spectrum.gain()
    kind = "rare levels" if rare else f"grid of {[axis.size for axis in axes]}"
    part = partial(Part.of_cells, axes, cells, kind, variance)
    return ProposedPart(best, spectrum, tuple(c.index for c in columns), part)


@dataclass
class Picker:
    """Picks one round's parts, within the limit on pairs."""

    columns: Sequence[LearnerColumn]
    residuals: Residuals  # what the smooth pairs so far leave, or a grid would explain it again
    paired: set[tuple[int, ...]]
    most_pairs: int

    def smooth_pairs(self, found: list[ProposedPart], tried: int) -> list[Part]:
        """A pair that has little to add to the better ones waits for spare room."""
        (best, price), chosen, waiting = _qualified(found, tried), list[Part](), []
        for candidate in best[: 4 * PAIRS_PER_ROUND]:
            pair = (self.columns[j] for j in candidate.columns)
            if chosen and smooth_pair(self.residuals, *pair).gain < price:
                waiting.append(candidate)
            elif part := self._admitted(candidate, price):
                chosen.append(part)
                self.residuals = self.residuals.less(
                    self.residuals.fitted(part, self.columns[-1].X)
                )
            if len(chosen) == PAIRS_PER_ROUND:
                break
        return chosen + self._first(waiting, price, PAIRS_PER_ROUND - len(chosen))

    def grids(self, found: list[ProposedPart]) -> list[Part]:
        return self._first(*_qualified(found, len(found)), GRIDS_PER_ROUND)

    def _first(self, candidates: list[ProposedPart], price: float, most: int) -> list[Part]:
        parts = (self._admitted(candidate, price) for candidate in candidates[: 4 * most])
        return list(islice(filter(None, parts), most))

    def _admitted(self, candidate: ProposedPart, price: float) -> Part | None:
        """Return its part, if there is room and its evidence holds when it is discounted."""
        paired = self.paired | {candidate.columns} if len(candidate.columns) == 2 else self.paired
        if len(paired) > self.most_pairs:
            return None
        fitted = self.residuals.fitted(part := candidate.part(), self.columns[-1].X)
        discount = self.residuals.less(fitted).discount(
            fitted, HANDFUL, part if part.basis is None else None
        )
        mirrored = any(self._are_alike(candidate.columns, other) for other in self.paired)
        if candidate.spectrum.gain(discount)[0] < price + mirrored * MIRROR_PRICE * len(
            self.columns[-1].X
        ):
            return None
        self.paired, part.price, part.evidence = paired, price, candidate.gain
        return part

    def _are_alike(self, pair: tuple[int, ...], other: tuple[int, ...]) -> bool:
        """Whether two pairs share a column, and their other columns go closely together."""
        if len(pair) < 2 or pair in self.paired or len(apart := set(pair) ^ set(other)) != 2:
            return False
        a, b = (self.columns[j] for j in apart)
        return a.has_knots and b.has_knots and abs(float(a.standardised @ b.standardised)) > ALIKE


def _qualified(found: list[ProposedPart], tried: int) -> tuple[list[ProposedPart], float]:
    """The best first, and what they had to gain: the more that were tried, the more."""
    price = LEAST_GAIN + np.log(max(tried, 1)) / 2
    return sorted((c for c in found if c.gain >= price), key=lambda c: -c.gain), price


def pairs_among(columns: Sequence[LearnerColumn]) -> Iterator[Pair]:
    """A pair could undo a column's direction, so such a column forms none. A coordinate has one."""
    free = (c for c in columns if not c.feature.direction and len(c.pair_modes[1]))
    for a, b in combinations(sorted(free, key=lambda c: c.index), 2):
        cells = a.axis(PAIR_PIECES).size * b.axis(PAIR_PIECES).size
        together = a.feature.partner == b.index if a.is_on_map or b.is_on_map else True
        if together and a.feature.source != b.feature.source and cells <= MOST_CELLS:
            yield a, b


def finer_axes(columns: Sequence[LearnerColumn]) -> list[tuple[Axis, ...]]:
    """The grids on which these columns may vary more finely than their modes can."""
    if len(columns) == 1:
        (column,) = columns
        if column.feature.codes:
            return [(column.own_axis,)] * column.has_rare_repeats
        finer = [column.axis(pieces) for pieces in CURVE_PIECES if not column.feature.direction]
        return [(axis,) for axis in dict.fromkeys(finer) if len(axis.knots) > HANDFUL]
    if columns[0].is_on_map:
        return [*dict.fromkeys(tuple(c.axis(pieces) for c in columns) for pieces in MAP_PIECES)]
    grids = dict.fromkeys(tuple(c.axis(pieces) for c in columns) for pieces in FINE_PIECES)
    return [axes for axes in grids if 20 < axes[0].size * axes[1].size <= MOST_CELLS]
