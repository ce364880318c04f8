"""Writing cells: text stays text, and a number keeps all its digits."""

import math
from collections.abc import Iterable
from functools import cache
from typing import Any

from glassfit.core.diagnostics import GlassfitError
from glassfit.core.remedies import option

ACCENT = "#1F4E79"
_MOST_CHARACTERS = 32_767
_STYLES: dict[str, dict[str, Any]] = {
    "title": {"bold": True, "font_size": 15, "font_color": ACCENT},
    "heading": {"bold": True, "font_color": "white", "bg_color": ACCENT, "text_wrap": True},
    "quiet heading": {"font_color": "#595959", "bg_color": "#EDEDED", "text_wrap": True},
    "quiet": {"font_color": "#7F7F7F"},
    "bold": {"bold": True},
    "right": {"align": "right"},
    "left": {"align": "left"},
    "wrapped": {"text_wrap": True, "valign": "top"},
    "input": {"bg_color": "#FFF8DC", "border": 1, "border_color": "#D9D9D9"},
    "link": {"font_color": "#0563C1", "underline": 1},
    "value": {"num_format": "#,##0.0000"},
    "share": {"num_format": "0.0%"},
    "category": {"num_format": "@"},  # or a typed 007 would become 7, and =1+1 would become 2
    "text": {"num_format": "@"},
    "date": {"num_format": "yyyy-mm-dd hh:mm"},
    "day": {"num_format": "yyyy-mm-dd"},
    "number": {},
    "percent": {"num_format": "0.00%"},  # in which a typed 50 is 50% too
    "clock": {"num_format": "[h]:mm:ss"},
    "knot": {"num_format": "#,##0.0###"},
}


class _Exact(float):
    """XlsxWriter would keep 16 of the 17 digits."""

    def __format__(self, _: str) -> str:
        return float.__repr__(self).upper()


class Book:
    def __init__(self, workbook: Any) -> None:
        self.workbook = workbook
        self.style = cache(self._style)

    def _style(self, *names: str) -> Any:
        return self.workbook.add_format({k: v for n in names for k, v in _STYLES[n].items()})

    def sheet(self, name: str) -> "BookSheet":
        return BookSheet(self, self.workbook.add_worksheet(name))


class BookSheet:
    """Rows are written from the top down, so that a large sheet needn't be held in memory."""

    def __init__(self, book: Book, page: Any) -> None:
        self.book, self.page, self.name = book, page, str(page.name)
        page.set_landscape()
        page.fit_to_pages(1, 0)
        # Ours need none of its rewriting, which takes most of the time on a large sheet.
        page._prepare_formula = lambda formula, *_, **__: formula.removeprefix("=")

    def put(self, row: int, column: int, value: Any, *styles: str) -> None:
        style = self.book.style(*styles)
        if value is None or value == "":
            self.page.write_blank(row, column, None, style)
        elif not isinstance(value, str):
            self.page.write_number(row, column, _Exact(value), style)
        elif len(value) > _MOST_CHARACTERS:
            raise GlassfitError(
                f'A cell holds {_MOST_CHARACTERS:,} characters, and "{value[:30]}…" has more. '
                f"Shorten it, or export with {option.sql}."
            )
        elif value.startswith("<r>"):  # XlsxWriter would take it for its own markup
            self.page.write_rich_string(row, column, "<", "r", value[2:], style)
        else:
            self.page.write_string(row, column, value, style)

    def row(self, row: int, values: Iterable[Any], *styles: str, start: int = 0) -> None:
        for column, value in enumerate(values, start):
            self.put(row, column, value, *styles)

    def formula(self, row: int, column: int, code: str, stored: Any, *styles: str) -> None:
        """With "" stored, a spreadsheet works the value out when it opens the file."""
        if isinstance(stored, float) and not math.isfinite(stored):
            stored = "#N/A"
        self.page.write_formula(row, column, code, self.book.style(*styles), stored)

    def title(self, text: str, note: str) -> None:
        self.page.hide_gridlines(2)
        self.put(0, 0, text, "title")
        self.put(1, 0, note, "quiet")
