"""`glassfit evaluate`: score a model on a table that has the target."""

from pathlib import Path
from typing import Annotated

import typer

from glassfit.cli import flags, output
from glassfit.cli.models import CostFalseNegative, CostFalsePositive, ModelFile, Threshold
from glassfit.cli.reading import with_read_options
from glassfit.tables.options import ReadOptions


@with_read_options
def evaluate(
    model: ModelFile,
    source: Annotated[str, typer.Argument(metavar="TABLE", help="Rows whose target is known.")],
    by: Annotated[
        list[str] | None, flags.names("Give results by segment of these columns, used or not.")
    ] = None,
    report: Annotated[Path | None, flags.option("HTML", "Write the validation report.")] = None,
    threshold: Threshold = None,
    cost_false_positive: CostFalsePositive = None,
    cost_false_negative: CostFalseNegative = None,
    json: output.Json = False,
    *,
    reading: ReadOptions,
) -> None:
    """Score a model on a table that has the target."""
    from glassfit import api
    from glassfit.model.decision import Decision

    decision = Decision(threshold, cost_false_positive, cost_false_negative)
    output.refuse_overwrite([report], [model, source])
    found = api.load_supervised(model).evaluation(source, decision, reading, by or (), report)
    output.show(found, json, {"report": str(report)} if report else None)
    if report and not json:
        output.say(f"\nWrote the report as {report}.")
