"""Cut terms into a few bands, so that their sum stays as near as it can to the smooth model's.

The smooth model is what the rows show less their noise, so bands that follow it lose the least log
probability on new rows, and chase no chance. For one term the best cuts follow exactly, by dynamic
programming. The terms take turns, each making up for what the others' bands have lost.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import scipy

from glassfit.core.arrays import Floats, Ints

SWEEPS = 2
WINDOWS = 50  # of equal shares of the rows, in each of which the roundest number may be a cut
LEAST_SHARE, FEWEST_ROWS, AMPLE_ROWS = 0.02, 20, 1000  # in a band
BAND_PRICE = 0.03  # the log probability that one more band must gain
DIGIT_PRICE = 0.002  # of all that a term gains, for each further digit of a cut


@dataclass(frozen=True)
class Ordered:
    """A term as a row of cells, of which neighbours may be joined."""

    cells: Ints  # each row's; −1 for one that stays apart, such as a blank
    digits: Floats  # of the cut before each cell but the first
    values: Floats  # of the smooth term: rows × outputs
    direction: int = 0


def best_bands(terms: Sequence[Ordered], weights: Floats, most: int) -> list[Ints]:
    """Return for each term the cells that begin a band, but for the first.

    `weights` are the curvatures of the rows' log probabilities.
    """
    rows = len(weights)
    fewest = np.clip(LEAST_SHARE * rows, min(FEWEST_ROWS, rows / 5), AMPLE_ROWS)
    losses: list[Floats] = [np.zeros(1)] * len(terms)
    lost, starts = np.zeros(1), [np.zeros(0, np.int64)] * len(terms)
    for _ in range(SWEEPS):
        for j, term in enumerate(terms):
            wanted = term.values + lost - losses[j]
            starts[j], banded = _banded(term, wanted, weights, most, fewest)
            lost, losses[j] = wanted - banded, term.values - banded
    return starts


def _banded(
    term: Ordered, wanted: Floats, weights: Floats, most: int, fewest: float
) -> tuple[Ints, Floats]:
    """Return the best starts of bands, and the rows' values under them."""
    size, places = len(term.digits) + 2, term.cells + 1
    rows, mass = (
        np.bincount(places, minlength=size),
        np.bincount(places, weights, size).astype(np.float64) + 1e-300,
    )
    sums = np.transpose([np.bincount(places, weights * own, size) for own in wanted.T])
    means: Floats = sums / mass[:, None]
    if term.direction:
        rising = term.direction > 0
        means[1:, 0] = scipy.optimize.isotonic_regression(
            means[1:, 0], weights=mass[1:], increasing=rising
        ).x
    starts = partition(means[1:], mass[1:], rows[1:], term.digits, most, fewest)
    for first, end in pairwise([1, *(starts + 1), size]):
        means[first:end] = np.average(means[first:end], axis=0, weights=mass[first:end])
    return starts, means[places]


def partition(
    means: Floats, mass: Floats, rows: Ints, digits: Floats, most: int, fewest: float
) -> Ints:
    """Maximise ½·Σ mass·mean² over the bands, less the prices of the cuts."""
    means = means - np.average(means, axis=0, weights=mass)

    def between(values: Floats) -> Floats:
        """Return the sums over the cells from i up to j, as a table by i and j."""
        sums = np.concatenate([np.zeros_like(values[:1]), np.cumsum(values, axis=0)])
        return np.asarray(sums[None] - sums[:, None])

    squares = sum(between(mass * own) ** 2 for own in means.T)
    gains = squares / np.maximum(between(mass), 1e-12 * mass.sum()) / 2
    gains[between(rows.astype(np.float64)) < max(fewest, 1)] = -np.inf
    whole = np.sum(mass @ means**2) / 2
    prices = BAND_PRICE + DIGIT_PRICE * whole * (digits - digits.min(initial=np.inf))
    gains[1:-1] -= prices[:, None]
    best, choices = [gains[0]], []
    for _ in range(min(most, len(mass)) - 1):
        totals = best[-1][:, None] + gains
        choices.append(totals.argmax(axis=0))
        best.append(totals.max(axis=0))
    starts = [len(mass)]
    for choice in reversed(choices[: int(np.argmax([own[-1] for own in best]))]):
        starts.append(choice[starts[-1]])
    return np.array(starts[:0:-1], dtype=np.int64)


def round_cuts(x: Floats, knots: Floats, rises: Floats) -> tuple[Floats, Floats]:
    """Return the numbers at which a column may be cut, and how many digits each has.

    `rises` are those of its curve between the `knots`. Where it is steepest, a cut may be exact.
    """
    known = np.sort(x[~np.isnan(x)])
    if len(values := np.unique(known)) < 2:
        return np.zeros(0), np.zeros(0)
    edges = np.unique(known[np.linspace(0, len(known) - 1, WINDOWS + 1).astype(int)])
    edges = values if len(values) <= 2 * WINDOWS else edges
    windows = list(pairwise(edges))
    # A value that many rows have may be a band of its own.
    for value in edges[
        np.searchsorted(known, edges, "right") - np.searchsorted(known, edges)
        > LEAST_SHARE * len(known)
    ]:
        at = int(np.searchsorted(values, value))
        windows += pairwise(values[max(at - 1, 0) : at + 2])
    windows += [(knots[i], knots[i + 1]) for i in np.argsort(-rises)[: WINDOWS // 5]]
    by_place: dict[int, tuple[float, float]] = {}
    for cut, digits in sorted((_cut_within(*window) for window in windows), key=lambda f: -f[1]):
        by_place[int(np.searchsorted(values, cut))] = cut, digits
    found = [by_place[place] for place in sorted(by_place) if 0 < place < len(values)]
    cuts, digits_of_each = np.array(found).reshape(-1, 2).T
    return cuts, digits_of_each


def _cut_within(low: float, high: float) -> tuple[float, float]:
    """Return the roundest number above `low` and up to `high`, and how fine its last digit is.

    That is minus the log of its step, which is a power of ten or half of one.
    """
    top = math.ceil(math.log10(max(abs(low), abs(high))))
    for power in range(top, max(top - 16, -300), -1):
        for step in (10.0**power, 10.0**power / 2):
            middle = round((low / 2 + high / 2) / step)
            for count in (middle, middle + 1):
                if low < (cut := float(f"{count * step:.15g}")) <= high:
                    return cut + 0.0, -math.log10(step) if cut else -math.log10(high - low) - 1
    return float(high), 16.0 - top
