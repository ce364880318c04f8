"""Words and figures that the reports of `evaluate` and `compare` share."""

import math
from collections.abc import Iterable
from pathlib import Path

from glassfit.core.diagnostics import Finding
from glassfit.core.disclosure import without_cells
from glassfit.model.report import Score
from glassfit.model.schema import Schema
from glassfit.present.report import words
from glassfit.present.report.page import Block, Heading, callouts

_LABELS = {
    "brier": "Brier score",
    "gini": "Gini",
    "ks": "KS",
    "psi": "PSI of the predictions",
    "calibration_slope": "calibration slope",
    "calibration_intercept": "calibration intercept",
    "actual_over_expected": "actual ÷ expected",
}


def label(name: str) -> str:
    return _LABELS.get(name) or words.label(name)


def figure(name: str, value: float) -> str:
    if name == "specificity":
        return mean(value, are_shares=True)
    return f"{value:.4f}" if name in _LABELS and abs(value) < 100 else words.figure(name, value)


def interval(name: str, score: Score) -> str:
    known = math.isfinite(score.lower + score.upper)
    return f"{figure(name, score.lower)} to {figure(name, score.upper)}" if known else ""


def mean(value: float, are_shares: bool) -> str:
    if not (are_shares and math.isfinite(value)):
        return words.number(value)
    return f"{value:.2%}" if 0 < value < 0.01 else f"{value:.1%}"


def file_name(path: str) -> str:
    """A report names no folder."""
    return Path(path).name or path


def shared_findings(
    findings: Iterable[Finding], schemas: Iterable[Schema], paths: Iterable[str]
) -> list[Block]:
    """Return the findings as a file may hold them: without the cells that they quote."""
    known = {
        name
        for schema in schemas
        for name in (*(column.name for column in schema.labelled_columns), *schema.task.classes)
    }
    findings = list(findings)
    known.update(name for finding in findings for name in finding.columns)
    told = callouts(without_cells(findings, known, paths=paths))
    return [Heading("Findings"), *told] if told else []
