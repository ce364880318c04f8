import numpy as np
import pytest
from scipy import stats

from glassfit import GlassfitError
from glassfit.reinforcement.backgammon import match
from glassfit.reinforcement.backgammon.games import roll
from glassfit.reinforcement.backgammon.matches import MatchResult


@pytest.mark.parametrize("points", [[1, 2, -1, 1, -3, 1, 2, 1] * 5, [1, 2] * 9, [-1, -2] * 9])
def test_the_intervals_are_scipy_s(points):
    result, wins = MatchResult.of(np.array(points)), sum(p > 0 for p in points)
    assert result.win_rate_interval == pytest.approx(
        stats.binomtest(wins, len(points)).proportion_ci()
    )
    spread = stats.ttest_1samp(points, 0).confidence_interval()
    assert result.points_per_game_interval == pytest.approx(spread)


def test_one_game_says_nothing_of_the_spread():
    result = match("random", "random", 1)
    assert (result.games, result.points_per_game_interval) == (1, (-3, 3))


def test_neither_seat_is_favoured():
    lower, upper = match("heuristic", "heuristic", 4000, random_state=0).win_rate_interval
    assert lower < 0.5 < upper


def test_the_heuristic_is_a_real_opponent():
    assert match("heuristic", "random", 500, random_state=0).win_rate > 0.98


def test_the_result_does_not_depend_on_the_threads(monkeypatch):
    results = []
    for threads in "12":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        results.append(match("random", "heuristic", 901, random_state=5))
    assert results[0] == results[1]
    assert results[0].games == 901


@pytest.mark.parametrize(("opening", "rolls"), [(False, 36), (True, 30)])
def test_the_dice_are_fair_and_no_game_opens_with_a_double(opening, rolls):
    dice = roll(np.random.default_rng(0), 30_000, opening=opening)
    seen, counts = np.unique(dice, axis=0, return_counts=True)
    assert len(seen) == rolls
    assert (seen[:, 0] == seen[:, 1]).any() != opening
    assert stats.chisquare(counts).pvalue > 0.001


def test_a_mistyped_player_is_refused():
    with pytest.raises(GlassfitError, match='Did you mean "heuristic"'):
        match("random", "heurestic")
