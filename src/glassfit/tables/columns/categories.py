"""Text that repeats, or that no other meaning fits. Its spellings are merged into levels."""

from dataclasses import replace

import polars as pl

from glassfit.core.diagnostics import quoted
from glassfit.tables.columns.converter import TextConverter
from glassfit.tables.columns.entries import Entries, Typed
from glassfit.tables.columns.letter_case import told_apart
from glassfit.tables.distinct import MANY_CELLS, categorical
from glassfit.tables.spellings import levels
from glassfit.tables.table import Column


class Categories(TextConverter):
    kind = "category"

    def accept(self, entries: Entries) -> Typed:
        return self.read(entries, None)

    def read(self, entries: Entries, settled: Column | None) -> Typed:
        if settled:
            own = levels.matched(entries.text, settled.levels)
            repeat = len(own) <= MANY_CELLS < len(entries.cells)
            coded = entries.spread(categorical(own)) if repeat else None
            return Typed(settled, entries.spread(own), coded=coded)
        text = entries.labels
        apart = told_apart(entries)
        chosen, found = levels.merged(text, entries.counts, apart)
        column = replace(entries.label_column(self.kind), levels=found)
        typed = Typed(column, entries.spread(chosen))
        if apart:
            message = (
                f'In "{column.name}", {quoted(apart)} are kept apart, as their rows differ in '
                "other columns. If they are the same, spell them alike."
            )
            typed = typed.noting("case_matters", message)
        changed = pl.DataFrame({"old": text, "new": chosen}).filter(text != chosen)
        if changed.is_empty():
            return typed
        pairs = (f'{old}" as "{new}' for old, new in changed.unique().sort("old").iter_rows())
        return typed.noting("merged_spellings", f'In "{column.name}", read {quoted(pairs, 4)}.')
