"""Find each query's k nearest rows, and every row that ties with the k-th.

Equal rows are merged into one point, so a thousand copies cost no more than one. A search asks for
one point more than k. If that one still ties with the k-th row, the search is repeated with more
room and fewer queries at a time, so that memory stays bounded however many rows tie.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Annotated, Any, Self

import numpy as np
import scipy

from glassfit.core.arrays import Array, Floats, Ints
from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims, FiniteFloats, Ge, Le, Lt, OneOf
from glassfit.learners.neighbors.metrics import dense, embed, from_embedded, tie_tolerance
from glassfit.learners.neighbors.rings import Rings, settle_ties, spans
from glassfit.numerics.blocks import ArrayRows, Block
from glassfit.numerics.distances import TILE, DistanceScreen, magnitude, require_resolution
from glassfit.numerics.jit import readonly, worth_compiling
from glassfit.numerics.threads import check_interrupt, parallel_each

MOST_PLACES = 1 << 16  # queries × points that one thread holds at a time
HASHED_CELLS = 1 << 16  # at a time, in the cache

# Takes the positions of some queries, and the distances and indices of their points, nearest first.
Visitor = Callable[[Ints, Floats, Ints], None]


class Tree:
    """SciPy's k-d tree, which answers as a `DistanceScreen` does."""

    def __init__(self, points: Floats) -> None:
        self.tree = scipy.spatial.KDTree(points, 32, compact_nodes=False, balanced_tree=False)

    def nearest(
        self, queries: Floats, width: int, radii: Floats, manhattan: bool
    ) -> tuple[Floats, Ints]:
        distances, found = self.tree.query(queries, width, p=1 if manhattan else 2)
        return distances.reshape(-1, width), found.reshape(-1, width).astype(np.int64, copy=False)


@stored("neighbor-index")
@dataclass(frozen=True, eq=False)
class Index:
    """Rows to search among: row i is `points[point_of_row[i]]`."""

    points: Annotated[FiniteFloats, Dims("points", "features"), Ge(-1e150), Le(1e150)]
    point_of_row: Annotated[Ints, Dims("rows"), Ge(0), Lt("points")]
    metric: Annotated[str, OneOf("euclidean", "manhattan", "cosine")]

    @classmethod
    def of(cls, X: Any, metric: str) -> Self:
        X = readonly(dense(X))
        require_resolution(magnitude(X))
        firsts, point_of_row = merge_equal(X)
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
    def _finder(self) -> Tree | DistanceScreen:
        points = embed(self.points, self.metric, queries=False)
        n, p = self.points.shape
        # A tree's work grows about fourfold with each column, and a scan's with the rows.
        scanned = p > 3 and n < 5 * 4**p and worth_compiling(2 * n * p)
        return DistanceScreen(points) if scanned else Tree(points)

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
        size = TILE if isinstance(self._finder, DistanceScreen) else 8 * TILE
        order = np.argsort(dense(queries[:, :1])[:, 0])  # so a batch meets only part of a tree
        batches = [order[first : first + size] for first in range(0, len(order), size)]

        def search_batch(positions: Ints) -> None:
            self._search(queries, positions, np.full(len(positions), np.inf), k, k + 1, visit)

        parallel_each(search_batch, batches, lambda _: None)

    def _search(
        self, queries: Any, positions: Ints, radii: Floats, k: int, width: int, visit: Visitor
    ) -> None:
        width = min(width, len(self.points))
        relative, absolute = tie_tolerance(self.metric, self.points.shape[1])
        step = max(1, MOST_PLACES // width)
        for first in range(0, len(positions), step):
            check_interrupt()
            some, within = positions[first : first + step], radii[first : first + step]
            rows = embed(dense(queries[some]), self.metric, queries=True)
            magnitude(np.nan_to_num(rows) if self.metric == "nan_euclidean" else rows)
            distances, found = self._finder.nearest(rows, width, within, self.metric == "manhattan")
            distances = settle_ties(distances, relative, absolute)
            kth = np.count_nonzero(self.counts[found].cumsum(axis=1) < k, axis=1)
            level = distances[np.arange(len(kth)), kth]
            done = (distances[:, -1] > level) | (width == len(self.points))
            wider = (level * (1 + relative) + absolute) * (1 + relative) + 1e-300
            if done.any():
                visit(some[done], from_embedded(distances[done], self.metric), found[done])
            if not done.all():
                growth = (
                    32 if isinstance(self._finder, DistanceScreen) else 3
                )  # a tree fills every place
                self._search(queries, some[~done], wider[~done], k, growth * width, visit)

    def nearest_rows(self, queries: Any, k: int) -> tuple[Floats, Ints]:
        """The distances and indices of exactly k rows for each query. Of tied rows, the first."""
        distances = np.empty((queries.shape[0], k))
        rows = np.empty(distances.shape, dtype=np.int64)

        def visit(positions: Ints, near: Floats, found: Ints) -> None:
            distances[positions], rows[positions] = self._first_rows(near, found, k)

        self.search(queries, k, visit)
        return distances, rows

    def _first_rows(self, distances: Floats, found: Ints, k: int) -> tuple[Floats, Ints]:
        (members, starts), counts, n = self._members, self.counts[found], len(self.point_of_row)
        before = Rings.of(distances, counts).before
        taken = np.clip(k - before, 0, counts)
        places, at = spans(starts[found].ravel(), taken.ravel())
        rings = (before + k * np.arange(len(found))[:, None]).ravel()[places]
        rows = np.sort(rings * n + members[at]) % n
        per_query = taken.sum(axis=1)
        first = (per_query.cumsum() - per_query)[:, None] + np.arange(k)
        return distances.ravel()[places[first]], rows[first]


def _hashes(block: Block) -> list[Array]:
    bits = (block.X + 0.0).view(np.uint64)  # −0.0 is 0.0
    bits ^= bits >> 32  # round numbers differ only in their highest bits
    return [np.einsum("ij,j->i", bits, _multipliers(bits.shape[1]))]


@cache
def _multipliers(n: int) -> Array:
    return np.random.default_rng(0).integers(1 << 64, size=n, dtype=np.uint64) | 1


def merge_equal(X: Floats) -> tuple[Ints, Ints]:
    """One of each set of equal rows, and each row's set."""
    # The order of hashes brings equal rows together. It also shuffles sorted rows, among which
    # a scan would find a nearer point at every step.
    block_rows = HASHED_CELLS // X.shape[1] + 1
    hashes = np.concatenate(ArrayRows.of(X).reduce(_hashes, block_rows=block_rows))
    order, opens = np.argsort(hashes), np.ones(len(X), dtype=bool)
    alike = np.flatnonzero(np.diff(hashes[order]) == 0)
    for some in np.array_split(alike, len(alike) // block_rows + 1):
        opens[some + 1] = (X[order[some]] != X[order[some + 1]]).any(axis=1)
    set_of_row = np.empty(len(X), np.int64)
    set_of_row[order] = opens.cumsum() - 1
    return order[opens], set_of_row
