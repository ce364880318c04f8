"""What stands among or beside a table's rows without being data: notes and other tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from glassfit.core.diagnostics import quoted, shortened
from glassfit.core.remedies import option
from glassfit.tables.cells import Cells, as_text, means_no_value
from glassfit.tables.layout.head import is_value

_MOST_GAPS = 200


def without_next_table(
    cells: Cells, empty: pl.Series, header: Mapping[int, str], valued: Sequence[int]
) -> Cells:
    """After a gap, a row of new words over the columns of values starts another table."""
    after_gaps = (empty.shift(1) & ~empty).arg_true()
    for gap in after_gaps if len(after_gaps) <= _MOST_GAPS else ():
        for row in range(gap, min(gap + 2, len(empty) - 1)):
            if (~empty[:gap]).sum() > 2 and _is_new_header(cells, row, header, valued):
                text = shortened(next(filter(None, cells.frame.row(gap))))
                lines = cells.lines[gap:].filter(~empty[gap:])
                why = (
                    f', as another table: "{text}". {option.header_row(cells.lines[row])} reads '
                    "that"
                )
                left = cells.leaving_out(lines, "other_table", why)
                return replace(cells.rows(0, gap), findings=left.findings)
            if sum(cell is not None for cell in cells.frame.row(row)) > 1:
                break  # only a title may come first
    return cells


def _is_new_header(
    cells: Cells, row: int, header: Mapping[int, str], valued: Sequence[int]
) -> bool:
    own, below = ([str(c or "").strip() for c in cells.frame.row(r)] for r in (row, row + 1))
    words = pl.Series([cell for cell in own if cell], dtype=pl.String)
    if len(words) < 2 or words.n_unique() < len(words) or not any(map(is_value, below)):
        return False
    if any(map(is_value, words)) or means_no_value(words).any():
        return False
    over = [place for place in valued if place < len(own) and own[place]]
    if not over or all(own[place] == header.get(place) for place in over):
        return False
    if any(is_value(below[place]) and not own[place] for place in valued if 0 < place < len(own)):
        return False  # a row with a gap and two remarks
    # A row of the table with remarks for values has a word that some other row has too.
    worded = [place for place, cell in enumerate(own) if cell and cell != header.get(place)]
    return not any(
        own[place] in as_text(cells.frame[:row, place])
        or (place in over and _is_a_remark(own[place], cells.frame[row:, place]))
        for place in worded
    )


def _is_a_remark(word: str, column: pl.Series) -> bool:
    """Whether the word recurs in the column, other than at the top of a block."""
    text = as_text(column)
    return bool(((text == word) & text.shift(1).str.contains(r"\d")).any())


def right_edge(rows: pl.DataFrame, names: Sequence[str]) -> int:
    """Where a sheet's table ends, if a few cells stand beyond a blank column and under no name."""
    counts = [column.count() for column in rows]
    last = max((place for place, name in enumerate(names) if name), default=rows.width)
    edge = next((place for place in range(last + 1, rows.width) if not counts[place]), rows.width)
    return edge if 2 * max(counts[edge:], default=0) <= max(counts[:edge]) else rows.width


def without_side_notes(cells: Cells, header: Mapping[int, str]) -> Cells:
    edge = max(header, default=cells.frame.width) + 1
    if not (
        notes := [shortened(c) for column in cells.frame[:, edge:] for c in column.drop_nulls()]
    ):
        return cells
    message = f"Left out what stands beside the table in {cells.name}: {quoted(notes, 3)}."
    return replace(cells, frame=cells.frame[:, :edge]).noting("stray_cells", message)
