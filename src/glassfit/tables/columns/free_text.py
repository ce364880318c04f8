"""Phrases that hardly repeat, and so cannot be learned from as categories."""

from glassfit.tables.columns.entries import Declined, Entries, Typed
from glassfit.tables.columns.labels import Labels


class FreeText(Labels):
    kind = "text"

    def accept(self, entries: Entries) -> Typed | Declined:
        distinct, rows = entries.labels.count(), entries.labelled_rows
        if entries.is_data or (distinct <= max(50, rows / 2) and not distinct >= 0.9 * rows >= 9):
            return Declined("its cells repeat, or it is wanted as categories")
        if 2 * entries.labels.str.contains(" ", literal=True).sum() <= distinct:
            return Declined("its cells are single words")
        return self.read(entries, None)
