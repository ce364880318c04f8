import random

import numpy as np
import pyspiel
import pytest

from glassfit import GlassfitError
from glassfit.reinforcement.backgammon import OPENING, flipped, legal_plays
from glassfit.reinforcement.backgammon.rules import all_plays, pips, points_won

OPENING_PLAYS = {
    21: 15, 31: 16, 41: 14, 51: 8, 61: 10, 32: 17, 42: 18, 52: 8, 62: 14, 43: 17, 53: 9,
    63: 14, 54: 9, 64: 14, 65: 7, 11: 42, 22: 75, 33: 73, 44: 52, 55: 4, 66: 11,
}  # fmt: skip


def test_the_opening_has_its_447_boards():
    counts = {roll: len(legal_plays(OPENING, divmod(roll, 10))) for roll in OPENING_PLAYS}
    assert counts == OPENING_PLAYS
    assert sum(counts.values()) == 447
    assert pips(OPENING) == pips(flipped(OPENING)) == 167


def seen_by(state, player):
    """An OpenSpiel state as one of our boards."""
    points = [state.board(player, i) - state.board(1 - player, i) for i in range(24)]
    seen = state.observation_tensor(player)
    return (-int(seen[195]), *(points if player else points[::-1]), int(seen[192]))


def whole_turns(state):
    """{board: state} after each way to play the roll. OpenSpiel plays a double as two turns."""
    player, ends = state.current_player(), {}
    children = {seen_by(child := state.child(a), player): child for a in state.legal_actions()}
    for board, child in children.items():
        ends |= whole_turns(child) if child.current_player() == player else {board: child}
    return ends


@pytest.mark.parametrize("seed", range(25))
def test_a_random_game_agrees_with_openspiel(seed):
    chance = random.Random(seed)
    state = pyspiel.load_game("backgammon", {"scoring_type": "full_scoring"}).new_initial_state()
    while not state.is_terminal():
        state.apply_action(chance.choice(state.chance_outcomes())[0])
        player = state.current_player()
        dice = state.observation_tensor(player)[-2:]
        ours, theirs = legal_plays(seen_by(state, player), dice), whole_turns(state)
        assert sorted(map(tuple, ours.tolist())) == sorted(theirs)
        board = chance.choice(sorted(theirs))
        state = theirs[board]
    assert points_won(np.array([board], dtype=np.int8)) == state.returns()[player]


@pytest.mark.parametrize(
    ("before", "dice", "after"),
    [
        pytest.param({25: 1, 8: 1, 19: -2, 20: -2}, (6, 5), None, id="shut out"),
        pytest.param(
            {25: 2, 8: 1, 19: -2}, (6, 5), {25: 1, 20: 1, 8: 1, 19: -2}, id="the bar comes first"
        ),
        pytest.param({24: 1, 13: -2}, (5, 6), {18: 1, 13: -2}, id="the higher die"),
        pytest.param({24: 1, 18: -2, 13: -2}, (6, 5), {19: 1, 18: -2, 13: -2}, id="the lower"),
        pytest.param(
            {24: 1, 9: 1, 14: -2, 20: -2, 3: -2},
            (6, 4),
            {18: 1, 5: 1, 14: -2, 20: -2, 3: -2},
            id="both dice",
        ),
        pytest.param({13: 1, 9: -1, 1: -2}, (4, 4), {5: 1, 0: -1, 1: -2}, id="half a double"),
        pytest.param({4: 1, 2: 2, 20: -1}, (6, 5), {2: 1, 20: -1}, id="off from the hindmost"),
        pytest.param({6: 1, 2: 1, 3: -2}, (3, 3), None, id="no bearing off ahead of the rest"),
        pytest.param({7: 1, 1: 1}, (6, 1), {1: 1}, id="home and off in one turn"),
    ],
)
def test_awkward_rolls(board, before, dice, after):
    assert legal_plays(board(before), dice).tolist() == [board(after or before).tolist()]


@pytest.mark.parametrize(
    ("counts", "points"),
    [
        ({1: 1, 20: -15}, 0),
        ({3: -14}, 1),
        ({7: -1, 20: -14}, 2),
        ({6: -1, 20: -14}, 3),
        ({0: -1, 20: -14}, 3),
    ],
)
def test_gammons_and_backgammons(board, counts, points):
    assert points_won(board(counts)[None]) == points


def test_the_richest_positions_fit_in_a_batch(board):
    spread = board(dict.fromkeys([24, 22, 20, 18, 16, 14, 12, 10, 8, 7, 6, 5, 4, 3, 2], 1))
    alone = legal_plays(spread, (1, 1))
    assert len(np.unique(alone, axis=0)) == len(alone) > 2000
    plays, bounds = all_plays(np.tile(spread, (5, 1)), np.ones((5, 2), dtype=np.int64))
    assert np.array_equal(plays, np.tile(alone, (5, 1)))
    assert np.array_equal(bounds, len(alone) * np.arange(6))


@pytest.mark.parametrize(
    ("given", "dice"),
    [
        (OPENING[:24], (1, 2)),
        (OPENING * 0.5, (1, 2)),
        (OPENING * 2, (1, 2)),
        (np.roll(OPENING, 1) * -1, (1, 2)),
        (OPENING.astype(int) + 256, (1, 2)),
        (OPENING, (0, 7)),
        (OPENING, (3,)),
    ],
)
def test_impossible_boards_and_dice_are_refused(given, dice):
    with pytest.raises(GlassfitError):
        legal_plays(given, dice)
