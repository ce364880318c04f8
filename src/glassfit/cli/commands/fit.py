"""`glassfit fit`: from a table to a saved model and its report."""

from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer

from glassfit.cli import flags, output
from glassfit.cli.flags import option
from glassfit.cli.reading import with_read_options
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.files import refuse_overwrite
from glassfit.core.ownership import unasked
from glassfit.tables.options import ReadOptions
from glassfit.workflows.fit.options import FitOptions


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
    pretrained: Annotated[
        bool, typer.Option("--pretrained", help="For pictures: build on a published network.")
    ] = False,
    gallery: Annotated[
        bool, typer.Option("--gallery", help="For pictures: show the worst mistakes in the report.")
    ] = False,
    reading: ReadOptions,
    **options: Any,
) -> None:
    """Choose a model for a table, and save it with a report.

    TABLE may instead be a folder with a subfolder of pictures for each class, and no --target.
    """
    from glassfit.workflows.fit.workers import start_workers

    if options["target"] and not (options["scheduler"] or options["like"]):
        start_workers()
    from glassfit import api

    out = out or unasked(Path(f"{flags.stem(source, 'model')}.glassfit"), "--out")
    report = flags.report_path(report, no_report, out)
    model: api.Model | api.PictureModel
    switches = {"pretrained": pretrained, "gallery": gallery}
    if options["target"] is None and options["like"] is None:
        from glassfit.workflows.pictures.folders import picture_files

        refuse_overwrite([out, report], picture_files(source, options["test"]))
        model = api.fit(source, **switches, **_given(options | vars(reading)))
    elif given := [name for name in switches if switches[name]]:
        raise GlassfitError(f"--{given[0]} is for a folder of pictures, which takes no --target.")
    else:
        output.refuse_overwrite(
            [out, report, options["out_of_fold"]], [source, options["test"], options["like"]]
        )
        model = api.fit(source, **options, **vars(reading))
    output.save_and_show(model, out, report, json)


def _given(options: dict[str, Any]) -> dict[str, Any]:
    """Keep the options that differ from their defaults, since pictures take only a few."""
    defaults = {option.name: option.default for option in fields(FitOptions)} | vars(ReadOptions())
    return {name: v for name, v in options.items() if v not in (None, defaults[name], [], {})}
