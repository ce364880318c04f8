import numpy as np
import pytest

from glassfit.neural.training.dense import Step, update

START = np.array([1, -2, 0.5], dtype=np.float32)


def descended(step, gradient, steps):
    state = np.stack([START, 0 * START, 0 * START, START])
    for t in range(1, steps + 1):
        update(step, state, 4 * gradient(state[0]), 4, 0.01, t)
    return state


def test_adam_follows_the_published_rule_and_decay_spares_the_bias():
    theta, m, v = START.astype(float), 0, 0
    for t in range(1, 31):
        g = np.sin(theta) + [0.5, 0.5, 0] * theta
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g**2
        theta = theta - 0.01 * m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)
    assert descended(Step(True, 0.0, 0.0, 0.5, 2), np.sin, 30)[0] == pytest.approx(theta, rel=1e-5)


def test_sgd_follows_nesterovs_rule():
    theta, velocity = START.astype(float), 0
    for _ in range(30):
        velocity = 0.8 * velocity - 0.01 * np.sin(theta)
        theta = theta + 0.8 * velocity - 0.01 * np.sin(theta)
    assert descended(Step(False, 0.8, 0.0, 0.0, 2), np.sin, 30)[0] == pytest.approx(theta, rel=1e-5)


@pytest.mark.parametrize("adam", [True, False])
def test_weights_that_only_decay_never_turn_denormal(adam):
    state = np.abs(descended(Step(adam, 0.9, 0.0, 1.0, 3), np.zeros_like, 3000))
    assert state[0].max() < 1e-6
    assert not np.any((state > 0) & (state < np.finfo(np.float32).tiny))
