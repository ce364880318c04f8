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
    PURPLE,
    Bars,
    Chart,
    Dots,
    Mark,
    Polyline,
    band,
    guide,
)
from glassfit.workflows.forecast.outlook import Outlook
from glassfit.workflows.forecast.parts import ForecastComponents, NamedEffect, regimes_of
from glassfit.workflows.forecast.times.almanac import weekday
from glassfit.workflows.forecast.times.calendars import WEEKDAY_NAMES, as_dates
from glassfit.workflows.forecast.totals import SeriesTotal
from glassfit.workflows.forecast.workflow import Forecasts

FEWEST_STEPS, HORIZONS_SHOWN, MOST_STEPS = 150, 6, 2000
MOST_DRIVERS, MOST_BACKTESTS = 8, 8
THIN = 1.5
REGIME_NAMES = {
    "step": "a lasting change",
    "shock": "a passing shock",
    "before launch": "before the launch",
    "ended": "ended",
}


def level(found: Forecasts) -> str:
    return f"{100 * found.options.interval:g}%"


def percent(log_change: float) -> float:
    return float(100 * np.expm1(min(log_change, 700)))


def shown_from(one: Outlook, fewest: int) -> int:
    """Where a picture of the history starts, so that the forecast is no sliver."""
    return max(len(one.series.y) - _steps_shown(one, one.series.y, one.mean, fewest), 0)


def _steps_shown(one: Outlook, y: Floats, mean: Floats, fewest: int) -> int:
    """A peak that passes all the recent values is drawn beside that of the year before."""
    steps, year = max(fewest, HORIZONS_SHOWN * len(mean)), one.history.steps_in_year or 0
    peaks = one.fitted.survey.events and mean.max() > np.nanmax(y[-steps:], initial=-np.inf)
    return max(steps, round(year) + len(mean)) if peaks and year < MOST_STEPS else steps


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


def _regimes(found: Forecasts, one: Outlook, first: int) -> list[Mark]:
    """Shade what is not learned from, and draw a line at each step."""
    y = one.series.y[first:]
    low, high = min(np.nanmin(y), one.lower.min()), max(np.nanmax(y), one.upper.max())
    marks, names = list[Mark](), dict(REGIME_NAMES)
    for kind, start, stop in regimes_of(one):
        if kind == "step" and start > first:
            x = _times(found, one, np.array([start, start]))
            marks.append(guide(x, [low, high], names.pop(kind, "")))
        elif kind != "step" and stop > first + 1:
            x = _times(found, one, np.array([max(start, first), stop - 1]))
            colour = ORANGE if kind == "shock" else GREY
            marks.append(band(x, [low, low], [high, high], names.pop(kind, ""), colour))
    return marks


def _ahead(found: Forecasts, one: Outlook, y: Floats, of: Outlook | SeriesTotal) -> list[Mark]:
    """Return the interval and the forecast, which set out from the last value if there is one."""
    x = _times(found, one, len(one.series.y) + np.arange(-1, len(of.mean)))
    known = slice(int(np.isnan(y[-1])), None)
    lower, mean, upper = (np.r_[y[-1], part][known] for part in (of.lower, of.mean, of.upper))
    interval = band(x[known], lower, upper, f"{level(found)} interval")
    return [interval, Polyline(x[known], mean, "forecast", layer=1)]


def fan(found: Forecasts, one: Outlook) -> Chart:
    y, start = one.series.y, shown_from(one, FEWEST_STEPS)
    marks = [*_history(found, one, start), *_ahead(found, one, y, one)]
    unit, key = one.series.calendar.unit, one.series.key
    note = f"The last {len(y) - start:,} of {len(y):,} {unit}s are drawn." if start else ""
    title, height = ("History and forecast", 420) if key is None else (shortened(key), 300)
    marks = [*_regimes(found, one, start), *marks]
    # Small charts side by side share one sentence for a legend.
    return Chart(title, marks, y=found.panel.target, note=note, height=height, legend=key is None)


