"""What stands under a table without being part of it: footnotes and totals."""

import re

import polars as pl

from glassfit.diagnostics import shortened
from glassfit.tables.cells import Cells, as_text, means_no_value
from glassfit.tables.spellings import numbers

_MOST_ROWS = 50
TOTAL_WORD = (
    r"(?:(?:grand|overall|sub|sous)[- ]?)?(?:totals?|totale?s?|totaal|sum|(?:zwischen)?summe?|"
    r"summa|gesamt\w*|insgesamt|итого|всего|[合小][计計])"
)
_TOTAL = re.compile(rf"(?i){TOTAL_WORD}\b.{{0,25}}")
_AVERAGE = re.compile(r"(?i)(average|avg|mean|mittelwert|durchschnitt|moyenne)\W*")
_NOTE = re.compile(
    r"(?i)[*†©]|# |```|\(?\d+ (rows?|records?)\b|\(\w\) |"
    r"(sources?|notes?|footnotes?|quelle)\b ?[:\d]|(generated|exported|printed) (on|by|at)\b"
)


def without_notes(cells: Cells) -> Cells:
    """Each row left out is named in a finding. In doubt, a row stays."""
    notes = _notes_start(cells)
    if notes < cells.frame.height:
        text = shortened(next(iter(_filled(cells, notes).values()), ""))
        cells = cells.leaving_out(cells.lines[notes:], "footnotes", f', under the table: "{text}"')
    return cells


def without_totals(cells: Cells) -> Cells:
    while (size := _summary_rows(cells)) > 0:
        cells = cells.leaving_out(cells.lines[-size:], "totals_row", ": totals of the rows above")
    if cells.frame.height > 3 and _is_summary(cells, 0, cells.frame[1:], labelled=True):
        cells = cells.leaving_out(cells.lines[:1], "totals_row", ": totals of the rows below")
    return cells


def _filled(cells: Cells, row: int) -> dict[int, str]:
    texts = enumerate("" if cell is None else str(cell).strip() for cell in cells.frame.row(row))
    return {place: text for place, text in texts if text}


def _notes_start(cells: Cells) -> int:
    """The first row from which on there are only notes."""
    start = height = cells.frame.height
    for row in range(height - 1, max(0, height - _MOST_ROWS), -1):
        filled = _filled(cells, row)
        if not filled:
            continue
        first = min(filled)
        marked = bool(_NOTE.match(filled[first])) and not any(map(_is_number, filled.values()))
        if len(filled) > 1 and not (
            marked and (len(filled) < cells.frame.width or ":" in filled[first])
        ):
            break
        if cells.frame.width > 1 and _is_note(cells, row, first, filled[first], marked):
            start = row
    return start


def _is_note(cells: Cells, row: int, place: int, text: str, marked: bool) -> bool:
    """A lone cell is a row with gaps, unless it is out of place in its column."""
    above = as_text(cells.frame[max(0, row - 200) : row, place].drop_nulls())
    if text in above or means_no_value(pl.Series([text])).item() or _is_number(text):
        return False
    if marked or _TOTAL.fullmatch(text):
        return True
    lengths = above.str.len_chars().sort()
    long = len(text.split()) >= 3 and len(text) > 1.5 * (lengths[-1] if len(lengths) else 0)
    wordy = " " in text or any(map(_is_number, above.tail(3)))
    set_off = cells.lines[row] - cells.lines[row - 1] > 1 or not _filled(cells, row - 1)
    return place == 0 and (long or (set_off and wordy and not text[0].isdigit()))


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[-+($€£\s]*\d[\d.,\s]*[%)$€£]?", text))


def _summary_rows(cells: Cells) -> int:
    """How many of the last rows sum up the rest: none, a total, or a total and an average."""
    height = cells.frame.height
    for size in (1, 2):
        body = cells.frame[: height - size]
        rows = range(height - size, height)
        if body.height >= 2 and all(_is_summary(cells, r, body, labelled=size > 1) for r in rows):
            return size
    return 0


def _is_summary(cells: Cells, row: int, body: pl.DataFrame, *, labelled: bool) -> bool:
    """Total is also a company, and "average" a rating, so the figures must bear a label out."""
    filled = _filled(cells, row)
    sums = {place: text for place, text in filled.items() if _is_number(text)}
    labels = [(place, text) for place, text in filled.items() if place not in sums]
    if not labels:
        unlabelled = not labelled and 0 not in filled and len(sums) > 1 and body.height > 2
        return unlabelled and all(_compared(text, body[:, p]) == "sum" for p, text in sums.items())
    place, label = labels[0]
    is_total = _TOTAL.fullmatch(label)
    if not (is_total or _AVERAGE.fullmatch(label)) or label in as_text(body[:, place]):
        return False
    found = [_compared(text, body[:, place]) for place, text in list(sums.items())[:20]]
    if not is_total:
        return 2 * found.count("mean") > len(found)
    return "sum" in found or (body.height >= 5 and 2 * found.count("beyond") > len(found))


def figures(column: pl.Series) -> pl.Series:
    return numbers.loosely(column) if column.dtype == pl.String else column


def _compared(figure: str, column: pl.Series) -> str:
    """How a figure relates to a column: as its "sum" or "mean", as "beyond" it all, or not."""
    values = figures(pl.concat([pl.Series(column.name, [figure]), as_text(column)]))
    value, rest = values[0], values[1:].drop_nulls()
    if not value or len(rest) < 2:
        return ""
    if abs(value - rest.sum()) <= 0.002 * abs(value) and (rest != 0).sum() > 1:
        return "sum"
    if abs(value - rest.sum() / len(rest)) <= 0.01 * abs(value):
        return "mean"
    return "beyond" if (rest.abs() < abs(value) / 2).all() else ""
