"""Find the few cells that lie so far from the rest of their column that they would ruin a fit.

A cell's distance is from its column's median. It is wild if it is several times as far as the
rest, and further than even a Pareto tail through them would reach: there the j-th gap between the
logs of the distances, times j, is exponential, with the mean that Hill's estimator gives. So a
skewed column keeps its tail. So does a column whose far values the target bears out.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from glassfit.features.dates import from_epoch_days
from glassfit.model.profile import as_numbers
from glassfit.model.wording import spoken
from glassfit.numerics.arrays import Floats, Mask
from glassfit.selection.dataset import Dataset

FAR, FAR_TARGET = 5, 10  # times the distance of the rest
CHANCE = 0.002
TAIL_ROWS, LIGHTEST_TAIL = 30, 0.2
MOST_WILD = 0.01  # of a column. More than these are a population of their own, or a code
MOST_LOST = 0.05  # of the rows, over all the columns
GLANCED_ROWS = 2000


@dataclass(frozen=True)
class Fence:
    """Rows are left out if this column is not between `low` and `high`. Dates are in days."""

    column: str
    low: float
    high: float
    rest: tuple[float, float]  # the range of the other rows

    def excludes(self, values: Floats) -> Mask:
        return (values < self.low) | (values > self.high)

    def reason(self, cells: pl.Series) -> str:
        """For the cells that it excludes."""
        dated = cells.dtype.is_temporal()
        low, high = (spoken(from_epoch_days(end) if dated else end) for end in self.rest)
        shown = [spoken(cell) for cell in cells.unique(maintain_order=True).head(4)]
        values = " or ".join(shown) if len(shown) < 4 else f"{shown[0]} or the like"
        return (
            f"is {values}, far from the other rows' {low} to {high}, and could ruin the model. "
            "Correct it or, if it is true, add --wild keep"
        )


def measures(rows: Dataset) -> dict[str, Floats]:
    """Every number and date: the features, the time and a target that is an amount."""
    found = {
        column.name: as_numbers(column) for column in rows.measured if column.dtype != pl.String
    }
    if rows.time_column and rows.times is not None:
        found[rows.time_column] = rows.times
    return found if rows.n_classes else found | {rows.task.target: rows.y}


def wild_cells(rows: Dataset, stands_for: float = 1) -> list[Fence]:
    """`rows` may be a sample, with the extremes of a table that is `stands_for` times as long."""
    columns, target = measures(rows), rows.task.target
    fences, lost = [], np.zeros(len(rows), dtype=bool)
    for name, values in columns.items():
        far = FAR_TARGET if name == target else FAR
        if (fence := _fence(name, values, far, stands_for)) is None:
            continue
        wild = fence.excludes(values)
        if name == target:
            others = (x for other, x in columns.items() if other != target)
            true = len(np.unique(values[wild])) > 2 or any(
                _in_line(x, values, wild) for x in others
            )
        else:
            true = _mark_a_class(rows, wild) if rows.n_classes else _in_line(values, rows.y, wild)
        if not true and (lost | wild).sum() <= max(3, MOST_LOST * len(rows)):
            fences.append(fence)
            lost |= wild
    return fences


@np.errstate(over="ignore")  # a distance may be infinite
def _fence(name: str, values: Floats, far: float, stands_for: float) -> Fence | None:
    known = values[~np.isnan(values)]
    if len(known) < 5:
        return None
    glanced = np.sort(known[:: -(-len(known) // GLANCED_ROWS)])
    centre, most = float(glanced[len(glanced) // 2]), max(2, int(MOST_WILD * len(known)))
    distances = np.abs(known - centre)
    distances = distances[distances > 0]
    tail = int(np.clip(len(distances) // 3, 2, TAIL_ROWS))
    if (most := min(most, len(distances) - tail - 1)) < 1:
        return None
    top = np.partition(distances, -(most + tail + 1))[-(most + tail + 1) :]
    top = np.sort(np.minimum(top, np.finfo(float).max))[::-1]
    logs = np.log(top)
    gaps = logs[:most] - logs[1 : most + 1]
    for count in np.flatnonzero(gaps >= np.log(far))[::-1] + 1:
        hill = max(float(logs[count : count + tail].mean() - logs[count + tail]), LIGHTEST_TAIL)
        gap = max(gaps[count - 1] - hill * np.log(stands_for), 0)
        if (1 + count * gap / (tail * hill)) ** -tail < CHANCE / count**2:
            reach, rest = float(top[count]), known[np.abs(known - centre) <= top[count]]
            reach *= 0.99 * far * stands_for**hill
            return Fence(name, centre - reach, centre + reach, (rest.min(), rest.max()))
    return None


@np.errstate(all="ignore")  # what overflows is not in line
def _in_line(x: Floats, y: Floats, wild: Mask) -> bool:
    """Whether the line through the other rows foretells these, to within a factor of 2."""
    rest = ~wild & ~np.isnan(x)
    if not rest.any():
        return False
    x, y = x - x[rest].mean(), y - y[rest].mean()
    ratios = y[wild] / x[wild] / (x[rest] @ y[rest] / (x[rest] @ x[rest]))
    return bool(((ratios > 0.5) & (ratios < 2)).all())


def _mark_a_class(rows: Dataset, wild: Mask) -> bool:
    """Whether they are of one class against the odds, or are most of it: frauds, say."""
    classes, counts = rows.y[wild], np.bincount(rows.y)
    size = counts[classes[0]]
    alike = np.ptp(classes) == 0 and (size / len(rows)) ** len(classes) < 0.01
    return bool(alike or (2 * np.bincount(classes, minlength=len(counts)) > counts).any())
