"""What every term can do: give its expression, its view, its coefficients and its description."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from glassfit.core.arrays import Array, Floats
from glassfit.model.expressions.tree import Expr, beside
from glassfit.model.features.variable import DesignVariable, Variable
from glassfit.model.terms.view import NoView, TermView


class Coefficient(NamedTuple):
    """One summand of an equation."""

    label: str  # of what it multiplies
    values: Array  # for each output; exact fractions where summands may cancel
    largest: float = 1.0  # about how large what it multiplies gets
    swing: float = 0.0  # how far it moves the score, over the training range
    powers: tuple[tuple[Variable, int], ...] | None = None  # if it multiplies a product of powers


class Term(ABC):
    """Plain data in the user's units. Its value has a column for each of the model's outputs."""

    per_output: ClassVar[tuple[str, ...]] = ()  # the fields whose last axis is the outputs
    note: ClassVar[str] = ""  # what a table of coefficients doesn't show
    written_out: ClassVar[bool] = True  # whether its coefficients are all of it
    readable: ClassVar[bool] = True

    @property
    def inputs(self) -> Sequence[Variable]:
        """The variables whose values `at` is given. A term with none overrides `columns`."""
        return []

    @abstractmethod
    def at(self, *inputs: Expr) -> Expr:
        """Return its value, given those of its inputs."""

    @abstractmethod
    def view(self) -> TermView:
        """Return what charts, sentences and workbooks show of it."""

    @property
    @abstractmethod
    def kind(self) -> str:
        """Its kind in JSON."""

    @property
    def n_numbers(self) -> int:
        """How many numbers a reader needs to work it out, where equal values count once."""
        own = (getattr(self, name) for name in self.per_output)
        return sum(len(np.unique(values)) for values in own if values is not None)

    @property
    def columns(self) -> tuple[str, ...]:
        return columns_of(self.inputs)

    @property
    def title(self) -> str:
        return " × ".join([variable.labels[0] for variable in self.inputs] or self.columns)

    @property
    def holds_rows(self) -> bool:
        """Whether it keeps a copy of the training rows."""
        return False

    @property
    def continued(self) -> bool:
        """Whether, past the training range, a straight line takes over from `at`."""
        return False

    @property
    def measured_against(self) -> str | None:
        return None

    @property
    def closed_form(self) -> tuple[str, dict[str, float]] | None:
        """Its formula and named parameters, if it is a whole model with its own intercept."""
        return None

    def coefficients(self) -> list[Coefficient]:
        return []

    @property
    def n_estimated(self) -> int:
        """The number of its parameters, beside the model's intercept."""
        return len(self.coefficients())

    def combined(self, mixture: Floats) -> Self:
        """Return it with outputs that are weighted sums of these, such as contrasts of classes."""
        held = {name: getattr(self, name) for name in self.per_output}
        mixed = {name: values @ mixture for name, values in held.items() if values is not None}
        return replace(self, **mixed)  # type: ignore[type-var]

    def without_zeros(self) -> Self | None:
        """Return it without the coefficients that are zero, or None if all are."""
        return self if any(np.any(getattr(self, name)) for name in self.per_output) else None

    def with_models(self, change: Callable[[Any], Any]) -> Self:
        """Return it with `change` applied to each whole model that it holds."""
        return self

    def description(self) -> dict[str, Any]:
        """Return its own values, for JSON. One output takes no axis."""
        own: dict[str, Any] = {"inputs": [variable.labels[0] for variable in self.inputs]}
        for field in fields(self):  # type: ignore[arg-type]
            if isinstance(value := getattr(self, field.name), np.ndarray):
                own[field.name] = (
                    plain(value)
                    if value.ndim > 1 or field.name in self.per_output
                    else value.tolist()
                )
        return own


def columns_of(variables: Iterable[Variable]) -> tuple[str, ...]:
    """Return the columns that these read. A variable may be calculated from several."""
    return tuple(dict.fromkeys(name for v in variables for name in v.expression.columns))


def plain(values: Array) -> Any:
    """Per-output values as lists, or as numbers if there is one output."""
    return (values[..., 0] if values.shape[-1] == 1 else values).astype(float).tolist()


@dataclass(frozen=True, eq=False)
class Opaque(Term):
    """A function of all the columns at once, which nobody can read."""

    variables: tuple[DesignVariable, ...]

    kind = "opaque"
    readable = False

    @property
    def inputs(self) -> Sequence[Variable]:
        return self.variables

    @property
    def width(self) -> int:
        return sum(len(variable.labels) for variable in self.variables)

    def at(self, *inputs: Expr) -> Expr:
        return self.of_matrix(beside(inputs))

    @abstractmethod
    def of_matrix(self, X: Expr) -> Expr: ...

    def view(self) -> NoView:
        return NoView()

    def description(self) -> dict[str, Any]:
        return {}
