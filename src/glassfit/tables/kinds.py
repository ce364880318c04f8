"""Decide each column's kind from all its rows, or read it as a kind that is already settled."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from glassfit.diagnostics import Finding, quoted
from glassfit.tables import categories, date_columns, identifiers, number_columns
from glassfit.tables.entries import Entries, Typed
from glassfit.tables.table import Column


def as_settled(entries: Entries, column: Column) -> Typed:
    """The values of a later file's column. Only how its cells are written may differ."""
    if column.kind == "number":
        typed = number_columns.converted(entries, column)
    elif column.kind == "date":
        typed = date_columns.converted(entries, column)
    elif column.kind == "category":
        return Typed(column, entries.spread(categories.matched(entries.text, column.levels)))
    else:
        return Typed(column, entries.spread(entries.text))
    now = typed.column
    habits = replace(column, date_format=now.date_format or column.date_format)
    if now.decimal or now.thousands:
        habits = replace(habits, decimal=now.decimal, thousands=now.thousands)
    return typed._replace(column=habits)


def as_values(entries: Entries, asked: str | None) -> Typed | None:
    """The column as numbers or dates, if it was `asked` to be that or nearly all its cells are."""
    if asked == "number":
        return number_columns.converted(entries, None)
    if asked == "date":
        return date_columns.converted(entries, None)
    if asked or entries.cells.dtype in (pl.Categorical, pl.Enum, pl.Boolean):
        return None
    if entries.cells.dtype in (pl.Date, pl.Datetime):
        return date_columns.recognized(entries)
    typed = date_columns.in_given_format(entries) or number_columns.recognized(entries)
    if typed is None:
        return date_columns.recognized(entries)
    if typed.values.count() == 0:
        return None
    if typed.column.kind == "number" and identifiers.names_a_date(entries.name):
        return date_columns.from_numbers(entries, typed.values) or typed
    return typed


def as_labels_if_so(entries: Entries, typed: Typed, place: int, kept: bool) -> Typed:
    """Whole numbers that are ids or codes, as such. Other numbers, as they are."""
    cells = entries.context.cells
    unnamed = entries.name == "column_1" and not cells.headerless
    kind = identifiers.kind_of_numbers(
        entries.cells, typed.values, place, cells.frame.width, unnamed
    )
    if kind == "id" and kept:
        exact = (typed.column.largest or 0) < 2**53 and not identifiers.is_zero_padded(
            entries.cells
        )
        kind = "number" if exact else "category"
    if kind == "number":
        return typed
    labels = as_labels(replace(entries, codes=typed.column.missing), kind, (), kept)
    if kind == "id" or kept:
        return labels
    message = (
        f'"{entries.name}" looks like codes, so it is read as categories. '
        f'For amounts, give --kind "{entries.name}=number".'
    )
    return labels._replace(findings=(Finding("numbers_as_codes", (entries.name,), message),))


def as_labels(
    entries: Entries, asked: str | None, among_numbers: Collection[str], kept: bool
) -> Typed:
    """The column as categories, ids or text. `among_numbers` stand for missing in other columns."""
    words = categories.missing_words(entries.text, among_numbers)
    text = (
        entries.text.set(entries.text.is_in(words).fill_null(False), None)
        if words
        else entries.text
    )
    missing = entries.with_codes(pl.Series(words, dtype=pl.String))
    count = entries.count(text.is_not_null())
    if count == 0 or asked == "empty":
        nothing = pl.repeat(None, len(entries.cells), dtype=pl.String, eager=True)
        return Typed(Column(entries.name, "empty", missing=missing), nothing.rename(entries.name))
    declared = kept or entries.cells.dtype in (pl.Categorical, pl.Enum)
    kind = asked or (
        "category"
        if declared
        else identifiers.kind_of_words(entries.name, text.drop_nulls(), count)
    )
    findings = () if asked else _partly_numbers(entries, kind)
    if kind != "category":
        column = Column(entries.name, "id" if kind == "id" else "text", missing=missing)
        return Typed(column, entries.spread(text), findings)
    chosen, levels = categories.merged(text, entries.counts)
    column = Column(entries.name, "category", levels, missing=missing)
    return Typed(column, entries.spread(chosen), (*findings, *_merges(entries.name, text, chosen)))


def _partly_numbers(entries: Entries, kind: str) -> tuple[Finding, ...]:
    """A column that its user may take for numbers is not read as anything else in silence."""
    is_number = entries.text.str.contains(r"^[-+$€£]?[\d.,]*\d%?$").fill_null(False)
    others = entries.given & ~is_number
    if not 0 < entries.count(others) <= entries.count(is_number):
        return ()
    message = (
        f'"{entries.name}" is read as {kind}: it has numbers, but also {entries.examples(others, 3)}. '
        f'To read those as missing, give --kind "{entries.name}=number".'
    )
    return (Finding("mixed_column", (entries.name,), message),)


def _merges(name: str, text: pl.Series, chosen: pl.Series) -> tuple[Finding, ...]:
    changed = (
        pl.DataFrame({"text": text, "level": chosen}).filter(text != chosen).unique().sort("text")
    )
    if changed.is_empty():
        return ()
    pairs = quoted((f'{old}" as "{new}' for old, new in changed.iter_rows()), most=4)
    return (Finding("merged_spellings", (name,), f'In "{name}", read {pairs}.'),)
