"""`glassfit evaluate`: score a model on a table that has the target."""

from typing import Annotated

import typer

from glassfit.cli import output
from glassfit.cli.models import ModelFile, Threshold, open_model
from glassfit.cli.reading import with_read_options
from glassfit.tables.options import ReadOptions


@with_read_options
def evaluate(
    model: ModelFile,
    source: Annotated[str, typer.Argument(metavar="TABLE", help="Rows whose target is known.")],
    threshold: Threshold = None,
    json: output.Json = False,
    *,
    reading: ReadOptions,
) -> None:
    """Score a model on a table that has the target."""
    from glassfit.report import records, sections
    from glassfit.report.text import as_text

    fitted = open_model(model)
    fitted.check_request(None, threshold)
    assessment, findings = fitted.evaluate(source, reading, threshold)
    if json:
        output.as_json(records.evaluation(assessment, findings))
        return
    target, name = fitted.schema.target, "standard input" if source == "-" else source
    title = f'Predicting "{target.name}" in {assessment.rows:,} rows of {name}:'
    scores = sections.score_table(assessment, None, title)
    output.say(as_text([scores, *sections.detail(assessment, target)]))
    output.findings(findings)
