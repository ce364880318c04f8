"""Tabular Q-learning: learn what each action is worth in each state, by trying.

After action a in state s gives reward r and leads to s′,

    Q(s, a) ← Q(s, a) + α · (r + γ · max over a′ of Q(s′, a′) − Q(s, a))

If the episode *terminated*, nothing follows s′ and the max is dropped. If it was only *truncated*,
by a time limit, s′ still has a future and the max stays. The step α shrinks with the number of
times that the pair was tried, and the share of random actions falls as the episodes pass.
"""

import math
import random
from dataclasses import KW_ONLY, dataclass, field
from typing import Annotated, Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import Certificate, GlassfitError, warn
from glassfit.core.parameters import FRACTION, check_parameters, count
from glassfit.core.progress import progress
from glassfit.core.storage import stored
from glassfit.core.storage.marks import REQUIRED, Dims, FiniteFloats, Ge, NonNegativeInt, SharedDims
from glassfit.reinforcement.planning import Dynamics, Step
from glassfit.reinforcement.spaces import DiscreteSpace

MOST_CELLS = 10_000_000
RUNS = count(most=10**9)
NEAR = 0.02  # the share of the best value that a proved policy may give up
LEAST_EXPLORATION = 0.1
MEMORY = 20  # α = MEMORY / (MEMORY + earlier tries)
FRAMES = 60


@stored("q-learning-certificate")
@dataclass(frozen=True)
class PolicyCertificate(Certificate):
    """Expected returns from the start, where the environment has a transition table."""

    value: Annotated[float | None, REQUIRED] = None
    best_value: Annotated[float | None, REQUIRED] = None


@stored("q-learning-frame")
@dataclass(frozen=True)
class Frame:
    """What the agent believed after `episode` episodes."""

    episode: NonNegativeInt
    values: Annotated[Floats, Dims("states")]
    policy: Annotated[Ints, Dims("states"), Ge(0)]


class _Explorer:
    """One run's table. Lists are faster than arrays when cells are touched one at a time."""

    def __init__(self, env: Any, discount: float, seed: int) -> None:
        self.env, self.discount, self.random = env, discount, random.Random(seed)
        self.states, self.actions = (
            DiscreteSpace.of(env, f"{x}_space") for x in ("observation", "action")
        )
        n_states, n_actions = self.states.size, self.actions.size
        if n_states * n_actions > MOST_CELLS:
            raise GlassfitError(
                f"{n_states:,} states × {n_actions:,} actions exceed the table's limit of "
                f"{MOST_CELLS:,} cells. Use coarser observations."
            )
        self.items = [self.actions.item(action) for action in range(n_actions)]
        self.q = [[0.0] * n_actions for _ in range(n_states)]
        self.tries = [[0] * n_actions for _ in range(n_states)]
        self.starts = np.zeros(n_states)
        self.seen: set[Step] | None = (
            set() if hasattr(getattr(env, "unwrapped", env), "P") else None
        )
        env.reset(seed=self.random.getrandbits(32))

    def episode(self, exploration: float, max_steps: int) -> float:
        """Act and learn until the episode ends. Return the sum of its rewards."""
        state, total = self.states.number(self.env.reset()[0]), 0.0
        self.starts[state] += 1
        for _ in range(max_steps):
            action = self._choose(self.q[state], exploration)
            observation, reward, terminated, truncated, _ = self.env.step(self.items[action])
            following = self.states.number(observation)
            self._learn((state, action, following, float(reward), bool(terminated)))
            state, total = following, total + float(reward)
            if terminated or truncated:
                break
        if not math.isfinite(total):
            raise GlassfitError(f"An episode's rewards add up to {total}. They must be finite.")
        return total

    def _choose(self, worth: list[float], exploration: float) -> int:
        if self.random.random() < exploration:
            return self.random.randrange(len(worth))
        best = max(worth)
        if worth.count(best) > 1:  # or an agent that knows nothing yet would never leave the wall
            return self.random.choice([a for a, value in enumerate(worth) if value == best])
        return worth.index(best)

    def _learn(self, step: Step) -> None:
        state, action, following, reward, terminated = step
        target = reward if terminated else reward + self.discount * max(self.q[following])
        rate = MEMORY / (MEMORY + self.tries[state][action])
        self.q[state][action] += rate * (target - self.q[state][action])
        self.tries[state][action] += 1
        if self.seen is not None:
            self.seen.add(step)

    def frame(self, episode: int) -> Frame:
        return Frame(episode, np.max(self.q, axis=1), np.argmax(self.q, axis=1))

    def certificate(self, policy: Ints) -> PolicyCertificate:
        """Compare the policy with the best one, by a table that learning never saw."""
        unknown = PolicyCertificate(
            False, "The policy was not checked: no transition table describes the environment."
        )
        try:
            dynamics = Dynamics(self.env, self.discount)
        except GlassfitError:
            return unknown
        if not (self.seen and self.seen <= dynamics.steps):  # a wrapper changed the game
            return unknown
        (ours, ends), (best, settled) = dynamics.policy_values(policy), dynamics.best_values()
        value, most = (float(np.average(v, weights=self.starts)) for v in (ours, best))
        proved = ends and settled and most - value <= NEAR * abs(most)
        claim = (
            f"By the transition table, the policy earns {value:.4g} from the start, which is "
            f"{'' if proved else 'not shown to be '}within {NEAR:.0%} of the best, {most:.4g}."
        )
        if not proved:
            warn(f"{claim} Raise `episodes`.")
        return PolicyCertificate(proved, claim, value, most)


