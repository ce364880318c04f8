"""From an xlsx, xls or ods workbook to the grid of one sheet."""

import io
import re
import zipfile
import zlib
from collections.abc import Collection
from dataclasses import replace
from functools import reduce

import fastexcel
import polars as pl

from glassfit.diagnostics import GlassfitError, quoted, suggestion
from glassfit.tables import limits
from glassfit.tables.cells import Cells, as_text, numbered
from glassfit.tables.table import folded, match


def grid(name: str, data: bytes, sheet: str | int | None, expected: Collection[str]) -> Cells:
    try:
        if data.startswith(b"PK"):
            _check_size(name, data)
        book = fastexcel.read_excel(data)
        filled = _filled_sheets(book, expected) if sheet is None else []
        chosen = filled[0] if filled else _named(name, book.sheet_names, sheet)
        frame = _cells(book, chosen)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise GlassfitError(
            f"{name} is not a workbook that glassfit can open: it may be damaged, protected by a "
            "password, or another kind of archive. Save the table as xlsx or CSV."
        ) from error
    limits.check_shape(name, *frame.shape)
    cells = Cells(name, frame, numbered(frame.height), spreadsheet=True)
    if len(filled) > 1:
        message = f'Read the sheet "{chosen}" of {name}, and not {quoted(filled[1:])}.'
        return cells.noting("other_sheets", f"{message} --sheet picks another.")
    return cells


def retyped(cells: Cells) -> Cells:
    """Columns of dates or of truth values as such, so that they are written back as such."""
    return replace(cells, frame=pl.DataFrame([_retyped(text) for text in cells.frame]))


def _retyped(text: pl.Series) -> pl.Series:
    if text.count() and text.drop_nulls().is_in(["true", "false"]).all():
        return text == "true"
    if text.count() and text.str.contains(r"^\d{4}-\d\d-\d\d$").all():
        days = text.str.to_date("%Y-%m-%d", strict=False)
        return days if days.count() == text.count() else text
    return text


def _named(name: str, sheets: list[str], wanted: str | int | None) -> str:
    if wanted is None:
        return sheets[0]
    if isinstance(wanted, str) and (found := match(wanted, sheets)):
        return found
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(sheets):
        return sheets[int(wanted) - 1]
    raise GlassfitError(f'{name} has no sheet "{wanted}". {suggestion(str(wanted), sheets)}')


def _filled_sheets(book: fastexcel.ExcelReader, expected: Collection[str]) -> list[str]:
    """The sheets with cells, in order, but those without the expected names and covers last."""
    if len(book.sheet_names) == 1:
        return book.sheet_names
    wanted = set(map(folded, expected))
    sizes, named = {}, {}
    for name in book.sheet_names:
        sheet = book.load_sheet(name, header_row=None, n_rows=30, dtypes="string")
        if sheet.width and sheet.visible == "visible":
            sizes[name] = sheet.total_height * sheet.width
            head = {folded(cell) for row in sheet.to_polars().rows() for cell in row if cell}
            named[name] = len(wanted & head)
    small = 0 if wanted else min(100, max(sizes.values(), default=0) / 4)
    return sorted(sizes, key=lambda name: (-named[name], sizes[name] < small))


def _cells(book: fastexcel.ExcelReader, sheet: str) -> pl.DataFrame:
    """Read as text, numbers are rounded to nine decimals, so a second read supplies those."""
    text = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string").to_polars()
    numbers = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="float").to_polars()
    pairs = enumerate(zip(text, numbers, strict=True))
    return pl.DataFrame([_exact(*pair).alias(f"{place}") for place, pair in pairs])


def _exact(shown: pl.Series, value: pl.Series) -> pl.Series:
    rounded = (shown.cast(pl.Float64, strict=False) != value).fill_null(False)
    text = as_text(value).zip_with(rounded, shown).str.strip_prefix("1899-12-31 ")  # a bare time
    return text.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1").replace("", None)


def _check_size(name: str, data: bytes) -> None:
    """A sheet is held as a full rectangle, which one cell in a far corner makes enormous."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        limits.check_unpacked(name, len(data), sum(part.file_size for part in archive.infolist()))
        for part in archive.namelist():
            if part.startswith("xl/worksheets/") and part.endswith(".xml"):
                xml = archive.read(part)
                if letters := set(re.findall(rb'<c r="([A-Z]{2,3})\d+"[^>/]*>', xml)):
                    width = max(reduce(lambda n, c: 26 * n + c - 64, word, 0) for word in letters)
                    height = max(map(int, re.findall(rb'<c r="[A-Z]+(\d+)"[^>/]*>', xml)))
                    limits.check_shape(name, height, width, xml.count(b"</c>"))
