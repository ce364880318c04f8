from itertools import product

import numpy as np
import pytest

from glassfit import GlassfitError
from glassfit.reinforcement.backgammon import (
    OPENING,
    LookAhead,
    TDNetwork,
    flipped,
    legal_plays,
    match,
    pretrained,
)
from glassfit.reinforcement.backgammon.rules import points_won

NET = pretrained()


def plain_equity(board, depth):
    if depth == 0 or points_won(board[None])[0]:
        return NET.rate(board)[0]
    replies = (legal_plays(flipped(board), dice) for dice in product(range(1, 7), repeat=2))
    return -np.mean([plain_equity(plays[NET.rate(plays).argmax()], depth - 1) for plays in replies])


@pytest.mark.parametrize(("depth", "boards"), [(0, 40), (1, 40), (2, 2)])
def test_the_equity_is_the_mean_over_all_36_rolls(positions, depth, boards):
    some = positions[:: len(positions) // boards]
    expected = [plain_equity(board, depth) for board in some]
    np.testing.assert_allclose(LookAhead(NET, depth).rate(some), expected, atol=1e-3)


def test_an_ending_within_reach_is_exact(board):
    """They miss with 9 rolls of 36 from their 6-point, and then we cannot."""
    chances = LookAhead(NET).predict_proba([board({1: 1, 19: -1}), board({20: -15})])
    np.testing.assert_allclose(chances, [[0.25, 0, 0, 0, 0, 0.75], [0, 1, 0, 0, 0, 0]], atol=1e-6)


def test_the_filter_loses_little_and_the_depth_changes_plays(positions):
    player, losses, changed = LookAhead(NET, 1), [], 0
    for position in positions[:: len(positions) // 60]:
        plays = legal_plays(position, (4, 2))
        equities, chosen = player.rate(plays), player.choose(plays)
        losses.append(equities.max() - equities[chosen])
        changed += chosen != NET.rate(plays).argmax()
    assert np.mean(losses) < 0.005
    assert changed > 3


def test_it_plays_matches():
    assert match(LookAhead(NET, 1), "random", 10, random_state=0).win_rate == 1
    plain, wrapped = (match(p, "heuristic", 20, random_state=0) for p in (NET, LookAhead(NET, 0)))
    assert plain == wrapped


def test_bad_arguments_are_named():
    with pytest.raises(GlassfitError, match="depth is 3"):
        LookAhead(NET, 3)
    with pytest.raises(GlassfitError, match="Only a TDNetwork"):
        LookAhead("heuristic")
    with pytest.raises(ValueError, match="not fitted"):
        LookAhead(TDNetwork())
    with pytest.raises(GlassfitError, match="no play"):
        LookAhead(NET).choose(OPENING[None][:0])
