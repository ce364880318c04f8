"""Score a finished model on a table that has the target."""

from typing import NamedTuple

from glassfit.diagnostics import Finding, GlassfitError
from glassfit.fitting.scan import scored_rows
from glassfit.model.cautions import Cautions
from glassfit.model.report import Assessment
from glassfit.model.table_model import TableModel
from glassfit.model.tasks.task import Task
from glassfit.selection.assessment import COVERAGE_LEVEL, assess
from glassfit.tables.formats.sources import Source
from glassfit.tables.options import ReadOptions


class Evaluation(NamedTuple):
    task: Task
    table: str
    assessment: Assessment
    findings: list[Finding]


def evaluate(
    fitted: TableModel, source: Source, reading: ReadOptions, threshold: float | None
) -> Evaluation:
    fitted.task.check_request(None, threshold)
    (rows, _, findings), name = scored_rows(fitted.schema, source, reading)
    if not len(rows):
        reasons = "".join(f" {finding.message}" for finding in findings)
        raise GlassfitError(f"{name} has no rows to score.{reasons}")
    cautions = Cautions(fitted.model.variables)
    cautions.of(rows.frame)
    predicted, *bounds = fitted.predict(rows.frame, COVERAGE_LEVEL)
    assessment = assess(rows, predicted, bounds, threshold)
    return Evaluation(fitted.task, name, assessment, [*findings, *cautions.findings()])
