"""Lloyd's algorithm: give each row to its nearest centre, move each centre to its rows' mean.

A pass is a reduction that sums w·(x − c) by cluster, which keeps its digits far from the origin.
Rows in memory also keep a distance that no other centre is under. It shrinks by as much as any
centre moves, and a row that is nearer than that to its own centre needs no search (Hamerly).
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from glassfit.numerics.arrays import Floats, Ints
from glassfit.numerics.blocks import Block, Rows
from glassfit.numerics.distances import ANY_ORDER, Screen, readonly
from glassfit.numerics.jit import kernel


class Tally(NamedTuple):
    """For each cluster: Σ w, Σ w·(x − c) and Σ w·|x − c|²."""

    sizes: Floats
    offsets: Floats
    squares: Floats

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

    def mean(self, sums: Floats) -> Floats:
        return sums / np.where(self.sizes > 0, self.sizes, np.inf)[:, None]


class Bounds(NamedTuple):
    """For each row: its centre, and a distance that no other centre is under."""

    labels: Ints
    others: Floats

    @classmethod
    def unknown(cls, n_rows: int) -> "Bounds":
        return cls(np.zeros(n_rows, dtype=np.int64), np.zeros(n_rows))

    def of(self, block: Block) -> "Bounds":
        here = slice(block.start, block.start + len(block.X))
        return Bounds(self.labels[here], self.others[here])


class Stray(NamedTuple):
    """A row that is far from its centre. Strays sort farthest first, then by position."""

    minus_square: float
    position: int
    label: int
    weight: float
    row: Floats


@dataclass(frozen=True)
class Run:
    """Where a run ended. The tally is that of these centres."""

    centers: Floats
    tally: Tally
    passes: int
    trace: list[Floats]


def lloyd(
    rows: Rows, centers: Floats, *, max_iter: int, tol: float, in_memory: bool, trace: bool
) -> Run:
    """Move the centres at most `max_iter` times, to a fixed point or a step within `tol`."""
    bounds = Bounds.unknown(rows.n_rows) if in_memory else None
    tally, passes = tally_rows(rows, centers, bounds), 1
    small_step = tol * _mean_variance(centers, tally)
    history = [centers] if trace else []
    while passes <= max_iter:
        strays = _strays(rows, centers, tally.empty) if tally.empty else []
        if not strays and is_fixed_point(centers, tally):
            break
        previous, centers = centers, _moved(centers, tally, strays)
        steps = np.square(centers - previous).sum(axis=1)
        tally, passes = tally_rows(rows, centers, bounds, np.sqrt(steps.max())), passes + 1
        history += [centers] if trace else []
        if steps.sum() <= small_step:
            break
    return Run(centers, tally, passes, history)


def is_fixed_point(centers: Floats, tally: Tally) -> bool:
    """Whether each centre is its rows' mean, to its last place or 12 digits of their spread."""
    spread = np.sqrt(tally.mean(tally.squares[:, None]))
    rounding = np.spacing(np.abs(centers)) + 1e-12 * spread
    return bool((np.abs(tally.mean(tally.offsets)) <= rounding).all())


def tally_rows(
    rows: Rows, centers: Floats, bounds: Bounds | None = None, drift: float = 0.0
) -> Tally:
    """One pass. `bounds` is brought up to date, given that no centre has moved over `drift`."""
    screen = Screen(centers)
    # A row within half the gap between its centre and the next cannot be nearer to another.
    _, gaps = screen.closest(centers, np.arange(len(centers)))
    return rows.reduce(partial(_tally_block, screen, gaps / 2, bounds, drift))


def _tally_block(
    screen: Screen, half_gaps: Floats, bounds: Bounds | None, drift: float, block: Block
) -> Tally:
    X, centers, k = readonly(block.X), screen.points, len(half_gaps)
    w = readonly(np.ones(len(X)) if block.w is None else block.w)
    labels, others = bounds.of(block) if bounds else Bounds.unknown(len(X))
    tally = Tally(np.zeros(k), np.zeros(centers.shape), np.zeros(k))
    others -= drift
    unsure = _add_sure(X, w, np.arange(len(X)), centers, labels, others, half_gaps, *tally)
    labels[unsure], others[unsure] = screen.closest(X, unsure)
    _add_sure(X, w, unsure, centers, labels, others, np.full(k, np.inf), *tally)
    return tally


@kernel(fastmath=ANY_ORDER)
def _add_sure(
    X: Floats,
    w: Floats,
    rows: Ints,
    centers: Floats,
    labels: Ints,
    others: Floats,
    half_gaps: Floats,
    sizes: Floats,
    offsets: Floats,
    squares: Floats,
) -> Ints:
    """Tally the rows whose label the bounds prove, and return the others."""
    unsure, count = np.empty(len(rows), np.int64), 0
    for i in rows:
        label, weight, square = labels[i], w[i], 0.0
        for c in range(X.shape[1]):
            gap = X[i, c] - centers[label, c]
            square += gap * gap
        safe = max(others[i], half_gaps[label])
        if square < safe * safe:
            sizes[label] += weight
            squares[label] += weight * square
            for c in range(X.shape[1]):
                offsets[label, c] += weight * (X[i, c] - centers[label, c])
        else:
            unsure[count] = i
            count += 1
    return unsure[:count]


def _moved(centers: Floats, tally: Tally, strays: list[Stray]) -> Floats:
    """The clusters' means, after each stray has left its own cluster for an empty one."""
    rest = Tally(tally.sizes.copy(), tally.offsets.copy(), tally.squares)
    for stray in strays:
        rest.sizes[stray.label] -= stray.weight
        rest.offsets[stray.label] -= stray.weight * (stray.row - centers[stray.label])
    moved = centers + rest.mean(rest.offsets)
    for empty, stray in zip(np.flatnonzero(tally.sizes == 0), strays, strict=False):
        moved[empty] = stray.row
    return moved


def _strays(rows: Rows, centers: Floats, count: int) -> list[Stray]:
    """At most `count` rows, the farthest from their centres. A row at its centre is no stray."""
    return rows.reduce(partial(_block_strays, Screen(centers), count), partial(_farthest, count))


def _block_strays(screen: Screen, count: int, block: Block) -> list[Stray]:
    X, w = block.X, np.ones(len(block.X)) if block.w is None else block.w
    labels, _ = screen.closest(X, np.arange(len(X)))
    squares = np.square(X - screen.points[labels]).sum(axis=1) * (w > 0)
    far = [i for i in np.argsort(-squares, kind="stable")[:count] if squares[i] > 0]
    return [Stray(-squares[i], block.start + i, labels[i], w[i], X[i].copy()) for i in far]


def _farthest(count: int, a: list[Stray], b: list[Stray]) -> list[Stray]:
    return sorted(a + b, key=lambda stray: stray[:2])[:count]


def _mean_variance(centers: Floats, tally: Tally) -> float:
    """The columns' mean variance, to which scikit-learn's `tol` is relative."""
    shifts = tally.mean(tally.offsets)
    means = centers + shifts
    between = np.square(means - np.average(means, axis=0, weights=tally.sizes))
    total = tally.inertia + tally.sizes @ (between - shifts**2).sum(axis=1)
    return float(max(total, 0) / tally.sizes.sum() / centers.shape[1])
