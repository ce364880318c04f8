"""A column with no values."""

from glassfit.tables.columns.converter import TextConverter
from glassfit.tables.columns.entries import Declined, Entries, Typed
from glassfit.tables.table import Column


class Empty(TextConverter):
    kind = "empty"

    def accept(self, entries: Entries) -> Typed | Declined:
        return Declined("it has values") if entries.labels.count() else self.read(entries, None)

    def read(self, entries: Entries, settled: Column | None) -> Typed:
        typed = super().read(entries, settled)
        return typed if settled else typed._replace(values=typed.values.clear(len(typed.values)))
