"""The options of scikit-learn's least squares that go beyond one penalty on free slopes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import nnls
from sklearn import linear_model

from glassfit import GlassfitError, LinearRegression, Ridge, RidgeCV

rng = np.random.default_rng(0)
X, W = rng.normal(size=(30, 6)), rng.uniform(size=30)
Y = X[:, :2] * [3, -0.2] + rng.normal(size=(30, 2))
ALPHAS = np.geomspace(0.01, 1000, 11)


@pytest.mark.parametrize("alpha", [0, 4])
def test_positive_slopes_agree_with_nnls(alpha):
    model = Ridge(alpha, positive=True, fit_intercept=False).fit(X, Y, W)
    A = np.vstack([X * np.sqrt(W)[:, None], np.sqrt(alpha) * np.eye(6)])
    assert_allclose(model.coef_, [nnls(A, np.r_[y * np.sqrt(W), np.zeros(6)])[0] for y in Y.T])
    assert (model.coef_ == 0).any()


@pytest.mark.parametrize(
    ("ours", "options", "y"),
    [
        (LinearRegression, {"positive": True}, Y),
        (LinearRegression, {}, Y[:, :1]),
        (Ridge, {}, Y[:, :1]),
        (Ridge, {"alpha": np.array([20, 0.5])}, Y),
        (RidgeCV, {}, Y[:, :1]),
        (RidgeCV, {"alphas": ALPHAS, "cv": 3}, Y),
        (RidgeCV, {"alphas": ALPHAS, "cv": 3, "scoring": "neg_mean_absolute_error"}, Y[:, 1]),
        (RidgeCV, {"alphas": ALPHAS, "alpha_per_target": True, "store_cv_results": True}, Y),
        (RidgeCV, {"alphas": ALPHAS, "scoring": "r2", "store_cv_results": True}, Y[:, 0]),
        (RidgeCV, {"alphas": ALPHAS, "scoring": "r2", "alpha_per_target": True}, Y),
    ],
)
def test_values_and_shapes_agree_with_scikit_learn(ours, options, y, reopened):
    model = reopened(ours(**options).fit(X, y, W))
    theirs = getattr(linear_model, ours.__name__)(**options).fit(X, y, W)
    assert_allclose(model.predict(X), theirs.predict(X), strict=True)
    for name in {"coef_", "intercept_", "alpha_", "best_score_", "cv_results_"} & {*vars(theirs)}:
        assert_allclose(getattr(model, name), getattr(theirs, name), strict=True)


def test_in_leave_one_out_a_weight_of_two_is_a_repeated_row():
    counts = np.arange(30) % 4
    weighted = RidgeCV(ALPHAS).fit(X, Y, counts)
    repeated = RidgeCV(ALPHAS).fit(X.repeat(counts, axis=0), Y.repeat(counts, axis=0))
    assert weighted.alpha_ == repeated.alpha_
    assert weighted.best_score_ == pytest.approx(repeated.best_score_)


@pytest.mark.parametrize("model", [Ridge([1, 2]), LinearRegression(positive=True)])
def test_a_fit_without_one_hat_matrix_claims_no_errors(model):
    assert np.isnan(model.fit(X, Y).stderr_).all()
    for ask in (lambda: model.predict_interval(X), model.summary, lambda: model.influence(X, Y)):
        with pytest.raises(GlassfitError, match="needs a fit with one alpha"):
            ask()


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (Ridge([1, 2, 3]), "3 penalties, but y has 2 targets"),
        (Ridge(solver="gd", positive=True), "takes one alpha"),
        (RidgeCV(cv=3, store_cv_results=True), "Set cv=None"),
    ],
)
def test_what_cannot_be_honoured_is_refused(model, cause):
    with pytest.raises(GlassfitError, match=cause):
        model.fit(X, Y)
