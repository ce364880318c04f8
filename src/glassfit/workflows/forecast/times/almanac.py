"""The days that recur and may matter to a business: paydays, fixed dates and holidays.

Each is an *event*, with a name and the slots in which it falls. A *slot* is a day where steps are
days or shorter, and otherwise a step, such as the week that holds the day.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Array, Ints
from glassfit.core.diagnostics import GlassfitError, require, suggestion
from glassfit.core.remedies import option
from glassfit.workflows.forecast.times.calendars import (
    DAY,
    MONTH_NAMES,
    WEEK,
    WEEKDAY_NAMES,
    Calendar,
    Clock,
    Months,
    months_of,
)

# How many events of its sort compete with one. The more there are, the more evidence it needs.
HOLIDAY, NEAR_EVENT, MONTHLY, RARELY_MONTHLY, DATE, RARELY_YEARLY = 3, 10, 40, 150, 366, 1500
_NTH = ("first", "second", "third", "fourth", "last")
_FRIDAY = 4


class Events(NamedTuple):
    names: list[str]
    rivals: Ints
    starts: Ints  # event i falls in slots[starts[i] : starts[i + 1]], which rise
    slots: Ints

    def slots_of(self, event: int) -> Ints:
        return self.slots[self.starts[event] : self.starts[event + 1]]


@dataclass(frozen=True)
class Almanac:
    calendar: Clock | Months
    years: range
    country: str | None

    @classmethod
    def of(cls, calendar: Calendar, steps: Ints, country: str | None) -> "Almanac | None":
        """There is none for bare numbers, or for steps that are no whole days, weeks or months."""
        if isinstance(calendar, Clock):
            if DAY % calendar.length and calendar.length % WEEK:
                return None
        elif not isinstance(calendar, Months):
            return None
        first, last = 1970 + months_of(calendar.instants(steps[[0, -1]])) // 12
        return cls(calendar, range(first - 1, last + 2), country)

    @property
    def daily(self) -> bool:
        return isinstance(self.calendar, Clock) and self.calendar.length <= DAY

    @property
    def events(self) -> Events:
        return _events(self)

    def slots(self, steps: Ints) -> Ints:
        return (self.calendar.instants(steps) // DAY).astype(np.int64) if self.daily else steps

    def name(self, event: int, shift: int) -> str:
        name = self.events.names[event]
        unit = "day" if self.daily else self.calendar.unit
        if not shift:
            return name if self.daily else f"the {unit} of {name}"
        distance = f"the {unit}" if abs(shift) == 1 else f"{abs(shift)} {unit}s"
        return f"{distance} {'after' if shift > 0 else 'before'} {name}"

    def holding(self, days: Ints) -> Ints:
        """Return the slot of each day. A week that is dated Friday to Sunday ends on that date."""
        calendar = self.calendar
        if self.daily:
            return days
        if isinstance(calendar, Months):
            months = _months(days) - calendar.offset
            dated_at_end = calendar.offset == calendar.every - 1
            return -(-months // calendar.every) if dated_at_end else months // calendar.every
        zero, length = (
            int(calendar.instants(np.zeros(1, np.int64))[0] // DAY),
            calendar.length // DAY,
        )
        return -((zero - days) // length) if weekday(zero) >= _FRIDAY else (days - zero) // length


def _months(days: Ints) -> Ints:
    return days.astype("M8[D]").astype("M8[M]").astype(np.int64)


def weekday(days: Ints | int) -> Array:
    """Monday is 0."""
    return np.asarray((days + 3) % 7)


def holidays_of(country: str, years: range) -> dict[str, list[int]]:
    """Return each holiday's days since 1970. `country` is a code such as US or DE-BY."""
    holidays = require("holidays", "holidays")
    easter = require("dateutil.easter", "holidays").easter

    code, _, part = country.strip().upper().partition("-")
    known = holidays.list_supported_countries()
    if code not in known:
        raise GlassfitError(
            f'{option.holidays} takes a country\'s code, such as US, GB or DE, and "{country}" is '
            f"none that it knows. {suggestion(code, [c for c in known if len(c) == 2])}"
        )
    parts = {name.upper(): name for name in known[code]}
    if part and part not in parts:
        offer = f"Its parts are {', '.join(parts.values())}." if parts else "It has no parts."
        raise GlassfitError(f'{option.holidays} knows no part "{part}" of {code}. {offer}')
    days: dict[str, list[int]] = {}
    asked = {"subdiv": parts.get(part), "years": years, "language": "en_US"}
    own = holidays.country_holidays(code, observed=False, **asked)
    listed = holidays.country_holidays(code, observed=True, **asked)
    for day in sorted({*listed, *own}):
        names = own.get_list(day) or ["a day off in place of a holiday"]
        names += ["any public holiday"] + (
            ["a public holiday on a working day"] if day.weekday() not in own.weekend else []
        )
        for name in names:
            days.setdefault(name, []).append(int(np.datetime64(day, "D").astype(np.int64)))
    # Shops feel Easter even where it is no public holiday.
    sundays = np.array([easter(year) for year in years if 1583 <= year <= 4099], "M8[D]")
    days.setdefault("Easter Sunday", sundays.astype(np.int64).tolist())
    return days


