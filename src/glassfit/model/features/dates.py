"""Date columns, as a trend and cycles. Times are in days since 1970, and a blank becomes `fill`."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats
from glassfit.core.storage import stored
from glassfit.core.storage.marks import FiniteFloat, Gt, Lt, OneOf, PositiveFloat
from glassfit.model.expressions.evaluator import epoch_days
from glassfit.model.expressions.tree import Expr, apply, case, days, lookup, step
from glassfit.model.features.categories import Indicators
from glassfit.model.features.variable import Caution, Variable, imputed, outside

YEAR = 365.2425
YEARLY = {"year": YEAR, "half year": YEAR / 2}
DAILY = {"day": 1.0, "half day": 1 / 2, "8 hours": 1 / 3}
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


@stored("trend")
@dataclass(frozen=True, eq=False)
class Trend(Variable):
    fill: Annotated[FiniteFloat, Gt(-1e6), Lt(3e6)]
    first: Annotated[FiniteFloat, Gt(-1e6), Lt(3e6)]
    last: Annotated[FiniteFloat, Gt(-1e6), Lt(3e6)]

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
    fill: FiniteFloat
    function: Annotated[str, OneOf("sin", "cos")]
    cycle: str
    period: PositiveFloat

    @property
    def labels(self) -> list[str]:
        return [f"{self.column}: {self.function} of {self.cycle}"]

    def formula(self) -> Expr:
        angle = days(self.column).filled(self.fill) * (2 * np.pi) / self.period
        return apply(self.function, angle)

    @property
    def range(self) -> tuple[float, float]:
        return -1.0, 1.0


@stored("calendar")
@dataclass(frozen=True, eq=False)
class DatePart(Variable):
    """One reading of a date; NaN for a blank. "month" runs from 1 on 1 January to almost 13."""

    part: Literal["time", "month", "day of month", "hour"]

    @property
    def labels(self) -> list[str]:
        return [self.column if self.part == "time" else f"{self.column}: {self.part}"]

    def formula(self) -> Expr:
        time = days(self.column)
        if self.part == "time":
            return time
        if self.part == "hour":
            return (time - _whole(time)) * 24
        # Howard Hinnant's civil_from_days, in years that start on 1 March and eras of 400 years.
        count = step("day", _whole(time) + 719_468)
        in_era = step("day of era", count - _whole(count / 146_097) * 146_097)
        leaps = _whole(in_era / 1460) - _whole(in_era / 36_524) + _whole(in_era / 146_096)
        year = step("year of era", _whole((in_era - leaps) / 365))
        in_year = step("day of year", in_era - (year * 365 + _whole(year / 4) - _whole(year / 100)))
        month = step("months since March", _whole((in_year * 5 + 2) / 153))
        day = in_year - _whole((month * 153 + 2) / 5)
        if self.part == "day of month":
            return day + 1
        return case(month < 10, month + 3, month - 9) + day / 31


def _whole(x: Expr) -> Expr:
    return apply("floor", x)


@stored("weekday")
@dataclass(frozen=True)
class Weekday:
    column: str
    fill: FiniteFloat | None  # without one, a blank stays blank

    @property
    def label(self) -> str:
        return f"{self.column}: weekday"

    def place(self, levels: tuple[str, ...]) -> Expr:
        since_monday = step("days", apply("floor", days(self.column).filled(self.fill)) + 3)
        places = [levels.index(day) if day in levels else len(levels) + 1 for day in WEEKDAYS]
        weekday = since_monday - apply("floor", since_monday / 7) * 7
        return lookup(weekday.filled(7), [*places, len(levels)])

    def cautions(self, seen: tuple[str, ...]) -> list[Caution]:
        return []


def cycles_of(column: pl.Series) -> list[str]:
    """Return the cycles of the calendar that the training rows go round."""
    times = epoch_days(column.drop_nulls()) if column.count() else np.zeros(1)
    distinct, span = np.unique(times), np.ptp(times)
    gap = np.median(np.diff(distinct)) if len(distinct) >= 20 else np.inf
    cycles = {
        "year": span >= 0.9 * YEAR and gap <= YEAR / 3,
        "month": span >= 60 and gap < 15,
        "week": span >= 14 and gap < 7,
        "day": span >= 2 and len(np.unique(np.floor(times % 1 * 24))) >= 6,
    }
    return [name for name, gone_round in cycles.items() if gone_round]


def learn_dates(column: pl.Series) -> list[Variable]:
    """A trend, waves for the year and the day, and the weekday."""
    name, times = column.name, epoch_days(column.drop_nulls()) if column.count() else np.zeros(1)
    fill, cycles = float(np.median(times)), cycles_of(column)
    found = [
        Trend(name, fill, float(times.min()), float(times.max())),
        *waves(name, fill, "year" in cycles, "day" in cycles),
    ]
    if "week" in cycles:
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
