"""A cell's value, as a sentence gives it."""

import unicodedata
from datetime import datetime, time

from glassfit.diagnostics import shortened
from glassfit.model.scale import rounded
from glassfit.tables.table import Column


def spoken(value: float | datetime | str | None, column: Column | None = None) -> str:
    """With its `column`, a number has the unit that stood beside it."""
    if value is None:
        return "blank"
    if isinstance(value, datetime):
        return (
            value.date().isoformat() if value.time() == time() else value.isoformat(" ", "minutes")
        )
    if isinstance(value, str):
        return shortened(value)
    # A number of four digits may be a year, which takes no comma.
    number = f"{value:.5g}" if abs(value) < 1e4 else rounded(value, 5)
    if column is None or len(column.units) != 1 or not (unit := column.units[0]):
        return number
    if unicodedata.category(unit[-1]) == "Sc":
        return unit + number
    return number + unit if unit == "%" else f"{number} {unit}"