@lru_cache(maxsize=32)
def _events(almanac: Almanac) -> Events:
    found: list[tuple[str, int, Ints]] = []
    by_month = isinstance(almanac.calendar, Months)
    if almanac.country:
        for name, listed in holidays_of(almanac.country, almanac.years).items():
            days = np.array(listed, np.int64)
            moves = len(np.unique(_months(days) % 12)) == 2
            if moves or not by_month:  # a month's season has the holidays that stay in it
                found.append((name, HOLIDAY, days))
    if not by_month:
        found += _recurring(almanac.years)
    slots = [np.unique(almanac.holding(days)) for _, _, days in found]
    return Events(
        [name for name, _, _ in found],
        np.array([rivals for _, rivals, _ in found], np.int64),
        np.cumsum([0, *map(len, slots)]),
        np.concatenate([np.empty(0, np.int64), *slots]),
    )


def _recurring(years: range) -> Iterator[tuple[str, int, Ints]]:
    months = np.arange(12 * (years.start - 1970), 12 * (years.stop - 1970)).astype("M8[M]")
    firsts, lasts = months.astype("M8[D]"), (months + 1).astype("M8[D]") - 1
    days = np.arange(firsts[0], lasts[-1] + 1).astype(np.int64)
    own = _months(days)
    month, place = own % 12, own - own[0]
    day, left = days - firsts.astype(np.int64)[place], lasts.astype(np.int64)[place] - days

    def each(
        keys: Ints, rivals: int, name: Callable[[int], str]
    ) -> Iterator[tuple[str, int, Ints]]:
        for key in np.unique(keys[keys >= 0]).tolist():
            yield name(key), rivals, days[keys == key]

    def nth(key: int) -> str:
        return f"the {_NTH[key // 7 % 5]} {WEEKDAY_NAMES[key % 7]}"

    yield "the last day of the month", MONTHLY, days[left == 0]
    yield from each(day, MONTHLY, lambda key: f"the {_ordinal(key + 1)} of the month")
    first, last = np.busday_offset(firsts, 0, "forward"), np.busday_offset(lasts, 0, "backward")
    yield "the first working day of the month", MONTHLY, first.astype(np.int64)
    yield "the last working day of the month", MONTHLY, last.astype(np.int64)
    for at in range(28):
        said = f"the {_ordinal(at + 1)} of the month, or the"
        before, after = (np.busday_offset(firsts + at, 0, way) for way in ("backward", "forward"))
        yield f"{said} Friday before if it is a weekend", RARELY_MONTHLY, before.astype(np.int64)
        yield f"{said} Monday after if it is a weekend", RARELY_MONTHLY, after.astype(np.int64)
    yield from each(31 * month + day, DATE, lambda key: f"{key % 31 + 1} {MONTH_NAMES[key // 31]}")
    for weeks in (np.where(day < 28, day // 7, -1), np.where(left < 7, 4, -1)):
        keys = np.where(weeks < 0, -1000, 7 * weeks + weekday(days))
        yield from each(keys, RARELY_MONTHLY, lambda key: f"{nth(key)} of the month")
        in_month = keys + 35 * month
        yield from each(
            in_month, RARELY_YEARLY, lambda key: f"{nth(key)} of {MONTH_NAMES[key // 35]}"
        )
    thursdays = days[(month == 10) & (day // 7 == 3) & (weekday(days) == 3)]
    yield "Black Friday", MONTHLY, thursdays + 1
    yield from each(
        days % 14, RARELY_MONTHLY, lambda key: f"every other {WEEKDAY_NAMES[weekday(key)]}"
    )


def _ordinal(number: int) -> str:
    ending = {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{'th' if 10 < number < 14 else ending}"
