"""Judge the candidates from rolling origins, each fitted anew to the values before it."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from math import gcd

import numpy as np
from scipy.special import stdtrit

from glassfit.core.arrays import Floats, Mask
from glassfit.numerics.threads import check_interrupt
from glassfit.workflows.forecast.forecaster import FEWEST_FITTED, FittedSeries, Forecaster
from glassfit.workflows.forecast.methods.candidates import (
    BASELINES,
    BORROWED,
    LAST_VALUE,
    SEASONAL_NAIVE,
)
from glassfit.workflows.forecast.methods.history import LEAST_YEARS, History

FEWEST_ORIGINS, MOST_ORIGINS = 8, 16
AFTER_SHOCK = 3  # steps, before which no forecast could know that it had passed
FEWEST_TESTED = 6  # values, from which a comparison tells something
MOSTLY = 0.75  # of the origins, at which a baseline must win to be clearly the better
LUCK = 1.5  # times its error, by which one window may put a better forecast behind
FAR_WORSE = 2.0  # times the usual baseline's error, which no luck excuses
SWITCHING = 0.95  # the confidence that it takes to drop the favourite
EXACT, LEAST_DOUBT = 1e-3, 0.07  # as shares of the favourite's error


@dataclass(frozen=True, eq=False)
class Backtest:
    origins: list[int]  # how many steps each fit was given
    actual: Floats  # origins × horizon; NaN in a gap and past the history's end
    means: dict[str, Floats]  # of the same shape, for each candidate
    sds: dict[str, Floats]
    steady: Mask  # of the same shape: where no step lies between the origin and the value

    @cached_property
    def scored(self) -> Mask:
        return ~np.isnan(self.actual)

    @property
    def reach(self) -> int:
        """The most steps ahead that were tested."""
        return int(np.flatnonzero(self.scored.any(axis=0))[-1]) + 1

    @cached_property
    def tested(self) -> int:
        """How many of the history's values were forecast."""
        steps = np.add.outer(self.origins, np.arange(self.actual.shape[1]))[self.scored]
        return len(np.unique(steps))

    @property
    def tells(self) -> bool:
        return self.tested >= FEWEST_TESTED

    @property
    def independent(self) -> float:
        """How many windows that don't overlap would cover the same steps."""
        return min(len(self.origins), self.tested / self.reach)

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
        worse than always taking the combination. But it never stands if a baseline is clearly
        better, however few the windows.
        """
        allowed = (name for name in self.means if name not in barred)
        best = min(allowed, key=lambda name: (self.rmse(name), name != favourite))
        if self.rmse(best) < EXACT * self.rmse(favourite):
            return best
        ours = self._by_origin(favourite)
        gains = ours - self._by_origin(best)
        doubt = (gains.std() + LEAST_DOUBT * ours.mean()) / np.sqrt(self.independent)
        significant = gains.mean() > stdtrit(self.independent, SWITCHING) * doubt
        return best if significant or self._is_beaten(favourite, barred) else favourite

    def _is_beaten(self, name: str, barred: Collection[str]) -> bool:
        """One baseline of four often leads by luck, so all but the usual one need a long lead."""
        usual = SEASONAL_NAIVE if SEASONAL_NAIVE in self.means else LAST_VALUE
        limits = {other: FAR_WORSE**2 for other in BASELINES if other in self.means}
        steadily = np.mean(self._by_origin(usual) < self._by_origin(name)) >= MOSTLY
        limits[usual] = (
            min(1 + LUCK / np.sqrt(self.independent), FAR_WORSE) if steadily else FAR_WORSE
        )
        return self.tells and any(
            self.rmse(name) > limit * self.rmse(other)
            for other, limit in limits.items()
            if other not in barred
        )

    def _by_origin(self, name: str) -> Floats:
        return np.asarray(np.sqrt(np.nanmean((self.actual - self.means[name]) ** 2, axis=1)))


def origins(history: History, earliest: int = 0, most: int = MOST_ORIGINS) -> list[int]:
    """Spread over the later half of the history, and over the phases of its seasons."""
    n, horizon, seen = len(history.y), history.horizon, history.seen
    if len(seen) <= FEWEST_FITTED:
        return []
    first = max(int(seen[max(len(seen) // 2, FEWEST_FITTED) - 1]) + 1, earliest)
    last = min(max(n - horizon, first + 2), n - 1)
    count = min(max(FEWEST_ORIGINS, n // 20), most)
    apart = max(min((last - first) // (count - 1), max(horizon, 6)), 1)
    while any(gcd(apart, season.period) > 1 for season in history.seasons):
        apart -= 1
    spread = range(last, first - 1, -apart)[:count][::-1]
    return [o for o in spread if not np.isnan(history.y[o : o + horizon]).all()]


def _earliest(history: History, final: FittedSeries) -> int:
    """Return the first origin from which the candidates have the parts of the delivered ones."""
    plain, needs = final.plain, [0.0]
    if final.regression:
        needs += [2 * season.period for season in final.regression.seasons.found]
    if final.survey.yearly.any() and "year" not in final.survey.borrowed:
        needs.append(LEAST_YEARS * (plain.steps_in_year or 0) + 2)
    # Where a model can be tested and the seasonal naive forecast can't, that is left out.
    delivered = final.regression is None and BORROWED not in final.paths
    for cycles, seasons in enumerate([plain.seasons_seen(1), plain.seasons_seen(2)], 1):
        spare = [s.period for s in seasons if cycles * s.period + FEWEST_TESTED <= len(plain.y)]
        if cycles == 1 and delivered:
            spare = [season.period for season in seasons]
        needs += [cycles * period for period in spare]
    usable = np.cumsum(~final.survey.shocked)
    return plain.first - history.first + int(np.searchsorted(usable, int(max(needs)))) + 1


def backtested(
    history: History, forecaster: Forecaster, final: FittedSeries, most: int = MOST_ORIGINS
) -> Backtest | None:
    """The values before a launch and during a shock are not scored, as nothing could know them."""
    if final.closures.end is not None:
        return None
    start, y = final.plain.first - history.first, history.y.copy()
    y[: start if final.closures.launch else 0] = np.nan
    y[start:][final.survey.shocked[: len(final.plain.y)]] = np.nan
    for first, stop in final.closures.pauses:
        y[final.flows.first - history.first :][first:stop] = np.nan
    spread = origins(history.with_values(y), _earliest(history, final), most)
    upset = np.isnan(y) & ~np.isnan(history.y)
    if not (
        starts := [
            origin for origin in spread if not upset[max(origin - AFTER_SHOCK, 0) : origin].any()
        ]
    ):
        return None
    shape = (len(starts), history.horizon)
    actual, steady = np.full(shape, np.nan), np.ones(shape, bool)
    means, sds = ({name: np.empty(shape) for name in final.paths} for _ in range(2))
    steps = [start + regime.start for regime in final.survey.regimes if regime.kind == "step"]
    for row, origin in enumerate(starts):
        check_interrupt()
        later = y[origin : origin + history.horizon]
        actual[row, : len(later)] = later
        steady[row, min((at - origin for at in steps if at >= origin), default=shape[1]) :] = False
        earlier = history.window(0, origin, history.horizon)
        paths = forecaster(earlier, models=final.regression is not None).paths
        for name in list(means):
            path = paths.get(name)
            if path is None or (name == SEASONAL_NAIVE and path[2] != final.paths[name].settings):
                del means[name], sds[name]  # it was another forecast then
            else:
                means[name][row], sds[name][row] = path.mean, path.sd
    return Backtest(starts, actual, means, sds, steady)
