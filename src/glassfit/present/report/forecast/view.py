"""A forecast's results: for the terminal, as JSON, and as a page."""

from collections import Counter
from pathlib import PurePath
from typing import Any

import numpy as np
import polars as pl

from glassfit.core.diagnostics import counted, shortened
from glassfit.present.report.forecast import figures
from glassfit.present.report.forecast.sketch import sketch
from glassfit.present.report.forecast.verdict import lead
from glassfit.present.report.page import (
    Block,
    CodeBlock,
    Folded,
    Heading,
    Page,
    Prose,
    Row,
    TableBlock,
)
from glassfit.present.report.shared import shared_callouts
from glassfit.present.report.words import number
from glassfit.tables.cells import as_text
from glassfit.workflows.forecast.leaderboard import MethodScore, leaderboard, relative_error
from glassfit.workflows.forecast.methods.candidates import BASELINES
from glassfit.workflows.forecast.outlook import Outlook
from glassfit.workflows.forecast.parts import closings_of, events_of, parts_of, regimes_of
from glassfit.workflows.forecast.workflow import ADDED, Forecasts

MOST_PRINTED, MOST_DRAWN, MOST_LISTED = 12, 6, 1000
MOST_DECIMALS, LARGEST = 6, 1e15  # of a row that is written without an exponent


def summary(found: Forecasts) -> list[Block]:
    first, many = found.outlooks[0], found.panel.by is not None
    return [
        Prose(lead(found)),
        *([_series(found, MOST_PRINTED)] if many else [CodeBlock(sketch(found, first))]),
        *_leaderboard(found.outlooks),
        *_calendar(found, _largest(found)[0], MOST_PRINTED),
        *([] if many else _effects(found, first)),
        *(_total(found, MOST_PRINTED) if many else [_rows(found, found.table, MOST_PRINTED)]),
    ]


def _callouts(found: Forecasts) -> list[Block]:
    """The series and their drivers are what the page is about, so it may name those."""
    panel, drivers = found.panel, [driver for one in found.outlooks for driver in one.drivers]
    keys = [shortened(key) for key in panel.groups]
    used = [panel.target, *panel.spelling.columns, panel.by or "", *(one.name for one in drivers)]
    names = [*keys, *(level for driver in drivers for level in driver.levels)]
    return shared_callouts(found.findings, panel.table, used, names)


def page(found: Forecasts) -> Page:
    beware = _callouts(found) or [Prose("The checks on this table found nothing.")]
    rows = Folded("Show the forecasts", [_rows(found, found.table, MOST_LISTED)])
    if found.panel.by is None:
        (only,) = found.outlooks
        blocks = [figures.fan(found, only), rows, Heading("Beware"), *beware, *_inside(found, only)]
    else:
        drawn = _largest(found)[:MOST_DRAWN]
        said = f"The forecast is in blue, within its {figures.level(found)} interval."
        if len(drawn) < len(found.outlooks):
            said += f" These are the {len(drawn)} largest of the {len(found.outlooks):,} series."
        total: list[Block] = []
        if found.total:
            rows_of_total = Folded("Show the total", _total(found, MOST_LISTED))
            total = [figures.total(found, found.total), rows_of_total]
        blocks = [
            *total,
            Row([figures.fan(found, one) for one in drawn]),
            Prose(said),
            rows,
            *_calendar(found, drawn[0], MOST_PRINTED),
            *(Heading("Beware"), *beware),
            *(Heading("All series"), *_leaderboard(found.outlooks)),
            Folded("Show each series' choice", [_series(found, MOST_LISTED)]),
            *(Folded(f"Inside {shortened(o.series.key)}", _inside(found, o)) for o in drawn),
        ]
    blocks += [Heading("To reproduce"), CodeBlock(found.command)]
    kind = f"Forecast: {PurePath(found.panel.table.name).name}"
    return Page(f"Forecasting {found.panel.target}", blocks, lead=lead(found), kind=kind)


def _inside(found: Forecasts, one: Outlook) -> list[Block]:
    blocks: list[Block] = []
    if parts := parts_of(one):
        said = f"The model's estimates{_modelled(one, ' of')}."
        said = said if parts.seasons or parts.drivers else "The model found no season."
        blocks += [Heading("The parts"), Prose(said), Row(figures.parts(found, one, parts))]
    blocks += [*_calendar(found, one, MOST_LISTED), *_effects(found, one)]
    if one.backtest:
        blocks += [Heading("Backtests"), *_leaderboard([one]), Row(figures.backtests(found, one))]
    return blocks


