"""Dates: settle the order of day and month, the century and the clock, and name the bad cells."""

from dataclasses import replace
from typing import cast

import polars as pl

from glassfit.core.diagnostics import GlassfitError
from glassfit.core.remedies import option
from glassfit.tables.cells import nulled
from glassfit.tables.columns.converter import Converter
from glassfit.tables.columns.entries import Declined, Entries, Typed
from glassfit.tables.columns.later import ChosenReading, Rivals
from glassfit.tables.columns.temporal import centuries
from glassfit.tables.spellings import dates
from glassfit.tables.spellings.dates import DAY_FIRST, MONTH_FIRST
from glassfit.tables.spellings.readings import Readings
from glassfit.tables.table import Clock, Column

_SEPARATOR = r"^\D*\d\d?([-/.]) ?\d\d?[-/.]"
_DOTTED = r"^\d+\. ?\d+\."
_REMEDY = f"Give {option.date_format(DAY_FIRST)} or {option.date_format(MONTH_FIRST)}."


class Dates(Converter):
    kind = "date"
    needs_digits = True

    def accept(self, entries: Entries) -> Typed | Declined:
        seldom = entries.seldom(lambda text: dates.read(text, utc=False).readable)
        if not seldom and entries.mostly_match(r"\d\D+\d|\pL\W+\d{4}|\d{4}\W\pL", scales=False):
            found = dates.read(entries.text, utc=False)
            if entries.mostly(found.readable, scales=False):
                return _spelled(entries, found, None)
        return Declined("too few of its cells are dates")

    def read(self, entries: Entries, settled: Column | None) -> Typed:
        utc = settled is not None and settled.clock == "utc"
        if entries.cells.dtype in (pl.Date, pl.Datetime) and not entries.codes:
            values = dates.as_datetimes(entries.cells, utc=utc).rename(entries.name)
            typed = Typed(settled or _declared(entries, values), values)
        else:
            typed = _spelled(entries, dates.read(entries.text, utc=utc), settled)
        if settled is None:
            return typed
        form = typed.column.date_format or settled.date_format
        typed = typed._replace(column=replace(settled, date_format=form))
        return _warned_of_utc(entries, typed) if settled.clock == "local" else typed


class DeclaredDates(Dates):
    """Dates by the column's type, or by `date_format`, which holds even for numbers."""

    needs_digits = False

    def accept(self, entries: Entries) -> Typed | Declined:
        declared = entries.cells.dtype in (pl.Date, pl.Datetime) and entries.cells.count() > 0
        if not declared and (form := entries.context.options.calendar_format):
            years = dates.with_format(entries.text, form).dt.year()  # or 1234 would fit %Y
            declared = entries.mostly(years.is_between(1600, 2400).fill_null(False), scales=False)
        return self.read(entries, None) if declared else Declined("no type or format says so")


def _declared(entries: Entries, values: pl.Series) -> Column:
    ticks = values.to_physical()  # Python's own dates end in the year 9999
    ends = pl.Series([ticks.min(), ticks.max()], dtype=pl.Int64).cast(dates.DATETIME)
    _, last_year = centuries.placed(entries, ends, pl.Series([False, False]), None)
    return _with_clock(entries, Column(entries.name, "date", last_year=last_year))


def _with_clock(entries: Entries, column: Column) -> Column:
    clock = _clock(entries)
    return replace(column, clock=clock, zone=_zone(entries) if clock == "local" else None)


def _zone(entries: Entries) -> str | None:
    """The zone of the column's type, or the offset that all its cells are written with."""
    if isinstance(entries.cells.dtype, pl.Datetime):
        return entries.cells.dtype.time_zone
    zoned = entries.text.filter(entries.matching(dates.ZONED))
    offsets = zoned.str.extract(r"([-+]\d\d(:?\d\d)?)$").fill_null("+00").unique()
    written = {f"{offset[:3]}:{offset[3:].lstrip(':') or '00'}" for offset in offsets}
    return written.pop() if len(written) == 1 else None


def _clock(entries: Entries) -> Clock:
    if entries.cells.dtype.is_temporal():
        zone = getattr(entries.cells.dtype, "time_zone", None)
        return "plain" if zone is None else "utc" if zone == "UTC" else "local"
    if not (zoned := entries.matching(dates.ZONED)).any():
        return "plain"
    return "local" if (zoned & ~entries.matching(dates.IN_UTC)).any() else "utc"


def _warned_of_utc(entries: Entries, typed: Typed) -> Typed:
    """The model knows local hours, and a time in UTC does not say which place's those are."""
    if entries.cells.dtype.is_temporal():
        rows = typed.values.is_not_null() & (_clock(entries) == "utc")
    else:  # +00:00 may be London's winter
        rows = entries.spread(entries.matching(r"\d ?(Z|UTC)$")).fill_null(False)
    return typed.cautioning(entries.quoting(rows) + " is in UTC, but training had local times")


