"""Would another sample of the same kind show the same clusters? Hennig's (2007) bootstrap."""

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.core.progress import progress
from glassfit.workflows.explore.clusters.cuts import Cut
from glassfit.workflows.explore.clusters.grouping import SMALLEST

RESAMPLES = 10
UNSTABLE = 0.75


def stability(cut: Cut, labels: Ints, count: int) -> Floats:
    """For each cluster, its mean overlap with the one most like it in a resample's clusters.

    `labels` are those of the table's rows, from 0, and the first `count` are clusters. An overlap
    is Jaccard's: the rows that are in both, as a share of those in either. It is NaN for a cluster
    with no row in the sample.
    """
    own = labels[cut.sample.rows]
    if count == 1:
        return np.ones(1)
    random, overlaps = np.random.default_rng(cut.sample.seed), []
    # A resample without a far row would spend that row's piece on cutting up a cluster.
    lone = np.flatnonzero(np.bincount(cut.pieces)[cut.pieces] < SMALLEST)
    with progress("Resampling", RESAMPLES) as advance:
        for _ in range(RESAMPLES):
            other = cut.again(np.append(random.integers(len(own), size=len(own)), lone))
            both = np.zeros((cut.count, other.count))
            np.add.at(both, (own, other.group[other.pieces]), 1)
            either = both.sum(axis=1, keepdims=True) + both.sum(axis=0) - both
            overlaps.append((both / np.maximum(either, 1)).max(axis=1))
            advance(1)
    sampled = np.bincount(own, minlength=cut.count) > 0
    return np.where(sampled, np.mean(overlaps, axis=0), np.nan)[:count]
