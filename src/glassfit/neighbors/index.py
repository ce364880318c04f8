"""Find each query's k nearest rows, and every row that ties with the k-th.

Equal rows are merged into one point, so a thousand copies cost no more than one. A search asks for
one point more than k. If that one still ties with the k-th row, the search is repeated with more
room and fewer queries at a time, so that memory stays bounded however many rows tie.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.spatial import KDTree

from glassfit.neighbors.metrics import dense, embed, from_embedded, tie_tolerance
from glassfit.numerics.arrays import Array, Floats, Ints
from glassfit.numerics.distances import TILE, Screen, magnitude, require_resolution
from glassfit.numerics.jit import kernel, readonly
from glassfit.numerics.threads import check_interrupt, parallel_each
from glassfit.storage import stored

MOST_PLACES = 1 << 18  # queries × points that one thread holds at a time

# Takes the positions of some queries, and the distances and indices of their points, nearest first.
Visitor = Callable[[Ints, Floats, Ints], None]


class Tree:
    """SciPy's k-d tree, which answers as a `Screen` does."""

    def __init__(self, points: Floats) -> None:
        self.tree = KDTree(points, leafsize=32, balanced_tree=False, compact_nodes=False)

    def nearest(
        self, queries: Floats, width: int, radii: Floats, manhattan: bool
    ) -> tuple[Floats, Ints]:
        distances, found = self.tree.query(queries, width, p=1 if manhattan else 2)
        return distances.reshape(-1, width), found.reshape(-1, width).astype(np.int64, copy=False)


