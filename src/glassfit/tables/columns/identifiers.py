"""Tell ids, codes and free text from data. In doubt a column is data: a year is never an id."""

import re

import polars as pl

from glassfit.tables.columns.entries import Entries
from glassfit.tables.options import Kind

_THINGS = (
    "account|booking|card|case|claim|client|contract|cust|customer|employee|invoice|item|loan|"
    "member|order|passenger|patient|person|phone|policy|product|record|ref|respondent|row|sample|"
    "serial|store|student|subject|ticket|transaction|user"
)
_ID_NAME = re.compile(
    rf"(.* )?(id|uuid|guid|identifier|zip|(zip|post|postal) ?code)( ?\d*| no| number)|id .*"
    rf"|(.* )?({_THINGS}) ?(id|no|nr|num|number|code|key)|unnamed 0|row ?names?|phone|sku"
)
_COUNTER_NAME = re.compile(r"|index|idx|row|no|nr|n°|s no|sr no|sl no|number|obs|record|serial|key")
_MEASURE_WORD = re.compile(
    r"\b(year|yr|quarter|month|week|day|date|hour|minute|min|second|sec|time|period|step|epoch|"
    r"age|size|dose|depth|distance|height|length|level|temp|temperature|weight|"
    r"[a-z]|[ck]m|mm|kg|ms)s?(\b|\d)"
)
_DATE_WORD = re.compile(r"\b(date|datetime|datum|fecha)\b")
_NEARLY_ALL = 0.9


def words(name: str) -> str:
    """`CustomerID` and `customer_id` as `customer id`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", name))).lower()


def names_a_date(name: str) -> bool:
    return bool(_DATE_WORD.search(words(name)))


def _names_an_id(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(words(name))) and not re.search(r"\byear\b", words(name))


def is_zero_padded(entries: Entries) -> bool:
    """Codes such as 007, but not the months 01 to 12, and nothing named like a measurement."""
    if entries.cells.dtype != pl.String or _MEASURE_WORD.search(words(entries.name)):
        return False
    return entries.cells.str.contains(r"^ *0[0-9]{2,} *$").any()


def kind_of_numbers(entries: Entries, values: pl.Series) -> Kind:
    """Whole numbers are labels only by their name, their leading zeros, or counting the rows."""
    if not all((part == part.floor()).all() for part in (values.head(100), values)):
        return "number"
    if _names_an_id(entries.name) or is_zero_padded(entries):
        distinct = values.count() if _rises(values) else entries.cells.drop_nulls().n_unique()
        return "id" if distinct >= max(2, _NEARLY_ALL * values.count()) else "category"
    if entries.are_row_names:  # perhaps of some rows only
        are_years = values.is_between(1500, 2200).all()
        return "id" if _all_differ(values) and not are_years else "number"
    return "id" if _may_count_rows(entries) and _counts_rows(values) else "number"


def _may_count_rows(entries: Entries) -> bool:
    """By its name; or as the first of several columns, if its name claims no measurement."""
    name, table = words(entries.name), entries.context.cells.frame
    leads = table.height >= 100 and table.width >= 5 and table.to_series().name == entries.name
    return bool(_COUNTER_NAME.fullmatch(name)) or (leads and not _MEASURE_WORD.search(name))


def _counts_rows(values: pl.Series) -> bool:
    in_range = any(values.is_between(first, first + len(values) - 1).all() for first in (0, 1))
    return in_range and _all_differ(values)


def _all_differ(values: pl.Series) -> bool:
    complete = values.count() == len(values) >= 3
    return complete and (_rises(values) or values.n_unique() == len(values))


def _rises(values: pl.Series) -> bool:
    """Most ids do, which is much quicker to see than that they all differ."""
    return (values.drop_nulls().diff() > 0).all()


def kind_of_words(entries: Entries, text: pl.Series) -> Kind:
    """Text that hardly repeats cannot be learned from as categories."""
    distinct, count = text.count(), entries.count(text.is_not_null())
    all_differ = distinct >= max(2, _NEARLY_ALL * count)
    if all_differ and (_names_an_id(entries.name) or entries.are_row_names):
        return "id"
    if not (all_differ and count >= 10) and distinct <= max(50, count / 2):
        return "category"
    if 2 * text.str.contains(" ", literal=True).sum() > distinct:
        return "text"
    return "id" if all_differ else "category"
