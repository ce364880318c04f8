"""A scorecard or a rating table, as CSV or as a workbook that prints on a page."""

import io
from collections.abc import Callable, Sequence
from pathlib import Path

import polars as pl
import xlsxwriter

from glassfit.core.diagnostics import GlassfitError
from glassfit.core.files import PathLike, replacing, writing
from glassfit.model.adverse import worse_class
from glassfit.model.points import PointScale
from glassfit.model.table_model import TableModel
from glassfit.predict.scorecard import Scorecard, characteristics

ROWS_ON_A_PAGE = 90  # a longer card would be too small to read, so it runs on
WIDEST = 60  # characters in a column, past which text wraps
FORMATS = {"rows": "#,##0", "exposure": "#,##0.###", "points": "0", "relativity": "0.000##"}


def write_scorecard(
    fitted: TableModel,
    scale: PointScale,
    path: PathLike,
    about: Callable[[TableModel], Sequence[Sequence[str]]],
) -> None:
    """`about` words the workbook's page on the fit."""
    card = Scorecard(fitted, scale)
    if not card.has_points and scale != PointScale():
        raise GlassfitError("This model's card has relativities, so it takes no scale of points.")
    if (suffix := Path(path).suffix.lower()) not in (".csv", ".xlsx"):
        raise GlassfitError(f"A scorecard is written as .xlsx or .csv, not as {path}.")
    with writing(path):  # XlsxWriter needs room for temporary files
        content = _csv(card) if suffix == ".csv" else _workbook(card, about(fitted))
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def how_to_read(card: Scorecard) -> str:
    task, scale = card.fitted.task, card.scale
    if not card.has_points:
        return "Multiply the base rate by the relativity of one band of each characteristic."
    return (
        f"Add the points of one band of each characteristic. {scale.base_points:g} points stand "
        f'for odds of {scale.base_odds:g} to 1 against {task.target} being "'
        f'{task.classes[worse_class(task)]}", and every {scale.pdo:g} more double them.'
    )


def _csv(card: Scorecard) -> bytes:
    """An edit stands beside its characteristic's first band or, if that has gone, in row 1."""
    table = card.table()
    if card.fitted.edits:
        names, log = table["characteristic"].to_list(), [""] * table.height
        titles = {one.column: one.name for one in characteristics(card.fitted.model)}
        for edit in card.fitted.edits:
            name = titles.get(edit.constraint.subject, edit.constraint.subject)
            row = names.index(name) if name in names else 0
            log[row] = f"{log[row]} {edit.logged}".strip()
        table = table.with_columns(pl.Series("edits", [text or None for text in log]))
    return table.write_csv().encode()


def _workbook(card: Scorecard, about: Sequence[Sequence[str]]) -> bytes:
    table, content = card.table(), io.BytesIO()
    as_text = {"strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(content, as_text) as book:
        sheet = book.add_worksheet("Scorecard" if card.has_points else "Rating table")
        starts = table["characteristic"].is_first_distinct()
        for j, column in enumerate(table):
            numeric = column.name in FORMATS
            look: dict[str, object] = {
                "num_format": FORMATS.get(column.name, "General"),
                "valign": "top",
            }
            look |= {"text_wrap": True, "align": "right" if numeric else "left"}
            plain, ruled = book.add_format(look), book.add_format(look | {"top": 1})
            sheet.write_string(0, j, column.name, book.add_format(look | {"bold": True}))
            for i, (value, first) in enumerate(zip(column, starts, strict=True), 1):
                shown = ("base" if value else None) if isinstance(value, bool) else value
                write = sheet.write_string if isinstance(shown, str) else sheet.write
                write(i, j, shown, ruled if first else plain)
            longest = 0 if numeric else max(len(str(value)) for value in column)
            sheet.set_column(j, j, min(max(longest, len(column.name), 9) + 2, WIDEST))
        sheet.freeze_panes(1, 0)
        sheet.repeat_rows(0)
        sheet.hide_gridlines(2)
        sheet.fit_to_pages(1, int(table.height <= ROWS_ON_A_PAGE))
        sheet.set_footer("&L&8" + how_to_read(card)[:200].replace("&", "&&"))
        notes, bold = book.add_worksheet("About"), book.add_format({"bold": True})
        rows, wrapped = (
            [["How to read it"], [how_to_read(card)], *about],
            book.add_format({"text_wrap": True}),
        )
        notes.set_column(0, 0, 100, wrapped)
        notes.set_column(1, 4, 20)
        notes.fit_to_pages(1, 0)
        for i, row in enumerate(rows):
            for j, text in enumerate(row):
                notes.write_string(i, j, text, wrapped if i and rows[i - 1] else bold)
    return content.getvalue()
