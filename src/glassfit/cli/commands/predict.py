"""`glassfit predict`: add a model's predictions to a table."""

from pathlib import Path
from typing import Annotated

import typer

from glassfit.cli import output
from glassfit.cli.models import (
    At,
    BaseOdds,
    BasePoints,
    CostFalseNegative,
    CostFalsePositive,
    ModelFile,
    Pdo,
    Threshold,
    Worse,
)
from glassfit.cli.reading import with_read_options
from glassfit.core.diagnostics import GlassfitError
from glassfit.tables.options import ReadOptions


@with_read_options
def predict(
    model: ModelFile,
    source: Annotated[
        str | None, typer.Argument(metavar="[TABLE]", help="The rows, or a folder of pictures.")
    ] = None,
    values: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="COL=VALUE", help="One row instead of a table. Repeatable."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A .csv, .tsv, .parquet or .xlsx file.")
    ] = None,
    interval: Annotated[
        float | None, typer.Option(metavar="0.9", help="Add approximate lower and upper bounds.")
    ] = None,
    threshold: Threshold = None,
    cost_false_positive: CostFalsePositive = None,
    cost_false_negative: CostFalseNegative = None,
    reasons: Annotated[
        int | None, typer.Option(metavar="N", help="Add each row's N largest reasons, in words.")
    ] = None,
    adverse: Annotated[
        bool, typer.Option("--adverse", help="Give only the reasons that count against the row.")
    ] = False,
    worse: Worse = None,
    contributions: Annotated[
        bool, typer.Option("--contributions", help="Add each column's part in the prediction.")
    ] = False,
    at: At = None,
    points: Annotated[bool, typer.Option("--points", help="Add the scorecard's sum.")] = False,
    base_points: BasePoints = None,
    base_odds: BaseOdds = None,
    pdo: Pdo = None,
    prefix: Annotated[str, typer.Option(metavar="TEXT", help="Put before each added name.")] = "",
    *,
    reading: ReadOptions,
) -> None:
    """Add a model's predictions to a table.

    They go to standard output as CSV, unless --out names a file.
    """
    from glassfit import api
    from glassfit.core.urls import is_address
    from glassfit.model.decision import Decision
    from glassfit.model.points import PointScale
    from glassfit.model.request import PredictionRequest
    from glassfit.tables.write.writer import check_suffix

    is_value = source and "=" in source and not (Path(source).exists() or is_address(source))
    if values and source and is_value:  # --set a=1 b=2
        values, source = [*values, source], None
    if (source is None) == (not values):
        raise GlassfitError("Give either a TABLE or, for one row, --set COL=VALUE for each column.")
    check_suffix(out)
    output.refuse_overwrite([out], [model, source])
    decision = Decision(threshold, cost_false_positive, cost_false_negative)
    scale = PointScale.asked(points, base_points, base_odds, pdo)
    request = PredictionRequest(
        interval, decision, prefix, reasons, contributions, at, adverse, worse, points=scale
    )
    rows = source or _row(values or [])
    output.findings(api.load_predictor(model).write_predictions(rows, out, request, reading))
    if decision.costs:
        output.note(f"These costs set the threshold to {decision.cutoff:.4g}.")
    if interval:
        output.note(
            "The intervals are approximate: they assume errors like those on held-out rows."
        )
    if out:
        output.note(f"Wrote {out}.")


def _row(values: list[str]) -> dict[str, str]:
    for text in values:
        if "=" not in text:
            raise GlassfitError(f'--set takes COL=VALUE, as in size=75, not "{text}".')
    return {name: value for name, _, value in (text.partition("=") for text in values)}
