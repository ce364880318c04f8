"""Read a column as numbers: settle its decimal mark and its unit, and name its bad cells."""

from dataclasses import replace

import polars as pl

from glassfit.diagnostics import Finding, GlassfitError, quoted
from glassfit.tables.cells import as_text, means_no_value, nulled, trimmed
from glassfit.tables.columns import categories, numbers
from glassfit.tables.columns.entries import Entries, Typed
from glassfit.tables.table import Column

HOURS = "hours"
_MOST_CLOCK_LEVELS = 48  # a few times of day serve a model better as categories


def recognized(entries: Entries) -> Typed | None:
    """The column as numbers, if all but a few of its cells are."""
    if plain := _plain(entries, None):
        return plain
    if not entries.mostly(entries.text.str.contains(r"\d").fill_null(False)):
        return None
    found = numbers.spellings(entries.text)
    if entries.mostly(_usable(entries, found, None)) and not _has_answers(entries, found):
        return _spelled(entries, found, None)
    if len(entries.text) > _MOST_CLOCK_LEVELS:
        hours = numbers.clock_hours(entries.text)
        if entries.mostly(hours.is_not_null()):
            return entries.typed(
                Column(entries.name, "number", units=(HOURS,), missing=entries.gaps), hours
            )
    return None


def converted(entries: Entries, settled: Column | None) -> Typed:
    """The column as numbers, whatever it holds. `settled` is how an earlier file had it."""
    typed = _plain(entries, settled) or _spelled(entries, numbers.spellings(entries.text), settled)
    return _in_settled_units(entries, typed, settled) if settled else typed


def _plain(entries: Entries, settled: Column | None) -> Typed | None:
    """The quick way, for cells that Polars reads as they stand."""
    cells, values = entries.cells, entries.context.floats.get(entries.cells.name)
    if values is None or 2 * values.count() < cells.count():
        return None
    has_point = cells.dtype == pl.String and any(
        part.str.contains(".", literal=True).any() for part in (cells.head(100), cells)
    )
    if has_point and not _point_is_decimal(entries, settled):
        return None
    words = pl.Series(dtype=pl.String)
    if (finite := values.is_finite()).sum() < cells.count():
        words = trimmed(cells.filter(~finite.fill_null(False)).unique().cast(pl.String))
        if not (means_no_value(categories.without(words, entries.codes))).all():
            return None
        values = nulled(values, ~finite)
    column = Column(
        entries.name,
        "number",
        decimal="." if has_point else None,
        missing=entries.with_codes(words if cells.dtype == pl.String else words.clear()),
    )
    return _finished(entries, Typed(column, values.rename(entries.name)))


def _point_is_decimal(entries: Entries, settled: Column | None) -> bool:
    context = entries.context
    if context.cells.spreadsheet or context.options.decimal:
        return context.cells.spreadsheet or context.options.decimal == "."
    if context.decimal:
        return context.decimal == "."
    return context.cells.separator != ";" and not (settled and settled.thousands == ".")


def _spelled(entries: Entries, found: numbers.Spellings, settled: Column | None) -> Typed:
    usable, decimal = _usable(entries, found, settled), _decimal(entries, found, settled)
    values = found.under[decimal] if entries.context.options.decimal else found.values(decimal)
    values = _with_other_spellings(entries, nulled(values, ~usable), settled)
    digits = found.digits.filter(found.under[decimal].is_not_null())
    shown = {mark: mark for mark in ".," if digits.str.contains(mark, literal=True).any()}
    column = Column(
        entries.name,
        "number",
        decimal=shown.get(decimal),
        thousands=shown.get(numbers.OTHER_MARK[decimal]),
        units=tuple(found.units.filter(usable).drop_nulls().unique().sort()),
        missing=entries.gaps,
    )
    return _finished(entries, entries.typed(column, values, *_mixed_units(column)))


