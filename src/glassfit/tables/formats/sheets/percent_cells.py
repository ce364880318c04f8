"""The cells that a workbook shows as percentages, which Calamine gives as bare fractions."""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from xml.etree import ElementTree

from glassfit.tables.formats.sheets import archive

_BUILT_IN = {"9", "10"}  # the formats 0% and 0.00%
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')  # a % in these scales nothing
_CELL = re.compile(rb"<(?:\w+:)?c ([^>]*)>")
_ATTRIBUTE = re.compile(rb'(\w+)="([^"]*)"')
_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_STYLES = "xl/styles.xml"


def percent_cells(data: bytes, sheet: str, shape: tuple[int, int]) -> dict[str, list[int]] | None:
    """Return their rows, from 1, by their column's place. For an xls file that is not known."""
    if not data.startswith(b"PK"):
        return None
    rows = defaultdict[str, list[int]](list)
    with zipfile.ZipFile(io.BytesIO(data)) as book:
        cells = _of_ods(book, sheet, shape) if archive.is_ods(data) else _of_xlsx(book, sheet)
        for row, place in cells:
            rows[f"{place}"].append(row + 1)
    return dict(rows)


def _of_xlsx(book: zipfile.ZipFile, sheet: str) -> Iterator[tuple[int, int]]:
    part = dict(archive.sheets(book)).get(sheet)
    if not (part and (styles := _percent_styles(book))):
        return
    for tag in _CELL.finditer(book.read(part)):
        cell = dict(_ATTRIBUTE.findall(tag[1]))
        is_percent = cell.get(b"s", b"0") in styles and cell.get(b"t", b"n") == b"n"
        if is_percent and (place := re.fullmatch(rb"([A-Z]+)(\d+)", cell.get(b"r", b""))):
            yield int(place[2]) - 1, archive.column_number(place[1]) - 1


def _percent_styles(book: zipfile.ZipFile) -> set[bytes]:
    if _STYLES not in book.namelist():
        return set()
    styles = ElementTree.fromstring(book.read(_STYLES))
    formats = _BUILT_IN | {
        custom.get("numFmtId")
        for custom in styles.iterfind("{*}numFmts/{*}numFmt")
        if "%" in _LITERAL.sub("", custom.get("formatCode", ""))
    }
    used = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
    return {b"%d" % index for index, style in used if style.get("numFmtId") in formats}


def _of_ods(book: zipfile.ZipFile, sheet: str, shape: tuple[int, int]) -> Iterator[tuple[int, int]]:
    table = archive.ods_sheets(book.read("content.xml")).get(sheet)
    for _, rows, cells in archive.ods_rows(table) if table is not None else ():
        for cell, places in cells:
            if cell.get(_TYPE) == "percentage":
                yield from ((r, p) for r in rows[: shape[0]] for p in places[: shape[1]])
