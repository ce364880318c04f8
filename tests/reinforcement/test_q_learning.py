import pickle
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from sklearn.base import clone

from glassfit import GlassfitError, GlassfitWarning
from glassfit.reinforcement import GridWorld, QLearning, value_iteration


class OneStep:
    """Every episode is one step that pays 1, from a state back to itself."""

    observation_space = action_space = SimpleNamespace(n=1)

    def __init__(self, terminated=True, truncated=False, reward=1.0):
        self.outcome = 0, reward, terminated, truncated, {}

    def reset(self, seed=None):
        return 0, {}

    def step(self, action):
        return self.outcome


class Echo(gymnasium.Env):
    """Pays for repeating the observation."""

    def __init__(self, space):
        self.observation_space = self.action_space = space

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self.observation_space.seed(seed)
        self.shown = self.observation_space.sample()
        return self.shown, {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.shown, float(np.array_equal(action, self.shown)), True, False, {}


def start_value(env, policy, discount):
    """By one linear solve, independently of the planner."""
    table = env.unwrapped.P
    system, rewards = np.eye(len(table)), np.zeros(len(table))
    for state, action in enumerate(policy):
        for p, following, reward, terminated in table[state][action]:
            rewards[state] += p * reward
            system[state, following] -= p * discount * (not terminated)
    return env.unwrapped.initial_state_distrib @ np.linalg.solve(system, rewards)


@pytest.mark.parametrize("name", ["FrozenLake-v1", "Taxi-v4"])
def test_the_policy_is_within_two_percent_of_value_iteration(name):
    env = gymnasium.make(name)
    agent = QLearning(10_000, random_state=0).fit(env)
    best = env.unwrapped.initial_state_distrib @ value_iteration(env).values
    value = start_value(env, agent.policy_, agent.discount)
    assert value >= 0.98 * best
    assert agent.certificate_.proved
    assert agent.certificate_.value == pytest.approx(value, rel=0.02)


@pytest.mark.parametrize(
    ("terminated", "truncated", "value"),
    [(True, False, 1), (True, True, 1), (False, True, 2), (False, False, 2)],
)
def test_only_termination_ends_the_future(terminated, truncated, value):
    agent = QLearning(200, discount=0.5, max_steps=1).fit(OneStep(terminated, truncated))
    assert agent.q_.item() == pytest.approx(value)


def test_the_shortest_way_along_the_cliff_is_found_without_a_discount():
    agent = QLearning(300, discount=1, random_state=0).fit(gymnasium.make("CliffWalking-v1"))
    assert agent.certificate_.value == -13


@pytest.mark.parametrize(
    "space",
    [
        spaces.Discrete(3, start=-1),
        spaces.MultiDiscrete([2, 3], start=[5, 0]),
        spaces.MultiDiscrete([[2], [2]]),
        spaces.MultiDiscrete([3]),
        spaces.MultiDiscrete([2, 3], dtype=np.int8),
        spaces.Tuple([spaces.Discrete(2, dtype=np.uint64), spaces.Discrete(2)]),
        spaces.MultiBinary(2),
        spaces.Tuple([spaces.Discrete(2), spaces.Discrete(3, start=1)]),
    ],
    ids=str,
)
def test_every_kind_of_discrete_space_is_learned(space, reopened):
    agent = reopened(QLearning(600, random_state=0).fit(Echo(space)))
    for shown in (space.sample() for _ in range(20)):
        assert np.array_equal(agent.predict(shown), shown)


def test_too_few_episodes_warn_and_prove_nothing():
    with pytest.warns(GlassfitWarning, match="Raise `episodes`"):
        agent = QLearning(1, random_state=0).fit(GridWorld())
    assert not agent.certificate_.proved
    assert agent.certificate_.value < agent.certificate_.best_value


def test_a_table_that_a_wrapper_contradicts_proves_nothing():
    env = gymnasium.wrappers.TransformReward(gymnasium.make("FrozenLake-v1"), lambda r: r - 1)
    certificate = QLearning(20, random_state=0).fit(env).certificate_
    assert not certificate.proved
    assert certificate.value is None


def test_the_trace_runs_from_ignorance_to_the_result():
    agent = QLearning(300, discount=0.9, random_state=0, trace=True).fit(GridWorld())
    first, *_, last = agent.trace_
    assert (first.episode, last.episode) == (0, 300)
    assert not first.values.any()
    assert np.array_equal(last.values, agent.values_)
    assert np.array_equal(last.policy, agent.policy_)


def test_a_seed_fixes_the_result_and_copies_keep_it(reopened):
    env = GridWorld(["S.G"], slip=0.2)
    agent = QLearning(200, random_state=3, trace=True).fit(env)
    for copy in (clone(agent).fit(env), reopened(agent), pickle.loads(pickle.dumps(agent))):
        assert np.array_equal(copy.q_, agent.q_)
        assert copy.certificate_ == agent.certificate_


@pytest.mark.parametrize(
    ("settings", "env", "message"),
    [
        ({}, gymnasium.make("CartPole-v1"), "discrete observation_space"),
        ({}, Echo(spaces.OneOf([spaces.Discrete(2)] * 2)), "not OneOf"),
        ({}, "Taxi-v4", "gymnasium.make"),
        ({}, Echo(spaces.Discrete(10**6)), "limit"),
        ({}, OneStep(reward=np.nan), "finite"),
        ({"discount": 1.5}, OneStep(), "discount"),
        ({"episodes": 0}, OneStep(), "episodes"),
    ],
)
def test_bad_input_is_named(settings, env, message):
    with pytest.raises(GlassfitError, match=message):
        QLearning(**settings).fit(env)


@pytest.mark.parametrize("observation", [-1, 1, 0.5, (0, 0)])
def test_an_observation_outside_the_space_is_refused(observation):
    with pytest.raises(GlassfitError, match="observation"):
        QLearning(1).fit(OneStep()).predict(observation)
