import numpy as np
import pytest

from glassfit import GlassfitError
from glassfit.reinforcement.backgammon import OPENING, legal_plays
from glassfit.reinforcement.backgammon.notation import describe, draw, parse


def test_every_play_reads_back_as_itself(positions):
    random = np.random.default_rng(0)
    for board in positions:
        dice = tuple(random.integers(1, 7, size=2).tolist())
        for play in random.permutation(legal_plays(board, dice))[:10]:
            assert np.array_equal(parse(describe(board, play, dice), board, dice), play)


@pytest.mark.parametrize(
    ("counts", "dice", "typed", "written"),
    [
        ({24: 2}, (6, 5), "18/13 24/18", "24/13"),
        ({8: 3, 6: 5}, (3, 1), "6-5, 8 - 5", "8/5 6/5"),
        ({8: 3, 6: 5, 5: -1}, (3, 3), "8/5 (2) 6/3 6/3", "8/5*(2) 6/3(2)"),
        ({25: 1, 13: 2}, (3, 2), "B/22 13/11", "bar/22 13/11"),
        ({6: 1, 2: 2}, (6, 2), "6/o 2/0", "6/off 2/off"),
        ({24: 2, 18: -1}, (6, 5), "24/13", "24/13"),
        ({24: 2, 18: -1, 19: -2}, (6, 5), "24/13", "24/18*/13"),
    ],
)
def test_the_usual_spellings(board, counts, dice, typed, written):
    assert describe(board(counts), parse(typed, board(counts), dice), dice) == written


def test_a_play_can_be_told_in_the_other_player_s_numbers(board):
    before = board({25: 1, 8: 1})
    assert describe(before, board({22: 1, 7: 1}), (3, 1), facing=True) == "bar/3 17/18"


@pytest.mark.parametrize(
    ("counts", "typed", "message"),
    [
        ({24: 2}, "24/18", "whole legal play of 6-5"),
        ({24: 2}, "23/12", "no checker on 23"),
        ({24: 2, 19: -2}, "24/18 24/19", "19 is blocked"),
        ({13: 2}, "13/19 13/18", "down the numbers"),
        ({13: 2}, "99/88", "down the numbers"),
        ({25: 1, 13: 2}, "13/2", "enter from the bar"),
        ({13: 1, 6: 2}, "6/off 13/8", "all your checkers are home"),
        ({24: 2, 18: -1, 19: -1}, "24/13", r"24/18\*/13 or 24/19\*/13"),
        ({24: 2}, "run", "from/to"),
    ],
)
def test_an_illegal_play_is_explained(board, counts, typed, message):
    with pytest.raises(GlassfitError, match=message):
        parse(typed, board(counts), (6, 5))


def test_the_drawing_shows_every_checker(board):
    opening = "\n".join(line[:43] for line in draw(OPENING).splitlines())
    assert opening.count("X") == opening.count("O") == 15
    lines = draw(board({25: 1, 0: -2, 1: 7})).splitlines()
    assert [line[21] for line in lines[2:13]] == list("X    a   OO")
    assert [line[40] for line in lines[8:13]] == list("7XXXX")
    assert lines[13].endswith("X: 32 pips, 7 off")
