"""Every candidate's forecast from one origin. The backtests and the delivered forecast both use it.

A series is peeled in layers: its kind of quantity, its closures, and then its calendar and regimes.
The methods forecast what is left, and the layers are put back in the opposite order.
"""

from dataclasses import dataclass

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.workflows.forecast.methods import baselines
from glassfit.workflows.forecast.methods.candidates import (
    BORROWED,
    MODELS,
    baseline_paths,
    model_paths,
    recent,
)
from glassfit.workflows.forecast.methods.history import History, MethodForecast
from glassfit.workflows.forecast.methods.regression import RegressionForecast
from glassfit.workflows.forecast.structure.closures import Closures, closures_of
from glassfit.workflows.forecast.structure.pooling import Pool
from glassfit.workflows.forecast.structure.quantities import Quantity
from glassfit.workflows.forecast.structure.survey import SeriesSurvey, surveyed

OPENING = 0.85  # of the later values
FIRST_DOUBT = 0.3  # of a first value, which may cover part of a step, or an opening offer
LENT_VALUES = 12  # what the other series' noise counts for, in a new series' own values
FEWEST_VALUES, ALWAYS_ENOUGH, FEWEST_FITTED = 10, 24, 5


@dataclass(frozen=True, eq=False)
class FittedSeries:
    """Positions in `closures` count from `flows.first`, and all others from `plain.first`."""

    paths: dict[str, MethodForecast]
    flows: History  # the recent values, or a running total's increases
    closures: Closures
    survey: SeriesSurvey
    plain: History  # since the launch, and without closures, calendar and regimes
    regression: RegressionForecast | None  # None where no model ran
    spikes: Ints  # the steps whose values the models did not take as they are
    evidence: int  # how many values the paths' deviations rest on

    @property
    def swings(self) -> Floats:
        """The factors by which the seasons and the calendar scale each forecast, and its error."""
        ahead, fit = slice(len(self.plain.y), None), self.regression
        log = self.survey.total[ahead] * self.survey.logged
        return np.exp(log + (fit.seasons.total + fit.driven)[ahead] if fit and fit.logged else log)


def values_needed(history: History) -> int:
    """For more than a baseline: two cycles of the shortest season, within limits."""
    cycles = 2 * history.seasons[0].period if history.seasons else 0
    return min(max(cycles, FEWEST_VALUES), ALWAYS_ENOUGH)


@dataclass(frozen=True, eq=False)
class Forecaster:
    quantity: Quantity
    pool: Pool | None = None

    def __call__(self, history: History, *, models: bool | None = None) -> FittedSeries:
        """Models run if there are values enough, unless `models` settles it."""
        flows = recent(self.quantity.flows(history))
        pool = None if self.quantity.by_odds else self.pool
        closures = closures_of(flows, pool.offer(flows)[1] if pool else None)
        n = len(flows.y)
        y = np.where(closures.closed[:n], np.nan, flows.y)
        if closures.end is not None or np.isnan(y).all():
            y = flows.y
        live = flows.with_values(self.quantity.unbounded(y))
        live = live.window(int(live.seen[0]), n, flows.horizon)
        closed = closures.closed[n - len(live.y) :]

        y = live.y.copy()
        y[closures.lapses - (n - len(y))] = np.nan
        sound = live.with_values(y)
        if models is None:
            has = len(live.seen) + int(closed[: len(y)].sum())
            models = has >= values_needed(live) and len(sound.seen) >= FEWEST_FITTED
        models &= closures.end is None
        loans = pool.offer(sound)[0] if pool and closures.end is None else []
        survey = surveyed(sound, loans) if models or loans else SeriesSurvey.empty(sound)
        plain = sound.with_values(survey.removed(y))
        if closures.launch or loans:
            plain = _past_opening(plain)

        paths = baseline_paths(live.with_values(np.where(survey.shocked[: len(y)], np.nan, live.y)))
        fit, spikes, own = None, plain.seen[:0], dict[str, MethodForecast]()
        if models and len(plain.seen) >= FEWEST_FITTED:
            own, fit, spikes = model_paths(plain)
        elif models or loans:
            own = dict.fromkeys(MODELS if models else [BORROWED], baselines.recent_level(plain))
        evidence = len(plain.seen)
        if pool and not models and closures.end is None and (noise := pool.noise_for(sound)):
            paths, own = (
                {name: self._as_newcomer(path, evidence, noise) for name, path in some.items()}
                for some in (paths, own)
            )
            evidence += LENT_VALUES
        paths |= {name: _restored(path, survey, survey.doubt(plain)) for name, path in own.items()}
        is_open = ~closures.closed[n:]
        for name, path in paths.items():
            mean, sd, settings = self.quantity.bounded(path)
            path = MethodForecast(np.where(is_open, mean, 0), np.where(is_open, sd, 0), settings)
            paths[name] = self.quantity.summed(path, history.y)
        return FittedSeries(paths, flows, closures, survey, plain, fit, spikes, evidence)

    def _as_newcomer(self, path: MethodForecast, values: int, noise: float) -> MethodForecast:
        """A few values say little of their own noise, so it is at least that of the older series.

        A count's is also at least that of Poisson's law, which matters where it is small.
        """
        mean, sd, settings = path
        size = np.abs(mean)
        least = np.maximum(noise * size, np.sqrt(2 * size) * (self.quantity.kind == "count"))
        least *= sd / sd[0] if sd[0] else 1
        sd = np.maximum(sd, least) if values > 1 else least
        return MethodForecast(mean, np.hypot(sd, FIRST_DOUBT * size / values), settings)


def _restored(path: MethodForecast, survey: SeriesSurvey, doubt: float) -> MethodForecast:
    mean, sd, settings = path
    effect = survey.total[-len(mean) :]
    sd = np.hypot(sd, doubt * mean if survey.logged else doubt)
    if survey.logged:
        return MethodForecast(mean * np.exp(effect), sd * np.exp(effect), settings)
    return MethodForecast(mean + effect, sd, settings)


def _past_opening(history: History) -> History:
    """Blank a new series' first values while they are far below the next, as trade builds up."""
    y, seen = history.y.copy(), history.seen
    if history.is_intermittent or len(y) >= (history.steps_in_year or np.inf):
        return history
    width = max([4, *(3 * season.period for season in history.seasons_seen(6))])
    for at in range(len(seen) // 4):
        opening, later = (
            y[seen[a : a + b]] for a, b in ((at, max(width // 3, 1)), (at + 1, 2 * width))
        )
        if not 0 <= opening.mean() < OPENING * np.median(later):
            break
        y[seen[at]] = np.nan
    return history.with_values(y)
