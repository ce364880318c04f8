"""An expression: what a model computes from a table's columns, in a form that any export can print.

Its value has one row for each row of the table, and one column, or several side by side: a score
for each class, say. A constant or a single column stretches to meet a wider operand.
"""

import hashlib
import pickle
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from glassfit.core.arrays import Floats

LARGEST_EXPONENT = 700  # past about this, exp overflows, which some databases take for an error


@dataclass(frozen=True, eq=False)
class Expr:
    """`op` is an operator, a function that NumPy has by that name, or one of those below."""

    op: str
    args: tuple["Expr", ...] = ()
    data: Any = None

    __array_ufunc__ = None  # so that NumPy leaves `array + expression` to `__radd__`

    @cached_property
    def key(self) -> bytes:
        """A hash that is equal for expressions that are written alike."""
        own = pickle.dumps((self.op, self.data, [arg.key for arg in self.args]))
        return hashlib.blake2b(own, digest_size=16).digest()

    @cached_property
    def columns(self) -> dict[str, str]:
        """The table's columns that it reads, and the kind that it takes each for."""
        if self.op in ("number", "date", "category", "phrases"):
            return dict.fromkeys(self.data[0], "category" if self.op == "phrases" else self.op)
        return {name: kind for arg in self.args for name, kind in arg.columns.items()}

    @cached_property
    def step_uses(self) -> Counter[bytes]:
        """How often working it out asks for each step, by the key of that step's value."""
        uses, waiting = Counter[bytes](), [self]
        while waiting:
            if (node := waiting.pop()).op == "step":
                uses[node.args[0].key] += 1
            if node.op != "step" or uses[node.args[0].key] == 1:
                waiting += node.args
        return uses

    def clip(self, low: Any, high: Any) -> "Expr":
        """Either may be None."""
        raised = self if low is None else apply("maximum", self, low)
        return raised if high is None else apply("minimum", raised, high)

    def filled(self, fill: Any) -> "Expr":
        return self if fill is None else case(apply("isnan", self), fill, self)

    def __add__(self, other: Any) -> "Expr":
        return apply("add", self, other)

    def __sub__(self, other: Any) -> "Expr":
        return apply("subtract", self, other)

    def __mul__(self, other: Any) -> "Expr":
        return apply("multiply", self, other)

    def __truediv__(self, other: Any) -> "Expr":
        return apply("divide", self, other)

    def __lt__(self, other: Any) -> "Expr":
        return apply("less", self, other)

    def __matmul__(self, matrix: Floats) -> "Expr":
        return Expr("dot", (self,), np.asarray(matrix, dtype=np.float64))


def nodes_of(roots: Iterable[Expr], op: str) -> Iterator[Expr]:
    """Yield each node of one kind once, be it inside an opaque term."""
    waiting, visited = [*roots], set()
    while waiting:
        if id(node := waiting.pop()) not in visited:
            visited.add(id(node))
            waiting += node.args
            if node.op == op:
                yield node


def constant(value: Any) -> Expr:
    return value if isinstance(value, Expr) else Expr("constant", (), np.asarray(value, float))


def apply(op: str, *operands: Any) -> Expr:
    """`add`, `multiply` and `maximum` take any number of operands."""
    return Expr(op, tuple(map(constant, operands)))


def numbers(*columns: str) -> Expr:
    """Read these columns as numbers, with NaN for a blank."""
    return Expr("number", (), (columns,))


def days(column: str) -> Expr:
    """Read a column as days since 1970, to the second, with NaN for a blank."""
    return Expr("date", (), ((column,),))


def level(column: str, levels: Sequence[str]) -> Expr:
    """A cell's place among the levels, after which come a blank, and then anything else."""
    return Expr("category", (), ((column,), tuple(levels)))


def phrases(column: str, separator: str, sought: Sequence[str], weights: Floats) -> Expr:
    """The sum of the weights of the phrases that a cell holds, as text.py finds them."""
    return Expr("phrases", (), ((column,), separator, tuple(sought), weights))


def case(condition: Expr, then: Any, otherwise: Any) -> Expr:
    return apply("case", condition, then, otherwise)


def lookup(place: Expr, table: Any) -> Expr:
    """The row of `table` at each place, from 0."""
    return Expr("lookup", (place,), np.asarray(table, dtype=np.float64).reshape(len(table), -1))


def beside(parts: Iterable[Expr]) -> Expr:
    return Expr("beside", tuple(parts))


def pick(values: Expr, places: Any) -> Expr:
    return Expr("pick", (values,), np.asarray(places, dtype=np.int64))


def step(name: str, value: Expr) -> Expr:
    """A value that is used more than once, and so is worked out only once."""
    return Expr("step", (value,), name)


def opaque(function: Callable[[Floats], Floats], values: Expr) -> Expr:
    """What can be evaluated, but not printed."""
    return Expr("opaque", (values,), function)


def logistic(x: Expr) -> Expr:
    return constant(1) / (apply("exp", apply("minimum", x * -1, LARGEST_EXPONENT)) + 1)


def located(x: Expr, knots: Floats) -> tuple[Expr, Expr]:
    """Which piece between two knots holds x, and how far along it. Past the ends, x is at them."""
    x = step("within the knots", x.clip(knots[0], knots[-1]))
    piece = step("piece", Expr("piece", (x,), knots))
    return piece, step("along", (x - lookup(piece, knots[:-1])) / lookup(piece, np.diff(knots)))


def interpolated(x: Expr, knots: Floats, values: Floats, slopes: Floats | None = None) -> Expr:
    """Straight lines through `values`, or the cubics that also have these `slopes` at the knots."""
    piece, t = located(x, knots)
    rise = np.diff(values, axis=0)
    if slopes is None:
        return lookup(piece, values[:-1]) + t * lookup(piece, rise)
    leaving, arriving = (ends * np.diff(knots)[:, None] for ends in (slopes[:-1], slopes[1:]))
    result = lookup(piece, leaving + arriving - 2 * rise)
    for factor in (3 * rise - 2 * leaving - arriving, leaving, values[:-1]):
        result = lookup(piece, factor) + t * result
    return result
