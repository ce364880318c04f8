"""`forecast`: a series' next values, from its past ones."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import polars as pl

from glassfit.api.result import Reported, ReportView
from glassfit.core.files import PathLike, refuse_overwrite
from glassfit.tables.formats.sources import Source, files_of
from glassfit.tables.options import read_options

if TYPE_CHECKING:
    from glassfit.workflows.forecast.workflow import Forecasts


class Forecast(Reported["Forecasts"]):
    """What `forecast` returns. `table` has the time, any `by` column, forecast, lower and upper."""

    def _view(self) -> "ReportView[Forecasts]":
        from glassfit.present.report.forecast import view

        return view

    @property
    def table(self) -> pl.DataFrame:
        return self._found.table

    @property
    def total(self) -> pl.DataFrame | None:
        """With `by`, the time, forecast, lower and upper of the series' sum, if they have one."""
        return self._found.total_table

    def write(self, path: PathLike) -> None:
        """Write `table` as .csv, .tsv, .parquet or .xlsx."""
        refuse_overwrite([path], self._inputs)
        self._found.write(path)


def forecast(
    table: Source,
    target: str,
    time: str | Sequence[str],
    horizon: int,
    *,
    by: str | None = None,
    future: Source | None = None,
    holidays: str | None = None,
    interval: float = 0.9,
    scheduler: str | None = None,
    **reading: Any,
) -> Forecast:
    """Forecast a series, or one for each value of `by`, and test the forecast on its past.

    Parameters
    ----------
    table, **reading
        As for `read_table`.
    target : str
        The column with the numbers.
    time : str or list of str
        The column with their dates, periods or years, or several such as `"Year,Month"`.
    horizon : int
        How many steps of the table's own calendar to forecast.
    by : str, optional
        The column that tells series apart.
    future : path, frame, dict of columns or list of rows, optional
        The horizon's rows, with columns of `table` that are known ahead. No others are used.
    holidays : str, optional
        A country's code, such as `"US"` or `"DE-BY"`, whose holidays may move the series.
    interval : float
        The share of values that should fall between `lower` and `upper`.
    scheduler : str, optional
        The address of a Dask cluster, whose workers share out the series.

    Returns
    -------
    Forecast
        With `table`, `total`, `result`, `findings`, `write(path)` and `report(path)`.

    Examples
    --------
    >>> import glassfit
    >>> sales = {"year": list(range(2010, 2022)), "sales": list(range(100, 160, 5))}
    >>> glassfit.forecast(sales, "sales", "year", horizon=2).table["year", "forecast"].rows()
    [(2022, 160.0), (2023, 165.0)]
    """
    from glassfit.workflows.forecast.options import ForecastOptions
    from glassfit.workflows.forecast.workflow import forecast_table

    time = ",".join(time) if isinstance(time, list | tuple) else time
    options = ForecastOptions(target, str(time), horizon, by, future, interval, scheduler, holidays)
    return Forecast(forecast_table(table, options, read_options(reading)), files_of(table, future))
