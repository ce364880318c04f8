"""A kernel density over a table's numbers and categories together."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from glassfit.diagnostics import Finding
from glassfit.explore.space import Space, sample_of
from glassfit.numerics.arrays import Floats, Ints
from glassfit.unsupervised.bandwidth import rule_factor, search_factor, spreads
from glassfit.unsupervised.denoising import climb
from glassfit.unsupervised.mixture import Mixture

LEAK = 0.1  # the share of a row's weight that a category's kernel gives to the other levels
STRAYS = 0.01  # the share of the rows, the most isolated, that have no say in the bandwidth
ROUGH_KERNELS = 1_000  # enough to tell which those are
FEWEST_KERNELS = 1_000


@dataclass(frozen=True)
class Oddity:
    """The column in which a row is furthest from the rows most like it, and what those have."""

    row: int
    column: str
    expected: float | str | None


class Kernels:
    """A kernel on each row, or on each of a sample. No row is judged by its own.

    A Gaussian over a category's indicators is a kernel over its levels, up to a constant factor.
    """

    def __init__(
        self, space: Space, work: float, seed: int, narrowest: Floats | float = 0.0
    ) -> None:
        most = max(int(work / len(space) / (space.width + 8)), FEWEST_KERNELS)
        self.space, self.rows = space, sample_of(len(space), most, seed)
        self.own = _places(self.rows, len(space))
        spread = spreads(space.numbers, _equal(len(space)), len(space))
        counts = space.level_counts
        levels = np.repeat(np.log(np.maximum(counts - 1, 1) * (1 - LEAK) / LEAK) ** -0.5, counts)
        self.constant = np.log(np.sqrt(2 * np.pi) * levels).sum() + len(counts) * np.log1p(-LEAK)
        bandwidth = np.r_[robust_bandwidth(space.numbers[self.rows], spread), levels]
        bandwidth = np.maximum(bandwidth, narrowest)
        self.mixture = Mixture(self.points(self.rows), _equal(len(self.rows)), bandwidth)

    def points(self, rows: Ints) -> Floats:
        return self.space.with_indicators(self.space.numbers, rows)

    def log_density(self, rows: Ints) -> Floats:
        return np.asarray(
            self.mixture.log_density(self.points(rows), self.own[rows]) + self.constant
        )

    def oddities(self, rows: Ints) -> list[Oddity]:
        points = self.points(rows)
        alike = self.mixture.log_density_and_mean(points, self.own[rows])[1]
        misses = ((points - alike) / self.mixture.bandwidth) ** 2
        return [self._oddity(*parts) for parts in zip(rows.tolist(), alike, misses, strict=True)]

    def _oddity(self, row: int, alike: Floats, misses: Floats) -> Oddity:
        space, p = self.space, len(self.space.number_names)
        names, source = space.names, space.sources()
        j = int(np.bincount(source, misses).argmax())
        if j < p:
            return Oddity(row, names[j], float(alike[j]))
        example = (space.codes[:, j - p] == alike[source == j].argmax()).argmax()
        return Oddity(row, names[j], space.frame[names[j]][int(example)])

    def denoised(self, rows: Ints, noise: Floats) -> Floats:
        return deque(climb(self.mixture, self.points(rows), noise, self.own[rows]), maxlen=1).pop()

    def sampled(self, subject: str) -> list[Finding]:
        used, rows = len(self.rows), len(self.space)
        message = f"{subject} rests on a random {used:,} of the {rows:,} rows, to save time."
        return [Finding("sampled", (), message)] if used < rows else []


def robust_bandwidth(numbers: Floats, spread: Floats) -> Floats:
    """By leave-one-out likelihood, without the strays: one would widen it enough to hide others.

    `spread` stands in for a column's own where that has none left.
    """
    n, p = numbers.shape
    if not p:
        return np.empty(0)
    some = np.arange(0, n, -(-n // ROUGH_KERNELS))
    rough = Mixture(numbers[some], _equal(len(some)), spread * rule_factor("scott", len(some), p))
    crowding = rough.log_density(numbers, _places(some, n))
    kept = numbers[np.argsort(crowding, kind="stable")[math.ceil(STRAYS * n) * (n >= 10) :]]
    own = spreads(kept, _equal(len(kept)), len(kept))
    spread = np.where(own > 0, own, spread)
    search = search_factor(kept, _equal(len(kept)), spread) if own.any() else None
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


def _equal(count: int) -> Floats:
    return np.full(count, 1 / count)
