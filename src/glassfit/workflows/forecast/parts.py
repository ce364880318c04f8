"""A series taken apart, for its reader: trend, seasons, calendar and drivers."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.workflows.forecast.methods.candidates import BASELINES
from glassfit.workflows.forecast.methods.seasons import moving_average
from glassfit.workflows.forecast.outlook import Outlook
from glassfit.workflows.forecast.structure.closures import Phase
from glassfit.workflows.forecast.times.calendars import as_dates


class DriverEffect(NamedTuple):
    """The change in the target, or in its log, for a step in a number or from the usual level."""

    column: str
    per: str
    change: float


class NamedEffect(NamedTuple):
    """Changes in the log if `logged`, and else amounts, up to the horizon."""

    values: Floats
    logged: bool
    period: int = 0  # of a season


class ForecastComponents(NamedTuple):
    logged: bool  # whether the drivers' effects are changes in the log
    positions: Ints  # in the series, up to the horizon
    adjusted: Floats  # the history without its seasons, calendar and drivers
    trend: Floats
    seasons: dict[str, NamedEffect]
    drivers: dict[str, NamedEffect]
    effects: list[DriverEffect]


def parts_of(found: Outlook) -> ForecastComponents | None:
    if (fit := found.fitted.regression) is None:
        return None
    plain, survey = found.fitted.plain, found.fitted.survey
    n, start = len(plain.y), found.start
    own = (fit.seasons.total + fit.driven)[:n]
    rest = plain.y / np.exp(own) if fit.logged else plain.y - own
    rest = rest * np.exp(survey.former[:n]) if survey.logged else rest + survey.former[:n]
    trend = moving_average(rest, max(n // 12, 3))
    drivers, effects, first = {}, [], 0
    for name, columns, knots, levels, _ in found.drivers:
        slopes = fit.slopes[first : (first := first + columns.shape[1])]
        own = columns[start:] @ slopes
        moved = np.ptp(columns[start + plain.seen], axis=0) > 0
        if not moved.any():  # the open steps of the history say nothing of its effect
            continue
        drivers[name] = NamedEffect(own - own[:n].mean(), fit.logged)
        if levels:
            named = [f'"{level}"' if level else "blank" for level in levels]
            pers = [f"{level} against {named[0]}" for level in named[1:]]
        else:
            unit = _unit(float(np.ptp(columns[:, 0])))
            pers, slopes = _stretches(unit, knots), unit * np.cumsum(slopes)
        effects += [
            DriverEffect(name, per, float(slope))
            for per, slope, known in zip(pers, slopes, moved, strict=True)
            if known
        ]
    positions = start + np.arange(n + plain.horizon)
    return ForecastComponents(fit.logged, positions, rest, trend, _seasons(found), drivers, effects)


def _seasons(found: Outlook) -> dict[str, NamedEffect]:
    """The regression's seasons, with those that the survey found or borrowed."""
    fit, plain, survey = found.fitted.regression, found.fitted.plain, found.fitted.survey
    assert fit is not None
    seasons = {
        season.name: NamedEffect(effect, fit.logged, season.period)
        for season, effect in zip(fit.seasons.found, fit.seasons.effects, strict=True)
    }
    level = float(np.nanmean(plain.y))
    surveyed = [("year", round(plain.steps_in_year or 0), survey.yearly)]
    surveyed += [(season.name, season.period, survey.season) for season in plain.seasons[-1:]]
    for name, period, values in surveyed:
        if not values.any():
            continue
        if (own := seasons.get(name)) and own.logged == survey.logged:
            values = values + own.values
        elif own:
            values = values + (
                np.log1p(own.values / level) if survey.logged else level * np.expm1(own.values)
            )
        seasons[name] = NamedEffect(values, survey.logged, period)
    return seasons


def events_of(found: Outlook) -> dict[str, float]:
    """Return the calendar's whole effect where each event falls, the largest first.

    Events may coincide, as a holiday does with "any public holiday", so no coefficient is shown.
    """
    survey, events = found.fitted.survey, {}
    plain = found.fitted.plain
    is_open = ~found.fitted.closures.closed[-len(plain.slots) :]
    for name, slots in () if found.chosen in BASELINES else survey.events.items():
        if len(effects := survey.calendar[np.isin(plain.slots, slots) & is_open]):
            events[name] = float(np.median(effects))
    return dict(sorted(events.items(), key=lambda pair: -abs(pair[1])))


def regimes_of(found: Outlook) -> list[tuple[str, int, int]]:
    """Return each regime's kind, its first position in the series, and the one after its last."""
    closures, first, n = found.fitted.closures, found.flows_start, len(found.series.y)
    regimes = [("before launch", first, first + closures.launch)] if closures.launch else []
    regimes += [("shock", first + start, first + stop) for start, stop in closures.pauses]
    for kind, start, stop, _ in found.fitted.survey.regimes:
        if kind == "shock":
            regimes.append((kind, found.start + start, found.start + stop))
        elif found.chosen not in BASELINES:
            regimes.append(("step", found.start + start, n))
    regimes += [] if closures.end is None else [("ended", first + closures.end, n)]
    return sorted(regimes, key=lambda regime: regime[1])


def closings_of(found: Outlook) -> list[str]:
    """Return the times at which the forecast is 0, in words."""
    said = []
    for reason in found.fitted.closures.reasons:
        if isinstance(reason, Phase):
            calendar = found.series.calendar
            if found.history.almanac:
                time = as_dates(calendar.instants(np.array([reason.step])))[0].item()
                weekly = "%As" if calendar.unit.endswith("day") else "%As at %H:%M"
                yearly = "%B" if calendar.unit == "month" else f"the {calendar.unit} of %d %B"
                reason = time.strftime({"day": "%H:%M", "week": weekly}.get(reason.season, yearly))
            else:
                reason = f"one {calendar.unit} of each {reason.season}"
        said.append(reason)
    return list(dict.fromkeys(said))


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
