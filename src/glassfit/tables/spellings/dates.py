"""Dates as people write them: 2024-01-31, 31/01/2024, Jan 31st 2024 or 2024 Q1, and their times."""

import re
from datetime import datetime

import polars as pl

from glassfit.core.diagnostics import GlassfitError
from glassfit.core.remedies import option
from glassfit.tables.cells import has_any, nulled
from glassfit.tables.spellings import periods
from glassfit.tables.spellings.numbers import clock_hours
from glassfit.tables.spellings.readings import Readings

DATETIME = pl.Datetime("us")
DAY_FIRST, MONTH_FIRST = "%d/%m/%Y", "%m/%d/%Y"

ZONED = r"\d:\d\d[\d:.]*(?i:\s?[ap]\.?m\.?)? ?(Z|UTC|GMT|(UTC|GMT)?[-+]\d\d(:?\d\d)?)$"
IN_UTC = r"(Z|UTC|GMT|[-+]00(:?00)?)$"
SHORT_YEAR = (
    r"^(?:\pL+\.?,? +)?\d\d?\pL{0,2}[-/., ]*(?:\pL{3,}|[-/., ]\d\d?[-/., ])[-/., ]*\d\d(?:$|[T, ])"
)

_STAMP = (
    r"^(?i:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?(?<day>.{6,30}?)"
    r"(?:(?:T|,? +)(?<clock>\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?i:\s?[ap]\.?m\.?)?)"
    r" ?(?:Z|UTC|GMT)?(?:(?<sign>[-+])(?<hours>[0-9]{2}):?(?<minutes>[0-9]{2})?)?)?$"
)
# Shapes of a day once its parts are joined by "/". The shape keeps %Y from taking "24" for a year.
_CERTAIN = {
    r"^\d{4}/\d\d?/\d\d?$": "%Y/%m/%d",
    r"^\d\d?/[a-z]+/\d{4}$": "%d/%B/%Y",
    r"^\d\d?/[a-z]+/\d\d$": "%d/%B/%y",
    r"^[a-z]+/\d\d?/\d{4}$": "%B/%d/%Y",
    r"^\d{4}/[a-z]+/\d\d?$": "%Y/%B/%d",
}
_ALL_SHORT, _SHORT_ORDERS = r"^\d\d?/\d\d?/\d\d$", ("%y/%m/%d", "%d/%m/%y", "%m/%d/%y")
_WEEK_DAY = {r"^\d{4}/w\d\d?/\d$": "%G/w%V/%u"}
_TIDYING = {
    r"^(\d\d?\.\d\.\d\d|\d\.\d\d\.\d\d)$": "",  # a version, such as 1.2.10
    r"(\d)(?:st|nd|rd|th)\b": "$1",
    r"\bsept\b": "sep",
    r"[-/.,\s年月日]+": "/",
    r"/$": "",
    r"^(\d\d?)([a-z]{3})(\d+)$": "$1/$2/$3",
}


def read(text: pl.Series, *, utc: bool) -> Readings:
    """Trimmed cells, valued with the day first and the month first; in UTC or as written."""
    if (iso := _iso(text)) is not None:
        return Readings(dict.fromkeys([DAY_FIRST, MONTH_FIRST], iso))
    parts = text.str.extract_groups(_STAMP).struct.unnest()
    days = parts["day"].unique()  # far fewer than the cells, when those have a time
    tidy = days.str.to_lowercase()
    for pattern, replacement in _TIDYING.items():
        tidy = tidy.str.replace_all(pattern, replacement)
    tidy = periods.first_days(tidy)
    certain, time = _by_shape(tidy, _CERTAIN), _time(parts, utc)
    under, certain = {}, _with_short_years_first(tidy, certain)
    for order in (DAY_FIRST, MONTH_FIRST):
        shapes = {r"^\d\d?/\d\d?/\d{4}$": order, _ALL_SHORT: order.replace("Y", "y")}
        dates = certain.fill_null(_by_shape(tidy, shapes))
        under[order] = parts["day"].replace_strict(days, dates, return_dtype=DATETIME) + time
    return Readings(under)


def _with_short_years_first(days: pl.Series, certain: pl.Series) -> pl.Series:
    """Add such as 21/03/05 beside 2021/03/04, if only that order puts them all among the rest."""
    if not (certain.count() and (short := days.str.contains(_ALL_SHORT).fill_null(False)).any()):
        return certain
    if (years := certain.filter(days.str.contains(r"^\d{4}/")).dt.year().drop_nulls()).is_empty():
        return certain
    first, *last = (_by_shape(days, {_ALL_SHORT: form}) for form in _SHORT_ORDERS)

    def are_among(dates: pl.Series) -> bool:
        own = dates.filter(short).dt.year()
        return own.is_between(years.min(), years.max()).fill_null(False).all()

    return (
        certain.fill_null(first) if are_among(first) and not any(map(are_among, last)) else certain
    )


