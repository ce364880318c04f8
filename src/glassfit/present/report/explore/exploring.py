"""What the reports on clusters and on a density have in common."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Self

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import quoted
from glassfit.workflows.explore.space import FeatureSpace, principal_components, sample_of

MOST_DRAWN = 3000


@dataclass(frozen=True)
class DrawnPlane:
    """Two axes to draw rows on: number columns, or the directions in which the rows vary most."""

    names: tuple[str, str]
    points: Floats
    columns: Sequence[str]  # the numbers that it is made from
    note: str = ""

    @classmethod
    def of_columns(cls, space: FeatureSpace, first: str, second: str, rows: Ints) -> Self:
        return cls(
            (first, second), np.c_[space.column(first), space.column(second)][rows], (first, second)
        )

    @classmethod
    def principal(cls, space: FeatureSpace, points: Floats) -> Self:
        """`points` are standardised numbers, perhaps followed by indicators."""
        flat, directions = principal_components(points, 2)
        share = flat.var(axis=0).sum() / max(points.var(axis=0).sum(), np.finfo(float).tiny)
        sources = space.layout.sources()[: points.shape[1]]
        across, up = (space.layout.names[np.bincount(sources, d**2).argmax()] for d in directions)
        note = (
            f"These two directions hold {share:.0%} of the rows' variance. "
            f'"{across}" weighs most in the first, and "{up}" in the second.'
        )
        return cls(
            ("first principal direction", "second principal direction"),
            flat,
            space.layout.number_names,
            note,
        )


def drawn_rows(space: FeatureSpace, always: Iterable[int]) -> Ints:
    return np.union1d(sample_of(len(space), MOST_DRAWN, seed=0), list(always))


def complete(space: FeatureSpace, names: Sequence[str], rows: Ints) -> Ints:
    """Those with no blank in these columns, if there are any such."""
    known = np.all([space.frame[name].is_not_null().to_numpy()[rows] for name in names], axis=0)
    return rows[known] if known.any() else rows


def sample_note(space: FeatureSpace, rows: Ints, names: Sequence[str]) -> str:
    """For a chart of these rows in these number columns."""
    drawn = f" {len(rows):,} of the {len(space):,} rows are drawn."
    filled = any(space.frame[name][rows].has_nulls() for name in names)
    blanks = " A blank is drawn as its column's median." if filled else ""
    return (drawn if len(rows) < len(space) else "") + blanks


def scope(space: FeatureSpace) -> str:
    return f"Columns used: {quoted(space.frame.columns, most=12)}."


def table_name(space: FeatureSpace) -> str:
    return PurePath(space.table.name).name or space.table.name
