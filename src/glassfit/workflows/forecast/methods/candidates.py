"""Every candidate's forecast from one origin."""

from dataclasses import replace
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
BASELINES = (LAST_VALUE, SEASONAL_NAIVE, "drift", "average")
LEASH = 2.0  # in standard deviations from the middle one of the three
LOG_MARGIN = 1.0  # in log likelihood
FEWEST_STEPS, FEWEST_CYCLES, MOST_YEARS = 1500, 12, 4


class Candidates(NamedTuple):
    paths: dict[str, MethodForecast]
    regression: RegressionForecast | None  # None where only the baselines ran
    spikes: Ints  # the steps whose values the models did not take as they are


def recent(history: History) -> History:
    """Without the distant past of a long series, which costs time and says little of today."""
    n, years = len(history.y), history.years
    start = n - max([FEWEST_STEPS, *(FEWEST_CYCLES * s.period for s in history.seasons)])
    if years is not None:
        start = min(start, int(np.searchsorted(years, years[n - 1] - MOST_YEARS)))
    kept = history.seen[history.seen >= start]
    if start <= 0 or len(kept) < FEWEST_STEPS / 10:
        return history
    return history.window(int(kept[0]), n, history.horizon)


def candidates(history: History, *, models: bool) -> Candidates:
    """The baselines, and with `models` the rest. What was never negative stays so."""
    paths = {LAST_VALUE: baselines.last_value(history)}
    if history.seasons:
        paths[SEASONAL_NAIVE] = baselines.seasonal_naive(history)
    paths |= {"drift": baselines.drift(history), "average": baselines.average(history)}
    least, fit, wild = history.y[history.seen].min(), None, history.seen[:0]
    if models:
        fit = _on_the_better_scale(history, positive=least > 0)
        wild, excess = spikes(history, fit.residuals, fit.seasons.longest)
        if len(wild):
            y = history.y.copy()
            y[wild] = (
                y[wild] / np.exp(excess) if fit.logged else np.maximum(y[wild] - excess, least)
            )
            history = replace(history, y=y)
            fit = _on_the_better_scale(history, positive=least > 0)
        paths |= _smoothed(history, fit, positive=least > 0) | {REGRESSION: fit.path}
    if least >= 0:
        paths = {name: p._replace(mean=np.maximum(p.mean, 0)) for name, p in paths.items()}
    if models:
        paths[COMBINATION] = _combined([paths[n] for n in (SMOOTHING, "theta", REGRESSION)])
    return Candidates(paths, fit, wild)


def _on_the_better_scale(history: History, *, positive: bool) -> RegressionForecast:
    """The log, if its errors are the likelier under Laplace's law, as when swings grow."""
    plain = regression(history, logged=False)
    if not positive:
        return plain
    logged = regression(history, logged=True)
    needed = plain.misfit * np.exp(-LOG_MARGIN / len(history.seen))
    return logged if logged.misfit < needed and np.isfinite(logged.path.sd).all() else plain


def _smoothed(
    history: History, fit: RegressionForecast, *, positive: bool
) -> dict[str, MethodForecast]:
    """Smoothing knows no drivers or harmonics, so their effects are taken out and put back."""
    n, known = len(history.y), fit.yearly + fit.driven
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
    middle, leash = np.sort(means, axis=0)[1], LEASH * np.sort(sds, axis=0)[1]
    means = np.clip(means, middle - leash, middle + leash)
    mean, sds = means.sum(axis=0) / len(members), np.minimum(sds, leash)
    variance = (sds**2 + (means - mean) ** 2).sum(axis=0) / len(members)
    return MethodForecast(mean, np.sqrt(variance), "the mean of smoothing, theta and regression")
