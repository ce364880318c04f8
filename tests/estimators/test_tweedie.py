import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from glassfit import (
    GammaRegressor,
    GlassfitError,
    GlassfitWarning,
    PoissonRegressor,
    TweedieRegressor,
)
from glassfit.learners.linear.glm import tweedie_solver

rng = np.random.default_rng(0)
X, W = rng.normal(size=(80, 3)), rng.uniform(0.5, 2, 80)
Y = rng.gamma(9, np.exp(X @ [0.2, -0.1, 0] + 1) / 9)


@parametrize_with_checks([PoissonRegressor(), GammaRegressor(), TweedieRegressor()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:The .* link function does not respect")
@pytest.mark.parametrize("link", ["log", "identity"])
@pytest.mark.parametrize("power", [0, 1, 1.5, 2, 3])
def test_without_a_penalty_it_agrees_with_statsmodels(power, link):
    family = sm.families.Tweedie(getattr(sm.families.links, link.title())(), var_power=power)
    theirs = sm.GLM(Y, sm.add_constant(X), family, var_weights=W).fit(
        tol=1e-14, tol_criterion="params"
    )
    ours = TweedieRegressor(power=power, link=link, alpha=0).fit(X, Y, W)
    assert_allclose([ours.intercept_, *ours.coef_], theirs.params, atol=1e-8)
    assert ours.score(X, Y, W) == pytest.approx(1 - theirs.deviance / theirs.null_deviance)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("ours", [PoissonRegressor, GammaRegressor, TweedieRegressor])
def test_with_a_penalty_it_agrees_with_scikit_learn(ours, intercept):
    options = {"alpha": 0.3, "fit_intercept": intercept, "solver": "newton-cholesky", "tol": 1e-12}
    theirs = getattr(linear_model, ours.__name__)(**options).fit(X, Y, W)
    assert_allclose(ours(**options).fit(sparse.csr_array(X), Y, W).predict(X), theirs.predict(X))


@settings(max_examples=20, deadline=None)
@given(st.floats(1, 2), st.floats(-9, 9), st.floats(-9, 9))
def test_the_units_of_x_and_y_change_no_prediction(power, x_digits, y_digits):
    model, scaled = TweedieRegressor(power=round(power, 2), alpha=0), (X + 50) * 10**x_digits
    expected = model.fit(X, Y).predict(X) * 10**y_digits
    assert_allclose(model.fit(scaled, Y * 10**y_digits).predict(scaled), expected, rtol=1e-7)


def test_dobsons_counts():
    """Dobson (1990), page 93, which is the first example of R's `glm`."""
    design = np.c_[np.tile(np.eye(3)[:, 1:], (3, 1)), np.repeat(np.eye(3)[:, 1:], 3, axis=0)]
    model = PoissonRegressor(alpha=0).fit(design, [18, 17, 15, 20, 10, 20, 25, 13, 12])
    assert_allclose([model.intercept_, *model.coef_], [3.0445, -0.4543, -0.2930, 0, 0], atol=5e-5)


@pytest.mark.parametrize("limit", [("SAMPLE_ROWS_PER_WEIGHT", 2), ("MOST_NEWTON_WEIGHTS", 1)])
def test_the_ways_for_many_rows_and_many_columns_reach_the_same_optimum(limit, monkeypatch):
    expected = PoissonRegressor(alpha=0.01).fit(X, Y).coef_
    monkeypatch.setattr(tweedie_solver, *limit)
    assert_allclose(PoissonRegressor(alpha=0.01).fit(X, Y).coef_, expected, atol=1e-9)


def test_a_warm_start_at_the_optimum_takes_no_step():
    model = GammaRegressor(warm_start=True).fit(X, Y)
    assert model.n_iter_ > 1
    assert model.fit(X, Y).n_iter_ == 0


def test_what_falls_short_is_said():
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        assert not PoissonRegressor(max_iter=1).fit(X, Y).certificate_.proved
    with pytest.warns(GlassfitWarning, match="no finite estimate"):
        PoissonRegressor(alpha=0).fit([[0], [0], [1], [1]], [2, 5, 0, 0])
    with pytest.warns(GlassfitWarning, match='"x0" and "x3" undetermined'):
        PoissonRegressor(alpha=0).fit(np.c_[X, X[:, 0]], Y)


@pytest.mark.parametrize(
    ("model", "y", "cause"),
    [
        (PoissonRegressor(), [1, -1], "0 or more"),
        (GammaRegressor(), [1, 0], "must be above 0"),
        (PoissonRegressor(), [0, 0], "mean of y is 0"),
        (TweedieRegressor(link="logit"), [1, 2], "link is"),
    ],
)
def test_bad_input_is_named(model, y, cause):
    with pytest.raises(GlassfitError, match=cause):
        model.fit([[0], [1]], y)
