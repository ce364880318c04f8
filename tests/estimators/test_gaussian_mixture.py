import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import minimize
from sklearn import mixture
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from glassfit import GaussianMixture, GlassfitError
from glassfit.core.diagnostics import collect_warnings
from glassfit.learners.unsupervised.components import Components
from glassfit.learners.unsupervised.em import EM, SHAPES
from glassfit.numerics.blocks import ArrayRows

RANDOM = np.random.default_rng(0)
TRUTH = np.arange(600) % 3
X = 4 * RANDOM.normal(size=(3, 7))[TRUTH] + RANDOM.normal(size=(600, 7)) @ RANDOM.normal(
    size=(7, 7)
)


@parametrize_with_checks([GaussianMixture(2, random_state=0)])
def test_estimator_contract(estimator, check):
    with collect_warnings():
        check(estimator)


@pytest.mark.parametrize("shape", SHAPES)
def test_every_step_is_scikit_learn_s(shape):
    ones = {"full": [np.eye(7)] * 3, "tied": np.eye(7), "diag": np.ones((3, 7))}
    start = {"weights_init": [0.2, 0.3, 0.5], "precisions_init": ones.get(shape, np.ones(3))}
    ours, theirs = (
        kind(3, covariance_type=shape, means_init=X[:3], reg_covar=0.01, **start).fit(X)
        for kind in (GaussianMixture, mixture.GaussianMixture)
    )
    for name in ("lower_bounds_", "means_", "covariances_", "precisions_", "precisions_cholesky_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-7, atol=1e-10)
    for name in ("score_samples", "predict_proba", "bic", "aic"):
        assert_allclose(getattr(ours, name)(X), getattr(theirs, name)(X), atol=1e-7)


@pytest.mark.parametrize("shape", ["full", "tied", "diag"])
def test_units_and_offsets_change_nothing(shape):
    units, model = 10.0 ** np.arange(-9, 12, 3), GaussianMixture(3, covariance_type=shape)
    plain = model.set_params(random_state=0).fit(X).predict_proba(X)
    covariances, moved = model.covariances_, (X + 1e7) * units
    assert_allclose(model.fit(moved).predict_proba(moved), plain, atol=1e-5)
    squares = units**2 if shape == "diag" else np.outer(units, units)
    assert_allclose(model.covariances_ / squares, covariances, rtol=1e-4, atol=1e-6)


def test_one_component_is_the_exact_maximum_likelihood_estimate():
    assert_allclose(GaussianMixture().fit(X).covariances_[0], np.cov(X.T, bias=True), rtol=1e-10)


@pytest.mark.parametrize("shape", SHAPES)
def test_repeated_rows_get_no_spike(shape):
    rows = np.r_[np.random.default_rng(0).normal(size=(300, 2)), np.full((30, 2), 5.0)]
    model = GaussianMixture(2, covariance_type=shape, random_state=0).fit(rows)
    drawn, labels = model.sample(2000)
    assert (
        drawn[labels == model.predict([[5, 5]])].std(axis=0).min() > 0.05
    )  # not reg_covar's 0.001
    few = np.tile([[0.0, 1, 7], [3, 2, 7]], (20, 1))
    assert np.isfinite(GaussianMixture(4, covariance_type=shape).fit(few).score(few))


def test_the_likelihood_never_falls_while_the_floor_binds():
    rounded = np.round(X[:, :3] / 4)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = GaussianMixture(6, tol=0, max_iter=30, random_state=0).fit(rounded)
    assert np.linalg.eigvalsh(model.covariances_).min() == pytest.approx(1 / (2 * np.pi))
    assert np.diff(model.lower_bounds_).min() > -1e-10
    assert not model.certificate_.proved


def test_samples_have_the_fitted_moments():
    model = GaussianMixture(3, random_state=0).fit(X)
    rows, labels = model.sample(30_000)
    assert_allclose(np.cov(rows[labels == 1].T), model.covariances_[1], atol=0.6)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_components": 601}, "needs 601 rows"),
        ({"covariance_type": "ful"}, 'Did you mean "full"'),
        ({"weights_init": [0.5]}, "add up to 1"),
        ({"means_init": [[0]]}, r"shape \(1, 7\)"),
        ({"precisions_init": [-np.eye(7)]}, "positive definite"),
        ({"n_components": 300, "reg_covar": 0, "init_params": "random_from_data"}, "collapsed"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(GlassfitError, match=message):
        GaussianMixture(**settings).fit(X)


def marginal(row, mean, covariance):
    seen = ~np.isnan(row)
    if not seen.any():
        return 1.0
    return stats.multivariate_normal.pdf(row[seen], mean[seen], covariance[np.ix_(seen, seen)])


@pytest.mark.parametrize("shape", ["full", "diag"])
def test_blanks_are_summed_out(shape):
    model = GaussianMixture(3, covariance_type=shape, random_state=0).fit(X)
    levels = np.array([[0.2, 0.8], [0.5, 0.5], [0.9, 0.1]])
    components = Components(model.weights_, model.means_, model.covariances_, (levels,))
    blank = np.random.default_rng(0).random((12, 7)) < np.linspace(0, 1, 12)[:, None]
    rows, codes = np.where(blank, np.nan, X[:12]), np.arange(12)[:, None] % 3 - 1
    matrices = [np.diag(c) if shape == "diag" else c for c in model.covariances_]
    terms = np.array(
        [[marginal(r, *own) for own in zip(model.means_, matrices, strict=True)] for r in rows]
    )
    terms *= model.weights_ * np.where(codes < 0, 1, levels.T[codes[:, 0]])
    assert_allclose(components.posterior(rows, codes)[0], np.log(terms.sum(axis=1)), atol=1e-9)


def test_em_with_blanks_ends_at_the_maximum_of_their_likelihood():
    rows = X[:60, :2] - X[:60, :2].mean(axis=0)
    rows[rows[:, 0] > 1, 1], rows[::7, 0] = np.nan, np.nan
    start = Components(np.ones(1), np.zeros((1, 2)), np.eye(2)[None])
    found = EM("full").run(ArrayRows.of(rows), start, 1e-13, 2000).components

    def loss(v):
        root = np.array([[v[2], 0], [v[3], v[4]]])
        return -Components(np.ones(1), v[None, :2], (root @ root.T)[None]).posterior(rows)[0].sum()

    ours = np.r_[found.means[0], np.linalg.cholesky(found.covariances[0])[np.tril_indices(2)]]
    assert_allclose(minimize(loss, ours + 0.3).x, ours, atol=1e-3)
