"""A cell's value, as a sentence gives it."""

import unicodedata
from collections.abc import Sequence
from datetime import datetime, time

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import shortened
from glassfit.core.formatting import YEARS_END, amount, significant
from glassfit.tables.table import Column

LONGEST_EQUATION = 12  # terms, past which a model is told as a table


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
    number = significant(value, 5, YEARS_END)
    if column is None or len(column.units) != 1 or not (unit := column.units[0]):
        return number
    if unicodedata.category(unit[-1]) == "Sc":
        return unit + number
    return number + unit if unit == "%" else f"{number} {unit}"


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


def chance(p: float, decimals: int = 0) -> str:
    """Write a probability in percent. It is never rounded to a certainty."""
    if not 0.001 <= p <= 0.999:
        return "under 0.1%" if p < 0.5 else "over 99.9%"
    return f"{p:.{max(decimals, not 0.01 <= p <= 0.99):d}%}"


def listed(items: Sequence[str]) -> str:
    """Join them as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
