"""`glassfit inspect`: show how each column of a table is read."""

from glassfit.cli import flags, output
from glassfit.cli.reading import with_read_options
from glassfit.tables.options import ReadOptions


@with_read_options
def inspect(source: flags.Source, json: output.Json = False, *, reading: ReadOptions) -> None:
    """Show how each column of a table is read."""
    from glassfit import api

    output.show(api.inspect(source, **vars(reading)), json)
