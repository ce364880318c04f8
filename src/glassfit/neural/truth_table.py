"""Truth tables, and whether one threshold unit can compute them."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linprog

from glassfit.core.arrays import Ints, Mask
from glassfit.core.diagnostics import GlassfitError

MOST_INPUTS = 16


def binary_rows(n: int) -> Ints:
    """All 2ⁿ rows of 0 and 1, in counting order."""
    return (np.arange(2**n)[:, None] >> np.arange(n)[::-1]) & 1


def checked_outputs(outputs: ArrayLike) -> Mask:
    column = np.asarray(outputs)
    if column.ndim != 1 or column.size not in [2**n for n in range(1, MOST_INPUTS + 1)]:
        raise GlassfitError(
            f"A truth table is a list of 2ⁿ outputs, for n from 1 to {MOST_INPUTS}. "
            f"This has shape {column.shape}."
        )
    if not np.isin(column, (0, 1)).all():
        raise GlassfitError("A truth table's outputs are 0 and 1, or False and True.")
    return column.astype(bool)


def single_unit(rows: Ints, true: Mask) -> tuple[Ints, int] | None:
    """Small whole weights, and the sum that just the true rows reach; None if there are none."""
    n, labels = rows.shape[1], np.where(true, 1, -1)
    # A weight has the sign of its input's correlation with the output, which makes Σ|w| linear.
    signs = np.sign(labels @ (2 * rows - 1))
    margins = labels[:, None] * np.c_[rows * signs, -np.ones(len(rows))]
    bounds = [(0, None)] * n + [(None, None)]
    sizes = linprog([1] * n + [0], -margins, np.full(len(rows), -0.5), bounds=bounds).x
    if sizes is None:
        return None
    # The classes lie 1 apart and rounding closes that by at most n/2, so some multiple survives.
    for multiple in range(1, n + 1):
        weights = signs * np.rint(multiple * sizes[:-1]).astype(np.int64)
        sums = rows @ weights
        least = int(sums[true].min()) if true.any() else 1
        if np.array_equal(sums >= least, true):
            break
    return weights, least
