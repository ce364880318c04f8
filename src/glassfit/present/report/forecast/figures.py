"""A forecast's charts: the fan, the parts of the series, and the backtests."""

import numpy as np

from glassfit.core.arrays import Array, Floats, Ints
from glassfit.core.diagnostics import shortened
from glassfit.present.report.charts import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    Chart,
    Dots,
    Mark,
    Polyline,
    band,
)
from glassfit.workflows.forecast.outlook import Outlook
from glassfit.workflows.forecast.parts import ForecastComponents
from glassfit.workflows.forecast.times.calendars import as_dates
from glassfit.workflows.forecast.workflow import Forecasts

FEWEST_STEPS, HORIZONS_SHOWN, MOST_STEPS = 150, 6, 2000
MOST_DRIVERS, MOST_BACKTESTS = 8, 8
THIN = 1.5


def level(found: Forecasts) -> str:
    return f"{100 * found.options.interval:g}%"


def percent(log_change: float) -> float:
    return float(100 * np.expm1(min(log_change, 700)))


def shown_from(one: Outlook, fewest: int) -> int:
    """Where a picture of the history starts, so that the forecast is no sliver."""
    return max(len(one.series.y) - max(fewest, HORIZONS_SHOWN * len(one.mean)), 0)


def _times(found: Forecasts, one: Outlook, positions: Ints) -> Array:
    instants = one.series.instants(positions)
    return as_dates(instants) if found.panel.spelling.dated else instants


def _history(found: Forecasts, one: Outlook, start: int, colour: str = INK) -> list[Mark]:
    """A line, and a dot for each value that gaps leave no neighbour to join."""
    y = one.series.y[start:]
    x, blank = _times(found, one, start + np.arange(len(y))), np.isnan(np.r_[np.nan, y, np.nan])
    alone = blank[:-2] & ~blank[1:-1] & blank[2:]
    dots = [Dots(x[alone], y[alone], colour=colour)] if alone.any() else []
    return [Polyline(x, y, "history", colour, width=THIN), *dots]


def fan(found: Forecasts, one: Outlook) -> Chart:
    y, start = one.series.y, shown_from(one, FEWEST_STEPS)
    last = one.history.seen[-1:]
    x = _times(found, one, np.r_[last, len(y) + np.arange(len(one.mean))])
    lower, mean, upper = (np.r_[y[last], part] for part in (one.lower, one.mean, one.upper))
    marks = [
        band(x, lower, upper, f"{level(found)} interval"),
        *_history(found, one, start),
        Polyline(x, mean, "forecast"),
    ]
    unit, key = one.series.calendar.unit, one.series.key
    note = f"The last {len(y) - start:,} of {len(y):,} {unit}s are drawn." if start else ""
    title, height = ("History and forecast", 420) if key is None else (shortened(key), 300)
    # Small charts side by side share one sentence for a legend.
    return Chart(title, marks, y=found.panel.target, note=note, height=height, legend=key is None)


def parts(found: Forecasts, one: Outlook, parts: ForecastComponents) -> list[Chart]:
    x, n, horizon = _times(found, one, parts.positions), len(parts.trend), len(one.mean)
    change = "change, %" if parts.logged else f"change in {found.panel.target}"

    def effect(title: str, values: Floats, steps: int, colour: str, note: str) -> Chart:
        drawn = slice(max(len(x) - steps, 0), None, max(min(steps, len(x)) // MOST_STEPS, 1))
        shown = 100 * np.expm1(values[drawn]) if parts.logged else values[drawn]
        return Chart(
            title, [Polyline(x[drawn], shown, colour=colour)], y=change, note=note, height=280
        )

    some = slice(0, n, max(n // MOST_STEPS, 1))
    trend = [
        Polyline(x[some], parts.adjusted[some], "adjusted values", GREY, width=1),
        Polyline(x[some], parts.trend[some], "trend"),
    ]
    note = "A moving average of the values, once any seasons and drivers are taken out."
    charts = [Chart("Trend", trend, y=found.panel.target, note=note, height=280)]
    for name, (period, values) in parts.seasons.items():
        note = "Its average shape over the history that was fitted."
        charts.append(effect(f"Season of the {name}", values, 2 * period + 1, GREEN, note))
    steps = len(one.series.y) - shown_from(one, FEWEST_STEPS) + horizon
    largest = sorted(parts.drivers.items(), key=lambda pair: -pair[1].std())[:MOST_DRIVERS]
    for name, values in largest:
        note = "Against its average in the history, and on to the horizon."
        charts.append(effect(f"Driver: {name}", values, steps, ORANGE, note))
    return charts


def backtests(found: Forecasts, one: Outlook) -> list[Chart]:
    backtest = one.backtest
    assert backtest is not None
    reach, unit = backtest.reach, one.series.calendar.unit
    first = max(backtest.origins[-1] - MOST_STEPS, backtest.origins[-MOST_BACKTESTS:][0])
    marks = _history(found, one, max(first - max(reach, 6), 0), GREY)
    for origin, means in zip(backtest.origins, backtest.means[one.chosen], strict=True):
        if origin >= first:
            steps = np.arange(origin, min(origin + reach, len(one.series.y)))
            name = one.chosen if origin == backtest.origins[-1] else ""
            x, y = _times(found, one, steps), means[: len(steps)]
            marks.append(Polyline(x, y, name, width=THIN) if len(steps) > 1 else Dots(x, y, name))
    note = "In blue, the latest backtests, each made from the values before its start."
    charts = [Chart("Past forecasts", marks, y=found.panel.target, note=note)]
    if reach > 1:
        counts = backtest.scored.sum(axis=0)
        ahead = np.flatnonzero(counts)
        lines = []
        for name, colour in {one.baseline: ORANGE, one.chosen: BLUE}.items():
            squares = np.nansum((backtest.actual - backtest.means[name]) ** 2, axis=0)
            lines.append(Polyline(ahead + 1, np.sqrt(squares[ahead] / counts[ahead]), name, colour))
        charts.append(Chart("Error by horizon", lines, x=f"{unit}s ahead", y="RMSE"))
    return charts
