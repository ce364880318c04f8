"""Calendars number a series' steps. An instant is seconds since 1970, or a bare number as it is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from glassfit.core.arrays import Array, Floats, Ints, Mask

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86_400, 604_800
YEAR = 365.2425 * DAY
MONDAY = 4 * DAY  # the first one of 1970
TOLERANCE = 0.3  # of a step, by which a time may miss its place
LONGEST_SEASON = 2016  # a week of five-minute steps

MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
WEEKDAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


class Season(NamedTuple):
    """A cycle of the calendar. A step's `phase` comes from its date, so gaps don't shift it."""

    name: str  # of one cycle: "day", "week" or "year"
    period: int
    phase: Ints


class Rolled(NamedTuple):
    """A day of the month, or else the nearest one on one side that is among some weekdays."""

    day: int
    way: Literal["forward", "backward"]
    weekdays: str = "1111100"  # from Monday


Anchor = int | Rolled


class Calendar(ABC):
    @property
    @abstractmethod
    def unit(self) -> str:
        """What one step is called, such as "month"."""

    @abstractmethod
    def steps(self, instants: Floats) -> Ints:
        """Return the step that is nearest to each instant."""

    @abstractmethod
    def instants(self, steps: Ints) -> Floats: ...

    @abstractmethod
    def holds(self, instants: Floats) -> Mask:
        """Tell which instants lie on a step."""

    @abstractmethod
    def seasons(self, steps: Ints) -> tuple[Season, ...]: ...

    def years(self, steps: Ints) -> Floats | None:
        """The dates in years, if the year has too many steps for an index each."""
        return None

    def cut_short(self, instants: Floats) -> bool:
        """Whether the last is dated before its period's end, where the others are dated."""
        return False


