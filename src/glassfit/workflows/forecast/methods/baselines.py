"""The forecasts that need no model, and that a model has to beat."""

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.workflows.forecast.methods.history import History, MethodForecast

PACE = 0.25


def last_value(history: History) -> MethodForecast:
    values = history.y[history.seen]
    spread = _step_size(np.diff(values), np.diff(history.seen), values)
    return MethodForecast(
        np.full(history.horizon, values[-1]), spread * np.sqrt(history.steps_ahead)
    )


def average(history: History) -> MethodForecast:
    """Its interval allows for a level that wanders, by as much as the mean is uncertain a step."""
    values = history.y[history.seen]
    mean = values.mean()
    spread = _step_size(values[1:] - mean, 1, values)
    widening = np.sqrt(1 + history.steps_ahead / len(values))
    return MethodForecast(np.full(history.horizon, mean), spread * widening)


def drift(history: History) -> MethodForecast:
    """The line through the first value and the last."""
    values, steps, ahead = history.y[history.seen], np.diff(history.seen), history.steps_ahead
    span = max(int(steps.sum()), 1)
    slope = (values[-1] - values[0]) / span
    spread = _step_size(np.diff(values) - slope * steps, steps, values)
    return MethodForecast(values[-1] + slope * ahead, spread * np.sqrt(ahead * (1 + ahead / span)))


def seasonal_naive(history: History) -> MethodForecast:
    """The latest value at the same point of the longest season that has come round."""
    if not (seasons := history.seasons_seen(1)):
        return last_value(history)
    (name, period, phase), y, seen = seasons[-1], history.y, history.seen
    latest = np.full(period, -1)
    np.maximum.at(latest, phase[seen], seen)
    sources = latest[phase[len(y) :]]
    changes = y[period:] - y[:-period]
    changes = changes[~np.isnan(changes)]
    spread = _step_size(changes if len(changes) > 2 else np.diff(y[seen]), 1, y[seen])
    widening = np.sqrt(1 + (history.steps_ahead - 1) / period)
    mean = y[np.where(sources < 0, seen[-1], sources)]
    return MethodForecast(mean, spread * widening, f"repeats the last {name}")


def recent_level(history: History) -> MethodForecast:
    """Simple smoothing at a set pace, for values too few to choose one."""
    values = history.y[history.seen]
    weights = (1 - PACE) ** np.arange(len(values))[::-1]
    spread = _step_size(np.diff(values), 1, values)
    widening = np.sqrt(1 + PACE**2 * history.steps_ahead)
    mean = np.full(history.horizon, weights @ values / weights.sum())
    return MethodForecast(mean, spread * widening, "the recent level, in the others' pattern")


def _step_size(changes: Floats, steps: Ints | int, values: Floats) -> float:
    """The root mean square change in one step. A lone value has only its own size to go by."""
    if not len(changes):
        return float(abs(values[-1]))
    return float(np.sqrt(changes @ (changes / steps) / len(changes)))
