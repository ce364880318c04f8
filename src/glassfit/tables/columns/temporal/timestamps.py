"""Unix time: 1704067200 seconds since 1970, or as many thousandths, millionths or billionths."""

import re

import polars as pl

from glassfit.tables.columns.entries import Declined, Entries, Typed
from glassfit.tables.columns.numeric.numbers import Numbers
from glassfit.tables.columns.temporal.dates import Dates
from glassfit.tables.columns.temporal.numbered_dates import as_dates
from glassfit.tables.spellings.dates import from_unix_time

_NAMED = r"time ?stamp|\b(time|date|datetime|ts|epoch|unix\w*|utc|created|updated|modified)\b| at$"


class Timestamps(Dates):
    def accept(self, entries: Entries) -> Typed | Declined:
        numbers = Numbers().offer(entries)
        if isinstance(numbers, Declined) or numbers.column.units:
            return Declined("it holds no bare numbers")
        span = numbers.column.span
        if not span or span[0] < 1e8 or from_unix_time(pl.Series(span)).has_nulls():
            return Declined("as Unix times, its numbers are not of these decades")
        values = from_unix_time(numbers.values)
        named = re.search(_NAMED, entries.words)
        if values.count() < numbers.values.count() or not (named or _ticks(values)):
            return Declined("it is neither named as a time, nor does it rise by whole minutes")
        return as_dates(entries, values, numbers, "utc")


def _ticks(values: pl.Series) -> bool:
    steps = values.drop_nulls().diff().dt.total_seconds().drop_nulls()
    return len(steps) >= 10 and ((steps > 0) & (steps % 60 == 0)).all()
