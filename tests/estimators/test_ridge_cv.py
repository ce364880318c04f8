import numpy as np
import pytest
from sklearn import linear_model
from sklearn.utils.estimator_checks import parametrize_with_checks

from glassfit import GlassfitError, GlassfitWarning, Ridge, RidgeCV
from glassfit.learners.linear.least_squares.leave_one_out import leave_one_out_errors
from glassfit.learners.linear.least_squares.solver import Problem
from glassfit.numerics.blocks import ArrayRows

rng = np.random.default_rng(0)
X, W = rng.normal(size=(30, 8)), rng.uniform(size=30)
Y = X[:, :2] + rng.normal(size=(30, 2))
DESIGNS = {
    "plain": X,
    "mixed units": (X + 100) * np.logspace(-6, 8, 8),
    "dependent": np.c_[np.full(30, 0.1), np.eye(4)[np.arange(30) % 4], X[:, :2], 3 * X[:, 0]],
    "wide": X[:5],
}


def errors(X, y, w, alphas, centred=True):
    least = Problem.of(ArrayRows.of(X, y, w), alphas.min(), centred=centred)
    return leave_one_out_errors(least, alphas).mean(axis=0)


@parametrize_with_checks([RidgeCV(), RidgeCV((1.0,))])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("name", DESIGNS)
def test_errors_equal_refitting_without_each_row(name, intercept):
    X, alphas = DESIGNS[name], np.array([100, 1e-3, 1, 1e6])
    y, w = Y[: len(X)], W[: len(X)]

    def error(alpha, i):
        others = [np.delete(part, i, axis=0) for part in (X, y, w)]
        return (
            w[i] * (Ridge(alpha, fit_intercept=intercept).fit(*others).predict(X[[i]]) - y[i]) ** 2
        )

    expected = [np.mean([error(alpha, i) for i in range(len(X))]) for alpha in alphas]
    assert errors(X, y, w, alphas, intercept) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("name", ["plain", "dependent", "wide"])
def test_errors_agree_with_scikit_learn(name):
    X, alphas = DESIGNS[name], np.array([0.01, 1, 100])
    y, w = Y[: len(X), 0], W[: len(X)]
    theirs = linear_model.RidgeCV(alphas, store_cv_results=True).fit(X, y, w).cv_results_
    assert errors(X, y, w, alphas) == pytest.approx(theirs.mean(axis=0))


@pytest.mark.parametrize("name", DESIGNS)
def test_the_fit_is_that_of_ridge_at_the_chosen_penalty(name):
    X = DESIGNS[name]
    y, w = Y[: len(X)], W[: len(X)]
    chosen = RidgeCV(np.geomspace(1e-3, 1e3, 7)).fit(X, y, w)
    ridge = Ridge(chosen.alpha_).fit(X, y, w)
    assert chosen.alpha_ > 1e-3
    assert chosen.coef_ == pytest.approx(ridge.coef_, rel=1e-12)
    assert chosen.stderr_ == pytest.approx(ridge.stderr_, rel=1e-9)


@pytest.mark.parametrize("y", [Y, Y[:, 0]], ids=["two targets", "one"])
def test_the_choice_agrees_with_scikit_learn(y):
    alphas = np.geomspace(0.01, 1000, 21)
    ours, theirs = RidgeCV(alphas).fit(X, y, W), linear_model.RidgeCV(alphas).fit(X, y, W)
    assert alphas[0] < ours.alpha_ == theirs.alpha_ < alphas[-1]
    assert ours.best_score_ == pytest.approx(theirs.best_score_)
    assert ours.coef_ == pytest.approx(theirs.coef_)


def test_a_penalty_whose_error_is_lost_in_rounding_is_not_chosen():
    with pytest.warns(GlassfitWarning, match="up to 1e-13 were passed over"):
        assert RidgeCV([1e-13, 1]).fit(X[:5], Y[:5]).alpha_ == 1
    with pytest.raises(GlassfitError, match="Give larger alphas"):
        RidgeCV([1e-13]).fit(X[:5], Y[:5])


@pytest.mark.parametrize("alphas", [[], [0, 1], [np.nan], "1", None])
def test_penalties_must_be_positive_numbers(alphas):
    with pytest.raises(GlassfitError, match="must be finite numbers above 0"):
        RidgeCV(alphas).fit(X, Y)
