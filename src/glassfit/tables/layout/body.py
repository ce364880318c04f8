"""From a grid to the table in it: its names, and its rows without titles, notes and gaps."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import polars as pl

from glassfit.core.diagnostics import Finding, GlassfitError, shortened
from glassfit.core.remedies import option
from glassfit.tables.cells import Cells, as_text, row_list, with_names
from glassfit.tables.layout import blocks, footer, header, intruders, pages
from glassfit.tables.layout.appendix import without_appendix
from glassfit.tables.layout.comments import without_comments
from glassfit.tables.layout.head import Head
from glassfit.tables.layout.subtotals import without_subtotals
from glassfit.tables.options import ReadOptions
from glassfit.tables.table import Column, folded


@dataclass(frozen=True)
class Layout:
    """Found in a file's first rows, and applied to all of it, whole or a chunk at a time."""

    header: dict[int, str]  # by place in the grid; a column that is left out must be empty
    start: int
    skipped: tuple[Finding, ...]
    keeps_gaps: bool
    valued: Sequence[int]  # the places of the columns of numbers or dates
    markers: Collection[str]  # what starts a comment
    titles: Sequence[pages.Row] = ()  # the rows around the header, which each page may repeat

    def body(self, grid: Cells, *, first: bool = True, last: bool = True) -> Cells:
        cells = grid
        if first:
            cells = replace(grid.rows(self.start), findings=grid.findings + self.skipped)
        if cells.spreadsheet:
            cells = intruders.without_side_notes(cells, self.header)
        cells = pages.without_furniture(cells, self.header, self.titles, self.valued)
        cells = self._without_gaps(cells, last)
        cells = footer.without_notes(without_appendix(cells, self.valued)) if last else cells
        cells = without_subtotals(without_comments(cells, self.valued, self.markers), self.valued)
        cells = footer.without_totals(cells) if last else cells
        _check_strays(cells, self.header)
        columns = [f"{place}" for place in self.header]
        absent = [pl.lit(None, pl.String).alias(c) for c in set(columns) - set(cells.frame.columns)]
        cells = replace(cells, frame=cells.frame.with_columns(absent)[columns])
        named = with_names(self._without_repeats(cells), list(self.header.values()))
        return replace(named, headerless=not any(self.header.values()))

    def _without_gaps(self, cells: Cells, last: bool) -> Cells:
        """Rows to predict keep their place when they are all blank, but a blank line is no row."""
        empty = _empty_rows(cells.frame)
        if not empty.any():
            return cells
        if last:
            cells = intruders.without_next_table(cells, empty, self.header, self.valued)
            empty = empty[: cells.frame.height]
        end = empty.not_().arg_true().to_list()[-1:] if last else [len(empty) - 1]
        stop = end[0] + 1 if end else 0
        cells, empty = cells.rows(0, stop), empty[:stop]
        is_row = len(self.header) == 1 or cells.spelled_gaps
        if not empty.any() or (self.keeps_gaps and is_row):
            return cells
        message = f"Left out the empty {row_list(cells.lines.filter(empty))} of {cells.name}."
        return cells.where(~empty).noting("empty_rows", message)

    def _without_repeats(self, cells: Cells) -> Cells:
        """Files that were pasted together repeat their header."""
        lines = cells.lines.gather(pages.repeated_headers(cells.frame, self.header))
        return cells.leaving_out(lines, "repeated_header", ": the header again")


