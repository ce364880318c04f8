"""From neighbours to predictions: ŷ = Σ sᵢ·vᵢ·wᵢ·yᵢ / Σ sᵢ·vᵢ·wᵢ.

Here w is a row's weight, and v is 1, or 1 / distance (rows at distance 0 then vote alone). The
share s is 1 for a row nearer than the k-th; rows tied with the k-th split the remaining places
equally. For classes y is one-hot, and ŷ is each class's share of the vote.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from scipy import sparse

from glassfit.core.arrays import Array, Floats, Ints
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.parameters import COUNT, among
from glassfit.core.storage import stored
from glassfit.core.storage.marks import (
    Before,
    Dims,
    FiniteFloats,
    Ge,
    Gt,
    IsDim,
    Lt,
    PositiveInt,
    SharedDims,
    StoredAs,
)
from glassfit.learners.neighbors.index import Index
from glassfit.learners.neighbors.metrics import metric_named
from glassfit.learners.neighbors.rings import Rings, spans

WEIGHTINGS = ("uniform", "distance")
TIED_VOTE = 1 - 1e-12  # shares within this factor differ only by rounding


@stored("neighbor-voters")
@dataclass(frozen=True, eq=False)
class Voters:
    """Training rows with their targets: numbers, or else codes below `n_classes`."""

    index: Annotated[Index, SharedDims("rows", "features")]
    y: Annotated[
        Array,
        StoredAs(
            Annotated[Floats, Dims("rows")]
            | Annotated[Floats, Dims("rows", "*")]
            | Annotated[Ints, Dims("rows"), Ge(0), Lt("classes")]
        ),
    ]
    n_classes: Annotated[PositiveInt | None, IsDim("classes"), Before("y")]
    sample_weight: Annotated[FiniteFloats | None, Dims("rows"), Gt(0)]

    @classmethod
    def of(
        cls,
        X: Any,
        y: Array,
        *,
        n_classes: int | None = None,
        sample_weight: Floats | None = None,
        metric: str = "euclidean",
    ) -> Self:
        """Keep a copy of the rows. One of weight zero has no vote, so it takes no place either."""
        y = np.array(y, dtype=np.float64 if n_classes is None else np.int64)
        if (weights := sample_weight) is not None:
            voting = np.flatnonzero(weights)
            X, y, weights = X[voting], y[voting], weights[voting].astype(np.float64)
        return cls(Index.of(X, metric_named(metric)), y, n_classes, weights)

    def _is_consistent(self) -> bool:
        return (self.n_classes is None) == (self.y.dtype == np.float64)

    def predict(self, queries: Any, k: int, weights: str = "uniform") -> Floats:
        """Queries × outputs: the neighbours' mean, or each class's share of their vote."""
        prediction: Floats = self.path(queries, [k], [weights])[0, 0]
        return prediction

    def among(self, distances: Floats, rows: Ints, weights: Any) -> Floats:
        """`predict`, from exactly these rows. `weights` may be a function of the distances."""
        voices = _voices(distances, weights)
        voices = voices / voices.sum(axis=1, keepdims=True)
        if not self.n_classes:
            return np.asarray(np.vecmat(voices, self.y.reshape(len(self.y), -1)[rows]))
        votes, nearest = np.zeros((2, len(rows), self.n_classes))
        places, nearest[:] = (np.arange(len(rows))[:, None], self.y[rows]), np.inf
        np.add.at(votes, places, voices)
        np.minimum.at(nearest, places, distances)
        return _break_ties(votes, nearest)

    def path(self, queries: Any, ks: Sequence[int] | Ints, weights: Sequence[str]) -> Floats:
        """Weightings × ks × queries × outputs. A k above the number of rows takes them all."""
        places, slots = np.unique(np.minimum(ks, len(self.y)).astype(np.int64), return_inverse=True)
        COUNT.check("n_neighbors", int(places[0]))
        inverse = [by_distance(name) for name in weights]
        result = np.empty((len(weights), len(slots), queries.shape[0], self._n_outputs))

        def visit(positions: Ints, distances: Floats, found: Ints) -> None:
            for at, votes in enumerate(self._votes(distances, found, places, inverse)):
                result[at][:, positions] = votes[slots]

        self.index.search(queries, int(places[-1]), visit)
        return result

    def _votes(
        self, distances: Floats, found: Ints, ks: Ints, inverse: list[bool]
    ) -> Iterator[Floats]:
        """For each weighting, ks × queries × outputs.

        Votes are summed by band: a ring that holds some k-th row, or all rings between two such.
        """
        masses, starts, outputs, sums = self._tallies
        n, n_outputs = len(found), self._n_outputs
        rings = Rings.of(distances, self.index.counts[found])
        reached = np.searchsorted(ks, np.arange(ks[-1] + 1), side="right")  # by so many rows
        first, own, last = (reached.take(rows, mode="clip") for rows in rings)
        bands = ((first + last) * n + np.arange(n)[:, None]).ravel()
        kth = np.repeat(np.arange(found.size), np.diff(own, prepend=0).ravel()).reshape(n, -1).T
        before, through = rings.before.take(kth), rings.through.take(kth)
        share = np.where(
            before, (ks[:, None] - before) / (through - before), 1
        )  # alone, it cancels

        voting = np.flatnonzero(first < len(ks))
        points, near = found.take(voting), distances.take(voting)
        owners, entries = spans(starts[points], starts[points + 1] - starts[points])
        nearest = np.full(n * n_outputs, np.inf)
        if self.n_classes:
            query = voting[owners] // found.shape[1]
            np.minimum.at(nearest, query * n_outputs + outputs[entries], near[owners])

        def total(cells: Ints, amounts: Floats, width: int) -> Floats:
            by_band = np.bincount(cells, amounts, (2 * len(ks) + 1) * n * width)
            by_band = by_band.reshape(-1, n * width)
            inside = np.zeros_like(by_band)
            np.cumsum(by_band[:-1], axis=0, out=inside[1:])
            inside, ring = (a.reshape(-1, width).take(bands[kth], 0) for a in (inside, by_band))
            return np.asarray(inside + share[:, :, None] * ring)

        cells = bands[voting[owners]] * n_outputs + outputs[entries]
        for weighted in inverse:
            voices = _voices(distances, WEIGHTINGS[weighted]).take(voting)
            votes = total(cells, voices[owners] * sums[entries], n_outputs)
            votes /= total(bands[voting], voices * masses[points], 1)
            yield _break_ties(votes, nearest.reshape(n, -1)) if self.n_classes else votes

    @property
    def _n_outputs(self) -> int:
        return self.n_classes or self.y[0].size

    @cached_property
    def _tallies(self) -> tuple[Floats, Ints, Ints, Floats]:
        """For each point: its rows' Σw, and their Σw·y as the parts of a CSR row."""
        points, n_rows = self.index.point_of_row, len(self.y)
        w = np.ones(n_rows) if self.sample_weight is None else self.sample_weight
        if self.n_classes:
            sums = sparse.csr_array((w, (points, self.y)))
        else:
            targets = self.y.reshape(n_rows, -1).T
            sums = sparse.csr_array(np.column_stack([np.bincount(points, w * y) for y in targets]))
        starts, outputs = sums.indptr.astype(np.int64), sums.indices.astype(np.int64)
        masses = np.bincount(points, w).astype(np.float64)
        return masses, starts, outputs, sums.data