@stored("neighbor-index")
@dataclass(frozen=True, eq=False)
class Index:
    """Rows to search among: row i is `points[point_of_row[i]]`."""

    points: Floats
    point_of_row: Ints
    metric: str

    @classmethod
    def of(cls, X: Any, metric: str) -> Self:
        X = readonly(dense(X))
        require_resolution(magnitude(X))
        # The order of hashes brings equal rows together. It also shuffles sorted rows, among which
        # a scan would find a nearer point at every step.
        hashes = _hashes(X.view(np.uint64))
        firsts, point_of_row = _merge_equal(X, hashes, np.argsort(hashes))
        return cls(X.take(firsts, axis=0), point_of_row, metric)

    def _is_consistent(self) -> bool:
        return self.points.size > 0 and np.count_nonzero(self.counts) == len(self.points)

    def __reduce__(self) -> tuple[Any, ...]:
        return Index, (self.points, self.point_of_row, self.metric)  # without what is cached

    @cached_property
    def counts(self) -> Ints:
        """How many rows each point stands for."""
        return np.bincount(self.point_of_row)

    @cached_property
    def _finder(self) -> Tree | Screen:
        points = embed(self.points, self.metric, queries=False)
        n, p = self.points.shape
        # A tree's work grows about fourfold with each column, and a scan's with the rows.
        return Tree(points) if p <= 3 or n >= 5 * 4**p else Screen(points)

    @cached_property
    def _members(self) -> tuple[Ints, Ints]:
        """The rows, point by point and in their order, and where each point's rows begin."""
        n = len(self.point_of_row)
        members = np.sort(self.point_of_row * n + np.arange(n)) % n  # a stable argsort, but faster
        return members, np.r_[0, np.cumsum(self.counts)]

    def prepared(self, queries: Any, k: int) -> Any:
        """The queries as this index reads them."""
        return queries

    def search(self, queries: Any, k: int, visit: Visitor) -> None:
        """Call `visit`, from several threads, until it has seen each query once.

        A query's points cover k rows and all that tie with the k-th, at exactly equal distances.
        Whatever follows those has no meaning.
        """
        queries = self.prepared(queries, k)
        size = TILE if isinstance(self._finder, Screen) else 8 * TILE
        order = np.argsort(dense(queries[:, :1])[:, 0])  # so a batch meets only part of a tree
        batches = [order[first : first + size] for first in range(0, len(order), size)]

        def search_batch(positions: Ints) -> None:
            self._search(queries, positions, np.full(len(positions), np.inf), k, k + 1, visit)

        parallel_each(search_batch, batches, lambda _: None)

    def _search(
        self, queries: Any, positions: Ints, radii: Floats, k: int, width: int, visit: Visitor
    ) -> None:
        width = min(width, len(self.points))
        tolerance = tie_tolerance(self.metric, self.points.shape[1])
        step = max(1, MOST_PLACES // width)
        for first in range(0, len(positions), step):
            check_interrupt()
            some, within = positions[first : first + step], radii[first : first + step]
            rows = embed(dense(queries[some]), self.metric, queries=True)
            magnitude(np.nan_to_num(rows) if self.metric == "nan_euclidean" else rows)
            distances, found = self._finder.nearest(rows, width, within, self.metric == "manhattan")
            wider = _settle_ties(distances, found, self.counts, k, *tolerance)
            done = wider == 0
            visit(some[done], from_embedded(distances[done], self.metric), found[done])
            if not done.all():
                growth = 32 if isinstance(self._finder, Screen) else 3  # a tree fills every place
                self._search(queries, some[~done], wider[~done], k, growth * width, visit)

    def nearest_rows(self, queries: Any, k: int) -> tuple[Floats, Ints]:
        """The distances and indices of exactly k rows for each query. Of tied rows, the first."""
        distances = np.empty((queries.shape[0], k))
        rows = np.empty(distances.shape, dtype=np.int64)

        def visit(positions: Ints, near: Floats, found: Ints) -> None:
            distances[positions], rows[positions] = _first_rows(near, found, *self._members, k)

        self.search(queries, k, visit)
        return distances, rows


@kernel()
def _hashes(bits: Array) -> Array:
    hashes = np.empty(len(bits), np.uint64)
    for i in range(len(bits)):
        mixed = np.uint64(0)
        for c in range(bits.shape[1]):
            mixed ^= bits[i, c] if bits[i, c] << np.uint64(1) else np.uint64(0)  # −0.0 is 0.0
            mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        hashes[i] = mixed
    return hashes


@kernel()
def _merge_equal(X: Floats, hashes: Array, order: Ints) -> tuple[Ints, Ints]:
    """One row of each run of equal rows in `order`, and each row's run."""
    firsts, run_of_row = np.empty(len(X), np.int64), np.empty(len(X), np.int64)
    runs = 0
    for row in order:
        same = runs > 0 and hashes[row] == hashes[firsts[runs - 1]]
        for c in range(X.shape[1] if same else 0):
            same &= X[row, c] == X[firsts[runs - 1], c]
        if not same:
            firsts[runs] = row
            runs += 1
        run_of_row[row] = runs - 1
    return firsts[:runs], run_of_row


@kernel()
def _settle_ties(
    distances: Floats, found: Ints, counts: Ints, k: int, relative: float, absolute: float
) -> Floats:
    """Make tied distances equal. Return 0, or else a radius inside which more points may tie."""
    wider = np.empty(len(distances))
    for i in range(len(distances)):
        level, reach, rows = 0.0, absolute, 0
        for j in range(distances.shape[1]):
            if distances[i, j] > reach:
                if rows >= k:
                    break
                level = distances[i, j]
                reach = level * (1 + relative) + absolute
            distances[i, j] = level
            rows += counts[found[i, j]]
        ended = distances[i, -1] > reach or distances.shape[1] == len(counts)
        wider[i] = 0 if ended else reach * (1 + relative) + 1e-300
    return wider


@kernel()
def _first_rows(
    distances: Floats, found: Ints, members: Ints, starts: Ints, k: int
) -> tuple[Floats, Ints]:
    near, rows = np.full((len(found), k), np.inf), np.empty((len(found), k), np.int64)
    for i in range(len(found)):
        filled = 0
        for j in range(found.shape[1]):
            distance, point = distances[i, j], found[i, j]
            if distance > near[i, k - 1]:
                break
            for member in range(starts[point], min(starts[point + 1], starts[point] + k)):
                row, at = members[member], filled
                while at > 0 and near[i, at - 1] == distance and rows[i, at - 1] > row:
                    if at < k:
                        near[i, at], rows[i, at] = distance, rows[i, at - 1]
                    at -= 1
                if at < k:
                    near[i, at], rows[i, at] = distance, row
                filled = min(filled + 1, k)
    return near, rows
