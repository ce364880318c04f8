"""`glassfit cluster`: find the groups in a table."""

from typing import Annotated

import typer

from glassfit.cli import exploring, flags, output
from glassfit.cli.reading import with_read_options
from glassfit.tables.options import ReadOptions


@with_read_options
def cluster(
    source: flags.Source,
    clusters: Annotated[
        int | None,
        typer.Option(metavar="N", help="How many; by default as many as gaps keep apart."),
    ] = None,
    out: flags.Out = None,
    report: flags.Report = None,
    no_report: flags.NoReport = False,
    json: output.Json = False,
    features: flags.Features = None,
    drop: flags.Drop = None,
    prefix: flags.Prefix = "",
    seed: flags.Seed = 0,
    *,
    reading: ReadOptions,
) -> None:
    """Find a table's clusters, and say what marks each.

    The rows go to TABLE-clusters.csv unless --out names a file.
    """
    from glassfit.explore.clusters import find_clusters
    from glassfit.report import clusters as view

    files = exploring.Files.checked(source, "-clusters.csv", out, report, no_report)
    space = exploring.read_space(source, reading, features, drop)
    exploring.deliver(find_clusters(space, clusters, seed), view, files, prefix, json)
