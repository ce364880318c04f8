import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import BSpline, make_lsq_spline

from glassfit import GlassfitWarning, SplineRegression
from glassfit.learners.linear.curves.spline_basis import SplineBasis
from glassfit.numerics.blocks import ArrayRows

rng = np.random.default_rng(0)
X = np.sort(rng.lognormal(size=201))[:, None]
Y = np.sin(X[:, 0]) + 0.1 * rng.normal(size=201)


def test_agrees_with_scipy_on_knots_at_the_quantiles():
    knots = np.quantile(X, np.linspace(0, 1, 6))
    theirs = make_lsq_spline(X[:, 0], Y, np.pad(knots, 3, mode="edge"))
    grid = np.linspace(X[0], X[-1], 300)
    assert SplineRegression(6).fit(X, Y).predict(grid) == pytest.approx(theirs(grid[:, 0]))


def test_is_level_outside_the_training_range():
    model = SplineRegression().fit(X, Y)
    assert model.predict([[-1e9], [1e9]]) == pytest.approx(model.predict(X[[0, -1]]))


def test_a_sum_of_cubics_and_few_valued_columns_is_fitted_exactly():
    a, b = rng.normal(size=(2, 100))
    flag, grade = rng.integers(0, 2, 100), rng.integers(0, 6, 100)
    table, y = np.column_stack([a, b, flag, grade, 0 * a]), a**3 - b**2 + flag + np.cos(3 * grade)
    with pytest.warns(GlassfitWarning, match='No curve is fitted for "x4"'):
        model = SplineRegression(12).fit(table, y)
    assert model.basis_.widths == [13, 13, 1, 5, 0]
    assert model.predict(table) == pytest.approx(y, abs=1e-11)


def test_the_penalty_is_that_of_p_splines():
    knots = np.pad(np.quantile(X, np.linspace(0, 1, 21)), 3, mode="edge")
    B, D = BSpline.design_matrix(X[:, 0], knots, 3).toarray(), np.diff(np.eye(23), axis=0)
    expected = B @ np.linalg.solve(B.T @ B + 3 * D.T @ D, B.T @ Y)
    assert SplineRegression(21, alpha=3).fit(X, Y).predict(X) == pytest.approx(expected)


@given(st.lists(st.integers(0, 12), min_size=1, max_size=40), st.integers(2, 20))
def test_the_data_always_determines_every_term(values, n_knots):
    x = np.array(values, dtype=float)[:, None]
    basis = SplineBasis.learn(ArrayRows.of(x), n_knots)
    assert np.linalg.matrix_rank(np.c_[x**0, basis.transform(x)]) == 1 + basis.width
