"""Where a number's values stand: the coordinate along which its curve is smooth, and its tails.

A value's position runs from 0 to 1. It is the mean of its smoothed rank, which gives detail where
the rows are, and of its distance from the median, which turns logarithmic in the tails.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from glassfit.core.arrays import Floats, Ints

# A repeated value counts for at most this share of the rows, or so many rows if that is more.
MOST_MASS, LEAST_MASS = 1 / 16, 20
RANK_PIECES, ROWS_PER_PIECE = 8, 50
BULK, LEAST_OUTSIDE = 0.05, 3  # the share of the rows, and the count, past each end of the bulk
WIDE_RATIO = 10  # between the ends of the bulk, from which a positive column's log is tried
LOG_STEP = 1.5  # the ratio of neighbouring knots, between which a log is all but straight
TAIL_ROWS = 20  # the furthest rows of a long tail, which are too few to show more than a slope


@dataclass(frozen=True)
class Positions:
    values: Floats  # distinct, and held where there are rows enough to show a shape
    ranks: Floats
    positions: Floats
    caps: tuple[float, float]  # past which a long tail begins; or the extremes, where none does
    extremes: tuple[float, float]
    log_caps: tuple[float, float] | None = None  # likewise for its log, if it spans a wide ratio

    @classmethod
    def of(cls, x: Floats) -> Self:
        known = np.sort(x[~np.isnan(x)])
        values, counts = np.unique(known, return_counts=True)
        ends = (float(known[0]), float(known[-1])) if len(known) else (0.0, 0.0)
        if len(values) < 3:
            places = np.arange(float(len(values)))
            return cls(values, places, places, ends, ends)
        mass, few = _mass(counts), min(TAIL_ROWS, len(known) - 1)
        caps, log_caps = _caps(values, mass), _log_caps(values, mass)
        if caps != ends:
            held = known.clip(min(caps[0], known[few]), max(caps[1], known[-1 - few]))
            values, counts = np.unique(held, return_counts=True)
            mass = _mass(counts)
        smoothed = ranks = _from_0_to_1(np.cumsum(mass) - mass / 2)
        nodes = _evenly(ranks, int(np.clip(len(known) // ROWS_PER_PIECE, 2, RANK_PIECES)))
        first, median, third = np.interp([0.25, 0.5, 0.75], ranks, values)
        distance = _from_0_to_1(np.arcsinh((values - median) / (third - first)))
        if log_caps:
            distance = _from_0_to_1(np.log(values.clip(*log_caps)))
        if len(values) > 2 * RANK_PIECES and (np.diff(distance[nodes]) > 0).all():
            smoothed = _pchip(distance[nodes], ranks[nodes], distance)
        return cls(values, ranks, (smoothed + distance) / 2, caps, ends, log_caps)

    def quantiles(self, pieces: int) -> Floats:
        return self.values[_evenly(self.ranks, pieces)]

    def knots(self, pieces: int) -> Floats:
        """Return the quantiles, and further values where those are far apart in position."""
        places = _evenly(self.ranks, pieces)
        more = _evenly(self.positions, pieces)
        gaps = np.diff(self.positions[places])[np.searchsorted(places, more).clip(1) - 1]
        knots = self.values[np.union1d(places, more[gaps > 2 / pieces])]
        if self.log_caps is None:
            return knots
        low, high = self.log_caps
        steps = np.geomspace(low, high, min(int(np.log(high / low) / np.log(LOG_STEP)) + 2, pieces))
        edges = np.r_[low / LOG_STEP**2, knots.clip(low, high), high * LOG_STEP**2]
        wide = np.diff(np.log(edges))[np.searchsorted(edges, steps) - 1] > np.log(LOG_STEP)
        return np.union1d(knots, steps[wide])

    def at(self, knots: Floats) -> Floats:
        return np.asarray(np.interp(knots, self.values, self.positions))

    def cosines(self, along: Floats, first: int, last: int) -> tuple[Floats, Floats]:
        """Return these modes, as far as there are values to show them, and their half-waves."""
        modes = np.arange(float(first), 1 + min(last, len(self.values) - 1))
        return np.sqrt(2) * np.cos(np.pi * np.outer(along, modes)), modes


def _mass(counts: Ints) -> Floats:
    mass = counts.astype(np.float64)
    for _ in range(3):
        mass = np.minimum(counts, max(MOST_MASS * mass.sum(), LEAST_MASS))
    return mass


def _pchip(x: Floats, y: Floats, at: Floats) -> Floats:
    """Interpolate strictly rising points by the monotone cubic of Fritsch and Butland (1984)."""
    h = np.diff(x)
    secants = np.diff(y) / h
    slopes = np.full(len(x), secants[0])
    if len(x) > 2:
        left, right = 2 * h[1:] + h[:-1], h[1:] + 2 * h[:-1]
        slopes[1:-1] = (left + right) / (left / secants[:-1] + right / secants[1:])
        for end, inner in (0, 1), (-1, -2):
            bend = h[end] * (secants[end] - secants[inner]) / (h[end] + h[inner])
            slopes[end] = max(secants[end] + bend, 0)
    cubic = (slopes[:-1] + slopes[1:] - 2 * secants) / h
    square = (secants - slopes[:-1]) / h - cubic
    i = np.searchsorted(x[1:-1], at, side="right")
    t = at - x[i]
    return np.asarray(y[i] + t * (slopes[i] + t * (square[i] + t * (cubic / h)[i])))


def _from_0_to_1(rising: Floats) -> Floats:
    return np.asarray((rising - rising[0]) / (rising[-1] - rising[0]))


def _evenly(positions: Floats, pieces: int) -> Ints:
    """Return the places of those that are nearest to evenly spaced positions."""
    if len(positions) <= pieces + 1:
        return np.arange(len(positions))
    places = np.interp(np.linspace(0, 1, pieces + 1), positions, np.arange(len(positions)))
    return np.unique(np.round(places).astype(np.int64))


def _bulk(values: Floats, mass: Floats) -> list[float]:
    """Return its low end, the median and its high end."""
    total = mass.sum()
    outside = min(max(BULK * total, LEAST_OUTSIDE), total / 4)
    places = np.searchsorted(np.cumsum(mass), [outside, total / 2, total - outside])
    return [float(value) for value in values[places]]


def _log_caps(values: Floats, mass: Floats) -> tuple[float, float] | None:
    """Return None unless the values are positive, and lie more evenly as logs."""
    low, median, high = _bulk(values, mass)
    if values[0] <= 0 or high < WIDE_RATIO * low or high - median < 2 * (median - low):
        return None
    least, greatest = np.exp(_caps(np.log(values), mass)).clip(values[0], values[-1]).tolist()
    return least, greatest


def _caps(values: Floats, mass: Floats) -> tuple[float, float]:
    """A tail is long if it goes twice as far past the bulk as the bulk goes from the median.

    It then begins half way out. For a normal column those are 4.9 and 3.3 standard deviations.
    """
    (least, greatest), (low, median, high) = values[[0, -1]].tolist(), _bulk(values, mass)
    reach = max(high - median, median - low) or np.inf
    return (
        low - reach if least < low - 2 * reach else least,
        high + reach if greatest > high + 2 * reach else greatest,
    )
