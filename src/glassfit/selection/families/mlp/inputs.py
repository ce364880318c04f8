"""A network's inputs: each is one term, held between two ends and multiplied by a slope.

A number gets one wide ramp around its median, which outliers cannot stretch, and short ones from
quantile to quantile, with which one layer can draw any broken line (Gorishniy, Rubachev and
Babenko, 2022). An indicator is its own ramp. All are level past their ends, so no row, however
distant, can make a network explode.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from glassfit.core.arrays import Floats, Ints, Singles
from glassfit.model.features.encoder import Encoder
from glassfit.numerics.scaling import row_blocks

REACH = 3  # of the wide ramp, in standard deviations
QUARTILE_SPAN = 1.35  # standard deviations between a normal distribution's quartiles
WIDE_SLOPE = 0.85  # per standard deviation
SHORT_HEIGHT = 0.6
INDICATOR_HEIGHT = 1.7
SHORT_PER_NUMBER, MOST_SHORT_EACH, MOST_SHORT_IN_ALL = 14, 64, 144


@dataclass(frozen=True)
class Ramps:
    terms: Ints  # the column of the encoded rows that each ramp reads
    start: Floats
    end: Floats
    slope: Floats

    @classmethod
    def learn(cls, encoder: Encoder, X: Floats, relevance: Floats) -> Self:
        """The more relevant a term, the steeper its ramps, and the more short ones it gets."""
        numbers = np.flatnonzero(encoder.numbers)
        counts = _short_counts(relevance[numbers] ** 2)
        short = [
            _short(X, int(j), count) for j, count in zip(numbers, counts, strict=True) if count
        ]
        ramps = cls(*map(np.concatenate, zip(_wide(encoder, X), *short, strict=True)))
        return replace(ramps, slope=ramps.slope * relevance[ramps.terms])

    def __call__(self, X: Floats) -> Floats:
        return np.asarray((X[:, self.terms].clip(self.start, self.end) - self.start) * self.slope)

    def singles(self, X: Floats) -> Singles:
        """The same in half the memory, for training."""
        return np.vstack([self(X[rows]).astype(np.float32) for rows in row_blocks(X)])


_Part = tuple[Ints, Floats, Floats, Floats]


def _wide(encoder: Encoder, X: Floats) -> _Part:
    lower, median, upper = np.quantile(X, [0.25, 0.5, 0.75], axis=0)
    robust = np.minimum((upper - lower) / QUARTILE_SPAN, encoder.scale)
    spread = np.where(robust > 0, robust, encoder.scale)
    start = np.where(encoder.numbers, median - REACH * spread, encoder.low)
    end = np.where(encoder.numbers, median + REACH * spread, encoder.high)
    slope = np.where(encoder.numbers, WIDE_SLOPE / spread, INDICATOR_HEIGHT)
    return np.arange(X.shape[1]), start, end, slope


def _short(X: Floats, term: int, count: int) -> _Part:
    knots = np.unique(np.quantile(X[:, term], np.linspace(0, 1, count + 1), method="nearest"))
    return np.full(len(knots) - 1, term), knots[:-1], knots[1:], SHORT_HEIGHT / np.diff(knots)


def _short_counts(claims: Floats) -> Ints:
    total = min(SHORT_PER_NUMBER * len(claims), MOST_SHORT_IN_ALL)
    return np.asarray(np.round(total * claims / claims.sum()).clip(max=MOST_SHORT_EACH), np.int64)
