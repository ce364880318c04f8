"""How far off a forecast may be.

A method's own standard deviation gives the interval's shape, but trusts the method, and so is too
narrow. The backtests say by how much: the multiplier is the quantile of their errors, each in units
of the deviation claimed at its origin. Few backtests are weighed against Student's quantile.
"""

import numpy as np
from scipy.special import ndtri, stdtrit

from glassfit.forecasting.backtests import Backtest
from glassfit.numerics.arrays import Floats

PRIOR_WINDOWS = 3.0  # what Student's quantile counts for, in backtests that don't overlap
VALUES_PER_DF = 3


def half_widths(
    sd: Floats, swings: Floats, level: float, values: int, backtest: Backtest | None, name: str
) -> Floats:
    """They never narrow with the horizon, except in step with a season that multiplies."""
    multiplier = float(stdtrit(max(values / VALUES_PER_DF, 1), (1 + level) / 2))
    if backtest is not None:
        claimed = backtest.sds[name][backtest.scored]
        sizes = np.abs(backtest.errors(name))[claimed > 0] / claimed[claimed > 0]
        if len(sizes):
            trust = backtest.independent / (backtest.independent + PRIOR_WINDOWS)
            multiplier += trust * (np.quantile(sizes, level) - multiplier)
    slope_doubt = np.sqrt(1 + np.arange(len(sd)) / values)  # as for a random walk's fitted drift
    return multiplier * slope_doubt * np.maximum.accumulate(sd / swings) * swings


def widest(values: Floats, mean: Floats, level: float) -> Floats:
    """A bound for errors in percent or in claimed deviations, which values near 0 make absurd.

    It takes the whole range of the history and the forecast for one standard deviation.
    """
    spread = np.ptp(np.append(values, mean)) * np.sqrt(1 + np.arange(len(mean)) / len(values))
    return np.asarray(ndtri((1 + level) / 2) * spread)
