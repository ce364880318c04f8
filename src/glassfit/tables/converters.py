"""How each kind of column becomes columns of numbers.

A converter is learned from training rows alone. It names its `terms`, turns any frame into one
matrix column per term, and says in `cautions` where a row is outside what it learned from.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Literal, Self

import numpy as np
import polars as pl

from glassfit.numerics.arrays import Floats, Ints, Mask
from glassfit.storage import stored

FEW_MISSING = 5  # fewer blanks than this cannot show what a blank means
YEAR = 365.2425
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


@dataclass(frozen=True)
class Term:
    """One column of the matrix.

    A "number" is standardised, and a basis may bend it. An "indicator" is taken as it is. The
    "reference" is the indicator that the others of its column imply: linear models leave it out.
    """

    name: str
    source: str
    role: Literal["number", "indicator", "reference"]


@dataclass(frozen=True)
class Caution:
    """Rows of one column that the model did not see the like of."""

    code: Literal["imputed", "out_of_range", "unseen_category"]
    column: str
    where: pl.Expr
    text: pl.Expr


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


def _imputed(name: str) -> Caution:
    return Caution("imputed", name, pl.nth(0).is_null(), pl.lit(f"{name} is missing"))


def _outside(name: str, low: float | datetime, high: float | datetime) -> Caution:
    form = ".10g" if isinstance(low, float) else "%Y-%m-%d"
    text = f"{name} is outside the training range ({low:{form}} to {high:{form}})"
    return Caution("out_of_range", name, ~pl.nth(0).is_between(low, high), pl.lit(text))


def _indicators(source: str, labels: list[str], reference: int) -> list[Term]:
    return [
        Term(f"{source} = {label}", source, "reference" if i == reference else "indicator")
        for i, label in enumerate(labels)
    ]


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
        return [*map(_imputed, self.names), *map(_outside, self.names, self.low, self.high)]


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
        return _indicators(self.name, [f"{value:.0f}" for value in self.values], self.commonest)

    def transform(self, frame: pl.DataFrame) -> Floats:
        return hats(frame[self.name].fill_null(self.values[self.commonest]).to_numpy(), self.values)

    def cautions(self) -> list[Caution]:
        return [_imputed(self.name), _outside(self.name, self.values[0], self.values[-1])]


@stored("categories")
@dataclass(frozen=True)
class Categories:
    """One indicator for each common level, and one for all the rare ones together.

    An unseen level counts as rare or, if none is, as the average training row: never as some other
    level. A blank is a level of its own where blanks are common.
    """

    name: str
    levels: tuple[str | None, ...]  # None, if it is there, comes last
    rare: tuple[str, ...]
    shares: Floats  # of the training rows: each level's, then the rare ones'

    @classmethod
    def learn(cls, column: pl.Series, most_levels: int) -> Self:
        if column.null_count() < min(FEW_MISSING, len(column)):
            column = column.drop_nulls()
        tally = column.rename("level").value_counts(name="rows")
        tally = tally.sort("rows", "level", descending=[True, False])
        kept = tally.height
        if kept > most_levels:
            kept = min(most_levels, int((tally["rows"] > 1).sum()))
        common, rare = tally[:kept].sort("level", nulls_last=True), tally[kept:]
        counts = [*common["rows"], *([rare["rows"].sum()] if rare.height else [])]
        shares = np.array(counts) / len(column)
        return cls(column.name, tuple(common["level"]), tuple(rare["level"].drop_nulls()), shares)

    @cached_property
    def _named(self) -> pl.Enum:
        return pl.Enum([level for level in self.levels if level is not None])

    @cached_property
    def codes(self) -> Floats:
        """The indicators for each level, and in the last row those for anything else."""
        table = np.eye(len(self.shares))
        if len(self.shares) == len(self.levels):
            table = np.vstack([table, self.shares])
        return table

    def terms(self) -> list[Term]:
        labels = ["(missing)" if level is None else level for level in self.levels] + ["(other)"]
        return _indicators(self.name, labels[: len(self.shares)], int(self.shares.argmax()))

    def transform(self, frame: pl.DataFrame) -> Floats:
        column, other = frame[self.name], len(self.levels)
        rows = column.cast(self._named, strict=False).to_physical().to_numpy()
        rows = np.where(np.isnan(rows), other, rows).astype(np.int64)
        if None in self.levels:
            rows[column.is_null().to_numpy()] = other - 1
        return np.asarray(self.codes[rows])

    def cautions(self) -> list[Caution]:
        seen = [level for level in (*self.levels, *self.rare) if level is not None]
        text = pl.lit(f'{self.name} "') + pl.nth(0) + pl.lit('" was not seen in training')
        unseen = Caution("unseen_category", self.name, ~pl.nth(0).is_in(seen), text)
        return [_imputed(self.name), unseen]


@stored("dates")
@dataclass(frozen=True)
class Dates:
    """A trend, and each cycle that the training rows go round: the year, the week and the day."""

    name: str
    first: float  # in days since 1970, like the next two
    last: float
    fill: float
    yearly: bool
    weekdays: Categories | None
    daily: bool

    @classmethod
    def learn(cls, column: pl.Series) -> Self:
        days = epoch_days(column.drop_nulls()) if column.count() else np.zeros(1)
        distinct, span = np.unique(days), np.ptp(days)
        step = np.median(np.diff(distinct)) if len(distinct) >= 20 else np.inf
        weekly = span >= 14 and step < 7
        return cls(
            column.name,
            first=float(distinct[0]),
            last=float(distinct[-1]),
            fill=float(np.median(days)),
            yearly=bool(span >= 0.9 * YEAR and step <= YEAR / 3),
            weekdays=Categories.learn(_weekday(column.name, days), 7) if weekly else None,
            daily=bool(span >= 2 and len(np.unique(np.floor(days % 1 * 24))) >= 6),
        )

    @property
    def waves(self) -> list[tuple[str, float]]:
        """The name and the period in days of each sine and cosine pair."""
        year = [("year", YEAR), ("half year", YEAR / 2)] * self.yearly
        return year + [("day", 1.0), ("half day", 1 / 2), ("8 hours", 1 / 3)] * self.daily

    def terms(self) -> list[Term]:
        trend = f"{self.name}: years since {from_epoch_days(self.first):%Y-%m-%d}"
        waves = [f"{self.name}: {f} of {name}" for name, _ in self.waves for f in ("sin", "cos")]
        return [
            Term(trend, self.name, "number"),
            *(Term(wave, self.name, "indicator") for wave in waves),
            *(self.weekdays.terms() if self.weekdays else []),
        ]

    def transform(self, frame: pl.DataFrame) -> Floats:
        days = np.nan_to_num(epoch_days(frame[self.name]), nan=self.fill)
        waves = [f(2 * np.pi * days / period) for _, period in self.waves for f in (np.sin, np.cos)]
        week = self.weekdays
        named = [week.transform(_weekday(self.name, days).to_frame())] if week else []
        return np.column_stack([(days - self.first) / YEAR, *waves, *named])

    def cautions(self) -> list[Caution]:
        return [
            _imputed(self.name),
            _outside(self.name, from_epoch_days(self.first), from_epoch_days(self.last)),
        ]


def epoch_days(column: pl.Series) -> Floats:
    return np.asarray(column.dt.epoch("s").to_numpy() / 86400)


def from_epoch_days(days: float) -> datetime:
    moment: datetime = np.datetime64(round(days * 86400), "s").item()
    return moment


def _weekday(name: str, days: Floats) -> pl.Series:
    return pl.Series(name, WEEKDAYS).gather((np.floor(days).astype(np.int64) + 3) % 7)


Converter = Numbers | Levels | Categories | Dates
