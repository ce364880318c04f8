"""Lloyd's algorithm: give each row to its nearest centre, move each centre to its rows' mean.

Neither step raises the inertia. A cluster left empty takes the row farthest from its centre.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import Certificate
from glassfit.core.storage import stored
from glassfit.core.storage.marks import NonNegativeInt
from glassfit.learners.unsupervised.kmeans_tally import (
    BoundedPasses,
    ClusterSums,
    Passes,
    weights_of,
)
from glassfit.numerics.blocks import Block, Rows
from glassfit.numerics.distances import DistanceScreen


class Stray(NamedTuple):
    """A row that is far from its centre. Strays sort farthest first, then by position."""

    minus_square: float
    position: int
    label: int
    weight: float
    row: Floats


@dataclass(frozen=True)
class LloydRun:
    """Where a run ended. The tally is that of these centres."""

    centers: Floats
    tally: ClusterSums
    passes: int
    trace: list[Floats]


def lloyd(
    rows: Rows, centers: Floats, *, max_iter: int, tol: float, in_memory: bool, trace: bool
) -> LloydRun:
    """Move the centres at most `max_iter` times, to a fixed point or a step within `tol`."""
    state, passes = (BoundedPasses if in_memory else Passes)(rows, centers), 1
    small_step = tol * _mean_variance(centers, state.tally)
    history = [centers] if trace else []
    while True:
        strays = _strays(rows, centers, state.tally.empty) if state.tally.empty else []
        if not strays and is_fixed_point(centers, state.tally):
            break
        previous, centers = centers, _moved(centers, state.tally, strays)
        state.move(centers)
        passes += 1
        history += [centers] if trace else []
        last = passes > max_iter or np.square(centers - previous).sum() <= small_step
        if last or is_fixed_point(centers, state.tally):
            state.resum()  # what a run claims rests on the rows, not on a chain of updates
        if last:
            break
    return LloydRun(centers, state.tally, passes, history)


def is_fixed_point(centers: Floats, tally: ClusterSums) -> bool:
    """Whether each centre is its rows' mean, to its last place or 12 digits of their spread."""
    spread = np.sqrt(tally.mean(tally.squares[:, None]))
    rounding = np.spacing(np.abs(centers)) + 1e-12 * spread
    return bool((np.abs(tally.mean(tally.offsets)) <= rounding).all())


def _moved(centers: Floats, tally: ClusterSums, strays: list[Stray]) -> Floats:
    """The clusters' means, after each stray has left its own cluster for an empty one."""
    rest = ClusterSums(tally.sizes.copy(), tally.offsets.copy(), tally.squares)
    for stray in strays:
        rest.sizes[stray.label] -= stray.weight
        rest.offsets[stray.label] -= stray.weight * (stray.row - centers[stray.label])
    moved = centers + rest.mean(rest.offsets)
    for empty, stray in zip(np.flatnonzero(tally.sizes == 0), strays, strict=False):
        moved[empty] = stray.row
    return moved


def _strays(rows: Rows, centers: Floats, count: int) -> list[Stray]:
    """At most `count` rows, the farthest from their centres. A row at its centre is no stray."""
    return rows.reduce(
        partial(_block_strays, DistanceScreen(centers), count), partial(_farthest, count)
    )


def _block_strays(screen: DistanceScreen, count: int, block: Block) -> list[Stray]:
    X, w, labels = block.X, weights_of(block), screen.labels(block.X)
    squares = np.square(X - screen.points[labels]).sum(axis=1) * (w > 0)
    far = [i for i in np.argsort(-squares, kind="stable")[:count] if squares[i] > 0]
    return [Stray(-squares[i], block.start + i, labels[i], w[i], X[i].copy()) for i in far]


def _farthest(count: int, a: list[Stray], b: list[Stray]) -> list[Stray]:
    return sorted(a + b, key=lambda stray: stray[:2])[:count]


def _mean_variance(centers: Floats, tally: ClusterSums) -> float:
    """The columns' mean variance, to which scikit-learn's `tol` is relative."""
    shifts = tally.mean(tally.offsets)
    means = centers + shifts
    between = np.square(means - np.average(means, axis=0, weights=tally.sizes))
    total = tally.inertia + tally.sizes @ (between - shifts**2).sum(axis=1)
    return float(max(total, 0) / tally.sizes.sum() / centers.shape[1])


@stored("kmeans-certificate")
@dataclass(frozen=True)
class KMeansCertificate(Certificate):
    """`shift` is the largest distance from a centre to the mean of its rows."""

    shift: float
    empty_clusters: NonNegativeInt


def certify(run: LloydRun, max_iter: int) -> KMeansCertificate:
    shift, empty, k = run.tally.shift, run.tally.empty, len(run.centers)
    settled = is_fixed_point(run.centers, run.tally)
    if not settled:
        remedy = "Raise max_iter" if run.passes > max_iter else "Set tol=0"
        claim = f"k-means stopped with a centre {shift:.3g} from its rows' mean. {remedy}."
    elif empty:
        claim = (
            f"Only {k - empty:,} of the {k:,} clusters have rows. "
            "Ask for no more clusters than there are distinct rows."
        )
    else:
        claim = (
            "The result is a fixed point: each row is with its nearest centre, "
            "and each centre is the mean of its rows."
        )
    return KMeansCertificate(settled and not empty, claim, shift, empty)
