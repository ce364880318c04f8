"""Standard errors of weighted means, where rows may err together in groups or in time.

A statistic is linearised: its error is about Σ wᵢ·ψᵢ / Σ wᵢ, where ψᵢ is row i's influence. The
variance is the cluster sandwich CR2, which for independent rows of equal weight is the usual s²/n.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy import special

from glassfit.core.arrays import Floats, Ints
from glassfit.model.report import Score
from glassfit.selection.dataset import Dataset

LEVEL = 0.05
Z = float(special.ndtri(1 - LEVEL / 2))
FEWEST_UNITS = 5  # fewer groups or periods say nothing about spread, so each row then stands alone

UnitKind = Literal["row", "group", "period"]


class StandardError(NamedTuple):
    value: float
    df: float
    unit: UnitKind
    units: int

    @property
    def margin(self) -> float:
        """Half the width of a 95% interval."""
        return float(special.stdtrit(self.df, 1 - LEVEL / 2) * self.value)

    def around(self, estimate: float, low: float = -np.inf, high: float = np.inf) -> Score:
        lower, upper = np.clip([estimate - self.margin, estimate + self.margin], low, high)
        return Score(float(estimate), float(lower), float(upper))

    def p_value(self, estimate: float) -> float:
        """Return the two-sided p-value of a t test against zero."""
        if estimate == 0 or self.value == 0:
            return float(estimate == 0)
        return float(2 * special.stdtr(self.df, -abs(estimate) / self.value))


@dataclass(frozen=True, eq=False)
class Sampling:
    """How some rows came about: their weights, and the units that are independent of each other."""

    shares: Floats  # the weights, which add up to 1
    units: dict[UnitKind, Ints]

    @classmethod
    def of(cls, rows: Dataset) -> Self:
        units: dict[UnitKind, Ints] = {}
        if rows.groups is not None:
            units["group"] = np.unique(rows.groups, return_inverse=True)[1]
        if rows.times is not None:
            units["period"] = _stretches(rows.times)
        enough = {kind: unit for kind, unit in units.items() if unit.max() + 1 >= FEWEST_UNITS}
        return cls(rows.weights / rows.weights.sum(), enough or {"row": np.arange(len(rows))})

    @property
    def effective_rows(self) -> float:
        """Kish's: how many independent rows of equal weight would say as much."""
        return float(1 / (self.shares @ self.shares))

    def mean(self, values: Floats) -> float:
        return float(self.shares @ values)

    def error(self, influence: Floats) -> StandardError:
        """With both groups and time, whichever leaves more doubt counts."""
        parts = self.shares * (influence - self.mean(influence))
        return max((self._error(parts, kind) for kind in self.units), key=lambda one: one.margin)

    @np.errstate(all="ignore")  # one row has no spread, and a loss may overflow
    def _error(self, parts: Floats, kind: UnitKind) -> StandardError:
        unit = self.units[kind]
        sums, leverage = np.bincount(unit, parts), np.bincount(unit, self.shares)
        variance = (sums**2 / (1 - leverage)).sum()
        df = max(1 / float(leverage @ leverage) - 1, 1)  # units of unequal size count as fewer
        return StandardError(float(np.sqrt(variance)), float(df), kind, len(sums))


def _stretches(times: Floats) -> Ints:
    """Cut T distinct times into about √T stretches, which is long enough to hold a run of luck."""
    period = np.unique(times, return_inverse=True)[1]
    count = period.max() + 1
    return np.asarray(period * min(count, max(int(np.sqrt(count)), FEWEST_UNITS)) // count)
