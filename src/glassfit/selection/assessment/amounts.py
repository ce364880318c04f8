"""How predictions of an amount are assessed."""

from collections.abc import Sequence

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.core.disclosure import FEWEST_ROWS, on_a_grid
from glassfit.model.report import Assessment, Band, Score
from glassfit.selection.confidence import including, percentile
from glassfit.selection.dataset import Dataset
from glassfit.selection.metrics import METRICS

DRAWN_ROWS = 2000
DRAWN_PERIODS = 400  # the most that a line of amounts has


def more_scores(
    rows: Dataset, predicted: Floats, W: Floats, found: dict[str, Score], threshold: float | None
) -> dict[str, Score]:
    """Add the MAPE. The RMSE's and R²'s intervals follow that of the mean squared error."""
    mse, r2 = found["mse"], found["r2"]
    more = {"rmse": including(found["rmse"], mse.lower**0.5, mse.upper**0.5)}
    plain = percentile(METRICS["mse"].under(W, rows, predicted)).upper
    if 0 < plain < np.inf:  # R² falls as far as the error's upper bound has risen
        more["r2"] = including(r2, 1 - (1 - r2.lower) * (mse.upper / plain))
    if rows.y.min() > 0:
        with np.errstate(all="ignore"):  # a prediction may overflow
            more["mape"] = percentile(W @ np.abs(predicted / rows.y - 1) / W.sum(axis=1))
    return more


def assessment(
    rows: Dataset,
    predicted: Floats,
    bounds: Sequence[Floats],
    found: dict[str, Score],
    threshold: float | None,
) -> Assessment:
    drawn = rows.some_rows(DRAWN_ROWS)
    coverage = _coverage(rows, predicted, *bounds) if bounds else ()
    dots, periods = _dots(rows.y[drawn], predicted[drawn]), _mean_amounts(rows, predicted)
    return Assessment(len(rows), found, *dots, coverage, periods=periods)


@np.errstate(invalid="ignore", over="ignore")  # a prediction may overflow
def _dots(actual: Floats, predicted: Floats) -> tuple[Floats, Floats]:
    """Return the actual and predicted amounts as a histogram has them: on a grid, and sorted."""
    across, errors = on_a_grid(predicted), on_a_grid(actual - predicted)
    order = np.lexsort([errors, across])
    return (across + errors)[order], across[order]


def _mean_amounts(rows: Dataset, predicted: Floats) -> Floats | None:
    """Return the mean time, amount and prediction in stretches of time with several rows each."""
    if rows.times is None or len(rows) < FEWEST_ROWS:
        return None
    _, at, counts = np.unique(rows.times, return_inverse=True, return_counts=True)
    size, ends = max(FEWEST_ROWS, len(rows) // DRAWN_PERIODS), counts.cumsum()
    period, start = np.zeros(len(counts), dtype=np.int64), 0
    while (last := np.searchsorted(ends, start + size)) < len(ends) and ends[-1] - ends[
        last
    ] >= size:
        period[last + 1], start = 1, ends[last]
    period = period.cumsum()[at]
    sums = [np.bincount(period, x) for x in (rows.times, rows.y, predicted)]
    return np.array(sums) / np.bincount(period)


@np.errstate(invalid="ignore")  # a prediction may overflow
def _coverage(rows: Dataset, predicted: Floats, lower: Floats, upper: Floats) -> tuple[Band, ...]:
    inside, width = (lower <= rows.y) & (rows.y <= upper), upper - lower
    n_bands = np.clip(len(rows) // 25, 1, 5) if np.ptp(predicted) > 0 else 1
    return tuple(
        Band(predicted[b[0]], predicted[b[-1]], len(b), inside[b].mean(), width[b].mean())
        for b in np.array_split(np.argsort(predicted), n_bands)
    )
