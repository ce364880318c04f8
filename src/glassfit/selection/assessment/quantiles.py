"""How quantiles are assessed: by the share of rows that each covers, in all and band by band."""

from collections.abc import Sequence

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.core.formatting import exactly
from glassfit.model.report import Assessment, Score
from glassfit.model.tasks.quantiles import Quantiles
from glassfit.selection.confidence import percentile, wilson
from glassfit.selection.dataset import Dataset
from glassfit.selection.quantile_scores import covered

MOST_BANDS, ROWS_PER_BAND = 8, 50
FEWEST_DRAWN = 20  # rows, of which a band's means show no single one


def more_scores(
    rows: Dataset, predicted: Floats, W: Floats, found: dict[str, Score], threshold: float | None
) -> dict[str, Score]:
    task = rows.task
    assert isinstance(task, Quantiles)
    shares = W @ covered(rows, predicted) / W.sum(axis=1, keepdims=True)
    return {
        f"coverage_{exactly(level)}": wilson(percentile(shares[:, k]), len(rows))
        for level, k in zip(task.asked, task.places, strict=True)
    }


def assessment(
    rows: Dataset,
    predicted: Floats,
    bounds: Sequence[Floats],
    found: dict[str, Score],
    threshold: float | None,
) -> Assessment:
    curves = coverage_bands(rows, predicted) if len(rows) >= FEWEST_DRAWN else None
    return Assessment(len(rows), found, np.zeros(0), np.zeros(0), curves=curves)


def coverage_bands(rows: Dataset, predicted: Floats) -> Floats:
    """Return each band's mean quantiles, the shares under them and its rows, from the lowest."""
    count = np.clip(len(rows) // ROWS_PER_BAND, 1, MOST_BANDS)

    def band(some: Dataset, own: Floats) -> list[Floats]:
        means = (np.average(x, axis=0, weights=some.w) for x in (own, covered(some, own)))
        return [*means, np.full(own.shape[1], float(len(some)))]

    # Equal predictions keep the order of the rows, and not that of their targets.
    order = np.argsort(predicted.mean(axis=1), kind="stable")
    curves = [band(rows.take(some), predicted[some]) for some in np.array_split(order, count)]
    return np.array(curves)
