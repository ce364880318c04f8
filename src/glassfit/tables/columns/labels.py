"""What the meanings that keep a column as text have in common."""

from glassfit.tables.columns.converter import Converter
from glassfit.tables.columns.entries import Entries, Typed
from glassfit.tables.options import Kind
from glassfit.tables.table import Column


class Labels(Converter):
    kind: Kind

    def owns(self, column: Column) -> bool:
        return column.kind == self.kind

    def read(self, entries: Entries, settled: Column | None) -> Typed:
        if settled:
            return Typed(settled, entries.row_text)
        return Typed(entries.label_column(self.kind), entries.spread(entries.labels))
