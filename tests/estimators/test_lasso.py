import warnings
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import exceptions, linear_model
from sklearn.datasets import load_diabetes
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.utils.estimator_checks import parametrize_with_checks

from glassfit import ElasticNet, ElasticNetCV, GlassfitError, GlassfitWarning, Lasso, LassoCV
from glassfit.core.diagnostics import collect_warnings
from glassfit.learners.linear.sparse import solver


def problem(n, p, seed=0):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(n, p)) + rng.normal(size=(n, 1))) * (rng.random((n, p)) < 0.6)
    return X, X[:, :3] @ [3, -2, 1] + rng.normal(size=n) + 5, rng.uniform(0.2, 2, n)


def objective(model, X, y, w=None):
    coef, ratio = model.coef_, model.l1_ratio
    penalty = ratio * np.abs(coef).sum() + (1 - ratio) * coef @ coef / 2
    return np.average((y - model.predict(X)) ** 2, weights=w) / 2 + model.alpha * penalty


@parametrize_with_checks([Lasso(), ElasticNet(), LassoCV(alphas=5), ElasticNetCV(alphas=5)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("ratio", "positive"), [(1, False), (0.4, False), (1, True), (0, True)])
def test_the_fit_is_the_best_over_every_pattern_of_signs(ratio, positive):
    X, y, _ = problem(12, 4)
    A, b, alpha, fits = X - X.mean(axis=0), y - y.mean(), 0.3, []
    for signs in map(np.array, product([0, 1] if positive else [-1, 0, 1], repeat=4)):
        on, beta = signs != 0, np.zeros(4)
        H = A[:, on].T @ A[:, on] / 12 + alpha * (1 - ratio) * np.eye(on.sum())
        beta[on] = np.linalg.solve(H, b @ A[:, on] / 12 - alpha * ratio * signs[on])
        penalty = ratio * np.abs(beta).sum() + (1 - ratio) * beta @ beta / 2
        if (np.sign(beta) == signs).all():
            fits.append((np.mean((b - A @ beta) ** 2) / 2 + alpha * penalty, beta.tolist()))
    model = ElasticNet(alpha, l1_ratio=ratio, positive=positive).fit(X, y)
    assert_allclose(model.coef_, min(fits)[1], rtol=1e-8)


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("shape", [(80, 10), (30, 120)])
def test_it_agrees_with_scikit_learn(shape, intercept, form):
    X, y, w = problem(*shape)
    options = {"alpha": 0.05, "l1_ratio": 0.9, "fit_intercept": intercept, "tol": 1e-12}
    ours = ElasticNet(**options).fit(form(X), y, w)
    theirs = linear_model.ElasticNet(**options, max_iter=100_000).fit(X, y, w)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-7)
    assert ours.intercept_ == pytest.approx(theirs.intercept_, abs=1e-7)
    assert ours.certificate_.nonzero == np.count_nonzero(theirs.coef_)


@settings(max_examples=30, deadline=None)
@given(st.integers(0, 999), st.floats(-4, 0), st.sampled_from([0, 0.5, 1]), st.integers(1, 3))
def test_the_gap_bounds_the_distance_from_the_optimum(seed, log_alpha, ratio, rounds):
    X, y, w = problem(20, 60, seed)
    best = ElasticNet(10**log_alpha, l1_ratio=ratio, tol=1e-11).fit(X, y, w)
    with collect_warnings():
        early = ElasticNet(10**log_alpha, l1_ratio=ratio, max_iter=rounds).fit(X, y, w)
    excess = objective(early, X, y, w) - objective(best, X, y, w)
    assert -best.dual_gap_ - 1e-12 <= excess <= early.dual_gap_ + 1e-12


