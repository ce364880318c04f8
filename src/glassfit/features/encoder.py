"""From a typed frame to a matrix of numbers, with everything learned from training rows alone."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from glassfit.features.kinds import Categories, Converter, Dates, Levels, Numbers
from glassfit.features.numbers import columns
from glassfit.features.terms import Term
from glassfit.numerics.arrays import Floats, Mask
from glassfit.storage import stored

MOST_LEVELS = 100  # indicators for one column
MOST_INDICATORS = 1000  # for all together, though each column may have ten


@stored("encoder")
@dataclass(frozen=True)
class Encoder:
    """The converters for a table's columns, and each term's spread in the training rows."""

    converters: tuple[Converter, ...]
    centre: Floats  # 0 for an indicator
    scale: Floats  # 1 for an indicator, or for a constant
    low: Floats
    high: Floats

    @classmethod
    def learn(
        cls,
        frame: pl.DataFrame,
        weights: Floats | None = None,
        *,
        log_skewed: bool = False,
        as_levels: Collection[str] = (),
    ) -> tuple[Self, Floats]:
        """The encoder for `frame`, whose types give its columns' kinds, and their matrix."""
        converters = _converters(frame, log_skewed, as_levels)
        X = np.hstack([converter.transform(frame) for converter in converters])
        number = np.array([term.role == "number" for c in converters for term in c.terms()])
        low, high = X.min(axis=0), X.max(axis=0)
        centre = np.average(X, axis=0, weights=weights)
        span = np.where(low < high, high - low, 1.0)  # divided out, so that squares can't overflow
        spread = span * np.sqrt(np.average(((X - centre) / span) ** 2, axis=0, weights=weights))
        scale = np.where(number & (low < high), spread, 1.0)
        return cls(converters, np.where(number, centre, 0.0), scale, low, high), X

    @cached_property
    def terms(self) -> list[Term]:
        return [term for converter in self.converters for term in converter.terms()]

    @cached_property
    def numbers(self) -> Mask:
        """The terms that are numbers, and that vary."""
        return self._varying("number")

    @cached_property
    def indicators(self) -> Mask:
        """The indicators that vary, less each column's reference."""
        return self._varying("indicator")

    def _varying(self, role: str) -> Mask:
        return np.logical_and([term.role == role for term in self.terms], self.low < self.high)

    def names(self, mask: Mask) -> list[str]:
        return [self.terms[j].name for j in np.flatnonzero(mask)]

    def terms_of(self, column: str) -> Mask:
        return np.array([term.source == column for term in self.terms])

    def transform(self, frame: pl.DataFrame) -> Floats:
        """One column per term, in the table's own units."""
        return np.hstack([converter.transform(frame) for converter in self.converters])

    def standardize(self, X: Floats) -> Floats:
        return (X - self.centre) / self.scale

    def reach(self, X: Floats) -> Floats:
        """How far each row lies past the training range, in quarters of that range."""
        j = self.numbers
        values, low, high = X[:, j], self.low[j], self.high[j]
        excess = np.maximum(low - values, values - high) / (high - low)
        return np.asarray(4 * excess.max(axis=1, initial=0.0))


def _converters(
    frame: pl.DataFrame, log_skewed: bool, as_levels: Collection[str]
) -> tuple[Converter, ...]:
    types = frame.schema
    numbers = [name for name in types if types[name].is_numeric() and name not in as_levels]
    dates = [name for name in types if types[name].is_temporal()]
    categories = [name for name in types if types[name] == pl.String]
    most_levels = min(max(MOST_INDICATORS // max(len(categories), 1), 10), MOST_LEVELS)
    return (
        *([Numbers.learn(columns(frame, numbers), log_skewed)] if numbers else []),
        *(Dates.learn(frame[name]) for name in dates),
        *(Levels.learn(frame[name]) for name in as_levels),
        *(Categories.learn(frame[name], most_levels) for name in categories),
    )
