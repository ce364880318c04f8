"""One series' forecast: fit the candidates, backtest them, choose, and add intervals."""

from dataclasses import dataclass

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import GlassfitError
from glassfit.workflows.forecast.backtests import Backtest, backtested
from glassfit.workflows.forecast.drivers import DriverColumn
from glassfit.workflows.forecast.forecaster import FittedSeries, Forecaster
from glassfit.workflows.forecast.intervals import guessed, half_widths, rounded, widest
from glassfit.workflows.forecast.methods.candidates import (
    BASELINES,
    BORROWED,
    COMBINATION,
    LAST_VALUE,
    REGRESSION,
    SEASONAL_NAIVE,
    SMOOTHING,
)
from glassfit.workflows.forecast.methods.history import History
from glassfit.workflows.forecast.series import Series
from glassfit.workflows.forecast.structure.quantities import Quantity
from glassfit.workflows.forecast.times.almanac import Almanac
from glassfit.workflows.forecast.times.calendars import Calendar

MOST_RANGES = 8  # for a deviation, as one backtest that claimed no doubt can inflate any interval
LOW, SURPRISING = 0.8, 3.5  # a last value under this share of its forecast, by so many deviations


@dataclass(frozen=True, eq=False)
class Outlook:
    series: Series
    history: History
    drivers: list[DriverColumn]
    quantity: Quantity
    fitted: FittedSeries
    backtest: Backtest | None
    chosen: str
    baseline: str  # the seasonal naive forecast, if there is a season to repeat
    shortfall: float | None  # the last value's share of its forecast, if that is oddly low
    mean: Floats
    lower: Floats
    upper: Floats

    @property
    def skill(self) -> float:
        """The share of the baseline's backtest error that the chosen forecast saves."""
        if self.backtest is None or not self.backtest.tells:
            return np.nan
        ours, theirs = map(self.backtest.rmse, (self.chosen, self.baseline))
        return 1 - ours / theirs if theirs else -np.inf if ours else 0.0

    @property
    def settings(self) -> dict[str, str]:
        return {name: path.settings for name, path in self.fitted.paths.items()}

    @property
    def start(self) -> int:
        """The position in the series of the first value that the methods were given."""
        return self.fitted.plain.first - self.series.first

    @property
    def flows_start(self) -> int:
        """The position in the series from which the closures count."""
        return self.fitted.flows.first - self.series.first

    @property
    def spikes(self) -> Ints:
        """The positions of the values that the chosen model did not take as they are."""
        fitted = self.fitted
        both = np.union1d(fitted.spikes + self.start, fitted.closures.lapses + self.flows_start)
        return both[:0] if self.chosen in BASELINES else both


def history_of(
    calendar: Calendar,
    first: int,
    y: Floats,
    horizon: int,
    drivers: list[DriverColumn],
    country: str | None,
) -> History:
    steps = np.arange(first, first + len(y) + horizon)
    columns = np.hstack([np.empty((len(steps), 0)), *(driver.columns for driver in drivers)])
    switches = {name: on for driver in drivers for name, on in driver.switches.items()}
    seasons, years = calendar.seasons(steps), calendar.years(steps)
    almanac = Almanac.of(calendar, steps, country)
    return History(y, horizon, seasons, years, columns, first, almanac, switches)


@np.errstate(all="ignore")  # a setting that overflows loses, and the result is checked
def outlook(
    series: Series,
    history: History,
    drivers: list[DriverColumn],
    forecaster: Forecaster,
    level: float,
    most_origins: int,
) -> Outlook:
    fitted = forecaster(history)
    backtest = backtested(history, forecaster, fitted, most_origins)
    chosen = _favourite(fitted)
    if backtest and chosen not in backtest.means:
        backtest = None
    if backtest:
        chosen = backtest.choice(chosen, _barred(fitted, backtest, chosen))
    tested = backtest.means if backtest else fitted.paths
    baseline = SEASONAL_NAIVE if SEASONAL_NAIVE in tested else LAST_VALUE
    quantity = forecaster.quantity
    reach = _reach(history, fitted, backtest, chosen, drivers, quantity, level)
    if not np.isfinite(fitted.paths[chosen].mean + reach).all():
        raise GlassfitError(
            "The forecast overflows. Check the history and drivers for wild values."
        )
    rows = _rows(history.y, fitted.paths[chosen].mean, reach, quantity)
    shortfall = _shortfall(history, forecaster, fitted)
    return Outlook(
        series, history, drivers, quantity, fitted, backtest, chosen, baseline, shortfall, *rows
    )


