"""Find the groups that gaps keep apart, however many there are.

k-means cuts the rows into k pieces, for a range of k, and pieces with no gap between them are
joined again. So one cloud comes back together. A large or long cluster may be cut up before a small
one gets a centre of its own, and joining mends that too.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from glassfit.diagnostics import collect_warnings
from glassfit.explore.gaps import Gaps
from glassfit.explore.space import Space
from glassfit.numerics.arrays import Floats, Ints
from glassfit.numerics.distances import squared_distances
from glassfit.progress import progress
from glassfit.unsupervised.kmeans import KMeans

PIECES = (*range(2, 17), 20, 25, 32)
CHANCE = 0.002
SMALLEST = 5  # fewer rows cannot show a gap, so they go with the nearest larger piece


@dataclass(frozen=True)
class Grouping:
    centres: Floats  # of the pieces
    group: Ints  # that each piece belongs to, from 0

    @property
    def count(self) -> int:
        return int(self.group.max()) + 1


def groupings(space: Space, rows: Ints, seed: int) -> list[Grouping]:
    """What these rows come to from each number of pieces, starting with one."""
    points = space.points(rows)
    gaps = Gaps.among(space.standardized[rows], space.codes[rows], seed)
    most = min(len(rows) // SMALLEST, space.distinct_rows(rows))
    counts = [k for k in PIECES if k <= most]
    found = [Grouping(points.mean(axis=0, keepdims=True), np.zeros(1, dtype=np.int64))]
    # These fits stop short on purpose: only the one that is chosen is run to a fixed point.
    with collect_warnings(), progress("Looking for gaps", len(counts)) as advance:
        for k in counts:
            pieces = KMeans(k, n_init=3, max_iter=30, random_state=seed).fit(points)
            found.append(_Pieces(points, pieces.cluster_centers_, pieces.labels_, gaps).joined())
            advance(1)
    return found


class _Pieces:
    def __init__(self, points: Floats, centres: Floats, labels: Ints, gaps: Gaps) -> None:
        self.centres, self.labels, self.gaps = centres, labels, gaps
        self.sizes = np.bincount(labels, minlength=len(centres))
        self.reach = squared_distances(points, centres)
        self.chance = CHANCE / len(centres) ** 2  # more pieces give chance more tries
        apart = squared_distances(centres, centres)
        large = np.flatnonzero(self.sizes >= SMALLEST)  # there are enough rows for one
        self.pairs = sorted(combinations(large.tolist(), 2), key=lambda pair: apart[pair])
        self.group = large[apart[:, large].argmin(axis=1)]

    def joined(self) -> Grouping:
        for a, b in self.pairs:
            if self.group[a] != self.group[b] and not self._gap(a, self._rows(b)):
                self._join(a, b)
        while touching := next((pair for pair in self._borders() if self._touch(*pair)), None):
            self._join(*touching)
        return Grouping(self.centres, np.unique(self.group, return_inverse=True)[1])

    def _borders(self) -> list[tuple[int, int]]:
        """For every two groups, their two nearest pieces."""
        nearest = {frozenset(self.group[[a, b]]): (a, b) for a, b in reversed(self.pairs)}
        return [pair for groups, pair in nearest.items() if len(groups) == 2]

    def _touch(self, a: int, b: int) -> bool:
        """In many columns a piece can have so many neighbours that it barely meets any one."""
        a, b = sorted((a, b), key=lambda piece: self.sizes[self.group == self.group[piece]].sum())
        others = np.flatnonzero(self.group[self.labels] == self.group[b])
        nearest = np.argsort(self.reach[others, a], kind="stable")[: self.sizes[[a, b]].max()]
        return not self._gap(a, np.sort(others[nearest]))

    def _gap(self, piece: int, rows: Ints) -> bool:
        return self.gaps.between(self._rows(piece), rows, self.chance)

    def _rows(self, piece: int) -> Ints:
        return np.flatnonzero(self.labels == piece)

    def _join(self, a: int, b: int) -> None:
        self.group[self.group == self.group[b]] = self.group[a]
