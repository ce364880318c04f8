"""Scores of predictions, and their uncertainty.

A score takes a stack of row weightings and returns one value for each. The rows' own weights give
the score; resampled weights give its bootstrap distribution, paired across models for free.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from glassfit.core.arrays import Array, Floats
from glassfit.model.tasks.deviance import DevianceRegression
from glassfit.selection import event_scores, quantile_scores
from glassfit.selection.dataset import Dataset
from glassfit.stats.distributions import Tweedie

LEAST_PROBABILITY = 1e-15
LEAST_MEAN = 1e-6  # of the mean target: what a deviance takes a prediction of 0 or less for
AUC_WEIGHTINGS = 32  # that are summed side by side
CACHED_CELLS = 1 << 15  # of the weightings, that are worked on at once


def _mean(losses: Array, W: Floats) -> Floats:
    return np.asarray(W @ losses / (W @ np.ones(len(losses))))  # twice as fast as `sum`


def _mean_loss(
    losses: Callable[[Dataset, Floats], Floats], rows: Dataset, predicted: Floats, W: Floats
) -> Floats:
    return _mean(losses(rows, predicted), W)


def _squares(rows: Dataset, predicted: Floats) -> Floats:
    return np.asarray((rows.y - predicted) ** 2)


def _mse(rows: Dataset, predicted: Floats, W: Floats) -> Floats:
    return _mean(_squares(rows, predicted), W)


def _rmse(rows: Dataset, predicted: Floats, W: Floats) -> Floats:
    return np.sqrt(_mse(rows, predicted, W))


def _misses(rows: Dataset, predicted: Floats) -> Floats:
    return np.asarray(np.abs(rows.y - predicted))


def _r2(rows: Dataset, predicted: Floats, W: Floats) -> Floats:
    centred = rows.y - rows.y.mean()
    square = _mean(centred**2, W)
    variance = square - _mean(centred, W) ** 2
    return np.where(variance > 1e-12 * square, 1 - _mse(rows, predicted, W) / variance, np.nan)


def _deviance(rows: Dataset, predicted: Floats, W: Floats) -> Floats:
    return _mean(_deviances(rows, predicted), W)


def _deviances(rows: Dataset, predicted: Floats) -> Floats:
    """Return each row's deviance, or NaN for them all if a target is impossible under it."""
    task = rows.task
    assert isinstance(task, DevianceRegression)
    if task.power == 0:
        return np.asarray((rows.y - predicted) ** 2)
    if not task.admits(rows.y.min()):
        return np.full(len(rows), np.nan)
    least = LEAST_MEAN * (rows.y.mean() or 1)
    return Tweedie(task.power).deviance(rows.y, np.where(predicted <= 0, least, predicted))


def _d2(rows: Dataset, predicted: Floats, W: Floats) -> Floats:
    """Return the share of the deviance explained: of that of the rows' own mean or flat rate."""
    null = _deviance(rows, rows.flat(), W)
    varied = np.ptp(rows.y / rows.exposures) > 0
    return np.where(varied & (null > 0), 1 - _deviance(rows, predicted, W) / null, np.nan)


def _accuracy(rows: Dataset, probabilities: Floats, W: Floats) -> Floats:
    return 1 - _mean(probabilities.argmax(axis=1) != rows.y, W)


def _surprise(rows: Dataset, probabilities: Floats) -> Floats:
    right = probabilities[np.arange(len(rows)), rows.y]
    return np.asarray(-np.log(np.maximum(right, LEAST_PROBABILITY)))


def _auc(rows: Dataset, probabilities: Floats, W: Floats) -> Floats:
    """For several classes, the mean over those that occur of each against the rest."""
    classes = [1] if probabilities.shape[1] == 2 else np.unique(rows.y)
    tallies, step = [_tally(rows.y == k, probabilities[:, k]) for k in classes], AUC_WEIGHTINGS
    by_row = (np.ascontiguousarray(W[first : first + step].T) for first in range(0, len(W), step))
    areas = np.hstack([[_area(tally @ some) for tally in tallies] for some in by_row])
    return np.asarray(np.nansum(areas, axis=0) / np.isfinite(areas).sum(axis=0))


