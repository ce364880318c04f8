"""What stands under a table without being part of it: footnotes and totals."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import shortened
from glassfit.tables.cells import Cells, as_text, is_gap
from glassfit.tables.spellings import numbers
from glassfit.tables.spellings.marks import FLAG

_MOST_ROWS = 50
_MANY_SUMMANDS = 10  # so many rows that one column's sum is evidence enough
_LEAST_SUM = 10  # 3 follows 1 and 2 in any count
_MOST_ROUNDING = 1e-4  # of a total, by which its rounded parts may miss it
_GLANCED_ROWS = 30
_PLAIN = re.compile(r"(?![1-9]\d{0,2}\.\d{3}$)-?\d+(\.\d+)?")  # with no mark between thousands
TOTAL_WORD = (
    r"(?:(?:grand|overall|sub|sous)[- ]?)?(?:totals?|totale?s?|totaal|sum|(?:zwischen)?summe?|"
    r"summa|gesamt\w*|insgesamt|итого|всего|[合小][计計])"
)
_TOTAL = re.compile(rf"(?i){TOTAL_WORD}\b.{{0,25}}")
_BARE_TOTAL = re.compile(rf"(?i){TOTAL_WORD}\W*(\(.*\))?")
_AVERAGE = re.compile(r"(?i)(average|avg|mean|mittelwert|durchschnitt|moyenne)\W*")
# Max is also a name, so these count only beside a total or an average.
_STATISTICS: dict[str, Callable[[Floats], Sequence[float]]] = {
    r"median": lambda values: [float(np.median(values))],
    r"min(imum)?": lambda values: [values.min()],
    r"max(imum)?": lambda values: [values.max()],
    r"count|n": lambda values: [len(values)],
    r"s\.?d|st(an)?d(ard)?\W*(dev(iation)?)?|stdev": lambda v: [v.std(), v.std(ddof=1)],
}
_MOST_SUMMARIES = 2 + len(_STATISTICS)
_NOTE = re.compile(
    r"(?i)[*†©]|# |```|\(?\d+ (rows?|records?)\b|\(\w\) |"
    r"(sources?|notes?|footnotes?|quelle)\b ?[:\d]|(generated|exported|printed) (on|by|at)\b"
)
_TRAILER = re.compile(
    r"(?i)\W*(trailer|trlr?|footer|eof|end( of \w+)?|"
    r"(total |number of )?(records|rows)|(record|row)[ _]?count)\W*"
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


def filled_cells(row: Sequence[object]) -> dict[int, str]:
    texts = enumerate("" if cell is None else str(cell).strip() for cell in row)
    return {place: text for place, text in texts if text}


def _filled(cells: Cells, row: int) -> dict[int, str]:
    return filled_cells(cells.frame.row(row))


def _notes_start(cells: Cells) -> int:
    """The first row from which on there are only notes."""
    start = height = cells.frame.height
    for row in range(height - 1, max(0, height - _MOST_ROWS), -1):
        filled = _filled(cells, row)
        if not filled:
            continue
        if _is_trailer(cells, row, filled):
            start = row
            continue
        first = min(filled)
        marked = bool(_NOTE.match(filled[first])) and not any(map(is_number, filled.values()))
        if len(filled) > 1 and not (
            marked and (len(filled) < cells.frame.width or ":" in filled[first])
        ):
            break
        if cells.frame.width > 1 and _is_note(cells, row, first, filled[first], marked):
            start = row
    return start


def _is_trailer(cells: Cells, row: int, filled: dict[int, str]) -> bool:
    """A trailer is also a vehicle, so it must count the rows, with the header and itself or not."""
    (place, label), *others = filled.items()
    if not _TRAILER.fullmatch(label) or label in as_text(cells.frame[:row, place]):
        return False
    counts = (int(text) - row for _, text in others if re.fullmatch("[0-9]{1,18}", text))
    is_unlike_a_row = len(filled) < cells.frame.width or label.isupper()
    return is_unlike_a_row and any(0 <= extra <= 2 for extra in counts)


def _is_note(cells: Cells, row: int, place: int, text: str, marked: bool) -> bool:
    """A lone cell is a row with gaps, unless it is out of place in its column."""
    above = as_text(cells.frame[max(0, row - 200) : row, place].drop_nulls())
    if text in above or is_gap(text) or is_number(text):
        return False
    if marked or _TOTAL.fullmatch(text):
        return True
    lengths = above.str.len_chars().sort()
    long = len(text.split()) >= 3 and len(text) > 1.5 * (lengths[-1] if len(lengths) else 0)
    wordy = " " in text or any(map(is_number, above.tail(3)))
    set_off = cells.lines[row] - cells.lines[row - 1] > 1 or not _filled(cells, row - 1)
    return place == 0 and (long or (set_off and wordy and not text[0].isdigit()))


def is_number(text: str) -> bool:
    return bool(re.fullmatch(rf"[-+($€£\s]*\d[\d.,\s]*[%)$€£]?( {FLAG})?", text))


def _summary_rows(cells: Cells) -> int:
    """How many of the last rows sum up the rest: a total, an average, or several statistics."""
    height = cells.frame.height
    most = 1
    while most < min(_MOST_SUMMARIES, height - 2) and _names_a_statistic(cells, height - most - 1):
        most += 1
    for size in range(min(most, height - 2), 0, -1):
        body, rows = cells.frame[: height - size], range(height - size, height)
        sums = [_is_summary(cells, row, body, labelled=size > 1) for row in rows]
        others = (row for row, is_sum in zip(rows, sums, strict=True) if not is_sum)
        if any(sums) and all(_is_statistic(cells, row, body) for row in others):
            return size
    return 0


def _parted(cells: Cells, row: int) -> tuple[int, str, dict[int, str]]:
    """The place and text of a row's first label, and its first figures by place."""
    filled = _filled(cells, row)
    sums = {place: text for place, text in filled.items() if is_number(text)}
    place, label = next(((p, text) for p, text in filled.items() if p not in sums), (0, ""))
    return place, label, dict(list(sums.items())[:20])


