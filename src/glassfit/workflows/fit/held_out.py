"""Hand a caller what a fit predicted for rows that it had not learned from. No model file has it.

    with keeping() as kept:
        glassfit.fit("houses.csv", "price")

Unlike `out_of_fold`, this asks for no more folds, and so leaves the fit as it would have been.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.tables.table import Table
from glassfit.workflows.fit.choosing import Choice


class HeldOut(NamedTuple):
    lines: Ints  # the rows' numbers in the file, rising
    predicted: Floats


_kept: ContextVar[list[HeldOut] | None] = ContextVar("held-out predictions", default=None)


@contextmanager
def keeping() -> Iterator[list[HeldOut]]:
    """Gather them for each fit to a table that is held whole in memory."""
    kept: list[HeldOut] = []
    token = _kept.set(kept)
    try:
        yield kept
    finally:
        _kept.reset(token)


def offer(table: Table, choice: Choice) -> None:
    if (kept := _kept.get()) is not None:
        held = choice.study.out_of_fold
        lines = table.lines.to_numpy()[choice.sample.positions[held.rows]]
        lines, first = np.unique(lines, return_index=True)
        kept.append(HeldOut(lines, held.predictions[first]))