def total(found: Forecasts, total: SeriesTotal) -> Chart:
    one = total.members[0]
    y = total.y[-_steps_shown(one, total.y, total.mean, FEWEST_STEPS) :]
    x = _times(found, one, len(one.series.y) + np.arange(-len(y), 0))
    marks = [Polyline(x, y, "history", INK, width=THIN), *_ahead(found, one, y, total)]
    note = (
        "The sum of the series' forecasts. Its interval allows for their erring together, with a "
        f"correlation of {total.correlation:.2f}."
    )
    return Chart(f"Total of {len(total.members):,} series", marks, y=found.panel.target, note=note)


def parts(found: Forecasts, one: Outlook, parts: ForecastComponents) -> list[Chart]:
    x, n, horizon = _times(found, one, parts.positions), len(parts.trend), len(one.mean)
    unit = "log odds" if one.quantity.by_odds else found.panel.target
    if one.quantity.kind == "running total":
        unit = f"increase in {unit}"

    def effect(title: str, own: NamedEffect, steps: int, colour: str, note: str) -> Chart:
        values, change = own.values, "change, %" if own.logged else f"change in {unit}"
        drawn = slice(max(len(x) - steps, 0), None, max(min(steps, len(x)) // MOST_STEPS, 1))
        shown = 100 * np.expm1(values[drawn]) if own.logged else values[drawn]
        return Chart(
            title, [Polyline(x[drawn], shown, colour=colour)], y=change, note=note, height=280
        )

    some = slice(0, n, max(n // MOST_STEPS, 1))
    trend = [
        Polyline(x[some], parts.adjusted[some], "adjusted values", GREY, width=1),
        Polyline(x[some], parts.trend[some], "trend"),
    ]
    note = "A moving average of the values, once seasons, calendar and drivers are taken out."
    charts = [Chart("Trend", trend, y=unit, note=note, height=280)]
    if any(start < shown_from(one, FEWEST_STEPS) for _, start, _ in regimes_of(one)):
        first = max(one.flows_start, len(one.series.y) - 5 * MOST_STEPS)
        marks = [*_regimes(found, one, first), *_history(found, one, first)]
        charts.insert(0, Chart("What changed", marks, y=found.panel.target, height=280))
    closed = one.fitted.closures.closed[-len(x) :]
    survey = one.fitted.survey
    for name, own in parts.seasons.items():
        note = "Its average shape over the history that was fitted."
        if "season" in survey.borrowed or (name == "year" and name in survey.borrowed):
            note = "Its shape in this series and in the others."
        if name == "week" and one.history.daily and own.period <= 7:
            charts.append(_weekdays(one, own, unit, note))
            continue
        own = own._replace(values=np.where(closed & (name != "year"), np.nan, own.values))
        charts.append(effect(f"Season of the {name}", own, 2 * own.period + 1, GREEN, note))
    if survey.events:
        steps = round(one.history.steps_in_year or len(x))
        note = "Paydays, dates and holidays, on to the horizon."
        charts.append(
            effect("The calendar", NamedEffect(survey.calendar, survey.logged), steps, PURPLE, note)
        )
    steps = len(one.series.y) - shown_from(one, FEWEST_STEPS) + horizon
    largest = sorted(parts.drivers.items(), key=lambda pair: -pair[1].values.std())[:MOST_DRIVERS]
    for name, values in largest:
        note = "Against its average in the history, and on to the horizon."
        charts.append(effect(f"Driver: {name}", values, steps, ORANGE, note))
    return charts


def _weekdays(one: Outlook, season: NamedEffect, unit: str, note: str) -> Chart:
    """A bar for each weekday that is open."""
    slots = one.fitted.plain.slots
    is_open = ~one.fitted.closures.closed[-len(slots) :]
    latest = slice(-4 * season.period, None)
    days, values = (own[latest][is_open[latest]] for own in (weekday(slots), season.values))
    days, at = np.unique(days, return_index=True)
    heights = 100 * np.expm1(values[at]) if season.logged else values[at]
    bars = Bars([WEEKDAY_NAMES[day][:3] for day in days], heights, colour=GREEN)
    change = "change, %" if season.logged else f"change in {unit}"
    return Chart("Season of the week", [bars], y=change, note=note, height=280)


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
