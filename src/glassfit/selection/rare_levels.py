"""Which levels of very few rows the evidence supports, so that a model may name them.

A level of one row never is, since nothing tells its effect from that row's noise.
"""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.special import fdtrc
from scipy.stats import rankdata

from glassfit.disclosure import FEWEST_ROWS
from glassfit.features.encoder import Encoder
from glassfit.numerics.arrays import Floats
from glassfit.selection.dataset import Dataset

CHANCE = 0.01  # that a column without any such effect has a level named
LARGE_SHARE = 0.05  # of the rows: a rare level that has so many is one of a small table's groups


def with_common_levels(rows: Dataset) -> Dataset:
    """Note the common levels of a whole table, so that each fold names what the refit will."""
    labels = (column for column in rows.frame if column.dtype == pl.String)
    return replace(
        rows, common={column.name: frozenset(common_values(column)) for column in labels}
    )


def common_values(column: pl.Series) -> pl.Series:
    """Return the values that enough rows have to be named, in order."""
    tally = column.drop_nulls().rename("value").value_counts(name="rows")
    return tally.filter(pl.col("rows") >= FEWEST_ROWS)["value"].sort()


def supported_levels(rows: Dataset) -> dict[str, set[str]]:
    """Return the supported levels among the rare ones, by column."""
    found = {}
    for column in rows.frame:
        if column.dtype != pl.String or column.name in rows.texts:
            continue
        tally = column.drop_nulls().rename("level").value_counts(name="rows")
        few = tally.filter(pl.col("rows") < FEWEST_ROWS)
        found[column.name] = set(few["level"]) & rows.common.get(column.name, set())
        rare = few.filter(pl.col("rows") > 1, ~pl.col("level").is_in(list(found[column.name])))
        if rare.is_empty():
            continue
        found[column.name] |= _standing_out(rows, column, rare["level"])
        groups = set(rare.filter(pl.col("rows") >= LARGE_SHARE * len(rows))["level"])
        if groups and _explain_together(rows, column.name, groups):
            found[column.name] |= groups
    return found


def _outputs(rows: Dataset) -> Floats:
    """Return the amounts, or an indicator of each class, as columns."""
    return (
        (rows.y[:, None] == np.unique(rows.y)).astype(float) if rows.n_classes else rows.y[:, None]
    )


def _standing_out(rows: Dataset, column: pl.Series, levels: pl.Series) -> set[str]:
    """Return the levels whose rows are all so high or so low, or all of so rare a class.

    If a share p of the table is as extreme as the least extreme of a level's k rows, then k rows
    drawn at random all are so with the chance pᵏ, whatever the target's distribution.
    """
    if rows.n_classes:
        share = (np.bincount(rows.y) / len(rows))[rows.y]
        own = pl.DataFrame({"level": column, "y": rows.y, "share": share})
        least, ways = (
            pl.when(pl.col("y").n_unique() == 1).then(pl.col("share").first()),
            rows.n_classes,
        )
    else:
        below, above = (rankdata(y, "max") / len(rows) for y in (rows.y, -rows.y))
        own = pl.DataFrame({"level": column, "below": below, "above": above})
        least, ways = pl.min_horizontal(pl.col("below").max(), pl.col("above").max()), 2
    own = own.filter(column.is_in(levels.implode()))
    chances = own.group_by("level").agg(chance=least ** pl.len())
    return set(chances.filter(pl.col("chance") * ways * len(levels) < CHANCE)["level"])


def _explain_together(rows: Dataset, name: str, levels: set[str]) -> bool:
    """Make the F test of a linear model that names these levels against one that doesn't."""
    Y = _outputs(rows)
    Y = Y / np.maximum(np.abs(Y).max(axis=0), 1e-300)  # or a square may overflow

    def fitted(frame: pl.DataFrame, named: set[str]) -> tuple[Floats, int]:
        encoder, X = Encoder.learn(frame, without=rows.texts, supported={name: named})
        design = np.column_stack([np.ones(len(X)), np.nan_to_num(encoder.standardize(X))])
        coef, _, rank, _ = np.linalg.lstsq(design, Y, rcond=1e-9)
        return np.asarray(((Y - design @ coef) ** 2).sum(axis=0)), int(rank)

    # The other columns take noise out of the test, unless they leave it no degrees of freedom.
    few = rows.frame.width < len(rows) / 2
    frame = rows.frame if few else rows.frame.select(pl.col(name, *rows.texts))
    (pooled, fewer), (apart, more) = fitted(frame, set()), fitted(frame, levels)
    if not fewer < more < len(rows):
        return False
    rounding = 1e-18 * len(rows)
    ratio = (pooled - apart).clip(0) / (more - fewer) / (apart / (len(rows) - more) + rounding)
    return bool(fdtrc(more - fewer, len(rows) - more, ratio.max()) < CHANCE)
