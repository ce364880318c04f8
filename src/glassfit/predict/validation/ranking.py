"""How well predictions put rows in order: the AUC, the KS statistic and the Lorenz curve."""

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.core.disclosure import FEWEST_ROWS
from glassfit.model.report import Score
from glassfit.predict.validation.sampling import Sampling, Z

CURVE_STEPS = 100
ALL_CUTS = 1.358 / (Z / 2)  # Kolmogorov's critical value, over that of the one cut at the median


def ranks_of(scores: Floats) -> Ints:
    """Number the distinct scores from the lowest, so that tied rows move together."""
    return np.asarray(np.unique(scores, return_inverse=True)[1])


def cumulative(ranks: Ints, masses: Floats) -> Floats:
    """Return 0, and then the share of the mass that lies at or below each rank."""
    return np.append(0, np.bincount(ranks, masses).cumsum() / masses.sum())


@np.errstate(all="ignore")  # without both kinds of mass there is no concordance
def concordance(scores: Floats, high: Floats, low: Floats, shares: Floats) -> Floats:
    """Return values whose weighted mean is the chance that a unit of `high` outscores one of `low`.

    For cases and other rows that is the AUC, and a value less the mean is its row's influence as
    in DeLong's test. For losses and exposures it is one minus the area under the Lorenz curve.
    """
    ranks = ranks_of(scores)
    highs, lows = cumulative(ranks, shares * high), cumulative(ranks, shares * low)
    beats = (lows[ranks] + lows[ranks + 1]) / 2
    is_beaten = 1 - (highs[ranks] + highs[ranks + 1]) / 2
    high, low = high / (shares @ high), low / (shares @ low)
    chance = shares @ (high * beats)
    return np.asarray(chance + high * (beats - chance) + low * (is_beaten - chance))


def equal_bands(keys: Floats, masses: Floats, count: int) -> Ints:
    """Number at most `count` bands of about equal mass, by rising key. Ties stay together."""
    ranks = ranks_of(keys)
    below = cumulative(ranks, masses)
    bands = np.minimum((below[:-1] + below[1:]) / 2 * count, count - 1).astype(np.int64)
    return np.asarray(np.unique(bands, return_inverse=True)[1][ranks])


def gini(sampling: Sampling, scores: Floats, high: Floats, low: Floats) -> Score:
    """Return twice the concordance less 1: twice the area between the Lorenz curve and chance."""
    values = 2 * concordance(scores, high, low, sampling.shares) - 1
    return sampling.error(values).around(sampling.mean(values), -1, 1)


def kolmogorov_smirnov(sampling: Sampling, scores: Floats, is_case: Floats) -> Score:
    """Return the widest gap between the distributions of the cases' scores and of the others'.

    The best of all cuts flatters, so the lower end has the margin that holds for all cuts at once.
    """
    ranks, sides = ranks_of(scores), np.array([is_case, 1 - is_case])
    below = np.array([cumulative(ranks, sampling.shares * side) for side in sides])
    cut = int(np.abs(below[0] - below[1]).argmax())
    sizes = sides @ sampling.shares
    cases, others = sides / sizes[:, None] * ((ranks < cut) - below[:, [cut]])
    value, fewest = abs(below[0, cut] - below[1, cut]), sizes.min() * sampling.effective_rows
    margin = max(sampling.error(cases - others).margin, Z**2 / (fewest + Z**2))
    lower, upper = np.clip([value - ALL_CUTS * margin, value + margin], 0, 1)
    return Score(float(value), float(lower), float(upper))


def cumulative_curve(scores: Floats, across: Floats, up: Floats) -> Floats:
    """Return the shares of two masses that lie below each of some scores, from (0, 0) to (1, 1).

    Each step spans several rows, so that no single row's outcome can be read from it.
    """
    steps = int(np.clip(len(scores) // (2 * FEWEST_ROWS), 1, CURVE_STEPS))
    bands = equal_bands(scores, np.ones(len(scores)), steps)
    return np.array([cumulative(bands, across), cumulative(bands, up)])


def net_benefits(sampling: Sampling, probabilities: Floats, is_case: Floats) -> Floats:
    """Return thresholds, and the net benefit at each of acting by the model and on every row.

    That is the share of true positives, less that of false ones times the threshold's odds.
    """
    thresholds, shares = np.arange(1, 100) / 100, sampling.shares
    passed = np.searchsorted(thresholds, probabilities, side="right")
    true, false = (
        np.bincount(passed, shares * side, 100)[::-1].cumsum()[::-1]
        for side in (is_case, 1 - is_case)
    )
    odds = thresholds / (1 - thresholds)
    return np.array([thresholds, true[1:] - odds * false[1:], true[0] - odds * false[0]])
