"""A sheet's values as text, with each merged cell's value in all the cells that it covers."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta
from typing import Any

import polars as pl
from python_calamine import CalamineSheet

from glassfit.tables import limits
from glassfit.tables.cells import as_text
from glassfit.tables.formats.sheets.archive import Range


def frame(name: str, sheet: CalamineSheet, merged: Sequence[Range]) -> pl.DataFrame:
    if sheet.start is None:
        return pl.DataFrame()
    top, left = sheet.start
    limits.check_shape(name, top + sheet.height, left + sheet.width)
    rows = sheet.to_python()
    for (row, place), (last_row, last_place) in sorted(merged):
        if 0 <= row - top < len(rows) and 0 <= place - left < sheet.width:
            _fill(rows[row - top : last_row - top + 1], place - left, last_place - left + 1)
    filled = text(rows)
    margin = [pl.lit(None, pl.String).alias(f"_{place}") for place in range(left)]
    filled = pl.concat([filled.clear(top), filled]).select(*margin, pl.all())
    return filled.rename({name: f"{place}" for place, name in enumerate(filled.columns)})


def _fill(rows: list[list[Any]], start: int, stop: int) -> None:
    """A title or a note, alone in its row, stays one cell."""
    value, stop = rows[0][start], min(stop, len(rows[0]))
    alone = sum(cell != "" for cell in rows[0]) == 1
    if alone and stop - start > 1 and (start == 0 or len(rows) > 1):
        return
    for row in rows:
        row[start:stop] = [value] * (stop - start)


def text(rows: Sequence[Sequence[Any]]) -> pl.DataFrame:
    columns = enumerate(zip(*rows, strict=True))
    return pl.DataFrame([_column(cells).alias(f"{place}") for place, cells in columns])


def _column(cells: Sequence[Any]) -> pl.Series:
    numbers = pl.Series([cell if type(cell) is float else None for cell in cells], dtype=pl.Float64)
    whole = numbers.cast(pl.Int64, strict=False)
    digits = whole.cast(pl.String).zip_with((whole == numbers).fill_null(False), as_text(numbers))
    others = [None if type(cell) is float else _spelled(cell) for cell in cells]
    return digits.fill_null(pl.Series(others, dtype=pl.String)).replace("", None)


def _spelled(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(abs(cell.total_seconds()), 3), 60)
        clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
        return f"-{clock}" if cell.days < 0 else clock
    if isinstance(cell, datetime | time) and cell.microsecond:
        return str(cell).removesuffix("000")
    return str(cell).lower().removesuffix(" 00:00:00")
