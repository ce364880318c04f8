"""Stata, SPSS and SAS keep a date as a number, and only its display format says that it is one."""

import re
from datetime import datetime
from typing import NamedTuple

import polars as pl

from glassfit.tables.cells import Cells
from glassfit.tables.formats.declared import with_dates

_DAY = 86_400
_WIDTH = r"\d*(\.\d*)?"
_SAS_DAYS = r"DATE|WEEKDAT[EX]|WORDDAT[EX]|(MMDDYY|DDMMYY|YYMMDD)[BCDNPS]?|MONYY|(IS|E|B)8601DA"
_SAS_MOMENTS = r"DATETIME|DTDATE|(DATE|MDY)AMPM|(IS|E|B)8601D[TN]"
_SAS_CLOCKS = r"TIME|HHMM|TOD|TIMEAMPM|(IS|E|B)8601TM"
_SINCE_1960, _GREGORIAN = datetime(1960, 1, 1), datetime(1582, 10, 14)


class _Count(NamedTuple):
    formats: str
    seconds: float  # in one unit of the count
    epoch: datetime | None  # a time of day or a duration has none


_SAS = [
    _Count(rf"({_SAS_DAYS}){_WIDTH}", _DAY, _SINCE_1960),
    _Count(rf"({_SAS_MOMENTS}){_WIDTH}", 1, _SINCE_1960),
    _Count(rf"({_SAS_CLOCKS}){_WIDTH}", 1, None),
]
# By pyreadstat's function for the format.
_COUNTS = {
    "read_dta": [
        _Count(r"%-?t?d.*", _DAY, _SINCE_1960),
        _Count(r"%-?tcHH:MM(:SS)?", 0.001, None),
        _Count(r"%-?t[cC].*", 0.001, _SINCE_1960),
    ],
    "read_sav": [
        _Count(rf"([AEJS]?DATE|DATETIME|YMDHMS|MOYR|QYR|WKYR){_WIDTH}", 1, _GREGORIAN),
        _Count(rf"D?TIME{_WIDTH}", 1, None),
    ],
    "read_sas7bdat": _SAS,
    "read_xport": _SAS,
}


def with_times(cells: Cells, counts: pl.Series, reader: str, display: str) -> Cells:
    """With the column as dates or times, if its `display` format is one of theirs."""
    count = next((one for one in _COUNTS[reader] if re.fullmatch(one.formats, display)), None)
    if count is None or not counts.dtype.is_numeric():
        return cells
    seconds = counts.cast(pl.Float64) * count.seconds
    if count.epoch is None:
        return cells.having(_clock(seconds))
    first, last = ((datetime(year, 1, 1) - count.epoch).total_seconds() for year in (1000, 9999))
    seconds = seconds.set(~seconds.is_between(first, last).fill_null(True), None)
    elapsed = (seconds * 1e3).round().cast(pl.Int64).cast(pl.Duration("ms"))
    times = pl.select((pl.lit(count.epoch) + pl.lit(elapsed)).alias(counts.name)).to_series()
    is_days = (seconds % _DAY == 0).all()
    return with_dates(cells, counts, times.cast(pl.Date) if is_days else times)


def _clock(seconds: pl.Series) -> pl.Series:
    """As 08:30:00. The hours may run past a day, which makes the column one of durations."""
    whole = (seconds.abs() + 5e-4).floor().cast(pl.Int64, strict=False)
    parts = [
        part.cast(pl.String).str.zfill(2) for part in (whole // 3600, whole // 60 % 60, whole % 60)
    ]
    fraction = ((seconds.abs() - whole) * 1e3).round().cast(pl.Int64, strict=False)
    text = parts[0] + ":" + parts[1] + ":" + parts[2] + "." + fraction.cast(pl.String).str.zfill(3)
    text = text.str.strip_suffix(".000")
    return ("-" + text).zip_with(seconds < 0, text).alias(seconds.name)
