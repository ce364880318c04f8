"""A variable: what a model reads from one of the table's columns, as learned from training rows."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import accumulate, groupby
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats
from glassfit.core.storage.marks import OneOf
from glassfit.model.expressions.evaluator import Evaluator
from glassfit.model.expressions.tree import Expr, apply, beside, constant, step

FEW_MISSING = 5  # fewer blanks than this cannot show what a blank means


@dataclass(frozen=True)
class Caution:
    """Rows of one column that the model did not see the like of."""

    code: Literal[
        "imputed",
        "no_exposure",
        "out_of_range",
        "in_a_gap",
        "unseen_category",
        "unseen_option",
        "unseen_time",
        "undefined",
    ]
    column: str
    where: pl.Expr
    text: pl.Expr
    others: tuple[str, ...] = ()  # further columns that `where` reads


def imputed(name: str) -> Caution:
    return Caution("imputed", name, pl.col(name).is_null(), pl.lit(f"{name} is missing"))


def outside(name: str, low: float | datetime, high: float | datetime) -> Caution:
    form = "%Y-%m-%d" if isinstance(low, datetime) else ".10g"
    text = f"{name} is outside the training range ({low:{form}} to {high:{form}})"
    return Caution("out_of_range", name, ~pl.col(name).is_between(low, high), pl.lit(text))


@dataclass(frozen=True, eq=False)
class Variable(ABC):
    """One column of a design matrix, or a block of indicators."""

    column: str

    continuous: ClassVar[bool] = False  # whether it is standardised, and a basis may bend it

    @property
    @abstractmethod
    def labels(self) -> list[str]: ...

    @abstractmethod
    def formula(self) -> Expr: ...

    @cached_property
    def expression(self) -> Expr:
        return step(self.labels[0], self.formula())

    def leading(self, count: int) -> Expr:
        """Return its first columns: so many at least, if it has them."""
        return self.expression

    @classmethod
    def together(cls, variables: Sequence[Self]) -> Expr:
        """Several side by side. Override where there is a quicker way."""
        return beside(variable.formula() for variable in variables)

    @property
    def reads_labels(self) -> bool:
        """Whether it tells a text's levels or options apart, and so has to list them."""
        return "category" in self.leading(1).columns.values()

    @property
    def range(self) -> tuple[float, float]:
        """The range of its values on the training rows."""
        return 0.0, 1.0

    @property
    def excess(self) -> Expr:
        """How far it lies past its range; negative within it."""
        x, (low, high) = self.expression, self.range
        return apply("maximum", constant(low) - x, x - high)

    @property
    def reference(self) -> int | None:
        """The indicator that the others of a block imply, which linear models leave out."""
        return None

    @property
    def stand_ins(self) -> dict[str, float]:
        """What a blank counts as in each column, if it is made of several."""
        return {}

    @property
    def definition(self) -> str:
        """Its formula, where its label is only a name."""
        return ""

    def description(self) -> dict[str, Any]:
        """Return what JSON needs beside its label, to work it out from the columns."""
        return {}

    def cautions(self) -> list[Caution]:
        return []

    @classmethod
    def cautions_together(cls, variables: Sequence[Self]) -> list[Caution]:
        """Return the cautions of several variables that read one column."""
        return [caution for variable in variables for caution in variable.cautions()]


# The kinds of variable that a model file may hold in each place.
_SCALARS = ("amount", "exposure", "number", "blank", "coded", "option", "trend", "wave", "calendar")
ScalarVariable = Annotated[Variable, OneOf(*_SCALARS, "index")]  # it gives one number
DesignVariable = Annotated[Variable, OneOf(*_SCALARS, "whole-numbers", "indicators", "operation")]
CalculatedVariable = Annotated[
    Variable, OneOf("amount", "exposure", "trend", "operation", "orthogonal-polynomial")
]


def cautions_of(variables: Sequence[Variable]) -> list[tuple[Variable, Caution]]:
    """Each with the first variable that it speaks for."""
    runs = [list(run) for _, run in groupby(variables, lambda v: (type(v), v.column))]
    return [(run[0], caution) for run in runs for caution in run[0].cautions_together(run)]


def varying(variables: Sequence[Variable]) -> list[Variable]:
    """The continuous ones that took more than one value."""
    return [v for v in variables if v.continuous and v.range[0] < v.range[1]]


def leading_columns(variables: Sequence[Variable], frame: pl.DataFrame, count: int) -> Floats:
    """Return the design matrix's first columns, at no cost for the levels that lie past them."""
    whole = bisect_right(list(accumulate(len(v.labels) for v in variables)), count)
    X = design_matrix(variables[:whole], frame)
    if whole == len(variables) or not (left := count - X.shape[1]):
        return X
    return np.hstack([X, Evaluator(frame)(variables[whole].leading(left))[:, :left]])


def design_matrix(variables: Sequence[Variable], frame: pl.DataFrame) -> Floats:
    if not variables:
        return np.empty((frame.height, 0))
    runs = [list(run) for _, run in groupby(variables, type)]
    return np.asarray(
        Evaluator(frame)(beside(run[0].together(run) for run in runs)), dtype=np.float64
    )
