"""Times that are put together from a year and a part of it, in one column or in several."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import GlassfitError, quoted, shortened
from glassfit.core.remedies import option
from glassfit.tables.table import Table
from glassfit.workflows.forecast.times.calendars import DAY, HOUR, MONTH_NAMES, as_dates
from glassfit.workflows.forecast.times.spelling import Spelling, typed

_SPAN = r"^(\pL*\s?)(\d{4}|\d\d)(\s?[-/–]\s?)(\d{4}|\d\d)$"
_FISCAL = r"^((?i:[fca]y)\s?)(\d{4}|\d\d)$"
_CODE = r"^((?:1[89]|2[01])\d\d)([-/._ ]?)(\d{1,3})$"
# Each part of a year: its code in strftime, its greatest number, and what a column may call it.
_PARTS = {
    "quarter": ("%q", 4, r"quart|qtr|trim|^q$"),
    "month": ("%m", 12, r"mon|mois|^mes|maand|mth|^mm?$"),
    "week": ("%V", 53, r"week|wk|woche|sema|^kw$"),
    "day": ("%j", 366, r"day|tag|jour|^d[ií]a|doy|^dd?$"),
}


def spelling_of(table: Table, columns: Sequence[str]) -> Spelling:
    if len(columns) > 1:
        return Joined.of_columns(table, columns)
    (column,) = columns
    if not table.cells[column].dtype.is_temporal():
        text = typed(table, column).drop_nulls().unique()
        if len(text) > 1 and (coded := _year_span(column, text) or _year_code(column, text)):
            return coded
    if table.columns[column].kind not in ("date", "number") and (
        both := year_and_part(table, column)
    ):
        raise GlassfitError(f'"{column}" does not say the year. Give {option.time(both)}.')
    return Spelling.of(table, column)


@dataclass(frozen=True)
class YearSpan(Spelling):
    """Fiscal or school years, such as 2000/01 and FY24. Each counts as its first number."""

    prefix: str = ""
    digits: tuple[int, ...] = (4,)  # of the first year, and of any second one
    separator: str = ""

    def read(self, table: Table) -> Floats:
        text = typed(table, self.column).str.extract(_SPAN if self.separator else _FISCAL, 2)
        years = text.cast(pl.Float64).to_numpy()
        return years if self.digits[0] == 4 else np.where(years < 70, 2000, 1900) + years

    def written(self, instants: Floats) -> pl.Series:
        def span(year: int) -> str:
            return self.separator.join(str(year + at)[-n:] for at, n in enumerate(self.digits))

        return pl.Series(self.column, [self.prefix + span(round(y)) for y in instants], pl.String)


def _year_span(column: str, text: pl.Series) -> YearSpan | None:
    if text.str.contains(_FISCAL).all() and (found := re.match(_FISCAL, text[0], re.I)):
        return YearSpan(column, False, prefix=found[1], digits=(len(found[2]),))
    if not text.str.contains(_SPAN).all():
        return None
    prefix, first, separator, second = text.str.extract_groups(_SPAN).struct.unnest().get_columns()
    if not ((first.cast(pl.Int64) + 1 - second.cast(pl.Int64)) % 100 == 0).all():
        return None
    digits = len(first[0]), len(second[0])
    return YearSpan(column, False, prefix=prefix[0], digits=digits, separator=separator[0])


@dataclass(frozen=True)
class YearCode(Spelling):
    """A year and then a quarter, a week or a day of it: 20241, 202453 or 2024366."""

    part: str = "week"

    def read(self, table: Table) -> Floats:
        year, _, number = typed(table, self.column).str.extract_groups(_CODE).struct.unnest()
        return _instants(self.column, _numbers(year), self.part, _numbers(number))


def _year_code(column: str, text: pl.Series) -> YearCode | None:
    if not text.str.contains(_CODE).all():
        return None
    years, separators, parts = text.str.extract_groups(_CODE).struct.unnest().get_columns()
    numbers, width, separator = _numbers(parts), parts.str.len_chars().max(), separators[0]
    named, most = _named_part(column), numbers.max()
    steps = np.diff(np.sort(1000 * _numbers(years) + numbers))
    if np.mean(steps == 1) < 0.5 or (separator == "." and not (width == 1 and most == 4)):
        return None  # such as decimal years
    if width == 2 and most <= 53 and (most > 12 or named == "week"):
        part = "week"
    elif width != 2 and years.n_unique() > 1 and numbers.min() == 1:
        part = "quarter" if most == 4 else "day" if 365 <= most <= 366 else ""
    else:
        return None
    if not part or (part == "week" and years.n_unique() > 1 and most < 26 and named != "week"):
        raise GlassfitError(
            f'"{column}" seems to number {most:g} parts of each year, as in "{text.max()!s}", '
            "which are no months, quarters or weeks. Give the date on which each begins."
        )
    form = ("%G" if part == "week" else "%Y") + separator + _PARTS[part][0]
    return YearCode(column, True, form, whole=True, part=part)


@dataclass(frozen=True)
class Joined(Spelling):
    """Several columns: a year and its parts, or a date and an hour."""

    parts: tuple[tuple[str, str, str], ...] = ()  # each column's name, job and strftime form

    @classmethod
    def of_columns(cls, table: Table, columns: Sequence[str]) -> "Joined":
        jobs = _jobs(table, columns)
        forms = {"year": "%G" if "week" in jobs else "%Y", "date": "%F", "hour": "%-H"}
        if "month" in jobs:
            forms["day"] = "%-d"
        parts = [
            (name, job, forms.get(job) or _form(typed(table, name), job))
            for job, name in sorted(jobs.items(), key=lambda pair: columns.index(pair[1]))
        ]
        form = {"month": "%Y-%m", "quarter": "%Y Q%q", "week": "%G-W%V"}.get([*jobs][-1])
        return cls(",".join(columns), True, form, "hour" not in jobs, parts=tuple(parts))

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(name for name, _, _ in self.parts)

    def read(self, table: Table) -> Floats:
        names = {job: name for name, job, _ in self.parts}
        own = {job: _numbers(typed(table, name)) for job, name in names.items() if job != "date"}
        if "date" in names:
            instants = table.frame[names["date"]].dt.epoch("s").to_numpy()
        else:
            part = next(part for part in _PARTS if part in own)
            instants = _instants(names[part], own["year"], part, own[part])
        if "month" in own and "day" in own:
            months, instants = as_dates(instants).astype("M8[M]"), instants + (own["day"] - 1) * DAY
            _refuse(
                names["day"], own["day"], as_dates(instants).astype("M8[M]") != months, instants
            )
        return np.asarray(instants + own.get("hour", 0) * float(HOUR))

    def cells(self, instants: Floats, again: Ints) -> list[pl.Series]:
        times = pl.Series(as_dates(instants).astype("M8[us]"))
        columns = []
        for name, job, form in self.parts:
            text = times.dt.date() if job == "date" else times.dt.strftime(form)
            is_number = re.fullmatch(r"%-?[YGHdmqVj]", form)
            columns.append((text.cast(pl.Int64) if is_number else text).alias(name))
        return columns


def year_and_part(table: Table, column: str) -> str | None:
    """Return "Year,Month" or the like, if this column is one part of a time that takes several."""
    years = [name for name in table.columns if _holds_years(table, name)]
    parts = {part: name for name in table.columns if (part := _evident_part(table, name))}
    if not years or not parts:
        return None
    best = next(part for part in ("week", "month", "quarter", "day") if part in parts)
    both = "month" in parts and "day" in parts and _numbers(typed(table, parts["day"])).max() > 7
    names = [column if column in years else years[0]]
    names += [parts["month"], parts["day"]] if both else [parts[best]]
    return ",".join(names) if column in names else None


def _jobs(table: Table, columns: Sequence[str]) -> dict[str, str]:
    """Return each job's column, from the longest unit to the shortest."""
    dates = [name for name in columns if table.columns[name].kind == "date"]
    years = [name for name in columns if _holds_years(table, name)]
    jobs = {"date": dates[0]} if dates else {"year": years[0]} if years else {}
    rest = [name for name in columns if name not in jobs.values()]
    hours = [name for name in rest if dates or re.search(r"hour|^hr?$", name.lower())]
    for name in (name for name in rest if name not in hours):
        most = np.nanmax(_numbers(typed(table, name)), initial=0)
        fitting = (p for p in _PARTS if p not in jobs and most <= _PARTS[p][1] and most)
        part = _evident_part(table, name) or ("day" if "month" in jobs else next(fitting, ""))
        jobs[part] = name
    if hours and 0 < np.nanmax(_numbers(typed(table, hours[0])), initial=0) <= 24:
        jobs["hour"] = hours[0]
    ordered = [job for job in ("date", "year", *_PARTS, "hour") if job in jobs]
    whole = ordered in (
        ["date", "hour"],
        ["year", "month", "day", "hour"],
        ["year", "month", "day"],
    )
    if len(ordered) < len(columns) or not (
        whole or (len(ordered) == 2 and "year" in jobs and not hours)
    ):
        raise GlassfitError(
            f"{quoted(columns)} do not make up a time. {option.time} can join a year with a "
            "quarter, a month, a week or a month and a day, and a date with an hour."
        )
    return {job: jobs[job] for job in ordered}


