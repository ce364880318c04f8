"""Learn prediction intervals from out-of-fold residuals.

The scale is a small ridge regression of log |residual| on the prediction and the features, as far
as cross-validation bears it out.
"""

from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import chdtrc

from glassfit.core.arrays import Floats, Ints
from glassfit.learners.linear.least_squares.paths import ridge_path
from glassfit.model.features.categories import Indicators
from glassfit.model.features.numbers import skewness
from glassfit.model.features.variable import design_matrix, leading_columns
from glassfit.model.fitted_model import FittedModel
from glassfit.model.intervals import Intervals, NewLevel, Scale, growth
from glassfit.model.links import Log
from glassfit.numerics.blocks import ArrayRows
from glassfit.predict.effects import VariedRows
from glassfit.selection.dataset import Dataset
from glassfit.selection.splits import folds

ROWS_PER_BAND = 400
ROWS_FOR_A_SCALE = 50
MOST_FEATURES = 100
SPREAD_CHANCE = 0.001  # that a column of labels with no effect at all is kept for the intervals
TAKEN = (1, 3, 1 + MOST_FEATURES)  # variables, of the prediction and the features
FLOOR = 0.02  # of the median error, added so that an error near 0 is no outlier among the logs
ALPHAS = (1e12, 1000.0, 100.0, 10.0, 1.0)  # the first leaves the scale constant
VARIED_ROWS = 500
NO_LEVEL = "\0"  # which no cell is read as


class NewGroups(NamedTuple):
    """Predictions for the test rows, by models that had and had not met their groups."""

    column: str
    as_known: Floats
    as_new: Floats


