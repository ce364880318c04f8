"""From an xlsx, xls or ods workbook to the grid of the sheet that holds the table."""

import io
import zipfile
import zlib
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple
from xml.etree.ElementTree import ParseError

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from glassfit.core.diagnostics import GlassfitError, quoted, suggestion
from glassfit.core.remedies import option
from glassfit.tables import limits
from glassfit.tables.cells import Cells, numbered, row_list
from glassfit.tables.formats.sheets import archive, formulas, values
from glassfit.tables.formats.sheets.archive import Extras
from glassfit.tables.formats.sheets.percent_cells import percent_cells
from glassfit.tables.layout import blocks
from glassfit.tables.layout.head import Head
from glassfit.tables.percents import PERCENT
from glassfit.tables.table import Column, folded, match

_JUDGED_ROWS = 200


class _Merit(NamedTuple):
    named: int  # of the columns that a model expects
    cells: float
    header: list[str]


def grid(name: str, data: bytes, sheet: str | int | None, expected: Collection[Column]) -> Cells:
    names, in_percent = [c.name for c in expected], any(c.units == PERCENT for c in expected)
    try:
        data, extras = archive.opened(name, data) if data.startswith(b"PK") else (data, {})
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        ranked = _ranked(name, book, names) if sheet is None else []
        chosen = ranked[0] if ranked else _named(name, book.sheet_names, sheet)
        own = extras.get(chosen, Extras())
        knows_merged = not archive.is_ods(data)
        found = book.get_sheet_by_name(chosen, load_merged_cells=knows_merged)
        frame = values.frame(name, found, found.merged_cell_ranges if knows_merged else own.merged)
        percents = percent_cells(data, chosen, frame.shape) if in_percent else {}
    except (CalamineError, zipfile.BadZipFile, zlib.error, ParseError, RuntimeError) as error:
        raise GlassfitError(
            f"{name} is not a workbook that glassfit can open: it may be damaged, protected by a "
            "password, or another kind of archive. Save the table as xlsx or CSV."
        ) from error
    cells = Cells(name, frame, numbered(frame.height), spreadsheet=True, percents=percents)
    if len(ranked) > 1:
        message = f'Read the sheet "{chosen}" of {name}, and not {quoted(ranked[1:])}.'
        cells = cells.noting("other_sheets", f"{message} {option.sheet} picks another.")
    return _with_findings(cells, own)


def _with_findings(cells: Cells, extras: Extras) -> Cells:
    name, (height, width) = cells.name, cells.frame.shape
    if extras.uncalculated:
        message = formulas.message_for(name, extras.uncalculated, height)
        cells = cells.noting("uncalculated_formulas", message)
    if extras.strays:
        message = f"Left out {quoted(extras.strays, 5)} of {name}, far outside the table."
        cells = cells.noting("stray_cells", message)
    if rows := [row for row in extras.hidden_rows if row <= height]:
        message = (
            f"{name} hides {row_list(rows)}. Hidden rows are read like the others: "
            "to leave them out, delete them."
        )
        cells = cells.noting("hidden_rows", message)
    if columns := [archive.letters(place) for place in extras.hidden_columns if place <= width]:
        message = (
            f"{name} hides the columns at {quoted(columns)}. They are read like the others: to "
            f"leave them out, give {option.drop}."
        )
        cells = cells.noting("hidden_columns", message)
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


def _ranked(name: str, book: CalamineWorkbook, expected: Collection[str]) -> list[str]:
    """The visible sheets with cells, the best first. Of two with one header, the earlier leads."""
    shown = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ]
    if len(shown) == 1:
        return shown
    wanted = set(map(folded, expected))
    merits = {sheet: m for sheet in shown if (m := _merit(name, book, sheet, wanted))}
    best = max(merits.values(), key=lambda m: (m.named, 0 if m.named else m.cells), default=None)
    return sorted(merits, key=lambda sheet: not best or merits[sheet].header != best.header)


def _merit(name: str, book: CalamineWorkbook, title: str, wanted: set[str]) -> _Merit | None:
    sheet = book.get_sheet_by_name(title, load_merged_cells=False)
    if sheet.end is None:
        return None
    limits.check_shape(name, 0, sheet.width)
    head = Head(values.text(sheet.to_python(nrows=_JUDGED_ROWS)))
    head.height = sheet.height
    block = blocks.largest(head)
    named = max(len(wanted.intersection(map(folded, row))) for row in head.rows)
    # Notes and lists of variables are words, and often long ones.
    words = [cell for row in head.rows[block.top :] for cell in row if cell]
    prose = sum(cell.count(" ") > 2 for cell in words) / max(1, len(words))
    weight = (1 if head.valued else 0.25) * (1 if head.width > 1 else 0.25) * (1.01 - prose)
    return _Merit(named, block.cells * weight if block.cells else 0, head.rows[block.top])