def _with_other_spellings(entries: Entries, values: pl.Series, settled: Column | None) -> pl.Series:
    # A spreadsheet's own numbers come with a point, whatever was typed beside them as text.
    if entries.context.cells.spreadsheet:
        own = entries.text.cast(pl.Float64, strict=False)
        is_own = own.is_finite() & (as_text(own) == entries.text)
        values = own.zip_with(is_own.fill_null(False), values)
    if settled and settled.largest == 1:  # TRUE and FALSE, where there were 1 and 0
        values = values.fill_null(categories.answers(entries.text).cast(pl.Float64))
    if settled and HOURS in settled.units:
        values = values.fill_null(numbers.clock_hours(entries.text))
    return values


def _mixed_units(column: Column) -> list[Finding]:
    message = f'"{column.name}" mixes {quoted(column.units)}. Its numbers are read as they stand.'
    return [Finding("mixed_units", (column.name,), message)] if len(column.units) > 1 else []


def _finished(entries: Entries, typed: Typed) -> Typed:
    """A code such as -200 also matches -200,0."""
    values = typed.values
    if entries.codes:
        codes = numbers.loosely(pl.Series(entries.codes, dtype=pl.String)).drop_nulls()
        values = nulled(values, values.is_in(codes.implode()))
    ends = [abs(end) for end in (values.min(), values.max()) if isinstance(end, float)]
    return Typed(replace(typed.column, largest=max(ends, default=None)), values, typed.findings)


def _usable(entries: Entries, found: numbers.Spellings, settled: Column | None) -> pl.Series:
    """Which cells are numbers in the column's unit: "5k" is not one among 500 and 700."""
    units = found.units
    fits = numbers.is_symbol(units).fill_null(True)
    if settled:
        return found.readable & (fits | units.is_in(list(settled.units)).fill_null(False))
    if 2 * entries.count(found.readable & ~fits) > entries.count(found.readable):
        fits = units.eq_missing(units.filter(~fits).mode().min())
    return found.readable & fits


def _has_answers(entries: Entries, found: numbers.Spellings) -> bool:
    """1, 0 and yes are answers, not numbers with a bad cell."""
    has_words = (entries.given & ~found.readable).any()
    return has_words and categories.is_yes_or_no(entries.text.filter(entries.given))


def _decimal(entries: Entries, found: numbers.Spellings, settled: Column | None) -> str:
    """From the option, the column's own cells, the other columns, the model, or the separator."""
    context = entries.context
    if shown := context.options.decimal or found.decimal:
        return shown
    if not found.ambiguous.any():
        return "."
    mark = "," if found.digits.filter(found.ambiguous).str.contains(",").any() else "."
    separator = context.cells.separator
    if context.decimal and (context.decimal == "." or not context.cells.spreadsheet):
        return context.decimal
    if settled and settled.decimal == mark:
        return mark
    if separator == "," or found.units.is_in(["$", "£"]).any():
        return "."
    if settled and settled.thousands == mark:
        return numbers.OTHER_MARK[mark]
    if settled:
        return mark if separator == ";" else "."
    if mark == "." and separator != ";":
        return "."
    raise GlassfitError(
        f"{entries.place} has {entries.examples(found.ambiguous, 1)}, and nothing shows whether "
        f'that "{mark}" is a decimal mark or parts thousands. Give --decimal "." or --decimal ",".'
    )


def _in_settled_units(entries: Entries, typed: Typed, settled: Column) -> Typed:
    """25% is read as 25, but a spreadsheet keeps it as 0.25."""
    now, then, largest = typed.column.units, settled.units, typed.column.largest
    if largest is None or now == then or settled.largest is None:
        return typed
    if (
        then == ("%",)
        and not now
        and entries.context.cells.spreadsheet
        and 20 * largest <= settled.largest
    ):
        factor, reading = 100.0, "as fractions: 0.25 is 25%"
    elif now == ("%",) and not then and settled.largest <= 2:
        factor, reading = 0.01, "as fractions: 25% is 0.25"
    elif now and then and not set(now) <= set(then):
        factor, reading = (
            1.0,
            f"as they stand, though they are in {quoted(now)}, not {quoted(then)}",
        )
    else:
        return typed
    message = f"The numbers of {entries.place} are read {reading}."
    findings = (*typed.findings, Finding("other_units", (entries.name,), message))
    return Typed(typed.column, typed.values * factor, findings)
