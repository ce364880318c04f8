"""Tell ids, codes and free text from data. In doubt a column is data: a year is never an id."""

import re

import polars as pl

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


def is_zero_padded(cells: pl.Series) -> bool:
    """Codes such as 007, but not the months 01 to 12, and nothing named like a measurement."""
    if cells.dtype != pl.String or _MEASURE_WORD.search(words(cells.name)):
        return False
    return cells.str.contains(r"^\s*0[0-9]{2,}\s*$").any()


def kind_of_numbers(
    cells: pl.Series, values: pl.Series, place: int, width: int, unnamed: bool
) -> Kind:
    """Whole numbers are labels only if their name, their zeros or their counting the rows says so."""
    if not all((part == part.floor()).all() for part in (values.head(100), values)):
        return "number"
    count = values.count()
    if _names_an_id(cells.name) or is_zero_padded(cells):
        distinct = cells.filter(values.is_not_null()).n_unique()  # floats lose a long id's digits
        return "id" if distinct >= max(2, _NEARLY_ALL * count) else "category"
    counter_name = _COUNTER_NAME.fullmatch(words(cells.name))
    if not (counter_name or place == 0) or values.drop_nulls().n_unique() < max(3, len(values)):
        return "number"
    if unnamed and place == 0:  # the row names of R or pandas, perhaps of some rows only
        return "number" if values.is_between(1500, 2200).all() else "id"
    counts_rows = any(values.is_between(first, first + count - 1).all() for first in (0, 1))
    unclaimed = count >= 100 and width >= 5 and not _MEASURE_WORD.search(words(cells.name))
    return "id" if counts_rows and (counter_name or unclaimed) else "number"


def kind_of_words(name: str, spellings: pl.Series, count: int) -> Kind:
    """Text that hardly repeats cannot be learned from as categories."""
    distinct = len(spellings)
    all_differ = distinct >= _NEARLY_ALL * count
    if all_differ and distinct >= 2 and _names_an_id(name):
        return "id"
    if not (all_differ and count >= 10) and distinct <= max(50, count / 2):
        return "category"
    if 2 * spellings.str.contains(" ", literal=True).sum() > distinct:
        return "text"
    return "id" if all_differ else "category"
