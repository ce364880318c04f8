"""Scores of predicted quantiles."""

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.model.tasks.quantiles import Quantiles
from glassfit.selection.dataset import Dataset


def pinball_losses(rows: Dataset, predicted: Floats) -> Floats:
    """Return each row's mean over the quantiles that were asked for."""
    assert isinstance(rows.task, Quantiles)
    levels, misses = np.array(rows.task.asked), rows.y[:, None] - predicted[:, rows.task.places]
    return np.asarray(np.maximum(levels * misses, (levels - 1) * misses).mean(axis=1))


def pinball_skill(rows: Dataset, predicted: Floats, W: Floats) -> Floats:
    """Return the share by which the loss is below that of the rows' own quantiles."""
    assert isinstance(rows.task, Quantiles)
    own = np.quantile(rows.y, rows.task.levels, weights=rows.weights, method="inverted_cdf")
    null = W @ pinball_losses(rows, own[None])
    return np.where(null > 0, 1 - W @ pinball_losses(rows, predicted) / null, np.nan)


def covered(rows: Dataset, predicted: Floats) -> Floats:
    """Return rows × levels: 1 where the target is below the quantile, and 0 where it is above.

    Where many rows equal their quantile, as at a floor of 0, any level between the share below and
    the share at or below is right. So those rows count as far as brings the share nearest to it.
    """
    assert isinstance(rows.task, Quantiles)
    below, equal = rows.y[:, None] < predicted, rows.y[:, None] == predicted
    lacking = np.array(rows.task.levels) * rows.weights.sum() - rows.weights @ below
    return np.asarray(
        below + equal * np.clip(lacking / np.maximum(rows.weights @ equal, 1e-300), 0, 1)
    )
