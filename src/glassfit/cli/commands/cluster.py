"""`glassfit cluster`: find the groups in a table."""

from typing import Annotated, Any, Literal

import typer

from glassfit.cli import exploring, flags, output
from glassfit.cli.reading import with_read_options
from glassfit.tables.options import ReadOptions


@with_read_options
def cluster(
    source: flags.Source,
    clusters: Annotated[
        int | None,
        typer.Option(metavar="N", help="How many; by default as many as the method finds."),
    ] = None,
    method: Annotated[
        Literal["auto", "gaps", "kmeans", "mixture"],
        typer.Option(help="By default, the groups that gaps or dips in density keep apart."),
    ] = "auto",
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
    """Find a table's clusters, and give a rule for each.

    The rows go to TABLE-clusters.csv unless --out names a file.
    """
    from glassfit import api

    files = exploring.Files.checked(source, "-clusters.csv", out, report, no_report, save)
    chosen: dict[str, Any] = {"features": features, "drop": drop, "seed": seed, **vars(reading)}
    found = api.cluster(
        source, clusters=clusters, method=method, prefix=prefix, keep_codes=keep_codes, **chosen
    )
    files.deliver(found, json, found.save)
