"""A series taken apart, for its reader: trend, seasons and drivers, by the fitted regression."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.workflows.forecast.methods.seasons import moving_average
from glassfit.workflows.forecast.outlook import Outlook


class DriverEffect(NamedTuple):
    """The change in the target, or in its log, for a step in a number or from the usual level."""

    column: str
    per: str
    change: float


class ForecastComponents(NamedTuple):
    """With `logged`, seasons and drivers are changes in the log; else they are amounts."""

    logged: bool
    positions: Ints  # in the series, up to the horizon
    adjusted: Floats  # the history without its seasons and drivers
    trend: Floats
    seasons: dict[str, tuple[int, Floats]]  # each one's steps to a cycle, and its effects
    drivers: dict[str, Floats]
    effects: list[DriverEffect]


def parts_of(found: Outlook) -> ForecastComponents | None:
    if (fit := found.regression) is None:
        return None
    history = found.history
    start = len(history.drivers) - len(fit.driven)
    y = history.y[start:]
    seasons = {
        season.name: (season.period, effect)
        for season, effect in zip(fit.seasons.found, fit.seasons.effects, strict=True)
    }
    rest = (np.log(y) if fit.logged else y) - (fit.seasons.total + fit.yearly + fit.driven)[
        : len(y)
    ]
    if history.years is not None and fit.yearly.any():
        steps = round((len(history.years) - 1) / np.ptp(history.years))
        seasons["year"] = (steps, fit.yearly + seasons.get("year", (0, 0))[1])
    trend = moving_average(rest, max(len(y) // 12, 3))
    drivers, effects, first = {}, [], 0
    for name, columns, knots, levels, _ in found.drivers:
        slopes = fit.slopes[first : (first := first + columns.shape[1])]
        own = columns[start:] @ slopes
        drivers[name] = own - own[: len(y)].mean()
        if levels:
            named = [f'"{level}"' if level else "blank" for level in levels]
            pers = [f"{level} against {named[0]}" for level in named[1:]]
        elif not np.ptp(columns[: start + len(y), 0]):  # the history says nothing of its effect
            continue
        else:
            unit = _unit(float(np.ptp(columns[:, 0])))
            pers, slopes = _stretches(unit, knots), unit * np.cumsum(slopes)
        effects += [DriverEffect(name, per, float(s)) for per, s in zip(pers, slopes, strict=True)]
    rest, trend = (np.exp(rest), np.exp(trend)) if fit.logged else (rest, trend)
    positions = np.arange(start, len(history.drivers))
    return ForecastComponents(fit.logged, positions, rest, trend, seasons, drivers, effects)


def _unit(span: float) -> float:
    """1, unless a driver never moves that far, or moves by thousands."""
    return 1.0 if 1 <= span < 1000 or not span else float(10 ** np.floor(np.log10(span)))


def _stretches(unit: float, knots: tuple[float, ...]) -> list[str]:
    if not knots:
        return [f"{unit:,g} more"]
    ends = [f"{knot:.4g}" for knot in knots]
    between = [f"from {low} to {high}" for low, high in pairwise(ends)]
    return [
        f"{unit:,g} more, {span}" for span in (f"below {ends[0]}", *between, f"above {ends[-1]}")
    ]
