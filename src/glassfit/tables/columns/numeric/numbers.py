"""Numbers: settle the decimal mark and the unit, and name the bad cells."""

import math
from dataclasses import replace

import polars as pl

from glassfit.core.diagnostics import GlassfitError, quoted
from glassfit.core.remedies import option
from glassfit.tables.cells import as_text, has_any, means_no_value, nulled, trimmed
from glassfit.tables.columns.converter import Converter
from glassfit.tables.columns.entries import Declined, Entries, Typed
from glassfit.tables.columns.later import ChosenReading, Rivals
from glassfit.tables.columns.numeric.units import in_settled_units
from glassfit.tables.spellings import levels, numbers
from glassfit.tables.table import Column

_REMEDY = f"Give {option.decimal('.')} or {option.decimal(',')}."
_BARE = r"^[-+$€£]?[\d.,]*\d%?$"
_TOO_FEW = Declined("too few of its cells are numbers")
_POINTS_PER_SLIP = 20  # a column that has decimal commas shows them in more of its cells


class Numbers(Converter):
    kind = "number"
    needs_digits = True

    def accept(self, entries: Entries) -> Typed | Declined:
        typed = _plain(entries, None)
        if typed is None and _may_be_spelled(entries):
            found = numbers.Spellings(entries.text)
            if entries.mostly(_usable(entries, found, None)) and not _has_answers(entries, found):
                typed = self._spelled(entries, found, None)
        return typed if typed and typed.values.count() else _declined(entries)

    def read(self, entries: Entries, settled: Column | None) -> Typed:
        typed = _plain(entries, settled)
        typed = typed or self._spelled(entries, numbers.Spellings(entries.text), settled)
        if settled is None:
            return typed
        return in_settled_units(entries, typed, settled)._replace(column=settled)

    def _spelled(self, entries: Entries, found: numbers.Spellings, settled: Column | None) -> Typed:
        usable, given, rivals = (
            _usable(entries, found, settled),
            entries.context.options.decimal,
            None,
        )
        if settled and not given and found.ambiguous.any():
            decimal = settled.decimal or "."
            values, rivals = _in_light_of(entries, found, settled)
        else:
            decimal = _decimal(entries, found)
            values = found.under[decimal] if given else found.values(decimal)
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
        typed = _finished(entries, typed, settled)
        if rivals is None:
            return typed
        rivals = entries.spread(nulled(rivals, ~usable | _own_numbers(entries).is_not_null()))
        return entries.doubting(typed, nulled(rivals, typed.values.is_null()), _REMEDY)

    def completed(self, entries: Entries, values: pl.Series, settled: Column | None) -> pl.Series:
        """Fill in the values of the cells that are written in some other way."""
        values = _own_numbers(entries).fill_null(values)
        if _may_be_flags(entries, settled):
            values = values.fill_null(levels.answers(entries.text).cast(pl.Float64))
        return values


def _may_be_spelled(entries: Entries) -> bool:
    seldom = entries.seldom(lambda text: numbers.Spellings(text).readable)
    return not seldom and entries.mostly_match(r"\d")


def _may_be_flags(entries: Entries, settled: Column | None) -> bool:
    """Whether TRUE and FALSE are 1 and 0: where those were, or where numbers are asked for."""
    if settled:
        return settled.largest in (0, 1)
    return entries.asked == "number" and bool(
        levels.answers(entries.text).count() == entries.given.sum()
    )


def _own_numbers(entries: Entries) -> pl.Series:
    """A spreadsheet's own numbers come with a point, whatever was typed beside them as text."""
    own = entries.text.cast(pl.Float64, strict=False)
    if not entries.context.cells.spreadsheet:
        return own.clear(len(own))
    return nulled(own, ~(own.is_finite() & (as_text(own) == entries.text)))


def _declined(entries: Entries) -> Declined:
    if entries.seldom(lambda text: text.str.contains(_BARE)):
        return _TOO_FEW
    is_number = entries.matching(_BARE)
    count = entries.count(is_number)
    if count == 0 or not 0 < entries.count(others := entries.given & ~is_number) <= count:
        return _TOO_FEW
    remedy = f"To read those as missing, give {option.kinds({entries.name: 'number'})}"
    reason = f"beside numbers it has {entries.examples(others, 3)}. {remedy}"
    return Declined(reason, "mixed_column")


