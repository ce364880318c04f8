"""Learn prediction intervals from out-of-fold residuals.

The scale is a small ridge regression of log |residual| on the prediction and the features, as far
as cross-validation bears it out.
"""

from dataclasses import replace

import numpy as np

from glassfit.features.numbers import skewness
from glassfit.features.variable import design_matrix
from glassfit.linear.least_squares.paths import ridge_path
from glassfit.model.fitted_model import FittedModel
from glassfit.model.intervals import Intervals, Scale
from glassfit.model.links import Log
from glassfit.numerics.arrays import Floats
from glassfit.numerics.blocks import ArrayRows
from glassfit.selection.dataset import Dataset
from glassfit.selection.splits import folds

ROWS_PER_BAND = 400
ROWS_FOR_A_SCALE = 50
MOST_FEATURES = 100
ALPHAS = (1e12, 1000.0, 100.0, 10.0, 1.0)  # the first leaves the scale constant


def learn_intervals(rows: Dataset, predicted: Floats, model: FittedModel) -> Intervals | None:
    """`predicted` must come from models that did not see `rows`."""
    if not rows.task.has_intervals:
        return None
    residuals, centre = rows.y - predicted, None
    if isinstance(model.link, Log) and min(rows.y.min(), predicted.min()) > 0:
        residuals = np.log(rows.y) - np.log(predicted)
        centre = float(residuals.mean()) if rows.times is None else -np.log(model.link.smearing)
        residuals -= centre
    X = design_matrix(model.variables[:MOST_FEATURES], rows.frame)
    scale, local = _learn_scale(rows, X, predicted, np.abs(residuals))
    scaled = residuals / local
    n_bands = np.clip(len(rows) // ROWS_PER_BAND, 1, 10) if np.ptp(predicted) > 0 else 1
    bands = np.array_split(np.argsort(predicted), n_bands)
    # Too few rows, or a run of errors to one side, say little about the lean of the next.
    mirrored = rows.times is not None or (len(rows) < ROWS_PER_BAND and not _leans(scaled))
    return Intervals(
        scale,
        np.array([np.median(predicted[band]) for band in bands]),
        tuple(_thinned(np.abs(scaled[band]) if mirrored else scaled[band]) for band in bands),
        never_negative=bool(rows.y.min() >= 0),
        log_centre=centre,
    )


def _leans(residuals: Floats) -> bool:
    """Whether their skewness is three standard errors from 0, and there are some of each sign."""
    clear = abs(skewness(residuals[:, None])[0]) > 3 * np.sqrt(6 / len(residuals))
    return bool(clear and len(residuals) >= ROWS_FOR_A_SCALE and residuals.min() < 0)


def _learn_scale(
    rows: Dataset, X: Floats, predicted: Floats, errors: Floats
) -> tuple[Scale, Floats]:
    """The scale, and its value at each row as estimated without that row."""
    if len(rows) < ROWS_FOR_A_SCALE or not np.median(errors) > 0:
        return Scale((predicted[:1],), np.zeros(1), 0.0), np.ones(len(rows))
    # Forward errors come in runs, which features would explain by chance.
    features = X.T[: MOST_FEATURES if rows.times is None else 0]
    knots = (_knots(predicted, 6), *(_knots(feature, 5) for feature in features))
    terms = np.hstack(list(map(_hats, [predicted, *X.T], knots)))
    size = np.log(errors + 0.02 * np.median(errors))
    widths = [len(knots[0]), terms.shape[1]]
    units = rows.independent_units()
    held_out = np.empty((len(rows), len(widths), len(ALPHAS)))
    for train, test in folds(replace(rows, groups=units, times=None), 5):
        coef, intercept = ridge_path(ArrayRows.of(terms[train], size[train]), ALPHAS, widths)
        held_out[test] = np.tensordot(terms[test], coef, axes=(1, 2)) + intercept
    losses = ((held_out - size[:, None, None]) ** 2).mean(axis=0)
    width, alpha = np.unravel_index(losses.argmin(), losses.shape)
    coef, intercept = ridge_path(ArrayRows.of(terms, size), [ALPHAS[alpha]], [widths[width]])
    used = knots if width else knots[:1]
    scale = Scale(used, coef[0, 0, : widths[width]], float(intercept[0, 0]))
    return scale, np.exp(held_out[:, width, alpha])


def _knots(values: Floats, count: int) -> Floats:
    return np.unique(np.quantile(values, np.linspace(0.005, 0.995, count)))


def _hats(values: Floats, knots: Floats) -> Floats:
    """One-hot at each knot, shared linearly between two knots, and level beyond the ends."""
    position = np.interp(values, knots, np.arange(len(knots)))
    return np.asarray(np.maximum(1 - np.abs(position[:, None] - np.arange(len(knots))), 0))


def _thinned(values: Floats) -> Floats:
    count = min(len(values), 2000)
    return np.quantile(values, np.arange(1, count + 1) / (count + 1), method="weibull")
