"""The search under any other distance: measure every pair, and keep the nearest."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from scipy import sparse
from sklearn.metrics import DistanceMetric, pairwise_distances

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims, StoredAs
from glassfit.learners.neighbors.index import Index
from glassfit.learners.neighbors.metrics import BOOLEAN, dense

MOST_PAIRS = 1 << 21  # that one thread holds at a time
FAR = 1e100  # a distance that a sparse matrix leaves out


@stored("pairwise-index")
@dataclass(frozen=True, eq=False)
class PairwiseIndex(Index):
    """`metric` and `options` are scikit-learn's. Under "precomputed" a row holds its distances."""

    options: Annotated[dict[str, Any], StoredAs(Any)]
    points: Annotated[Floats, Dims("points", "features")]
    metric: str

    @classmethod
    def under(cls, X: Any, metric: Any, options: dict[str, Any]) -> "PairwiseIndex":
        if metric == "precomputed" and X.shape[0] != X.shape[1]:
            raise GlassfitError(f"Precomputed distances must be a square matrix, not {X.shape}.")
        points = np.array(_filled(X) if metric == "precomputed" else dense(X))
        index = cls(points, np.arange(len(points)), metric, options)
        index._distances(index.points[:1])  # so that a metric that cannot work fails in `fit`
        return index

    def _is_consistent(self) -> bool:
        known = np.nan_to_num(self.points) if self.metric == "nan_euclidean" else self.points
        return super()._is_consistent() and bool((np.abs(known) <= 1e150).all())

    def __reduce__(self) -> tuple[Any, ...]:
        return PairwiseIndex, (self.points, self.point_of_row, self.metric, self.options)

    def prepared(self, queries: Any, k: int) -> Any:
        if self.metric == "nan_euclidean" and np.isnan(dense(queries)).all(axis=1).any():
            raise GlassfitError("A row is blank in every column, so nothing is near it. Drop it.")
        if self.metric != "precomputed":
            return queries
        distances = _filled(queries)
        if (np.count_nonzero(distances < FAR, axis=1) < k).any():
            raise GlassfitError(f"A row of the sparse distances has fewer than the {k} needed.")
        return distances

    @cached_property
    def _finder(self) -> Any:
        return self

    def nearest(
        self, queries: Floats, width: int, radii: Floats, manhattan: bool
    ) -> tuple[Floats, Ints]:
        distances, found = (
            np.empty((len(queries), width)),
            np.empty((len(queries), width), np.int64),
        )
        step = max(MOST_PAIRS // len(self.points), 1)
        for part in (slice(first, first + step) for first in range(0, len(queries), step)):
            every = self._distances(queries[part])
            near = np.argpartition(every, width - 1, axis=1)[:, :width]
            order = np.take_along_axis(every, near, axis=1).argsort(axis=1)
            found[part] = np.take_along_axis(near, order, axis=1)
            distances[part] = np.take_along_axis(every, found[part], axis=1)
        return distances, found

    def _distances(self, queries: Floats) -> Floats:
        distances = queries
        if isinstance(self.metric, DistanceMetric):
            distances = self.metric.pairwise(np.array(queries), np.array(self.points))
        elif self.metric != "precomputed":
            rows = (
                part != 0 if self.metric in BOOLEAN else part for part in (queries, self.points)
            )
            distances = pairwise_distances(*rows, metric=self.metric, **self.options)
        if self.metric == "nan_euclidean":  # rows with no column in common are the last resort
            distances = np.where(np.isnan(distances), FAR, distances)
        if not (np.isfinite(distances) & (distances >= 0)).all():
            raise GlassfitError(
                f"Some distances under metric={self.metric!r} are negative or not finite. "
                "Drop the rows that it cannot measure, or choose another."
            )
        return distances


def _filled(distances: Any) -> Floats:
    filled = dense(distances)
    if sparse.issparse(distances):
        given = distances.tocoo()
        filled[:] = FAR
        filled[given.row, given.col] = given.data
    return filled