def _names_a_statistic(cells: Cells, row: int) -> bool:
    _, label, _ = _parted(cells, row)
    return bool(_TOTAL.fullmatch(label) or _AVERAGE.fullmatch(label) or _statistic(label))


def _statistic(label: str) -> Callable[[Floats], Sequence[float]] | None:
    named = (f for name, f in _STATISTICS.items() if re.fullmatch(rf"(?i)({name})\W*", label))
    return next(named, None)


def _is_statistic(cells: Cells, row: int, body: pl.DataFrame) -> bool:
    _, label, sums = _parted(cells, row)
    if (statistic := _statistic(label)) is None:
        return False
    agreeing = 0
    for place, text in sums.items():
        value, rest = _valued(text, body[:, place])
        agreeing += len(rest) > 1 and bool(np.isclose(statistic(rest), value, rtol=0.02).any())
    return 2 * agreeing > len(sums)


def _is_summary(cells: Cells, row: int, body: pl.DataFrame, *, labelled: bool) -> bool:
    """Total is also a company, and "average" a rating, so the figures must bear a label out."""
    place, label, sums = _parted(cells, row)
    if _are_exact_sums(sums, body) and not (label and label in as_text(body[:, place])):
        return True
    if not label:
        unlabelled = not labelled and 0 not in sums and len(sums) > 1 and body.height > 2
        return unlabelled and all(_compared(text, body[:, p]) == "sum" for p, text in sums.items())
    is_total = _TOTAL.fullmatch(label)
    if not (is_total or _AVERAGE.fullmatch(label)) or label in as_text(body[:, place]):
        return False
    found = [_compared(text, body[:, place]) for place, text in sums.items()]
    found = [relation for relation in found if relation != "same"]
    if not is_total:
        return 2 * found.count("mean") > len(found)
    if not _BARE_TOTAL.fullmatch(label):  # Total Wine may well be the largest shop
        return "sum" in found and 2 * found.count("") <= len(found)
    return "sum" in found or (body.height >= 5 and 2 * found.count("beyond") > len(found))


