import numpy as np
import pytest
from scipy.special import softmax

from glassfit.reinforcement.backgammon import OPENING, TDNetwork, flipped, pretrained
from glassfit.reinforcement.backgammon.patterns import EACH, patterns


@pytest.mark.parametrize(
    ("distance", "rolls"),
    [(1, 11), (2, 12), (4, 15), (6, 17), (7, 6), (9, 5), (11, 2), (12, 3), (13, 0), (20, 1)],
)
def test_shots_are_those_of_the_published_table(board, distance, rolls):
    assert 36 * patterns(board({24: 1, 24 - distance: -1})[None])[0, 0] == pytest.approx(rolls)


def test_points_in_the_way_and_the_bar_take_shots_away(board):
    boards = [{24: 1, 17: -1, 23: -2, 18: -2}, {25: 2, 10: 1, 9: -1}, {25: 1, 10: 1, 9: -1}]
    shots = 36 * patterns(np.array([*map(board, boards)]))[:, 0]
    assert shots == pytest.approx([4, 1, 12])  # 5-2 and 4-3; 1-1; any 1, or 4-4 from the bar


def test_nothing_runs_past_a_full_prime(board):
    row = patterns(board({25: 1} | dict.fromkeys(range(19, 25), -2))[None])[0]
    assert row[2:8].tolist() == [1] * 6


def test_each_side_has_the_same_patterns(positions):
    ours, theirs = patterns(positions), patterns(flipped(positions))
    assert np.array_equal(ours[:, :EACH], theirs[:, EACH : 2 * EACH])


def test_a_race_is_told_from_contact(board):
    rows = patterns(np.array([OPENING, board({13: 1, 12: -1}), board({12: 1, 13: -1})]))
    assert rows[:, -4].tolist() == [0, 0, 1]


def test_the_quick_pass_equals_the_plain_formula(positions):
    net = pretrained().progress_.network
    assert net.sees_patterns
    logits = net.output @ np.maximum(net.inputs(positions) @ net.hidden, 0).T + net.bias
    np.testing.assert_allclose(net.chances(positions), softmax(logits, axis=0), atol=1e-4)


def test_polishing_starts_from_the_same_player_and_can_be_saved(positions, reopened):
    net = TDNetwork(200, hidden_units=8, random_state=0).fit()
    widened = net.progress_.with_patterns().network
    np.testing.assert_allclose(widened.rate(positions), net.rate(positions), atol=1e-6)
    saved = reopened(net.polish(200))
    assert saved.progress_.network.hidden[-EACH:].any()
    assert np.array_equal(saved.rate(positions), net.rate(positions))
    assert saved.partial_fit(100).n_games_ == 500