def find(grid: Cells, options: ReadOptions, expected: Sequence[Column]) -> Layout:
    given, height = options.header_row, grid.frame.height
    if given and given > height:
        raise GlassfitError(f"{option.header_row} is {given}, but {grid.name} has {height} rows.")
    offset = given - 1 if given else 0
    head = Head(grid.frame[offset:])
    if not any(head.filled):
        raise GlassfitError(f"{grid.name} is empty.")
    wanted = {folded(column.name) for column in expected}
    named = None if given or options.no_header else header.naming(head, wanted)
    top = 0 if given else named[0] if named else blocks.largest(head).top
    declared = options.no_header or any(column.place for column in expected)
    if not given and not named and (declared or head.is_data(top)):
        skipped = _titles(grid, head, top) + ([] if declared else [_no_header(grid, top)])
        names = dict.fromkeys(_used(grid, top, []), "")
        return Layout(names, top, tuple(skipped), bool(expected), head.valued, head.markers)
    depth = named[1] if named else header.depth(head, top)
    under = header.annotations(head, top)
    start = offset + top + 1 + under
    skipped = _titles(grid, head, top + 1 - depth)
    if under:
        rows = row_list(range(start - under + 1, start + 1))
        message = (
            f"Left out {rows} of {grid.name}: units, descriptions or other headings, not values."
        )
        skipped.append(Finding("units_row", (), message))
    given_names = header.names(head, top, depth, wanted)
    given_names = header.with_note_columns(head, given_names, start - offset, wanted)
    names = _header(grid, given_names, offset + top, start)
    titles = pages.titles(grid.frame[:start], offset + top)
    return Layout(names, start, tuple(skipped), bool(expected), head.valued, head.markers, titles)


def _no_header(grid: Cells, top: int) -> Finding:
    message = (
        f"{grid.name} starts with values, so its columns are called column_1, column_2 and so on. "
        f"If row {top + 1} does name them, give {option.header_row(top + 1)}."
    )
    return Finding("no_header", (), message)


def _titles(grid: Cells, head: Head, top: int) -> list[Finding]:
    lines = [index + 1 for index in range(top) if head.filled[index]]
    if not lines:
        return []
    title = shortened(next(filter(None, head.rows[lines[0] - 1])))
    message = f'Left out {row_list(lines)} of {grid.name}, above the table: "{title}".'
    return [Finding("title_rows", (), f"{message} {option.header_row} picks another header.")]


def _header(grid: Cells, names: list[str], row: int, start: int) -> dict[int, str]:
    """Names by place, as typed. A text file has no columns past the end of its header."""
    width = grid.fields[row] if row < len(grid.fields) else len(names)
    below = {count for count in grid.fields[start:] if count > 1}
    if below == {width + 1} and not _is_blank(grid.frame[start:, width]):
        names, width = ["", *names[:width]], width + 1  # R gives its row names no heading
    if grid.spreadsheet:
        width = intruders.right_edge(grid.frame[start:], names)
    typed = {cell.strip(): cell for cell in grid.frame.row(row) if cell and cell.strip()}
    used = (place for place in _used(grid, start, names) if place < width)
    return {place: typed.get(names[place], names[place]) for place in used}


def _used(grid: Cells, start: int, names: Sequence[str]) -> list[int]:
    """The places of the columns that have a name or a cell."""
    return [
        place
        for place, column in enumerate(grid.frame[start:])
        if (place < len(names) and names[place]) or not _is_blank(column)
    ]


def _is_blank(column: pl.Series) -> bool:
    return not (column.drop_nulls().str.strip_chars() != "").any()


def _empty_rows(frame: pl.DataFrame) -> pl.Series:
    """Column by column, among the rows that are empty so far: on most files one column does."""
    none = pl.repeat(False, frame.height, eager=True)
    if any(column.dtype != pl.String and not column.has_nulls() for column in frame):
        return none
    rows = pl.int_range(frame.height, dtype=pl.UInt32, eager=True)
    for column in frame:
        if rows.is_empty():
            break
        cells = column if len(rows) == frame.height else column.gather(rows)
        rows = rows.filter((as_text(cells).str.strip_chars() == "").fill_null(True))
    return none.scatter(rows, True)


def _check_strays(cells: Cells, names: dict[int, str]) -> None:
    for place, column in enumerate(cells.frame):
        if place not in names and not _is_blank(column):
            row = (column.str.strip_chars() != "").arg_true()[0]
            raise GlassfitError(
                f"Row {cells.lines[row]} of {cells.name} has more cells than the header has names: "
                f'"{shortened(column[row])}" is left over. Put quotes around a cell that contains '
                f"the separator, or check {option.separator} and {option.header_row}."
            )