def _voices(distances: Floats, weights: Any) -> Floats:
    if not callable(weights):
        apart = by_distance(weights) & (distances > 0)
        return np.divide(distances[:, :1], distances, out=np.ones(distances.shape), where=apart)
    voices = np.asarray(weights(distances), dtype=np.float64)
    if voices.shape != distances.shape or np.isnan(voices).any() or not voices.any(axis=1).all():
        raise GlassfitError(
            "The weights function must give a number for each distance, and not 0 to all of a "
            "query's neighbours."
        )
    alone = np.isinf(voices)
    return np.where(alone.any(axis=1, keepdims=True), alone, voices)


def by_distance(weights: Any) -> bool:
    among([*WEIGHTINGS, None]).check("weights", weights)
    return bool(weights == "distance")


def _break_ties(shares: Floats, nearest: Floats) -> Floats:
    """Of tied classes, raise by one ulp the first that has the nearest member."""
    top = np.take_along_axis(shares, shares.argmax(axis=-1, keepdims=True), axis=-1)
    level = shares >= top * TIED_VOTE
    tied = np.count_nonzero(level, axis=-1) > 1
    top, level = top[tied], level[tied]
    winners = np.where(level, np.broadcast_to(nearest, shares.shape)[tied], np.inf).argmin(axis=1)
    settled = np.where(level, top, shares[tied])
    settled[np.arange(len(top)), winners] = np.nextafter(top[:, 0], 1.0)
    shares[tied] = settled
    return shares
