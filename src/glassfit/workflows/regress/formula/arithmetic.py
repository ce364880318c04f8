"""What stands inside I(), log() and the like, as variables; and their values in double-double.

Rounding x¹⁰ to float64 would by itself cost a polynomial's coefficients half their digits.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce

import numpy as np
import polars as pl

from glassfit.core.remedies import option
from glassfit.model.expressions.evaluator import Evaluator, epoch_days
from glassfit.model.features.calculated import (
    HIGHEST_POWER,
    Operand,
    Operation,
    OrthogonalPolynomial,
)
from glassfit.model.features.dates import Trend
from glassfit.model.features.encoder import columns
from glassfit.model.features.numbers import Amount
from glassfit.model.features.variable import Variable
from glassfit.numerics.doubles import Doubles
from glassfit.workflows.regress.formula.syntax import Node
from glassfit.workflows.regress.formula.terms import ARITHMETIC

_OPERATORS = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide"}
_BASES = {"log2": 2, "log10": 10}


@np.errstate(all="ignore")  # what is not defined is NaN or infinite, for the caller to report
def values_of(operand: Operand, frame: pl.DataFrame) -> Doubles:
    if not isinstance(operand, Variable):
        return Doubles.of(np.full(frame.height, operand))
    if not isinstance(operand, Operation):
        read = columns(frame, operand.expression.columns)  # an evaluator is slow on a wide frame
        return Doubles.of(Evaluator(read)(operand.expression)[:, 0])
    values = [values_of(one, frame) for one in operand.operands]
    match operand.op, operand.operands[0]:
        case "add" | "subtract" | "multiply", _:
            a, b = values
            return a * b if operand.op == "multiply" else a + b if operand.op == "add" else a - b
        case "power", float(exponent) if exponent.is_integer():
            return reduce(Doubles.__mul__, values[1:] * int(exponent))
        case "power", _:
            return Doubles.of(values[1].hi ** values[0].hi)
    return Doubles.of(getattr(np, operand.op)(*(value.hi for value in values)))


def within(operand: Operand) -> Iterator[Variable]:
    """The variable, after all those that it is made from."""
    if isinstance(operand, Operation):
        for inner in operand.operands:
            yield from within(inner)
    if isinstance(operand, OrthogonalPolynomial):
        yield from within(operand.argument)
    if isinstance(operand, Variable):
        yield operand


@dataclass
class Arithmetic:
    """Turns nodes into variables that are defined on every one of these rows."""

    frame: pl.DataFrame
    lines: pl.Series
    _columns: dict[str, Variable] = field(default_factory=dict)

    def variable(self, node: Node) -> Variable:
        if not isinstance(found := self._operand(node), Variable):
            raise node.mistake(f"{node.label} is the same in every row: it reads no column.")
        return found

    def _operand(self, node: Node) -> Operand:
        if node.kind == "name":
            return self._column(node)
        if node.kind == "number":
            return self.operation(node, "add", 0.0, float(node.text))
        if node.kind == "call":
            return self._call(node)
        if node.kind not in ("(", "^", *_OPERATORS):
            raise node.mistake(f'"{node.text}" has no meaning in arithmetic.')
        *first, last = map(self._operand, node.args)
        if node.kind == "^":
            return self._power(node, first[0], last)
        if not first and node.kind != "-":
            return last
        return self.operation(node, _OPERATORS[node.kind], *(first or [0.0]), last)

    def _column(self, node: Node) -> Variable:
        name, column = node.text, self.frame[node.text]
        if column.dtype == pl.String:
            raise node.mistake(
                f'This needs numbers, but "{name}" holds text such as "{column[0]}". `glassfit '
                f"inspect` shows why, and {option.kinds} overrides it."
            )
        if name not in self._columns:
            dated = column.dtype.is_temporal()
            values = epoch_days(column) if dated else column.to_numpy()
            middle = (len(values) - 1) // 2  # one partition is quicker than three
            fill = float(np.partition(values, middle)[middle])
            low, high = float(values.min()), float(values.max())
            self._columns[name] = (Trend if dated else Amount)(name, fill, low, high)
        return self._columns[name]

    def _call(self, node: Node) -> Operand:
        if node.text not in ARITHMETIC:
            raise node.mistake(f"{node.text}() makes a whole term, so it cannot stand here.")
        if len(node.args) != 1:
            raise node.mistake(f"{node.text}() takes one argument.")
        x = self._operand(node.args[0])
        if node.text == "I":
            return x
        if node.text == "sqrt":
            return self._power(node, x, 0.5)
        if node.text == "log1p":
            return self.operation(node, "log", self.operation(node, "add", x, 1.0))
        if node.text in _BASES:
            base = float(np.log(_BASES[node.text]))
            return self.operation(node, "divide", self.operation(node, "log", x), base)
        return self.operation(node, node.text, x)

    def _power(self, node: Node, base: Operand, exponent: Operand) -> Operand:
        if isinstance(exponent, Variable):
            logarithm = self.operation(node, "log", base)
            return self.operation(
                node, "exp", self.operation(node, "multiply", exponent, logarithm)
            )
        if abs(exponent) > HIGHEST_POWER:
            raise node.mistake(f"A power may be at most {HIGHEST_POWER}.")
        raised = self.operation(node, "power", abs(exponent), base) if exponent else 1.0
        return raised if exponent >= 0 else self.operation(node, "divide", 1.0, raised)

    def operation(self, node: Node, op: str, *operands: Operand) -> Operand:
        """Build an operation. One on constants alone gives a constant."""
        read = [one.column for one in operands if isinstance(one, Variable)]
        stand_in = self._stand_in(op, operands)
        result = Operation(read[0] if read else "", node.label, op, operands, stand_in)
        values = values_of(result, self.frame).hi
        if len(rows := np.flatnonzero(~np.isfinite(values))):
            raise node.mistake(self._undefined(node, op, rows.tolist()))
        return result if read else float(values[0])

    def _stand_in(self, op: str, operands: tuple[Operand, ...]) -> float | None:
        """The training value that is nearest to where `op` is not defined."""
        first, last = operands[0], operands[-1]
        root = op == "power" and isinstance(first, float) and not first.is_integer()
        if not (isinstance(last, Variable) and (root or op in ("log", "divide"))):
            return None
        values = values_of(last, self.frame).hi
        return float(values[np.abs(values).argmin()])

    def _undefined(self, node: Node, op: str, rows: list[int]) -> str:
        names = dict.fromkeys(name.text for name in node.names())
        if not names:
            return f"{node.label} is not a finite number."
        cells = " and ".join(f"{name} is {self.frame[name][rows[0]]}" for name in names)
        more = f" and {len(rows) - 1:,} more" if rows[1:] else ""
        remedy = ", or add a constant, as in log(x + 1)" if op == "log" else ""
        return (
            f"{node.label} is not a finite number in row {self.lines[rows[0]]} "
            f"(where {cells.removesuffix('.0')}){more}. Correct or remove such rows{remedy}."
        )