def read_periods(text: pl.Series, form: str) -> pl.Series:
    """Read the trimmed cells that have one of `periods.AMBIGUOUS_FORMS`. Others are null."""
    return _by_shape(periods.first_days(periods.tidied(text, form)), _CERTAIN | _WEEK_DAY)


def _iso(text: pl.Series) -> pl.Series | None:
    """What programs write, which Polars reads many times faster than the patterns above."""
    clock = "%H:%M:%S%.f" if has_any(text, r"\.") else "%H:%M:%S"  # fractions are slow to allow for
    for form in ("%Y-%m-%d", f"%Y-%m-%d {clock}", f"%Y-%m-%dT{clock}", f"%Y-%m-%dT{clock}Z"):
        if all(
            (dates := with_format(cells, form)).count() == cells.count()
            for cells in (text[:9], text)
        ):
            return dates
    return None


def _by_shape(days: pl.Series, formats: dict[str, str]) -> pl.Series:
    dates = pl.repeat(None, len(days), dtype=DATETIME, eager=True)
    for shape, form in formats.items():
        if (fits := days.str.contains(shape).fill_null(False)).any():
            dates = with_format(days, form).zip_with(fits, dates)
    return dates


def _time(parts: pl.DataFrame, utc: bool) -> pl.Series:
    offset = pl.col("hours").cast(pl.Float64) + pl.col("minutes").cast(pl.Float64).fill_null(0) / 60
    ahead = pl.when(pl.col("sign") == "-").then(-offset).otherwise(offset).fill_null(0)
    hours = clock_hours(parts["clock"]).fill_null(0) - (
        parts.select(ahead).to_series() if utc else 0
    )
    return (hours * 3.6e9).round().cast(pl.Int64).cast(pl.Duration("us"))


def with_format(text: pl.Series, form: str, *, utc: bool = False) -> pl.Series:
    if not utc and re.search("%[:#]*z", form):
        text = text.str.replace(r"(\d:?\d\d[\d:.]* ?)[-+]\d\d(:?)\d\d\b", "${1}+00${2}00")
    try:
        dates = text.str.to_datetime(form, strict=False, time_unit="us", cache=False)
    except pl.exceptions.PolarsError as error:
        reason = str(error).splitlines()[0]
        raise GlassfitError(f'{option.date_format} cannot be "{form}". {reason}') from error
    dates = as_datetimes(dates, utc=True)
    return nulled(dates, ~dates.dt.year().is_between(1000, 9999))


def from_numbers(values: pl.Series) -> pl.Series:
    """20240131, a spreadsheet's count of days such as 45322, or Unix time."""
    compact = with_format(values.cast(pl.Int64, strict=False).cast(pl.String), "%Y%m%d")
    elapsed = (values * 86_400).round().cast(pl.Int64, strict=False)
    serial = pl.lit(datetime(1899, 12, 30)) + pl.duration(seconds=pl.lit(elapsed.clip(0, 10**10)))
    either = (
        pl.when(values.is_between(10_000, 80_000))
        .then(serial)
        .when(values.is_between(18_000_101, 22_001_231))
        .then(compact)
    )
    return pl.select(either).to_series().cast(DATETIME).fill_null(from_unix_time(values))


def from_unix_time(values: pl.Series) -> pl.Series:
    """The times from 1985 to 2049, whose size tells whether they count seconds or their parts."""
    micros = [
        pl.when(values.is_between(4.7e8 * parts, 2.5e9 * parts)).then(values * (1e6 / parts))
        for parts in (1, 1e3, 1e6, 1e9)
    ]
    return pl.select(pl.coalesce(micros).round().cast(pl.Int64).cast(DATETIME)).to_series()


def as_datetimes(values: pl.Series, *, utc: bool) -> pl.Series:
    """Dates or datetimes without their zone: in UTC, or as its clocks showed them."""
    if getattr(values.dtype, "time_zone", None):
        values = (values.dt.convert_time_zone("UTC") if utc else values).dt.replace_time_zone(None)
    return values.cast(DATETIME)


def order_of(form: str | None) -> str | None:
    """Which of day and month a format puts first, unless it starts with the year."""
    if not form or form.startswith("%Y") or "%m" not in form or "%d" not in form:
        return None
    return DAY_FIRST if form.index("%d") < form.index("%m") else MONTH_FIRST
