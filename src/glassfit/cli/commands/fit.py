"""`glassfit fit`: from a table to a saved model and its report."""

from pathlib import Path
from typing import Annotated, Any

from glassfit.cli import flags, output
from glassfit.cli.flags import option
from glassfit.cli.reading import with_read_options
from glassfit.fitting.options import FitOptions
from glassfit.tables.options import ReadOptions


@with_read_options
@flags.taking(FitOptions)
def fit(
    source: flags.Source,
    *,
    out: Annotated[
        Path | None, option("MODEL", "Where to save it; by default TABLE.glassfit.")
    ] = None,
    report: flags.Report = None,
    no_report: flags.NoReport = False,
    json: output.Json = False,
    reading: ReadOptions,
    **options: Any,
) -> None:
    """Choose a model for a table, and save it with a report."""
    from glassfit import api

    out = out or Path(f"{flags.stem(source, 'model')}.glassfit")
    report = flags.report_path(report, no_report, out)
    output.refuse_overwrite([out, report, options["out_of_fold"]], [source, options["test"]])
    model = api.fit(source, **options, **vars(reading))
    model.save(out)
    if report:
        model.report(report)
    output.show(model, json, {"model": str(out), "report": report and str(report)})
    if not json:
        beside = f", and its report as {report}" if report else ""
        output.say(f"\nSaved the model as {out}{beside}.")