@dataclass(frozen=True)
class Months(Calendar):
    every: int
    offset: int  # the remainder of the months that occur
    anchor: Anchor  # the day of the month; 31 is its end

    @property
    def unit(self) -> str:
        names = {1: "month", 3: "quarter", 6: "half-year", 12: "year"}
        return names.get(self.every, f"{self.every}-month step")

    def steps(self, instants: Floats) -> Ints:
        return -((self.offset - months_of(instants)) // self.every)

    def instants(self, steps: Ints) -> Floats:
        return anchored(steps * self.every + self.offset, self.anchor)

    def holds(self, instants: Floats) -> Mask:
        held: Mask = months_of(instants) % self.every == self.offset
        held[-1] |= self.cut_short(instants)
        return held

    def seasons(self, steps: Ints) -> tuple[Season, ...]:
        period, rest = divmod(12, self.every)
        return (Season("year", period, steps % period),) if period > 1 and not rest else ()

    def cut_short(self, instants: Floats) -> bool:
        early = self.instants(self.steps(instants[-1:]))[0] - instants[-1]
        return self.anchor in (31, Rolled(31, "backward")) and bool(early > 4 * DAY)


@dataclass(frozen=True)
class Clock(Calendar):
    """Steps of one length. Of each `cycle` of them from a Monday, only the `opened` ones count."""

    length: int  # in seconds
    offset: float
    cycle: int = 1
    opened: tuple[int, ...] = (0,)

    @property
    def unit(self) -> str:
        sizes = {"week": WEEK, "day": DAY, "hour": HOUR, "minute": MINUTE, "second": 1}
        name, size = next(pair for pair in sizes.items() if self.length % pair[1] == 0)
        name = name if size == self.length else f"{self.length // size}-{name} step"
        return name if len(self.opened) == self.cycle else f"working {name}"

    def ticks(self, instants: Floats) -> Ints:
        """Number the instants as `steps` does, but count closed steps too."""
        return np.rint((instants - MONDAY - self.offset) / self.length).astype(np.int64)

    def steps(self, instants: Floats) -> Ints:
        cycles, place = np.divmod(self.ticks(instants), self.cycle)
        return np.asarray(cycles * len(self.opened) + np.searchsorted(self.opened, place))

    def instants(self, steps: Ints) -> Floats:
        cycles, place = np.divmod(steps, len(self.opened))
        ticks = cycles * self.cycle + np.array(self.opened)[place]
        return np.asarray(MONDAY + self.offset + ticks * float(self.length))

    def holds(self, instants: Floats) -> Mask:
        held = np.abs(self.instants(self.steps(instants)) - instants) <= TOLERANCE * self.length
        held[-1] |= self.cut_short(instants)
        return held

    def seasons(self, steps: Ints) -> tuple[Season, ...]:
        if self.length in (WEEK, 2 * WEEK, 4 * WEEK):
            return (_within_year(self.instants(steps) / YEAR, 52 * WEEK // self.length),)
        if DAY % self.length:
            return ()
        daily = DAY // self.length
        opened = np.array(self.opened) if self.cycle > 1 else np.arange(7 * daily)
        hours, days = (len(np.unique(part)) for part in (opened % daily, opened // daily))
        periods = {"day": hours} if hours * days == len(opened) else {}
        periods |= {"week": len(opened)} if days > 1 else {}
        return tuple(
            Season(name, period, steps % period)
            for name, period in periods.items()
            if 1 < period <= LONGEST_SEASON
        )

    def years(self, steps: Ints) -> Floats | None:
        return 1970 + self.instants(steps) / YEAR if HOUR <= self.length <= 2 * WEEK else None

    def cut_short(self, instants: Floats) -> bool:
        if self.length < WEEK or len(instants) < 4:
            return False
        *others, last = np.diff(instants[-9:])
        return not np.any(np.mod(others, self.length)) and bool(last <= self.length - 2 * DAY)


@dataclass(frozen=True)
class Numbered(Calendar):
    """Bare numbers: years, decimal years, or a count that tells of no season."""

    length: float
    offset: float
    in_years: bool

    @property
    def unit(self) -> str:
        names = {1: "year", 2: "half-year", 4: "quarter", 12: "month", 52: "week", 365: "day"}
        return names.get(round(1 / self.length), "step") if self.in_years else "step"

    def steps(self, instants: Floats) -> Ints:
        return np.rint((instants - self.offset) / self.length).astype(np.int64)

    def instants(self, steps: Ints) -> Floats:
        return self.offset + steps * self.length

    def holds(self, instants: Floats) -> Mask:
        return np.abs(self.instants(self.steps(instants)) - instants) <= TOLERANCE * self.length

    def seasons(self, steps: Ints) -> tuple[Season, ...]:
        period = round(1 / self.length) if self.in_years else 1
        if self.unit == "day":
            return (Season("week", 7, steps % 7),)
        if self.unit == "week":
            return (_within_year(self.instants(steps) + 1e-3, 52),)
        return (Season("year", period, steps % period),) if 1 < period < 52 else ()

    def years(self, steps: Ints) -> Floats | None:
        return self.instants(steps) if self.in_years and self.length < 1 / 25 else None


def _within_year(years: Floats, period: int) -> Season:
    """A year is no whole number of weeks, so counting them would drift away from the date."""
    return Season("year", period, (years % 1 * period).astype(np.int64))


def as_dates(instants: Floats) -> Array:
    return np.rint(instants).astype(np.int64).astype("M8[s]")


def months_of(instants: Floats) -> Ints:
    return as_dates(instants).astype("M8[M]").astype(np.int64)


def anchored(months: Ints, anchor: Anchor) -> Floats:
    first, last = (
        months.astype("M8[M]").astype("M8[D]"),
        (months + 1).astype("M8[M]").astype("M8[D]") - 1,
    )
    days = np.minimum(first + ((anchor if isinstance(anchor, int) else anchor.day) - 1), last)
    if isinstance(anchor, Rolled):
        days = np.busday_offset(days, 0, anchor.way, anchor.weekdays)
    return np.asarray(days.astype(np.int64) * float(DAY))
