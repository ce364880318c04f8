"""`inspect` and `read_table`: how a table is read."""

from typing import TYPE_CHECKING, Any

import polars as pl

from glassfit.api.result import Result, ResultView
from glassfit.core.diagnostics import Finding, warn
from glassfit.tables import reader
from glassfit.tables.formats.sources import Source
from glassfit.tables.options import read_options
from glassfit.tables.table import Table
from glassfit.workflows.fit.options import FitOptions

if TYPE_CHECKING:
    from glassfit.workflows.explore.inspection import Inspection


class InspectedTable(Result["Inspection"]):
    """What `inspect` returns."""

    def _view(self) -> "ResultView[Inspection]":
        from glassfit.present.report import inspection

        return inspection

    @property
    def table(self) -> Table:
        """The typed columns: of all the rows, or of a sample if the file is large."""
        return self._found.table

    @property
    def n_rows(self) -> int:
        return self._found.rows

    def describe(self, column: str) -> tuple[str, ...]:
        """Return the cells of this column's line in the summary."""
        from glassfit.present.report.inspection import column_line

        return tuple(column_line(self._found, column))

    def check_fit(self, **options: Any) -> list[Finding]:
        """Return what `fit` would find with these options: leaks, ids and rows it cannot use."""
        from glassfit.workflows.fit.foresight import foreseen

        return foreseen(self.table, FitOptions(**options))


def inspect(table: Source, **reading: Any) -> InspectedTable:
    """Show how each column of a table is read.

    Parameters
    ----------
    table, **reading
        As for `read_table`.

    Returns
    -------
    Result
        With `result` and `findings`.

    Examples
    --------
    >>> import glassfit
    >>> glassfit.inspect({"price": ["$5", "$7", ""]}).result["columns"]
    [{'name': 'price', 'kind': 'number', 'missing': 1, 'mean': 6.0}]
    """
    from glassfit.workflows.explore.inspection import inspect_table

    return InspectedTable(inspect_table(table, read_options(reading)))


def read_table(table: Source, **reading: Any) -> pl.DataFrame:
    """Read a table as every command does. What the reader noticed comes as warnings.

    Parameters
    ----------
    table : path, database's URL, frame, dict of columns or list of rows
    **reading
        `sheet`, `separator`, `decimal`, `encoding`, `header_row`, `no_header`, `missing`,
        `date_format`, `kinds` and `query`, which docs/tables.md describes.

    Returns
    -------
    polars.DataFrame
        Numbers as floats, dates as datetimes, and the rest as text.

    Examples
    --------
    >>> import glassfit
    >>> glassfit.read_table({"share": ["5%", "n/a", "12%"]})["share"].to_list()
    [5.0, None, 12.0]
    """
    result = reader.read(table, read_options(reading))
    for finding in result.findings:
        warn(finding.message)
    return result.frame
