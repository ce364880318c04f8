import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

from glassfit import GlassfitError, GlassfitWarning, LogisticRegression
from glassfit.core.diagnostics import collect_warnings
from glassfit.learners.linear.sparse import solver


def problem(n_classes, n=60, p=8, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) * (rng.random((n, p)) < 0.7)
    return X, (2 * X[:, :n_classes] + rng.gumbel(size=(n, n_classes))).argmax(axis=1)


@parametrize_with_checks([LogisticRegression(l1_ratio=0.9, tol=1e-12)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("n_classes", "ratio", "intercept"), [(2, 1, True), (3, 1, False), (4, 0.5, True)]
)
def test_it_agrees_with_saga(n_classes, ratio, intercept, form):
    (X, y), w = problem(n_classes), np.linspace(0.5, 2, 60)
    options = {"C": 0.3, "l1_ratio": ratio, "fit_intercept": intercept, "solver": "saga"}
    ours = LogisticRegression(**options).fit(form(X), y, w)
    theirs = linear_model.LogisticRegression(**options, tol=1e-12, max_iter=10**5).fit(X, y, w)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-6)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-6)
    assert_array_equal(ours.coef_ == 0, theirs.coef_ == 0)


@settings(max_examples=20, deadline=None)
@given(st.integers(0, 999), st.integers(2, 4), st.floats(0.1, 1000), st.integers(1, 6))
def test_the_gap_bounds_the_distance_from_the_optimum(seed, n_classes, C, rounds):
    X, y = problem(n_classes, 40, 50, seed)

    def objective(model):
        return log_loss(y, model.predict_proba(X)) + np.abs(model.coef_).sum() / (C * len(y))

    best = LogisticRegression(C, l1_ratio=1).fit(X, y)
    with collect_warnings():
        early = LogisticRegression(C, l1_ratio=1, max_iter=rounds).fit(X, y)
    assert -1e-10 <= objective(early) - objective(best) <= early.certificate_.gap + 1e-12


@pytest.mark.parametrize("n_classes", [2, 3])
def test_many_sparse_columns_reach_the_optimum_without_a_hessian(n_classes, monkeypatch):
    (X, y), model = problem(n_classes), LogisticRegression(1, l1_ratio=1)
    expected = model.fit(X, y).predict_proba(X)
    monkeypatch.setattr(solver, "MOST_SPARSE_MEMBERS", 0)
    assert_allclose(model.fit(sparse.csr_array(X), y).predict_proba(X), expected, atol=1e-7)


def test_two_groups_have_their_shares_moved_together_by_the_penalty():
    """Each group's mean residual is ±1 / (C·rows) at the optimum."""
    X, y = np.repeat([[0], [1]], 10, axis=0), [1] * 2 + [0] * 8 + [1] * 9 + [0]
    model = LogisticRegression(1, l1_ratio=1).fit(X, y)
    assert_allclose(model.predict_proba([[0], [1]])[:, 1], [0.3, 0.8])
    assert model.summary().stderr is None


@pytest.mark.parametrize(
    ("spelling", "meaning"),
    [
        ({"penalty": "l1", "solver": "liblinear"}, {"C": 1, "l1_ratio": 1}),
        ({"penalty": "l2", "solver": "sag", "n_jobs": 2, "verbose": 0}, {"C": 1}),
        ({"penalty": "elasticnet", "l1_ratio": 0.5, "C": 2}, {"C": 2, "l1_ratio": 0.5}),
        ({"penalty": None}, {}),
        ({"alpha": 1 / 120}, {"C": 2}),
        ({"alpha": 0, "l1_ratio": 1}, {}),
    ],
)
def test_each_of_scikit_learns_spellings(spelling, meaning):
    X, y = problem(2)
    assert_allclose(*(LogisticRegression(**o).fit(X, y).coef_ for o in (spelling, meaning)))


@pytest.mark.parametrize("ratio", [0, 1])
def test_a_warm_start_at_the_optimum_takes_no_step(ratio):
    X, y = problem(3)
    model = LogisticRegression(1, l1_ratio=ratio, warm_start=True, tol=1e-8).fit(X, y)
    assert model.n_iter_ > 1
    assert model.fit(X, y).n_iter_ == 0
    assert model.fit(X[:, :4], y > 0).coef_.shape == (1, 4)


@pytest.mark.parametrize("ratio", [0, 1])
def test_stopping_short_is_a_convergence_warning(ratio):
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        LogisticRegression(1, l1_ratio=ratio, max_iter=1).fit(*problem(2))


@pytest.mark.parametrize("options", [{"penalty": None, "C": 1}, {"penalty": "l2", "l1_ratio": 1}])
def test_a_parameter_that_penalty_overrides_draws_a_warning(options):
    with pytest.warns(GlassfitWarning, match="overrides"):
        LogisticRegression(**options).fit(*problem(2))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"C": 1, "alpha": 1}, "only one"),
        ({"penalty": "l1", "trace": True}, "no gradient"),
        ({"solver": "liblinear", "intercept_scaling": 9}, "never penalised"),
        ({"penalty": "elasticnet", "l1_ratio": None}, "needs an l1_ratio"),
    ],
)
def test_what_cannot_be_honoured_is_refused(options, cause):
    with pytest.raises(GlassfitError, match=cause):
        LogisticRegression(**options).fit(*problem(2))
