"""What a column's meaning must answer. kinds.py lists the meanings."""

from typing import Protocol

from glassfit.tables.columns.entries import Declined, Entries, Typed
from glassfit.tables.table import Column


class Converter(Protocol):
    def accept(self, entries: Entries) -> Typed | Declined:
        """The column in this meaning, or the reason why it has another."""

    def owns(self, column: Column) -> bool:
        """Whether a column that was settled so, by a fit or by --kind, is this one's to read."""

    def read(self, entries: Entries, settled: Column | None) -> Typed:
        """The column, whatever it holds: as an earlier file `settled` it, or else afresh."""

    def offer(self, entries: Entries) -> Typed | Declined:
        """`accept`, but worked out once, so that one meaning can build on another."""
        if type(self) not in entries.answers:
            entries.answers[type(self)] = self.accept(entries)
        return entries.answers[type(self)]
