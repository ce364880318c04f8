"""`glassfit evaluate`: score a model on a table that has the target."""

from typing import Annotated

import typer

from glassfit.cli import output
from glassfit.cli.models import CostFalseNegative, CostFalsePositive, ModelFile, Threshold
from glassfit.cli.reading import with_read_options
from glassfit.tables.options import ReadOptions


@with_read_options
def evaluate(
    model: ModelFile,
    source: Annotated[str, typer.Argument(metavar="TABLE", help="Rows whose target is known.")],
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
    output.show(api.load_supervised(model).evaluation(source, decision, reading), json)
