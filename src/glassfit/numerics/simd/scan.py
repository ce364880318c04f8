"""The scan for nearest points: scores are made in registers, and nearly all are dropped there.

x86 multiplies int16 twice as fast as float32, so the rows of `numerics.distances` are first rounded
to integers â, of length R = 32,000. In p columns s·â then differs from a by at most ε|a|, where
s = |a|/R and ε = √p/(2R). The product â·b̂ is exact, so 2a·b errs by at most (2ε + ε²)(|a|² + |b|²),
which is taken off the bound. Where that lets too many pairs through, as in tight clusters that lie
far apart, the scan starts again in float32.

Most of a plain scan's time would go on points that are among the nearest so far, and are then
displaced. So each query's radius is first guessed from the lowest scores of a sample of the points.
A query with too few points inside its guess is scanned again, so no answer depends on a guess.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtrc

from glassfit.core.arrays import Array, Floats, Ints, Singles
from glassfit.numerics.jit import kernel, readonly
from glassfit.numerics.simd.arithmetic import (
    as_singles,
    at_most,
    if_negative,
    lowest_bit,
    multiply_add,
)
from glassfit.numerics.simd.lowering import FEATURES
from glassfit.numerics.simd.tiles import SINGLES, aligned, column, inlined, load, store, zeros

LENGTH = 32_000
ROUNDS = "+avx2" in FEATURES
ROUNDED_COLUMNS = range(8, 4096)  # fewer gain nothing, and more loosen the bound
MOST_FALSE = 1 / 50  # the share of pairs measured in vain at which float32 would be faster
GRACE = 2000  # points' worth of that share, allowed at the start
SAMPLED_CELLS = 6000  # for each place to fill: to score so many costs about as much as filling it
SHORT_CHANCE = 2e-4  # of a guess that falls short: about one query in twenty batches
SETS_PER_RANK = 4  # with so many sets of sampled points, few of the nearest share a set
LEEWAY = 1.002  # since a score is a little less than its distance
PANEL = 2 * SINGLES  # queries in a tile
GROUP = 6  # points in a tile
EACH = tuple(range(GROUP))
SCORES = tuple(range(0, GROUP * PANEL, PANEL))


class Side(NamedTuple):
    """Queries or points. A pair's bound is its cells' product × both scales, + both norms."""

    cells: Array
    scales: Singles
    norms: Array


class Scan:
    """Points, with the float32 rows (−2b, κ|b|²) of their `factors`, in units of 1 / `scale`."""

    def __init__(self, points: Floats, factors: Singles, scale: float) -> None:
        self.points, self.factors, self.scale = points, factors, scale

    def nearest(
        self, queries: Floats, rows: Singles, norms: Floats, heaps: Floats, manhattan: bool
    ) -> tuple[Floats, Ints]:
        """For queries that project to these rows (a, 1) and norms; `heaps` repeat their radii."""
        if ROUNDS and not manhattan and self.points.shape[1] in ROUNDED_COLUMNS:
            side = _rounded(rows, norms, 1)
            distances, found, finished = self._run(
                queries, side, self._rounded, heaps, manhattan, MOST_FALSE
            )
            if finished:
                return distances, found
        return self._run(queries, _plain(rows, norms), self._plain, heaps, manhattan, 1.0)[:2]

    @cached_property
    def _plain(self) -> Side:
        return _padded(_plain(self.factors, np.zeros(len(self.factors), np.float32)), GROUP)

    @cached_property
    def _rounded(self) -> Side:
        return _padded(_rounded(self.factors, self.factors[:, -1], 2), GROUP)

    def _run(
        self, queries: Floats, own: Side, other: Side, heaps: Floats, manhattan: bool, share: float
    ) -> tuple[Floats, Ints, bool]:
        guesses = heaps[:, :1] if manhattan else self._guesses(own, other, heaps)
        within = np.repeat(guesses, heaps.shape[1], axis=1)
        distances, found, finished = self._within(queries, own, other, within, manhattan, share)
        short = np.flatnonzero((distances[:, -1] == guesses[:, 0]) & (guesses[:, 0] < heaps[:, 0]))
        if finished and len(short):
            some = Side(*(part[short] for part in own))
            distances[short], found[short], finished = self._within(
                queries[short], some, other, heaps[short], manhattan, share
            )
        return distances, found, finished

    def _guesses(self, own: Side, other: Side, heaps: Floats) -> Floats:
        """Return, as a column, radii that very likely hold as many points as there are places."""
        rank, sets, groups = _sampling(len(self.points), own.cells.shape[1], heaps.shape[1])
        if not groups:
            return heaps[:, :1]
        panels, scales, _ = _in_panels(own)
        lowest = np.empty((len(panels), sets, PANEL), np.float32)
        _lowest_scores(panels, scales, *other, groups, lowest)
        by_query = lowest.mT.reshape(-1, sets)[: len(heaps)]
        scores = np.partition(by_query, rank - 1)[:, rank - 1]
        guesses = LEEWAY * np.sqrt((scores + own.norms).clip(0)) / self.scale
        return np.asarray(np.fmin(guesses, heaps[:, 0])[:, None])

    def _within(
        self, queries: Floats, own: Side, other: Side, heaps: Floats, manhattan: bool, share: float
    ) -> tuple[Floats, Ints, bool]:
        panels, scales, norms = _in_panels(own)
        distances, found = heaps.copy(), np.zeros(heaps.shape, np.int64)
        limits = np.full(len(scales), np.nan, np.float32)  # no score passes for a query of padding
        with np.errstate(over="ignore"):
            limits[: len(heaps)] = (heaps[:, 0] * self.scale) ** 2 - own.norms
        screen, room = (panels, scales, norms, *other, limits), np.empty((GROUP, PANEL), np.float32)
        finished = _scan(
            readonly(queries),
            self.points,
            *screen,
            self.scale,
            manhattan,
            share,
            room,
            distances,
            found,
        )
        order = distances.argsort(axis=1) + heaps.shape[1] * np.arange(len(heaps))[:, None]
        return distances.take(order), found.take(order), finished


def _sampling(points: int, depth: int, width: int) -> tuple[int, int, int]:
    """Return the rank of the guess among the sets' lowest scores, the sets, and the points in each.

    The sample is the first points, which `Index` has in a random order. With too few, it is empty.
    """
    sampled = min(points, SAMPLED_CELLS * width // depth)
    ranks = np.arange(1, width)
    rank = 1 + int(np.sum(bdtrc(ranks - 1, width - 1, sampled / points) > SHORT_CHANCE))
    sets = -(-SETS_PER_RANK * rank // GROUP) * GROUP
    return rank, sets, sampled // sets


def _in_panels(queries: Side) -> Side:
    cells, scales, norms = _padded(queries, PANEL)
    panels = aligned((len(cells) // PANEL, cells.shape[1], PANEL), cells.dtype)
    panels[:] = cells.reshape(len(panels), PANEL, -1).mT
    return Side(panels, scales, norms)


def _plain(rows: Singles, norms: Array) -> Side:
    return Side(rows, np.ones(len(rows), np.float32), norms)


def _rounded(rows: Singles, norms: Array, multiple: int) -> Side:
    """The rows, less their last column, are this `multiple` of those whose `norms` are given."""
    p, squares = rows.shape[1] - 1, np.empty(len(rows))
    cells = np.zeros((len(rows), p + p % 2), np.int16)
    _round(rows, cells, squares)
    error = np.sqrt(p) / (2 * LENGTH)
    slack = 2 * error + error**2 + 32 * 2.0**-24  # and for the roundings of float32
    scales = (np.sqrt(squares) / LENGTH).astype(np.float32)
    lowered = norms - slack / multiple**2 * squares
    return Side(cells.view(np.int32), scales, lowered.astype(norms.dtype))


def _padded(side: Side, multiple: int) -> Side:
    if not (more := -len(side.cells) % multiple):
        return side
    return Side(*(np.concatenate([a, np.zeros((more, *a.shape[1:]), a.dtype)]) for a in side))


@kernel(fastmath={"reassoc", "contract"})
def _round(rows: Singles, cells: Array, squares: Floats) -> None:
    for i in range(len(rows)):
        total = 0.0
        for c in range(rows.shape[1] - 1):
            total += np.float64(rows[i, c]) * np.float64(rows[i, c])
        squares[i], gain = total, LENGTH / np.sqrt(total) if total else 0.0
        for c in range(rows.shape[1] - 1):
            cells[i, c] = np.int32(np.rint(rows[i, c] * gain))


@inlined
def _scores(
    panels: Array,
    query_scales: Singles,
    panel: int,
    cells: Array,
    scales: Singles,
    norms: Singles,
    first: int,
) -> Any:
    """Return the tile for a group of points and a panel of queries."""
    depth, products = cells.shape[1], zeros(cells, 2, EACH)
    group = (0, depth, 2 * depth, 3 * depth, 4 * depth, 5 * depth)
    for k in range(depth):
        some = load(panels, panel * depth + k * PANEL, 2)
        products = multiply_add(column(cells, first * depth + k, group), some, products)
    scaled = as_singles(products) * load(query_scales, panel, 2)
    return multiply_add(scaled, column(scales, first, EACH), column(norms, first, EACH))


@kernel()
def _lowest_scores(
    panels: Array,
    query_scales: Singles,
    cells: Array,
    scales: Singles,
    norms: Singles,
    groups: int,
    lowest: Singles,
) -> None:
    """Fill `lowest`, which is panels × sets × queries. Each set has one point of so many groups."""
    sets = lowest.shape[1]
    for at in range(0, sets, GROUP):
        for panel in range(0, len(query_scales), PANEL):
            least = zeros(lowest, 2, EACH) + np.float32(np.inf)
            for first in range(at * groups, (at + GROUP) * groups, GROUP):
                tile = _scores(panels, query_scales, panel, cells, scales, norms, first)
                least = if_negative(tile - least, tile, least)
            store(lowest, panel * sets + at * PANEL, least, SCORES)


@kernel()
def _scan(
    queries: Floats,
    points: Floats,
    panels: Array,
    query_scales: Singles,
    query_norms: Floats,
    cells: Array,
    scales: Singles,
    norms: Singles,
    limits: Singles,
    scale: float,
    manhattan: bool,
    share: float,
    scores: Singles,
    distances: Floats,
    found: Ints,
) -> bool:
    """Keep each row of `distances` as a heap, with the farthest on top. `limits` are the highest
    scores that could still enter. Give up if more than this `share` of pairs is measured in vain.
    """
    in_vain = 0
    for first in range(0, len(points), GROUP):
        if in_vain > share * len(queries) * (first + GRACE):
            return False
        for panel in range(0, len(limits), PANEL):
            tile = _scores(panels, query_scales, panel, cells, scales, norms, first)
            passed = at_most(tile, load(limits, panel, 2))
            if passed:
                store(scores, 0, tile, SCORES)
            while passed:
                lane = lowest_bit(passed)
                passed, i = passed & (passed - 1), panel + lane
                for j in range(first, min(first + GROUP, len(points))):
                    if scores[j - first, lane] <= limits[i]:
                        distance = _distance(queries, i, points, j, manhattan)
                        if distance < distances[i, 0]:
                            _replace_top(distances, found, i, distance, j)
                            limits[i] = (distances[i, 0] * scale) ** 2 - query_norms[i]
                        else:
                            in_vain += 1
    return True


@kernel(fastmath={"reassoc", "contract"}, no_cpython_wrapper=True, no_cfunc_wrapper=True)
def _distance(X: Floats, i: int, points: Floats, j: int, manhattan: bool) -> float:
    total = 0.0
    for c in range(X.shape[1]):
        gap = X[i, c] - points[j, c]
        total += abs(gap) if manhattan else gap * gap
    return total if manhattan else float(np.sqrt(total))


@inlined
def _replace_top(heap: Floats, found: Ints, i: int, distance: float, point: int) -> None:
    at, child, size = 0, 1, heap.shape[1]
    while child < size:
        child += heap[i, min(child + 1, size - 1)] > heap[i, child]
        if heap[i, child] <= distance:
            break
        heap[i, at], found[i, at] = heap[i, child], found[i, child]
        at, child = child, 2 * child + 1
    heap[i, at], found[i, at] = distance, point
