"""Variables that a formula calculates from the table's numbers: log(x), x², a polynomial."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import polars as pl

from glassfit.core.storage import stored
from glassfit.core.storage.marks import REQUIRED, Dims, FiniteFloat, OneOf, PositiveFloat
from glassfit.model.expressions.evaluator import Evaluator
from glassfit.model.expressions.tree import LARGEST_EXPONENT, Expr, apply, case, constant, step
from glassfit.model.features.variable import CalculatedVariable, Caution, Variable

Operand = Variable | float
HIGHEST_POWER = 100
TINY = 1e-300


def expression_of(operand: Operand) -> Expr:
    return operand.expression if isinstance(operand, Variable) else constant(operand)


def magnitude(x: Expr) -> Expr:
    return apply("maximum", x, x * -1)


@stored("operation")
@dataclass(frozen=True, eq=False)
class Operation(Variable):
    """`column` is the first that it reads. The last operand is the one that may be out of bounds:
    a divisor, or the argument of a log or a root. So a power's exponent comes first.
    """

    label: str
    op: Annotated[str, OneOf("add", "subtract", "multiply", "divide", "power", "log", "exp", "abs")]
    operands: tuple[CalculatedVariable | FiniteFloat, ...]
    # `stand_in`: for a last operand at which it is not defined.
    stand_in: Annotated[FiniteFloat | None, REQUIRED] = None

    @property
    def labels(self) -> list[str]:
        return [self.label]

    def formula(self) -> Expr:
        *others, x = map(expression_of, self.operands)
        if self.stand_in is not None:
            x = step(f"argument of {self.label}", case(self._undefined(), self.stand_in, x))
        match self.op, self.operands[0]:
            case "abs", _:
                return magnitude(x)
            case "exp", _:
                return apply("exp", x.clip(None, LARGEST_EXPONENT))
            case "power", float(exponent) if exponent.is_integer():
                return apply("multiply", *[x] * int(exponent))
            case "power", _:
                # A database may work out both branches, and refuse the log of 0.
                raised = apply("exp", apply("log", x.clip(TINY, None)) * others[0])
                return case(constant(0) < x, raised, 0)
        return apply(self.op, *others, x)

    def _undefined(self) -> Expr:
        x = expression_of(self.operands[-1])
        if self.op == "power":
            return x < 0
        return (magnitude(x) if self.op == "divide" else x) < TINY

    def cautions(self) -> list[Caution]:
        if self.stand_in is None:
            return []
        undefined = self._undefined()
        first, *others = undefined.columns

        def marked(columns: Sequence[pl.Series]) -> pl.Series:
            return pl.Series(Evaluator(pl.DataFrame(columns))(undefined)[:, 0])

        read = [pl.col(name) for name in (first, *others)]
        where = pl.map_batches(read, marked, return_dtype=pl.Boolean)
        text = pl.lit(f"{self.label} is not defined")
        return [Caution("undefined", first, where, text, tuple(others))]

    def _is_consistent(self) -> bool:
        first, unary = self.operands[0], self.op in ("abs", "exp", "log")
        return (
            len(self.operands) == (1 if unary else 2)
            and (self.op != "power" or (isinstance(first, float) and 0 < first <= HIGHEST_POWER))
            and (self.stand_in is None or isinstance(self.operands[-1], Variable))
        )


@stored("orthogonal-polynomial")
@dataclass(frozen=True, eq=False)
class OrthogonalPolynomial(Variable):
    """The last of P₀ = 1/norm₀, …, Pₖ₊₁ = ((x − centreₖ)·Pₖ − normₖ·Pₖ₋₁)/normₖ₊₁."""

    label: str
    argument: CalculatedVariable
    centres: Annotated[tuple[FiniteFloat, ...], Dims("degree")]
    norms: Annotated[tuple[PositiveFloat, ...], Dims("degree+1")]

    @property
    def labels(self) -> list[str]:
        return [self.label]

    def formula(self) -> Expr:
        x, before, last = self.argument.expression, constant(0), constant(1 / self.norms[0])
        for k, centre in enumerate(self.centres):
            raised = ((x - centre) * last - before * self.norms[k]) / self.norms[k + 1]
            before, last = last, step(f"degree {k + 1}", raised)
        return last
