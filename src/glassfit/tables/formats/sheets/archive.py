"""What a zipped workbook's XML says beside the values: hidden rows, merged and far-flung cells."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import pairwise
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from glassfit.tables import limits
from glassfit.tables.formats.sheets.formulas import without_uncalculated

Range = tuple[tuple[int, int], tuple[int, int]]  # the first and last row and column, from 0

_CELL = re.compile(rb'<((?:\w+:)?c) [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>.*?</\1>', re.DOTALL)
_HIDDEN = re.compile(rb'<(?:\w+:)?(row|col) [^>]*?\bhidden="(?:1|true)"[^>]*>')
_FREE_AREA, _AREA_PER_CELL = 100_000, 20
_FAR_ROWS, _FAR_COLUMNS = 1000, 20
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_MOST_ROWS = 2**20


class Extras(NamedTuple):
    hidden_rows: Sequence[int] = ()  # from 1
    hidden_columns: Sequence[int] = ()
    merged: Sequence[Range] = ()  # where Calamine does not give them
    strays: Sequence[str] = ()
    uncalculated: Sequence[str] = ()  # the places of formulas that have no result


def opened(name: str, data: bytes) -> tuple[bytes, dict[str, Extras]]:
    """The workbook without its stray cells and uncalculated formulas, and each sheet's extras."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        limits.check_unpacked(name, len(data), sum(part.file_size for part in archive.infolist()))
        if "content.xml" in archive.namelist():
            return data, _of_ods(archive.read("content.xml"))
        extras, rewritten = {}, {}
        for sheet, part in sheets(archive):
            xml, strays = _without_strays(name, archive.read(part))
            xml, formulas = without_uncalculated(xml, archive.read("xl/workbook.xml"))
            extras[sheet] = Extras(_hidden(xml, b"row"), _hidden(xml, b"col"), (), strays, formulas)
            if strays or formulas:
                rewritten[part] = xml
        return _repacked(archive, rewritten) if rewritten else data, extras


def is_ods(data: bytes) -> bool:
    return data.startswith(b"PK") and "content.xml" in zipfile.ZipFile(io.BytesIO(data)).namelist()


def letters(column: int) -> str:
    return letters((column - 1) // 26) + chr(65 + (column - 1) % 26) if column else ""


def column_number(column: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - 64, column, 0)


def sheets(archive: zipfile.ZipFile) -> Iterator[tuple[str, str]]:
    """Each sheet's name and its part of the archive."""
    parts, index = set(archive.namelist()), ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
    if not parts.issuperset(index):
        return
    book, links = (ElementTree.fromstring(archive.read(part)) for part in index)
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    for sheet in book.iterfind(".//{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        if (part := "xl/" + targets.get(link, "").lstrip("/").removeprefix("xl/")) in parts:
            yield sheet.get("name", ""), part


def _hidden(xml: bytes, kind: bytes) -> list[int]:
    places: list[int] = []
    for tag in _HIDDEN.finditer(xml) if b'hidden="' in xml else ():
        ends = [int(end) for end in re.findall(rb' (?:r|min|max)="(\d+)"', tag[0])]
        if tag[1] == kind and ends:
            places += range(min(ends), min(max(ends), min(ends) + limits.MAX_COLUMNS) + 1)
    return places


def _without_strays(name: str, xml: bytes) -> tuple[bytes, list[str]]:
    """A sheet is held as a full rectangle, which one cell in a far corner makes enormous."""
    width = max(map(column_number, set(re.findall(rb' r="([A-Z]{2,3})\d', xml))), default=26)
    last = re.search(rb' r="[A-Z]*(\d+)"', xml[max(0, xml.rfind(b"row ")) :])
    area = width * int(last[1]) if last else 0
    if area <= max(_FREE_AREA, _AREA_PER_CELL * xml.count(b"c>")):
        return xml, []
    cells = [(int(cell[3]), column_number(cell[2])) for cell in _CELL.finditer(xml)]
    bottom = _edge([row for row, _ in cells], _FAR_ROWS)
    right = _edge([column for _, column in cells], _FAR_COLUMNS)
    limits.check_shape(name, bottom, right, len(cells))
    strays = [f"{letters(column)}{row}" for row, column in cells if row > bottom or column > right]

    def kept(cell: re.Match[bytes]) -> bytes:
        return cell[0] if int(cell[3]) <= bottom and column_number(cell[2]) <= right else b""

    return _CELL.sub(kept, xml), strays


def _edge(places: list[int], far: int) -> int:
    """The last place before a wide gap that only a few cells lie beyond."""
    places = sorted(places)
    few = min(max(10, len(places) // 100), len(places) // 2)
    gaps = (near for near, next_one in pairwise(places[-few - 1 :]) if next_one - near > far)
    return next(gaps, places[-1] if places else 0)


def _repacked(archive: zipfile.ZipFile, rewritten: dict[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as copy:
        for part in archive.namelist():
            copy.writestr(part, rewritten.get(part) or archive.read(part))
    return packed.getvalue()


def _of_ods(xml: bytes) -> dict[str, Extras]:
    if not any(sign in xml for sign in (b"-spanned=", b":visibility=", b":formula=")):
        return {}
    return {name: _of_ods_sheet(sheet) for name, sheet in ods_sheets(xml).items()}


def ods_sheets(xml: bytes) -> dict[str, Element]:
    tables = ElementTree.fromstring(xml).iter(f"{_ODS}table")
    return {table.get(f"{_ODS}name", ""): table for table in tables}


def ods_rows(sheet: Element) -> Iterator[tuple[Element, range, list[tuple[Element, range]]]]:
    """Each row with the places that it repeats over, from 0, and its cells with theirs."""
    for row, places in _repeated(sheet.iter(f"{_ODS}table-row"), "rows"):
        yield row, places, list(_repeated(row, "columns"))


def _repeated(elements: Iterable[Element], way: str) -> Iterator[tuple[Element, range]]:
    places = range(0)
    for element in elements:
        places = range(places.stop, places.stop + _count(element, f"{way}-repeated"))
        yield element, places


def _count(element: Element, what: str) -> int:
    given = element.get(f"{_ODS}number-{what}", "")
    return int(given) if given.isdecimal() else 1


def _of_ods_sheet(sheet: Element) -> Extras:
    hidden: list[int] = []
    merged, formulas = [], []
    for element, rows, cells in ods_rows(sheet):
        if element.get(f"{_ODS}visibility", "visible") != "visible":
            hidden += range(rows.start + 1, min(rows.stop, _MOST_ROWS) + 1)
        for cell, places in cells:
            row, place = rows.start, places.start
            down, across = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
            if down * across > 1:
                merged.append(((row, place), (row + down - 1, place + across - 1)))
            has_value = len(cell) or any(key.endswith("value") for key in cell.attrib)
            if cell.get(f"{_ODS}formula") and not has_value:
                formulas.append(f"{letters(place + 1)}{row + 1}")
    return Extras(hidden, (), merged, (), formulas)
