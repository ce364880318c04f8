import pickle

import numpy as np
import pytest
from sklearn.base import clone

from glassfit import GlassfitError
from glassfit.reinforcement.backgammon import OPENING, TDNetwork, legal_plays, match, pretrained
from glassfit.reinforcement.backgammon.notation import describe
from glassfit.reinforcement.backgammon.td import SHIPPED, lambda_returns


@pytest.mark.parametrize("decay", [0.0, 0.7, 1.0])
def test_lambda_returns_give_the_updates_of_eligibility_traces(decay):
    chances = np.random.default_rng(0).random((6, 9), dtype=np.float32)
    over = np.isin(np.arange(9), [4, 8])
    forward = lambda_returns(chances, over, decay) - chances
    for game in (slice(0, 5), slice(5, 9)):
        values, errors = chances[:, game].copy(), forward[:, game].copy()
        values[:, 1::2], errors[:, 1::2] = values[::-1, 1::2], errors[::-1, 1::2]  # one side's view
        trace, backward = np.zeros(values.shape[1]), np.zeros(values.shape)
        for t in range(values.shape[1] - 1):
            trace *= decay
            trace[t] = 1
            backward += np.outer(values[:, t + 1] - values[:, t], trace)
        np.testing.assert_allclose(errors, backward, atol=1e-6)


def test_self_play_learns_from_results_alone():
    net = TDNetwork(6400, hidden_units=40, random_state=0, trace=True).fit()
    assert [games for games, _ in net.trace_] == [100, 200, 400, 800, 1600, 3200, 6400]
    assert net.trace_[0][1] < 0.1
    assert net.trace_[-1][1] == net.certificate_.win_rate > 0.3
    assert match(net, "random", 400, random_state=0).win_rate > 0.95


def test_resuming_equals_not_stopping(reopened, positions):
    whole = TDNetwork(300, hidden_units=8, random_state=1).fit()
    resumed = reopened(clone(whole).partial_fit(100)).partial_fit(200)
    for same in (resumed, pickle.loads(pickle.dumps(whole))):
        assert same.n_games_ == 300
        assert np.array_equal(same.predict_proba(positions), whole.predict_proba(positions))
        assert same.certificate_ == whole.certificate_
    other = clone(whole).set_params(random_state=2).fit()
    assert not np.array_equal(other.rate(positions), whole.rate(positions))


@pytest.mark.parametrize(("opponent", "least"), [("random", 0.99), ("heuristic", 0.75)])
def test_the_shipped_net_is_small_and_strong(opponent, least):
    assert SHIPPED.stat().st_size < 200_000
    assert match(pretrained(), opponent, 4000, random_state=0).win_rate >= least


@pytest.mark.parametrize(
    ("dice", "book"), [((3, 1), "8/5 6/5"), ((4, 2), "8/4 6/4"), ((6, 1), "13/7 8/7")]
)
def test_the_shipped_net_found_the_book_openings(dice, book):
    plays = legal_plays(OPENING, dice)
    assert describe(OPENING, plays[pretrained().rate(plays).argmax()], dice) == book


@pytest.mark.parametrize(
    "settings",
    [{"games": 0}, {"hidden_units": 2.5}, {"activation": "step"}, {"trace_decay": 2}],
    ids=str,
)
def test_bad_settings_are_named(settings):
    ((name, value),) = settings.items()
    with pytest.raises(GlassfitError, match=f"{name}|{value}"):
        TDNetwork(**settings).fit()
