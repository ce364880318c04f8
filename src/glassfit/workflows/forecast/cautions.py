"""What the user of a forecast should know."""

from collections.abc import Iterator, Sequence

import numpy as np

from glassfit.core.diagnostics import Finding, counted, quoted, shortened
from glassfit.core.formatting import significant
from glassfit.core.remedies import option
from glassfit.tables.table import match
from glassfit.workflows.forecast.drivers import Future
from glassfit.workflows.forecast.forecaster import values_needed
from glassfit.workflows.forecast.methods.candidates import BASELINES, BORROWED
from glassfit.workflows.forecast.outlook import Outlook
from glassfit.workflows.forecast.parts import closings_of
from glassfit.workflows.forecast.series import Panel, name_of
from glassfit.workflows.forecast.structure.survey import Regime
from glassfit.workflows.forecast.times.almanac import weekday
from glassfit.workflows.forecast.times.calendars import WEEKDAY_NAMES
from glassfit.workflows.forecast.times.spelling import Spelling

MOST_TOLD = 3  # regimes of a kind, the latest ones
MOST_NAMED = 8  # times of closing


def of_table(panel: Panel, future: Future | None) -> Iterator[Finding]:
    table, time = panel.table, panel.spelling.columns
    used = {*time, panel.target, panel.by, *(future.names if future else ())}
    for finding in (*table.findings, *(future.table.findings if future else ())):
        # The reader's view of a time does not hold where that is read from its cells.
        reread = type(panel.spelling) is not Spelling and {*time} >= {*finding.columns} != set()
        if not reread and (not finding.columns or used & set(finding.columns)):
            yield finding
    placed = ~np.isnan(panel.instants)
    placed &= panel.by is None or table.frame[panel.by].is_not_null().to_numpy()
    if len(rows := np.flatnonzero(~placed)):
        names = time if panel.by is None else (*time, panel.by)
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


def of_outlook(panel: Panel, found: Outlook, country: str | None) -> Iterator[Finding]:
    checks = (
        *(_ended, _launched, _shocked, _stepped, _closed, _bounded),
        *(_short, _untested, _unskilled, _low_at_last, _mostly_zero, _undated),
    )
    for said in (*(check(panel, found) for check in checks), _spiked(panel, found, country)):
        if said:
            yield panel.finding(*said)
    if country and not (found.history.almanac and found.history.almanac.events.names):
        unit = found.series.calendar.unit
        message = f"{option.holidays} has no effect, as no holiday moves between these {unit}s."
        yield panel.finding("no_calendar", message)


def _ended(panel: Panel, found: Outlook) -> tuple[str, str] | None:
    if (end := found.fitted.closures.end) is None:
        return None
    start = found.flows_start + end
    length = counted(len(found.series.y) - start, found.series.calendar.unit)
    state = "has not risen" if found.quantity.kind == "running total" else "has been 0"
    return "discontinued", (
        f"It {state} for {length}, since {panel.label(found.series, start)}, so it is taken to "
        "have ended. If it is to resume, or those rows are not filled in yet, remove them."
    )


def _launched(panel: Panel, found: Outlook) -> tuple[str, str] | None:
    if not (launch := found.fitted.closures.launch) or found.fitted.closures.end is not None:
        return None
    return "launch", (
        f"It was 0 for {counted(launch, found.series.calendar.unit)} before it began, at "
        f"{panel.label(found.series, found.flows_start + launch)}. Those are not learned from."
    )


def _regimes(found: Outlook, *kinds: str) -> list[Regime]:
    return [regime for regime in found.fitted.survey.regimes if regime.kind in kinds]


def _change(found: Outlook, size: float) -> str:
    """In percent or in the target's units. A change in log odds would tell a reader nothing."""
    if found.quantity.by_odds:
        return ""
    logged = found.fitted.survey.logged
    return f"about {abs(np.expm1(size)):.0%} " if logged else f"about {significant(abs(size), 2)} "


def _shocked(panel: Panel, found: Outlook) -> tuple[str, str] | None:
    spells = [
        (
            found.start + start,
            found.start + stop,
            f"{_change(found, size)}{'above' if size > 0 else 'below'} its course",
        )
        for _, start, stop, size in _regimes(found, "shock")
    ]
    first = found.flows_start
    spells += [(first + start, first + stop, "0") for start, stop in found.fitted.closures.pauses]
    if not spells or found.fitted.closures.end is not None:
        return None
    told = [
        f"{how} from {panel.label(found.series, start)} to {panel.label(found.series, stop - 1)}"
        for start, stop, how in sorted(spells)[-MOST_TOLD:]
    ]
    more = (
        f", and strayed {counted(len(spells) - MOST_TOLD, 'time')} before"
        if len(spells) > MOST_TOLD
        else ""
    )
    return "shock", (
        f"It was {', and '.join(told)}{more}. That passed, so it is neither learned from nor "
        "expected again."
    )


