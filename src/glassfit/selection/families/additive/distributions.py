"""Which distributions suit a target, by its values and by how its variance grows with its mean."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import collect_warnings
from glassfit.model.features.numbers import log_would_help
from glassfit.model.tasks.deviance import DevianceRegression
from glassfit.numerics.blocks import Block
from glassfit.selection.dataset import Dataset
from glassfit.selection.families.additive.model import Shape, fit_additive
from glassfit.selection.family import BREAKDOWNS
from glassfit.selection.screening import screened
from glassfit.selection.validation import Candidate, Validation

PILOT_ROWS = 2000  # that are not 0
MOST_PILOT_ROWS = 20_000
SMALL, SMALL_SHARE = 10, 0.1  # Whole numbers are counts if so many of those above 0 are so small.
NEAR_POISSON = 2  # a variance of up to so many times the mean is that of counts
MOST_DISPERSED = 1000  # and one past so many times is that of an amount in small units
FAR_AHEAD = 0.05  # of the loss: a clear lead of more is seldom undone by pairs
GROWING = 0.5  # the power from which a variance is nearer to Poisson's than to a constant
GROWTH_BINS, ROWS_PER_BIN = 10, 20


class VarianceGrowth(NamedTuple):
    """The power of the mean that the variance is in proportion to, and its standard error."""

    power: float
    stderr: float


def suggested(dataset: Dataset, least: float) -> tuple[str, ...]:
    """Return the distributions to try. `least` is the least target among all rows."""
    task, y = dataset.task, dataset.y
    if least < 0:
        return ("gaussian",)
    if dataset.is_share:
        return "gaussian", "shares"
    skewed = dataset.low is not None or log_would_help(y[:, None], skewed=0.5)[0]
    if not (skewed or dataset.exposure):
        return ("gaussian",)
    judged = task if isinstance(task, DevianceRegression) and task.power > 0 else None
    logged = judged.distribution if judged else logged_distribution(dataset, least)
    # An effect that adds would take a mean near 0 below it, where there is no deviance.
    return (logged,) if dataset.exposure or (judged and least == 0) else ("gaussian", logged)


def logged_distribution(dataset: Dataset, least: float) -> str:
    """Return the one with a log link that suits targets of 0 or more."""
    amounts, y = "gamma" if least > 0 else "tweedie", dataset.y
    if not (y == y.round()).all():
        return amounts
    if np.mean(y[y > 0] <= SMALL) >= SMALL_SHARE:
        return "poisson"
    # Large whole numbers may be counts or prices. A count's variance follows its mean.
    rows, means = pilot_means(dataset, amounts)
    dispersion = np.average((rows.y - means) ** 2 / means, weights=rows.w)
    growth = variance_growth(rows.y, means)
    follows = growth.power + 2 * growth.stderr < 1.5 and least > 0
    return "poisson" if dispersion < (MOST_DISPERSED if follows else NEAR_POISSON) else amounts


def likelier(validation: Validation, found: list[Candidate]) -> tuple[list[Candidate], bool]:
    """Return the better of a Gaussian model and another, and whether all the evidence agrees.

    The metric decides if it can. But under a long tail a few rows make up a squared error, so
    otherwise each row's error counts against the variance that the residuals show at its mean.
    If even that is level, a variance that grows with the mean speaks for the log link.
    """
    if len(found) < 2:
        return found, False
    plain, other = found
    gap, rows = validation.gap(plain, other), validation.held_out
    share = abs(gap.value) / (validation.metric.shortfall(plain.value) or 1)
    ahead, clear = other if gap.value > 0 else plain, gap.lower > 0 or gap.upper < 0
    if other.spec.params["family"] == "shares" or (clear and share > FAR_AHEAD):
        return [ahead], clear
    means = np.maximum(plain.predictions, 0) / 2 + other.predictions / 2
    growth = variance_growth(rows.y, means)
    by_growth = plain if growth.power + growth.stderr < GROWING else other
    with np.errstate(all="ignore"):  # what overflows shows nothing
        errors = [((rows.y - one.predictions) / means.mean()) ** 2 for one in found]
        variances = (means / means.mean()) ** np.clip(growth.power, 0, 2)
        gains = rows.weights * (errors[0] - errors[1]) / variances
        z = gains.mean() / gains.std() * np.sqrt(len(gains))
    by_errors = other if z > 1 else plain if z < -1 else by_growth
    chosen = ahead if clear or share > 2 * FAR_AHEAD else by_errors
    return [chosen], chosen is ahead is by_errors is by_growth


def pilot_means(dataset: Dataset, distribution: str) -> tuple[Dataset, Floats]:
    """Return some of the rows, and their means by a quick fit without pairs."""
    wanted = min(PILOT_ROWS / np.mean(dataset.y != 0), MOST_PILOT_ROWS)
    rows = screened(dataset.take(dataset.some_rows(round(wanted))))
    shape = Shape(0, {}, rows.exposure, rows.texts, rows.time_column, codes=rows.codes)
    with suppress(*BREAKDOWNS), collect_warnings():
        target = Block(np.empty(0), rows.y, rows.w)
        return rows, fit_additive(rows.frame, target, distribution, shape, 0).predict(rows.frame)
    return rows, rows.flat()


def variance_growth(y: Floats, means: Floats) -> VarianceGrowth:
    """Regress the log of the residuals' variance on the log of the mean, over bins of the mean."""
    rows = np.flatnonzero(means > 0)
    count = min(GROWTH_BINS, len(rows) // ROWS_PER_BIN)
    if count < 3:
        return VarianceGrowth(0, np.inf)
    bins = np.array_split(rows[np.argsort(means[rows])], count)
    with np.errstate(all="ignore"):  # the means may not vary, or a bin may have no error
        x = np.log([means[some].mean() for some in bins])
        v = np.log([np.mean((y[some] - means[some]) ** 2) for some in bins])
        x, v = x - x.mean(), v - v.mean()
        power = x @ v / (x @ x)
        stderr = np.sqrt(((v - power * x) ** 2).sum() / (count - 2) / (x @ x))
    return (
        VarianceGrowth(float(power), float(stderr))
        if np.isfinite(stderr)
        else VarianceGrowth(0, np.inf)
    )
