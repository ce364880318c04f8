"""Circuits: acyclic graphs of units whose weights are set by hand.

A unit outputs g(Σ wⱼ·aⱼ − threshold), where each aⱼ is an input or another unit's output. With the
step function for g, one unit cuts its inputs' space by a hyperplane, which is enough for AND, OR
and NOT but not for XOR. Two layers of such units compute every Boolean function.
"""

import math
from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from numbers import Real
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_array

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import GlassfitError, quoted, suggestion
from glassfit.core.storage import stored
from glassfit.core.storage.marks import FiniteFloat, OneOf, StoredAs
from glassfit.neural.activations import activation_named
from glassfit.neural.truth_table import binary_rows, checked_outputs, single_unit

CHUNK_CELLS = 1 << 24


@dataclass(frozen=True)
class Signal:
    """What a unit received (the weighted sum less the threshold) and gave, for each row."""

    input: Floats
    output: Floats


@stored("circuit-unit")
@dataclass(frozen=True)
class Unit:
    weights: Annotated[dict[str, float], StoredAs(Any)]
    threshold: FiniteFloat
    activation: Annotated[
        str,
        OneOf("identity", "step", "logistic", "tanh", "arctan", "relu", "prelu", "elu", "softplus"),
    ]

    def fire(self, values: Mapping[str, Floats], n_rows: int) -> Signal:
        terms = [weight * values[source] for source, weight in self.weights.items()]
        terms.append(np.full(n_rows, -self.threshold))
        total = np.sum(terms, axis=0)
        # 0.7 + 0.1 reaches a threshold of 0.8, though in binary it falls short by 1e-16.
        total[np.abs(total) < np.finfo(float).eps * np.abs(terms).sum(axis=0)] = 0
        return Signal(total, activation_named(self.activation)(total))

    def _is_consistent(self) -> bool:
        return isinstance(self.weights, dict) and all(map(math.isfinite, self.weights.values()))

    def __str__(self) -> str:
        terms = [
            (weight, source if abs(weight) == 1 else f"{abs(weight):g}·{source}")
            for source, weight in self.weights.items()
        ]
        terms.append((-self.threshold, f"{abs(self.threshold):g}"))
        total = " ".join(f"{'−' if sign < 0 else '+'} {text}" for sign, text in terms if sign)
        return f"{self.activation}({total.removeprefix('+ ') or 0})"


