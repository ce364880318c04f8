"""The sum of a table's series, with an interval that allows for their moving together.

With reaches r and a correlation ρ between any two series' errors, the sum's reach is the root of
(1 − ρ)·Σr² + ρ·(Σr)². The backtests that the series have in common give ρ.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.workflows.forecast.intervals import rounded
from glassfit.workflows.forecast.outlook import Outlook

PRIOR_CORRELATION, PRIOR_PAIRS = 0.5, 3.0  # and what it counts for, in pairs of backtests
CAP = 3.0  # in deviations, so that one series' slip does not hide what the errors share


@dataclass(frozen=True, eq=False)
class SeriesTotal:
    members: list[Outlook]  # the series that run to the table's end
    correlation: float
    y: Floats  # the history of their sum, which ends where theirs do
    mean: Floats
    lower: Floats
    upper: Floats


def total_of(outlooks: Sequence[Outlook]) -> SeriesTotal | None:
    """There is none for shares, or for series on different calendars."""
    end = max(one.series.end for one in outlooks)
    members = [one for one in outlooks if one.series.end == end]
    if len({one.series.calendar for one in outlooks}) > 1 or len(members) < 2:
        return None
    if any(one.quantity.kind == "share" for one in members):
        return None
    rho = _correlation(members)
    means = np.array([one.mean for one in members])
    below = _joint(means - np.array([one.lower for one in members]), rho)
    above = _joint(np.array([one.upper for one in members]) - means, rho)
    mean, whole = means.sum(axis=0), all(one.quantity.whole_numbers for one in members)
    bounds = rounded(np.r_[mean - below, mean + above], above, whole_numbers=whole)
    mean = rounded(mean, np.zeros(1), whole_numbers=False)  # which leaves it the sum of the rows
    y = np.zeros(max(len(one.series.y) for one in members))
    for one in members:
        y[-len(one.series.y) :] += one.series.y
    lower, upper = np.split(bounds, 2)
    return SeriesTotal(members, rho, y, mean, np.minimum(lower, mean), np.maximum(upper, mean))


def _joint(reaches: Floats, rho: float) -> Floats:
    return np.asarray(
        np.sqrt((1 - rho) * (reaches**2).sum(axis=0) + rho * reaches.sum(axis=0) ** 2)
    )


def _correlation(members: Sequence[Outlook]) -> float:
    """Return the mean product of two series' errors, each pair weighted by their reaches."""
    by_origin = defaultdict(list)
    for one in members:
        if (backtest := one.backtest) and (weight := float(np.mean(one.upper - one.lower))):
            sds = backtest.sds[one.chosen]
            errors = (backtest.actual - backtest.means[one.chosen]) / np.where(sds > 0, sds, np.nan)
            for _ in range(2):
                if sizes := np.nansum(errors**2):
                    errors = errors / np.sqrt(sizes / np.count_nonzero(~np.isnan(errors)))
                    errors = errors.clip(-CAP, CAP)
            for origin, row in zip(backtest.origins, errors, strict=True):
                by_origin[one.series.first + origin].append((weight * row, weight * ~np.isnan(row)))
    products = weights = pairs = 0.0
    for rows in by_origin.values():
        errors, sizes = np.nan_to_num(np.array(rows)).transpose(1, 0, 2)
        products += (errors.sum(axis=0) ** 2).sum() - (errors**2).sum()
        weights += (sizes.sum(axis=0) ** 2).sum() - (sizes**2).sum()
        pairs += len(rows) * (len(rows) - 1) / 2
    measured = np.clip(products / weights, 0, 1) if weights > 0 else PRIOR_CORRELATION
    return float((pairs * measured + PRIOR_PAIRS * PRIOR_CORRELATION) / (pairs + PRIOR_PAIRS))
