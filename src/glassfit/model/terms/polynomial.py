"""A polynomial in one variable, or the products of several.

Raw powers of x = 2000, …, 2024 cancel in all their digits. So it is kept, and evaluated, as weights
on products of each variable's own polynomials, which follow from P₀ = 1 by

    Pₖ₊₁(x) = ((x − centreₖ)·Pₖ(x) − couplingₖ·Pₖ₋₁(x))·scaleₖ.

The ordinary coefficients that a person reads are worked out from those in exact fractions.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from math import prod
from typing import Annotated, Any

import numpy as np

from glassfit.core.arrays import Array, Floats, Ints
from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims, FiniteFloats, Gt, Le
from glassfit.model.expressions.evaluator import on_values
from glassfit.model.expressions.tree import Expr, apply, beside, constant, step
from glassfit.model.features.variable import ScalarVariable, Variable
from glassfit.model.terms.term import Coefficient, Term, plain
from glassfit.model.terms.view import FormulaView

_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
exactly: Any = np.frompyfunc(Fraction, 1, 1)


@stored("polynomial")
@dataclass(frozen=True, eq=False)
class Polynomial(Term):
    variables: Annotated[tuple[ScalarVariable, ...], Dims("inputs")]
    # `recurrence`: degree × (centre, coupling, scale) × variables.
    recurrence: Annotated[FiniteFloats, Dims("degree", 3, "inputs")]
    # `degrees`: products × variables: which Pₖ of each.
    degrees: Annotated[Ints, Dims("products", "inputs"), Gt(0), Le("degree")]
    weights: Annotated[FiniteFloats, Dims("products", "outputs")]  # products × outputs

    kind = "polynomial"
    per_output = ("weights",)
    note = "Past the training range the model leaves this polynomial for a straight line."

    @property
    def inputs(self) -> Sequence[Variable]:
        return self.variables

    @property
    def continued(self) -> bool:
        return True

    def at(self, *inputs: Expr) -> Expr:
        return self._products(inputs) @ self.weights

    def view(self) -> FormulaView:
        return FormulaView(self.inputs, self.at)

    def _products(self, inputs: Sequence[Expr]) -> Expr:
        own = [_polynomials(x, self.recurrence[:, :, j]) for j, x in enumerate(inputs)]
        factors = ([P[k] for P, k in zip(own, row, strict=True)] for row in self.degrees)
        return beside(apply("multiply", *some) for some in factors)

    def coefficients(self) -> list[Coefficient]:
        ordinary = [_ordinary(self.recurrence[:, :, j]) for j in range(len(self.variables))]
        totals: dict[tuple[int, ...], Any] = defaultdict(int)
        for row, weights in zip(self.degrees.tolist(), exactly(self.weights), strict=True):
            for powers in product(*(range(k + 1) for k in row)):
                parts = zip(ordinary, row, powers, strict=True)
                totals[powers] += weights * prod(P[k][power] for P, k, power in parts)
        across = [constant(np.linspace(*v.range, 9)[:, None]) for v in self.variables]
        spans = np.ptp(on_values(self._products(across), 9), axis=0)
        sizes = spans * np.abs(self.weights).max(axis=1)
        swings = dict(zip(map(tuple, self.degrees.tolist()), sizes, strict=True))
        return [self._monomial(powers, totals[powers], swings.get(powers, 0)) for powers in totals]

    def _monomial(self, powers: tuple[int, ...], values: Array, swing: float) -> Coefficient:
        used = tuple(pair for pair in zip(self.variables, powers, strict=True) if pair[1])
        label = monomial((variable.labels[0], power) for variable, power in used)
        largest = np.prod([np.abs(v.range).max() ** k for v, k in used])
        return Coefficient(label or "intercept", values, float(largest), swing, used)

    def description(self) -> dict[str, Any]:
        summands = {c.label if c.powers else "1": plain(c.values) for c in self.coefficients()}
        return {"inputs": super().description()["inputs"], "coefficients": summands}

    def _is_consistent(self) -> bool:
        return self.degrees.size > 0 and all(v.range[0] < v.range[1] for v in self.variables)


def monomial(factors: Iterable[tuple[str, int]]) -> str:
    raised = ((name, str(k).translate(_SUPERSCRIPTS) if k > 1 else "") for name, k in factors if k)
    return " × ".join(name + power for name, power in raised)


def _polynomials(x: Expr, recurrence: Floats) -> list[Expr]:
    values = [constant(1)]
    for k, (centre, coupling, scale) in enumerate(recurrence.tolist()):
        raised = (x - centre) * values[-1] - values[-2] * coupling if k else x - centre
        values.append(step(f"degree {k + 1}", raised * scale))
    return values


def _ordinary(recurrence: Floats) -> list[Array]:
    """Item k holds Pₖ's coefficients, by rising power."""
    one = exactly(np.eye(len(recurrence) + 1)[0])
    values = [0 * one, one]
    for centre, coupling, scale in exactly(recurrence):
        values.append(
            (np.roll(values[-1], 1) - values[-1] * centre - values[-2] * coupling) * scale
        )
    return values[1:]
