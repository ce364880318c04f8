"""Score a finished model on a table that has the target."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import Finding
from glassfit.model.decision import Decision
from glassfit.model.report import Assessment
from glassfit.model.table_model import TableModel
from glassfit.predict.cautions import Cautions
from glassfit.predict.drift import Drift
from glassfit.predict.training_rows import seen_in_training
from glassfit.selection.assessment import COVERAGE_LEVEL, assess
from glassfit.selection.assessment.classes import Outcome, outcomes
from glassfit.selection.dataset import Dataset
from glassfit.tables.formats.sources import Source
from glassfit.tables.options import ReadOptions
from glassfit.tables.table import Column
from glassfit.workflows.fit.roles import Labelled
from glassfit.workflows.fit.scan import SAMPLE_ROWS, scored_rows
from glassfit.workflows.validate.judging import as_judged
from glassfit.workflows.validate.reading import HeldTable, refuse_empty, usable
from glassfit.workflows.validate.validation import ValidationResult


class Evaluation(NamedTuple):
    fitted: TableModel
    table: str
    decision: Decision
    assessment: Assessment
    outcomes: dict[str, Outcome]  # by the rule for acting, if costs were given
    validation: ValidationResult
    findings: list[Finding]


def evaluate(
    fitted: TableModel, source: Source, reading: ReadOptions, decision: Decision, by: Sequence[str]
) -> Evaluation:
    """`by` names the columns to give segments for."""
    fitted = as_judged(fitted)
    decision.check(fitted.task)
    (rows, places, findings), name, named = _read(fitted, source, reading, by)
    predicted, *bounds = fitted.predict(rows.frame, COVERAGE_LEVEL)
    scored = rows.some_rows(SAMPLE_ROWS)
    sample, own = rows.take(scored), predicted[scored]
    if len(sample) < len(rows):
        message = f"The scores are for a random {len(sample):,} of the {len(rows):,} usable rows."
        findings.append(Finding("sample", (), f"{message} Segments take them all."))
    assessment = assess(sample, own, [bound[scored] for bound in bounds], decision.cutoff)
    findings += [*_against_training(fitted, rows, predicted), *fitted.task.findings(rows.y)]
    columns = {column: values[places] for column, values in named.items()}
    validation = ValidationResult(
        fitted, rows, predicted, decision.cutoff, scored, assessment.scores, columns
    )
    costed = outcomes(sample, own, decision)
    return Evaluation(fitted, name, decision, assessment, costed, validation, findings)


def _read(
    fitted: TableModel, source: Source, reading: ReadOptions, by: Sequence[str]
) -> tuple[Labelled, str, dict[Column, pl.Series]]:
    schema = fitted.schema
    if not by:
        found, name = scored_rows(schema, source, reading, fitted.unneeded)
        refuse_empty(len(found.dataset), name, found.findings)
        return found, name, {}
    held = HeldTable.of(source, reading, schema)
    table, named = held.as_known_to(schema, fitted.unneeded), held.named(by)
    found = usable(schema, table)
    known = {finding.marked for finding in found.findings}
    found.findings.extend(one for one in named.findings if one.marked not in known)
    return found, table.name, {c: named.frame[c.name] for c in named.columns.values()}


def _against_training(fitted: TableModel, rows: Dataset, predicted: Floats) -> list[Finding]:
    cautions, drift = Cautions(fitted), Drift(fitted)
    cautions.of(rows.frame.drop(n for n in fitted.unneeded if rows.frame[n].is_null().all()))
    drift.add(rows.frame, predicted)
    seen = seen_in_training(fitted.profile, rows.frame, rows.y) if fitted.profile else []
    return [*cautions.findings(), *drift.findings(), *seen]
