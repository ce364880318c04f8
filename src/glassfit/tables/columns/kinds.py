"""Decide each column's kind from all its rows, or read it as a kind that is already settled."""

from dataclasses import replace

import polars as pl

from glassfit.tables.columns import categories, date_columns, identifiers, number_columns
from glassfit.tables.columns.entries import Entries, Typed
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
        return Typed(column, entries.row_text)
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
        return date_columns.converted(entries, None) if entries.cells.count() else None
    typed = date_columns.in_given_format(entries) or number_columns.recognized(entries)
    if typed is None:
        return date_columns.recognized(entries)
    if typed.values.count() == 0:
        return None
    if typed.column.kind == "number" and identifiers.names_a_date(entries.name):
        return date_columns.from_numbers(entries, typed.values) or typed
    return typed