def test_the_diabetes_columns_enter_in_the_published_order():
    """Efron, Hastie, Johnstone and Tibshirani (2004), "Least angle regression", figure 1."""
    X, y = load_diabetes(return_X_y=True)
    fits = [Lasso(alpha).fit(X, y).coef_ for alpha in np.geomspace(2.1, 0.009, 150)]
    entries = (np.array(fits) != 0).argmax(axis=0)
    assert (np.argsort(entries) + 1).tolist() == [3, 9, 4, 7, 2, 10, 5, 8, 6, 1]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("alpha", [0, 1e-3])
def test_constant_repeated_and_far_flung_columns(alpha, form):
    X, y, _ = problem(50, 4)
    odd = np.c_[X * [1e6, 1, 1e-3, 1], X[:, 1], np.full(50, 0.1), np.zeros(50)]
    model = Lasso(alpha, tol=1e-9).fit(form(odd), y)
    assert_array_equal(model.coef_[-2:], 0)
    assert_allclose(model.predict(odd), Lasso(alpha).fit(odd[:, :4], y).predict(odd[:, :4]))


def test_a_support_larger_than_a_working_set_is_solved_in_parts(monkeypatch):
    X, y, _ = problem(60, 40)
    whole = ElasticNet(0.05).fit(X, y)
    monkeypatch.setattr(solver, "MOST_MEMBERS", 12)
    assert whole.certificate_.nonzero > 12
    assert_allclose(ElasticNet(0.05, tol=1e-12).fit(X, y).coef_, whole.coef_, atol=1e-5)


@pytest.mark.parametrize("positive", [False, True])
def test_many_sparse_columns_reach_the_optimum_without_a_hessian(positive, monkeypatch):
    X, y, w = problem(60, 40)
    model = ElasticNet(0.05, positive=positive, tol=1e-13)
    expected = model.fit(X, y, w).coef_
    monkeypatch.setattr(solver, "MOST_SPARSE_MEMBERS", 0)
    assert_allclose(model.fit(sparse.csr_array(X), y, w).coef_, expected, atol=1e-6)


def test_a_warm_start_at_the_optimum_takes_no_round():
    X, y, _ = problem(30, 120)
    model = Lasso(0.1, warm_start=True).fit(X, y)
    assert model.n_iter_ > 1
    assert model.fit(X, y).n_iter_ == 0


def test_stopping_short_meets_the_filters_of_both_libraries():
    X, y, _ = problem(30, 120)
    with pytest.warns(GlassfitWarning, match="did not converge"):
        assert not Lasso(1e-3, max_iter=1).fit(X, y).certificate_.proved
    with warnings.catch_warnings(action="error"):
        warnings.simplefilter("ignore", exceptions.ConvergenceWarning)
        Lasso(1e-3, max_iter=1).fit(X, y)


@pytest.mark.parametrize(
    "cv", [3, KFold(3, shuffle=True, random_state=0), ShuffleSplit(2, random_state=0)]
)
@pytest.mark.parametrize("shape", [(80, 10), (30, 60)])
def test_cross_validation_agrees_with_scikit_learn(shape, cv):
    X, y, w = problem(*shape)
    options = {"l1_ratio": [0.5, 1], "alphas": 8, "eps": 0.02, "cv": cv, "tol": 1e-11}
    ours = ElasticNetCV(**options).fit(X, y, w)
    theirs = linear_model.ElasticNetCV(**options, max_iter=100_000).fit(X, y, w)
    for name in ["alphas_", "mse_path_", "alpha_", "l1_ratio_", "coef_", "intercept_"]:
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-5, atol=1e-8)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (Lasso(-1), "alpha is -1"),
        (ElasticNet(l1_ratio=2), "l1_ratio is 2"),
        (LassoCV(alphas=[1, -1]), "alphas is"),
        (ElasticNetCV(l1_ratio=0), "List alphas"),
        (LassoCV(cv=[]), "Change cv"),
    ],
)
def test_bad_parameters_are_named(model, cause):
    with pytest.raises(GlassfitError, match=cause):
        model.fit(*problem(20, 3))
