"""A column that is called a date, and holds 20240131 or a spreadsheet's 45322."""

from glassfit.tables.columns.dates import Dates
from glassfit.tables.columns.entries import Declined, Entries, Typed
from glassfit.tables.columns.numbers import Numbers
from glassfit.tables.spellings.dates import from_numbers
from glassfit.tables.table import Column


class NumberedDates(Dates):
    def accept(self, entries: Entries) -> Typed | Declined:
        named = {"date", "datetime", "datum", "fecha"} & set(entries.words.split())
        if not named or isinstance(numbers := Numbers().offer(entries), Declined):
            return Declined("it does not hold numbers under the name of a date")
        name, values = entries.name, from_numbers(numbers.values).rename(entries.name)
        if values.count() < numbers.values.count():
            return Declined("some of its numbers are no dates")
        row = values.is_not_null().arg_true()[0]
        message = (
            f'"{name}" is read as dates: {entries.cells[row]} is {values[row]:%Y-%m-%d}. '
            f'To keep the numbers, give --kind "{name}=number".'
        )
        column = Column(name, "date", missing=entries.gaps)
        return Typed(column, values).noting("numbers_as_dates", message)
