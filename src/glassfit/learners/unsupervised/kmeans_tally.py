"""One pass of k-means: give each row to its nearest centre, and sum by cluster.

The sums are of x − c, so they keep their digits far from the origin. For rows in memory most of a
pass can be skipped. By the triangle inequality, a row's margin over its second nearest centre
shrinks by no more than its own centre's step plus the longest step of any (Hamerly). Only rows
whose margin is used up are searched, and only those that change cluster are summed.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.numerics.blocks import Block, Rows, add
from glassfit.numerics.distances import ANY_ORDER, DistanceScreen
from glassfit.numerics.jit import kernel, readonly


class ClusterSums(NamedTuple):
    """For each cluster: Σ w, Σ w·(x − c) and Σ w·|x − c|²."""

    sizes: Floats
    offsets: Floats
    squares: Floats

    @classmethod
    def zero(cls, centers: Floats) -> "ClusterSums":
        return cls(np.zeros(len(centers)), np.zeros(centers.shape), np.zeros(len(centers)))

    @property
    def inertia(self) -> float:
        return float(self.squares.sum())

    @property
    def empty(self) -> int:
        return int(np.count_nonzero(self.sizes == 0))

    @property
    def shift(self) -> float:
        """The largest distance from a centre to the mean of its rows."""
        return float(np.linalg.norm(self.mean(self.offsets), axis=1).max())

    @property
    def bulk(self) -> Floats:
        """The sums that have no negative terms, and so bound the rounding of all three."""
        return np.array([self.sizes, self.squares])

    def mean(self, sums: Floats) -> Floats:
        return sums / np.where(self.sizes > 0, self.sizes, np.inf)[:, None]

    def after(self, steps: Floats) -> "ClusterSums":
        """The same rows' sums about centres that have taken these steps."""
        offsets = self.offsets - self.sizes[:, None] * steps
        squares = self.squares - (steps * (self.offsets + offsets)).sum(axis=1)
        return ClusterSums(self.sizes, offsets, squares)


class Passes:
    """Passes that remember nothing, for rows anywhere."""

    def __init__(self, rows: Rows, centers: Floats) -> None:
        self.rows = rows
        self.move(centers)

    def move(self, centers: Floats) -> None:
        self.centers, self.tally = centers, tally_rows(self.rows, centers)

    def resum(self) -> None:
        """Take `tally` from the rows themselves, as every pass here does."""


class BoundedPasses(Passes):
    """Passes over rows in memory, each of which updates the one before."""

    def __init__(self, rows: Rows, centers: Floats) -> None:
        self.rows, self.centers = rows, centers
        self.labels, self.margins = np.zeros(rows.n_rows, np.int64), np.zeros(rows.n_rows)
        rows.reduce(partial(self._reassign, DistanceScreen(centers), np.zeros(len(centers))))
        self.resum()

    def move(self, centers: Floats) -> None:
        steps, self.centers = centers - self.centers, centers
        lengths = np.linalg.norm(steps, axis=1)
        moves = self.rows.reduce(
            partial(self._reassign, DistanceScreen(centers), lengths + lengths.max())
        )
        kept = self.tally.after(steps)
        self.tally = add(kept, moves)
        # A sum keeps the rounding of its largest past, which matters once it has shrunk.
        self.peak: Floats = np.max([self.peak, kept.bulk, self.tally.bulk], axis=0)
        if (self.tally.bulk < self.peak / 4).any():
            self.resum()

    def resum(self) -> None:
        self.tally = self.rows.reduce(self._sum)
        self.peak = self.tally.bulk

    def _sum(self, block: Block) -> ClusterSums:
        return _tally(block, self.centers, self.labels[block.start : block.start + len(block.X)])

    def _reassign(self, screen: DistanceScreen, shrinkage: Floats, block: Block) -> ClusterSums:
        """Search the rows whose margin is used up, and return what their moves add to the tally."""
        here = slice(block.start, block.start + len(block.X))
        labels, margins = self.labels[here], self.margins[here]
        margins -= shrinkage[labels]
        unsure = np.flatnonzero(margins <= 0)
        nearest, margins[unsure] = screen.closest(block.X, unsure)
        movers = unsure[nearest != labels[unsure]]
        X, w, moves = readonly(block.X), weights_of(block), ClusterSums.zero(self.centers)
        _add_rows(X, w, movers, labels, screen.points, -1.0, *moves)
        labels[unsure] = nearest
        _add_rows(X, w, movers, labels, screen.points, 1.0, *moves)
        return moves


def tally_rows(rows: Rows, centers: Floats) -> ClusterSums:
    return rows.reduce(partial(_tally_nearest, DistanceScreen(centers)))


def weights_of(block: Block) -> Floats:
    return readonly(block.weights)


def _tally_nearest(screen: DistanceScreen, block: Block) -> ClusterSums:
    return _tally(block, screen.points, screen.labels(block.X))


def _tally(block: Block, centers: Floats, labels: Ints) -> ClusterSums:
    tally, rows = ClusterSums.zero(centers), np.arange(len(labels))
    _add_rows(readonly(block.X), weights_of(block), rows, labels, readonly(centers), 1.0, *tally)
    return tally


@kernel(fastmath=ANY_ORDER)
def _add_rows(
    X: Floats,
    w: Floats,
    rows: Ints,
    labels: Ints,
    centers: Floats,
    sign: float,
    sizes: Floats,
    offsets: Floats,
    squares: Floats,
) -> None:
    for i in rows:
        label, weight, square = labels[i], sign * w[i], 0.0
        for c in range(X.shape[1]):
            gap = X[i, c] - centers[label, c]
            offsets[label, c] += weight * gap
            square += gap * gap
        sizes[label] += weight
        squares[label] += weight * square
