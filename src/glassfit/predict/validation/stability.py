"""The population stability index: how far the shares of some bands have moved since training."""

from typing import NamedTuple

import numpy as np
from scipy import special

from glassfit.core.arrays import Floats
from glassfit.core.disclosure import FEWEST_ROWS
from glassfit.model.profile import PredictionBands, Profile, WordSummary
from glassfit.predict.validation.ranking import equal_bands
from glassfit.predict.validation.sampling import LEVEL
from glassfit.selection.dataset import Dataset

BANDS = 10


class Stability(NamedTuple):
    value: float
    by_chance: float  # what rows from the training rows' own source stay under, 95 times in 100


def psi(old: Floats, new: Floats, old_rows: float, new_rows: float) -> Stability:
    """Return Σ (new − old)·log(new / old). A band that is empty on one side gets half a row.

    With no real change it is about χ² times 1/n + 1/m.
    """
    held = (old > 0) | (new > 0)
    old, new = (
        np.where(shares[held] > 0, shares[held], 0.5 / rows)
        for shares, rows in [(old, old_rows), (new, new_rows)]
    )
    limit = special.chdtri(len(old) - 1, LEVEL) if len(old) > 1 else 0.0
    value = (new - old) @ np.log(new / old)
    return Stability(float(value), float(limit * (1 / old_rows + 1 / new_rows)))


def of_columns(profile: Profile, rows: Dataset) -> dict[str, Stability]:
    """Return it for each column that the model reads, the largest first. Text has no bands."""
    found = {
        one.column: psi(one.shares, one.shares_in(rows.frame[one.column]), profile.rows, len(rows))
        for one in profile.columns
        if profile.rows and not isinstance(one, WordSummary)
    }
    return dict(sorted(found.items(), key=lambda item: -item[1].value))


def of_predictions(profile: Profile, rows: Dataset, predicted: Floats) -> Stability | None:
    if (bands := profile.predictions) is None:
        return None
    counts = np.bincount(
        np.searchsorted(bands.edges, _score(rows, predicted)), None, len(bands.rows)
    )
    trained = int(bands.rows.sum())
    return psi(bands.rows / trained, counts / len(rows), trained, len(rows))


def prediction_bands(rows: Dataset, predicted: Floats) -> PredictionBands | None:
    """Cut the training rows' predictions into tenths, at places where no row's own lies."""
    scores = np.sort(_score(rows, predicted))
    if not np.isfinite(scores).all():
        return None
    count = int(np.clip(len(scores) // FEWEST_ROWS, 1, BANDS))
    # Rates that differ only by the rounding of a division are one rate.
    alike = np.append(0, np.diff(scores) > 1e-9 * np.abs(scores[1:])).cumsum()
    sizes = np.bincount(equal_bands(alike.astype(float), np.ones(len(scores)), count))
    starts = sizes.cumsum()[:-1]
    return PredictionBands(scores[starts - 1] / 2 + scores[starts] / 2, sizes)


def _score(rows: Dataset, predicted: Floats) -> Floats:
    """One number for each row: its rate, the chance of the positive class, or else the largest."""
    columns, positive = predicted.reshape(len(rows), -1), rows.task.positive
    return (columns.max(axis=1) if positive is None else columns[:, positive]) / rows.exposures
