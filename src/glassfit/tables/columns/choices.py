"""Several options ticked in one cell, as in `bus; car; tram`, or `2,5` for options 2 and 5."""

from dataclasses import replace

import polars as pl

from glassfit.tables.columns.categories import Categories
from glassfit.tables.columns.converter import Converter
from glassfit.tables.columns.entries import Declined, Entries, Typed
from glassfit.tables.table import Column

_MOST_OPTIONS = 100
_LONGEST_OPTION = 80


class Choices(Converter):
    kind = "category"

    def accept(self, entries: Entries) -> Typed | Declined:
        if entries.cells.dtype.is_temporal() or entries.are_plain_numbers:
            return Declined("its cells are single values")
        separator = next((mark for mark in ";|," if _parts_options(entries, mark)), None)
        if separator is None:
            return Declined("its cells are not lists of a few options")
        typed = self.read(entries, None)
        column = replace(typed.column, meaning="choices", separator=separator)
        typed = typed._replace(column=column)
        if not entries.matching(r"^\d+,\d+$").any():
            return typed
        example = entries.examples(entries.matching(r"^\d+,\d+$"), 1)
        remedy = f'For decimals, give --kind "{entries.name}=number".'
        return typed.noting(
            "numbers_as_codes", f"{entries.place} is read as lists of options: {example}. {remedy}"
        )

    def owns(self, column: Column) -> bool:
        return column.kind == self.kind and column.meaning == "choices"

    def read(self, entries: Entries, settled: Column | None) -> Typed:
        return Categories().read(entries, settled)


def _parts_options(entries: Entries, separator: str) -> bool:
    """Options are few, and they combine freely: in "Austin, TX" each part keeps its place."""
    several = entries.matching(f"[^{separator}][{separator}] *[^{separator} ]")
    if not several.any() or 20 * entries.count(several) < len(entries.cells):
        return False
    cells = entries.text.filter(entries.given).sort()
    cells = cells.gather_every(len(cells) // 5000 + 1)
    lists = cells.str.split(separator).list.eval(pl.element().str.strip_chars().replace("", None))
    lists = lists.list.drop_nulls()
    options = lists.explode().drop_nulls().unique()
    if len(options) > _MOST_OPTIONS or (options.str.len_chars() > _LONGEST_OPTION).any():
        return False
    if (lists.list.n_unique() < lists.list.len()).any():
        return False
    first, rest = set(lists.list.first()), set(lists.list.slice(1).explode().drop_nulls())
    mentions = int(lists.list.len().sum())
    combine = len(options) <= min(4 * len(first & rest), mentions / 1.5)
    if separator != "," or not cells.str.contains(r"^[^\pL]*\d,\d").any():
        return combine and several.sum() > 1
    if not _are_numbered_options(entries, cells):
        return False
    numbers = lists.cast(pl.List(pl.Int64))
    return combine or (len(options) <= 12 and (numbers.list.sort() == numbers).all())


def _are_numbered_options(entries: Entries, cells: pl.Series) -> bool:
    """No number has two such commas, and one is no decimal mark where other columns have points."""
    if not cells.str.contains(r"^[1-9]?[0-9](, ?[1-9]?[0-9])*$").all():
        return False
    context = entries.context
    if cells.str.contains(",.*,").any():
        return True
    return context.options.decimal == "." or (not context.options.decimal and context.has_points)