def _stepped(panel: Panel, found: Outlook) -> tuple[str, str] | None:
    if found.chosen in BASELINES or not (steps := _regimes(found, "step", "weekday")):
        return None
    told = []
    for kind, start, _, size in steps[-MOST_TOLD:]:
        day = WEEKDAY_NAMES[weekday(found.fitted.plain.slots[start])]
        told.append(
            f"{f'{day}s have' if kind == 'weekday' else 'the level has'} been "
            f"{_change(found, size)}{'higher' if size > 0 else 'lower'} since "
            f"{panel.label(found.series, found.start + start)}"
        )
    said = "; ".join(told)
    return "level_shift", (
        f"{said[0].upper()}{said[1:]}. The forecast goes on from there, and earlier values are "
        "brought to that level before they are learned from."
    )


def _closed(panel: Panel, found: Outlook) -> tuple[str, str] | None:
    if found.fitted.closures.end is not None or not (times := closings_of(found)):
        return None
    more = f"; and {len(times) - MOST_NAMED} more" if len(times) > MOST_NAMED else ""
    state = "does not rise" if found.quantity.kind == "running total" else "is 0"
    return "closed", (
        f"The forecast {state} at these times, which count as closed: "
        f"{'; '.join(times[:MOST_NAMED])}{more}."
    )


def _bounded(panel: Panel, found: Outlook) -> tuple[str, str] | None:
    quantity = found.quantity
    if quantity.kind == "running total":
        again = quantity.restarts is not None and quantity.restarts.any()
        falls = "falls only as a new period begins" if again else "has never fallen"
        return "quantity", (
            f"It {falls}, so it is taken for a running total. Its increases are forecast, and "
            "then added up."
        )
    if quantity.by_odds:
        return "quantity", f"It is taken for a share, so no forecast passes {quantity.ceiling:g}."
    return None


def _short(panel: Panel, found: Outlook) -> tuple[str, str] | None:
    history, unit = found.fitted.plain, found.series.calendar.unit
    since = " since the launch" if found.fitted.closures.launch else ""
    usable = len(history.seen)
    known = np.count_nonzero(~np.isnan(found.history.y[found.start :]))
    has = f"The history has {counted(usable, unit)}{since}"
    has += " to learn from" if usable < known else ""
    if found.fitted.closures.end is not None:
        return None
    if found.fitted.regression is None:
        drivers = ", without drivers" if found.drivers else ""
        what = f"a baseline ({found.chosen})"
        what = "its recent level in the other series' pattern" if found.chosen == BORROWED else what
        return "short_history", (
            f"{has}, and a model takes {values_needed(history)}. The forecast is {what}{drivers}, "
            "and its interval is rough."
        )
    if not (found.backtest and found.backtest.tells):
        return "short_history", (
            f"{has}, just enough to fit the model. That leaves too few to test it on, so its "
            "interval rests on the model's own theory."
        )
    unseen = history.seasons[len(history.seasons_seen(2)) :]
    if unseen and not (found.fitted.survey.borrowed or found.fitted.survey.yearly.any()):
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
    if found.fitted.regression is None or found.backtest is None:
        return None
    if found.chosen in BASELINES:
        drivers = ", which uses no driver" if found.drivers else ""
        return "baseline_chosen", (
            f"No model beat a baseline in the backtests, so the forecast is that "
            f"({found.chosen}){drivers}."
        )
    if not found.skill < 0:
        return None
    return "no_skill", (
        f"In the backtests the forecast did worse than the {found.baseline} one, though not so "
        "clearly as to replace it. Don't count on its being the better."
    )


def _low_at_last(panel: Panel, found: Outlook) -> tuple[str, str] | None:
    """Only its user can tell an unfinished period from a real fall, so the value stays in."""
    if found.shortfall is None:
        return None
    y = found.history.y
    unit = found.series.calendar.unit
    taken = "a lone outlier" if len(y) - 1 in found.spikes else "a real fall"
    return "unfinished_period", (
        f"The last value, for {panel.label(found.series, len(y) - 1)}, is only "
        f"{found.shortfall:.0%} of what the ones before led to expect. If that {unit} is "
        f"unfinished, remove its row. The forecast takes it for {taken}."
    )


def _spiked(panel: Panel, found: Outlook, country: str | None) -> tuple[str, str] | None:
    if not len(found.spikes):
        return None
    latest = quoted(panel.label(found.series, at) for at in found.spikes[:-4:-1]).replace('"', "")
    holidays = (
        f"If they are holidays, give {option.holidays}. "
        if found.history.daily and not country
        else ""
    )
    return "outliers", (
        f"The models put a usual value in place of {counted(len(found.spikes), 'lone outlier')} "
        f"(latest: {latest}). {holidays}If such {found.series.calendar.unit}s are known ahead, "
        f"mark them in a column and give it with {option.future}."
    )


def _mostly_zero(panel: Panel, found: Outlook) -> tuple[str, str] | None:
    share = found.fitted.plain.zeros
    if (
        not found.fitted.plain.is_intermittent
        or share == 1
        or found.fitted.closures.end is not None
    ):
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
