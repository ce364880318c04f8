"""Date columns, as a trend and cycles."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

import numpy as np
import polars as pl

from glassfit.features.categories import Categories
from glassfit.features.terms import Caution, Term, imputed, outside
from glassfit.numerics.arrays import Floats
from glassfit.storage import stored

YEAR = 365.2425
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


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
            imputed(self.name),
            outside(self.name, from_epoch_days(self.first), from_epoch_days(self.last)),
        ]


def epoch_days(column: pl.Series) -> Floats:
    return np.asarray(column.dt.epoch("s").to_numpy() / 86400)


def from_epoch_days(days: float) -> datetime:
    moment: datetime = np.datetime64(round(days * 86400), "s").item()
    return moment


def _weekday(name: str, days: Floats) -> pl.Series:
    return pl.Series(name, WEEKDAYS).gather((np.floor(days).astype(np.int64) + 3) % 7)
