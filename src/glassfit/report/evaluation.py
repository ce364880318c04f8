"""A model's scores on a later table: in words, and as JSON."""

from typing import Any

from glassfit.fitting.evaluation import Evaluation
from glassfit.report import records, sections
from glassfit.report.page import Block


def summary(found: Evaluation) -> list[Block]:
    task, table, assessment, _ = found
    title = f'Predicting "{task.target}" in {assessment.rows:,} rows of {table}:'
    return [sections.score_table(assessment, None, title), *sections.detail(assessment, task)]


def record(found: Evaluation) -> dict[str, Any]:
    return records.scores(found.assessment) | records.detail(found.assessment)