@stored("circuit")
class Circuit:
    """Named inputs, and units that read them or each other. The last unit is the output.

    Parameters
    ----------
    inputs : iterable of str
        The inputs' names, in the order of a row's values.

    Attributes
    ----------
    units : dict
        By name, what `add` has added.

    Examples
    --------
    >>> Circuit(["a", "b"]).add("both", {"a": 1, "b": 1}, threshold=1.5)([[0, 1], [1, 1]])
    array([0., 1.])
    """

    inputs: Annotated[tuple[str, ...], StoredAs(Any)]
    units: Annotated[dict[str, Unit], StoredAs(Any)]

    def __init__(self, inputs: Iterable[str]) -> None:
        self.inputs = (inputs,) if isinstance(inputs, str) else tuple(inputs)
        self.units: dict[str, Unit] = {}
        if not self.inputs or len(set(self.inputs)) < len(self.inputs):
            raise GlassfitError("A circuit needs at least one input, each with a name of its own.")

    def add(
        self,
        name: str,
        weights: Mapping[str, float],
        threshold: float = 0.0,
        activation: str = "step",
    ) -> "Circuit":
        """Add a unit and return the circuit; a provided gate is copied first, so it never changes.

        `weights` maps each source to its weight. A source may be a unit that is added later.
        """
        if name in self.inputs or name in self.units:
            raise GlassfitError(f'The circuit already has "{name}". Choose another name.')
        unit = _checked_unit(name, weights, threshold, activation)
        _in_order({**self.units, name: unit})
        circuit = deepcopy(self) if self in _GATES else self
        circuit.units[name] = unit
        return circuit

    def __call__(self, rows: ArrayLike) -> Any:
        """The last unit's output: an array for rows, a number for one flat row."""
        X = self._rows(rows)
        last, step = next(reversed(self.units)), max(1, CHUNK_CELLS // len(self.units))
        chunks = (X[first : first + step] for first in range(0, len(X), step))
        outputs = np.concatenate([self.trace(chunk)[last].output for chunk in chunks])
        return float(outputs[0]) if np.ndim(rows) < 2 and len(X) == 1 else outputs

    def trace(self, rows: ArrayLike) -> dict[str, Signal]:
        """Each unit's input and output on the rows, in the order in which units are computed."""
        X = self._rows(rows)
        values, signals = dict(zip(self.inputs, X.T, strict=True)), {}
        for name in _in_order(self.units):
            if missing := [source for source in self.units[name].weights if source not in values]:
                raise GlassfitError(
                    f'"{name}" reads "{missing[0]}", which is neither an input nor a unit. '
                    + suggestion(str(missing[0]), map(str, [*self.inputs, *self.units]))
                )
            signals[name] = self.units[name].fire(values, len(X))
            values[name] = signals[name].output
        return signals

    @classmethod
    def from_truth_table(cls, outputs: ArrayLike) -> Self:
        """The Boolean function with these 2ⁿ outputs, the first input being the most significant.

        It is one unit if one suffices. Otherwise a unit detects each true row, and one ORs them.
        """
        true = checked_outputs(outputs)
        rows = binary_rows(len(true).bit_length() - 1)
        circuit = cls([f"a{j + 1}" for j in range(rows.shape[1])])
        if found := single_unit(rows, true):
            circuit.units["out"] = _step_unit(circuit.inputs, *found)
        else:
            for row in rows[true]:
                name = "is" + "".join(map(str, row))
                circuit.units[name] = _step_unit(circuit.inputs, 2 * row - 1, row.sum())
            circuit.units["out"] = _step_unit(circuit.units, np.ones(true.sum(), np.int64), 1)
        return circuit

    def __repr__(self) -> str:
        units = (f"\n  {name} = {unit}" for name, unit in self.units.items())
        return f"Circuit({list(self.inputs)}){''.join(units)}"

    def _is_consistent(self) -> bool:
        if not (isinstance(self.inputs, tuple) and self.inputs and isinstance(self.units, dict)):
            return False
        unique = len({*self.inputs, *self.units}) == len(self.inputs) + len(self.units)
        return unique and all(isinstance(unit, Unit) for unit in self.units.values())

    def _rows(self, rows: Any) -> Floats:
        if not self.units:
            raise GlassfitError("The circuit has no units yet. Call add(name, weights, threshold).")
        n = len(self.inputs)
        if set(self.inputs) <= set(getattr(rows, "columns", ())):
            rows = rows[list(self.inputs)]
        if np.ndim(rows) < 2:
            rows = np.reshape(rows, (-1, 1) if n == 1 else (1, -1))
        X: Floats = check_array(rows, dtype=np.float64)
        if X.shape[1] != n:
            raise GlassfitError(
                f"Each row needs a value for {quoted(self.inputs)}: {n}, not {X.shape[1]}."
            )
        return X


def _in_order(units: Mapping[str, Unit]) -> list[str]:
    """The units' names, each after those that it reads."""
    graph = TopologicalSorter({name: unit.weights for name, unit in units.items()})
    try:
        return [name for name in graph.static_order() if name in units]
    except CycleError as error:
        cycle = " → ".join(map(str, error.args[1]))
        raise GlassfitError(f"{cycle} is a cycle. Remove one of these arcs.") from None


def _checked_unit(name: str, weights: Any, threshold: Any, activation: str) -> Unit:
    if not isinstance(weights, Mapping):
        raise GlassfitError(f'The weights of "{name}" are a dict by source, as in {{"a1": 1}}.')
    if not all(isinstance(x, Real) and math.isfinite(x) for x in [*weights.values(), threshold]):
        raise GlassfitError(f'The weights and threshold of "{name}" must be finite numbers.')
    activation_named(activation)
    return Unit({source: float(w) for source, w in weights.items()}, float(threshold), activation)


def _step_unit(sources: Iterable[str], weights: Ints, least: int) -> Unit:
    """The unit that fires when its whole-number sum is at least `least`."""
    return Unit(dict(zip(sources, map(float, weights), strict=True)), float(least) - 0.5, "step")


_GATES: tuple[Circuit, ...] = ()
AND = Circuit(["a1", "a2"]).add("a3", {"a1": 1, "a2": 1}, threshold=1.5)
OR = Circuit(["a1", "a2"]).add("a3", {"a1": 1, "a2": 1}, threshold=0.5)
NOT = Circuit(["a1"]).add("a2", {"a1": -1}, threshold=-0.5)
XOR = deepcopy(AND).add("a4", {"a1": 1, "a2": 1, "a3": -2}, threshold=0.5)
_GATES = (AND, OR, NOT, XOR)
