"""Words and whole numbers that name things. In doubt a column is data: a year is never an id."""

import re
from dataclasses import replace

import polars as pl

from glassfit.core.remedies import option
from glassfit.tables.columns.categories import Categories
from glassfit.tables.columns.converter import TextConverter
from glassfit.tables.columns.entries import Declined, Entries, Typed
from glassfit.tables.columns.free_text import FreeText, hardly_repeat
from glassfit.tables.columns.numeric.numbers import Numbers
from glassfit.tables.columns.temporal.clock_times import ClockTimes
from glassfit.tables.options import Kind
from glassfit.tables.table import Column

_THINGS = (
    "account|booking|card|case|claim|client|contract|cust|customer|employee|invoice|item|loan|"
    "member|order|passenger|patient|person|phone|policy|product|record|ref|respondent|row|sample|"
    "serial|store|student|subject|ticket|transaction|user"
)
_ID_NAME = (
    rf"(.* )?(id|uuid|guid|identifier|zip|(zip|post|postal) ?code)( ?\d*| no| number)|id .*"
    rf"|(.* )?({_THINGS}) ?(id|no|nr|num|number|code|key)|unnamed 0|row ?names?|phone|sku"
)
_COUNTER_NAME = r"|index|idx|row|no|nr|n°|s no|sr no|sl no|number|obs|record|serial|key"
_MEASURE_WORD = (
    r"\b(year|yr|quarter|month|week|day|date|hour|minute|min|second|sec|time|period|step|epoch|"
    r"age|size|dose|depth|distance|height|length|level|temp|temperature|weight|"
    r"[a-z]|[ck]m|mm|kg|ms)s?(\b|\d)"
)
_EXACT_INTEGERS = 2**53


class Ids(TextConverter):
    kind = "id"

    def accept(self, entries: Entries) -> Typed | Declined:
        rows = entries.labelled_rows
        if entries.kept or not hardly_repeat(entries.labels.count(), rows):
            return Declined("its cells repeat, or it is wanted as categories")
        named = _names_an_id(entries.words) or entries.are_row_names
        if not named and (rows < 10 or isinstance(FreeText().offer(entries), Typed)):
            return Declined("it is not named as an id, and its cells are few or are phrases")
        return self.read(entries, None)


class NumberedCodes(Numbers):
    """Whole numbers that are ids or categories."""

    def accept(self, entries: Entries) -> Typed | Declined:
        numbers = Numbers().offer(entries)
        if isinstance(numbers, Declined):
            numbers = ClockTimes().offer(entries)
        if isinstance(numbers, Declined) or (kind := _kind(entries, numbers)) == "number":
            return Declined("it holds no whole numbers that are named, padded or counted as codes")
        name, missing = entries.name, numbers.column.missing
        entries = replace(entries, more_codes=missing)
        if kind == "id":
            return Typed(Column(name, "id", missing=missing), entries.row_text)
        labels = Categories().accept(entries)
        if entries.kept:
            return labels
        message = (
            f'"{name}" looks like codes, so it is read as categories. For amounts, give '
            f"{option.kinds({name: 'number'})}."
        )
        return Typed(labels.column, labels.values).noting("numbers_as_codes", message)

    def owns(self, column: Column) -> bool:
        return False  # once settled, codes are ids or categories like any other


def _names_an_id(words: str) -> bool:
    return bool(re.fullmatch(_ID_NAME, words)) and "year" not in words.split()


def _kind(entries: Entries, numbers: Typed) -> Kind:
    """Whole numbers are labels only by their name, their leading zeros, or counting the rows."""
    values = numbers.values
    if any(end % 1 for end in numbers.column.span or ()):
        return "number"
    padded = _is_zero_padded(entries)
    are_codes = padded or _names_an_id(entries.words)
    if not (are_codes or _counts_rows(entries, values)):
        return "number"
    if not entries.are_digits and (values.floor() < values).any():
        return "number"
    if are_codes:
        distinct = values.count() if _rises(values) else entries.cells.drop_nulls().n_unique()
        if not hardly_repeat(distinct, values.count()):
            return "category"
    if not entries.kept:
        return "id"
    return "category" if padded or (numbers.column.largest or 0) >= _EXACT_INTEGERS else "number"


def _is_zero_padded(entries: Entries) -> bool:
    """Codes such as 007, but not the months 01 to 12, and nothing named like a measurement."""
    if entries.cells.dtype != pl.String or re.search(_MEASURE_WORD, entries.words):
        return False
    cells = entries.cells
    suspects = cells.filter(cells.str.starts_with("0") | cells.str.starts_with(" "))
    return suspects.str.contains(r"^ *0[0-9]{2,} *$").any()


def _counts_rows(entries: Entries, values: pl.Series) -> bool:
    """By its name; or as the first of several columns, if its name claims no measurement."""
    if entries.are_row_names:  # perhaps of some rows only
        return _all_differ(values) and not values.is_between(1500, 2200).all()
    name, table = entries.words, entries.context.cells.frame
    leads = table.height >= 100 and table.width >= 5 and table.to_series().name == entries.name
    if not (re.fullmatch(_COUNTER_NAME, name) or (leads and not re.search(_MEASURE_WORD, name))):
        return False
    in_range = any(values.is_between(first, first + len(values) - 1).all() for first in (0, 1))
    return in_range and _all_differ(values)


def _all_differ(values: pl.Series) -> bool:
    complete = values.count() == len(values) >= 3
    return complete and (_rises(values) or values.n_unique() == len(values))


def _rises(values: pl.Series) -> bool:
    """Most ids do, which is much quicker to see than that they all differ."""
    given = values.drop_nulls().rechunk()
    return (given[1:] > given[:-1]).all()
