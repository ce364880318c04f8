"""Whether cells list options, as `bus; car` does. The reader and the learners both ask here."""

import polars as pl

from glassfit.tables.cells import has_any
from glassfit.tables.distinct import distinct

MOST_OPTIONS = 100  # with more, a list of phrases is better read word by word
_SEPARATORS = ";|,"
_MOST_CELLS = 20_000
_MOST_NUMBERED = 12


def separator_of(cells: pl.Series) -> str:
    """What stands between options, if the cells are choices from a list that they share."""
    if not has_any(cells, f"[{_SEPARATORS}]"):
        return ""
    spellings = distinct(cells).cells
    for mark in _SEPARATORS:
        if 10 * spellings.str.contains(mark, literal=True).sum() >= len(spellings):
            lists = split(spellings, mark)
            if (lists.list.len() > 1).sum() > 1 and (_combine(lists) or _are_ticks(lists)):
                return mark
    return ""


def split(cells: pl.Series, separator: str) -> pl.Series:
    """The options in each cell, or in a sample of many that doesn't depend on their order."""
    sample = cells.filter(cells.hash() % (len(cells) // _MOST_CELLS + 1) == 0)
    lists = sample.str.to_lowercase().str.split(separator)
    return lists.list.eval(pl.element().str.strip_chars().replace("", None)).list.drop_nulls()


def count_options(lists: pl.Series) -> int:
    return lists.explode().drop_nulls().n_unique()


def _combine(lists: pl.Series) -> bool:
    """Options recur, and in any place. In "Austin, TX" what comes first never comes later."""
    lists = lists.list.unique(maintain_order=True)
    later = lists.list.slice(1).explode().drop_nulls()
    anywhere = 10 * lists.list.first().is_in(later.implode()).sum() >= len(lists)
    return anywhere and 1.5 * count_options(lists) <= lists.list.len().sum()


def _are_ticks(lists: pl.Series) -> bool:
    """A form lists the numbers of its few ticked boxes in order: 2,5 and never 5,2."""
    if count_options(lists) > _MOST_NUMBERED:
        return False
    if not lists.explode().str.contains(r"^[1-9]?[0-9]$").all():
        return False
    numbers = lists.cast(pl.List(pl.Int64))
    return (numbers.list.unique().list.sort() == numbers).all()
