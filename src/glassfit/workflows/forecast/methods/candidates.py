"""The baselines' and the models' forecasts of a plain series."""

from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.workflows.forecast.methods import baselines
from glassfit.workflows.forecast.methods.history import History, MethodForecast
from glassfit.workflows.forecast.methods.regression import RegressionForecast, regression
from glassfit.workflows.forecast.methods.smoothing import (
    SeasonalSeries,
    noise_sizes,
    smoothing,
    theta,
)
from glassfit.workflows.forecast.methods.spikes import spikes

LAST_VALUE, SEASONAL_NAIVE = "last value", "seasonal naive"
SMOOTHING, REGRESSION, COMBINATION = "smoothing", "regression", "combination"
MODELS = (SMOOTHING, "theta", REGRESSION, COMBINATION)
BORROWED = "borrowed season"
BASELINES = (LAST_VALUE, SEASONAL_NAIVE, "drift", "average")
LEASH, LONG_LEASH = 0.75, 2.0  # in deviations from the middle one: for the mean, and for the doubt
REPEATING = 0.25  # the most weight that the last cycle gets in the combination
FEWEST_CHANGES = 8
FEWEST_STEPS, FEWEST_CYCLES, MOST_YEARS = 1500, 12, 4


class ModelPaths(NamedTuple):
    paths: dict[str, MethodForecast]
    regression: RegressionForecast
    spikes: Ints  # the steps whose values the models did not take as they are


def recent(history: History) -> History:
    """Without the distant past of a long series, which costs time and says little of today."""
    n, years = len(history.y), history.years
    start = n - max([FEWEST_STEPS, *(FEWEST_CYCLES * s.period for s in history.seasons)])
    if (
        years is None and history.steps_in_year and len(history.seen) > 0.9 * n
    ):  # months or quarters
        return history.window(
            max(n - FEWEST_CYCLES * history.seasons[0].period, 0), n, history.horizon
        )
    if years is not None:
        start = min(start, int(np.searchsorted(years, years[n - 1] - MOST_YEARS)))
    kept = history.seen[history.seen >= start]
    if start <= 0 or len(kept) < FEWEST_STEPS / 10:
        return history
    return history.window(int(kept[0]), n, history.horizon)


def baseline_paths(history: History) -> dict[str, MethodForecast]:
    paths = {LAST_VALUE: baselines.last_value(history)}
    if history.seasons_seen(1):
        paths[SEASONAL_NAIVE] = baselines.seasonal_naive(history)
    return paths | {"drift": baselines.drift(history), "average": baselines.average(history)}


def model_paths(history: History) -> ModelPaths:
    least = history.y[history.seen].min()
    fit = _on_the_better_scale(history, positive=least > 0)
    wild, excess = spikes(history, fit.residuals, fit.seasons.longest)
    if len(wild):
        y = history.y.copy()
        y[wild] = y[wild] / np.exp(excess) if fit.logged else np.maximum(y[wild] - excess, least)
        history = history.with_values(y)
        fit = _on_the_better_scale(history, positive=least > 0)
    paths = _smoothed(history, fit, positive=least > 0) | {REGRESSION: fit.path}
    paths[COMBINATION] = _combined(list(paths.values()))
    if history.years is None and not (history.daily or history.is_intermittent or fit.driven.any()):
        paths[COMBINATION] = _with_last_cycle(paths[COMBINATION], history)
    return ModelPaths(paths, fit, wild)


def _on_the_better_scale(history: History, *, positive: bool) -> RegressionForecast:
    """The log, if its errors are the likelier under Laplace's law, as when swings grow."""
    plain = regression(history, logged=False)
    if not positive:
        return plain
    logged = regression(history, logged=True)
    return logged if logged.misfit < plain.misfit and np.isfinite(logged.path.sd).all() else plain


def _smoothed(
    history: History, fit: RegressionForecast, *, positive: bool
) -> dict[str, MethodForecast]:
    """Smoothing knows no drivers, so their effects are taken out and put back."""
    n, known = len(history.y), fit.driven
    factor: Floats = np.exp(known) if fit.logged else np.ones(len(known))
    shift: Floats = np.zeros(len(known)) if fit.logged else known
    y = history.y / factor[:n] - shift[:n]
    kinds = [SeasonalSeries(y, fit.seasons, fit.logged)]
    if fit.seasons.found and positive and np.nanmin(y) > 0:
        kinds.append(SeasonalSeries.of(y, history, not fit.logged))
    sizes = noise_sizes(kinds[0])
    paths = {
        SMOOTHING: smoothing(history, kinds, sizes, fit.logged),
        "theta": theta(history, kinds[0], sizes, fit.logged),
    }
    return {
        name: MethodForecast(mean * factor[n:] + shift[n:], sd * factor[n:], settings)
        for name, (mean, sd, settings) in paths.items()
    }


def _combined(members: list[MethodForecast]) -> MethodForecast:
    """A member that runs away counts only so far. Where they part ways, the doubt is the larger."""
    means, sds = np.array([p.mean for p in members]), np.array([p.sd for p in members])
    middle, usual = np.sort(means, axis=0)[1], np.sort(sds, axis=0)[1]
    mean = middle + np.clip(means - middle, -LEASH * usual, LEASH * usual).sum(axis=0) / len(
        members
    )
    apart, sds = (np.minimum(part, LONG_LEASH * usual) for part in (np.abs(means - mean), sds))
    variance = (sds**2 + apart**2).sum(axis=0) / len(members)
    return MethodForecast(mean, np.sqrt(variance), "the mean of smoothing, theta and regression")


def _with_last_cycle(path: MethodForecast, history: History) -> MethodForecast:
    """Lean towards the last cycle plus the drift, by how well that has lately done.

    It has no smoothing to lag behind a season that keeps changing.
    """
    y, seasons = history.y, history.seasons_seen(2)
    period = seasons[-1].period if seasons else 1
    changes = y[period:] - y[:-period]
    changes = changes[~np.isnan(changes)]
    if len(changes) < FEWEST_CHANGES or len(seasons) < len(history.seasons_seen(1)):
        return path
    drift, missed = changes.mean(), changes[-max(3 * period, FEWEST_CHANGES) :]
    ours, theirs = np.mean(path.sd[:period] ** 2), np.mean((missed - drift) ** 2)
    weight = REPEATING / (1 + (theirs / ours) ** 2) if ours > 0 else 0.0
    cycles = (history.steps_ahead - 1) // period + 1
    repeated = (baselines.seasonal_naive if seasons else baselines.last_value)(history).mean
    mean = path.mean + weight * (repeated + drift * cycles - path.mean)
    leaning = f", with {weight:.0%} of the last {'cycle' if seasons else 'value'} plus drift"
    return MethodForecast(mean, path.sd, path.settings + (leaning if weight >= 0.005 else ""))
