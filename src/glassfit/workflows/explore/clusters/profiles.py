"""What a cluster is like, in the table's own columns."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from glassfit.core.arrays import Mask

MOST_MARKS = 4
LEAST_STRENGTH = 0.5


@dataclass(frozen=True)
class Trait:
    """A number's mean, or a level's share of the rows, in a cluster and in all the others."""

    column: str
    level: str | None  # None for a number
    inside: float
    outside: float
    strength: float  # their difference in standard deviations, taking that of a share as ½


@dataclass(frozen=True)
class ClusterProfile:
    rows: int
    typical: list[Trait]  # for each column: its mean, or its commonest level
    marks: list[Trait]  # what sets the cluster apart, the strongest first


def profile(frame: pl.DataFrame, members: Mask) -> ClusterProfile:
    traits = [(_levels if c.dtype == pl.String else _mean)(c, members) for c in frame]
    typical = [max(options, key=lambda trait: trait.inside) for options in traits]
    strongest = [max(options, key=lambda trait: trait.strength) for options in traits]
    marks = [trait for trait in strongest if trait.strength >= LEAST_STRENGTH]
    marks.sort(key=lambda trait: -trait.strength)
    return ClusterProfile(int(members.sum()), typical, marks[:MOST_MARKS])


def _mean(column: pl.Series, members: Mask) -> list[Trait]:
    """Blanks are left out, and the mean of nothing is NaN."""
    figures = [column.filter(members).mean(), column.filter(~members).mean(), column.std()]
    inside, outside, spread = np.array(figures, dtype=np.float64)
    strength = np.nan_to_num(abs(inside - outside) / max(spread, np.finfo(float).tiny))
    return [Trait(column.name, None, float(inside), float(outside), float(strength))]


def _levels(column: pl.Series, members: Mask) -> list[Trait]:
    tally = (
        pl.DataFrame({"level": column.fill_null("(blank)"), "member": members})
        .group_by("level")
        .agg(
            inside=pl.col("member").sum() / int(members.sum()),
            outside=(~pl.col("member")).sum() / max(int((~members).sum()), 1),
        )
        .filter(pl.col("inside") > 0)
        .sort("level")
    )
    return [
        Trait(column.name, level, inside, outside, 0 if members.all() else 2 * (inside - outside))
        for level, inside, outside in tally.rows()
    ]
