"""A straight line: a coefficient times a variable."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims, FiniteFloats
from glassfit.model.expressions.tree import Expr
from glassfit.model.features.numbers import Exposure
from glassfit.model.features.variable import ScalarVariable, Variable
from glassfit.model.terms.term import Coefficient, Term
from glassfit.model.terms.view import FormulaView


@stored("line")
@dataclass(frozen=True, eq=False)
class Line(Term):
    variable: ScalarVariable
    coefficient: Annotated[FiniteFloats, Dims("outputs")]

    kind = "line"
    per_output = ("coefficient",)

    @property
    def inputs(self) -> Sequence[Variable]:
        return [self.variable]

    def at(self, *inputs: Expr) -> Expr:
        return inputs[0] * self.coefficient

    def view(self) -> FormulaView:
        offset = isinstance(self.variable, Exposure) and (self.coefficient == 1).all()
        return FormulaView(self.inputs, self.at, self.variable.column if offset else "")

    def coefficients(self) -> list[Coefficient]:
        (low, high), (label,) = self.variable.range, self.variable.labels
        swing = (high - low) * np.abs(self.coefficient).max()
        return [Coefficient(label, self.coefficient, max(-low, high), swing)]