def _favourite(fitted: FittedSeries) -> str:
    """The candidate that is chosen unless the backtests clearly speak for another."""
    if fitted.closures.end is not None:
        return LAST_VALUE
    if fitted.regression is None:
        return next(name for name in (BORROWED, SEASONAL_NAIVE, LAST_VALUE) if name in fitted.paths)
    if fitted.plain.is_intermittent:  # a slope would be mostly chance, and smoothing needs none
        return SMOOTHING
    if any(season.name == "day" for season in fitted.plain.seasons_seen(4)):
        return REGRESSION  # an hour's surprise fades, but smoothing would keep it as the level
    return COMBINATION


def _barred(fitted: FittedSeries, backtest: Backtest, favourite: str) -> set[str]:
    """A forecast of exactly 0 wins in any quiet stretch, though the series is only waiting.

    And a few values in one part of a season say nothing against a season that others have shown.
    """
    if favourite == BORROWED and not backtest.tells:
        return set(backtest.means) - {favourite}
    if not fitted.plain.is_intermittent:
        return set()
    quiet = not backtest.actual[backtest.scored].any()
    return set(backtest.means if quiet else (LAST_VALUE, "drift")) - {favourite}


def _reach(
    history: History,
    fitted: FittedSeries,
    backtest: Backtest | None,
    chosen: str,
    drivers: list[DriverColumn],
    quantity: Quantity,
    level: float,
) -> Floats:
    """Return how far the interval reaches to each side."""
    (mean, sd, _), fit, flows = fitted.paths[chosen], fitted.regression, fitted.flows
    modelled = chosen not in BASELINES
    as_it_is = quantity.kind != "running total" and not quantity.by_odds
    swings = fitted.swings if modelled and as_it_is else np.ones(len(mean))
    if quantity.kind == "running total":  # whose deviation has a shape of its own
        swings = np.where(sd > 0, sd, 1)
    reach = half_widths(sd, swings, level, fitted.evidence, backtest, chosen)
    relative = as_it_is and (flows.is_intermittent or (fit and fit.logged))
    most = widest(history.y[history.seen], mean, level) * (1 if relative else MOST_RANGES)
    reach = np.minimum(reach, most) if most.any() else reach
    if as_it_is and fit and modelled:
        reach = np.hypot(reach, guessed(drivers, fit, mean, level) * (sd > 0))
    return reach


def _rows(y: Floats, mean: Floats, reach: Floats, quantity: Quantity) -> list[Floats]:
    """Return the forecast and its bounds, as possible values with digits that mean something."""
    parts = [mean, mean - reach, mean + reach]
    shown = rounded(np.concatenate(parts), reach, whole_numbers=quantity.whole_numbers)
    mean, lower, upper = (quantity.possible(y, part) for part in np.split(shown, 3))
    if quantity.whole_numbers and quantity.floor == 0:
        lower, upper = (
            np.minimum(np.rint(lower), np.floor(mean)),
            np.maximum(np.rint(upper), np.ceil(mean)),
        )
    return [mean, lower, upper]


def _shortfall(history: History, forecaster: Forecaster, fitted: FittedSeries) -> float | None:
    """A last value is oddly low only if the like steps of the last cycles were not as low."""
    y, n = fitted.flows.y, len(history.y)
    if fitted.regression is None or fitted.plain.is_intermittent or not y[-1] >= 0:
        return None
    period = fitted.plain.seasons[-1].period if fitted.plain.seasons_seen(2) else 1
    alike = y[-1 - period :: -period][:2]
    if fitted.closures.closed[len(y) - 1] or (y[-1] >= LOW * alike).any():
        return None
    (mean,), (sd,), _ = forecaster(history.window(0, n - 1, 1), models=True).paths[COMBINATION]
    mean -= history.y[-1] - y[-1]  # a running total's increase
    return float(y[-1] / mean) if y[-1] < min(LOW * mean, mean - SURPRISING * sd) else None
