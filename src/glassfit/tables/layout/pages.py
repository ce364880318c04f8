"""What a printed report repeats on each page: its titles, its header, and a page number."""

import re
from collections.abc import Mapping, Sequence

import polars as pl

from glassfit.core.diagnostics import shortened
from glassfit.tables.cells import Cells, as_text, is_gap
from glassfit.tables.layout.footer import filled_cells, is_number

Row = dict[int, str]  # the cells that are filled, by place

_MARGIN_ROWS = 6  # the most that one page's foot and the next one's titles take
_STAMP = (
    r"(?i)^\W*(?:(?:page|seite|página|pagina):? ?\d+(?: ?(?:of|von|de|sur|di|/) ?\d+)?\W*$|"
    r"(?:printed|generated|exported|run)(?::| (?:on|by|at|date)\b))"
)
_JUDGED_ROWS = 200
_COMMON_SHARE = 1 / 3  # of a column's cells; so many that look like stamps are its values


def titles(top: pl.DataFrame, header_row: int) -> list[Row]:
    """Return the rows with words that stand around the header, in the form of `_masked`."""
    near = (i for i in range(max(0, header_row - _MARGIN_ROWS), top.height) if i != header_row)
    rows = (_masked(filled_cells(top.row(i))) for i in near)
    return [row for row in rows if row and row[min(row)][0] != "0"]


def repeated_headers(frame: pl.DataFrame, header: Mapping[int, str]) -> list[int]:
    text = {name for name, dtype in frame.schema.items() if dtype == pl.String}
    named = [(f"{p}", name) for p, name in header.items() if name and f"{p}" in text]
    same = [pl.col(column) == name for column, name in named[:8]]
    if len(same) < 2 or not frame.select(same[0].any()).item():
        return []
    return frame.select(pl.all_horizontal(same)).to_series().arg_true().to_list()


def without_furniture(
    cells: Cells, header: Mapping[int, str], titles: Sequence[Row], valued: Sequence[int]
) -> Cells:
    """Leave out the titles that come again, and stamps such as `Page 2` at the foot of a page."""
    frame = cells.frame
    if len(header) < 2 or not valued:
        return cells
    again = {row for title in titles for row in _repeats(frame, title, valued)}
    breaks = {*again, *repeated_headers(frame, header), frame.height}
    margins = {row for stop in breaks for row in range(max(1, stop - _MARGIN_ROWS), stop)}
    stamped = {row for row in margins - again if _is_stamped(frame, row, valued)}
    kept = cells
    for rows, code, what in ((again, "title_rows", "title"), (stamped, "footnotes", "footer")):
        if rows:
            text = shortened(next(iter(filled_cells(frame.row(min(rows))).values())))
            why = f', as a page\'s {what}: "{text}"'
            kept = kept.leaving_out(cells.lines.gather(sorted(rows)), code, why)
    return kept


def _masked(row: Row) -> Row:
    """With 0 for each run of digits, since a title may hold its page's number or the time."""
    return {place: re.sub(r"\d+", "0", text) for place, text in row.items()}


def _has_numbers(row: Row, valued: Sequence[int]) -> bool:
    return any(is_number(row[place]) for place in valued if place in row)


def _repeats(frame: pl.DataFrame, title: Row, valued: Sequence[int]) -> list[int]:
    place = min(title)
    if place >= frame.width or frame.dtypes[place] != pl.String:
        return []
    begins = frame[:, place].str.strip_chars_start().str.starts_with(title[place].split("0")[0])
    if begins.sum() > max(1, _COMMON_SHARE * frame.height):
        return []
    rows = ((row, filled_cells(frame.row(row))) for row in begins.arg_true())
    return [row for row, own in rows if _masked(own) == title and not _has_numbers(own, valued)]


def _is_stamped(frame: pl.DataFrame, row: int, valued: Sequence[int]) -> bool:
    """Whether the row has a stamp, no number, and something else where numbers belong."""
    own = filled_cells(frame.row(row))
    if _has_numbers(own, valued):
        return False
    stamps = [place for place, text in own.items() if re.match(_STAMP, text)]
    if not stamps:
        return False
    above = as_text(frame[max(0, row - _JUDGED_ROWS) : row, stamps[0]])
    if above.str.contains(_STAMP).sum() > _COMMON_SHARE * len(above):
        return False
    first = filled_cells(frame.row(0))
    misplaced = (
        place in stamps or is_number(first.get(place, ""))
        for place in valued
        if place in own and not is_gap(own[place])
    )
    return len(own) == 1 or any(misplaced)
