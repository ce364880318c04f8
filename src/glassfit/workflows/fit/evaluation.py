"""Score a finished model on a table that has the target."""

from typing import NamedTuple

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import Finding, GlassfitError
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
from glassfit.workflows.fit.scan import scored_rows


class Evaluation(NamedTuple):
    fitted: TableModel
    table: str
    decision: Decision
    assessment: Assessment
    outcomes: dict[str, Outcome]  # by the rule for acting, if costs were given
    findings: list[Finding]


def evaluate(
    fitted: TableModel, source: Source, reading: ReadOptions, decision: Decision
) -> Evaluation:
    decision.check(fitted.task)
    (rows, _, findings), name = scored_rows(fitted.schema, source, reading)
    if not len(rows):
        reasons = "".join(f" {finding.marked}" for finding in findings)
        raise GlassfitError(f"{name} has no rows to score.{reasons}")
    predicted, *bounds = fitted.predict(rows.frame, COVERAGE_LEVEL)
    assessment = assess(rows, predicted, bounds, decision.cutoff)
    findings = [*findings, *_against_training(fitted, rows, predicted)]
    findings += fitted.task.findings(rows.y)
    costed = outcomes(rows, predicted, decision)
    return Evaluation(fitted, name, decision, assessment, costed, findings)


def _against_training(fitted: TableModel, rows: Dataset, predicted: Floats) -> list[Finding]:
    cautions, drift = Cautions(fitted), Drift(fitted)
    cautions.of(rows.frame)
    drift.add(rows.frame, predicted)
    seen = seen_in_training(fitted.profile, rows.frame, rows.y) if fitted.profile else []
    return [*cautions.findings(), *drift.findings(), *seen]
