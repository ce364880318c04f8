"""The widths of the kernels over a table's columns."""

import math

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.learners.unsupervised.bandwidth import rule_factor, search_factor, spreads
from glassfit.learners.unsupervised.mixture import Mixture

LEAK = 0.1  # the share of a row's weight that a category's kernel gives to the other levels
STRAYS = 0.01  # the share of the rows, the most isolated, that have no say in the bandwidth
ROUGH_KERNELS = 1_000  # enough to tell which those are


def robust_bandwidth(numbers: Floats, spread: Floats) -> Floats:
    """By leave-one-out likelihood, without the strays: one would widen it enough to hide others.

    `spread` stands in for a column's own where that has none left.
    """
    n, p = numbers.shape
    if not p:
        return np.empty(0)
    some = np.arange(0, n, -(-n // ROUGH_KERNELS))
    rough = Mixture(numbers[some], equal(len(some)), spread * rule_factor("scott", len(some), p))
    crowding = rough.log_density(numbers, _places(some, n))
    kept = numbers[np.argsort(crowding, kind="stable")[math.ceil(STRAYS * n) * (n >= 10) :]]
    own = spreads(kept, equal(len(kept)), len(kept))
    spread = np.where(own > 0, own, spread)
    search = search_factor(kept, equal(len(kept)), spread) if own.any() else None
    factor = search.factor if search and search.is_peak else rule_factor("scott", n, p)
    return np.maximum(factor * spread, [_step(column) / 2 for column in kept.T])


def _step(column: Floats) -> float:
    """The usual distance between values. A kernel much narrower would see only the rounding."""
    steps = np.diff(np.unique(column))
    return float(np.quantile(steps, 0.5, method="lower")) if len(steps) else 0.0


def _places(sample: Ints, rows: int) -> Ints:
    """Each row's place in the sample, or −1."""
    places = np.full(rows, -1)
    places[sample] = np.arange(len(sample))
    return places


def equal(count: int) -> Floats:
    return np.full(count, 1 / count)