def _plain(entries: Entries, settled: Column | None) -> Typed | None:
    """The quick way, for cells that Polars reads as they stand."""
    cells, values = entries.cells, entries.context.floats.get(entries.cells.name)
    if values is None or 2 * values.count() < cells.count():
        return None
    has_point = cells.dtype == pl.String and not entries.are_digits and has_any(cells, r"\.")
    if has_point and not _point_is_decimal(entries, settled):
        return None
    words = pl.Series(dtype=pl.String)
    if values.count() < cells.count() or not math.isfinite(values.sum()):
        finite = values.is_finite()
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
    return _finished(entries, Typed(column, values.rename(entries.name)), settled)


def _point_is_decimal(entries: Entries, settled: Column | None) -> bool:
    context = entries.context
    if context.cells.spreadsheet or context.options.decimal:
        return context.cells.spreadsheet or context.options.decimal == "."
    if settled and not _has_points_as_ever(entries, settled):
        return not entries.cells.str.contains(r"^[-+]?[1-9]\d{0,2}\.\d{3}$").any()
    return context.decimal == "." if context.decimal else context.cells.separator != ";"


def _has_points_as_ever(entries: Entries, settled: Column) -> bool:
    """Whether neither the training column nor the kind of file speaks against a decimal point."""
    in_training = settled.decimal != "," and settled.thousands != "."
    return in_training and entries.context.cells.separator != ";"


def _finished(entries: Entries, typed: Typed, settled: Column | None) -> Typed:
    """A code such as -200 also matches -200,0."""
    values = typed.values
    if entries.codes:
        codes = numbers.loosely(pl.Series(entries.codes, dtype=pl.String)).drop_nulls()
        values = nulled(values, values.is_in(codes.implode()))
    typed = typed._replace(values=values)
    return typed if settled else with_span(typed)  # a later file's range is of no use


def with_span(typed: Typed) -> Typed:
    low, high = typed.values.min(), typed.values.max()
    if not (isinstance(low, float) and isinstance(high, float)):
        return typed
    column = replace(typed.column, largest=max(abs(low), abs(high)), span=(low, high))
    return typed._replace(column=column)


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


def _decimal(entries: Entries, found: numbers.Spellings) -> str:
    """From the option, the column's own cells, the other columns, or the separator."""
    context = entries.context
    if context.options.decimal:
        return context.options.decimal
    if found.likelier:
        return "." if _commas_are_slips(entries, found) else found.likelier
    if not found.ambiguous.any():
        return "."
    if shown := _shown_by_others(entries):
        return shown
    mark = "," if found.digits.filter(found.ambiguous).str.contains(",").any() else "."
    separator = context.cells.separator
    if (
        separator == ","
        or found.units.is_in(["$", "£"]).any()
        or (mark == "." and separator != ";")
    ):
        return "."
    raise GlassfitError(
        f"{entries.place} has {entries.examples(found.ambiguous, 1)}, and nothing shows whether "
        f'that "{mark}" is a decimal mark or parts thousands. {_REMEDY}'
    )


def _commas_are_slips(entries: Entries, found: numbers.Spellings) -> bool:
    """One 2,5 among many such as 1.234 and 3.017 does not make them a thousand times as large."""
    commas = found.readable & found.under["."].is_null()
    pointed = found.ambiguous & entries.matching(r"\.")
    if not 0 < _POINTS_PER_SLIP * entries.count(commas) <= entries.count(pointed):
        return False
    sizes, slips = found.under["."].filter(pointed).abs(), found.under[","].filter(commas).abs()
    return bool((slips <= 2 * sizes.top_k(1).item()).all())


def _in_light_of(entries: Entries, found: numbers.Spellings, settled: Column) -> ChosenReading:
    """A cell is trusted if its mark has the job that it had in training, and has in such files."""
    context = entries.context
    custom = {",": ".", ";": ","}.get(context.cells.separator or "")
    habit = settled.decimal or numbers.OTHER_MARK.get(settled.thousands or "")
    mark = found.digits.str.extract("([.,])")
    known = mark.is_in([m for m in (settled.decimal, settled.thousands) if m]).fill_null(False)
    usual = found.values(habit or ".").zip_with(known, found.values(custom or "."))
    other = found.values(",").zip_with(
        (usual == found.values(".")).fill_null(False), found.values(".")
    )
    trusted = known & (custom in (None, habit))
    if _has_points_as_ever(entries, settled):
        trusted |= (mark == ".").fill_null(False)
    shown = found.likelier or _shown_by_others(entries)
    rivals = Rivals(usual, other)
    fits = rivals.fitting(settled, below=10, above=10)
    return rivals.chosen(fits, found.values(shown) if shown else None, trusted)


def _shown_by_others(entries: Entries) -> str | None:
    """A spreadsheet's text has nothing to learn from the commas in other text."""
    decimal = entries.context.decimal
    return None if decimal == "," and entries.context.cells.spreadsheet else decimal
