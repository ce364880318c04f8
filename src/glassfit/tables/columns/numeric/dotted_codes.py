"""Codes that look like decimals. The diagnosis 250.0 is not 250.00, nor the version 1.1 1.10."""

import re
from dataclasses import replace

import polars as pl

from glassfit.core.remedies import option
from glassfit.tables.columns.converter import Converter
from glassfit.tables.columns.entries import Declined, Entries, Typed
from glassfit.tables.columns.free_text import hardly_repeat
from glassfit.tables.spellings import levels
from glassfit.tables.table import Column

_SURELY = r"(.* )?(code|icd|diagnosis|version) ?\d*( \d+)?"
_PERHAPS = r"(.* )?(code|icd|diagnosis|version|dx|diag|ver|release|section|clause|item)\d*( .*)?"


def may_be_named_so(words: str) -> bool:
    return bool(re.fullmatch(_PERHAPS, words))


class DottedCodes(Converter):
    kind = "category"

    def accept(self, entries: Entries) -> Typed | Declined:
        if entries.cells.dtype != pl.String or not may_be_named_so(entries.words):
            return Declined("it is not text under the name of a code")
        dotted = entries.labels.filter(entries.matching(r"^\d+\.\d+$")).drop_nulls().unique()
        has_twins = dotted.cast(pl.Float64, strict=False).n_unique() < len(dotted)
        named = re.fullmatch(_SURELY, entries.words) and dotted.str.contains(r"\.\d*[1-9]").any()
        repeats = not hardly_repeat(entries.labels.count(), entries.labelled_rows)
        if not (has_twins or (named and repeats)):
            return Declined("it holds no codes with a point")
        message = (
            f'"{entries.name}" looks like codes, so it is read as categories, digit for digit. For '
            f"amounts, give {option.kinds({entries.name: 'number'})}."
        )
        return self.read(entries, None).noting("numbers_as_codes", message)

    def owns(self, column: Column) -> bool:
        return column.kind == self.kind and column.meaning == "codes"

    def read(self, entries: Entries, settled: Column | None) -> Typed:
        if settled is None:
            chosen, found = levels.merged(entries.labels, entries.counts, entries.labels)
            column = replace(entries.label_column(self.kind), levels=found, meaning="codes")
            return Typed(column, entries.spread(chosen))
        if entries.cells.dtype == pl.String and not entries.context.cells.spreadsheet:
            return Typed(settled, entries.spread(entries.labels))
        return Typed(settled, entries.spread(levels.matched(entries.text, settled.levels)))
