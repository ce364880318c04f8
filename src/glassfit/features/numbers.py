"""Number columns: as they are, as logs, or as categories."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from glassfit.features.terms import (
    FEW_MISSING,
    Caution,
    Term,
    imputed,
    indicators,
    outside,
)
from glassfit.numerics.arrays import Floats, Ints, Mask
from glassfit.storage import stored


def columns(frame: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    """Like `select`, which is slow to plan for a thousand columns."""
    return pl.DataFrame([frame.get_column(name) for name in names])


def skewness(values: Floats) -> Floats:
    """Of each column; 0 for a constant one."""
    centred = values - values.mean(axis=0)
    z = centred / np.maximum(np.abs(centred).max(axis=0), np.finfo(float).tiny)
    return np.asarray((z * z * z).mean(axis=0) / np.maximum((z * z).mean(axis=0), 1e-100) ** 1.5)


def log_would_help(values: Floats, shift: Floats | float = 0.0, skewed: float = 1.0) -> Mask:
    """Which columns are positive and lean to the right, and lean far less as logs."""
    positive = values.min(axis=0) + shift > 0
    before, after = skewness(values), skewness(np.log(np.where(positive, values + shift, 1.0)))
    return np.asarray(positive & (before > skewed) & (np.abs(after) < 0.7 * before))


def hats(values: Floats, knots: Floats) -> Floats:
    """One-hot at each knot, shared linearly between two knots, and level beyond the ends."""
    position = np.interp(values, knots, np.arange(len(knots)))
    return np.asarray(np.maximum(1 - np.abs(position[:, None] - np.arange(len(knots))), 0))


def _medians(values: Floats, counts: Ints) -> Floats:
    """Of each column's known values, which sort before NaN; 0 where there are none."""
    middle = np.take_along_axis(
        np.sort(values, axis=0), np.array([counts - 1, counts]) // 2, axis=0
    )
    return np.asarray(np.nan_to_num(middle[0] / 2 + middle[1] / 2))


@stored("numbers")
@dataclass(frozen=True)
class Numbers:
    """All number columns at once. A blank becomes the median, with a flag if blanks are common."""

    names: tuple[str, ...]
    fill: Floats
    low: Floats
    high: Floats
    logged: Mask
    shift: Floats  # added before the log: the least positive value, in a column that has zeros
    flagged: Ints

    @classmethod
    def learn(cls, frame: pl.DataFrame, log_skewed: bool) -> Self:
        values = frame.to_numpy()
        blank = np.isnan(values)
        fill = _medians(values, len(values) - blank.sum(axis=0))
        values = np.where(blank, fill, values)
        low, high = values.min(axis=0), values.max(axis=0)
        shift = np.where(low == 0, np.where(values > 0, values, high).min(axis=0), 0.0)
        logged = log_would_help(values, shift) if log_skewed else np.zeros(len(fill), dtype=bool)
        # Columns that are blank in the same rows share one flag.
        common = np.flatnonzero(blank.sum(axis=0) >= FEW_MISSING)
        firsts = {blank[:, j].tobytes(): j for j in reversed(common)}
        flagged = np.array(sorted(firsts.values()), dtype=np.int64)
        return cls(tuple(frame.columns), fill, low, high, logged, shift, flagged)

    @property
    def floor(self) -> Floats:
        """What a log's argument is held above, so that a zero or negative query stays finite."""
        return (self.low + self.shift) / 10

    def terms(self) -> list[Term]:
        def label(name: str, logged: bool, shift: float) -> str:
            return (f"log({name} + {shift:g})" if shift else f"log({name})") if logged else name

        labels = map(label, self.names, self.logged, self.shift)
        numbers = [Term(*pair, "number") for pair in zip(labels, self.names, strict=True)]
        flagged = [self.names[j] for j in self.flagged]
        return numbers + [Term(f"{name} is missing", name, "indicator") for name in flagged]

    def transform(self, frame: pl.DataFrame) -> Floats:
        values = columns(frame, self.names).to_numpy()
        blank = np.isnan(values)
        values = np.where(blank, self.fill, values)
        j = self.logged
        values[:, j] = np.log(np.maximum(values[:, j] + self.shift[j], self.floor[j]))
        return np.hstack([values, blank[:, self.flagged]])

    def cautions(self) -> list[Caution]:
        return [*map(imputed, self.names), *map(outside, self.names, self.low, self.high)]


@stored("whole-number-levels")
@dataclass(frozen=True)
class Levels:
    """A few whole numbers as categories. A value between two of them takes a part of each."""

    name: str
    values: Floats
    commonest: int

    @classmethod
    def learn(cls, column: pl.Series) -> Self:
        values, counts = np.unique(column.drop_nulls().to_numpy(), return_counts=True)
        return cls(column.name, values, int(counts.argmax()))

    @staticmethod
    def suits(column: pl.Series) -> bool:
        whole = column.null_count() == 0 and (column == column.round()).all()
        return whole and 3 <= column.n_unique() <= min(31, len(column) / 10)

    def terms(self) -> list[Term]:
        return indicators(self.name, [f"{value:.0f}" for value in self.values], self.commonest)

    def transform(self, frame: pl.DataFrame) -> Floats:
        return hats(frame[self.name].fill_null(self.values[self.commonest]).to_numpy(), self.values)

    def cautions(self) -> list[Caution]:
        return [imputed(self.name), outside(self.name, self.values[0], self.values[-1])]
