"""Category columns, as a bounded number of indicators."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from glassfit.features.terms import FEW_MISSING, Caution, Term, imputed, indicators
from glassfit.numerics.arrays import Floats
from glassfit.storage import stored


@stored("categories")
@dataclass(frozen=True)
class Categories:
    """One indicator for each common level, and one for all the rare ones together.

    An unseen level counts as rare or, if none is, as the average training row: never as some other
    level. A blank is a level of its own where blanks are common.
    """

    name: str
    levels: tuple[str | None, ...]  # None, if it is there, comes last
    rare: tuple[str, ...]
    shares: Floats  # of the training rows: each level's, then the rare ones'

    @classmethod
    def learn(cls, column: pl.Series, most_levels: int) -> Self:
        if column.null_count() < min(FEW_MISSING, len(column)):
            column = column.drop_nulls()
        tally = column.rename("level").value_counts(name="rows")
        tally = tally.sort("rows", "level", descending=[True, False])
        kept = tally.height
        if kept > most_levels:
            kept = min(most_levels, int((tally["rows"] > 1).sum()))
        common, rare = tally[:kept].sort("level", nulls_last=True), tally[kept:]
        counts = [*common["rows"], *([rare["rows"].sum()] if rare.height else [])]
        shares = np.array(counts) / len(column)
        return cls(column.name, tuple(common["level"]), tuple(rare["level"].drop_nulls()), shares)

    @cached_property
    def _named(self) -> pl.Enum:
        return pl.Enum([level for level in self.levels if level is not None])

    @cached_property
    def codes(self) -> Floats:
        """The indicators for each level, and in the last row those for anything else."""
        table = np.eye(len(self.shares))
        if len(self.shares) == len(self.levels):
            table = np.vstack([table, self.shares])
        return table

    def terms(self) -> list[Term]:
        labels = ["(missing)" if level is None else level for level in self.levels] + ["(other)"]
        return indicators(self.name, labels[: len(self.shares)], int(self.shares.argmax()))

    def transform(self, frame: pl.DataFrame) -> Floats:
        column, other = frame[self.name], len(self.levels)
        rows = column.cast(self._named, strict=False).to_physical().to_numpy()
        rows = np.where(np.isnan(rows), other, rows).astype(np.int64)
        if None in self.levels:
            rows[column.is_null().to_numpy()] = other - 1
        return np.asarray(self.codes[rows])

    def cautions(self) -> list[Caution]:
        seen = [level for level in (*self.levels, *self.rare) if level is not None]
        text = pl.lit(f'{self.name} "') + pl.nth(0) + pl.lit('" was not seen in training')
        unseen = Caution("unseen_category", self.name, ~pl.nth(0).is_in(seen), text)
        return [imputed(self.name), unseen]
