"""One series' forecast: backtest the candidates, choose, refit to all of it, and add intervals."""

from dataclasses import dataclass

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import GlassfitError
from glassfit.workflows.forecast.backtests import Backtest, backtested
from glassfit.workflows.forecast.drivers import Driver
from glassfit.workflows.forecast.intervals import guessed, half_widths, widest
from glassfit.workflows.forecast.methods.candidates import (
    BASELINES,
    COMBINATION,
    LAST_VALUE,
    REGRESSION,
    SEASONAL_NAIVE,
    SMOOTHING,
    candidates,
    recent,
)
from glassfit.workflows.forecast.methods.history import History
from glassfit.workflows.forecast.methods.regression import RegressionForecast
from glassfit.workflows.forecast.series import Series

FEWEST_VALUES, ALWAYS_ENOUGH = 10, 24


@dataclass(frozen=True, eq=False)
class Outlook:
    series: Series
    history: History
    drivers: list[Driver]
    backtest: Backtest | None
    settings: dict[str, str]  # of each candidate, as fitted to the whole history
    chosen: str
    baseline: str  # the seasonal naive forecast, if there is a season to repeat
    regression: RegressionForecast | None  # of `recent(history)`
    spikes: Ints  # the positions of values that the chosen model did not take as they are
    one_step_forecast: (
        tuple[float, float] | None
    )  # the last value from those before: a mean and an sd
    mean: Floats
    lower: Floats
    upper: Floats

    @property
    def skill(self) -> float:
        """The share of the baseline's backtest error that the chosen forecast saves."""
        if self.backtest is None:
            return np.nan
        ours, theirs = map(self.backtest.rmse, (self.chosen, self.baseline))
        return 1 - ours / theirs if theirs else -np.inf if ours else 0.0


def values_needed(history: History) -> int:
    """For more than a baseline: two cycles of the shortest season, within limits."""
    cycles = 2 * history.seasons[0].period if history.seasons else 0
    return min(max(cycles, FEWEST_VALUES), ALWAYS_ENOUGH)


def _favourite(history: History) -> str:
    """The candidate that is chosen unless the backtests clearly speak for another."""
    if history.is_intermittent:  # a slope would be mostly chance, and smoothing needs none
        return SMOOTHING
    if any(season.name == "day" for season in history.seasons_seen(4)):
        return REGRESSION  # an hour's surprise fades, but smoothing would keep it as the level
    return COMBINATION


def _barred(history: History, backtest: Backtest, favourite: str) -> set[str]:
    """A forecast of exactly 0 wins in any quiet stretch, though the series is only waiting."""
    if not history.is_intermittent:
        return set()
    quiet = not backtest.actual[backtest.scored].any()
    return set(backtest.means if quiet else (LAST_VALUE, "drift")) - {favourite}


def _one_step_forecast(history: History) -> tuple[float, float] | None:
    """Only where the last value might be that of an unfinished period."""
    if history.is_intermittent or not history.y[-1] >= 0:
        return None
    before = recent(history.window(0, len(history.y) - 1, 1))
    (mean,), (sd,), _ = candidates(before, models=True).paths[COMBINATION]
    return mean, sd


def history_of(series: Series, horizon: int, drivers: list[Driver]) -> History:
    steps = np.arange(series.first, series.end + horizon)
    columns = np.hstack([np.empty((len(steps), 0)), *(driver.columns for driver in drivers)])
    calendar = series.calendar
    return History(series.y, horizon, calendar.seasons(steps), calendar.years(steps), columns)


@np.errstate(all="ignore")  # a setting that overflows loses, and the result is checked
def outlook(series: Series, horizon: int, drivers: list[Driver], level: float) -> Outlook:
    history = history_of(series, horizon, drivers)
    models = len(history.seen) >= values_needed(history)
    backtest = backtested(history, models=models)
    fitted = recent(history)
    paths, fit, spikes = candidates(fitted, models=models)
    baseline = SEASONAL_NAIVE if history.seasons_seen(1) else LAST_VALUE
    favourite = _favourite(history) if models else baseline
    chosen = (
        backtest.choice(favourite, _barred(history, backtest, favourite)) if backtest else favourite
    )

    mean, sd, _ = paths[chosen]
    swings = np.ones(horizon)
    if fit and fit.logged and chosen not in BASELINES:
        swings = np.exp((fit.seasons.total + fit.yearly + fit.driven)[-horizon:])
    reach = half_widths(sd, swings, level, len(history.seen), backtest, chosen)
    if history.is_intermittent or (fit and fit.logged):
        reach = np.minimum(reach, widest(history.y[history.seen], mean, level))
    if fit and chosen not in BASELINES:
        reach = np.hypot(reach, guessed(drivers, fit, mean, level))
    if not np.isfinite(mean + reach).all():
        raise GlassfitError(
            "The forecast overflows. Check the history and drivers for wild values."
        )
    floor = 0 if history.y[history.seen].min() >= 0 else -np.inf
    settings = {name: path.settings for name, path in paths.items()}
    return Outlook(
        *(series, history, drivers, backtest, settings, chosen, baseline, fit),
        spikes=spikes[:0] if chosen in BASELINES else spikes + len(history.y) - len(fitted.y),
        one_step_forecast=_one_step_forecast(history) if fit else None,
        mean=mean,
        lower=np.maximum(mean - reach, floor),
        upper=mean + reach,
    )
