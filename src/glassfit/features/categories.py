"""Category columns, as a bounded number of indicators."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np
import polars as pl

from glassfit.expressions.tree import Expr, level, lookup
from glassfit.features.variable import FEW_MISSING, Caution, Variable, imputed
from glassfit.numerics.arrays import Floats
from glassfit.storage import stored


class Labels(Protocol):
    """What gives each row a level."""

    @property
    def column(self) -> str: ...

    @property
    def label(self) -> str: ...

    def place(self, levels: tuple[str, ...]) -> Expr:
        """As `level` gives it."""

    def cautions(self, seen: tuple[str, ...]) -> list[Caution]: ...


@stored("category")
@dataclass(frozen=True)
class Category:
    column: str

    @property
    def label(self) -> str:
        return self.column

    def place(self, levels: tuple[str, ...]) -> Expr:
        return level(self.column, levels)

    def cautions(self, seen: tuple[str, ...]) -> list[Caution]:
        text = (
            pl.lit(f'{self.column} "') + pl.col(self.column) + pl.lit('" was not seen in training')
        )
        unseen = Caution(
            "unseen_category", self.column, ~pl.col(self.column).is_in(list(seen)), text
        )
        return [imputed(self.column), unseen]


@stored("indicators")
@dataclass(frozen=True, eq=False)
class Indicators(Variable):
    """One for each common level; one for a blank, if blanks are common; one for the rare together.

    An unseen level counts as rare or, if none is, as the average training row: never as some other
    level. So does a blank that has no indicator.
    """

    source: Labels
    levels: tuple[str, ...]
    own_blank: bool
    rare: tuple[str, ...]
    shares: Floats  # of the training rows, for each indicator

    @classmethod
    def learn(cls, source: Labels, column: pl.Series, most_levels: int) -> Self:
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
        levels, others = (tuple(part["level"].drop_nulls()) for part in (common, rare))
        return cls(source.column, source, levels, len(levels) < kept, others, shares)

    @cached_property
    def codes(self) -> Floats:
        """The indicators of each level, then those of a blank, then those of anything else."""
        table, named = np.eye(len(self.shares)), len(self.levels)
        other = table[-1] if len(table) > named + self.own_blank else self.shares
        return np.vstack([table[:named], table[named] if self.own_blank else other, other])

    @property
    def labels(self) -> list[str]:
        names = [*self.levels, *(["(missing)"] if self.own_blank else []), "(other)"]
        return [f"{self.column} = {name}" for name in names[: len(self.shares)]]

    @property
    def reference(self) -> int:
        return int(self.shares.argmax())

    def formula(self) -> Expr:
        return lookup(self.source.place(self.levels), self.codes)

    def cautions(self) -> list[Caution]:
        return self.source.cautions(self.levels + self.rare)

    def _is_consistent(self) -> bool:
        pooled = len(self.shares) - len(self.levels) - self.own_blank
        whole = np.isclose(self.shares.sum(), 1) and len(set(self.levels)) == len(self.levels)
        return whole and pooled in (1, bool(self.rare)) and self.column == self.source.column
