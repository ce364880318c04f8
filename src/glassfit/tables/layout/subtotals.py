"""Rows inside a table that sum up a group, such as `North,Subtotal,…`."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from glassfit.numerics.arrays import Array, Floats, Ints
from glassfit.tables.cells import Cells
from glassfit.tables.layout.footer import TOTAL_WORD, figures

_LABEL = rf"(?i)^\W*{TOTAL_WORD}\b|\b{TOTAL_WORD}\W*$|^\W*(all|average|mean)\W*$"
_SURE_LABEL = r"(?i)\bsub[- ]?total|zwischensumme|sous-total|小[计計]"
_MOST_COLUMNS = 8


def without_subtotals(cells: Cells, valued: Sequence[int]) -> Cells:
    """Total is also a company, so the figures must bear the label out in most such rows."""
    labels = _labels(cells.frame, valued)
    if labels is None:
        return cells
    rows, height = labels.is_not_null().arg_true().to_numpy().astype(np.int64), len(labels)
    sure = labels.drop_nulls().str.contains(_SURE_LABEL).to_numpy()
    inside = (rows > 0) & (rows < height - 2)
    if not (inside.any() or sure.any()):
        return cells  # the table's own totals
    places = [place for place in valued if place < cells.frame.width][-2 * _MOST_COLUMNS :]
    columns = [figures(cells.frame[:, place]).to_numpy() for place in places]
    ending = np.concatenate([[0], rows[:-1] + 1]), rows
    opening = rows + 1, np.concatenate([rows[1:], [height]])
    borne, (starts, stops) = max(
        ((_borne_out(columns, rows, *groups), groups) for groups in (ending, opening)),
        key=lambda found: found[0].sum(),
    )
    sizes = stops - starts
    if not (2 * (borne & (sizes > 1)).sum() >= max(1, (sizes > 1).sum())):
        borne[:] = False
    else:  # a total of subtotals has no rows of its own, and a chunk may start within a group
        text = labels.drop_nulls()
        borne |= (sizes == 0) | text.is_in(text.filter(borne).implode()).to_numpy()
    lines = cells.lines.gather(rows[borne | (sure & (4 * len(rows) <= 2 * height) & _few(sizes))])
    return cells.leaving_out(lines, "totals_row", ": totals of groups of rows")


def _few(sizes: Ints) -> bool:
    """Whether the labelled rows stand apart, as subtotals do and a category's rows don't."""
    return bool((sizes > 0).all())


def _labels(frame: pl.DataFrame, valued: Sequence[int]) -> pl.Series | None:
    """Each row's first cell that speaks of a total, if any row has one."""
    places = [place for place in range(frame.width) if place == 0 or place not in valued]
    text = [frame[:, place] for place in places[:_MOST_COLUMNS] if frame.dtypes[place] == pl.String]
    found = [
        pl.when(column.str.contains(_LABEL)).then(column)
        for column in text
        if column.str.contains(rf"(?i){TOTAL_WORD}|all|average|mean").any()
    ]
    labels = pl.select(pl.coalesce(found)).to_series() if found else None
    return labels if labels is not None and labels.count() else None


def _borne_out(columns: list[Floats], rows: Ints, starts: Ints, stops: Ints) -> Array:
    """Which rows hold the sum or the mean of their group, in at least half of their figures."""
    agreeing, given = np.zeros(len(rows)), np.zeros(len(rows))
    for values in columns:
        sums, counts = (
            (running := np.concatenate([[0], np.cumsum(part)]))[stops] - running[starts]
            for part in (np.nan_to_num(values), ~np.isnan(values))
        )
        own = values[rows]
        misses = np.minimum(abs(own - sums), abs(own - sums / np.maximum(counts, 1)))
        agreeing += (misses <= 0.002 * abs(own)) & (own != 0)
        given += np.nan_to_num(own) != 0
    return np.asarray((agreeing > 0) & (2 * agreeing >= given))