def learn_intervals(rows: Dataset, predicted: Floats, model: FittedModel) -> Intervals | None:
    """`predicted` must come from models that did not see `rows`."""
    if not rows.task.has_intervals:
        return None
    residuals, centre, power = rows.y - predicted, None, 0.0
    if isinstance(model.link, Log) and min(rows.y.min(), predicted.min()) > 0:
        residuals = np.log(rows.y) - np.log(predicted)
        centre = float(residuals.mean()) if rows.times is None else -np.log(model.link.smearing)
        residuals -= centre
    elif isinstance(model.link, Log):
        power = 0.5  # Pearson's residuals for a count
        residuals /= growth(predicted, power)
    X = leading_columns(model.variables, rows.frame, MOST_FEATURES)
    X[:, _idle_labels(model, rows.frame, np.abs(residuals))] = 0
    scale, local = _learn_scale(rows, X, predicted, np.abs(residuals))
    scaled = residuals / local
    n_bands = np.clip(len(rows) // ROWS_PER_BAND, 1, 10) if np.ptp(predicted) > 0 else 1
    bands = np.array_split(np.argsort(predicted), n_bands)
    # Too few rows, or a run of errors to one side, say little about the lean of the next.
    mirrored = rows.times is not None or (len(rows) < ROWS_PER_BAND and not _leans(scaled))
    # One band cannot tell the rows that are often 0 from the others, unless most rows are.
    spiked = power and (n_bands > 1 or np.mean(rows.y == 0) > 0.5)
    return Intervals(
        scale,
        np.array([np.median(predicted[band]) for band in bands]),
        tuple(_thinned(np.abs(scaled[band]) if mirrored else scaled[band]) for band in bands),
        never_negative=bool(rows.y.min() >= 0),
        log_centre=centre,
        power=power,
        zeros=np.array([np.mean(rows.y[band] == 0) for band in bands]) if spiked else None,
    )


def with_new_levels(
    intervals: Intervals, model: FittedModel, rows: Dataset, measured: NewGroups | None
) -> Intervals:
    """Add how much wider an interval must be for a new level of each category in the model.

    `measured` is for a column on which that was tested. The others get the model's own spread.
    """
    frame = rows.frame[rows.some_rows(VARIED_ROWS)]
    varied, found = cache(partial(VariedRows, model, frame)), []  # most tables never need it
    categories = {
        v.column for v in model.variables if isinstance(v, Indicators) and v.column in model.columns
    }
    for column in rows.frame:
        if measured and column.name == measured.column:
            known, new = measured.as_known, measured.as_new
        elif column.dtype == pl.String and column.name in categories:
            unseen = pl.repeat(NO_LEVEL, frame.height, eager=True).alias(column.name)
            known, new = varied().predict(), varied().predict(unseen)
        else:
            continue
        values = column.drop_nulls().unique().sort()
        if len(values) >= 2 and 0 < (spread := _spread(intervals, known, new)) < np.inf:
            numbers = values.to_numpy() if values.dtype.is_numeric() else None
            # A level's distance from the mean of the others is greater than from a mean it is in.
            spread *= np.sqrt((len(values) + 1) / (len(values) - 1))
            found.append(NewLevel(column.name, float(spread), len(values), numbers))
    return replace(intervals, new_levels=tuple(found))


@np.errstate(all="ignore")  # a spread that overflows is not kept
def _spread(intervals: Intervals, known: Floats, new: Floats) -> float:
    if intervals.log_centre is not None:
        return float(np.sqrt(np.mean(np.log(known / new) ** 2)))
    return float(np.sqrt(np.mean((known - new) ** 2) / (np.mean(new**2) if intervals.power else 1)))


def _idle_labels(model: FittedModel, frame: pl.DataFrame, errors: Floats) -> list[int]:
    """Return the features' places of the labels that no term reads, and that show no spread either.

    The file would have to list their levels, which may be names. The test is Kruskal and Wallis's.
    """
    variables, read = model.variables[:MOST_FEATURES], set(model.columns)
    owners = [v for v in variables for _ in v.labels][:MOST_FEATURES]
    idle = {v.column for v in owners if v.column not in read and v.reads_labels}
    ranks, found = pl.Series(errors).rank().to_numpy() - (len(errors) + 1) / 2, []
    for name in idle:
        places = [j for j, variable in enumerate(owners) if variable.column == name]
        block = design_matrix([v for v in variables if v.column == name], frame)
        block = block - block.mean(axis=0)
        coef, _, df, _ = np.linalg.lstsq(block.T @ block, block.T @ ranks, rcond=1e-9)
        statistic = ranks @ block @ coef / (ranks.var() or 1)
        found += [] if df and chdtrc(df, statistic) < SPREAD_CHANCE else places
    return found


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
    count = 3 if len(rows) < ROWS_PER_BAND else 5
    knots = (_knots(predicted, count + 1), *(_knots(feature, count) for feature in features))
    hats = list(map(_hats, [predicted, *X.T], knots))
    terms, size = np.hstack(hats), np.log(errors + FLOOR * np.median(errors))
    owners = np.repeat(np.arange(len(hats)), list(map(len, knots)))
    units = rows.independent_units()
    held_out = np.empty((len(rows), len(TAKEN), len(ALPHAS)))
    for train, test in folds(replace(rows, groups=units, times=None), 5):
        coef, intercept = _path(terms[train], size[train], owners)
        held_out[test] = np.tensordot(terms[test], coef, axes=(1, 2)) + intercept
    losses = ((held_out - size[:, None, None]) ** 2).mean(axis=0)
    taken, alpha = np.unravel_index(losses.argmin(), losses.shape)
    coef, intercept = (part[taken, alpha] for part in _path(terms, size, owners))
    used = owners <= owners[coef != 0].max(initial=0)
    scale = Scale(knots[: owners[used][-1] + 1], coef[used], float(intercept))
    return scale, np.exp(held_out[:, taken, alpha])


def _path(terms: Floats, size: Floats, owners: Ints) -> tuple[Floats, Floats]:
    """Ridge regressions on the few variables that go best with the size, and on all of them."""
    spreads = np.einsum("ij,ij->j", terms, terms) - terms.sum(axis=0) ** 2 / len(terms)
    explained = ((size - size.mean()) @ terms) ** 2 / np.maximum(spreads, 1e-9)
    place = np.argsort(np.argsort(-np.bincount(owners, explained), kind="stable"))[owners]
    order, widths = np.argsort(place, kind="stable"), [int((place < n).sum()) for n in TAKEN]
    coef, intercept = ridge_path(ArrayRows.of(terms.take(order, axis=1), size), ALPHAS, widths)
    return coef[..., np.argsort(order)], intercept


def _knots(values: Floats, count: int) -> Floats:
    return np.unique(np.quantile(values, np.linspace(0.005, 0.995, count)))


def _hats(values: Floats, knots: Floats) -> Floats:
    """One-hot at each knot, shared linearly between two knots, and level beyond the ends."""
    position = np.interp(values, knots, np.arange(len(knots)))
    return np.asarray(np.maximum(1 - np.abs(position[:, None] - np.arange(len(knots))), 0))


def _thinned(values: Floats) -> Floats:
    count = min(len(values), 2000)
    return np.quantile(values, np.arange(1, count + 1) / (count + 1), method="weibull")