def _are_exact_sums(sums: dict[int, str], body: pl.DataFrame) -> bool:
    """Whether the figures show a total whatever its label: no row is such a sum by chance."""
    large = _standing_out(sums, body) if body.height > 2 else []
    exact = {p: parts for p in large if (parts := _summands(sums[p], body[:, p])) is not None}
    if not exact:
        return False
    if any(len(v) >= _MANY_SUMMANDS and abs(v.sum()) > 2 * abs(v).max() for v in exact.values()):
        return True
    rest = (_summands(text, body[:, p]) for p, text in sums.items() if p not in large)
    totals = [parts.sum() for parts in (*exact.values(), *rest) if parts is not None]
    return len({t for t in totals if abs(t) >= _LEAST_SUM}) >= 2 and 2 * len(totals) >= len(sums)


def _standing_out(sums: dict[int, str], body: pl.DataFrame) -> list[int]:
    """The places of the figures that tower over the last rows, which is quick to see."""
    if not sums:
        return []
    tail = body.tail(_GLANCED_ROWS)[:, list(sums)].cast(pl.String)
    cells = [cell for pair in zip(sums.values(), tail, strict=True) for cell in (pair[0], *pair[1])]
    text = pl.Series(cells, dtype=pl.String)
    are_plain = all(map(_PLAIN.fullmatch, sums.values()))
    values = text.cast(pl.Float64, strict=False) if are_plain else numbers.loosely(text)
    sizes = values.abs().fill_nan(0).fill_null(0).to_numpy()
    own, others = np.hsplit(sizes.reshape(len(sums), -1), [1])
    least = np.minimum(0.99 * others.sum(axis=1), 2 * others.max(axis=1)).clip(_LEAST_SUM)
    return [place for place, stands in zip(sums, own[:, 0] >= least, strict=True) if stands]


def _summands(figure: str, column: pl.Series) -> Floats | None:
    """The column's numbers other than 0, if three or more add up to the figure's last digit."""
    value, rest = _valued(figure, column)
    rest = rest[rest != 0]
    decimals = len(np.format_float_positional(value, trim="-").partition(".")[2])
    # Parts that were rounded for show miss their total by a few steps. Counts miss it by none.
    are_whole = (rest == rest.round()).all()
    slack = 0 if are_whole else min(len(rest) ** 0.5 * 10.0**-decimals, _MOST_ROUNDING * abs(value))
    return rest if len(rest) > 2 and abs(value - rest.sum()) <= slack else None


def figures(column: pl.Series) -> pl.Series:
    return numbers.loosely(column) if column.dtype == pl.String else column


def _valued(figure: str, column: pl.Series) -> tuple[float, Floats]:
    """A figure and the column above it, read with one decimal mark."""
    values = figures(pl.concat([pl.Series(column.name, [figure]), as_text(column)]))
    return values[0] or 0.0, values[1:].drop_nulls().to_numpy()


def _compared(figure: str, column: pl.Series) -> str:
    """How a figure relates to a column: as its "sum" or "mean", as "beyond" it all, or not.

    One that is the "same" as all the others, such as a year, says nothing.
    """
    value, rest = _valued(figure, column)
    if not value or len(rest) < 2:
        return ""
    if (rest == value).all():
        return "same"
    if abs(value - rest.sum()) <= 0.002 * abs(value) and (rest != 0).sum() > 1:
        return "sum"
    if abs(value - rest.mean()) <= 0.01 * abs(value):
        return "mean"
    return "beyond" if (abs(rest) < abs(value) / 2).all() else ""
