"""What a column's meaning must answer. kinds.py lists the meanings."""

import logging
from typing import Protocol

from glassfit.core.remedies import spell
from glassfit.tables.columns.entries import Declined, Entries, Typed
from glassfit.tables.options import Kind
from glassfit.tables.table import Column

_log = logging.getLogger("glassfit.tables")


class Converter(Protocol):
    kind: Kind
    needs_digits: bool = False  # whether a column without any can be declined at once

    def accept(self, entries: Entries) -> Typed | Declined:
        """The column in this meaning, or the reason why it has another."""

    def owns(self, column: Column) -> bool:
        """Whether a column that was settled so, by a fit or by --kind, is this one's to read."""
        return column.kind == self.kind and column.meaning is None

    def read(self, entries: Entries, settled: Column | None) -> Typed:
        """The column, whatever it holds: as an earlier file `settled` it, or else afresh."""

    def offer(self, entries: Entries) -> Typed | Declined:
        """`accept`, but worked out once, so that one meaning can build on another."""
        if type(self) not in entries.answers:
            hopeless = self.needs_digits and not entries.has_digits
            answer = Declined("no cell has a digit") if hopeless else self.accept(entries)
            entries.answers[type(self)] = answer
            if isinstance(answer, Declined):
                reason = spell(answer.reason)
                _log.debug("%s declines %s: %s.", type(self).__name__, entries.place, reason)
        return entries.answers[type(self)]


class TextConverter(Converter):
    """A meaning that keeps the column as text."""

    def read(self, entries: Entries, settled: Column | None) -> Typed:
        if settled:
            return Typed(settled, entries.row_text)
        return Typed(entries.label_column(self.kind), entries.spread(entries.labels))
