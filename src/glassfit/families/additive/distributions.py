"""Which distributions suit a target, by its values and by how its variance grows with its mean."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from glassfit.diagnostics import collect_warnings
from glassfit.families.additive.model import Shape, fit_additive
from glassfit.features.numbers import log_would_help
from glassfit.model.tasks.deviance import DevianceRegression
from glassfit.numerics.arrays import Floats
from glassfit.numerics.blocks import Block
from glassfit.selection.dataset import Dataset
from glassfit.selection.family import BREAKDOWNS
from glassfit.selection.screening import screened

PILOT_ROWS = 2000  # that are not 0
MOST_PILOT_ROWS = 20_000
SMALL, SMALL_SHARE = 10, 0.1  # Whole numbers are counts if so many of those above 0 are so small.
NEAR_POISSON = 2  # a variance of up to so many times the mean is that of counts
MOST_DISPERSED = 1000  # and one past so many times is that of an amount in small units
GROWTH_BINS, ROWS_PER_BIN = 10, 20


class Growth(NamedTuple):
    """The power of the mean that the variance is in proportion to, and its standard error."""

    power: float
    stderr: float


def suggested(dataset: Dataset, least: float) -> tuple[str, ...]:
    """Return the distributions to try. `least` is the least target among all rows."""
    task, y = dataset.task, dataset.y
    if least < 0:
        return ("gaussian",)
    if dataset.high is not None:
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


def pilot_means(dataset: Dataset, distribution: str) -> tuple[Dataset, Floats]:
    """Return some of the rows, and their means by a quick fit without pairs."""
    wanted = min(PILOT_ROWS / np.mean(dataset.y != 0), MOST_PILOT_ROWS)
    rows = screened(dataset.take(dataset.some_rows(round(wanted))))
    shape = Shape(0, {}, rows.exposure, rows.texts, rows.time_column, codes=rows.codes)
    with suppress(*BREAKDOWNS), collect_warnings():
        target = Block(np.empty(0), rows.y, rows.w)
        return rows, fit_additive(rows.frame, target, distribution, shape, 0).predict(rows.frame)
    return rows, rows.flat()


def variance_growth(y: Floats, means: Floats) -> Growth:
    """Regress the log of the residuals' variance on the log of the mean, over bins of the mean."""
    rows = np.flatnonzero(means > 0)
    count = min(GROWTH_BINS, len(rows) // ROWS_PER_BIN)
    if count < 3:
        return Growth(0, np.inf)
    bins = np.array_split(rows[np.argsort(means[rows])], count)
    with np.errstate(all="ignore"):  # the means may not vary, or a bin may have no error
        x = np.log([means[some].mean() for some in bins])
        v = np.log([np.mean((y[some] - means[some]) ** 2) for some in bins])
        x, v = x - x.mean(), v - v.mean()
        power = x @ v / (x @ x)
        stderr = np.sqrt(((v - power * x) ** 2).sum() / (count - 2) / (x @ x))
    return Growth(float(power), float(stderr)) if np.isfinite(stderr) else Growth(0, np.inf)
