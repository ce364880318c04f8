"""From neighbours to predictions: ŷ = Σ sᵢ·vᵢ·wᵢ·yᵢ / Σ sᵢ·vᵢ·wᵢ.

Here w is a row's weight, and v is 1, or 1 / distance (rows at distance 0 then vote alone). The
share s is 1 for a row nearer than the k-th; rows tied with the k-th split the remaining places
equally. For classes y is one-hot, and ŷ is each class's share of the vote.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from glassfit.diagnostics import GlassfitError
from glassfit.neighbors.index import Index
from glassfit.neighbors.metrics import metric_named
from glassfit.numerics.arrays import Array, Floats, Ints
from glassfit.numerics.inputs import row_weights
from glassfit.numerics.jit import kernel
from glassfit.parameters import COUNT, among
from glassfit.storage import stored

WEIGHTINGS = ("uniform", "distance")
TIED_VOTE = 1 - 1e-12  # shares within this factor differ only by rounding


@stored("neighbor-voters")
@dataclass(frozen=True, eq=False)
class Voters:
    """Training rows with their targets: numbers, or else codes below `n_classes`."""

    index: Index
    y: Array
    n_classes: int | None
    sample_weight: Floats | None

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
        if (weights := row_weights(sample_weight, len(y))) is not None:
            voting = np.flatnonzero(weights)
            X, y, weights = X[voting], y[voting], weights[voting]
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
        for shares, reach in zip(votes, nearest, strict=True):
            _break_tie(shares, reach)
        return np.asarray(votes)

    def path(self, queries: Any, ks: Sequence[int] | Ints, weights: Sequence[str]) -> Floats:
        """Weightings × ks × queries × outputs. A k above the number of rows takes them all."""
        places, slots = np.unique(np.minimum(ks, len(self.y)).astype(np.int64), return_inverse=True)
        COUNT.check("n_neighbors", int(places[0]))
        inverse = [by_distance(name) for name in weights]
        tallies, n_outputs = self._tallies, self.n_classes or self.y[0].size
        result = np.empty((len(weights), len(slots), queries.shape[0], n_outputs))

        def visit(positions: Ints, distances: Floats, found: Ints) -> None:
            for at, weighted in enumerate(inverse):
                votes = np.empty((len(places), len(positions), n_outputs))
                _vote(distances, found, *tallies, places, weighted, bool(self.n_classes), votes)
                result[at][:, positions] = votes[slots]

        self.index.search(queries, int(places[-1]), visit)
        return result

    @cached_property
    def _tallies(self) -> tuple[Ints, Floats, Ints, Ints, Floats]:
        """For each point: its rows' number, their Σw, and their Σw·y as the parts of a CSR row."""
        points, n_rows = self.index.point_of_row, len(self.y)
        w = np.ones(n_rows) if self.sample_weight is None else self.sample_weight
        if self.n_classes:
            sums = sparse.csr_array((w, (points, self.y)))
        else:
            targets = self.y.reshape(n_rows, -1).T
            sums = sparse.csr_array(np.column_stack([np.bincount(points, w * y) for y in targets]))
        starts, outputs = sums.indptr.astype(np.int64), sums.indices.astype(np.int64)
        masses = np.bincount(points, w).astype(np.float64)
        return self.index.counts, masses, starts, outputs, sums.data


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


@kernel()
def _vote(
    distances: Floats,
    found: Ints,
    counts: Ints,
    masses: Floats,
    starts: Ints,
    outputs: Ints,
    sums: Floats,
    ks: Ints,
    weighted: bool,
    classes: bool,
    votes: Floats,
) -> None:
    """Walk outwards, one ring of equally distant points at a time, and vote as each k is passed."""
    n_outputs = votes.shape[2]
    inside, ring, nearest = np.empty(n_outputs), np.empty(n_outputs), np.empty(n_outputs)
    for i in range(len(found)):
        for c in range(n_outputs):
            inside[c], ring[c], nearest[c] = 0.0, 0.0, np.inf
        j, at, rows, mass = 0, 0, 0, 0.0
        while at < len(ks):
            distance, ring_rows, ring_mass = distances[i, j], 0, 0.0
            voice = distances[i, 0] / distance if weighted and distance > 0 else 1.0
            while j < found.shape[1] and distances[i, j] == distance:
                point = found[i, j]
                ring_rows += counts[point]
                ring_mass += voice * masses[point]
                for entry in range(starts[point], starts[point + 1]):
                    ring[outputs[entry]] += voice * sums[entry]
                    nearest[outputs[entry]] = min(nearest[outputs[entry]], distance)
                j += 1
            while at < len(ks) and ks[at] <= rows + ring_rows:
                share = (ks[at] - rows) / ring_rows if rows else 1.0  # alone, it would cancel
                for c in range(n_outputs):
                    votes[at, i, c] = (inside[c] + share * ring[c]) / (mass + share * ring_mass)
                if classes:
                    _break_tie(votes[at, i], nearest)
                at += 1
            rows, mass = rows + ring_rows, mass + ring_mass
            for c in range(n_outputs):
                inside[c], ring[c] = inside[c] + ring[c], 0.0


@kernel()
def _break_tie(shares: Floats, nearest: Floats) -> None:
    """Of tied classes, raise by one ulp the first that has the nearest member."""
    top, winner, tied = 0.0, -1, 0
    for c in range(len(shares)):
        top = max(top, shares[c])
    for c in range(len(shares)):
        if shares[c] >= top * TIED_VOTE:
            shares[c], tied = top, tied + 1
            if winner < 0 or nearest[c] < nearest[winner]:
                winner = c
    if tied > 1:
        shares[winner] = np.nextafter(top, 1.0)
