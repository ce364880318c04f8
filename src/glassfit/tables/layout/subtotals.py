"""Rows inside a table that sum up a group, such as `North,Subtotal,…`."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from glassfit.numerics.arrays import Array, Floats, Ints
from glassfit.tables.cells import Cells
from glassfit.tables.layout.footer import TOTAL_WORD, figures

_MEAN = r"(?i)\b(average|avg|mean)\W*$"
_LABEL = rf"(?i)^\W*{TOTAL_WORD}\b|\b{TOTAL_WORD}\W*$|^\W*all\b.{{0,20}}$|{_MEAN}"
_HINT = r"(?i)tota|sum|gesamt|all|av[eg]|mean|итого|всего|[计計]"  # far quicker to look for
_SURE_LABEL = r"(?i)\bsub[- ]?total|zwischensumme|sous-total|小[计計]"
_MOST_COLUMNS = 8
_TRIED_FIRST = 10  # of the rows that are marked only by a blank


def without_subtotals(cells: Cells, valued: Sequence[int]) -> Cells:
    """Total is also a company, so the figures must bear the label out in most such rows."""
    frame = cells.frame
    numbers = [place for place in valued if place < frame.width][: 2 * _MOST_COLUMNS]
    places = [p for p, kind in enumerate(frame.dtypes) if kind == pl.String]
    text = [frame[:, place] for place in places if place == 0 or place not in valued]
    for labels in _labellings(text[:_MOST_COLUMNS]) if frame.height else ():
        if not labels[1:-2].count():  # the table's own totals are at its ends
            continue
        rows, labels = labels.is_not_null().arg_true().to_numpy().astype(int), labels.drop_nulls()
        first = labels[:_TRIED_FIRST], rows[:_TRIED_FIRST]
        if not labels[0] and not _summing(*first, frame[: first[1][-1] + 1, numbers]).any():
            continue
        found, sure = _summing(labels, rows, frame[:, numbers]), labels.str.contains(_SURE_LABEL)
        if (np.diff(rows[sure]) > 1).all():  # as a category's rows would not
            found = found | sure.to_numpy()
        if found.any():
            lines = cells.lines.gather(rows[found])
            return cells.leaving_out(lines, "totals_row", ": totals of groups")
    return cells


def _labellings(text: list[pl.Series]) -> Iterator[pl.Series]:
    """Each row's first cell that speaks of a total; then "" where labels are blank."""
    found = [pl.when(column.str.contains(_LABEL)).then(column) for column in text if _hints(column)]
    if found:
        yield pl.select(pl.coalesce(found)).to_series()
    blanks = [pl.lit(column).is_null() for column in text if column.has_nulls()]
    for blank in [pl.all_horizontal(blanks), *blanks] if len(blanks) > 1 else blanks:
        yield pl.select(pl.when(blank).then(pl.lit(""))).to_series()


def _hints(column: pl.Series) -> bool:
    repeats = column.head(1000).n_unique() < 950
    return (column.unique() if repeats else column).str.contains(_HINT).any()


def _summing(labels: pl.Series, rows: Ints, numbers: pl.DataFrame) -> Array:
    """Which of these rows sum up the rows since the last one, or those until the next."""
    if not (columns := [figures(column).to_numpy() for column in numbers]):
        return np.zeros(len(rows), dtype=bool)
    ending = np.concatenate([[0], rows[:-1] + 1]), rows
    opening = rows + 1, np.concatenate([rows[1:], [len(columns[0])]])
    means = labels.str.contains(_MEAN).to_numpy()
    borne, sizes = max(
        ((_borne_out(columns, rows, means, *g), g[1] - g[0]) for g in (ending, opening)),
        key=lambda found: found[0].sum(),
    )
    fewest = 2 if means.all() or (labels == "").all() else 1
    if borne.sum() < max(fewest, 0.6 * (sizes > 1).sum()):
        return np.zeros(len(rows), dtype=bool)
    # A total of subtotals has no rows of its own, and a chunk may start within a group.
    alike = labels.is_in(labels.filter(borne).implode()) & (labels != "")
    return np.asarray(borne | (sizes < 2) | alike.to_numpy())


def _borne_out(columns: list[Floats], rows: Ints, means: Array, starts: Ints, stops: Ints) -> Array:
    """Which rows agree with their group in half of their figures. A repeated year says nothing."""
    agreeing, telling = np.zeros(len(rows)), np.zeros(len(rows))
    for values in map(np.nan_to_num, columns):
        sums, counts = (
            (running := np.concatenate([[0], np.cumsum(part)]))[stops] - running[starts]
            for part in (values, values != 0)
        )
        own, mean = values[rows], sums / np.maximum(stops - starts, 1)
        is_mean = abs(own - mean) < 0.02 * values.std()
        is_sum = abs(own - sums) <= 0.002 * abs(own)
        agrees = np.where(means, is_mean, is_sum) & (counts > 1) & (own != 0)
        agreeing += agrees
        telling += agrees | ((own != 0) & (means | (abs(own - mean) > 0.002 * abs(own))))
    return np.asarray((agreeing > 0) & (2 * agreeing >= telling + means))
