"""What the user of a forecast should know."""

from collections.abc import Iterator, Sequence

import numpy as np

from glassfit.core.diagnostics import Finding, counted, quoted, shortened
from glassfit.core.remedies import option
from glassfit.tables.table import match
from glassfit.workflows.forecast.drivers import Future
from glassfit.workflows.forecast.methods.candidates import BASELINES
from glassfit.workflows.forecast.outlook import Outlook, values_needed
from glassfit.workflows.forecast.series import Panel, name_of

LOW, SURPRISING = 0.8, 3.5  # a last value under this share of its forecast, by so many deviations


def of_table(panel: Panel, future: Future | None) -> Iterator[Finding]:
    table, time = panel.table, panel.spelling.column
    used = {time, panel.target, panel.by, *(future.names if future else ())}
    for finding in (*table.findings, *(future.table.findings if future else ())):
        if not finding.columns or used & set(finding.columns):
            yield finding
    placed = ~np.isnan(panel.instants)
    placed &= panel.by is None or table.frame[panel.by].is_not_null().to_numpy()
    if len(rows := np.flatnonzero(~placed)):
        names = (time,) if panel.by is None else (time, panel.by)
        lacking = " or ".join(f'"{name}"' for name in names)
        yield Finding(
            "dropped_rows", names, f"Left out {panel.lines(rows)}, for want of {lacking}."
        )
    if unused := tuple(name for name in table.columns if name not in used):
        message = (
            f"The forecast does not use {quoted(unused)}. A column of numbers or categories can "
            f"help only if it is known ahead: give its values for the horizon with {option.future}."
        )
        yield Finding("unused_columns", unused, message)
    known = [name for name in used if name not in (None, panel.target)]
    given = future.table.cells.columns if future else []
    if extra := tuple(name for name in given if not match(name, list(map(str, known)))):
        message = (
            f"In {option.future}, {quoted(extra)} went unused. A driver is a column of numbers or "
            "categories in both tables, other than the target."
        )
        yield Finding("unused_future_columns", extra, message)


def of_outlook(panel: Panel, found: Outlook) -> Iterator[Finding]:
    for check in (_short, _untested, _unskilled, _low_at_last, _spiked, _mostly_zero, _undated):
        if said := check(panel, found):
            yield panel.finding(*said)


def _short(panel: Panel, found: Outlook) -> tuple[str, str] | None:
    history, unit = found.history, found.series.calendar.unit
    has = f"The history has {counted(len(history.seen), unit)}"
    if found.regression is None:
        drivers = ", without drivers" if found.drivers else ""
        return "short_history", (
            f"{has}, and a model takes {values_needed(history)}. The forecast is a baseline "
            f"({found.chosen}){drivers}, and its interval is rough."
        )
    found_seasons, backtest = found.regression.seasons.found, found.backtest
    if found_seasons and backtest and backtest.origins[-1] < 2 * found_seasons[0].period:
        return "short_history", (
            f"{has}, just enough to estimate the season of the {found_seasons[0].name}. The "
            "backtests had too few, so they understate the models."
        )
    if unseen := history.seasons[len(history.seasons_seen(2)) :]:
        return "short_history", (
            f"{has}. An index for each {unit} of the {unseen[0].name} takes "
            f"{2 * unseen[0].period:,}, so the models have none."
        )
    return None


def _untested(panel: Panel, found: Outlook) -> tuple[str, str] | None:
    if found.backtest is None or found.backtest.reach >= len(found.mean):
        return None
    reach = counted(found.backtest.reach, found.series.calendar.unit)
    return "long_horizon", (
        f"The history allows backtests only {reach} ahead. Later forecasts and their intervals "
        "are untested."
    )


def _unskilled(panel: Panel, found: Outlook) -> tuple[str, str] | None:
    if found.regression is None or found.backtest is None:
        return None
    if found.chosen in BASELINES:
        drivers = ", which uses no driver" if found.drivers else ""
        return "baseline_chosen", (
            f"No model beat a baseline in the backtests, so the forecast is that "
            f"({found.chosen}){drivers}."
        )
    if found.skill >= 0:
        return None
    return "no_skill", (
        f"In the backtests the forecast did worse than the {found.baseline} one, though not so "
        "clearly as to replace it. Don't count on its being the better."
    )


def _low_at_last(panel: Panel, found: Outlook) -> tuple[str, str] | None:
    """Only its user can tell an unfinished period from a real fall, so the value stays in."""
    if found.one_step_forecast is None:
        return None
    y, (expected, sd) = found.history.y, found.one_step_forecast
    if y[-1] >= min(LOW * expected, expected - SURPRISING * sd):
        return None
    unit = found.series.calendar.unit
    taken = "a lone outlier" if len(y) - 1 in found.spikes else "a real fall"
    return "unfinished_period", (
        f"The last value, for {panel.label(found.series, len(y) - 1)}, is only "
        f"{y[-1] / expected:.0%} of what the ones before led to expect. If that {unit} is "
        f"unfinished, remove its row. The forecast takes it for {taken}."
    )


def _spiked(panel: Panel, found: Outlook) -> tuple[str, str] | None:
    if not len(found.spikes):
        return None
    latest = quoted(panel.label(found.series, at) for at in found.spikes[:-4:-1]).replace('"', "")
    return "outliers", (
        f"The models put a usual value in place of {counted(len(found.spikes), 'lone outlier')} "
        f"(latest: {latest}). If such {found.series.calendar.unit}s are known ahead, as holidays "
        f"are, mark them in a column and give it with {option.future}."
    )


def _mostly_zero(panel: Panel, found: Outlook) -> tuple[str, str] | None:
    share = found.history.zeros
    if not found.history.is_intermittent or share == 1:
        return None
    return "mostly_zero", (
        f"{share:.0%} of the values are 0. Read the forecasts as rates, to be summed over many "
        f"{found.series.calendar.unit}s."
    )


def _undated(panel: Panel, found: Outlook) -> tuple[str, str] | None:
    if panel.spelling.dated or found.series.calendar.unit != "step":
        return None
    return "no_calendar", (
        f'"{panel.spelling.column}" holds bare numbers, which tell of no season, so none was '
        "looked for. If the series has one, give dates."
    )


def of_ends(panel: Panel, outlooks: Sequence[Outlook]) -> Iterator[Finding]:
    """Each series goes on from its own last value, which may not be the table's."""
    latest = max(panel.instants[o.series.rows[-1]] for o in outlooks)
    starts = ((o.series, o.series.instants(np.array([len(o.series.y)]))[0]) for o in outlooks)
    if early := [shortened(series.key) for series, start in starts if start <= latest]:
        message = (
            f"The table runs to {panel.spelling.label(latest)}, but not for {quoted(early)}. "
            "Each series' forecasts begin after its own last value."
        )
        yield panel.finding("ended_early", message)


def gathered(found: Sequence[tuple[str | None, Finding]]) -> Iterator[Finding]:
    """Of many series, one finding of each kind: the first in full, and the others by name."""
    kinds: dict[tuple[str, tuple[str, ...]], list[tuple[str | None, str]]] = {}
    for key, finding in found:
        kinds.setdefault((finding.code, finding.columns), []).append((key, finding.marked))
    for (code, columns), ((key, message), *rest) in kinds.items():
        others = list(dict.fromkeys(shortened(other) for other, _ in rest if other != key))
        more = f" The same kind of finding holds for {quoted(others)}." if others else ""
        yield Finding(code, columns, f"{name_of(key)}: {message}{more}")
