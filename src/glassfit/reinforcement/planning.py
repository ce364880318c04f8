"""Value iteration: the best policy of an environment whose transition table is known.

    Q(s, a) = Σ p(s′, r | s, a) · (r + γ V(s′))        V(s) ← max over a of Q(s, a)

Nothing follows a terminal step. A sweep shrinks the error of V by the factor γ, so values that
a sweep changes by at most δ are within δ / (1 − γ) of the best.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from scipy import sparse

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import Certificate, GlassfitError, warn
from glassfit.core.parameters import FRACTION
from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims, Ge
from glassfit.reinforcement.spaces import DiscreteSpace

MOST_SWEEPS = 50_000
SETTLED = 1e-13  # a change in the values, relative to the largest, that is only rounding

Step = tuple[int, int, int, float, bool]  # state, action, next state, reward, terminated


@stored("value-iteration-certificate")
@dataclass(frozen=True)
class PlanCertificate(Certificate):
    error_bound: float


@stored("plan")
@dataclass(frozen=True)
class Plan:
    """The best expected return from each state, and an action that earns it."""

    values: Annotated[Floats, Dims("states")]
    policy: Annotated[Ints, Dims("states"), Ge(0)]
    certificate: PlanCertificate


class Dynamics:
    """An environment's table `P[state][action] = [(probability, next, reward, terminated), …]`."""

    def __init__(self, env: Any, discount: float) -> None:
        FRACTION.check("discount", discount)
        states, actions = (
            DiscreteSpace.of(env, "observation_space"),
            DiscreteSpace.of(env, "action_space"),
        )
        shape = self.shape = states.size, actions.size
        try:
            table = getattr(env, "unwrapped", env).P
            rows = [
                (p, s, a, states.number(following), reward, ended)
                for s, a in np.ndindex(shape)
                for p, following, reward, ended in table[states.item(s)][actions.item(a)]
            ]
        except (AttributeError, LookupError, TypeError) as error:
            raise GlassfitError(
                "The environment has no full transition table `P`. QLearning needs none."
            ) from error
        self.steps: set[Step] = {row[1:] for row in rows}
        p, state, action, following, reward, ended = map(np.array, zip(*rows, strict=True))
        pair, pairs = state * actions.size + action, states.size * actions.size
        self._rewards = np.bincount(pair, p * reward, minlength=pairs)
        onward = np.where(ended, 0.0, discount * p)
        self._onward = sparse.csr_array((onward, (pair, following)), shape=(pairs, states.size))

    def action_values(self, values: Floats) -> Floats:
        return np.reshape(self._rewards + self._onward @ values, self.shape)

    def best_values(self) -> tuple[Floats, bool]:
        return self._settle(lambda q: q.max(axis=1))

    def policy_values(self, policy: Ints) -> tuple[Floats, bool]:
        return self._settle(lambda q: q[np.arange(len(q)), policy])

    def _settle(self, choose: Callable[[Floats], Floats]) -> tuple[Floats, bool]:
        """Sweep from zero until the values stop changing, and say whether they did."""
        values = np.zeros(self.shape[0])
        for _ in range(MOST_SWEEPS):
            before, values = values, choose(self.action_values(values))
            if np.abs(values - before).max() <= SETTLED * np.abs(values).max():
                return values, True
        return values, False


def value_iteration(env: Any, discount: float = 0.99) -> Plan:
    """Solve an environment from its transition table.

    Parameters
    ----------
    env, discount : environment, float
        One with discrete spaces and `env.unwrapped.P`; and γ, from 0 to 1.

    Returns
    -------
    Plan
        Each state's `values` and `policy`, and a `certificate` that bounds the values' error.

    Examples
    --------
    >>> from glassfit.reinforcement import GridWorld
    >>> value_iteration(GridWorld(["S.G"]), discount=0.5).values
    array([0.5, 1. , 0. ])
    """
    dynamics = Dynamics(env, discount)
    values, settled = dynamics.best_values()
    q = dynamics.action_values(values)
    change = float(np.abs(q.max(axis=1) - values).max())
    bound = change / (1 - discount) if discount < 1 else np.inf
    if not settled:
        claim = f"The values still change after {MOST_SWEEPS:,} sweeps. Lower the discount."
        warn(claim)
    elif discount == 1:
        claim = "The values settled, but without a discount nothing bounds their error."
    else:
        claim = f"Every value is within {bound:.1e} of the best possible."
    return Plan(values, q.argmax(axis=1), PlanCertificate(settled and discount < 1, claim, bound))
