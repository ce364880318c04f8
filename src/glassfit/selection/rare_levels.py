"""Which levels of very few rows the evidence supports, so that a model may name them.

A level of one row never is, since nothing tells its effect from that row's noise.
"""

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import replace

import numpy as np
import polars as pl
from scipy.special import fdtrc

from glassfit.core.arrays import Floats, Ints
from glassfit.core.disclosure import fewest_people
from glassfit.model.features.categories import count_levels
from glassfit.model.features.encoder import Encoder
from glassfit.model.features.phrases import phrases_by_row
from glassfit.selection.dataset import CountedLevels, Dataset
from glassfit.tables.spellings.lists import separator_of

CHANCE = 0.01  # that a column without any such effect has a level named
LARGE_SHARE = 0.05  # of the rows: a rare level that has so many is one of a small table's groups


def with_levels_counted(rows: Dataset) -> Dataset:
    """Count the levels of a whole table, so that each fold names the same common ones."""
    labels = (c for c in rows.frame if c.dtype == pl.String and c.name not in rows.texts)
    return replace(rows, levels={column.name: _counted(column) for column in labels})


def _counted(column: pl.Series) -> CountedLevels:
    levels, counts, common = count_levels(column.drop_nulls())
    rare = levels.filter(~common & (counts > 1))
    return CountedLevels(frozenset(levels.filter(common)), tuple(rare))


def had_by_enough(cells: pl.Series, people: Ints, text: bool) -> frozenset[str]:
    """Return the whole cells, the options and the phrases of a `text` that enough people have."""
    sorts = [cells.to_frame("token").with_row_index("row")]
    sorts += phrases_by_row(cells, "") if text else []
    if separator := separator_of(cells):
        sorts += phrases_by_row(cells, separator)
    fewest = fewest_people(len(np.unique(people)))
    found: set[str] = set()
    for tokens in sorts:
        held = tokens.select("token", person=pl.Series(people).gather(tokens["row"]))
        names, counts = held.drop_nulls().unique()["token"].value_counts()
        found.update(names.filter(counts >= fewest))
    return frozenset(found)


def supported_levels(rows: Dataset) -> dict[str, Set[str]]:
    """Return the levels that a model of these rows may name, by column."""
    found: dict[str, Set[str]] = {}
    counted, chance = rows.levels or with_levels_counted(rows).levels, None
    for name in counted.keys() & rows.frame.columns:
        found[name], rare = counted[name]
        if not (places := _places(rows.frame[name], rare)):
            continue
        chance = chance or rows.task.chance_among(rows.y)
        found[name] |= {level for level in places if chance(places[level]) * len(places) < CHANCE}
        groups = {level for level in places if len(places[level]) >= LARGE_SHARE * len(rows)}
        if groups and _explain_together(rows, name, groups, found[name]):
            found[name] |= groups
    return found


def _places(column: pl.Series, levels: Sequence[str]) -> dict[str, list[int]]:
    """Return the rows of each of these levels that has two or more."""
    found = defaultdict(list)
    if levels:
        rows = column.is_in(levels).arg_true()
        for row, level in zip(rows, column.gather(rows), strict=True):
            found[level].append(row)
    return {level: own for level, own in found.items() if len(own) > 1}


def _explain_together(rows: Dataset, name: str, levels: Set[str], known: Set[str]) -> bool:
    """Make the F test of a linear model that names these levels against one that doesn't."""
    Y = rows.task.indicators(rows.y)
    Y = Y / np.maximum(np.abs(Y).max(axis=0), 1e-300)  # or a square may overflow

    def fitted(frame: pl.DataFrame, named: Set[str]) -> tuple[Floats, int]:
        encoder, X = Encoder.learn(frame, without=rows.texts, supported={name: named})
        design = np.column_stack([np.ones(len(X)), np.nan_to_num(encoder.standardize(X))])
        coef, _, rank, _ = np.linalg.lstsq(design, Y, rcond=1e-9)
        return np.asarray(((Y - design @ coef) ** 2).sum(axis=0)), int(rank)

    # The other columns take noise out of the test, unless they leave it no degrees of freedom.
    few = rows.frame.width < len(rows) / 2
    frame = rows.frame if few else rows.frame.select(pl.col(name, *rows.texts))
    (pooled, fewer), (apart, more) = fitted(frame, known - levels), fitted(frame, known | levels)
    if not fewer < more < len(rows):
        return False
    rounding = 1e-18 * len(rows)
    ratio = (pooled - apart).clip(0) / (more - fewer) / (apart / (len(rows) - more) + rounding)
    return bool(fdtrc(more - fewer, len(rows) - more, ratio.max()) < CHANCE)