def _modelled(one: Outlook, opening: str) -> str:
    """Name what the candidates are fitted to, unless that is the values themselves."""
    if one.quantity.kind == "running total":
        return f"{opening} its increases"
    return f"{opening} its log odds" if one.quantity.by_odds else ""


def _largest(found: Forecasts) -> list[Outlook]:
    return sorted(found.outlooks, key=lambda one: -np.abs(one.mean).mean())


def _leaderboard(outlooks: list[Outlook]) -> list[Block]:
    if not (entries := leaderboard(outlooks)):
        return []
    if len(outlooks) > 1:
        chosen = Counter(one.chosen for one in outlooks)
        header = ["candidate", "series", "RMSE ÷ baseline's", "MASE", "chosen for"]
        rows = [
            [e.name, f"{e.series:,}", _ratio(e.relative), _ratio(e.mase), f"{chosen[e.name]:,}"]
            for e in entries
        ]
        tested = {entry.name for entry in entries}
        rows += [
            [name, "0", "-", "-", f"{n:,}"] for name, n in chosen.items() if name not in tested
        ]
        return [TableBlock(header, rows, "<>>>>", "Backtests, for the typical series:")]
    (one,) = outlooks
    assert one.backtest is not None
    rows = [
        [e.name, number(e.rmse), number(e.mae), _ratio(e.mase), one.settings[e.name]]
        for e in entries
    ]
    title = (
        f"Errors up to {counted(one.backtest.reach, one.series.calendar.unit)} ahead, from "
        f"{counted(len(one.backtest.origins), 'origin')}, each fitted to the values before it:"
    )
    marked = [entry.name for entry in entries].index(one.chosen)
    header = ["candidate", "RMSE", "MAE", "MASE", f"settings{_modelled(one, ', for')}"]
    table = TableBlock(header, rows, "<>>><", title, marked, wraps=True)
    why = f"The {one.chosen} forecast is kept, as no other led by more than luck could explain."
    if one.fitted.plain.is_intermittent:
        why = f"The {one.chosen} forecast is kept, as backtests on so few events can mislead."
    return [table, *([Prose(why)] if marked else [])]


def _ratio(value: float) -> str:
    return f"{value:.2f}" if np.isfinite(value) else "-"


def _change(one: Outlook, change: float, *, logged: bool) -> str:
    if one.quantity.by_odds:
        return (
            f"odds × {number(np.exp(change), 3)}"
            if not logged
            else "higher"
            if change > 0
            else "lower"
        )
    amount = f"{number(figures.percent(change), 3)}%" if logged else number(change, 3)
    return f"+{amount}" if change > 0 else amount


def _calendar(found: Forecasts, one: Outlook, most: int) -> list[Block]:
    events, logged = list(events_of(one).items()), one.fitted.survey.logged
    rows = [[name, _change(one, change, logged=logged)] for name, change in events[:most]]
    which = f"The {most} largest of the calendar's {len(events)} effects"
    which = which if len(events) > most else "What the calendar does"
    which += "" if one.series.key is None else f' for "{shortened(one.series.key)}"'
    title = f"{which}, against a plain {'day' if one.history.daily else one.series.calendar.unit}:"
    return [TableBlock(["when", found.panel.target], rows, "<>", title)] if rows else []


def _effects(found: Forecasts, one: Outlook) -> list[Block]:
    if one.chosen in BASELINES or not (one.drivers and (parts := parts_of(one)) and parts.effects):
        return []
    rows = [[e.column, e.per, _change(one, e.change, logged=parts.logged)] for e in parts.effects]
    title = "What goes with each driver, which need not be its cause:"
    return [TableBlock(["driver", "for", found.panel.target], rows, "<<>", title)]


def _total(found: Forecasts, most: int) -> list[Block]:
    if found.total is None or found.total_table is None:
        return []
    count = len(found.total.members)
    which = "all" if count == len(found.panel.groups) else "the"
    running = "" if which == "all" else " that run to the table's end"
    of = f" of the total of {which} {count:,} series{running}"
    return [_rows(found, found.total_table, most, of)]


def _rows(found: Forecasts, table: pl.DataFrame, most: int, of: str = "") -> TableBlock:
    shown, total = table.head(most), table.height
    columns = [_aligned(c.to_list()) if c.name in ADDED else as_text(c).to_list() for c in shown]
    which = f"The first {most:,} of {total:,} forecasts" if total > most else "The forecasts"
    title = f"{which}{of}, with {figures.level(found)} intervals:"
    return TableBlock(
        shown.columns, list(zip(*columns, strict=True)), ">>>".rjust(shown.width, "<"), title
    )


