"""A column that is called a date, and holds 20240131 or a spreadsheet's 45322."""

import polars as pl

from glassfit.core.remedies import option
from glassfit.tables.columns.entries import Declined, Entries, Typed
from glassfit.tables.columns.numeric.numbers import Numbers
from glassfit.tables.columns.temporal.dates import Dates
from glassfit.tables.spellings.dates import from_numbers
from glassfit.tables.table import Clock, Column


class NumberedDates(Dates):
    def accept(self, entries: Entries) -> Typed | Declined:
        named = {"date", "datetime", "datum", "fecha", "dob"} & set(entries.words.split())
        is_day = entries.words == "day"  # which may also count days
        if not (named or is_day) or isinstance(numbers := Numbers().offer(entries), Declined):
            return Declined("it does not hold numbers under the name of a date")
        values = from_numbers(numbers.values)
        recent = named or values.dt.year().is_between(1990, 2050).all()
        if not recent or values.count() < numbers.values.count():
            return Declined("some of its numbers are no dates")
        return as_dates(entries, values, numbers, "plain")


def as_dates(entries: Entries, values: pl.Series, numbers: Typed, clock: Clock) -> Typed:
    name, row = entries.name, values.is_not_null().arg_true()[0]
    message = (
        f'"{name}" is read as dates: {entries.cells[row]} is {values[row]:%Y-%m-%d}. To keep the '
        f"numbers, give {option.kinds({name: 'number'})}."
    )
    column = Column(name, "date", missing=numbers.column.missing, clock=clock)
    return Typed(column, values.rename(name)).noting("numbers_as_dates", message)
