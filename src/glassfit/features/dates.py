"""Date columns, as a trend and cycles. Times are in days since 1970, and a blank becomes `fill`."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl

from glassfit.expressions.evaluator import epoch_days
from glassfit.expressions.tree import Expr, apply, days, lookup, step
from glassfit.features.categories import Indicators
from glassfit.features.variable import Caution, Variable, imputed, outside
from glassfit.numerics.arrays import Floats
from glassfit.storage import stored

YEAR = 365.2425
YEARLY = {"year": YEAR, "half year": YEAR / 2}
DAILY = {"day": 1.0, "half day": 1 / 2, "8 hours": 1 / 3}
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


@stored("trend")
@dataclass(frozen=True, eq=False)
class Trend(Variable):
    fill: float
    first: float
    last: float

    continuous = True

    @property
    def labels(self) -> list[str]:
        return [f"{self.column}: years since {from_epoch_days(self.first):%Y-%m-%d}"]

    def formula(self) -> Expr:
        return (days(self.column).filled(self.fill) - self.first) / YEAR

    @property
    def range(self) -> tuple[float, float]:
        return 0.0, (self.last - self.first) / YEAR

    def cautions(self) -> list[Caution]:
        ends = map(from_epoch_days, (self.first, self.last))
        return [imputed(self.column), outside(self.column, *ends)]


@stored("wave")
@dataclass(frozen=True, eq=False)
class Wave(Variable):
    fill: float
    function: str
    cycle: str
    period: float

    @property
    def labels(self) -> list[str]:
        return [f"{self.column}: {self.function} of {self.cycle}"]

    def formula(self) -> Expr:
        angle = days(self.column).filled(self.fill) * (2 * np.pi) / self.period
        return apply(self.function, angle)

    @property
    def range(self) -> tuple[float, float]:
        return -1.0, 1.0


@stored("weekday")
@dataclass(frozen=True)
class Weekday:
    column: str
    fill: float

    def place(self, levels: tuple[str, ...]) -> Expr:
        since_monday = step("days", apply("floor", days(self.column).filled(self.fill)) + 3)
        places = [levels.index(day) if day in levels else len(levels) + 1 for day in WEEKDAYS]
        return lookup(since_monday - apply("floor", since_monday / 7) * 7, places)

    def cautions(self, seen: tuple[str, ...]) -> list[Caution]:
        return []


def learn_dates(column: pl.Series) -> list[Variable]:
    """A trend, and each cycle that the training rows go round: the year, the day and the week."""
    name, times = column.name, epoch_days(column.drop_nulls()) if column.count() else np.zeros(1)
    distinct, span, fill = np.unique(times), float(np.ptp(times)), float(np.median(times))
    gap = float(np.median(np.diff(distinct))) if len(distinct) >= 20 else np.inf
    yearly = span >= 0.9 * YEAR and gap <= YEAR / 3
    daily = span >= 2 and len(np.unique(np.floor(times % 1 * 24))) >= 6
    found = [Trend(name, fill, *distinct[[0, -1]].tolist()), *waves(name, fill, yearly, daily)]
    if span >= 14 and gap < 7:
        found.append(Indicators.learn(Weekday(name, fill), _weekdays(times), 7))
    return found


def waves(column: str, fill: float, yearly: bool, daily: bool) -> list[Variable]:
    cycles = (YEARLY if yearly else {}) | (DAILY if daily else {})
    return [Wave(column, fill, f, *cycle) for cycle in cycles.items() for f in ("sin", "cos")]


def from_epoch_days(days: float) -> datetime:
    moment: datetime = np.datetime64(round(days * 86400), "s").item()
    return moment


def _weekdays(times: Floats) -> pl.Series:
    return pl.Series(WEEKDAYS).gather((np.floor(times).astype(np.int64) + 3) % 7)
