"""Find the few cells that lie so far from the rest of their column that they would ruin a fit.

`features/outliers.py` says what is far, and which far targets are wild. A far feature is wild
unless the target bears it out.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints, Mask
from glassfit.core.disclosure import round_range
from glassfit.core.remedies import option
from glassfit.model.expressions.evaluator import as_numbers
from glassfit.model.features.dates import from_epoch_days
from glassfit.model.features.missing_codes import codes_in
from glassfit.model.features.outliers import (
    FAR,
    FAR_TARGET,
    Fence,
    fence_around,
    in_line,
    wild_exposures,
    wild_targets,
)
from glassfit.model.wording import spoken
from glassfit.selection.dataset import Dataset

MOST_LOST = 0.05  # of the rows, over all the columns


def why_wild(fence: Fence, cells: pl.Series) -> str:
    """Return the reason for leaving out the cells that the fence excludes."""
    dated = cells.dtype.is_temporal()
    low, high = (spoken(from_epoch_days(end) if dated else end) for end in round_range(*fence.rest))
    others = "what similar rows have" if fence.slips else f"the other rows' {low} to {high}"
    shown = [spoken(cell) for cell in cells.unique(maintain_order=True).head(4)]
    values = " or ".join(shown) if len(shown) < 4 else f"{shown[0]} or the like"
    return (
        f"is {values}, far from {others}, and could ruin the model. Correct it or, if it is true, "
        f"add {option.wild('keep')}"
    )


def measures(rows: Dataset) -> dict[str, Floats]:
    """Every number and date: the features, the time and a target that is an amount."""
    found = {
        column.name: as_numbers(column) for column in rows.measured if column.dtype != pl.String
    }
    if rows.time_column and rows.times is not None:
        found[rows.time_column] = rows.times
    return found | dict(zip([rows.task.target], rows.amounts, strict=False))


def wild_cells(rows: Dataset, stands_for: float = 1) -> list[Fence]:
    """`rows` may be a sample, with the extremes of a table that is `stands_for` times as long."""
    fences, lost = [], np.zeros(len(rows), dtype=bool)
    for name, values in measures(rows).items():
        if name == rows.task.target:
            fence = wild_targets(name, rows.frame, values, stands_for, rows.exposure)
            fence = fence and _sparing_kept_codes(fence, values)
        elif name == rows.exposure:
            fence = wild_exposures(name, values, rows.y, stands_for)
        else:
            fence = fence_around(name, values, FAR, stands_for)
            if fence and _borne_out(rows, values, fence.excludes(values)):
                continue
        if fence and (lost | fence.excludes(values)).sum() <= max(3, MOST_LOST * len(rows)):
            fences.append(fence)
            lost |= fence.excludes(values)
    return fences


def _sparing_kept_codes(fence: Fence, y: Floats) -> Fence | None:
    """A target that still looks like a code for missing was weighed before, and kept."""
    if not (kept := codes_in(pl.Series(y, dtype=pl.Float64))):
        return fence
    if not len(wild := np.setdiff1d(y[fence.excludes(y)], kept)):
        return None
    wider = replace(fence, low=min(fence.low, *kept), high=max(fence.high, *kept), slips=())
    return replace(wider, slips=tuple(wild[~wider.excludes(wild)].tolist()))


def _borne_out(rows: Dataset, values: Floats, far: Mask) -> bool:
    """Return whether the targets of these rows give a reason for their far values."""
    follow = (_follow(rows.task.target, y, values, far) for y in rows.amounts)
    return _mark_a_class(rows.strata, far) or any(follow)


def _follow(name: str, y: Floats, values: Floats, far: Mask) -> bool:
    """Return whether their amounts follow the column's line, or are far as well."""
    fence = fence_around(name, y, FAR_TARGET) if far.sum() > 1 else None
    return in_line(values, y, far) or bool(fence and fence.excludes(y[far]).all())


def _mark_a_class(y: Ints, wild: Mask) -> bool:
    """Return whether they are of one class against the odds, or are most of it: frauds, say."""
    classes, counts = y[wild], np.bincount(y)
    alike = np.ptp(classes) == 0 and (counts[classes[0]] / len(y)) ** len(classes) < 0.01
    return bool(alike or (2 * np.bincount(classes, minlength=len(counts)) > counts).any())
