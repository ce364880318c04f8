"""Spellings that differ in case alone, yet are different things, as the classes A and a can be."""

from itertools import combinations

import polars as pl

from glassfit.tables.columns.entries import Entries
from glassfit.tables.spellings import levels

_FEWEST_ROWS = 8
_MOST_COMPARED = 50
_STANDARD_ERRORS = 4.5


def told_apart(entries: Entries) -> list[str]:
    """The common spellings whose rows differ, in another column, from those of a twin.

    Only a column that was asked for by name, or a short code, is given that benefit of the doubt.
    """
    text = entries.labels
    if levels.is_yes_or_no(text):
        return []
    common = text.filter((entries.counts >= _FEWEST_ROWS) & text.is_not_null()).unique().sort()
    common = common if entries.kept else common.filter(common.str.len_chars() <= 2)
    twins = common.filter(common.str.to_lowercase().is_duplicated()).head(_MOST_COMPARED)
    pairs = [(a, b) for a, b in combinations(twins, 2) if a.lower() == b.lower()]
    return sorted({spelling for pair in pairs if _differ(entries, *pair) for spelling in pair})


def _differ(entries: Entries, one: str, twin: str) -> bool:
    rows = entries.row_text
    groups = [(rows == spelling).arg_true().head(5000) for spelling in (one, twin)]
    others = [column for column in entries.context.cells.frame if column.name != entries.cells.name]
    return any(
        _means_differ(values.gather(groups[0]), values.gather(groups[1]))
        for column in others[:_MOST_COMPARED]
        for values in _measures(entries, column)
    )


def _measures(entries: Entries, column: pl.Series) -> list[pl.Series]:
    """A column's numbers, or an indicator of each of a few labels, whatever their case."""
    values = entries.context.floats.get(column.name)
    if values is not None and 2 * values.count() > len(values):
        counts_rows = (values.diff() > 0).all()  # it would tell two pasted files apart
        return [] if counts_rows else [values]
    if column.dtype != pl.String or column.n_unique() > 20:
        return []
    labels = column.str.to_lowercase()
    return [(labels == label).cast(pl.Float64) for label in labels.drop_nulls().unique()]


def _means_differ(one: pl.Series, other: pl.Series) -> bool:
    a, b = pl.lit(one), pl.lit(other)
    error = (a.var() / a.count() + b.var() / b.count()).sqrt()
    gap = (a.mean() - b.mean()).abs()
    return bool(pl.select(gap.is_finite() & (gap > _STANDARD_ERRORS * error)).item())
