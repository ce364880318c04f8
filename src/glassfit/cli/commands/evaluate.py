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
    output.show(open_model(model)._evaluation(source, threshold, reading), json)