def _spelled(entries: Entries, found: Readings, settled: Column | None) -> Typed:
    given = entries.context.options.calendar_format
    form = given or (settled.date_format if settled else None)
    if form and (given or form not in found.under):
        values = dates.with_format(entries.text, form, utc=bool(settled and settled.clock == "utc"))
        if values.count() > 0 or not found.readable.any():
            short = _short_years(entries).zip_with(
                values.is_null(), values.is_not_null() & ("%y" in form)
            )
            rest = found.under[dates.order_of(form) or DAY_FIRST].set(found.ambiguous, None)
            return _typed(entries, values.fill_null(rest), short, form, settled)
    short = _short_years(entries)
    if settled and not given and dates.order_of(form) and found.ambiguous.any():
        values, rivals = _in_light_of(entries, found, settled)
        typed = _typed(entries, values, short, found.likelier or dates.order_of(form), settled)
        rivals, _ = centuries.placed(entries, rivals, short, settled)
        return entries.doubting(typed, entries.spread(rivals), _REMEDY)
    order = dates.order_of(given) or _order(entries, found, form)
    typed = _typed(entries, found.under[order or DAY_FIRST], short, order, settled)
    if not settled or given or not found.ambiguous.any():
        return typed
    # Training showed no order, so other cells have decided, unless points put the day first.
    borrowed = found.ambiguous & ~(entries.matching(_DOTTED) & (order == DAY_FIRST))
    swapped = found.under[MONTH_FIRST if order == DAY_FIRST else DAY_FIRST]
    rivals, _ = centuries.placed(entries, nulled(swapped, ~borrowed), short, settled)
    return entries.doubting(typed, entries.spread(rivals), _REMEDY)


def _short_years(entries: Entries) -> pl.Series:
    others = ~entries.matching("^[0-9]{4}")  # a far quicker pattern to compile
    return entries.matching(dates.SHORT_YEAR) if (others & entries.given).any() else others & False


def _in_light_of(entries: Entries, found: Readings, settled: Column) -> ChosenReading:
    """Later dates lie past the training range, so that decides nothing here."""
    order = dates.order_of(settled.date_format) or DAY_FIRST
    same, swapped = (
        found.under[order],
        found.under[DAY_FIRST if order != DAY_FIRST else MONTH_FIRST],
    )
    marks = entries.text.str.extract(_SEPARATOR).fill_null("")
    dotted = marks == "."  # points put the day first, wherever they are the custom
    if settled.separator:
        trusted = (marks == settled.separator) | (dotted & (order == DAY_FIRST))
        turned = dotted & ~trusted & found.ambiguous
        same, swapped = swapped.zip_with(turned, same), same.zip_with(turned, swapped)
    else:
        trusted = ~dotted | (order == DAY_FIRST)
    shown = found.likelier or (None if trusted.all() else entries.context.date_order)
    choice = Rivals(same, swapped).chosen(None, found.under[shown] if shown else None, trusted)
    return choice._replace(
        values=choice.values.zip_with(found.ambiguous, found.under[shown or order])
    )


def _typed(
    entries: Entries, values: pl.Series, short: pl.Series, form: str | None, settled: Column | None
) -> Typed:
    placed, last_year = centuries.placed(entries, values, short, settled)
    moved = (placed != values).fill_null(False)
    if placed.has_nulls():  # a spreadsheet shows a date as a number when it loses its format
        placed = placed.fill_null(dates.from_numbers(entries.text.cast(pl.Float64, strict=False)))
    typed = entries.typed("date", placed, date_format=form, last_year=last_year)
    if settled:
        return typed
    separator = entries.text.str.extract(_SEPARATOR).drop_nulls().mode().min() if form else None
    column = _with_clock(entries, replace(typed.column, separator=cast(str | None, separator)))
    typed = typed._replace(column=column)
    if not moved.any():
        return typed
    message = (
        f"{entries.place} has years of two digits, such as {entries.examples(moved, 1)}. They are "
        f"read as {last_year - 99} to {last_year}. If that is wrong, write all four digits."
    )
    return typed.noting("short_years", message)


def _order(entries: Entries, found: Readings, settled: str | None) -> str | None:
    """From the column's own cells, the other columns, the points in 01.02.2024, or a day of 1."""
    if found.likelier or not found.ambiguous.any():
        return found.likelier or dates.order_of(settled)
    if order := entries.context.date_order:
        return order
    if entries.text.filter(found.ambiguous).str.contains(_DOTTED).all():
        return DAY_FIRST
    for order, values in found.under.items():  # months on end, not each January's first days
        months, years = (
            part.drop_nulls().n_unique() for part in (values.dt.month(), values.dt.year())
        )
        if (values.dt.day() == 1).all() and months >= 4 and years >= 2:
            return order
    raise GlassfitError(
        f"{entries.place} has {entries.examples(found.ambiguous, 1)}, and nothing shows whether "
        f"the day or the month comes first. {_REMEDY}"
    )
