"""Write frames as one xlsx sheet, in which text never becomes a formula or a link."""

import io
import math
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import date, datetime
from functools import cache
from typing import IO, Any

import polars as pl
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from glassfit.core.diagnostics import GlassfitError
from glassfit.tables.cells import as_text
from glassfit.tables.table import Table

_MAX_ROWS, _MAX_COLUMNS, _MAX_CHARACTERS, _MAX_DIGITS = 1_048_576, 16_384, 32_767, 15
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(\.[0-9]+)?(e-[0-9]{1,2})?")

Write = Callable[[int, int, Any], None]


def write_xlsx(parts: Iterable[tuple[Table, pl.DataFrame]], file: IO[bytes]) -> None:
    archive = io.BytesIO()
    with workbook_in(archive, streamed=True) as book:
        _fill(_Sheet(book), parts)
    file.write(archive.getbuffer())


@contextmanager
def workbook_in(archive: io.BytesIO, streamed: bool) -> Iterator[xlsxwriter.Workbook]:
    """Yield a workbook whose failure is an OSError. If `streamed`, its rows come in order.

    XlsxWriter leaves its temporary files and its archive open after a failure. So those files
    get a folder of their own, and the archive is made in memory.
    """
    with tempfile.TemporaryDirectory() as folder:
        options = {"constant_memory": streamed, "use_zip64": True, "tmpdir": folder}
        book = xlsxwriter.Workbook(archive, options)
        yield book
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError that it wraps


def _fill(sheet: "_Sheet", parts: Iterable[tuple[Table, pl.DataFrame]]) -> None:
    row = 0
    for table, added in parts:
        frame, textual = table.cells.hstack(added), _textual(table)
        _check_fits(frame, row)
        if row == 0:
            for place, name in enumerate(frame.columns):
                sheet.text(0, place, name)
        columns = [values if _is_native(values) else as_text(values) for values in frame]
        writers = [sheet.writer_for(values, values.name in textual) for values in columns]
        for cells in pl.DataFrame(columns).iter_rows():
            row += 1
            for place, cell in enumerate(cells):
                if cell is not None:
                    writers[place](row, place, cell)


def _textual(table: Table) -> set[str]:
    """Where the point parts thousands, 1.234 must not become a spreadsheet's number."""
    if not any(c.decimal == "," or c.thousands == "." for c in table.columns.values()):
        return set()
    text = table.cells.select(pl.col(pl.String))
    return {values.name for values in text if values.str.contains(r"[.,]").any()}


def _is_native(values: pl.Series) -> bool:
    """Whether Excel can hold the values: it keeps 15 digits, no zone and no day before 1900."""
    if values.dtype.is_integer():
        return bool((values.cast(pl.Float64).abs() < 10**_MAX_DIGITS).all())
    if values.dtype in (pl.Date, pl.Datetime):
        return not getattr(values.dtype, "time_zone", None) and (values.dt.year() > 1900).all()
    return values.dtype.is_float() or values.dtype == pl.Boolean


def _check_fits(frame: pl.DataFrame, rows_so_far: int) -> None:
    lengths = frame.select(pl.col(pl.String).str.len_chars().max().fill_null(0))
    longest = max([*(length.item() for length in lengths), *map(len, frame.columns)])
    rows = rows_so_far + frame.height
    if rows >= _MAX_ROWS or frame.width > _MAX_COLUMNS or longest > _MAX_CHARACTERS:
        raise GlassfitError(
            f"An xlsx sheet holds {_MAX_ROWS:,} rows, {_MAX_COLUMNS:,} columns and "
            f"{_MAX_CHARACTERS:,} characters in a cell. Write this table as .csv or .parquet."
        )


class _Sheet:
    def __init__(self, book: Any) -> None:
        self._sheet = book.add_worksheet()
        self._sheet.freeze_panes(1, 0)
        self._sheet.set_column(0, 200, 18)  # a date that is too wide shows as ####
        self._boolean: Write = self._sheet.write_boolean
        self._format = cache(lambda pattern: book.add_format({"num_format": pattern}))

    def writer_for(self, values: pl.Series, textual: bool) -> Write:
        if values.dtype == pl.String:
            all_numbers = values.str.contains(f"^{_NUMBER.pattern}$")
            if textual or values.str.contains(r"^0[0-9]").any() or not all_numbers.any():
                return self.text
            return self._number_if_so
        if values.dtype == pl.Boolean:
            return self._boolean
        return self._date if values.dtype.is_temporal() else self._number

    def text(self, row: int, place: int, text: str) -> None:
        if text.startswith("<r>"):  # XlsxWriter would take it for its own markup
            self._sheet.write_rich_string(row, place, "<", "r", text[2:])
        else:
            self._sheet.write_string(row, place, text)

    def _number_if_so(self, row: int, place: int, text: str) -> None:
        """A number that can be summed, and still shows as it was typed: 1.50 keeps its zero."""
        number = _NUMBER.fullmatch(text)
        if number is None or (len(text) > _MAX_DIGITS and not number[1]):
            self.text(row, place, text)
        else:
            padded = number[1] and text.endswith("0") and not number[2]
            shown = self._format("0." + "0" * (len(number[1]) - 1)) if padded else None
            self._sheet.write_number(row, place, float(text), shown)

    def _number(self, row: int, place: int, value: float) -> None:
        if math.isfinite(value):
            self._sheet.write_number(row, place, value)
        elif math.isinf(value):
            self.text(row, place, str(value))

    def _date(self, row: int, place: int, value: date) -> None:
        pattern = "yyyy-mm-dd hh:mm:ss" if isinstance(value, datetime) else "yyyy-mm-dd"
        self._sheet.write_datetime(row, place, value, self._format(pattern))
