"""Which century a year of two digits is in."""

import re
from datetime import date

import polars as pl

from glassfit.tables.columns.entries import Entries
from glassfit.tables.table import USUAL_LAST_YEAR, Column

_PAST = r"birth|\b(dob|born|bday|died|death|founded|built|hired?)\b|geburt|naissance|nacimiento"
_FUTURE = r"expir|matur|renew|retire|\b(due|ends?|until|deadline|forecast|planned|target)\b"


def placed(
    entries: Entries, values: pl.Series, short: pl.Series, settled: Column | None
) -> tuple[pl.Series, int]:
    """The dates with their `short` years in the right century, and the last year that one means."""
    years = values.dt.year()
    last = settled.last_year if settled else _last_year(entries.words, years, short)
    if not short.any():
        return values, last
    shift = (_within(years, last) - years) * short.fill_null(False).cast(pl.Int32)
    if not (shift != 0).any():
        return values, last
    return values.dt.offset_by(shift.cast(pl.String) + "y"), last


def _within(years: pl.Series, last: int) -> pl.Series:
    return last - (last - years) % 100


def _last_year(words: str, years: pl.Series, short: pl.Series) -> int:
    """Nobody is born in the future. Other years lie as close together as they can."""
    now = date.today().year
    if re.search(_PAST, words):
        return now
    given, full = (years.filter(which).drop_nulls().unique() for which in (short, ~short))
    if given.is_empty() and full.is_empty():
        return USUAL_LAST_YEAR

    def ends(last: int) -> tuple[int, int]:
        placed = [last - (last - year) % 100 for year in given] + full.to_list()
        return min(placed), max(placed)

    lasts = range(now + 60, now, -1) if re.search(_FUTURE, words) else range(now + 5, now + 50)
    low, high = min(map(ends, lasts), key=lambda pair: pair[1] - pair[0])
    if high - low >= 100 or high < now - 100:
        return lasts[0]
    return max(high, (low + high) // 2 + 50)
