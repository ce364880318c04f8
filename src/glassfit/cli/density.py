"""`glassfit density`: find a table's unusual rows, and take out noise."""

from typing import Annotated

import typer

from glassfit.cli import exploring, output
from glassfit.cli.reading import with_read_options
from glassfit.tables.options import ReadOptions


@with_read_options
def density(
    source: exploring.Source,
    denoise: Annotated[
        float | None,
        typer.Option(
            metavar="SIGMA", help="Restore numbers from noise of this standard deviation."
        ),
    ] = None,
    out: exploring.Out = None,
    report: exploring.Report = None,
    no_report: exploring.NoReport = False,
    json: output.Json = False,
    features: exploring.Features = None,
    drop: exploring.Drop = None,
    prefix: exploring.Prefix = "",
    seed: exploring.Seed = 0,
    *,
    reading: ReadOptions,
) -> None:
    """Add each row's log density, and list the most unusual rows.

    The rows go to TABLE-density.csv unless --out names a file.
    """
    from glassfit.explore.density import estimate_density
    from glassfit.report import density as view

    files = exploring.Files.checked(source, "-density.csv", out, report, no_report)
    space = exploring.read_space(source, reading, features, drop)
    exploring.deliver(estimate_density(space, denoise, seed), view, files, prefix, json)
