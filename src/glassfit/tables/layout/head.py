"""A grid's first rows, by the type of each cell: a value, a word or a gap."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise

import polars as pl

from glassfit.tables.cells import means_no_value
from glassfit.tables.layout.comments import commented_out, markers_of
from glassfit.tables.spellings.marks import FLAG

_VALUE = re.compile(
    r"(?!\(000\)$)"  # a unit: thousands
    r"[-+−(<>≤≥]?=?\s*[$€£¥]?\s*-?[\d.,]*\d[\d.,'\s]*([eE][-+]?\d+)?\s*[%$€£)#*-]?"  # a number
    rf"(?:(?<= ){FLAG})?"
    r"|\d{1,4}[-/.]\w{1,9}[-/.]\d{1,4}([T ]\d.*)?|\d\d?:\d\d(:\d\d)?"  # a date or a time
)
_PERIOD = re.compile(rf"(1[89]|2[01])\d\d( {FLAG})?|\d{{1,4}}[-/]\w{{1,9}}[-/]\d{{1,4}}")
# A data logger's first line starts with the name of its format.
_COMMENT = re.compile(r".*:|(# |// |sep=).*|TOA5|TOACI1", re.DOTALL)


def is_value(cell: str) -> bool:
    return _VALUE.fullmatch(cell) is not None


class Head:
    """The first rows, and the columns among them that hold numbers or dates."""

    def __init__(self, frame: pl.DataFrame) -> None:
        top = frame.head(max(8, min(200, 20_000 // max(frame.width, 1))))
        self.height = frame.height
        self.rows = [[(cell or "").strip() for cell in row] for row in top.rows()]
        self.markers = self._set_comments_apart()
        self.filled = [sum(map(bool, row)) for row in self.rows]
        words = pl.Series(list({cell for row in self.rows for cell in row}), dtype=pl.String)
        self.gaps = set(words.filter(means_no_value(words)))
        lower = self._typical_rows()
        self.width = sorted(self.filled[index] for index in lower)[len(lower) // 2] if lower else 0
        self._lower = list(zip(*(self.rows[index] for index in lower), strict=True))
        self.valued = [place for place, cells in enumerate(self._lower) if self._are_values(cells)]

    def _set_comments_apart(self) -> set[str]:
        """Return what starts a comment. A row that is commented out is cut down to one cell."""
        remarks = {
            row[0] for row in self.rows if markers_of(row[:1]) and not any(map(is_value, row))
        }
        if markers := markers_of(remarks):
            first = [None if row[0] in remarks else row[0] or None for row in self.rows]
            for index in commented_out(pl.Series(first, dtype=pl.String), markers).arg_true():
                self.rows[index][1:] = [""] * (len(self.rows[index]) - 1)
        return markers

    def _typical_rows(self) -> list[int]:
        """Rows that are surely the table's: as full as those with most cells, and not the first."""
        used = [index for index, count in enumerate(self.filled) if count]
        fuller = [index for index in used if self.filled[index] > 1] or used
        cells = Counter({n: n * rows for n, rows in Counter(self.filled).items() if rows > 2})
        commonest = max(cells, key=cells.__getitem__, default=0)
        fuller = [index for index in fuller if 2 * self.filled[index] > commonest] or fuller
        return fuller[len(fuller) // 3 or 1 :] or fuller

    def _are_values(self, cells: Sequence[str]) -> bool:
        given = [cell for cell in cells if cell not in self.gaps]
        return 2 * sum(map(is_value, given)) >= max(1, len(given))

    def over_values(self, index: int) -> list[str]:
        """The row's cells in the columns of numbers or dates."""
        cells = (self.rows[index][place] for place in self.valued)
        return [cell for cell in cells if cell not in self.gaps]

    def headings(self, index: int) -> int:
        """How many of those columns the row could name. A word over two names one."""
        return sum(cell not in self.gaps for cell, _ in groupby(self.over_values(index)))

    def recurs(self, index: int, start: int = 0) -> bool:
        """Whether a word of this row is also found lower down among the values, as "pending" is."""
        own = self.rows[index]
        later = [row for row in self.rows[max(start, index + 1) :] if row != own]
        worded = [place for place in self.valued if own[place] not in self.gaps]
        return any(row[place] == own[place] for place in worded for row in later)

    def has_a_level(self, index: int, start: int) -> bool:
        """Whether the row has one of a category's levels, as the rows from `start` on show them."""
        own, valued = self.rows[index], set(self.valued)
        places = [p for p, cell in enumerate(own) if cell not in self.gaps and p not in valued]
        rows = [row for row in self.rows[start:] if any(is_value(row[p]) for p in valued)]
        return any(row[place] == own[place] for place in places for row in rows)

    def is_wide(self, index: int) -> bool:
        return self.filled[index] >= max(1, min(2, self.width), self.width / 2)

    def is_comment(self, index: int) -> bool:
        return bool(_COMMENT.fullmatch(next(filter(None, self.rows[index]), "")))

    def is_labels(self, index: int) -> bool:
        """Whether the row has words wherever the rows below have values."""
        cells = self.over_values(index)
        return bool(cells) and not any(map(is_value, cells))

    def is_data(self, index: int) -> bool:
        """Whether the row has values wherever the rows below do, and so names nothing."""
        cells = self.over_values(index)
        return bool(cells) and all(map(is_value, cells)) and not self.is_series(index)

    def is_series(self, index: int) -> bool:
        """Whether the row's values are headings, such as years, wavelengths or 0, 1, 2."""
        cells = self.over_values(index)
        if cells and all(map(_PERIOD.fullmatch, cells)) and all(a != b for a, b in pairwise(cells)):
            below = [cell for place in self.valued for cell in self._lower[place] if cell]
            return 2 * sum(bool(_PERIOD.fullmatch(cell)) for cell in below) < len(below)
        if not cells or not all(re.fullmatch(r"\d{1,9}(\.\d+)?", cell) for cell in cells):
            return False
        if index + 1 < len(self.rows) and _rises(self.over_values(index + 1)):
            return False
        fractions_below = all("." in "".join(self._lower[place]) for place in self.valued)
        counts = cells == list(map(str, range(len(cells)))) and (len(cells) > 2 or fractions_below)
        return (counts and len(cells) > 1) or (len(cells) >= 8 and _rises(cells))


def _rises(cells: Sequence[str]) -> bool:
    try:
        return all(a < b for a, b in pairwise(map(float, cells)))
    except ValueError:
        return False