def _aligned(values: list[float]) -> list[str]:
    """The rows are rounded already, so each is written whole, with the decimals that any needs."""
    for decimals in range(MOST_DECIMALS + 1):
        if all(round(value, decimals) == value and abs(value) < LARGEST for value in values):
            return [f"{value:,.{decimals}f}" for value in values]
    return [number(value, 5) for value in values]


def _series(found: Forecasts, most: int) -> TableBlock:
    rows = [
        [
            *(shortened(one.series.key), f"{len(one.history.seen):,}", one.chosen),
            *(_ratio(1 - one.skill), number(one.mean[0]), number(one.mean[-1])),
        ]
        for one in _largest(found)[:most]
    ]
    header = [found.panel.by or "", "values", "chosen", "RMSE ÷ baseline's", "next", "at horizon"]
    title = f"The {most:,} largest series:" if len(found.outlooks) > most else ""
    return TableBlock(header, rows, "<><>>>", title)


def record(found: Forecasts) -> dict[str, Any]:
    panel, outlooks = found.panel, found.outlooks
    asked = {"target": panel.target, "time": panel.spelling.column, "by": panel.by}
    asked_for = {"horizon": int(found.options.horizon), "interval": float(found.options.interval)}
    head = {**asked, **asked_for, "rows": found.table.height, "verdict": lead(found)}
    if panel.by is None:
        return head | _series_record(found, outlooks[0])
    chosen = Counter(one.chosen for one in outlooks)
    tested = sum(one.backtest is not None for one in outlooks)
    return head | {
        "chosen": {"name": chosen.most_common(1)[0][0], "counts": dict(chosen.most_common())},
        "leaderboard": list(map(_entry, leaderboard(outlooks))),
        "backtest": {"series": tested, "relative": relative_error(outlooks)},
        "series": [
            {"key": one.series.key, **_series_record(found, one), "findings": _findings(one)}
            for one in outlooks
        ],
        "total": _total_record(found),
        "skipped": [{"key": key, "reason": why} for key, why in found.skipped.items()],
    }


def _total_record(found: Forecasts) -> dict[str, Any] | None:
    if found.total is None or (table := found.total_table) is None:
        return None
    rows = table.with_columns(as_text(column) for column in table if column.dtype.is_temporal())
    counts = {"series": len(found.total.members), "correlation": found.total.correlation}
    return counts | {"rows": rows.to_dicts()}


def _regimes(found: Forecasts, one: Outlook) -> list[dict[str, Any]]:
    return [
        {
            "kind": kind,
            "from": found.panel.label(one.series, start),
            "to": found.panel.label(one.series, stop - 1),
        }
        for kind, start, stop in regimes_of(one)
    ]


def _entry(entry: MethodScore) -> dict[str, Any]:
    return entry._asdict()


def _findings(one: Outlook) -> list[dict[str, Any]]:
    return [finding.record() for finding in one.series.findings]


def _series_record(found: Forecasts, one: Outlook) -> dict[str, Any]:
    parts, backtest = parts_of(one), one.backtest
    origins = np.array(backtest.origins if backtest else [], dtype=np.int64) - 1
    scores = {
        "rmse": backtest and backtest.rmse(one.chosen),
        "baseline_rmse": backtest and backtest.rmse(one.baseline),
        "relative": backtest and 1 - one.skill,
    }
    return {
        "step": one.series.calendar.unit,
        "values": len(one.history.seen),
        "seasons": [{"name": n, "period": e.period} for n, e in parts.seasons.items()]
        if parts
        else [],
        "log": bool(parts and parts.logged),
        "drivers": [effect._asdict() for effect in parts.effects] if parts else [],
        "quantity": one.quantity.kind,
        "calendar": [
            {"when": when, "change": change, "log": one.fitted.survey.logged}
            for when, change in events_of(one).items()
        ],
        "closed": closings_of(one),
        "regimes": _regimes(found, one),
        "borrowed": [] if one.chosen in BASELINES else list(one.fitted.survey.borrowed),
        "chosen": {"name": one.chosen, "settings": one.settings[one.chosen]},
        "leaderboard": [_entry(e) | {"settings": one.settings[e.name]} for e in leaderboard([one])],
        "backtest": {
            "origins": as_text(
                found.panel.spelling.written(one.series.instants(origins))
            ).to_list(),
            "horizon": backtest.reach if backtest else 0,
            "baseline": one.baseline,
            **scores,
        },
    }
