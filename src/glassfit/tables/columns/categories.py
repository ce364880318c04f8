"""Text that repeats, or that no other meaning fits. Its spellings are merged into levels."""

from dataclasses import replace

import polars as pl

from glassfit.diagnostics import Finding, quoted
from glassfit.tables.columns.entries import Entries, Typed
from glassfit.tables.columns.labels import Labels
from glassfit.tables.spellings import levels
from glassfit.tables.table import Column


class Categories(Labels):
    kind = "category"

    def accept(self, entries: Entries) -> Typed:
        return self.read(entries, None)

    def read(self, entries: Entries, settled: Column | None) -> Typed:
        if settled:
            return Typed(settled, entries.spread(levels.matched(entries.text, settled.levels)))
        chosen, found = levels.merged(entries.labels, entries.counts)
        column = replace(entries.label_column(self.kind), levels=found)
        return Typed(column, entries.spread(chosen), _merges(entries.name, entries.labels, chosen))


def _merges(name: str, text: pl.Series, chosen: pl.Series) -> tuple[Finding, ...]:
    changed = pl.DataFrame({"text": text, "level": chosen}).filter(text != chosen)
    if changed.is_empty():
        return ()
    pairs = (f'{old}" as "{new}' for old, new in changed.unique().sort("text").iter_rows())
    return (Finding("merged_spellings", (name,), f'In "{name}", read {quoted(pairs, most=4)}.'),)
