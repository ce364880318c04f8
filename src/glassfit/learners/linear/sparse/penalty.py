"""The elastic net's penalty, h(β) = Σ l1·|β| + l2·β²/2, and the duality gap that it gives.

For a loss F(Xβ), every u gives a lower bound on the least value of F + h (Fenchel):

    D(u) = −F*(−u) − h*(Xᵀu),   where h*(g) = Σ (|g| − l1)₊² / 2·l2.

The residuals are the best u at the optimum. Elsewhere they are shrunk until |Xᵀu| ≤ l1, where h* is
0. The objective less D(u) is the gap: no coefficients lower the objective by more than that.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from glassfit.core.arrays import Floats, Ints


class Dual(NamedTuple):
    """A point u, with all that the gap needs to know of it."""

    correlations: Floats  # Xᵀu
    rounding: Floats  # how much of each may be rounding error
    value: Callable[[float], float]  # s ↦ −F*(−s·u)


class State(NamedTuple):
    """The loss at `beta`."""

    beta: Floats
    loss: float
    descent: Floats  # minus the gradient
    dual: Dual
    fitted: Any = None  # whatever the loss needs for its Hessian there


@dataclass(frozen=True)
class Penalty:
    """`l1` and `l2` have an entry for each coefficient. With `positive`, none may be below 0."""

    l1: Floats
    l2: Floats
    positive: bool = False

    @classmethod
    def of(
        cls, alpha: float, l1_ratio: float, factors: Floats, positive: bool = False
    ) -> "Penalty":
        return cls(alpha * l1_ratio * factors, alpha * (1 - l1_ratio) * factors, bool(positive))

    def __call__(self, beta: Floats) -> float:
        return float(self.l1 @ np.abs(beta) + (self.l2 * beta) @ beta / 2)

    def on(self, members: Ints) -> "Penalty":
        return Penalty(self.l1[members], self.l2[members], self.positive)

    def pull(self, descent: Floats) -> Floats:
        """How hard the loss draws each coefficient away from 0, in a direction that is allowed."""
        return np.maximum(descent, 0) if self.positive else np.abs(descent)

    def violations(self, state: State) -> Floats:
        """Return each coefficient's violation of optimality: negative if it is firmly held at 0."""
        slope = state.descent - self.l2 * state.beta - self.l1 * np.sign(state.beta)
        return np.where(state.beta == 0, self.pull(state.descent) - self.l1, np.abs(slope))

    def gap(self, state: State) -> float:
        dual = state.dual
        pull = self.pull(dual.correlations) - dual.rounding
        over = np.flatnonzero(pull > self.l1)
        pull, l1, l2 = pull[over], self.l1[over], self.l2[over]
        bound = dual.value(float((l1 / pull).min(initial=1)))
        if len(over) and l2.all():
            bound = max(bound, dual.value(1.0) - float(np.sum((pull - l1) ** 2 / l2)) / 2)
        return max(state.loss + self(state.beta) - bound, 0.0)
