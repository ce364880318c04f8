"""Times of day, such as 18:30 or 6:30 PM, as hours."""

import re

import polars as pl

from glassfit.tables.columns.entries import Declined, Entries, Typed
from glassfit.tables.columns.numeric.numbers import Numbers
from glassfit.tables.columns.temporal.durations import noting_a_guess
from glassfit.tables.spellings.numbers import clock_hours
from glassfit.tables.table import Column

_UNIT = "hours"
_MOST_LEVELS = 48
_NAMED = r"\b(of day|clock|start\w*|end|arr|arriv\w*|dep|depart\w*|open\w*|clos\w*|sched\w*)\b| at$"


class ClockTimes(Numbers):
    def accept(self, entries: Entries) -> Typed | Declined:
        if isinstance(Numbers().offer(entries), Typed) or len(entries.text) <= _MOST_LEVELS:
            return Declined("it holds numbers, or so few values that they serve as categories")
        seldom = entries.seldom(lambda text: clock_hours(text).is_not_null())
        if seldom or not entries.mostly((hours := clock_hours(entries.text)).is_not_null()):
            return Declined("too few of its cells are times of day")
        typed = entries.typed("number", hours, units=(_UNIT,))
        if re.search(_NAMED, entries.words):
            return typed
        return noting_a_guess(entries, typed, minutes_first=False)

    def owns(self, column: Column) -> bool:
        return _UNIT in column.units and not column.marks

    def completed(self, entries: Entries, values: pl.Series, settled: Column | None) -> pl.Series:
        return super().completed(entries, values, settled).fill_null(clock_hours(entries.text))
