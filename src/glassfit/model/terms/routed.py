"""Terms of one output, as parts of a model that has several."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.core.storage import stored
from glassfit.core.storage.marks import INCREASING, Dims, FiniteFloats
from glassfit.model.expressions.tree import Expr, beside, constant
from glassfit.model.features.variable import Variable
from glassfit.model.terms.term import Term
from glassfit.model.terms.view import TermView


@stored("routed")
@dataclass(frozen=True, eq=False)
class Routed(Term):
    """It adds the value of `term` to some of the model's outputs, and is shown as that term."""

    term: Term
    weights: Annotated[FiniteFloats, Dims("*", "outputs")]  # from its own values to the outputs
    role: str  # what it moves, if that is not what the model's terms usually do

    per_output = ("weights",)
    written_out = False

    @property
    def kind(self) -> str:
        return self.term.kind

    @property
    def note(self) -> str:  # type: ignore[override]
        return self.term.note

    @property
    def n_numbers(self) -> int:
        return self.term.n_numbers

    @property
    def inputs(self) -> Sequence[Variable]:
        return self.term.inputs

    @property
    def columns(self) -> tuple[str, ...]:
        return self.term.columns

    @property
    def title(self) -> str:
        return f"{self.term.title} ({self.role})" if self.role else self.term.title

    @property
    def continued(self) -> bool:
        return self.term.continued

    def at(self, *inputs: Expr) -> Expr:
        return self.term.at(*inputs) @ self.weights

    def view(self) -> TermView:
        return self.term.view()

    def without_zeros(self) -> Self | None:
        kept = self.term.without_zeros()
        return None if kept is None else replace(self, term=kept)

    def description(self) -> dict[str, Any]:
        return self.term.description() | {"to_outputs": self.weights.tolist()}

    def _is_consistent(self) -> bool:
        return len(self.weights) == 1


@stored("time-varying")
@dataclass(frozen=True, eq=False)
class TimeVarying(Routed):
    """A term that reads the time, which no row gives: it has a value at each of the `times`."""

    time: str
    times: Annotated[FiniteFloats, Dims("*"), INCREASING]

    @property
    def inputs(self) -> Sequence[Variable]:
        return []

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(name for name in self.term.columns if name != self.time)

    @property
    def continued(self) -> bool:
        return False

    def at(self, *inputs: Expr) -> Expr:
        value = self.term.at(*(variable.expression for variable in self.term.inputs))
        return beside(_with_number(value, self.time, t) for t in self.times) @ self.weights

    def description(self) -> dict[str, Any]:
        return super().description() | {"times": self.times.tolist()}

    def _is_consistent(self) -> bool:
        return len(self.weights) == len(self.times) and bool(self.columns)


def to_output(term: Term, output: int, outputs: int, role: str = "") -> Term:
    """Return the term as one of a model with so many outputs."""
    weights: Floats = np.eye(outputs)[[output]]
    return Routed(term, weights, role) if outputs > 1 else term


def _with_number(root: Expr, column: str, value: float) -> Expr:
    """Return the expression with a number in place of a column."""
    done: dict[int, Expr] = {}

    def rewritten(node: Expr) -> Expr:
        if column not in node.columns:
            return node
        if id(node) not in done:
            operands = tuple(map(rewritten, node.args))
            done[id(node)] = replace(node, args=operands) if operands else constant([[value]])
        return done[id(node)]

    return rewritten(root)
