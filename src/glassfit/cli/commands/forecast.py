"""`glassfit forecast`: a series' next values, from its past ones."""

from typing import Annotated, Any

import typer

from glassfit.cli import exploring, flags, output
from glassfit.cli.flags import option
from glassfit.cli.reading import with_read_options
from glassfit.tables.options import ReadOptions


@with_read_options
def forecast(
    source: flags.Source,
    target: Annotated[str, option("COL", "The numbers to forecast.")],
    time: Annotated[str, option("COL", "Their dates, periods or years, or YEAR,MONTH.")],
    horizon: Annotated[int, option("N", "How many steps ahead: months, if the rows are months.")],
    by: Annotated[str | None, option("COL", "Forecast each of its values, and the total.")] = None,
    future: Annotated[
        str | None, option("TABLE", "The horizon's rows, with columns that are known ahead.")
    ] = None,
    interval: Annotated[
        float, typer.Option(metavar="SHARE", help="How often lower to upper should hold the value.")
    ] = 0.9,
    out: flags.Out = None,
    report: flags.Report = None,
    no_report: flags.NoReport = False,
    json: output.Json = False,
    *,
    holidays: Annotated[
        str | None, option("COUNTRY", "Learn what its holidays do: a code such as US or DE-BY.")
    ] = None,
    scheduler: Annotated[
        str | None, option("ADDRESS", "Forecast the series on this Dask cluster.")
    ] = None,
    reading: ReadOptions,
) -> None:
    """Forecast a series, and test the forecast on its past.

    The rows go to TABLE-forecast.csv unless --out names a file.
    """
    from glassfit import api

    files = exploring.Files.checked(source, "-forecast.csv", out, report, no_report)
    output.refuse_overwrite([files.out, files.report], [future])
    asked: dict[str, Any] = {"by": by, "future": future, "interval": interval, **vars(reading)}
    asked |= {"holidays": holidays, "scheduler": scheduler}
    files.deliver(api.forecast(source, target, time, horizon, **asked), json)
