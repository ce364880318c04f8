"""An index: a weighted sum of a few columns or of their logs, or a product of their powers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims, FiniteFloats
from glassfit.model.expressions.tree import Expr, apply
from glassfit.model.features.numbers import Amount
from glassfit.model.features.variable import Variable

LARGEST_LOG = 240.0  # of a power law's value, so that no row overflows
LONGEST_LABEL = 64  # characters: a longer formula goes by its name
_RAISED: dict[float, str] = {1: "", 2: "²", 3: "³"}


@stored("index")
@dataclass(frozen=True, eq=False)
class WeightedSum(Variable):
    """`column` is the first that it reads. A blank or a code counts as its amount's `fill`."""

    name: str
    amounts: Annotated[tuple[Amount, ...], Dims("amounts")]
    weights: Annotated[FiniteFloats, Dims("amounts")]
    is_power_law: bool  # whether it is the exponential of the sum, whose amounts are all logs

    @property
    def labels(self) -> list[str]:
        return [f"({self.text})" if len(self.text) <= LONGEST_LABEL else self.name]

    def formula(self) -> Expr:
        own = zip(self.amounts, self.weights.tolist(), strict=True)
        total = apply("add", *(one.formula() * weight for one, weight in own))
        return apply("exp", total.clip(None, LARGEST_LOG)) if self.is_power_law else total

    @property
    def text(self) -> str:
        """Its formula, as a person would write it."""
        own = list(zip(self.amounts, self.weights.tolist(), strict=True))
        if not self.is_power_law:
            summands = (f" {'-' if w < 0 else '+'} {_times(abs(w))}{a.labels[0]}" for a, w in own)
            return "".join(summands).removeprefix(" + ").strip()
        above = [_power(one, weight) for one, weight in own if weight > 0] or ["1"]
        below = [_power(one, -weight) for one, weight in own if weight < 0]
        divisor = f"({_product(below)})" if below[1:] else _product(below)
        return f"{_product(above)} / {divisor}" if below else _product(above)

    @property
    def definition(self) -> str:
        return f"{self.name} = {self.text}" if self.labels == [self.name] else ""

    @property
    def stand_ins(self) -> dict[str, float]:
        return {one.column: one.fill for one in self.amounts}

    def description(self) -> dict[str, Any]:
        return {
            "formula": self.text,
            "columns": [one.column for one in self.amounts],
            "weights": self.weights.tolist(),
            "log_shifts": [one.shift for one in self.amounts],
            "fills": [one.fill for one in self.amounts],
            "power_law": self.is_power_law,
        }

    def _is_consistent(self) -> bool:
        names = {one.column for one in self.amounts}
        logs = all(one.shift is not None for one in self.amounts)
        return len(names) == len(self.amounts) >= 2 and (logs or not self.is_power_law)


def _times(weight: float) -> str:
    return "" if weight == 1 else f"{weight:.12g}·"


def _power(amount: Amount, exponent: float) -> str:
    base = f"({amount.column} + {amount.shift:g})" if amount.shift else amount.column
    return f"√{base}" if exponent == 0.5 else base + _RAISED.get(exponent, f"^{exponent:.12g}")


def _product(factors: Sequence[str]) -> str:
    return "·".join(factors)
