"""`glassfit compare`: two models, or a model and existing predictions, on the same rows."""

from pathlib import Path
from typing import Annotated

import typer

from glassfit.cli import flags, output
from glassfit.cli.flags import option
from glassfit.cli.models import CostFalseNegative, CostFalsePositive, Threshold
from glassfit.cli.reading import with_read_options
from glassfit.core.diagnostics import GlassfitError
from glassfit.tables.options import ReadOptions


@with_read_options
def compare(
    given: Annotated[
        list[str],
        typer.Argument(
            metavar="MODEL [MODEL] TABLE", help="Saved models, and rows whose target is known."
        ),
    ],
    against: Annotated[
        str | None, option("COL", "A column of existing predictions, in place of a second model.")
    ] = None,
    threshold: Threshold = None,
    cost_false_positive: CostFalsePositive = None,
    cost_false_negative: CostFalseNegative = None,
    report: Annotated[
        Path | None, option("HTML", "The report; by default TABLE-compare.html.")
    ] = None,
    no_report: flags.NoReport = False,
    json: output.Json = False,
    *,
    reading: ReadOptions,
) -> None:
    """Test which of two models is better, or whether one beats existing predictions."""
    from glassfit import api

    if len(given) != (3 if against is None else 2):
        raise GlassfitError("Give MODEL MODEL TABLE, or MODEL --against COL TABLE.")
    beside = Path(f"{flags.stem(given[-1], 'table')}-compare.html")
    report = flags.report_path(report, no_report, beside)
    output.refuse_overwrite([report], given)
    found = api.compare(
        *given,
        against=against,
        threshold=threshold,
        cost_false_positive=cost_false_positive,
        cost_false_negative=cost_false_negative,
        report=report,
        **vars(reading),
    )
    output.show(found, json, {"report": report and str(report)})
    if report and not json:
        output.say(f"\nWrote the report as {report}.")
