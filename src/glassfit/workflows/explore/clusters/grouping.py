"""Join the pieces of a table that nothing keeps apart.

So one cloud comes back together, however it was cut. A large or long cluster may be cut up before a
small one gets a piece of its own, and joining mends that too.
"""

from itertools import combinations

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.numerics.distances import squared_distances
from glassfit.workflows.explore.clusters.gaps import Gaps

CHANCE = 0.002
SMALLEST = 5  # fewer rows cannot show a gap, so they go with the nearest larger piece


class Pieces:
    def __init__(self, points: Floats, centres: Floats, labels: Ints, gaps: Gaps) -> None:
        self.centres, self.labels, self.gaps = centres, labels, gaps
        self.sizes = np.bincount(labels, minlength=len(centres))
        self.reach = squared_distances(points, centres)
        self.chance = CHANCE / len(centres) ** 2  # more pieces give chance more tries
        apart = squared_distances(centres, centres)
        large = np.flatnonzero(self.sizes >= SMALLEST)  # there are enough rows for one
        self.pairs = sorted(combinations(large.tolist(), 2), key=lambda pair: apart[pair])
        self.group = large[apart[:, large].argmin(axis=1)]

    def joined(self) -> Ints:
        """The group that each piece belongs to, from 0."""
        for a, b in self.pairs:
            if self.group[a] != self.group[b] and not self._gap(a, self._rows(b)):
                self._join(a, b)
        while touching := next((pair for pair in self._borders() if self._touch(*pair)), None):
            self._join(*touching)
        return np.unique(self.group, return_inverse=True)[1]

    def _borders(self) -> list[tuple[int, int]]:
        """For every two groups, find their two nearest pieces."""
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
