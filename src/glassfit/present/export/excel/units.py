"""How a spreadsheet keeps what is typed into it: 50% as 0.5, and 18:00 as 0.75."""

from typing import NamedTuple

from glassfit.present.export.columns import is_clocked
from glassfit.tables.table import Column

_CLOCKS = {"utc": "UTC", "local": "local time", "plain": ""}


class CellUnit(NamedTuple):
    style: str  # of the cell, which then shows what was typed
    shown: str = ""  # to the person who types
    scale: int = 1  # the model's number, where the cell holds 1
    counted: str = ""  # what the model's number then counts


def unit_of(column: Column) -> CellUnit:
    if column.kind == "date":
        return CellUnit("date", _CLOCKS[column.clock])
    if column.units == ("%",):
        return CellUnit("percent", "%", 100, "percent")
    if is_clocked(column):
        return CellUnit("clock", "hours:minutes:seconds", 24, "hours")
    return CellUnit(column.kind, ", ".join(column.units))
