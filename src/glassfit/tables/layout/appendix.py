"""Blocks under a table that are no part of it: summaries by region, settings, and legends.

A blank row alone ends nothing, since tables have sections. The block must also show what it is.
"""

import re
from collections.abc import Sequence
from functools import cached_property

import polars as pl

from glassfit.core.diagnostics import shortened
from glassfit.tables.cells import Cells, is_gap
from glassfit.tables.layout.footer import filled_cells
from glassfit.tables.layout.head import is_value

_MOST_ROWS = 400  # the notes of a statistical yearbook's table fill about a hundred
_MOST_CELLS = 200_000
_SUMMARY = (
    r"(?i)^\W*(?:\w+ ){0,2}(?:summary|summaries|aggregates|memorandum|memo items?|totals|averages|"
    r"résumé|récapitulatifs?|resumen|zusammenfassung)\b[^,.]{0,30}$"
)
_REGIONS = r"(?i)^\W*(?:by |\w+ )?(?:regions|region:|groupings|(?:income|country) groups?)\W*$"
_DATE = r"\d+[-/.]\w+[-/.]\d|\d\d?:\d\d"
_WORLD = re.compile(r"(?i)(?:world|all countries|monde|mundo|welt)(?: total)?\W*")

Row = dict[int, str]  # the cells that are filled, by place


def without_appendix(cells: Cells, valued: Sequence[int]) -> Cells:
    end = _End(cells, valued)
    if end.is_plain():
        return cells
    if (start := end.summaries()) is not None:
        code, what = "totals_row", "as summaries of the table"
    elif (start := end.notes()) is not None:
        code, what = "footnotes", "under the table"
    else:
        return cells
    text = shortened(_label(end.rows[start]))
    return cells.leaving_out(end.cells.lines[start:], code, f', {what}: "{text}"')


def _label(row: Row) -> str:
    return next(iter(row.values()), "")


