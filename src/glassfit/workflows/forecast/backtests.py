"""Judge the candidates from rolling origins, each fitted anew to the values before it."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from math import gcd

import numpy as np
from scipy.special import stdtrit

from glassfit.core.arrays import Floats, Mask
from glassfit.numerics.threads import check_interrupt
from glassfit.workflows.forecast.methods.candidates import candidates, recent
from glassfit.workflows.forecast.methods.history import History

FEWEST_ORIGINS, MOST_ORIGINS = 8, 24
FEWEST_FITTED = 5
SWITCHING = 0.95  # the confidence that it takes to drop the favourite
EXACT, LEAST_DOUBT = 1e-3, 0.07  # as shares of the favourite's error


@dataclass(frozen=True, eq=False)
class Backtest:
    origins: list[int]  # how many steps each fit was given
    actual: Floats  # origins × horizon; NaN in a gap and past the history's end
    means: dict[str, Floats]  # of the same shape, for each candidate
    sds: dict[str, Floats]

    @cached_property
    def scored(self) -> Mask:
        return ~np.isnan(self.actual)

    @property
    def reach(self) -> int:
        """The most steps ahead that were tested."""
        return int(np.flatnonzero(self.scored.any(axis=0))[-1]) + 1

    @cached_property
    def independent(self) -> float:
        """How many windows that don't overlap would cover the same steps."""
        steps = np.add.outer(self.origins, np.arange(self.actual.shape[1]))[self.scored]
        return min(len(self.origins), len(np.unique(steps)) / self.reach)

    def errors(self, name: str) -> Floats:
        errors: Floats = (self.actual - self.means[name])[self.scored]
        return errors

    def rmse(self, name: str) -> float:
        errors = self.errors(name)
        return float(np.sqrt(errors @ errors / len(errors)))

    def mae(self, name: str) -> float:
        return float(np.abs(self.errors(name)).mean())

    def choice(self, favourite: str, barred: Collection[str] = ()) -> str:
        """The favourite, unless another is better by more than luck, in a paired t test.

        A few overlapping windows rank candidates so noisily that taking their winner forecasts
        worse than always taking the combination.
        """
        allowed = (name for name in self.means if name not in barred)
        best = min(allowed, key=lambda name: (self.rmse(name), name != favourite))
        if self.rmse(best) < EXACT * self.rmse(favourite):
            return best
        ours, theirs = (
            np.sqrt(np.nanmean((self.actual - self.means[name]) ** 2, axis=1))
            for name in (favourite, best)
        )
        gains = ours - theirs
        doubt = (gains.std() + LEAST_DOUBT * ours.mean()) / np.sqrt(self.independent)
        return best if gains.mean() > stdtrit(self.independent, SWITCHING) * doubt else favourite


def origins(history: History) -> list[int]:
    """Spread over the later half of the history, and over the phases of its seasons."""
    n, horizon, seen = len(history.y), history.horizon, history.seen
    if len(seen) <= FEWEST_FITTED:
        return []
    cycles = [2 * season.period for season in history.seasons if 2 * season.period + 3 <= len(seen)]
    first = int(seen[max(len(seen) // 2, FEWEST_FITTED, *cycles) - 1]) + 1
    last = min(max(n - horizon, first + 2), n - 1)
    count = min(max(FEWEST_ORIGINS, n // 20), MOST_ORIGINS)
    apart = max(min((last - first) // (count - 1), max(horizon, 6)), 1)
    while any(gcd(apart, season.period) > 1 for season in history.seasons):
        apart -= 1
    spread = range(last, first - 1, -apart)[:count][::-1]
    return [o for o in spread if not np.isnan(history.y[o : o + horizon]).all()]


def backtested(history: History, *, models: bool) -> Backtest | None:
    if not (starts := origins(history)):
        return None
    shape = (len(starts), history.horizon)
    actual, means, sds = np.full(shape, np.nan), dict[str, Floats](), dict[str, Floats]()
    for row, origin in enumerate(starts):
        check_interrupt()
        later = history.y[origin : origin + history.horizon]
        actual[row, : len(later)] = later
        earlier = recent(history.window(0, origin, history.horizon))
        for name, path in candidates(earlier, models=models).paths.items():
            means.setdefault(name, np.empty(shape))[row] = path.mean
            sds.setdefault(name, np.empty(shape))[row] = path.sd
    return Backtest(starts, actual, means, sds)