def _holds_years(table: Table, name: str) -> bool:
    text = typed(table, name).drop_nulls()
    return len(text) > 0 and bool(text.str.contains(r"^(1[5-9]|2[0-3])\d\d$").all())


def _named_part(name: str) -> str | None:
    return next((part for part, own in _PARTS.items() if re.search(own[2], name.lower())), None)


def _evident_part(table: Table, name: str) -> str | None:
    """Return the part of a year that a column's cells or its name show it to be."""
    text = typed(table, name).drop_nulls().unique()
    if not len(text) or np.isnan(numbers := _numbers(text)).any():
        return None
    by_letter = {"q": "quarter", "w": "week", "m": "month"}.get(text[0][0].lower())
    part = "month" if text[0].isalpha() else by_letter or _named_part(name)
    return part if part and 1 <= numbers.min() <= numbers.max() <= _PARTS[part][1] else None


def _numbers(text: pl.Series) -> Floats:
    """Read 3, 03, Q3, W03, Mar and March, and give NaN for anything else."""
    names = {name[:n].lower(): at + 1 for at, name in enumerate(MONTH_NAMES) for n in (3, 4, 9)}
    lower = text.str.to_lowercase().str.strip_suffix(".")
    digits = lower.str.extract(r"^[qwm]?\s?(\d{1,4})(?:\.0)?$").cast(pl.Float64)
    return digits.fill_null(
        lower.replace_strict(names, default=None, return_dtype=pl.Float64)
    ).to_numpy()