class _End:
    """A table's last rows, which are counted from the first of them."""

    def __init__(self, cells: Cells, valued: Sequence[int]) -> None:
        height, width = cells.frame.shape
        count = max(8, min(_MOST_ROWS, _MOST_CELLS // max(width, 1)))
        self.before = max(0, height - count)
        self.cells, self.valued = cells.rows(self.before), set(valued)
        first = cells.frame.head(min(20, height // 2))
        self.usual = round(sum(map(pl.Series.count, first)) / max(first.height, 1))  # cells a row

    @cached_property
    def rows(self) -> list[Row]:
        return [filled_cells(row) for row in self.cells.frame.rows()]

    @cached_property
    def set_off(self) -> set[int]:
        """The rows after a blank one. In a file with double spacing, that says nothing."""
        lines, rows = self.cells.lines.to_list(), self.rows
        after = [i for i in range(1, len(rows)) if lines[i] > lines[i - 1] + 1 or not rows[i - 1]]
        return {i for i in after if rows[i]} if after[:3] != [1, 2, 3] else set()

    def is_plain(self) -> bool:
        """Whether the table ends as most do, which is quick to see."""
        frame, lines = self.cells.frame, self.cells.lines
        if frame.height < 3 or frame.width < 2:
            return True
        if lines[-1] - lines[0] >= len(lines) or not self._is_full(filled_cells(frame.row(-1))):
            return False
        if not any(frame[:, place].has_nulls() for place in self.valued if place < frame.width):
            return True
        labels = (column for column in frame[:, :3] if column.dtype == pl.String)
        return not any(column.str.contains(f"{_SUMMARY}|{_REGIONS}").any() for column in labels)

    def _has_values(self, row: Row) -> bool:
        return any(is_value(row[place]) for place in self.valued.intersection(row))

    def _words_for_values(self, row: Row) -> list[int]:
        places = self.valued.intersection(row)
        return [p for p in places if not re.match(r"\W*\d", row[p]) and not is_gap(row[p])]

    def _is_full(self, row: Row) -> bool:
        """Whether the row is surely the table's."""
        words = self._words_for_values(row)
        if min(row, default=0) in words and (len(row) <= 2 or len(words) > 1 or self._is_dated):
            return False
        if len(row) >= self.usual:
            return self._has_values(row) or not words
        return len(row) > max(2, self.usual / 2) and (self._has_values(row) or not self.valued)

    @cached_property
    def _is_dated(self) -> bool:
        """Whether the rows start with a date or a time, where a name is quite out of place."""
        return bool(re.match(_DATE, _label(filled_cells(self.cells.frame.row(0)))))

    def summaries(self) -> int | None:
        """Where a block starts whose heading, or a row for the world, shows it to sum up."""
        rows = self.rows
        valued = [self._has_values(row) for row in rows]
        breaks = [i for i, row in enumerate(rows) if i in self.set_off or (row and not valued[i])]
        headings = [i for i in breaks if not valued[i] and re.search(_SUMMARY, _label(rows[i]))]
        if len({_label(rows[i]) for i in headings}) < len(headings):
            return None  # each section has its own
        for start in breaks:
            label, below = _label(rows[start]), sum(valued[start:])
            if not 0 < below < self.before + sum(valued[:start]):
                continue
            is_apart = start in self.set_off
            is_alone = self._is_only_heading(start, valued)
            if start in headings and (is_apart or label.isupper() or (" " in label and is_alone)):
                return start
            has_world = any(_WORLD.fullmatch(_label(row)) for row in rows[start:])
            is_first = is_apart and start == next(i for i in breaks if i in self.set_off)
            if not valued[start] and re.search(_REGIONS, label) and (has_world or is_first):
                return start if is_alone or has_world else None
            if is_first and has_world and is_alone:
                return start if 3 * below <= self.before + start else None
        return None

    def _is_only_heading(self, start: int, valued: list[bool]) -> bool:
        """A table that has had sections goes on to have more."""
        return not any(len(row) == 1 and not valued[i] for i, row in enumerate(self.rows[:start]))

    def notes(self) -> int | None:
        """Where a block starts whose rows are short, and unlike the table's in other ways too."""
        rows = self.rows
        after = max((i + 1 for i, row in enumerate(rows) if self._is_full(row)), default=0)
        if not 2 <= after < len(rows):
            return None
        table = _Habits([row for row in rows[:after] if row], self.cells)
        signs = {i: self._signs(rows[i], table) for i in range(after, len(rows)) if rows[i]}
        for start in signs:
            block, is_apart = [rows[i] for i in signs if i >= start], start in self.set_off
            counts = list(signs.values())[-len(block) :]
            is_foreign = sum(counts) >= 2 and 2 * sum(map(bool, counts)) >= len(counts)
            if is_apart and is_foreign and (len(block) > 1 or len(block[0]) < self.usual):
                return start
            if self._are_settings(block, table, is_apart=is_apart):
                return start
        return None

    def _are_settings(self, block: list[Row], table: "_Habits", *, is_apart: bool) -> bool:
        """Whether these are new names, each with a value, that cannot be rows of the table."""
        if len(block) < 2 or self.usual <= 2:
            return False
        if any(len(row) != 2 or _label(row) in table.cells_at(min(row)) for row in block):
            return False
        if all(_label(row).endswith(":") for row in block):
            return True
        words = [self._words_for_values(row) for row in block]
        if all(min(row) in places for row, places in zip(block, words, strict=True)):
            return self._is_dated or not all(is_value(row[max(row)]) for row in block)
        misplaced = {row[max(row)] for row, places in zip(block, words, strict=True) if places}
        return len(misplaced) >= (1 if is_apart else 3)

    def _signs(self, row: Row, table: "_Habits") -> int:
        """Count the ways in which the row is unlike the table's."""
        new = {place: text for place, text in row.items() if text not in table.cells_at(place)}
        if min(row) not in new or len(new) < len(row) >= self.usual:
            return 0
        return (
            sum(place in new for place in self._words_for_values(row))
            + bool(re.search(r":$|^\w[\w ]*(=|: )", _label(row)) and len(row) <= 2)
            + (min(row) not in self.valued and table.lacks_digits(min(row), _label(row)))
            + any(table.is_prose(place, text) for place, text in new.items())
            + (len(new) == len(row) == 2 and table.rules_out_pairs)
        )


class _Habits:
    """What the rows above an appendix have in common."""

    def __init__(self, rows: list[Row], cells: Cells) -> None:
        self._cells: dict[int, set[str]] = {}
        for row in rows:
            for place, text in row.items():
                self._cells.setdefault(place, set()).add(text)
        # A program that pads its rows with separators also pads the blank ones.
        is_padded = cells.spreadsheet or cells.spelled_gaps
        self.rules_out_pairs = min(map(len, rows)) >= 4 and not is_padded

    def cells_at(self, place: int) -> set[str]:
        return self._cells.get(place, set())

    def lacks_digits(self, place: int, text: str) -> bool:
        """Whether this is a word in a column of codes such as S12."""
        codes = self.cells_at(place)
        are_codes = len(codes) >= 5 and all(re.search(r"\d", code) for code in codes)
        return are_codes and not re.search(r"\d", text)

    def is_prose(self, place: int, text: str) -> bool:
        longest = max(map(len, self.cells_at(place)), default=0)
        return len(text.split()) >= 3 and len(text) > 1.5 * longest
