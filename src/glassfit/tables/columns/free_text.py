"""Phrases that hardly repeat, and so cannot be learned from as categories."""

from glassfit.tables.columns.converter import TextConverter
from glassfit.tables.columns.entries import Declined, Entries, Typed

# Several words, or a run of a script that puts no spaces between them.
_PHRASE = r" |[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{4}"


class FreeText(TextConverter):
    kind = "text"

    def accept(self, entries: Entries) -> Typed | Declined:
        distinct, rows = entries.labels.count(), entries.labelled_rows
        varied = distinct > max(50, rows / 2) or (rows >= 10 and hardly_repeat(distinct, rows))
        if entries.kept or not varied:
            return Declined("its cells repeat, or it is wanted as categories")
        if 2 * entries.labels.str.contains(_PHRASE).sum() <= distinct:
            return Declined("its cells are single words")
        return self.read(entries, None)


def hardly_repeat(distinct: int, rows: int) -> bool:
    return distinct >= max(2, 0.9 * rows)
