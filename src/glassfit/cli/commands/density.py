"""`glassfit density`: find a table's unusual rows, and take out noise."""

from typing import Annotated, Any

import typer

from glassfit.cli import exploring, flags, output
from glassfit.cli.reading import with_read_options
from glassfit.tables.options import ReadOptions


@with_read_options
def density(
    source: flags.Source,
    denoise: Annotated[
        float | None,
        typer.Option(
            metavar="SIGMA", help="Restore numbers from noise of this standard deviation."
        ),
    ] = None,
    out: flags.Out = None,
    save: exploring.Save = None,
    report: flags.Report = None,
    no_report: flags.NoReport = False,
    json: output.Json = False,
    features: flags.Features = None,
    drop: flags.Drop = None,
    prefix: flags.Prefix = "",
    seed: flags.Seed = 0,
    keep_codes: flags.KeepCodes = False,
    *,
    reading: ReadOptions,
) -> None:
    """Add each row's log density, and list the most unusual rows.

    The rows go to TABLE-density.csv unless --out names a file.
    """
    from glassfit import api

    files = exploring.Files.checked(source, "-density.csv", out, report, no_report, save)
    chosen: dict[str, Any] = {"features": features, "drop": drop, "seed": seed, **vars(reading)}
    found = api.density(source, denoise=denoise, prefix=prefix, keep_codes=keep_codes, **chosen)
    files.deliver(found, json, found.save)