def _tally(positive: Array, score: Floats) -> sparse.csc_array:
    """Return what sums the rows' weights into three slots for each score that a positive row has.

    They are for the negative rows just below it, those that tie with it, and the positive rows.
    The negative rows above them all come last.
    """
    scores = np.unique(score[positive])
    place = np.searchsorted(scores, score)
    slots = 3 * place + (np.append(scores, np.nan)[place] == score) + positive
    entries = np.ones(len(slots)), slots, np.arange(len(slots) + 1)
    return sparse.csc_array(entries, shape=(3 * len(scores) + 3, len(slots)))


def _area(sums: Floats) -> Floats:
    """The chance that a positive row outscores a negative one, a tie counting half."""
    below, tied, positives = sums[::3], sums[1::3], sums[2::3]
    through = np.cumsum(below + tied, axis=0)
    wins = np.einsum("sw,sw->w", positives, through - tied / 2)
    return np.asarray(wins / (positives.sum(axis=0) * through[-1]))


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    formula: Callable[[Dataset, Floats, Floats], Floats]
    sign: int  # +1 for a loss, -1 where higher is better
    # For a loss that is a mean over the rows, or the root of one: what it is the mean of.
    losses: Callable[[Dataset, Floats], Floats] | None = None

    @classmethod
    def mean_of(
        cls, name: str, label: str, losses: Callable[[Dataset, Floats], Floats]
    ) -> "Metric":
        return cls(name, label, partial(_mean_loss, losses), +1, losses)

    def __call__(self, rows: Dataset, predicted: Floats) -> float:
        return float(self.under(rows.weights[None], rows, predicted)[0])

    def shortfall(self, value: float) -> float:
        """How far a score is from perfect."""
        return value if self.sign > 0 else 1 - value

    def under(self, weightings: Floats, rows: Dataset, predicted: Floats) -> Floats:
        with np.errstate(all="ignore"):  # what is undefined or overflows is NaN or inf, and loses
            return self.formula(rows, predicted, weightings)


METRICS = {
    metric.name: metric
    for metric in [
        Metric("rmse", "RMSE", _rmse, +1, _squares),
        Metric.mean_of("mse", "MSE", _squares),
        Metric.mean_of("mae", "MAE", _misses),
        Metric("r2", "R²", _r2, -1),
        Metric.mean_of("deviance", "deviance", _deviances),
        Metric("d2", "deviance explained", _d2, -1),
        Metric.mean_of("log_loss", "log loss", _surprise),
        Metric("accuracy", "accuracy", _accuracy, -1),
        Metric("auc", "AUC", _auc, -1),
        Metric.mean_of("survival_loss", "survival log loss", event_scores.log_losses),
        Metric("concordance", "concordance", event_scores.concordance, -1),
        Metric.mean_of("brier", "Brier score", event_scores.brier_losses),
        Metric.mean_of("pinball", "pinball loss", quantile_scores.pinball_losses),
        Metric("pinball_skill", "pinball skill", quantile_scores.pinball_skill, -1),
    ]
}


@np.errstate(all="ignore")  # a prediction may overflow
def row_losses(metric: Metric, rows: Dataset, predicted: Floats) -> Floats:
    """For a loss that is a mean over the rows, or the root of one, what it is the mean of."""
    assert metric.losses is not None
    return metric.losses(rows, predicted)


def metrics_for(dataset: Dataset) -> list[Metric]:
    """The scores that suit the task, the default first."""
    return [METRICS[name] for name in dataset.task.metrics]


def resampled_weights(rows: Dataset) -> Floats:
    """Return the rows' weights, and below them 1,000 bootstrap weightings, or as few as 200."""
    unit = rows.independent_units()
    n_units, count = unit.max() + 1, int(np.clip(2_000_000 // len(rows), 200, 1000))
    random, weightings = rows.random(), np.empty((1 + count, len(rows)))
    weightings[0] = weights = rows.weights
    alone = np.array_equal(unit, np.arange(len(rows)))
    for some in _in_blocks(weightings[1:]):
        draws = random.integers(n_units, size=(len(some), n_units))
        draws += n_units * np.arange(len(some))[:, None]
        counts = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)
        np.multiply(counts if alone else counts.take(unit, axis=1), weights, out=some)
    return weightings


def _in_blocks(W: Floats) -> Iterator[Floats]:
    step = max(CACHED_CELLS // max(W.shape[1], 1), 1)
    return (W[first : first + step] for first in range(0, len(W), step))


def spread(replicates: Floats) -> float:
    """The bootstrap standard error."""
    finite = replicates[np.isfinite(replicates)]
    with np.errstate(over="ignore"):
        return float(finite.std()) if len(finite) else np.nan
