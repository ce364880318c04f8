"""`glassfit inspect`: show how each column of a table is read."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from glassfit.cli import output
from glassfit.cli.reading import with_read_options
from glassfit.tables.options import ReadOptions

if TYPE_CHECKING:
    from glassfit.tables.table import Table


@with_read_options
def inspect(
    source: Annotated[
        str, typer.Argument(metavar="TABLE", help="A file, a folder or glob of files, or -.")
    ],
    json: output.Json = False,
    *,
    reading: ReadOptions,
) -> None:
    """Show how each column of a table is read."""
    from glassfit.tables.reader import read

    table = read(source, reading)
    columns = [_summary(table, name) for name in table.columns]
    if json:
        findings = [vars(finding) for finding in table.findings]
        output.as_json({"rows": table.frame.height, "columns": columns, "findings": findings})


def _summary(table: "Table", name: str) -> dict[str, Any]:
    return {"name": name, "kind": table.columns[name].kind}
