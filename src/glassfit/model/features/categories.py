"""Category columns, as a bounded number of indicators."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Protocol, Self

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats
from glassfit.core.disclosure import FEWEST_ROWS
from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims, FiniteFloats, Gt, Le, NonNegativeInt, OneOf
from glassfit.model.expressions.tree import Expr, level, lookup
from glassfit.model.features.variable import FEW_MISSING, Caution, Variable, imputed

MOSTLY_RARE = 0.5  # of the training rows


def count_levels(column: pl.Series) -> pl.DataFrame:
    """Return each `level`, its `rows`, and whether those are enough for it to be `common`."""
    tally = column.rename("level").value_counts(name="rows")
    return tally.hstack([(tally["rows"] >= FEWEST_ROWS).alias("common")])


def common_levels(column: pl.Series) -> pl.Series:
    """Return the values that enough rows have to be named, in order."""
    levels, _, common = count_levels(column.drop_nulls())
    return levels.filter(common).sort()


class Labels(Protocol):
    """What gives each row a level."""

    @property
    def column(self) -> str: ...

    @property
    def label(self) -> str: ...

    def place(self, levels: tuple[str, ...]) -> Expr:
        """Return the position of each row's level, as `level` gives it."""

    def cautions(self, seen: tuple[str, ...]) -> list[Caution]: ...


StoredLabels = Annotated[Labels, OneOf("category", "weekday", "codes", "which-code")]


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
    level. So does a blank that has no indicator, and a level whose name is withheld.
    """

    source: StoredLabels
    levels: tuple[str, ...]
    own_blank: bool
    rare: tuple[str, ...]
    # `shares`: of the training rows, for each indicator.
    shares: Annotated[FiniteFloats, Dims("*"), Gt(0), Le(1)]
    withheld: NonNegativeInt = 0  # how many levels had too few rows to be named

    @classmethod
    def learn(
        cls,
        source: Labels,
        column: pl.Series,
        most_levels: int,
        supported: Collection[str] | None = None,
        allowed: Collection[str] | None = None,
    ) -> Self:
        """A level with very few rows is named only if it is `supported`; None names them all.

        If only some levels are `allowed`, no other is named, however many rows it has.
        """
        if column.null_count() < min(FEW_MISSING, len(column)):
            column = column.drop_nulls()
        rows: dict[Any, int] = dict(column.rename("level").value_counts(name="rows").iter_rows())
        named = [
            level
            for level in sorted(rows, key=lambda level: (-rows[level], level is not None, level))
            if level is None
            or (
                (supported is None or rows[level] >= FEWEST_ROWS or level in supported)
                and (allowed is None or level in allowed)
            )
        ]
        kept = len(named)
        if kept > most_levels:
            kept = min(most_levels, sum(rows[level] > 1 for level in named))
        common, rare = sorted(named[:kept], key=lambda level: (level is None, level)), named[kept:]
        counts = [rows[level] for level in common]
        # Very few other rows cannot show what another level means, so they count as average ones.
        if (rest := len(column) - sum(counts)) >= FEWEST_ROWS or rare or not kept:
            counts.append(rest)
        levels, others = (tuple(x for x in part if x is not None) for part in (common, rare))
        shares, withheld = np.array(counts) / sum(counts), len(rows) - len(named)
        return cls(source.column, source, levels, len(levels) < kept, others, shares, withheld)

    def knowing(self, levels: Collection[str]) -> Self:
        """Return the same indicators, with these levels too among those seen in training."""
        more = sorted(set(levels) - {*self.levels, *self.rare})
        return replace(self, rare=(*self.rare, *more), withheld=max(self.withheld - len(more), 0))

    @cached_property
    def codes(self) -> Floats:
        """The indicators of each level, then those of a blank, then those of anything else."""
        return self._codes(len(self.shares))

    def _codes(self, count: int) -> Floats:
        table, named = np.eye(len(self.shares), count), len(self.levels)
        other = table[-1] if len(table) > named + self.own_blank else self.shares[:count]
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

    def leading(self, count: int) -> Expr:
        return lookup(self.source.place(self.levels), self._codes(min(count, len(self.shares))))

    def cautions(self) -> list[Caution]:
        found = self.source.cautions(self.levels + self.rare)
        pooled = self.shares[len(self.levels) + self.own_blank :].sum()
        if self.withheld and pooled > MOSTLY_RARE:  # then a level that isn't listed is the usual
            return [caution for caution in found if caution.code != "unseen_category"]
        return [*map(_or_rare, found)] if self.withheld else found

    def _is_consistent(self) -> bool:
        pooled = len(self.shares) - len(self.levels) - self.own_blank
        whole = np.isclose(self.shares.sum(), 1) and len(set(self.levels)) == len(self.levels)
        return whole and pooled in (0, 1) and self.column == self.source.column


def _or_rare(caution: Caution) -> Caution:
    """A model that withholds some levels cannot tell them from those that it never saw."""
    text = caution.text.str.replace(
        r" was not seen in training$", " was rare or not seen in training"
    )
    return replace(caution, text=text) if caution.code == "unseen_category" else caution
