"""A table at a glance: its workbook's sheets, and each column's shape."""

from pathlib import Path

import polars as pl
from python_calamine import CalamineWorkbook

from glassfit.tables.formats.sources import WORKBOOKS
from glassfit.tables.table import Table

BARS = 16


def sheets_of(path: Path) -> list[str]:
    """Of a file that has been read, and so is within the limits. None unless it is a workbook."""
    with path.open("rb") as file:
        is_workbook = file.peek().startswith(WORKBOOKS)
        return CalamineWorkbook.from_filelike(file).sheet_names if is_workbook else []


def shape_of(table: Table, name: str) -> list[int]:
    """Rows in equal bins of a number or a date, or in each of a category's commonest levels."""
    kind, values = table.columns[name].kind, table.frame[name].drop_nulls().rename("value")
    if values.is_empty() or kind not in ("number", "date", "category"):
        return []
    if kind == "category":
        return values.value_counts(sort=True)["count"].head(BARS).to_list()
    x = pl.lit(values).to_physical() / 2  # so that the range cannot overflow
    place = ((x - x.min()) / (x.max() - x.min()) * BARS).fill_nan(0).clip(0, BARS - 1)
    places = pl.select(place.cast(pl.Int64)).to_series()
    return [int((places == bar).sum()) for bar in range(BARS)]
