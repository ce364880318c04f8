"""Lone wild values, as from a holiday, an outage or a slip of the finger, by Hampel's filter.

Least squares would carry one into the level and into its season. A jump that lasts is no spike, as
the median of its neighbours moves with it.
"""

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.workflows.forecast.methods.history import History
from glassfit.workflows.forecast.times.calendars import Season

WILD, AGAIN = 5.0, 4.0  # in robust standard deviations
MOST = 0.08  # of the values. More are the series' nature, and not exceptions.
FEWEST_VALUES = 24


def spikes(history: History, residuals: Floats, season: Season | None) -> tuple[Ints, Floats]:
    """Return the steps of the spikes, and by how much each stands out."""
    seen = history.seen
    u = residuals[seen]
    if len(u) < FEWEST_VALUES or history.is_intermittent:
        return seen[:0], u[:0]
    if season and len(u) >= 3 * season.period:  # a spike shifts its phase's mean, but no median
        u = u - _phase_medians(u, season.phase[seen], season.period)
    excess = u - _running_median(u)
    steps = np.sort(np.abs(np.diff(u)))
    spread = steps[len(steps) * 3 // 4] / 1.63  # that quantile of |x − x′| for a standard normal
    wild = np.abs(excess) > WILD * spread
    if season and wild.any():  # what comes again a cycle later is the season changing
        strays = np.zeros(len(history.y) + 2 * season.period)
        strays[seen + season.period] = np.sign(excess) * (np.abs(excess) > AGAIN * spread)
        wild &= (strays[seen] != np.sign(excess)) & (
            strays[seen + 2 * season.period] != np.sign(excess)
        )
    if spread < 1e-6 * steps[-1] or wild.sum() > MOST * len(u):
        return seen[:0], u[:0]
    return seen[wild], excess[wild]


def _running_median(u: Floats) -> Floats:
    """Return the running median of five values, mirrored at the ends."""
    padded = np.concatenate([u[2:0:-1], u, u[-2:-4:-1]])
    return np.sort(padded[np.arange(len(u))[:, None] + np.arange(5)], axis=1)[:, 2]


def _phase_medians(u: Floats, phase: Ints, period: int) -> Floats:
    ordered, counts = u[np.lexsort((u, phase))], np.bincount(phase, minlength=period)
    starts, sizes = (np.cumsum(counts) - counts)[phase], counts[phase]
    return np.asarray(ordered[starts + (sizes - 1) // 2] + ordered[starts + sizes // 2]) / 2
