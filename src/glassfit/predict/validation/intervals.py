"""95% intervals for shares and for mean amounts, which hold where events are rare or skewed."""

import numpy as np
from scipy import special

from glassfit.core.arrays import Floats
from glassfit.model.report import Score
from glassfit.predict.validation.sampling import LEVEL, Sampling, Z

UNKNOWN = Score(np.nan, np.nan, np.nan)


def share_of(sampling: Sampling, hits: Floats) -> Score:
    """Wilson's interval, for as many independent rows as would say as much (Korn and Graubard)."""
    share, error = float(np.clip(sampling.mean(hits), 0, 1)), sampling.error(hits)
    trials = sampling.effective_rows
    if hits.min() == hits.max():  # nothing shows how alike a unit's rows are, so take them as one
        share, trials = float(hits[0]), min(trials, error.df + 1)
    elif error.unit == "row":
        trials = min(trials, share * (1 - share) / error.value**2 * trials / (trials - 1))
    elif error.margin > 0:
        trials = min(trials, share * (1 - share) * (Z / error.margin) ** 2)
    pull = Z**2 / trials
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    lower, upper = np.clip((share + pull / 2 + np.array([-reach, reach])) / (1 + pull), 0, 1)
    return Score(share, min(float(lower), share), max(float(upper), share))


@np.errstate(all="ignore")  # a prediction may overflow
def mean_of(sampling: Sampling, values: Floats, misses: Floats, event: float = 0.0) -> Score:
    """Return the mean of values whose chance parts are `misses`.

    Amounts that cannot be negative get Fay and Feuer's gamma interval, whose upper end allows for
    one more large row. If most are 0, `event` is the size of one that is not, by which a few rows
    that happened to have no large one are still given their due spread.
    """
    mean, error = sampling.mean(values), sampling.error(misses)
    if values.min() < 0:
        return error.around(mean)
    step = event / sampling.effective_rows
    variance = max((error.margin / Z) ** 2, mean * step)
    step = max(step, float((sampling.shares * (misses - sampling.mean(misses))).max()))
    lower = _gamma_quantile(mean, variance, LEVEL / 2)
    lower = lower if lower > mean / 1000 else 0.0  # and not 1e-200
    return Score(mean, lower, _gamma_quantile(mean + step, variance + step**2, 1 - LEVEL / 2))


def _gamma_quantile(mean: float, variance: float, at: float) -> float:
    if mean == 0 or np.sqrt(variance) <= 1e-12 * mean:
        return mean
    return float(special.gammaincinv(np.square(mean) / variance, at) * variance / mean)


def event_size(sampling: Sampling, values: Floats, misses: Floats) -> float:
    """Return the variance over the mean, for amounts such as claims that are mostly 0."""
    sparse = values.min() == 0 and np.median(values) == 0 and values.max() > 0
    return sampling.mean(misses**2) / sampling.mean(values) if sparse else 0.0
