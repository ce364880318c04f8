"""A cell's value, as a sentence gives it."""

import unicodedata
from datetime import datetime, time

import numpy as np

from glassfit.diagnostics import shortened
from glassfit.model.scale import rounded
from glassfit.numerics.arrays import Floats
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


def amount(value: float, digits: int = 3) -> str:
    """So many digits, in full unless it is huge or tiny. A year takes no comma."""
    rounded = float(f"{value:.{digits}g}") + 0.0
    if rounded and not 1e-5 <= abs(rounded) < 1e15:
        return f"{value:.{digits}g}"
    return format(rounded, ",.15g" if abs(rounded) >= 1e4 else ".15g")


def in_units_apart(values: Floats, column: Column) -> list[str]:
    """Write the values with enough digits to show how they differ."""
    digits = max(3, 2 - int(np.log10(np.ptp(values / np.abs(values).max()))))
    return [in_units(value, column, digits) for value in values]


def in_units(value: float, column: Column, digits: int = 3) -> str:
    """Rounded, though never past the point, and with any unit that the column's cells had."""
    if digits > 5 or not np.isfinite(value):
        return amount(value, digits)
    return spoken(
        float(round(value) if abs(value) >= 10**digits else f"{value:.{digits}g}"), column
    )
