"""Lengths of time, such as 45:00 beside 1:02:30, 2 days 03:00:00 or 1h 30m, as hours."""

import re
from dataclasses import replace

import polars as pl

from glassfit.core.remedies import option
from glassfit.tables.columns.entries import Declined, Entries, Typed
from glassfit.tables.columns.numeric.numbers import Numbers, with_span
from glassfit.tables.options import HOURS_FIRST, MINUTES_FIRST
from glassfit.tables.table import Column

_PARTS = (
    r"^(?<minus>-)?(?:(?<days>[0-9]+) days?,? )?"
    r"(?<first>[0-9]{1,6}):(?<second>[0-5][0-9])(?::(?<third>[0-5][0-9]))?(?<fraction>\.[0-9]+)?$"
)
_WORDED = (
    r"(?i)^P?(?:(?<days>[0-9]+) ?d(?:ays?)?,? ?)?T?(?:(?<hours>[0-9.]+) ?h(?:(?:ou)?rs?)?,? ?)?"
    r"(?:(?<minutes>[0-9.]+) ?m(?:in(?:ute)?s?)?,? ?)?(?:(?<seconds>[0-9.]+) ?s(?:ec(?:ond)?s?)?)?$"
)
_NAMED = r"\b(duration|elapsed|length|runtime|lap|pace|split|spent|taken)\b"
_IN_HOURS = r"\b(hours?|hrs?|h|hh mm)\b"
_IN_MINUTES = r"\b(minutes|mins|mm? ss)\b"
_BRIEF = r"\b(min|lap|pace|split|song|track|call)\b"


class Durations(Numbers):
    def accept(self, entries: Entries) -> Typed | Declined:
        if entries.are_plain_numbers:
            return Declined("its cells are bare numbers")
        if _are_worded(entries):
            return self.read(entries, None)
        if not entries.mostly_match(_PARTS, scales=False):
            return Declined("too few of its cells are written as 1:02:30")
        parts = _parts(entries)
        past_a_day = parts["days"].count() or (parts["first"] > 24).any() or parts["minus"].any()
        # A workbook's times of day come as 08:30:00, and its durations as 8:30:00.
        declared = entries.context.cells.spreadsheet and entries.matching(r"^\d:\d\d:").any()
        named = re.search(_NAMED, entries.words)
        if not (past_a_day or declared or named or _short_form(entries) == MINUTES_FIRST):
            return Declined("its cells may be times of day")
        return self.read(entries, None)

    def owns(self, column: Column) -> bool:
        return column.meaning == "duration"

    def read(self, entries: Entries, settled: Column | None) -> Typed:
        if settled and entries.cells.dtype == pl.Duration:
            return Typed(
                settled, entries.cells.dt.total_microseconds().rename(entries.name) / 3.6e9
            )
        form = settled.date_format if settled else _short_form(entries)
        hours = _hours(_parts(entries), minutes_first=form == MINUTES_FIRST)
        hours = hours.fill_null(_worded_hours(entries.text))
        typed = with_span(entries.typed("number", hours, units=("hours",), date_format=form))
        if settled:
            return typed._replace(column=settled)
        typed = typed._replace(column=replace(typed.column, meaning="duration"))
        return noting_a_guess(entries, typed, minutes_first=form == MINUTES_FIRST)


def _are_worded(entries: Entries) -> bool:
    """It takes a cell with two units, as 5m alone may be metres."""
    if entries.seldom(lambda text: text.str.contains(_WORDED)):
        return False
    worded = entries.matching(_WORDED) & entries.matching(r"\d")
    return (worded & entries.matching(r"\d ?\pL\D*\d")).any() and entries.mostly(worded)


def noting_a_guess(entries: Entries, typed: Typed, *, minutes_first: bool) -> Typed:
    """With a finding, if each cell is written as 18:10 and nothing tells what its parts are."""
    bare = entries.matching(r"^-?[0-9]+:[0-9]{2}$")
    telling = entries.matching(r":.*[:.]|:\d+ ?[aApP]")
    if _stated_form(entries) or telling.any() or not bare.any():
        return typed
    readings = ["hours and minutes", "minutes and seconds"]
    taken, other = reversed(readings) if minutes_first else readings
    message = (
        f"{entries.place} is read as {taken}: {entries.examples(bare, 1)}. For {other}, give "
        f"{option.date_format(HOURS_FIRST if minutes_first else MINUTES_FIRST)}."
    )
    return typed.noting("ambiguous_times", message)


def _stated_form(entries: Entries) -> str | None:
    """Return the format that `date_format` or the column's name states, if either does."""
    if (given := entries.context.options.date_format) in (MINUTES_FIRST, HOURS_FIRST):
        return given
    if re.search(_IN_HOURS, entries.words):
        return HOURS_FIRST
    return MINUTES_FIRST if re.search(_IN_MINUTES, entries.words) else None


def _parts(entries: Entries) -> pl.DataFrame:
    parts = entries.text.str.extract_groups(_PARTS).struct.unnest()
    return parts.select(pl.col("minus").is_not_null(), pl.exclude("minus").cast(pl.Float64))


def _short_form(entries: Entries) -> str:
    """A stopwatch leaves out the hours while they are zero, and a clock the seconds."""
    if stated := _stated_form(entries):
        return stated
    parts = _parts(entries).drop_nulls("first")
    short, long = parts.filter(pl.col("third").is_null()), parts.drop_nulls("third")
    if short.is_empty():  # a later 45:00 among races of an hour, or a later 7:30 among shifts
        is_brief = re.search(_NAMED, entries.words) and (long["first"] < 3).all()
        return MINUTES_FIRST if is_brief else HOURS_FIRST
    if long.is_empty():
        named = re.search(_NAMED, entries.words) and re.search(_BRIEF, entries.words)
        stopwatch = (named or (short["first"] > 24).any()) and (short["first"] < 60).all()
        return MINUTES_FIRST if stopwatch or short["fraction"].count() else HOURS_FIRST
    beyond = (short["first"] > long["first"].max()).sum()
    is_clock = (short["first"] <= 24).all() and (long["first"] >= 5).any()
    return MINUTES_FIRST if 2 * beyond > short.height and not is_clock else HOURS_FIRST


def _worded_hours(text: pl.Series) -> pl.Series:
    parts = text.str.extract_groups(_WORDED).struct.unnest().cast(pl.Float64, strict=False)
    hours = parts.with_columns(
        pl.col("days") * 24, pl.col("minutes") / 60, pl.col("seconds") / 3600
    )
    given = pl.any_horizontal(pl.all().is_not_null())
    return hours.select(pl.when(given).then(pl.sum_horizontal(pl.all()))).to_series()


def _hours(parts: pl.DataFrame, *, minutes_first: bool) -> pl.Series:
    first, second, third, fraction = map(pl.col, ("first", "second", "third", "fraction"))
    short = (60 * first + second + fraction.fill_null(0)) * (1 if minutes_first else 60)
    seconds = (3600 * first + 60 * second + third + fraction.fill_null(0)).fill_null(short)
    sign, days = 1 - 2 * pl.col("minus").cast(pl.Float64), pl.col("days")
    # In Python's "-1 day, 23:00:00" the sign is the days' alone.
    hours = (sign * 24 * days + seconds / 3600).fill_null(sign * seconds / 3600)
    return parts.select(hours).to_series()
