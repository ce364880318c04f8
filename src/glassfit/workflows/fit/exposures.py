"""The exposure in each band of a rating table."""

import numpy as np

from glassfit.core.disclosure import round_step
from glassfit.model.expressions.evaluator import Evaluator
from glassfit.model.fitted_model import FittedModel
from glassfit.predict.scorecard import characteristics
from glassfit.selection.dataset import Dataset


def exposures_by_band(
    model: FittedModel, rows: Dataset, all_rows: int
) -> dict[str, tuple[float, ...]] | None:
    """Return each characteristic's sums, rounded to about one row's so as to tell of none.

    `rows` may be a sample of `all_rows`.
    """
    if rows.exposure is None:
        return None
    step, evaluate, found = round_step(0, 3 * rows.exposures.mean(), 1), Evaluator(rows.frame), {}
    for one in characteristics(model):
        sums = np.bincount(one.bands_of(evaluate), rows.exposures, len(one.bands))
        steps = np.round(sums * all_rows / len(rows) / step)
        found[one.name] = tuple(float(f"{count * step:.15g}") for count in steps)
    return found
