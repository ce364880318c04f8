"""Read a column as dates: settle the order of day and month, and name its bad cells."""

import polars as pl

from glassfit.diagnostics import Finding, GlassfitError
from glassfit.tables.columns import dates
from glassfit.tables.columns.entries import Entries, Typed
from glassfit.tables.table import Column


def recognized(entries: Entries) -> Typed | None:
    """The column as dates, if all but a few of its cells are."""
    if not entries.mostly(
        entries.text.str.contains(r"\d\D+\d|\pL\W+\d{4}|\d{4}\W\pL").fill_null(False)
    ):
        return None
    found = dates.spellings(entries.text)
    return _spelled(entries, found, None) if entries.mostly(found.readable) else None


def in_given_format(entries: Entries) -> Typed | None:
    """The column as dates, if it is written as --date-format says."""
    form = entries.context.options.date_format
    if form is None:
        return None
    values = dates.with_format(entries.text, form)
    years = values.dt.year().is_between(1600, 2400).fill_null(False)  # or 1234 would fit %Y
    return converted(entries, None) if entries.mostly(years) else None


def from_numbers(entries: Entries, numbers: pl.Series) -> Typed | None:
    """A column that is called a date, and holds 20240131 or a spreadsheet's 45322."""
    values = dates.from_numbers(numbers)
    if values.count() < numbers.count():
        return None
    row = values.is_not_null().arg_true()[0]
    message = (
        f'"{entries.name}" is read as dates: {entries.cells[row]} is {values[row]:%Y-%m-%d}. '
        f'To keep the numbers, give --kind "{entries.name}=number".'
    )
    finding = Finding("numbers_as_dates", (entries.name,), message)
    return Typed(
        Column(entries.name, "date", missing=entries.gaps), values.rename(entries.name), (finding,)
    )


def converted(entries: Entries, settled: Column | None) -> Typed:
    """The column as dates, whatever it holds. `settled` is how an earlier file had it."""
    if entries.cells.dtype in (pl.Date, pl.Datetime) and not entries.codes:
        return Typed(
            Column(entries.name, "date"), dates.as_datetimes(entries.cells).rename(entries.name)
        )
    return _spelled(entries, dates.spellings(entries.text), settled)


def _spelled(entries: Entries, found: dates.Spellings, settled: Column | None) -> Typed:
    given = entries.context.options.date_format
    form = given or (settled.date_format if settled else None)
    if form and (given or form not in found.under):
        values = dates.with_format(entries.text, form)
        if values.count() > 0 or not found.readable.any():
            rest = found.under[dates.order_of(form) or dates.DAY_FIRST].set(found.ambiguous, None)
            column = Column(entries.name, "date", date_format=form, missing=entries.gaps)
            return entries.typed(column, _or_numbers(entries, values.fill_null(rest)))
    order = dates.order_of(given) or _order(entries, found, form)
    column = Column(entries.name, "date", date_format=order, missing=entries.gaps)
    return entries.typed(column, _or_numbers(entries, found.under[order or dates.DAY_FIRST]))


def _or_numbers(entries: Entries, values: pl.Series) -> pl.Series:
    """A spreadsheet shows a date as a number when the cell loses its format."""
    if not values.has_nulls():
        return values
    return values.fill_null(dates.from_numbers(entries.text.cast(pl.Float64, strict=False)))


def _order(entries: Entries, found: dates.Spellings, settled: str | None) -> str | None:
    """From the column's own cells, the model, the other columns, or the points in 01.02.2024."""
    if found.order or not found.ambiguous.any():
        return found.order or dates.order_of(settled)
    if order := dates.order_of(settled) or entries.context.date_order:
        return order
    if entries.text.filter(found.ambiguous).str.contains(r"^\d+\. ?\d+\.").all():
        return dates.DAY_FIRST
    raise GlassfitError(
        f"{entries.place} has {entries.examples(found.ambiguous, 1)}, and nothing shows whether "
        "the day or the month comes first. "
        f"Give --date-format {dates.DAY_FIRST} or {dates.MONTH_FIRST}."
    )
