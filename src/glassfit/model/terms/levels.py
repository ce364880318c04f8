"""A value for each level of a category, or for each of a few whole numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.core.storage import stored
from glassfit.core.storage.marks import (
    REQUIRED,
    Dims,
    FiniteFloats,
    Ge,
    NonNegativeFloat,
    NonNegativeInt,
    SharedDims,
)
from glassfit.model.expressions.tree import Expr, interpolated, lookup
from glassfit.model.features.categories import StoredLabels
from glassfit.model.features.numbers import WholeNumbers
from glassfit.model.features.variable import Variable
from glassfit.model.terms.term import Coefficient, Term
from glassfit.model.terms.view import CategoricalAxis, CurveView, LevelsView, NumericAxis


def _listed(labels: list[str], values: Floats, places: Any) -> list[Coefficient]:
    return [Coefficient(labels[i], values[i], swing=np.abs(values[i]).max()) for i in places]


@stored("levels")
@dataclass(frozen=True, eq=False)
class Levels(Term):
    source: StoredLabels
    levels: Annotated[tuple[str, ...], Dims("levels")]
    values: Annotated[FiniteFloats, Dims("levels", "outputs")]
    blank: Annotated[FiniteFloats, Dims("outputs")]
    other: Annotated[FiniteFloats, Dims("outputs")]
    # Places count on from the levels to a blank, and then to anything else.
    estimated: Annotated[Ints, Dims("*"), Ge(0)]  # those with a coefficient of their own
    reference: NonNegativeInt | None  # the one that the others are measured against
    stderr: Annotated[Floats | None, Dims("levels", "outputs"), REQUIRED] = None  # of `values`
    # `shares`: of the training rows, in each level.
    shares: Annotated[FiniteFloats | None, Dims("levels"), REQUIRED] = None
    # The share of the training rows in the rare levels that get `other`. The rest are blank.
    rare_share: NonNegativeFloat = 0.0

    kind = "levels"
    per_output = ("values", "blank", "other")

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.source.column,)

    @property
    def title(self) -> str:
        return self.source.label

    @property
    def table(self) -> Floats:
        return np.vstack([self.values, self.blank, self.other])

    @property
    def labels(self) -> list[str]:
        return [f"{self.source.column} = {name}" for name in (*self.levels, "(missing)", "(other)")]

    @property
    def measured_against(self) -> str | None:
        return None if self.reference is None else self.labels[self.reference]

    def at(self, *inputs: Expr) -> Expr:
        return lookup(self.source.place(self.levels), self.table)

    def coefficients(self) -> list[Coefficient]:
        return _listed(self.labels, self.table, self.estimated)

    def without_zeros(self) -> Self | None:
        estimated = self.estimated[self.table[self.estimated].any(axis=1)]
        return replace(self, estimated=estimated) if self.table.any() else None

    def view(self) -> LevelsView:
        return LevelsView(
            axis=CategoricalAxis.of(self.source, self.levels),
            values=self.values,
            stderr=self.stderr,
            support=self.shares,
            blank=self.blank,
            other=self.other,
            other_share=self.rare_share,
        )

    def description(self) -> dict[str, Any]:
        own = super().description()
        shown = (*self.per_output, "stderr", "shares")
        return {"levels": list(self.levels)} | {name: own[name] for name in shown if name in own}

    def _is_consistent(self) -> bool:
        known = max([self.reference or 0, *self.estimated]) < len(self.levels) + 2
        return known and len(set(self.levels)) == len(self.levels)


@stored("number-levels")
@dataclass(frozen=True, eq=False)
class NumberLevels(Term):
    """A number between two levels lies on the line between their values."""

    numbers: Annotated[WholeNumbers, SharedDims("levels")]
    values: Annotated[FiniteFloats, Dims("levels", "outputs")]

    kind = "levels"
    per_output = ("values",)

    @property
    def inputs(self) -> Sequence[Variable]:
        return [self.numbers.amount]

    @property
    def measured_against(self) -> str:
        return self.numbers.labels[self.numbers.reference]

    def at(self, *inputs: Expr) -> Expr:
        return interpolated(inputs[0], self.numbers.values, self.values)

    def coefficients(self) -> list[Coefficient]:
        places = np.delete(np.arange(len(self.values)), self.numbers.reference)
        return _listed(self.numbers.labels, self.values, places)

    def view(self) -> CurveView:
        axis = NumericAxis.of(self.numbers.amount, self.numbers.values)
        return CurveView(axis=axis, values=self.values)

    def description(self) -> dict[str, Any]:
        return {"levels": self.numbers.values.tolist()} | super().description()
