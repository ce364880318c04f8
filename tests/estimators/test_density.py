import pickle

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import logsumexp
from sklearn.utils.estimator_checks import parametrize_with_checks

from glassfit import GlassfitError, GlassfitWarning, KernelDensity
from glassfit.learners.unsupervised import bandwidth


def cloud(rows=200, columns=3, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, columns))


def brute_force(X, points, h, weights):
    terms = stats.norm.logpdf(points[:, None], X, h).sum(axis=2)
    return logsumexp(terms, b=weights / weights.sum(), axis=1)


@pytest.mark.filterwarnings("ignore:There is no spread")
@parametrize_with_checks([KernelDensity(), KernelDensity(bandwidth=0.5)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (7, 2), (2500, 4), (300, 40)])
def test_equals_brute_force(rows, columns):
    X, points = cloud(rows, columns), 3 * cloud(500, columns, seed=1)
    weights, h = np.linspace(1, 3, rows), np.linspace(0.2, 0.6, columns)
    model = KernelDensity(bandwidth=h).fit(X, sample_weight=weights)
    expected = brute_force(X, points, h, weights)
    assert model.score_samples(points) == pytest.approx(expected, rel=1e-13, abs=1e-12)
    assert model.score(points) == pytest.approx(expected.sum())


@pytest.mark.parametrize("point", [0.3, 40.0, -1e6, 1.75e9 + 0.25, 1e100])
def test_far_tails_and_large_offsets_keep_their_digits(point):
    rows = [0.0, 1.0, 1.75e9, 1.75e9 + 1]
    with mpmath.workdps(50):
        exact = mpmath.log(sum(mpmath.npdf(point, row, 0.3) for row in rows) / 4)
    model = KernelDensity(bandwidth=0.3).fit(np.c_[rows])
    assert model.score_samples([[point]])[0] == pytest.approx(float(exact), rel=1e-14)


def test_a_log_density_below_every_float_is_minus_infinity():
    assert KernelDensity(bandwidth=1).fit([[0.0]]).score_samples([[1e200]])[0] == -np.inf


@pytest.mark.parametrize("rule", ["loo", "scott", "silverman", 0.7])
def test_integrates_to_one(rule):
    model = KernelDensity(bandwidth=rule).fit(cloud(30, 2) * [1, 3], sample_weight=range(30))
    x, y = np.linspace(-9, 9, 150), np.linspace(-27, 27, 150)
    grid = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    mass = np.exp(model.score_samples(grid)).sum() * (x[1] - x[0]) * (y[1] - y[0])
    assert mass == pytest.approx(1, abs=1e-8)


def test_scotts_rule_follows_the_spread():
    model = KernelDensity(bandwidth="scott").fit(np.linspace(20_000, 80_000, 32)[:, None])
    assert model.bandwidth_ == pytest.approx([9078.2], abs=0.05)


@pytest.mark.parametrize("rule", ["scott", "silverman"])
@pytest.mark.parametrize("weights", [None, np.linspace(0.001, 0.01, 200)])
def test_rules_agree_with_scipy(rule, weights):
    X = cloud() * [1, 100, 1e-3]
    theirs = stats.gaussian_kde(X.T, rule, weights).covariance.diagonal() ** 0.5
    model = KernelDensity(bandwidth=rule).fit(X, sample_weight=weights)
    assert model.bandwidth_ == pytest.approx(theirs)


def test_leave_one_out_bandwidth_beats_a_grid_of_others():
    X = np.r_[cloud(40, 2), cloud(40, 2, seed=1) + 12]
    model = KernelDensity().fit(X)

    def likelihood(h):
        scores = [brute_force(X, X[[i]], h, 1.0 * (np.arange(80) != i)) for i in range(80)]
        return np.mean(scores)

    best = likelihood(model.bandwidth_)
    assert model.certificate_.proved
    assert model.certificate_.log_likelihood == pytest.approx(best)
    assert all(likelihood(model.bandwidth_ * factor) < best for factor in (0.3, 0.95, 1.05, 3))


