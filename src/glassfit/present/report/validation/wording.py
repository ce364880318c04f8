"""Words and figures that the reports of `evaluate` and `compare` share."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

from glassfit.core.diagnostics import Finding, counted
from glassfit.core.disclosure import without_cells
from glassfit.model.report import Score
from glassfit.model.schema import Schema
from glassfit.present.report import words
from glassfit.present.report.charts import Chart
from glassfit.present.report.page import Block, Folded, Heading, Row, callouts

_LABELS = {
    "brier": "Brier score",
    "gini": "Gini",
    "ks": "KS",
    "calibration_slope": "calibration slope",
    "calibration_intercept": "calibration intercept",
    "actual_over_expected": "actual ÷ expected",
}


def label(name: str) -> str:
    return _LABELS.get(name) or words.label(name).replace("_", " ")


def figure(name: str, value: float) -> str:
    if name == "specificity" or name.endswith("_rate"):
        return mean(value, are_shares=True)
    return f"{value:.4f}" if name in _LABELS and abs(value) < 100 else words.figure(name, value)


def interval(name: str, score: Score) -> str:
    known = math.isfinite(score.lower + score.upper)
    return f"{figure(name, score.lower)} to {figure(name, score.upper)}" if known else ""


def mean(value: float, are_shares: bool) -> str:
    if not (are_shares and math.isfinite(value)):
        return words.number(value)
    return f"{value:.2%}" if 0 < value < 0.01 else f"{value:.1%}"


def two_to_a_row(charts: Sequence[Chart], shown: int) -> list[Block]:
    """Set the first so many charts in the open, and fold the others away."""
    rows: list[Block] = [Row(charts[i : i + 2]) for i in range(0, len(charts), 2)]
    folded = Folded(f"Show {len(charts) - shown:,} more", rows[shown // 2 :])
    return [*rows[: shown // 2], folded] if folded.blocks else rows


def file_name(path: str) -> str:
    """A report names no folder."""
    return Path(path).name or path


def shared_findings(
    findings: Iterable[Finding], schemas: Iterable[Schema], paths: Iterable[str]
) -> tuple[list[Block], list[Block]]:
    """Return what puts the scores in doubt, and a section of the rest, without quoted cells."""
    known = {
        name
        for schema in schemas
        for name in (*(column.name for column in schema.labelled_columns), *schema.task.classes)
    }
    findings = list(findings)
    known.update(name for finding in findings for name in finding.columns)
    shared = without_cells(findings, known, paths=paths)
    notes = callouts(one for one in shared if not is_grave(one))
    section: list[Block] = [
        Heading("Findings"),
        Folded(f"Show {counted(len(notes), 'note')} on the rows", notes),
    ]
    return callouts(filter(is_grave, shared)), section if notes else []


def is_grave(finding: Finding) -> bool:
    return finding.kind.severity != "note" or finding.code == "training_rows"
