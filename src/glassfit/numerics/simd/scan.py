"""The scan for nearest points: scores are made in registers, and nearly all are dropped there.

x86 multiplies int16 twice as fast as float32, so the rows of `numerics.distances` are first rounded
to integers â, of length R = 32,000. In p columns s·â then differs from a by at most ε|a|, where
s = |a|/R and ε = √p/(2R). The product â·b̂ is exact, so 2a·b errs by at most (2ε + ε²)(|a|² + |b|²),
which is taken off the bound. Where that lets too many pairs through, as in tight clusters that lie
far apart, the scan starts again in float32.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Array, Floats, Ints, Singles
from glassfit.numerics.jit import kernel
from glassfit.numerics.simd.arithmetic import as_singles, at_most, lowest_bit, multiply_add
from glassfit.numerics.simd.lowering import FEATURES
from glassfit.numerics.simd.tiles import SINGLES, aligned, column, inlined, load, store, zeros

LENGTH = 32_000
ROUNDS = "+avx2" in FEATURES
ROUNDED_COLUMNS = range(8, 4096)  # fewer gain nothing, and more loosen the bound
MOST_FALSE = 1 / 50  # the share of pairs measured in vain at which float32 would be faster
GRACE = 2000  # points' worth of that share, allowed at the start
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
        cells, scales, norms = _padded(own, PANEL)
        panels = aligned((len(cells) // PANEL, cells.shape[1], PANEL), cells.dtype)
        panels[:] = cells.reshape(len(panels), PANEL, -1).mT
        distances, found = heaps.copy(), np.zeros(heaps.shape, np.int64)
        limits = np.full(len(cells), np.nan, np.float32)  # no score passes for a query of padding
        with np.errstate(over="ignore"):
            limits[: len(heaps)] = (heaps[:, 0] * self.scale) ** 2 - own.norms
        screen = panels, scales, norms, other.cells, other.scales, other.norms, limits
        room = np.empty((GROUP, PANEL), np.float32)
        finished = _scan(
            queries, self.points, *screen, self.scale, manhattan, share, room, distances, found
        )
        order = distances.argsort(axis=1)
        return (
            np.take_along_axis(distances, order, 1),
            np.take_along_axis(found, order, 1),
            finished,
        )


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
    more = -len(side.cells) % multiple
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
    depth, in_vain = cells.shape[1], 0
    group = (0, depth, 2 * depth, 3 * depth, 4 * depth, 5 * depth)
    for first in range(0, len(points), GROUP):
        if in_vain > share * len(queries) * (first + GRACE):
            return False
        for panel in range(0, len(limits), PANEL):
            products = zeros(cells, 2, EACH)
            for k in range(depth):
                some = load(panels, panel * depth + k * PANEL, 2)
                products = multiply_add(column(cells, first * depth + k, group), some, products)
            scaled = as_singles(products) * load(query_scales, panel, 2)
            tile = multiply_add(scaled, column(scales, first, EACH), column(norms, first, EACH))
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
