from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from scipy.optimize import linprog

from glassfit import GlassfitError, GlassfitWarning
from glassfit.reinforcement import GridWorld, value_iteration


def test_the_values_solve_the_linear_program_of_the_problem():
    env = gymnasium.make("FrozenLake8x8-v1")
    system, rewards = -np.repeat(np.eye(64)[:, None], 4, axis=1), np.zeros((64, 4))
    for state, action in np.ndindex(64, 4):
        for p, following, reward, terminated in env.unwrapped.P[state][action]:
            system[state, action, following] += 0.99 * p * (not terminated)
            rewards[state, action] += p * reward
    exact = linprog(np.ones(64), system.reshape(-1, 64), -rewards.ravel()).x
    plan = value_iteration(env)
    assert plan.certificate.proved
    assert plan.certificate.error_bound < 1e-10
    assert plan.values == pytest.approx(exact, abs=1e-9)


def test_a_maze_is_solved_round_its_wall_and_hole(reopened):
    plan = reopened(value_iteration(GridWorld(["S#G", "...", ".H."]), discount=0.5))
    assert plan.values[0] == 0.5**3
    assert plan.policy[[0, 3, 4, 5]].tolist() == [1, 2, 2, 3]


def test_values_that_grow_for_ever_warn():
    one = SimpleNamespace(n=1)
    env = SimpleNamespace(observation_space=one, action_space=one, P=[[[(1.0, 0, 1.0, False)]]])
    with pytest.warns(GlassfitWarning, match="Lower the discount"):
        assert not value_iteration(env, discount=1).certificate.proved


def test_an_environment_without_a_table_is_refused():
    with pytest.raises(GlassfitError, match="transition table"):
        value_iteration(gymnasium.make("Blackjack-v1"))
