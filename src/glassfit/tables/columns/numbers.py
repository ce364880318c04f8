"""Numbers: settle the decimal mark and the unit, and name the bad cells."""

from dataclasses import replace

import polars as pl

from glassfit.diagnostics import Finding, GlassfitError, quoted
from glassfit.tables.cells import as_text, means_no_value, nulled, trimmed
from glassfit.tables.columns.converter import Converter
from glassfit.tables.columns.entries import Declined, Entries, Typed
from glassfit.tables.spellings import levels, numbers
from glassfit.tables.table import Column


class Numbers(Converter):
    kind = "number"

    def accept(self, entries: Entries) -> Typed | Declined:
        typed = _plain(entries, None)
        if typed is None and entries.mostly(entries.matching(r"\d")):
            found = numbers.Spellings(entries.text)
            if entries.mostly(_usable(entries, found, None)) and not _has_answers(entries, found):
                typed = self._spelled(entries, found, None)
        return typed if typed and typed.values.count() else _declined(entries)

    def read(self, entries: Entries, settled: Column | None) -> Typed:
        typed = _plain(entries, settled)
        typed = typed or self._spelled(entries, numbers.Spellings(entries.text), settled)
        if settled is None:
            return typed
        marks = typed.column if typed.column.decimal or typed.column.thousands else settled
        column = replace(settled, decimal=marks.decimal, thousands=marks.thousands)
        return _in_settled_units(entries, typed, settled)._replace(column=column)

    def _spelled(self, entries: Entries, found: numbers.Spellings, settled: Column | None) -> Typed:
        usable, decimal = _usable(entries, found, settled), _decimal(entries, found, settled)
        values = found.under[decimal] if entries.context.options.decimal else found.values(decimal)
        digits = found.digits.filter(found.under[decimal].is_not_null())
        shown = {mark: mark for mark in ".," if digits.str.contains(mark, literal=True).any()}
        units = tuple(found.units.filter(usable).drop_nulls().unique().sort())
        typed = entries.typed(
            "number",
            self.completed(entries, nulled(values, ~usable), settled),
            decimal=shown.get(decimal),
            thousands=shown.get(numbers.OTHER_MARK[decimal]),
            units=units,
        )
        if len(units) > 1:
            message = f'"{entries.name}" mixes {quoted(units)}. Its numbers are read as they stand.'
            typed = typed.noting("mixed_units", message)
        return _finished(entries, typed)

    def completed(self, entries: Entries, values: pl.Series, settled: Column | None) -> pl.Series:
        """With the values of the cells that are written in some other way."""
        # A spreadsheet's own numbers come with a point, whatever was typed beside them as text.
        if entries.context.cells.spreadsheet:
            own = entries.text.cast(pl.Float64, strict=False)
            is_own = own.is_finite() & (as_text(own) == entries.text)
            values = own.zip_with(is_own.fill_null(False), values)
        if settled and settled.largest == 1:  # TRUE and FALSE, where there were 1 and 0
            values = values.fill_null(levels.answers(entries.text).cast(pl.Float64))
        return values


def _declined(entries: Entries) -> Declined:
    is_number = entries.matching(r"^[-+$€£]?[\d.,]*\d%?$")
    count = entries.count(is_number)
    if count == 0 or not 0 < entries.count(others := entries.given & ~is_number) <= count:
        return Declined("too few of its cells are numbers")
    remedy = f'To read those as missing, give --kind "{entries.name}=number"'
    reason = f"beside numbers it has {entries.examples(others, 3)}. {remedy}"
    return Declined(reason, "mixed_column")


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
        if not (means_no_value(levels.without(words, entries.codes))).all():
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
    fits = units.str.contains(numbers.SYMBOL).fill_null(True)
    if settled:
        return found.readable & (fits | units.is_in(list(settled.units)).fill_null(False))
    if 2 * entries.count(found.readable & ~fits) > entries.count(found.readable):
        fits = units.eq_missing(units.filter(~fits).mode().min())
    return found.readable & fits


def _has_answers(entries: Entries, found: numbers.Spellings) -> bool:
    """1, 0 and yes are answers, not numbers with a bad cell."""
    has_words = (entries.given & ~found.readable).any()
    return has_words and levels.is_yes_or_no(entries.text.filter(entries.given))


def _decimal(entries: Entries, found: numbers.Spellings, settled: Column | None) -> str:
    """From the option, the column's own cells, the other columns, the model, or the separator."""
    context = entries.context
    if shown := context.options.decimal or found.likelier:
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
    bare_in_sheet = entries.context.cells.spreadsheet and not now
    if then == ("%",) and bare_in_sheet and 20 * largest <= settled.largest:
        factor, reading = 100.0, "as fractions: 0.25 is 25%"
    elif now == ("%",) and not then and settled.largest <= 2:
        factor, reading = 0.01, "as fractions: 25% is 0.25"
    elif now and then and not set(now) <= set(then):
        factor = 1.0
        reading = f"as they stand, though they are in {quoted(now)}, not {quoted(then)}"
    else:
        return typed
    message = f"The numbers of {entries.place} are read {reading}."
    findings = (*typed.findings, Finding("other_units", (entries.name,), message))
    return Typed(typed.column, typed.values * factor, findings)
