"""A number column whose values name categories, as in factor(cylinders)."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from glassfit.core.storage import stored
from glassfit.model.expressions.tree import Expr, apply, case, constant, located, lookup, numbers
from glassfit.model.features.calculated import magnitude
from glassfit.model.features.variable import Caution, imputed


def spelled(number: float) -> str:
    """A level's name, from which `float` gives the number back."""
    return repr(float(number) + 0.0).removesuffix(".0")


@stored("codes")
@dataclass(frozen=True)
class Codes:
    """Its levels are `spelled` numbers, in rising order."""

    column: str

    @property
    def label(self) -> str:
        return self.column

    def place(self, levels: tuple[str, ...]) -> Expr:
        values, cell = np.array(levels, dtype=np.float64), numbers(self.column)
        x = cell.filled(values[0])
        below, _ = located(x, np.append(values, values[-1] + abs(values[-1]) + 1))
        known = case(constant(0) < magnitude(x - lookup(below, values)), len(levels) + 1, below)
        return case(apply("isnan", cell), len(levels), known)

    def cautions(self, seen: tuple[str, ...]) -> list[Caution]:
        name = pl.col(self.column).cast(pl.String).str.strip_suffix(".0")
        text = pl.lit(f"{self.column} ") + name + pl.lit(" was not seen in training")
        unseen = ~pl.col(self.column).is_in([float(level) for level in seen])
        return [imputed(self.column), Caution("unseen_category", self.column, unseen, text)]
