"""Which of a grid's first rows names the columns."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

import polars as pl

from glassfit.tables.cells import means_no_value
from glassfit.tables.table import folded

_VALUE = re.compile(
    r"[-+−(]?\s*[$€£¥]?\s*-?[\d.,]*\d[\d.,'\s]*([eE][-+]?\d+)?\s*[%$€£)-]?"  # a number
    r"|\d{1,4}[-/.]\w{1,9}[-/.]\d{1,4}([T ]\d.*)?|\d\d?:\d\d(:\d\d)?"  # a date or a time
)
_RULE = re.compile(r"[-=:+ ]+")
_UNIT = re.compile(r"[$€£%]|°[CF]|[kcm]?m[23²³]?|[km]?g|m?[ls]|USD|EUR|years|days")
_PERIOD = re.compile(r"(1[89]|2[01])\d\d|\d{1,4}[-/]\w{1,9}[-/]\d{1,4}")


class Head:
    """A grid's first rows, and the columns among them that hold numbers or dates."""

    def __init__(self, frame: pl.DataFrame) -> None:
        top = frame.head(max(8, min(200, 20_000 // max(frame.width, 1))))
        self.rows = [[(cell or "").strip() for cell in row] for row in top.rows()]
        self.filled = [sum(map(bool, row)) for row in self.rows]
        words = pl.Series(list({cell for row in self.rows for cell in row}), dtype=pl.String)
        self._no_value = set(words.filter(means_no_value(words)))
        used = [index for index, count in enumerate(self.filled) if count]
        fuller = [index for index in used if self.filled[index] > 1] or used
        lower = fuller[len(fuller) // 3 or 1 :] or fuller  # surely under any titles
        self.width = sorted(self.filled[index] for index in lower)[len(lower) // 2] if lower else 0
        self._lower = list(zip(*(self.rows[index] for index in lower), strict=True))
        self.valued = [place for place, cells in enumerate(self._lower) if self._are_values(cells)]

    def _are_values(self, cells: Sequence[str]) -> bool:
        given = [cell for cell in cells if cell not in self._no_value]
        return 2 * sum(bool(_VALUE.fullmatch(cell)) for cell in given) >= max(1, len(given))

    def _over_values(self, index: int) -> list[str]:
        cells = (self.rows[index][place] for place in self.valued)
        return [cell for cell in cells if cell not in self._no_value]

    def _is_labels(self, index: int) -> bool:
        """Whether the row has words wherever the rows below have values."""
        cells = self._over_values(index)
        return bool(cells) and not any(map(_VALUE.fullmatch, cells))

    def _is_comment(self, index: int) -> bool:
        first = next(filter(None, self.rows[index]), "")
        return first.endswith(":") or first.startswith(("# ", "sep="))

    def naming(self, names: Collection[str]) -> int | None:
        """The first row with the most of these names, if any row has one."""
        if not (wanted := set(map(folded, names))):
            return None
        if wanted.issubset(map(folded, self.rows[0])):
            return 0
        counts = [len(wanted.intersection(map(folded, row))) for row in self.rows]
        return counts.index(max(counts)) if any(counts) else None

    def first_full_row(self) -> int:
        """The first row of the table itself, under any titles and notes."""
        least = max(min(2, self.width), self.width / 2)
        wide = [index for index, count in enumerate(self.filled) if count and count >= least]
        best = self._above_wide(wide[0]) if wide else 0
        for index in wide[:40]:
            if index > best and self._is_header_after_notes(index, best):
                best = index
        return best

    def _above_wide(self, index: int) -> int:
        """A header that names only a few columns still beats none. A title starts at the left."""
        if index == 0 or not self.is_data(index) or not self._is_labels(index - 1):
            return index
        return index - 1 if self.filled[index - 1] > 1 or not self.rows[index - 1][0] else index

    def _is_header_after_notes(self, index: int, best: int) -> bool:
        has_rows_below = 2 * max(self.filled[index + 1 :], default=0) > self.filled[index]
        if not has_rows_below or not (self._is_labels(index) or self._is_series(index)):
            return False
        if sum(self.is_data(i) and self.filled[i] >= self.width for i in range(index)) > 2:
            return False  # a second table
        if self.width == 2 and self._is_labels(index - 1) and not self._has_units(index):
            return True  # under pairs such as "source, ONS", which are as wide as the table
        if index < 8 and not self.filled[index - 1] and self.rows[index] != self.rows[best]:
            return self.filled[index] >= self.width or self._is_under_notes(index)
        return self._is_under_notes(index)

    def _is_under_notes(self, index: int) -> bool:
        """Whether each row above is a comment, or names less than this one does."""
        return all(
            self.filled[above] < self.filled[index]
            or self._is_comment(above)
            or len(self._over_values(above)) < len(self._over_values(index)) > 1
            for above in range(index)
        )

    def is_data(self, index: int) -> bool:
        """Whether the row has values wherever the rows below do, and so names nothing."""
        cells = self._over_values(index)
        return bool(cells) and all(map(_VALUE.fullmatch, cells)) and not self._is_series(index)

    def _is_series(self, index: int) -> bool:
        """Whether the row's values are headings, such as years, wavelengths or 0, 1, 2."""
        cells = self._over_values(index)
        if cells and all(map(_PERIOD.fullmatch, cells)) and len(set(cells)) == len(cells):
            below = [cell for place in self.valued for cell in self._lower[place] if cell]
            return 2 * sum(bool(_PERIOD.fullmatch(cell)) for cell in below) < len(below)
        if not cells or not all(re.fullmatch(r"\d{1,9}(\.\d+)?", cell) for cell in cells):
            return False
        if index + 1 < len(self.rows) and _rises(self._over_values(index + 1)):
            return False
        fractions_below = all("." in "".join(self._lower[place]) for place in self.valued)
        counts = cells == list(map(str, range(len(cells)))) and (len(cells) > 2 or fractions_below)
        return (counts and len(cells) > 1) or (len(cells) >= 8 and _rises(cells))

    def _has_units(self, index: int) -> bool:
        cells = self._over_values(index)
        return len(cells) < 2 or any(_UNIT.fullmatch(c) or re.search(r"[(\[/]", c) for c in cells)

    def is_units(self, index: int) -> bool:
        """Whether the row, just under the header, gives units or is a ruled line."""
        cells = list(filter(None, self.rows[index])) if index < len(self.rows) else []
        if not cells or sum(map(bool, self.filled[index + 1 :])) < 2:
            return False
        if all(map(_RULE.fullmatch, cells)):
            return True
        units = self._over_values(index)
        others = [cell for cell in cells if cell not in units and cell not in self._no_value]
        bracketed = all(cell[0] in "([" for cell in cells)
        alone = len(units) == 1 and not _UNIT.fullmatch(units[0])  # likelier a bad cell
        terse = not alone and len(others) < len(units) and max(map(len, units)) <= 12
        return self._is_labels(index) and (bracketed or terse)


def _rises(cells: Sequence[str]) -> bool:
    try:
        return all(a < b for a, b in pairwise(map(float, cells)))
    except ValueError:
        return False
