"""Classical decomposition, for nested seasons and for series with gaps.

The trend is a moving average over one cycle, and a phase's index is its mean distance from the
trend. Means of a few cycles are noisy, so they are shrunk by James and Stein's factor 1 − 1/F,
where F is their variance over what noise alone would give. A week's indices are fitted to what the
day's leave, so a series with no weekly pattern pays nothing for having been offered one.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from glassfit.core.arrays import Floats, Ints
from glassfit.numerics.jit import kernel
from glassfit.workflows.forecast.methods.history import History
from glassfit.workflows.forecast.times.calendars import Season

SIGNIFICANCE = 0.02
GAP_PASSES = 4
FEW_CYCLES = 4


class SeasonalDecomposition(NamedTuple):
    found: tuple[Season, ...]
    effects: tuple[Floats, ...]  # of each, up to the horizon
    total: Floats

    @property
    def longest(self) -> Season | None:
        return self.found[-1] if self.found else None


def decomposed(z: Floats, history: History) -> SeasonalDecomposition:
    """`z` is the history's values, on any scale and less any known effects."""
    n, seasons = len(z), history.seasons_seen(2)
    so_far = none = SeasonalDecomposition((), (), np.zeros(n + history.horizon))
    if not seasons:
        return so_far
    width = seasons[-1].period
    # A window with a gap in it is not a whole cycle, so its mean needs the season taken out first.
    for _ in range(1 if len(history.seen) == n else GAP_PASSES):
        rest = z - _trend(z - so_far.total[:n], width)
        so_far = none
        for season in seasons:
            indices, ratio, df, residual_df = _indices(
                rest - so_far.total[:n], season.phase, season.period
            )
            if ratio > 1 and fdtrc(df, residual_df, ratio) < SIGNIFICANCE:
                effect = (1 - 1 / ratio) * indices[season.phase]
                found, effects, total = so_far
                so_far = SeasonalDecomposition((*found, season), (*effects, effect), total + effect)
    return so_far


def _trend(z: Floats, width: int) -> Floats:
    """Half a cycle at each end has no whole window. A short series can't spare those values."""
    trend, half = moving_average(z, width), width // 2
    first, last = half, len(z) - 1 - half
    slope = (trend[last] - trend[first]) / (last - first) if len(z) < FEW_CYCLES * width else np.nan
    beyond = slope * np.arange(1, half + 1)
    trend[:first], trend[last + 1 :] = trend[first] - beyond[::-1], trend[last] + beyond
    return trend


@kernel()
def moving_average(z: Floats, width: int) -> Floats:
    """Centred, over the values that there are. An even window takes half of each end."""
    n, half = len(z), width // 2
    sums, counts, means = np.zeros(n + 1), np.zeros(n + 1), np.empty(n)
    for t in range(n):
        known = not np.isnan(z[t])
        sums[t + 1], counts[t + 1] = sums[t] + (z[t] if known else 0.0), counts[t] + known
    for t in range(n):
        total = count = 0.0
        for reach in (half, (width - 1) // 2):
            start, stop = max(t - reach, 0), min(t + reach + 1, n)
            total += sums[stop] - sums[start]
            count += counts[stop] - counts[start]
        means[t] = total / count
    return means


@kernel()
def _indices(rest: Floats, phase: Ints, period: int) -> tuple[Floats, float, int, int]:
    """Each phase's mean less the overall one, and the F ratio with its degrees of freedom."""
    means, counts = np.zeros(period), np.zeros(period)
    for t in range(len(rest)):
        if not np.isnan(rest[t]):
            counts[phase[t]] += 1
            means[phase[t]] += (rest[t] - means[phase[t]]) / counts[phase[t]]
    within = between = centre = 0.0
    values = phases = 0
    for t in range(len(rest)):
        if not np.isnan(rest[t]):
            within += (rest[t] - means[phase[t]]) ** 2
            values += 1
    for p in range(period):
        if counts[p]:
            phases += 1
            centre += (means[p] - centre) / phases
    for p in range(period):
        if counts[p]:
            means[p] -= centre
            between += counts[p] * means[p] ** 2
    df, residual_df = phases - 1, values - phases
    return means, between / df / (within / residual_df), df, residual_df
