"""How far off a forecast may be.

A method's own standard deviation gives the interval's shape, but trusts the method, and so is too
narrow. The backtests say by how much: the multiplier is the quantile of their errors, each in units
of the deviation claimed at its origin. Few backtests are weighed against Student's quantile.
"""

import numpy as np
from scipy.special import ndtri, stdtrit

from glassfit.core.arrays import Floats
from glassfit.workflows.forecast.backtests import Backtest
from glassfit.workflows.forecast.drivers import DriverColumn
from glassfit.workflows.forecast.methods.regression import RegressionForecast

PRIOR_WINDOWS = 3.0  # what Student's quantile counts for, in backtests that don't overlap
VALUES_PER_DF = 3
MOST_DIGITS = 8


def half_widths(
    sd: Floats, swings: Floats, level: float, values: int, backtest: Backtest | None, name: str
) -> Floats:
    """They never narrow with the horizon, except in step with a season that multiplies."""
    multiplier = float(stdtrit(max(values / VALUES_PER_DF, 1), (1 + level) / 2))
    if backtest is not None and name in backtest.sds:
        claimed = backtest.sds[name][backtest.scored]
        usable = (claimed > 0) & backtest.steady[backtest.scored]
        sizes = np.abs(backtest.errors(name))[usable] / claimed[usable]
        if len(sizes):
            trust = backtest.independent / (backtest.independent + PRIOR_WINDOWS)
            multiplier += trust * (np.quantile(sizes, level) - multiplier)
    slope_doubt = np.sqrt(1 + np.arange(len(sd)) / values)  # as for a random walk's fitted drift
    return multiplier * slope_doubt * np.maximum.accumulate(sd / swings) * swings * (sd > 0)


def guessed(
    drivers: list[DriverColumn], fit: RegressionForecast, mean: Floats, level: float
) -> Floats:
    """Half widths for drivers that go far past their history, where no backtest has been.

    Out there an effect may as well level off as go on, so a 90% interval takes in both. To that is
    added the error of a slope, which is all that there is if the slope was found to be 0.
    """
    seen = np.flatnonzero(~np.isnan(fit.residuals))
    variance, first = np.zeros(len(mean)), 0
    for driver in drivers:
        width = driver.columns.shape[1]
        if driver.beyond is not None:
            effect = driver.beyond @ fit.slopes[first : first + width]
            spread = np.std(driver.columns[: -len(mean), 0]) * np.sqrt(len(seen))
            error = driver.beyond[:, 0] * np.std(fit.residuals[seen]) / spread
            if fit.logged:
                effect, error = mean * np.expm1(-effect), mean * error
            variance += (effect / ndtri(0.95)) ** 2 + error**2
        first += width
    return np.asarray(ndtri((1 + level) / 2) * np.sqrt(variance))


def widest(values: Floats, mean: Floats, level: float) -> Floats:
    """A bound for errors in percent or in claimed deviations, which values near 0 make absurd.

    It takes the whole range of the history and the forecast for one standard deviation.
    """
    spread = np.ptp(np.append(values, mean)) * np.sqrt(1 + np.arange(len(mean)) / len(values))
    return np.asarray(ndtri((1 + level) / 2) * spread)


def rounded(values: Floats, reach: Floats, *, whole_numbers: bool) -> Floats:
    """Keep the digits down to a two-hundredth of the narrowest interval's reach."""
    if not (size := np.abs(values).max()):
        return values + 0.0
    finest = max(reach[reach > 0].min() / 200 if reach.any() else 0, size / 10**MOST_DIGITS)
    decimals = -int(np.floor(np.log10(finest)))
    if whole_numbers and np.abs(values[values != 0]).min() >= 100 and reach.max() >= 1:
        decimals = min(decimals, 0)
    return np.array([round(value, decimals) + 0.0 for value in values.tolist()])
