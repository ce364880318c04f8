"""Dates: settle the order of day and month, and name the bad cells."""

from dataclasses import replace

import polars as pl

from glassfit.diagnostics import GlassfitError
from glassfit.tables.columns.converter import Converter
from glassfit.tables.columns.entries import Declined, Entries, Typed
from glassfit.tables.spellings import dates
from glassfit.tables.spellings.readings import Readings
from glassfit.tables.table import Column


class Dates(Converter):
    kind = "date"

    def accept(self, entries: Entries) -> Typed | Declined:
        shaped = entries.matching(r"\d\D+\d|\pL\W+\d{4}|\d{4}\W\pL")
        if entries.mostly(shaped) and entries.mostly((found := dates.read(entries.text)).readable):
            return _spelled(entries, found, None)
        return Declined("too few of its cells are dates")

    def read(self, entries: Entries, settled: Column | None) -> Typed:
        if entries.cells.dtype in (pl.Date, pl.Datetime) and not entries.codes:
            values = dates.as_datetimes(entries.cells).rename(entries.name)
            return Typed(settled or Column(entries.name, "date"), values)
        typed = _spelled(entries, dates.read(entries.text), settled)
        if settled is None:
            return typed
        form = typed.column.date_format or settled.date_format
        return typed._replace(column=replace(settled, date_format=form))


class DeclaredDates(Dates):
    """By the column's type or by --date-format, which holds even for what looks like numbers."""

    def accept(self, entries: Entries) -> Typed | Declined:
        declared = entries.cells.dtype in (pl.Date, pl.Datetime) and entries.cells.count() > 0
        if not declared and (form := entries.context.options.date_format):
            years = dates.with_format(entries.text, form).dt.year()  # or 1234 would fit %Y
            declared = entries.mostly(years.is_between(1600, 2400).fill_null(False))
        return self.read(entries, None) if declared else Declined("no type or format says so")


def _spelled(entries: Entries, found: Readings, settled: Column | None) -> Typed:
    given = entries.context.options.date_format
    form = given or (settled.date_format if settled else None)
    if form and (given or form not in found.under):
        values = dates.with_format(entries.text, form)
        if values.count() > 0 or not found.readable.any():
            rest = found.under[dates.order_of(form) or dates.DAY_FIRST].set(found.ambiguous, None)
            return _typed(entries, values.fill_null(rest), form)
    order = dates.order_of(given) or _order(entries, found, form)
    return _typed(entries, found.under[order or dates.DAY_FIRST], order)


def _typed(entries: Entries, values: pl.Series, form: str | None) -> Typed:
    if values.has_nulls():  # a spreadsheet shows a date as a number when it loses its format
        values = values.fill_null(dates.from_numbers(entries.text.cast(pl.Float64, strict=False)))
    return entries.typed("date", values, date_format=form)


def _order(entries: Entries, found: Readings, settled: str | None) -> str | None:
    """From the column's own cells, the model, the other columns, or the points in 01.02.2024."""
    if found.likelier or not found.ambiguous.any():
        return found.likelier or dates.order_of(settled)
    if order := dates.order_of(settled) or entries.context.date_order:
        return order
    if entries.text.filter(found.ambiguous).str.contains(r"^\d+\. ?\d+\.").all():
        return dates.DAY_FIRST
    raise GlassfitError(
        f"{entries.place} has {entries.examples(found.ambiguous, 1)}, and nothing shows whether "
        "the day or the month comes first. "
        f"Give --date-format {dates.DAY_FIRST} or {dates.MONTH_FIRST}."
    )
