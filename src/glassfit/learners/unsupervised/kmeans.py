"""The whole of k-means: Lloyd's algorithm from several starts, of which the lowest is kept."""

from collections.abc import Callable
from functools import partial

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.core.progress import progress
from glassfit.learners.unsupervised.kmeans_lloyd import LloydRun, lloyd
from glassfit.learners.unsupervised.kmeans_seeding import first_lowest, seed_centers
from glassfit.numerics.blocks import ArrayRows, Block, Rows
from glassfit.numerics.distances import DistanceScreen, magnitude, require_resolution
from glassfit.numerics.threads import one_blas_thread

STARTS, MOST_PASSES = 10, 1000


def best_run(
    rows: Rows,
    start: Callable[[int], Floats],
    starts: int,
    random: np.random.RandomState,
    *,
    max_iter: int = MOST_PASSES,
    tol: float = 0.0,
    trace: bool = False,
) -> LloydRun:
    """`start` gives the first centres for a seed."""
    require_resolution(largest(rows))
    run = partial(lloyd, rows, max_iter=max_iter, tol=tol, in_memory=in_memory(rows), trace=trace)
    runs = []
    with one_blas_thread(), progress("k-means", starts) as advance:
        for seed in random.randint(1 << 62, size=starts, dtype=np.int64).tolist():
            runs.append(run(start(seed)))
            advance(1)
    return runs[first_lowest(np.array([one.tally.inertia for one in runs]))]


def kmeans(
    X: Floats, k: int, seed: int, starts: int = STARTS, max_iter: int = MOST_PASSES
) -> LloydRun:
    """Return the best run on these rows from starts by k-means++."""
    rows = ArrayRows.of(X)
    start = partial(seed_centers, rows, k, plus_plus=True, in_memory=True)
    return best_run(rows, start, starts, np.random.RandomState(seed), max_iter=max_iter)


def labels_of(rows: Rows, centers: Floats) -> Ints:
    """Return each row's nearest centre; of equally near ones, the first."""
    return np.concatenate(rows.reduce(partial(_closest, DistanceScreen(centers))))


def largest(rows: Rows) -> float:
    """Return the largest absolute value, which must be small enough to square."""
    return rows.reduce(_magnitude, max)


def in_memory(rows: Rows) -> bool:
    """Whether kernels run in this process, on all rows, so that they can keep notes on each."""
    return isinstance(rows, ArrayRows) and not rows.steps


def _magnitude(block: Block) -> float:
    return magnitude(block.X)


def _closest(screen: DistanceScreen, block: Block) -> list[Ints]:
    return [screen.labels(block.X)]
