"""`glassfit fit`: from a table to a saved model and its report."""

from pathlib import Path
from typing import Annotated

from glassfit.cli import flags, output
from glassfit.cli.flags import option
from glassfit.cli.reading import with_read_options
from glassfit.tables.options import ReadOptions

FAMILIES = "baseline, recent, linear, perceptron, polynomial, spline, curve, knn, mlp"


@with_read_options
def fit(
    source: flags.Source,
    target: Annotated[str, option("COL", "The column to predict.")],
    out: Annotated[
        Path | None, option("MODEL", "Where to save it; by default TABLE.glassfit.")
    ] = None,
    report: flags.Report = None,
    no_report: flags.NoReport = False,
    json: output.Json = False,
    features: flags.Features = None,
    drop: flags.Drop = None,
    task: Annotated[str | None, option("regression|classification", "Overrides the guess.")] = None,
    models: Annotated[str | None, option("A,B,...", f"Try only these of {FAMILIES}.")] = None,
    metric: Annotated[
        str | None, option("NAME", "Choose by rmse, mse, mae or r2; log_loss, accuracy or auc.")
    ] = None,
    prefer: Annotated[
        str, option("simple|best", "The simplest model near the best, or the best.")
    ] = "simple",
    transform: Annotated[
        str, option("auto|log|none", "Try logs where they help, log the target, or change nothing.")
    ] = "auto",
    test: Annotated[str | None, option("TABLE", "Assess on this table, not on a share.")] = None,
    test_size: Annotated[float | None, option("F", "The share set aside; by default 0.2.")] = None,
    folds: Annotated[int | None, option("N", "Folds to compare on; by default 5.")] = None,
    validation_size: Annotated[float | None, option("F", "Compare on one share instead.")] = None,
    group: Annotated[str | None, option("COL", "Never split rows that share this value.")] = None,
    time: Annotated[str | None, option("COL", "Learn from earlier rows, judge on later.")] = None,
    weight: Annotated[str | None, option("COL", "How much each row counts.")] = None,
    positive: Annotated[str | None, option("CLASS", "The class that you are looking for.")] = None,
    out_of_fold: Annotated[
        Path | None, option("FILE", "Write each row's honest prediction.")
    ] = None,
    budget: Annotated[float | None, option("SECONDS", "End the search after this long.")] = None,
    seed: flags.Seed = 0,
    scheduler: Annotated[str | None, option("ADDRESS", "Run on this Dask cluster.")] = None,
    *,
    reading: ReadOptions,
) -> None:
    """Choose a model for a table, and save it with a report."""
    from glassfit import storage
    from glassfit.modeling.fitting import fit_table
    from glassfit.modeling.options import FitOptions
    from glassfit.report import records, sections
    from glassfit.report.fit import fit_page
    from glassfit.report.text import as_text

    options = FitOptions.among(locals())
    out = out or Path(f"{flags.stem(source, 'model')}.glassfit")
    report = flags.report_path(report, no_report, out)
    output.refuse_overwrite([out, report, out_of_fold], [source, test])
    fitted = fit_table(source, options, reading)
    storage.write(fitted, out)
    if report:
        fit_page(fitted).write(report)
    if json:
        files = {"model": str(out), "report": report and str(report)}
        output.as_json(records.fit_result(fitted) | files)
        return
    output.say(as_text(sections.fit_summary(fitted)) + "\n")
    output.findings(fitted.record.findings)
    output.say(f"Saved the model as {out}" + f", and its report as {report}" * bool(report) + ".")
