"""Rows inside a table that sum up a group, such as `North,Subtotal,…`."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np
import polars as pl

from glassfit.core.arrays import Array, Floats, Ints
from glassfit.tables.cells import Cells, has_any
from glassfit.tables.distinct import each_column
from glassfit.tables.layout.footer import TOTAL_WORD, figures

_MEAN = r"(?i)\b(average|avg|mean)\W*$"
_LABEL = rf"(?i)^\W*{TOTAL_WORD}\b|\b{TOTAL_WORD}\W*$|^\W*all\b.{{0,20}}$|{_MEAN}"
_HINT = r"(?i)tota|sum|gesamt|all|av[eg]|mean|итого|всего|[计計]"  # far quicker to look for
_SURE_LABEL = r"(?i)\bsub[- ]?total|zwischensumme|sous-total|小[计計]"
_MOST_COLUMNS = 8
_TRIED_FIRST = 10  # of the rows that are marked only by a blank
_ENDS_AS_A_TOTAL = rf"(?i)\b{TOTAL_WORD}\W*$|{_MEAN}"  # unlike All Saints and Total Wine
_LABELLED_SHARE, _BLANK_SHARE = 0.6, 0.8  # of such rows, whose figures must be sums
_FEWEST_DIGITS = 4  # in the sums of rows without a label, since 3 follows 1 and 2 in any count


def without_subtotals(cells: Cells, valued: Sequence[int]) -> Cells:
    """Total is also a company, so the figures must bear the label out in most such rows."""
    frame = cells.frame
    numbers = [place for place in valued if place < frame.width][: 2 * _MOST_COLUMNS]
    places = [p for p, kind in enumerate(frame.dtypes) if kind == pl.String]
    text = [frame[:, place] for place in places if place == 0 or place not in valued]
    for labels in _labellings(cells, text[:_MOST_COLUMNS]) if frame.height else ():
        if not labels[1:-2].count():  # the table's own totals are at its ends
            continue
        rows, labels = labels.is_not_null().arg_true().to_numpy().astype(int), labels.drop_nulls()
        first = labels[:_TRIED_FIRST], rows[:_TRIED_FIRST]
        if not labels[0] and not _summing(*first, frame[: first[1][-1] + 1, numbers]).any():
            continue
        if (found := _summing(labels, rows, frame[:, numbers])).any():
            lines = cells.lines.gather(rows[found])
            return cells.leaving_out(lines, "totals_row", ": totals of groups")
    return cells


def _labellings(cells: Cells, text: list[pl.Series]) -> Iterator[pl.Series]:
    """Each row's first cell that speaks of a total; then "" where labels are blank."""
    hints = each_column(lambda one: has_any(cells.text(one).words, _HINT), text, len(cells.lines))
    if found := [pl.when(c.str.contains(_LABEL)).then(c) for c in compress(text, hints)]:
        yield pl.select(pl.coalesce(found)).to_series()
    blanks = [pl.lit(column).is_null() for column in text if column.has_nulls()]
    for blank in [pl.all_horizontal(blanks), *blanks] if len(blanks) > 1 else blanks:
        yield pl.select(pl.when(blank).then(pl.lit(""))).to_series()


def _summing(labels: pl.Series, rows: Ints, numbers: pl.DataFrame) -> Array:
    """Which of these rows sum up the rows since the last one, or those until the next."""
    none = np.zeros(len(rows), dtype=bool)
    if not (columns := [np.nan_to_num(figures(column).to_numpy()) for column in numbers]):
        return none
    height, means = len(columns[0]), labels.str.contains(_MEAN).to_numpy()
    sure = labels.str.contains(_SURE_LABEL).to_numpy()
    ways = {
        above: _borne_out(columns, rows, means, sure, *_groups(rows, height, above=above))
        for above in (True, False)
    }
    above = bool(ways[True].sum() >= ways[False].sum())
    starts, stops = _groups(rows, height, above=above)
    borne, sizes = ways[above], stops - starts
    if not borne.any():
        return none
    found = borne | _of_small_groups(columns, rows, sizes, above=above)
    if (labels == "").all():
        if borne.sum() < 2 or found.mean() < _BLANK_SHARE:
            return none
        sums = (c[rows[_borne_out([c], rows, none, none, starts, stops)]] for c in columns)
        return found if sum(map(_digits, sums)) >= _FEWEST_DIGITS else none
    if borne.sum() < max(2 if means.all() else 1, _LABELLED_SHARE * (sizes > 1).sum()):
        return none
    # A chunk may start within a group, and an average may follow a total.
    alike = labels.is_in(labels.filter(borne).implode()).to_numpy()
    return np.asarray(
        found | alike | ((sizes < 2) & labels.str.contains(_ENDS_AS_A_TOTAL).to_numpy())
    )


def _groups(rows: Ints, height: int, *, above: bool) -> tuple[Ints, Ints]:
    """Where the rows start and stop that lie between each of these and its neighbour."""
    if above:
        return np.concatenate([[0], rows[:-1] + 1]), rows
    return rows + 1, np.concatenate([rows[1:], [height]])


def _of_small_groups(columns: list[Floats], rows: Ints, sizes: Ints, *, above: bool) -> Array:
    """Which rows repeat the only row of their group, or have none and sum up several groups."""
    height, found = len(columns[0]), np.zeros(len(rows), dtype=bool)
    single = rows[sizes == 1]
    own = np.array([values[single] for values in columns])
    other = np.array([values[single + (-1 if above else 1)] for values in columns])
    found[sizes == 1] = ((own == other) | (own == 0)).all(axis=0) & own.any(axis=0)
    if len(outer := rows[sizes == 0]):
        inner = [values.copy() for values in columns]
        for values in inner:
            values[rows[sizes > 0]] = 0
        no = np.zeros(len(outer), dtype=bool)
        found[sizes == 0] = _borne_out(inner, outer, no, no, *_groups(outer, height, above=above))
    return found


def _digits(sums: Floats) -> int:
    """How many digits the distinct sums have between them, those of one digit aside."""
    lengths = (len(f"{abs(value):g}") for value in set(sums))
    return sum(length for length in lengths if length > 1)


def _borne_out(
    columns: list[Floats], rows: Ints, means: Array, sure: Array, starts: Ints, stops: Ints
) -> Array:
    """Which rows agree with their group in half of their figures. A repeated year says nothing.

    Under a `sure` label one figure will do, but no fewer: a gastrectomy may be subtotal too.
    """
    agreeing, telling = np.zeros(len(rows)), np.zeros(len(rows))
    for values in columns:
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
    return np.asarray((agreeing > 0) & (sure | (2 * agreeing >= telling + means)))
