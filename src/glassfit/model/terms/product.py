"""A term of a formula: calculated amounts, times coefficients that may differ by category."""

from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Annotated, Any

import numpy as np

from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims, FiniteFloats
from glassfit.model.expressions.tree import Expr, apply, lookup, step
from glassfit.model.features.categories import Indicators
from glassfit.model.features.variable import CalculatedVariable
from glassfit.model.terms.term import Term, columns_of, plain
from glassfit.model.terms.view import NoView


@stored("product")
@dataclass(frozen=True, eq=False)
class Product(Term):
    """Σⱼ amountⱼ × values[cell, j]. With no amounts, it is the cell's one value.

    A cell is a place in each factor: one of its levels, or after them a blank or anything else.
    The last factor's place varies fastest.
    """

    amounts: tuple[CalculatedVariable, ...]
    factors: tuple[Indicators, ...]
    values: Annotated[FiniteFloats, Dims("*", "*", "outputs")]  # cells × amounts × outputs

    kind = "product"
    per_output = ("values",)
    written_out = False

    @property
    def columns(self) -> tuple[str, ...]:
        return columns_of([*self.amounts, *self.factors])

    @property
    def title(self) -> str:
        amounts = [", ".join(amount.labels[0] for amount in self.amounts)] if self.amounts else []
        return " × ".join([*amounts, *(factor.column for factor in self.factors)])

    def at(self, *inputs: Expr) -> Expr:
        tables = list(np.moveaxis(self.values, 1, 0))
        cell = self._cell()
        slopes = [table[0] if cell is None else lookup(cell, table) for table in tables]
        if not self.amounts:
            return apply("add", *slopes)
        return apply("add", *(x.expression * b for x, b in zip(self.amounts, slopes, strict=True)))

    def view(self) -> NoView:
        return NoView()  # `regress` shows it by its coefficients

    def _cell(self) -> Expr | None:
        cell = None
        for factor in self.factors:
            rest = len(factor.levels)
            # A place is fit only to look up by: in ONNX it is an integer, and all else a float.
            place = lookup(factor.source.place(factor.levels), [*range(rest), rest, rest])
            cell = place if cell is None else cell * (rest + 1) + place
        return cell and step("cell", cell)

    def description(self) -> dict[str, Any]:
        cells = product(*([*factor.levels, None] for factor in self.factors))
        return {
            "inputs": [amount.labels[0] for amount in self.amounts],
            "factors": [factor.column for factor in self.factors],
            "cells": [list(cell) for cell in cells],
            "values": plain(self.values),
        }

    def _is_consistent(self) -> bool:
        cells = prod(len(factor.levels) + 1 for factor in self.factors)
        shaped = self.values.shape[:2] == (cells, len(self.amounts) or 1)
        return shaped and bool(self.amounts or self.factors)
