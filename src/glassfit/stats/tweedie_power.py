"""Estimate the power p of a Tweedie distribution, 1 < p < 2, by profile likelihood.

Such an amount is the sum of a Poisson number of gamma amounts, each of shape α = (2 − p)/(p − 1).
With d its deviance, its log density is −d(y, μ)/2φ, and for y > 0 also g(λ) − log y. Here
λ = y^(2−p) / (φ(2 − p)) is the number of amounts to expect if y were the mean, and

    g(λ) = log Σⱼ Poisson(j; λ) · (αλ)^(jα) e^(−αλ) / Γ(jα).

So φ only shifts every row's log λ. With g tabulated and the rows counted on the same grid, one
correlation gives the likelihood at every φ.
"""

from functools import cache

import numpy as np
from scipy.special import expit, gammaln

from glassfit.core.arrays import Floats, Ints
from glassfit.stats.distributions import Tweedie

# Nearer to 1, the density is a comb of spikes that rounded amounts would fit by accident.
POWERS = 1 + expit(np.linspace(-3, 3, 25))  # from 1.05 to 1.95, closest where the peak is sharpest
MOST_ROWS = 2000  # of the zeros, and of the others: they give p to about 0.01
STEP = 0.04  # in log λ, a fifth of the narrowest of g's peaks
REACH = 12  # of the typical row's log λ on each side of 0, and of the rows' on each side of that
SUMMED_BELOW = 40  # Past this λ the sum is all but normal, and g has a closed form.


def estimated_power(y: Floats, mean: Floats, weights: Floats | None = None) -> float:
    """Return the likeliest power for amounts of 0 or more that have these means.

    The arrays are flat, and a weight counts rows. Where the rows cannot tell, the power is 1.5.
    """
    weights = np.ones(len(y)) if weights is None else weights
    usable = (weights > 0) & (mean > 0)
    zeros, others = (np.flatnonzero(usable & side) for side in (y == 0, y > 0))
    if len(others) < 2:
        return 1.5
    (some_zeros, zero_counts), (some_others, other_counts) = _some(zeros), _some(others)
    rows, counts = np.append(some_zeros, some_others), np.append(zero_counts, other_counts)
    unit = np.exp(np.log(y[others]).mean())
    sample = y[rows] / unit, mean[rows] / unit, weights[rows] * counts
    likelihoods = np.array([_profile(float(power), *sample) for power in POWERS])
    if not np.isfinite(likelihoods).all():
        return 1.5
    return float(np.interp(_peak(likelihoods)[0], np.arange(len(POWERS)), POWERS))


def _some(rows: Ints) -> tuple[Ints, Floats]:
    """Return a random few of the rows, and how many each of them stands for."""
    some = np.random.default_rng(0).choice(rows, min(len(rows), MOST_ROWS), replace=False)
    return some, np.full(len(some), len(rows) / max(len(some), 1))


@np.errstate(over="ignore", invalid="ignore")  # the caller looks for what is not finite
def _profile(power: float, y: Floats, mean: Floats, w: Floats) -> float:
    """Return the log likelihood at the best φ, less what doesn't depend on the power."""
    half, positive = round(REACH / STEP), y > 0
    places = np.clip((2 - power) * np.log(y[positive]) / STEP, -half, half - 1) + half
    below, part = places.astype(np.int64), places % 1
    counts = np.bincount(below, w[positive] * (1 - part), 2 * half + 1)
    counts += np.bincount(below + 1, w[positive] * part, 2 * half + 1)
    inverse_dispersions = (2 - power) * np.exp(STEP * np.arange(-half, half + 1))
    deviance = w @ Tweedie(power).deviance(y, mean)
    return _peak(np.correlate(_series(power), counts) - deviance / 2 * inverse_dispersions)[1]


@cache
def _series(power: float) -> Floats:
    """Return g on a grid of log λ."""
    half, shape = 2 * round(REACH / STEP), (2 - power) / (power - 1)
    logs = STEP * np.arange(-half, half + 1)
    g = (logs + np.log(shape / (1 + shape) / (2 * np.pi))) / 2
    few = logs[logs < np.log(SUMMED_BELOW), None]
    j = np.arange(1, 2 * SUMMED_BELOW + 20)
    terms = j * ((1 + shape) * few + shape * np.log(shape)) - gammaln(j + 1) - gammaln(j * shape)
    top = terms.max(axis=1, keepdims=True)
    total = np.exp(np.maximum(terms - top, -50)).sum(axis=1, keepdims=True)
    summed = (top + np.log(total) - (1 + shape) * np.exp(few))[:, 0]
    # The closed form is out by a multiple of 1/λ, which the last sum gives.
    g[len(few) :] += (summed[-1] - g[len(few) - 1]) * np.exp(few[-1, 0] - logs[len(few) :])
    g[: len(few)] = summed
    return np.asarray(g)


def _peak(values: Floats) -> tuple[float, float]:
    """Return the place and height of the top of a parabola through the greatest and its sides."""
    best = int(values.argmax())
    if best in (0, len(values) - 1):
        return best, float(values[best])
    before, at, after = values[best - 1 : best + 2]
    shift = (after - before) / (2 * (2 * at - before - after))
    return best + shift, float(at + shift * (after - before) / 4)
