"""How well predictions put rows in order: the AUC, the KS statistic and the Lorenz curve."""

import numpy as np

from glassfit.core.arrays import Floats, Ints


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
