"""When a bare number in a column of percentages is a fraction, as 0.25 is for 25%.

The rule looks at one cell and at the training column, so `predict`, SQL and ONNX all follow it.
"""

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.tables.table import Column

PERCENT = ("%",)
_MARGIN = 1.25  # later values may pass the largest of training by this factor
_APART = 2  # a number under half the least of training is unlike any of them
STEPS = 1e14  # a fraction is rounded to 14 places, since 0.07 * 100 is not quite 7


def largest_fraction(column: Column) -> float:
    """Return the size up to which a number, times 100, would lie in the training range."""
    return _MARGIN * (column.largest or 0) / 100 if column.units == PERCENT else 0.0


def unlike_training_below(column: Column) -> float:
    """Return the size below which a number, as it stands, is unlike any that training had."""
    low, high = column.span or (0, 0)
    least = 0 if low <= 0 <= high else min(abs(low), abs(high))
    are_whole = column.decimal is None
    return max(least / _APART, 1.0 if are_whole else 0.0)


def fractions_below(column: Column) -> float:
    """Return the size below which a bare number is a fraction, or 0 if none is.

    Where training had percentages as small as its fractions would be, every number stands.
    """
    largest, unlike = largest_fraction(column), unlike_training_below(column)
    return min(largest, unlike) if unlike >= min(largest, 1) else 0.0


def in_percent(fractions: Floats) -> Floats:
    """Multiply by 100, in the steps that the exports take too, so that all agree to the bit."""
    with np.errstate(over="ignore"):
        return np.floor(fractions * STEPS + 0.5) / (STEPS / 100)
