"""What a column of numbers or dates holds for a blank, and the units that it counts in."""

import polars as pl

from glassfit.tables import percents
from glassfit.tables.spellings import dates
from glassfit.tables.spellings.numbers import loosely
from glassfit.tables.table import Column


def is_clocked(column: Column) -> bool:
    """Whether it counts hours that were written like 18:30, as durations or as times of day."""
    # Times of day have no `largest`, which numbers with the word "hours" beside them have.
    return column.meaning == "duration" or (column.units == ("hours",) and column.largest is None)


def measured(column: Column) -> str:
    """How a program is to give its values, in words that can follow "a number" or "a date"."""
    if column.kind == "date":
        return "in UTC" if column.clock == "utc" else "by the clock as it is written"
    if column.units == percents.PERCENT:
        bound = percents.fractions_below(column)
        fractions = f" (a bare number of size under {bound:g} is a fraction)" if bound else ""
        return f"in percent, as 25 for 25%{fractions}"
    return f"in {' or '.join(column.units)}" if column.units else ""


def missing_values(column: Column) -> list[float]:
    """The fit's `--missing` codes. A date, such as 9999-12-31, is in seconds since 1970."""
    codes, utc = pl.Series(column.missing, dtype=pl.String), column.clock == "utc"
    if codes.is_empty():
        return []
    if column.kind == "number":
        return loosely(codes).drop_nulls().unique(maintain_order=True).to_list()
    order = dates.order_of(column.date_format) or dates.DAY_FIRST
    instants = dates.read(codes, utc=utc).under[order]
    if column.date_format:
        instants = dates.with_format(codes, column.date_format, utc=utc).fill_null(instants)
    return instants.dt.epoch("s").cast(pl.Float64).drop_nulls().unique().sort().to_list()
