"""Actual against expected by segment: as tables, as charts and as JSON."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from glassfit.core.diagnostics import counted, shortened
from glassfit.model.adverse import worse_class
from glassfit.model.report import Score
from glassfit.predict.validation.banding import ENOUGH_ROWS
from glassfit.predict.validation.segments import Breakdown, Segment
from glassfit.present.report.charts import INK, ORANGE, Chart, ChartAxis, Dots, Mark, Polyline
from glassfit.present.report.page import Block, Prose, TableBlock
from glassfit.present.report.validation import wording
from glassfit.workflows.validate.validation import ValidationResult

TOO_FEW = "too few rows"
MOST_CHARTED = 36
_RATES = {
    "approval_rate": "approved",
    "error_rate": "wrong",
    "false_positive_rate": "false positives",
    "false_negative_rate": "false negatives",
}


def records(breakdown: Breakdown) -> list[dict[str, Any]]:
    return [
        {
            "column": breakdown.column,
            "value": one.value,
            "rows": one.rows,
            "actual": one.actual.value,
            "expected": one.expected,
            "lower": None if one.too_few else one.actual.lower,
            "upper": None if one.too_few else one.actual.upper,
            "too_few_rows": one.too_few,
            **{name: asdict(score) for name, score in (one.scores | one.rates).items()},
        }
        for one in breakdown.segments
    ]


def to_share(breakdown: Breakdown) -> tuple[Breakdown, str]:
    """Return the segments that a file may name, and a sentence on any others."""
    named = [one for one in breakdown.segments if not one.withheld]
    rest = [one.rows for one in breakdown.segments if one.withheld]
    told = (
        f"Not named, as each may point to a person: {counted(len(rest), 'value')} of "
        f'"{breakdown.column}", with {counted(sum(rest), "row")}.'
    )
    return breakdown._replace(segments=named), told if rest else ""


def subject(found: ValidationResult) -> str:
    exposure = found.rows.exposure
    return found.segmenter.outcomes.subject + (f" per {exposure}" if exposure else "")


def _per_exposure(one: Segment) -> tuple[Score, float]:
    actual = Score(*(x / one.exposure for x in asdict(one.actual).values()))
    return actual, one.expected / one.exposure


def table(found: ValidationResult, breakdown: Breakdown) -> TableBlock:
    shares, scored = found.segmenter.outcomes.are_shares, _shown_scores(found, breakdown)

    def cells(one: Segment) -> list[str]:
        if one.too_few:
            return [*[""] * (3 + len(scored)), TOO_FEW]
        actual, expected = _per_exposure(one)
        value, lower, upper = (wording.mean(x, shares) for x in asdict(actual).values())
        side = "above" if actual.value > expected else "below"
        return [
            *(value, f"{lower} to {upper}", wording.mean(expected, shares)),
            *(wording.figure(name, one.scores[name].value) for name in scored),
            f"{side} expected" if one.is_off else "",
        ]

    rows = [[shortened(s.value, 40), f"{s.rows:,}", *cells(s)] for s in breakdown.segments]
    header = [breakdown.column, "rows", "actual", "95% interval", "expected"]
    header += [*map(wording.label, scored), "note"]
    title = f'By "{breakdown.column}", {subject(found)}:'
    return TableBlock(header, rows, "<" + ">" * (len(header) - 2) + "<", title)


def _shown_scores(found: ValidationResult, breakdown: Breakdown) -> list[str]:
    judged = [one for one in breakdown.segments if not one.too_few]
    return [n for n in found.rows.task.headline[-2:] if all(n in one.scores for one in judged)]


def rates(found: ValidationResult, breakdown: Breakdown) -> list[Block]:
    """Return the table of decisions and errors, if the task decides anything."""
    judged = [one for one in breakdown.segments if one.rates]
    if not judged:
        return []

    def cell(score: Score) -> str:
        if np.isnan(score.value):
            return TOO_FEW
        return f"{score.value:.1%} ({100 * score.lower:.1f} to {100 * score.upper:.1f})"

    names = list(judged[0].rates)
    rows = [[shortened(s.value, 40), *(cell(s.rates[name]) for name in names)] for s in judged]
    header = [breakdown.column, *(_RATES.get(name) or wording.label(name) for name in names)]
    title = f'By "{breakdown.column}", the decisions, with 95% intervals:'
    return [TableBlock(header, rows, "<" + ">" * len(names), title), *_approval_gap(judged)]


def _approval_gap(judged: list[Segment]) -> list[Block]:
    approved = {
        s.value: s.rates["approval_rate"].value for s in judged if "approval_rate" in s.rates
    }
    if len(set(approved.values())) < 2:
        return []
    least, *_, most = sorted(approved, key=approved.__getitem__)
    ratio = approved[least] / approved[most]
    least, most = shortened(least, 40), shortened(most, 40)
    return [Prose(f'The lowest approval rate, of "{least}", is {ratio:.2f} of that of "{most}".')]


def meanings(found: ValidationResult) -> list[Block]:
    """Say once what the tables of the named segments mean."""
    every = [one for breakdown in found.segments for one in breakdown.segments]
    task, told = found.rows.task, []
    if any(one.too_few for one in every):
        told.append(f"A segment with under {ENOUGH_ROWS} rows has {TOO_FEW} to judge.")
    if any(one.is_off for one in every):
        told.append("Chance alone puts about one segment in 20 above or below what was expected.")
    if any("approval_rate" in one.rates for one in every):
        answer = shortened(task.classes[1 - worse_class(task)])
        told.append(f'A row is approved if it is answered "{answer}".')
    if task.positive is not None and any("false_positive_rate" in one.rates for one in every):
        case = shortened(task.classes[task.positive])
        told.append(
            f'False negatives are a share of the rows that are truly "{case}", and false '
            "positives of the others."
        )
    return [Prose(" ".join(told))] if told else []


def chart(found: ValidationResult, breakdown: Breakdown, note: str = "") -> Chart | None:
    judged = [one for one in breakdown.segments if not one.too_few]
    if len(judged) < 2:
        return None
    if few := len(breakdown.segments) - len(judged):
        note = f"Not drawn, with {TOO_FEW}: {counted(few, 'segment')}. {note}"
    if len(judged) > MOST_CHARTED:
        judged, note = judged[:MOST_CHARTED], f"The first {MOST_CHARTED} are drawn. {note}"
    actual, expected = zip(*map(_per_exposure, judged), strict=True)
    rows, shares = np.arange(len(judged)), found.segmenter.outcomes.are_shares
    ends = np.array([[one.lower, one.upper, np.nan] for one in actual]).ravel()

    def dots(x: Any, name: str) -> Dots:
        tips = [
            f"{s.value}: {name} {wording.mean(v, shares)}" for s, v in zip(judged, x, strict=True)
        ]
        return Dots(x, rows, name, INK, tips=tips)

    marks: list[Mark] = [
        Polyline(ends, rows.repeat(3), "", INK, width=1.5),
        dots([one.value for one in actual], "actual"),
        replace(dots(expected, "expected"), colour=ORANGE, symbol="diamond"),
    ]
    labels = [f"{shortened(one.value, 40)} ({one.rows:,})" for one in judged]
    down = ChartAxis(ticks=rows, labels=labels, range=[len(rows) - 0.5, -0.5])
    across, height = ChartAxis(subject(found), percent=shares), max(200, 90 + 22 * len(rows))
    return Chart(breakdown.column, marks, across, down, note.strip(), height)