@pytest.mark.parametrize("terms", [10**6, 1000])
def test_kept_distances_give_the_same_bandwidth(monkeypatch, terms):
    X, weights = cloud(40, 18), np.random.default_rng(0).uniform(0.1, 9, 40)
    monkeypatch.setattr(bandwidth, "SEARCH_TERMS", terms)
    monkeypatch.setattr(bandwidth, "FEWEST_SCORED", 10)
    kept = KernelDensity().fit(X, sample_weight=weights).bandwidth_
    monkeypatch.setattr(bandwidth, "MANY_COLUMNS", 100)
    assert kept == pytest.approx(KernelDensity().fit(X, sample_weight=weights).bandwidth_, 1e-9)


def test_a_search_on_some_rows_says_so_and_lands_near_the_full_one(monkeypatch):
    X = cloud(2000, 2)
    full = KernelDensity().fit(X)
    monkeypatch.setattr(bandwidth, "SEARCH_TERMS", 1)
    partial = KernelDensity().fit(X)
    assert (full.certificate_.rows_scored, partial.certificate_.rows_scored) == (2000, 500)
    assert partial.bandwidth_ == pytest.approx(full.bandwidth_, rel=0.3)


def test_rounded_values_do_not_collapse_the_bandwidth():
    assert KernelDensity().fit(np.round(3 * cloud(500, 1))).bandwidth_[0] > 0.5


def test_near_copies_are_reported():
    with pytest.warns(GlassfitWarning, match="no peak"):
        model = KernelDensity().fit(np.r_[cloud(), cloud() + 1e-13])
    assert not model.certificate_.proved


@given(st.sampled_from(["loo", "scott"]), st.integers(-200, 200), st.floats(-1e6, 1e6))
def test_units_and_row_order_do_not_matter(rule, exponent, shift):
    X, scale = cloud(40, 2), np.array([10.0**exponent, 1])
    other = (X + shift) * scale
    expected = KernelDensity(bandwidth=rule).fit(X).score_samples(X) - np.log(scale[0])
    scores = KernelDensity(bandwidth=rule).fit(other[::-1]).score_samples(other)
    assert scores == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("rule", ["loo", "scott", "silverman", 0.4])
def test_weights_count_rows(rule):
    X, counts = cloud(60), np.arange(60) % 4
    weighted = KernelDensity(bandwidth=rule).fit(X, sample_weight=counts)
    repeated = KernelDensity(bandwidth=rule).fit(X.repeat(counts, axis=0))
    assert weighted.score_samples(X) == pytest.approx(repeated.score_samples(X))


def test_a_constant_column_is_named_and_leaves_the_others_alone():
    X = cloud(50, 1)
    with pytest.warns(GlassfitWarning, match='no spread in "x1"'):
        model = KernelDensity().fit(np.c_[X, np.full(50, 0.1)])
    assert not model.certificate_.proved
    assert model.bandwidth_ == pytest.approx([*KernelDensity().fit(X).bandwidth_, 1])


def test_samples_follow_the_density():
    model = KernelDensity(bandwidth=0.5).fit([[0.0], [4.0], [9.0]], sample_weight=[3, 1, 0])
    drawn = model.sample(5000, random_state=0)

    def cdf(x):
        return 0.75 * stats.norm.cdf(x, 0, 0.5) + 0.25 * stats.norm.cdf(x, 4, 0.5)

    assert stats.kstest(drawn[:, 0], cdf).pvalue > 0.01
    assert np.array_equal(drawn, model.sample(5000, random_state=0))


def test_survives_saving_pickling_and_changes_to_the_input(reopened):
    X = cloud()
    model = KernelDensity().fit(X)
    expected = model.score_samples(cloud(seed=1))
    X[:] = 0
    for copy in (model, reopened(model), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(copy.score_samples(cloud(seed=1)), expected)
        assert copy.certificate_ == model.certificate_


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bandwidth": "scot"}, 'Did you mean "scott"'),
        *(({"bandwidth": bad}, "positive number") for bad in (0, -1, np.inf, None, [1, 2])),
        ({"kernel": "top hat"}, 'Did you mean "tophat"'),
        ({"metric": "haversine"}, "must be 'euclidean'"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(GlassfitError, match=message):
        KernelDensity(**settings).fit(cloud())
