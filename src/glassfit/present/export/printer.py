"""An expression as formulas of one value each, which is all that SQL and a spreadsheet have.

Neither has NaN. So a formula carries the conditions under which it stands for one, which go back
to the blank cells that it reads, and its own value is then of no account.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import chain
from typing import Any, ClassVar

import numpy as np

from glassfit.core.arrays import Array, Floats
from glassfit.model.expressions.tree import LARGEST_EXPONENT, Expr

COMPARISON, SUM, PRODUCT, ATOM = range(4)
_OPERATORS = {
    **{"add": ("+", SUM), "subtract": ("-", SUM), "less": ("<", COMPARISON)},
    **{"multiply": ("*", PRODUCT), "divide": ("/", PRODUCT), "equal": ("=", COMPARISON)},
}
_NEUTRAL = {"add": 0, "subtract": 0, "multiply": 1, "divide": 1}
_MOST_OPERANDS = 50


@dataclass(frozen=True)
class Snippet:
    code: str
    needs: frozenset[str] = frozenset()  # the steps and cells that it reads
    depth: int = 0
    binding: int = ATOM  # how tightly its outermost operator binds
    value: float | None = None  # of a constant
    blanks: tuple["Snippet", ...] = ()  # where any of these holds, it stands for NaN
    tests: tuple["Snippet", ...] = ()  # if it says whether a formula is NaN: that one's blanks


_BLANK = Snippet("")  # the constant NaN, which is of use only as what a `case` gives if it holds
Row = list[Snippet]  # an expression's values, side by side


class Printer(ABC):
    """A subclass says how its language writes the few things that can't be made of others."""

    deepest: ClassVar[int]  # a formula that nests deeper, or is longer, is cut into steps
    longest: ClassVar[float] = np.inf
    templates: ClassVar[dict[str, str]]  # by op; that of `maximum`, say, has one {} for all

    def __init__(self) -> None:
        self.steps: dict[str, Snippet] = {}  # by name, each after those that it needs
        self.outputs: Sequence[str] = ()  # what the values of a row are called
        self.topic = ""  # what the steps that come next are about
        self._named: dict[str, Snippet] = {}
        self._rows: dict[bytes, Row] = {}

    @abstractmethod
    def literal(self, value: float | str) -> str: ...

    @abstractmethod
    def reference(self, label: str) -> tuple[str, str]:
        """A new step's name, which no other has, and how a formula refers to it."""

    @abstractmethod
    def piece(self, x: Snippet, knots: Floats) -> Snippet: ...

    @abstractmethod
    def lookup(self, place: Snippet, values: Array) -> Snippet: ...

    def of(self, node: Expr) -> Row:
        if node.key not in self._rows:
            operands = [self.of(operand) for operand in node.args]
            own = getattr(self, f"_{node.op}", None)
            self._rows[node.key] = own(node, *operands) if own else self._each(node.op, operands)
        return self._rows[node.key]

    def standing_for(self, row: Row) -> Expr:
        """An expression that is printed as these formulas."""
        node = Expr("printed", (), len(self._rows))
        self._rows[node.key] = row
        return node

    def constant(self, value: float | str) -> Snippet:
        return Snippet(self.literal(value), value=None if isinstance(value, str) else float(value))

    def write(self, template: str, *operands: Snippet, depth: int = 1) -> Snippet:
        return self.composed(template.format, operands, depth)

    def composed(
        self, code: Callable[..., str], operands: Sequence[Snippet], depth: int = 1
    ) -> Snippet:
        """`code` is given that of each operand."""
        long = len(code(*(x.code for x in operands))) > self.longest
        fitting = [self.kept(x) if long or x.depth + depth > self.deepest else x for x in operands]
        return Snippet(
            code(*(x.code for x in fitting)),
            frozenset().union(*(x.needs for x in fitting)),
            depth + max((x.depth for x in fitting), default=0),
            blanks=tuple(dict.fromkeys(chain(*(x.blanks for x in fitting)))),
        )

    def kept(self, formula: Snippet, label: str = "") -> Snippet:
        """Make it a named step, unless it is one already, or a constant."""
        if formula.depth and formula.code not in self._named:
            self._named[formula.code] = self.step(formula, label or f"{self.topic} working")
        named = self._named.get(formula.code, formula)
        return replace(named, blanks=formula.blanks, tests=formula.tests)

    def step(self, formula: Snippet, label: str) -> Snippet:
        name, code = self.reference(label)
        self.steps[name] = formula
        return Snippet(code, frozenset([name]), blanks=formula.blanks)

    def labelled(self, label: str, row: Row) -> list[tuple[Snippet, str]]:
        names = self.outputs if len(row) == len(self.outputs) else range(1, len(row) + 1)
        pairs = zip(row, names, strict=True)
        return [(x, f"{label}: {name}" if len(row) > 1 else label) for x, name in pairs]

    def needed(self, results: Sequence[Snippet]) -> dict[str, Snippet]:
        """The steps that these depend on."""
        wanted = set().union(*(result.needs for result in results))
        for name in reversed(self.steps):
            wanted |= self.steps[name].needs if name in wanted else set()
        return {name: formula for name, formula in self.steps.items() if name in wanted}

    def apply(self, op: str, *given: Snippet | float) -> Snippet:
        operands = [x if isinstance(x, Snippet) else self.constant(x) for x in given]
        if op in ("case", "isnan", "exp"):
            return getattr(self, op)(*operands)  # type: ignore[no-any-return]
        values: list[Any] = [x.value for x in operands]
        if None not in values:
            function = getattr(np, op)
            return self.constant(
                function(*values) if function.nin == 1 else reduce(function, values)
            )
        if len(operands) > _MOST_OPERANDS:
            starts = range(0, len(operands), _MOST_OPERANDS)
            groups = (self.apply(op, *operands[i : i + _MOST_OPERANDS]) for i in starts)
            return self.apply(op, *map(self.kept, groups))
        if op in _OPERATORS:
            return self._infix(op, operands)
        if len(operands) == 1 and getattr(np, op).nin == 2:
            return operands[0]
        return self.composed(lambda *all: self.templates[op].format(self.listed(op, all)), operands)

    def listed(self, op: str, operands: Sequence[str]) -> str:
        return ", ".join(operands)

    def spaced(self, sign: str, slots: Sequence[str]) -> str:
        return f" {sign} ".join(slots)

    def _infix(self, op: str, operands: Row) -> Snippet:
        (sign, binding), fixed = _OPERATORS[op], int(op in ("subtract", "divide"))
        rest = [x for x in operands[fixed:] if op not in _NEUTRAL or x.value != _NEUTRAL[op]]
        if len(operands := operands[:fixed] + rest) == 1:
            return operands[0]
        # Brackets keep the order of the arithmetic, and so its rounding.
        slots = ("({})" if x.binding < binding + (i > 0) else "{}" for i, x in enumerate(operands))
        return replace(self.write(self.spaced(sign, list(slots)), *operands), binding=binding)

    def case(self, condition: Snippet, then: Snippet, otherwise: Snippet) -> Snippet:
        if condition.value is not None:
            return then if condition.value else otherwise
        if then is _BLANK:
            return replace(otherwise, blanks=(*otherwise.blanks, condition))
        left = [x for x in otherwise.blanks if x not in condition.tests]
        blanks = tuple(dict.fromkeys([*condition.blanks, *then.blanks, *left]))
        written = self.write(self.templates["case"], condition, then, otherwise)
        return replace(written, blanks=blanks)

    def isnan(self, x: Snippet) -> Snippet:
        return replace(self.apply("logical_or", *x.blanks or [0]), tests=x.blanks)

    def exp(self, x: Snippet) -> Snippet:
        """Some engines take an underflow or an overflow for an error."""
        x = self.kept(x, "exponent")
        bounded = self.case(
            self.apply("less", np.log(np.finfo(float).max), x),
            self.constant(np.inf),
            self.write(self.templates["exp"], x),
        )
        return self.case(self.apply("less", x, -LARGEST_EXPONENT), self.constant(0), bounded)

    def argmax(self, row: Row) -> Snippet:
        """The first of equals."""
        row = [self.kept(*named) for named in self.labelled("score", row)]
        top = self.kept(self.apply("maximum", *row), "highest")
        below = (self.apply("less", x, top) for x in row)
        places = (self.apply("case", lower, len(row), i) for i, lower in enumerate(below))
        return self.apply("minimum", *places)

    def _each(self, op: str, rows: Sequence[Row]) -> Row:
        width = max(map(len, rows))
        stretched = (row if len(row) == width else [self.kept(row[0])] * width for row in rows)
        return [self.apply(op, *operands) for operands in zip(*stretched, strict=True)]

    def _constant(self, node: Expr) -> Row:
        return [_BLANK if np.isnan(x) else self.constant(x) for x in node.data.ravel().tolist()]

    def _step(self, node: Expr, row: Row) -> Row:
        about = list(node.columns)
        label = node.data if len(about) != 1 or about[0] in node.data else f"{about[0]} {node.data}"
        return [self.kept(*named) for named in self.labelled(label, row)]

    def _piece(self, node: Expr, row: Row) -> Row:
        return [self.piece(self.kept(x), node.data) for x in row]

    def _lookup(self, node: Expr, row: Row) -> Row:
        place = self.kept(row[0], f"{self.topic} place")
        return [self.lookup(place, values) for values in node.data.T]

    def _beside(self, _: Expr, *rows: Row) -> Row:
        return list(chain(*rows))

    def _pick(self, node: Expr, row: Row) -> Row:
        return [row[place] for place in node.data]

    def _dot(self, node: Expr, row: Row) -> Row:
        row = list(map(self.kept, row)) if node.data.shape[1] > 1 else row
        times = partial(self.apply, "multiply")

        def total(weights: Any) -> Snippet:
            return self.apply(
                "add", 0, *(times(x, w) for x, w in zip(row, weights, strict=True) if w)
            )

        return [total(weights) for weights in node.data.T.tolist()]

    def _softmax(self, _: Expr, row: Row) -> Row:
        row = [self.kept(*named) for named in self.labelled("score", row)]
        top = self.kept(self.apply("maximum", *row), "highest score")
        odds = [self.exp(self.apply("subtract", x, top)) for x in row]
        odds = [self.kept(*named) for named in self.labelled("odds", odds)]
        total = self.kept(self.apply("add", *odds), "total odds")
        return [self.apply("divide", x, total) for x in odds]

    def _argmax(self, _: Expr, row: Row) -> Row:
        return [self.argmax(row)]
