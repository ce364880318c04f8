"""Several options ticked in one cell, as in `bus; car; tram`, or `2,5` for options 2 and 5."""

from dataclasses import replace

import polars as pl

from glassfit.core.remedies import option
from glassfit.tables.columns.categories import Categories
from glassfit.tables.columns.converter import Converter
from glassfit.tables.columns.entries import Declined, Entries, Typed
from glassfit.tables.columns.free_text import FreeText
from glassfit.tables.spellings import lists
from glassfit.tables.table import Column


class Choices(Converter):
    kind = "category"

    def accept(self, entries: Entries) -> Typed | Declined:
        if entries.cells.dtype.is_temporal() or entries.are_plain_numbers:
            return Declined("its cells are single values")
        cells = entries.text.filter(entries.given)
        if not (separator := lists.separator_of(cells)):
            return Declined("its cells are not lists of options")
        options = lists.split(cells, separator)
        if separator == "," and _may_be_numbers(entries, cells, options):
            return Declined("its commas may be those of numbers")
        is_varied = lists.count_options(options) > lists.MOST_OPTIONS
        if is_varied and isinstance(FreeText().offer(entries), Typed):
            return Declined("it has so many phrases that it is better read word by word")
        typed = self.read(entries, None)
        column = replace(typed.column, meaning="choices", separator=separator)
        typed = typed._replace(column=column)
        if not entries.matching(r"^\d+,\d+$").any():
            return typed
        example = entries.examples(entries.matching(r"^\d+,\d+$"), 1)
        remedy = f"For decimals, give {option.kinds({entries.name: 'number'})}."
        return typed.noting(
            "numbers_as_codes", f"{entries.place} is read as lists of options: {example}. {remedy}"
        )

    def owns(self, column: Column) -> bool:
        return column.kind == self.kind and column.meaning == "choices"

    def read(self, entries: Entries, settled: Column | None) -> Typed:
        return Categories().read(entries, settled)


def _may_be_numbers(entries: Entries, cells: pl.Series, options: pl.Series) -> bool:
    """No number has two such commas, and one is no decimal mark where other columns have points."""
    if not cells.str.contains(r"^[^\pL]*\d,\d").any():
        return False
    if not cells.str.contains(r"^[1-9]?[0-9](, ?[1-9]?[0-9])*$").all():
        return True
    if (options.list.n_unique() < options.list.len()).any():  # no box is ticked twice
        return True
    if cells.str.contains(",.*,").any():
        return False
    decimal = entries.context.options.decimal
    return decimal != "." if decimal else not entries.context.has_points