def _form(text: pl.Series, part: str) -> str:
    text = text.drop_nulls()
    if text[0].isalpha():
        return "%B" if (text.str.len_chars() > 4).any() else "%b"
    return str(text[0].rstrip("0123456789.")) + _PARTS[part][0]


def _instants(column: str, years: Floats, part: str, numbers: Floats) -> Floats:
    """Return the first day of each period. Weeks are ISO 8601's, whose first holds 4 January."""
    known = ~np.isnan(years + numbers)
    year, number = (np.where(known, own, 1).astype(np.int64) for own in (years, numbers))
    january = (year - 1970).astype("M8[Y]")
    if part == "week":
        days = np.busday_offset(january.astype("M8[D]") + 3, 0, "backward", "Mon") + 7 * (
            number - 1
        )
    elif part == "day":
        days = january.astype("M8[D]") + (number - 1)
    else:
        months = january.astype("M8[M]") + (number - 1) * (3 if part == "quarter" else 1)
        days = months.astype("M8[D]")
    instants = np.where(known, days.astype(np.int64) * float(DAY), np.nan)
    outside = (days + 3 * (part == "week")).astype("M8[Y]") != january
    _refuse(column, numbers, outside, instants)
    return instants


def _refuse(column: str, numbers: Floats, outside: np.ndarray, instants: Floats) -> None:
    if len(wrong := np.flatnonzero(outside & ~np.isnan(instants))):
        raise GlassfitError(
            f'"{shortened(column)}" has the number {numbers[wrong[0]]:g} where the calendar has '
            "none. Weeks are counted as in ISO 8601. If yours are not, give each one's first date."
        )
