from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from glassfit.neural import ACTIVATIONS
from glassfit.reinforcement.backgammon import OPENING, flipped, legal_plays
from glassfit.reinforcement.backgammon.network import ValueNetwork, inputs


def plain_inputs(board):
    x = []
    for side in np.maximum([board, flipped(board)], 0):
        for n in side[1:25]:
            x += [n >= 1, n >= 2, n >= 3, max(n - 3, 0) / 2]
        x += [side[25] / 2, (15 - side.sum()) / 15]
    return [*x, 1]


def plain_chances(net, x):
    return softmax(net.output @ ACTIVATIONS[net.activation](x @ net.hidden).T + net.bias, axis=0)


def made_up(activation):
    net = ValueNetwork.untrained(7, activation, np.random.default_rng(0))
    return replace(net, output=50 * net.output)


def test_amended_sums_equal_the_plain_formula(positions):
    boards = np.concatenate([positions, *(legal_plays(OPENING, (d, d)) for d in range(1, 7))])
    x, net = np.array([plain_inputs(board) for board in boards]), made_up("tanh")
    np.testing.assert_allclose(inputs(boards), x, atol=1e-5)
    np.testing.assert_allclose(net.chances(boards), plain_chances(net, x), atol=1e-5)


def test_a_won_game_is_certain(board):
    boards = np.array([board({20: -14}), board({20: -15}), board({1: -15})])
    assert made_up("tanh").rate(boards).tolist() == [1, 2, 3]


@pytest.mark.parametrize("activation", ["tanh", "logistic", "relu"])
def test_gradients_match_finite_differences(positions, activation):
    random, net = np.random.default_rng(1), made_up(activation)
    x, targets = inputs(positions[::40]), random.dirichlet(np.ones(6), len(positions[::40])).T
    for name, gradient in zip(["hidden", "output", "bias"], net.gradients(x, targets), strict=True):
        nudge = 1e-7 * random.normal(size=gradient.shape)
        up, down = (replace(net, **{name: getattr(net, name) + by}) for by in (nudge, -nudge))
        rise = np.sum(targets * np.log(plain_chances(down, x) / plain_chances(up, x))) / 2
        assert np.sum(gradient * nudge) == pytest.approx(rise, rel=1e-4)
