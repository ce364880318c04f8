"""The findings of a page that is about a table's own rows, without the cells that they quote."""

from collections.abc import Collection, Iterable

from glassfit.core.diagnostics import Finding
from glassfit.core.disclosure import without_cells
from glassfit.present.report.page import Block, callouts
from glassfit.tables.formats.sources import files_of
from glassfit.tables.table import Table


def shared_callouts(
    findings: Iterable[Finding], table: Table, used: Collection[str], names: Iterable[str] = ()
) -> list[Block]:
    """`used` are the columns that the page is about, and `names` what else it may quote."""
    unused, paths = table.columns.keys() - set(used), [table.name, *files_of(table.name)]
    return callouts(without_cells(findings, {*table.columns, *names}, unused, paths))
