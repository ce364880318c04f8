"""Statistics of right-censored times. Where a time is shared, events come before censoring."""

from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Floats, Ints, Mask


class RiskSets(NamedTuple):
    """For each distinct time, the weight of the rows at risk, and of those that end there."""

    times: Floats
    at_risk: Floats
    events: Floats
    censored: Floats

    @classmethod
    def of(cls, times: Floats, happened: Mask, w: Floats) -> "RiskSets":
        distinct, place = np.unique(times, return_inverse=True)
        events, censored = np.array([np.bincount(place, w * own) for own in (happened, ~happened)])
        return cls(distinct, (events + censored)[::-1].cumsum()[::-1], events, censored)

    def risk_by(self, at: Floats) -> Floats:
        """Return one less the Kaplan–Meier estimate, or NaN past the end of the follow-up."""
        survival = np.append(1, np.cumprod(np.maximum(1 - self.events / self.at_risk, 0)))
        risk = 1 - survival[np.searchsorted(self.times, at, side="right")]
        return np.where((at > self.times[-1]) & (risk < 1), np.nan, risk)

    def followed_until(self, at: Floats) -> Floats:
        """Return the Kaplan–Meier estimate of the chance of not being censored before then."""
        left = np.maximum(self.at_risk - self.events, 1e-300)
        kept = np.append(1, np.cumprod(np.maximum(1 - self.censored / left, 0)))
        return kept[np.searchsorted(self.times, at, side="left")]


def hazard_spent(hazard: Floats) -> Floats:
    """Return how much of a piece's cumulative hazard has passed, on average, at an event in it."""
    hazard = np.clip(hazard, 1e-300, 700)
    return np.where(hazard < 1e-4, hazard / 2, 1 - hazard / np.expm1(hazard))


def outcomes_at(horizon: float, times: Floats, happened: Mask, w: Floats) -> tuple[Mask, Floats]:
    """Return whether each row had its event by the horizon, and its censoring weight.

    A row that was censored earlier weighs nothing, and the others stand in for it. The weights
    are NaN if the follow-up of all the rows ends before the horizon.
    """
    sets, had = RiskSets.of(times, happened, w), happened & (times <= horizon)
    if np.isnan(sets.risk_by(np.array(horizon))):
        return had, np.full(len(times), np.nan)
    followed = sets.followed_until(np.minimum(times, horizon))
    return had, (had | (times >= horizon)) / np.maximum(followed, 1e-300)


def concordant_pairs(
    times: Floats, happened: Mask, risk: Floats, w: Floats
) -> tuple[Floats, Floats]:
    """Return for each row the weight of its partners in concordant and in comparable pairs.

    A pair is comparable if one row had its event while the other was still followed, and
    concordant if that row has the higher risk. Equal risks count half.
    """
    order = 2 * np.unique(times, return_inverse=True)[1] + ~happened
    rank, level = np.unique(risk, return_inverse=True)[1], np.zeros(len(w), np.int64)

    def partners(rank: Ints) -> Floats:
        as_earlier = happened * _later_and_lower(order, rank, w)
        return as_earlier + _later_and_lower(order.max() - order, rank.max() - rank, w * happened)

    return partners(rank), 2 * partners(level)


def _later_and_lower(order: Ints, rank: Ints, w: Floats) -> Floats:
    """Sum w over the rows of greater `order` and lesser `rank`, and half of it at an equal rank.

    A lesser rank first differs in one bit, so each bit takes one sort.
    """
    span = int(order.max()) + 1

    def later_in(group: Ints, sought: Ints) -> Floats:
        keys = group * span + order
        sorting = np.argsort(keys)
        keys, sums = keys[sorting], np.append(0, w[sorting].cumsum())
        after = np.searchsorted(keys, sought * span + order, side="right")
        return np.asarray(sums[np.searchsorted(keys, (sought + 1) * span)] - sums[after])

    total = later_in(rank, rank) / 2
    for bit in range(int(rank.max()).bit_length()):
        group = rank >> bit
        total += (group & 1) * later_in(group, group - 1)
    return total
