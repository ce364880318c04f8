"""Whether a model of the log of the target predicts the mean in every segment.

It multiplies every prediction by one smearing factor, about exp(σ²/2) for residuals of spread σ.
So a segment whose own spread is larger gets too little, and one whose spread is smaller too much.
"""

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints
from glassfit.model.features.outliers import bins_of
from glassfit.selection.dataset import Dataset

MOST_BIAS = 0.02  # of a segment's mean
STANDARD_ERRORS = 4  # since there are many segments
SEGMENTS, FEWEST_ROWS = 4, 30  # of a number column; and in a segment
MOST_CELLS = 500_000


def biased_by(rows: Dataset, predicted: Floats) -> str | None:
    """Return what marks a segment whose predictions are biased, in words, if anything does."""
    some = rows.some_rows(max(MOST_CELLS // rows.frame.width, 1000))
    with np.errstate(all="ignore"):  # a prediction may overflow, and then shows nothing
        ratios = rows.y[some] / predicted[some]
        logs = np.log(ratios)
        marks = {f'"{column.name}"': column for column in rows.frame[some]}
        for name, column in (marks | {"the prediction": pl.Series(predicted[some])}).items():
            bins = bins_of(column, SEGMENTS)
            # The spread of the logs shows in fewer rows what the ratios themselves show in the end.
            halved_squares = (logs - _means(bins, logs)[bins]) ** 2 / 2
            if _differ(bins, halved_squares) or _differ(bins, ratios / ratios.mean()):
                return name
    return None


def _means(bins: Ints, values: Floats) -> Floats:
    return np.asarray(np.bincount(bins, values) / np.bincount(bins))


def _differ(bins: Ints, values: Floats) -> bool:
    """Whether some segment's mean is off that of all rows, by much and beyond chance."""
    sizes, means = np.bincount(bins), _means(bins, values)
    variances = np.maximum(_means(bins, (values - means[bins]) ** 2), values.var())
    least = np.maximum(STANDARD_ERRORS * np.sqrt(variances / sizes), MOST_BIAS)
    return bool(((np.abs(means - values.mean()) > least) & (sizes >= FEWEST_ROWS)).any())