@stored("q-learning")
@dataclass(eq=False, repr=False)
class QLearning(BaseEstimator):
    """Q-learning on any object with Gymnasium's interface and discrete spaces.

    Parameters
    ----------
    episodes, max_steps : int
        How many episodes to play, and the step at which one is truncated.
    discount : float
        γ, from 0 to 1.
    random_state, trace : int, RandomState or None, bool
        The seed, and whether `trace_` keeps frames: closest at first, when most is learned.

    Attributes
    ----------
    q_, values_, policy_ : ndarray
        The table `q_[state, action]`, and each state's best value and action.
    returns_, certificate_ : ndarray, PolicyCertificate
        Each episode's sum of rewards, and how the policy compares with the best, if that is known.

    Examples
    --------
    >>> from glassfit.reinforcement import GridWorld
    >>> QLearning(100, random_state=0).fit(GridWorld(["S.G"])).predict(0)  # go right
    2
    """

    episodes: int = 20_000
    _: KW_ONLY
    discount: float = 0.99
    max_steps: int = 1_000
    random_state: Any = None
    trace: bool = False

    states_: DiscreteSpace = field(init=False)
    actions_: DiscreteSpace = field(init=False)
    q_: Annotated[Floats, Dims("states", "actions")] = field(init=False)
    returns_: Annotated[FiniteFloats, Dims("*")] = field(init=False)
    trace_: list[Annotated[Frame, SharedDims("states")]] | None = field(init=False)
    certificate_: PolicyCertificate = field(init=False)

    def fit(self, env: Any) -> Self:
        check_parameters(self, discount=FRACTION, episodes=RUNS, max_steps=RUNS)
        seed = int(check_random_state(self.random_state).randint(2**31))
        explorer = _Explorer(env, self.discount, seed)
        drawn = set(np.geomspace(1, self.episodes, FRAMES).round()) if self.trace else set()
        frames, returns = [explorer.frame(0)] if self.trace else [], np.empty(self.episodes)
        with progress("Q-learning", self.episodes) as advance:
            for done in range(self.episodes):
                exploration = max(1 - done / self.episodes, LEAST_EXPLORATION)
                returns[done] = explorer.episode(exploration, self.max_steps)
                if done + 1 in drawn:
                    frames.append(explorer.frame(done + 1))
                advance(1)
        self.states_, self.actions_ = explorer.states, explorer.actions
        self.q_, self.returns_ = np.array(explorer.q), returns
        self.trace_ = frames or None
        self.certificate_ = explorer.certificate(self.policy_)
        return self

    @property
    def values_(self) -> Floats:
        """The estimated return from each state."""
        return np.asarray(self.q_.max(axis=1))

    @property
    def policy_(self) -> Ints:
        """The number of the best action in each state."""
        return np.asarray(self.q_.argmax(axis=1))

    def predict(self, observation: Any) -> Any:
        """The best action for one observation, ready for `env.step`."""
        check_is_fitted(self)
        return self.actions_.item(self.q_[self.states_.number(observation)].argmax())

    def _is_consistent(self) -> bool:
        frames = self.trace_ or []
        return (
            self.q_.shape == (self.states_.size, self.actions_.size)
            and all(frame.policy.max() < self.actions_.size for frame in frames)
            and (not frames or frames[-1].episode == len(self.returns_))
        )
