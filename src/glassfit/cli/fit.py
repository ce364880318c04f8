"""`glassfit fit`: from a table to a saved model and its report."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from glassfit.cli import output
from glassfit.cli.reading import with_read_options
from glassfit.diagnostics import GlassfitError
from glassfit.tables.options import ReadOptions

FAMILIES = "baseline, recent, linear, perceptron, polynomial, spline, curve, knn, mlp"


def _flag(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


@with_read_options
def fit(
    source: Annotated[
        str, typer.Argument(metavar="TABLE", help="A file, a folder or glob of files, or -.")
    ],
    target: Annotated[str, _flag("COL", "The column to predict.")],
    out: Annotated[
        Path | None, _flag("MODEL", "Where to save it; by default TABLE.glassfit.")
    ] = None,
    report: Annotated[
        Path | None, _flag("HTML", "The report; by default beside the model.")
    ] = None,
    no_report: Annotated[bool, typer.Option("--no-report", help="Write no report.")] = False,
    json: output.Json = False,
    features: Annotated[str | None, _flag("A,B,...", "Use only these columns.")] = None,
    drop: Annotated[str | None, _flag("A,B,...", "Use all columns but these.")] = None,
    task: Annotated[str | None, _flag("regression|classification", "Overrides the guess.")] = None,
    models: Annotated[str | None, _flag("A,B,...", f"Try only these of {FAMILIES}.")] = None,
    metric: Annotated[
        str | None, _flag("NAME", "Choose by rmse, mse, mae or r2; log_loss, accuracy or auc.")
    ] = None,
    prefer: Annotated[
        str, _flag("simple|best", "The simplest model near the best, or the best.")
    ] = "simple",
    transform: Annotated[
        str, _flag("auto|log|none", "Try logs where they help, log the target, or change nothing.")
    ] = "auto",
    test: Annotated[str | None, _flag("TABLE", "Assess on this table, not on a share.")] = None,
    test_size: Annotated[float | None, _flag("F", "The share set aside; by default 0.2.")] = None,
    folds: Annotated[int | None, _flag("N", "Folds to compare on; by default 5.")] = None,
    validation_size: Annotated[float | None, _flag("F", "Compare on one share instead.")] = None,
    group: Annotated[str | None, _flag("COL", "Never split rows that share this value.")] = None,
    time: Annotated[str | None, _flag("COL", "Learn from earlier rows, judge on later.")] = None,
    weight: Annotated[str | None, _flag("COL", "How much each row counts.")] = None,
    positive: Annotated[str | None, _flag("CLASS", "The class that you are looking for.")] = None,
    out_of_fold: Annotated[
        Path | None, _flag("FILE", "Write each row's honest prediction.")
    ] = None,
    budget: Annotated[float | None, _flag("SECONDS", "End the search after this long.")] = None,
    seed: Annotated[int, _flag("N", "Fixes the splits and the networks.")] = 0,
    scheduler: Annotated[str | None, _flag("ADDRESS", "Run on this Dask cluster.")] = None,
    *,
    reading: ReadOptions,
) -> None:
    """Compare models on a table, and save the chosen one with a report."""
    from glassfit import storage
    from glassfit.modeling.fitting import fit_table
    from glassfit.modeling.options import FitOptions
    from glassfit.report import records, sections
    from glassfit.report.fit import fit_page
    from glassfit.report.text import as_text

    options = FitOptions.among(locals())
    if report and no_report:
        raise GlassfitError("Give --report or --no-report, not both.")
    out = out or _default_name(source)
    report = None if no_report else report or out.with_suffix(".html")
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


def _default_name(source: str) -> Path:
    """In the current folder, after the table."""
    stem = Path(Path(source).name.removesuffix(".gz")).stem
    return Path(f"{'model' if re.fullmatch(r'[-.]*|.*[*?].*', stem) else stem}.glassfit")
