"""Months as a spreadsheet shows them, Jan-15 or 15-Jan, where they are not days without a year."""

from dataclasses import replace

import polars as pl

from glassfit.tables.columns.entries import Declined, Entries, Typed
from glassfit.tables.columns.temporal import centuries
from glassfit.tables.columns.temporal.dates import Dates
from glassfit.tables.spellings import dates
from glassfit.tables.table import Column

_SHAPE = r"^(?:([A-Za-z]{3,9})\.?[-/ ]?['’]?([0-9]{2})|([0-9]{1,2})[-/ ]([A-Za-z]{3,9}))$"


class MonthsWithYears(Dates):
    def accept(self, entries: Entries) -> Typed | Declined:
        if entries.are_plain_numbers or not entries.mostly_match(_SHAPE, scales=False):
            return Declined("too few of its cells are written as Jan-15")
        months = _months(entries.text)
        if not entries.mostly(months.is_not_null(), scales=False) or _are_days(months):
            return Declined("its cells are not months, or may be days without a year")
        return self.read(entries, None)

    def owns(self, column: Column) -> bool:
        return column.meaning == "months"

    def read(self, entries: Entries, settled: Column | None) -> Typed:
        months = _months(entries.text)
        values, last_year = centuries.placed(entries, months, months.is_not_null(), settled)
        if values.has_nulls():
            found = dates.read(entries.text, utc=False)
            values = values.fill_null(found.under[dates.DAY_FIRST].set(found.ambiguous, None))
        typed = entries.typed("date", values, last_year=last_year)
        return typed._replace(column=settled or replace(typed.column, meaning="months"))


def _months(text: pl.Series) -> pl.Series:
    spelled = text.str.to_lowercase().str.replace(_SHAPE, "1/${1}${4}/${2}${3}")
    spelled = spelled.str.replace("/sept/", "/sep/").str.replace(r"/(\d)$", "/0$1")
    return dates.with_format(spelled, "%d/%B/%y").set(
        ~text.str.contains(_SHAPE).fill_null(True), None
    )


def _are_days(months: pl.Series) -> bool:
    """The right reading leaves the fewer holes in the calendar."""
    distinct = months.drop_nulls().unique()
    month, number = distinct.dt.month().cast(pl.Int32), distinct.dt.year() % 100
    if not number.is_between(1, 31).all():
        return False
    as_months, as_days = (12 * number + month).to_numpy(), (30.4 * month + number).to_numpy()
    return bool(1.1 * (as_months.max() - as_months.min()) >= as_days.max() - as_days.min())
