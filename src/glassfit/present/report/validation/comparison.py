"""A comparison in words, in charts and as JSON."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from glassfit.core.diagnostics import counted, quoted, shortened
from glassfit.model.table_model import TableModel
from glassfit.predict.validation.paired import PairedTest
from glassfit.present.report import words
from glassfit.present.report.charts import (
    BLUE,
    DAY,
    INK,
    ORANGE,
    Chart,
    ChartAxis,
    Dots,
    Mark,
    Polyline,
    with_room_beside,
)
from glassfit.present.report.page import (
    Block,
    Folded,
    Heading,
    Page,
    Prose,
    TableBlock,
    Verdict,
)
from glassfit.present.report.validation import wording
from glassfit.present.report.validation.wording import figure, label
from glassfit.workflows.validate.comparison import ModelComparison
from glassfit.workflows.validate.overlay import Overlay, common_scale, overlays, plain_predictions

COLOURS, SYMBOLS = (BLUE, ORANGE), ("circle", "diamond")
OPEN_CHARTS, LISTED_ROWS, LISTED_CHANGES = 6, 200, 12
MOVES = (0.05, 0.1, 0.25, 0.5)
Names = Sequence[str]


def summary(found: ModelComparison) -> list[Block]:
    names = _names(found)
    told = [Prose(" ".join(lines))] if (lines := differences(found)) else []
    return [Prose(verdict(found)), *_scores(found, names), *told, *_decisions(found, names)]


def record(found: ModelComparison) -> dict[str, Any]:
    test, changes = found.tests[0], found.changes
    return {
        "better": found.better and found.better.name,
        "verdict": verdict(found),
        "compared": _names(found),
        "rows": len(found.rows),
        "metric": test.metric,
        **_test(test),
        "paired_by": {"unit": test.error.unit, "units": test.error.units},
        "scores": {one.metric: _test(one) for one in found.tests},
        "differences": differences(found),
        "double_lift": [band._asdict() for band in found.lift],
        "changed": None if changes is None else changes.to_dicts(),
    }


def _test(test: PairedTest) -> dict[str, Any]:
    difference = asdict(test.difference)
    return {"values": list(test.values), "difference": difference, "p_value": test.p_value}


def page(found: ModelComparison) -> Page:
    names, table = _shared_names(found), wording.file_name(found.table)
    headline, evidence = _verdict(found, names)
    doubtful = any(one.saw_rows for one in found.contenders)
    schemas = [found.schema, *(one.fitted.schema for one in found.contenders if one.fitted)]
    grave, notes = wording.shared_findings(found.findings, schemas, [found.table, *_names(found)])
    blocks = [
        *grave,
        Heading("Scores"),
        *_scores(found, names, table),
        *_what_differs(found, names),
        *_lift(found, names),
        *_changed(found, names),
        *notes,
    ]
    return Page(
        f"{names[0]} against {names[1]}",
        blocks,
        lead=f'Predicting "{found.rows.task.target}" in {len(found.rows):,} rows of {table}.',
        kind="comparison",
        verdict=Verdict("care" if doubtful else "good", headline, evidence),
    )


def _names(found: ModelComparison) -> list[str]:
    return [one.name for one in found.contenders]


def _shared_names(found: ModelComparison) -> list[str]:
    """Without folders, and so numbered if the files are named alike."""
    names = [wording.file_name(one.name) if one.fitted else one.name for one in found.contenders]
    return names if len(set(names)) == 2 else [f"{names[0]} (first)", f"{names[1]} (second)"]


def verdict(found: ModelComparison) -> str:
    return " ".join(_verdict(found, _names(found))).strip()


def _verdict(found: ModelComparison, names: Names) -> tuple[str, str]:
    test = found.tests[0]
    metric, leader = label(test.metric), test.leader
    ours, theirs = (figure(test.metric, test.values[k]) for k in (leader, 1 - leader))
    chance = "p < 0.001" if test.p_value < 0.001 else f"p = {test.p_value:.2g}"
    first, second = found.contenders
    if np.allclose(first.predicted, second.predicted, rtol=1e-9, atol=0):
        return "No difference.", "Their predictions for these rows are the same."
    if np.isnan(test.p_value):
        return "Too few rows to tell.", ""
    if test.better is None:
        headline = "No real difference: chance explains the gap."
        evidence = f"The {metric} is {ours} for {names[leader]} and {theirs} for "
        evidence += f"{names[1 - leader]} ({chance})."
    else:
        headline = f"{names[leader]} is better than {names[1 - leader]}."
        evidence = f"Its {metric} is {ours} against {theirs} ({chance})."
    if saw := [name for name, one in zip(names, found.contenders, strict=True) if one.saw_rows]:
        who = "both" if len(saw) == 2 else saw[0]
        evidence += f" But {who} learned from rows that are scored here, so compare on new ones."
    return headline, evidence


def _scores(found: ModelComparison, names: Names, table: str | None = None) -> list[Block]:
    rows = [
        [
            label(test.metric),
            *(figure(test.metric, value) for value in (*test.values, test.difference.value)),
            wording.interval(test.metric, test.difference),
            "" if test.better is None else names[test.better],
        ]
        for test in found.tests
    ]
    cutoff, task = found.decision.cutoff, found.rows.task
    at = "" if cutoff is None else f", at a threshold of {cutoff:.4g}"
    title = f'Predicting "{task.target}" in {len(found.rows):,} rows of {table or found.table}{at}:'
    header = ["score", *names, "difference", "95% interval", "better"]
    return [TableBlock(header, rows, "<>>>><", title, marked=0), Prose(_method(found))]


def _method(found: ModelComparison) -> str:
    error, schema, column = found.tests[0].error, found.schema, found.contenders[1]
    if error.unit == "group" and schema.group:
        units = f'the {error.units:,} values of "{schema.group.name}"'
    elif error.unit == "period" and schema.time:
        units = f'{error.units:,} stretches of "{schema.time.name}"'
    else:
        units = "the rows"
    told = [f"The verdict is from a paired test of the first score, with {units} as independent."]
    if error.unit == "row" and (tie := schema.group or schema.time):
        told.append(f'This table has too few values of "{tie.name}", or none, to allow for it.')
    if found.rows.w is not None and schema.weight:
        told.append(f'Rows are weighted by "{schema.weight.name}".')
    if any(test.metric == "deviance" for test in found.tests):
        told.append(found.rows.task.definition)
    if column.reading:
        told.append(f'"{column.name}" is taken for {column.reading}.')
        told.append("Whether it was made with these rows in view cannot be checked.")
    return " ".join(told)


def differences(found: ModelComparison, names: Names | None = None) -> list[str]:
    """Return a sentence for each way in which two models differ."""
    models = [one.fitted for one in found.contenders if one.fitted]
    if len(models) < 2:
        return []
    names, told = names or _names(found), []
    if (kinds := [_kind(fitted) for fitted in models])[0] != kinds[1]:
        told.append(f"{names[0]} is {kinds[0]}; {names[1]} is {kinds[1]}.")
    if (sizes := [fitted.report.rows for fitted in models])[0] != sizes[1]:
        told.append(f"They learned from {sizes[0]:,} and {sizes[1]:,} rows.")
    for name, own, other in zip(names, models, models[::-1], strict=True):
        if only := [column for column in own.model.columns if column not in other.model.columns]:
            told.append(f"Only {name} uses {quoted(only)}.")
        alike = {edit.what for edit in other.edits}
        if edited := [edit.what for edit in own.edits if edit.what not in alike]:
            told.append(f"Edits that only {name} has: {'; '.join(edited)}.")
    shared = [one for one in overlays(found) if all(one.used) and one.gap > 1e-9]
    if most := [one.column for one in shared[:3] if one.gap > shared[0].gap / 2]:
        told.append(f"Of the columns that both use, they differ most on {quoted(most)}.")
    return told


def _kind(fitted: TableModel) -> str:
    terms = len(fitted.model.terms) if fitted.model.readable else 0
    size = f" ({counted(terms, 'term')})" if terms else ""
    return fitted.report.title + size


def _what_differs(found: ModelComparison, names: Names) -> list[Block]:
    drawn = [_overlay(found, one, names) for one in overlays(found)]
    told = differences(found, names)
    if drawn:
        told.append(
            "Each chart overlays one column's effects, centred on these rows, with the largest "
            "difference first. An effect is the column's term, with the average of any term that "
            "it shares with other columns."
        )
    shown = wording.two_to_a_row(drawn, OPEN_CHARTS)
    return [Heading("What differs"), Prose(" ".join(told)), *shown] if told else []


def _overlay(found: ModelComparison, overlay: Overlay, names: Names) -> Chart:
    scale, values, plain = common_scale(found), overlay.values, plain_predictions(found)[0]
    if scale is None:
        effects = overlay.effects
        axis = ChartAxis(f"added to {plain.subject}", zero_line=True)
    else:
        effects, moved = (
            np.exp(overlay.effects),
            "the odds" if scale.kind == "logit" else plain.multiplied,
        )
        axis = ChartAxis(f"factor on {moved}", kind="log" if np.ptp(overlay.effects) > 2 else None)
    each = list(zip(effects, names, COLOURS, strict=True))
    if values.dtype == pl.String:
        labels = [*map(shortened, values), *overlay.apart]
        rows = np.arange(len(labels))
        down = ChartAxis(ticks=rows, labels=labels, range=[len(rows) - 0.5, -0.5])
        dots = [
            Dots(x, rows, name, colour, symbol=symbol)
            for (x, name, colour), symbol in zip(each, SYMBOLS, strict=True)
        ]
        return Chart(overlay.column, dots, axis, down, height=max(220, 90 + 24 * len(rows)))
    dated = values.dtype.is_temporal()
    x = values.dt.epoch("d").to_numpy() * float(DAY) if dated else values.to_numpy()
    marks: list[Mark] = []
    for (y, name, colour), symbol in zip(each, SYMBOLS, strict=True):
        marks.append(Polyline(x, y[: len(x)], name, colour, dots=len(x) <= 7))
        if overlay.apart:
            marks.append(Dots(overlay.apart, y[len(x) :], colour=colour, symbol=symbol, second="x"))
    along, beside = with_room_beside(ChartAxis(kind="date" if dated else None), len(overlay.apart))
    return Chart(overlay.column, marks, along, axis, height=300, second_x=beside)


def _lift(found: ModelComparison, names: Names) -> list[Block]:
    if len(found.lift) < 2:
        return []
    _, actual, *expected = np.array(found.lift).T
    x, outcomes, exposure = np.arange(1, len(actual) + 1), found.outcomes[0], found.rows.exposure
    lines = [
        Polyline(x, y, name, colour, dots=True)
        for y, name, colour in zip(expected, names, COLOURS, strict=True)
    ]
    chart = Chart(
        f"Where they disagree: {outcomes.subject}" + (f" per {exposure}" if exposure else ""),
        [*lines, Polyline(x, actual, "actual", INK, dots=True, dash="dot", symbol="square")],
        ChartAxis("band", ticks=x),
        ChartAxis(percent=outcomes.are_shares),
        f"The rows are sorted into equal bands: on the left {names[0]} predicts least beside "
        f"{names[1]}, and on the right most. The better one follows the actual line at both ends.",
    )
    return [Heading("Double lift"), chart]


def _decisions(found: ModelComparison, names: Names) -> list[Block]:
    if (changes := found.changes) is None:
        return _moves(found, names)
    if changes.is_empty():
        return [Prose("No row's decision changes.")]
    right = [(pl.col(side) == pl.col("actual")).sum().alias(f"{side} right") for side in _SIDES]
    kinds = changes.group_by(*_SIDES).agg(pl.len(), *right).sort(["len", *_SIDES], descending=True)
    rows = [[a, b, *(f"{n:,}" for n in counts)] for a, b, *counts in kinds.iter_rows()]
    share = words.share(len(changes) / len(found.rows))
    title = f"The decision changes in {counted(len(changes), 'row')} ({share})"
    title += f", most often in these {LISTED_CHANGES} ways:" if len(rows) > LISTED_CHANGES else ":"
    header = [*names, "rows", "first is right", "second is right"]
    return [TableBlock(header, rows[:LISTED_CHANGES], "<<>>>", title)]


_SIDES = "first", "second"


def _moves(found: ModelComparison, names: Names) -> list[Block]:
    """An amount decides nothing, so say how far the predictions move."""
    first, second = (plain.values for plain in plain_predictions(found))
    if not found.contenders[1].has_levels or second.min() <= 0:
        return []
    move = first / second - 1
    rows = [
        [f"{size:.0%}", *(f"{np.mean(side * move > size):.1%}" for side in (-1, 1))]
        for size in MOVES
    ]
    title = f"The share of rows for which {names[0]} predicts less or more than {names[1]}:"
    return [TableBlock(["by over", "less", "more"], rows, ">>>", title)]


def _changed(found: ModelComparison, names: Names) -> list[Block]:
    """Rows are given by their numbers, with nothing of what they hold."""
    if not (told := _decisions(found, names)):
        return []
    if found.changes is None:
        return [Heading("How far predictions move"), *told]
    if found.changes.is_empty():
        return [Heading("Decisions that change"), *told]
    lines = found.changes["row"].unique(maintain_order=True)
    which = f"first {LISTED_ROWS} " if len(lines) > LISTED_ROWS else ""
    listed = Prose(", ".join(map(str, lines[:LISTED_ROWS])))
    return [Heading("Decisions that change"), *told, Folded(f"The {which}rows' numbers", [listed])]
