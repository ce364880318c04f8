import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model

from glassfit import GlassfitError, GlassfitWarning, LinearRegression, Ridge

rng = np.random.default_rng(0)
A, B, NOISE = rng.normal(size=(3, 40))


def test_house_prices():
    size = np.array([[45], [60], [61], [70], [74], [80], [90]])
    price = [800, 1200, 1400, 1600, 1750, 2100, 2000]
    model = LinearRegression().fit(size, price)
    assert [model.intercept_, *model.coef_] == pytest.approx([-489.764038, 29.746559], abs=1e-6)
    assert np.sum((model.predict(size) - price) ** 2) == pytest.approx(97858.86, abs=0.01)


def test_mixed_units():
    i = np.arange(12)
    revenue, flag = 1e6 * (1 + 5 * i % 12), i % 2
    model = LinearRegression().fit(np.column_stack([revenue, flag]), 20 + revenue / 1e6 + 30 * flag)
    assert [model.intercept_, *model.coef_] == [20, 1e-6, 30]


@pytest.mark.parametrize(("offset", "step"), [(1.75e12, 8.64e7), (1.75e12, 3), (1e15, 7)])
def test_large_offset(offset, step):
    days = np.arange(10.0)
    X, y = offset + step * days[:, None], 10 + 2 * days
    assert LinearRegression().fit(X, y).predict(X) == pytest.approx(y, abs=1e-13)


def test_columns_in_another_order_are_refused():
    table = pd.DataFrame({"rooms": A, "area": B})
    model = LinearRegression().fit(table, 10 * A + 2 * B)
    with pytest.raises(ValueError, match="same order"):
        model.predict(table[["area", "rooms"]])


def test_an_exact_line_has_exact_zeros():
    x = np.arange(7.0)
    model = LinearRegression().fit(np.column_stack([x, x**2]), 3 * x)
    assert [model.intercept_, *model.coef_, *model.stderr_] == [0, 3, 0, 0, 0]
    assert model.certificate_.digits > 15


@pytest.mark.parametrize("level", [0, 0.1])
def test_a_constant_target(level):
    model = LinearRegression().fit(np.column_stack([A, B]), np.full(40, level))
    assert [model.intercept_, *model.coef_] == [level, 0, 0]


def test_predictions_follow_edited_coefficients():
    model = LinearRegression().fit(A[:, None] + 5, B)
    model.coef_, model.intercept_ = np.array([2.0]), 1.0
    assert model.predict([[10]]) == pytest.approx([21])


@pytest.mark.parametrize("solver", ["auto", "gd"])
def test_dependent_columns_are_named_and_share_the_effect(solver):
    table = pd.DataFrame({"metres": A, "other": B, "millimetres": 1000 * A, "fixed": 0.1})
    with pytest.warns(GlassfitWarning, match='"metres", "millimetres" and "fixed"'):
        model = LinearRegression(solver=solver).fit(table, 4 * A + B)
    assert model.coef_ == pytest.approx([2, 1, 0.002, 0])
    assert list(model.dependent_) == [0, 2, 3]
    assert list(np.isnan(model.stderr_)) == [True, False, True, True]
    assert (model.rank_, model.certificate_.proved, model.certificate_.digits) == (2, False, 0)


def test_dependence_is_seen_through_the_rounding_of_an_offset():
    seconds = 1.75e9 + 100 * A
    with pytest.warns(GlassfitWarning, match='"x0" and "x1"'):
        model = LinearRegression().fit(np.column_stack([seconds, seconds / 86400, B]), A + NOISE)
    assert model.coef_[1] == pytest.approx(86400 * model.coef_[0])


def test_a_full_set_of_dummies_over_many_blocks():
    group = rng.integers(0, 4, 100_000)
    with pytest.warns(GlassfitWarning, match="does not determine"):
        model = LinearRegression().fit(np.eye(4)[group], group**2)
    assert model.rank_ == 3
    assert np.isnan(model.intercept_stderr_)
    assert model.predict(np.eye(4)) == pytest.approx([0, 1, 4, 9], abs=1e-13)


def test_more_columns_than_rows_gives_the_minimum_norm_in_standardised_units():
    X = rng.normal(size=(40, 90)) * np.logspace(-5, 5, 90)
    with pytest.warns(GlassfitWarning, match="82 more"):
        model = LinearRegression().fit(X, NOISE)
    expected = np.linalg.pinv((X - X.mean(0)) / X.std(0), rcond=1e-10) @ NOISE
    assert model.coef_ * X.std(0) == pytest.approx(expected)


def test_extreme_units_work_up_to_a_stated_limit():
    for unit in (1e-130, 1e130):
        assert LinearRegression().fit(unit * A[:, None], A / unit).coef_ * unit**2 == pytest.approx(
            1
        )
    for unit in (1e-200, 1e200):
        with pytest.raises(GlassfitError, match="Change its units"):
            LinearRegression().fit(unit * A[:, None], B)


def test_float32_is_solved_in_float64():
    X, y = (1e5 + np.column_stack([A, B])).astype(np.float32), NOISE.astype(np.float32)
    expected = LinearRegression().fit(X.astype(float), y.astype(float))
    assert list(LinearRegression().fit(X, y).coef_) == list(expected.coef_)


@pytest.mark.parametrize("solver", ["auto", "gd"])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("width", [5, 70])
def test_ridge_means_what_it_means_in_scikit_learn(solver, intercept, width):
    X, w = rng.normal(1, 2, size=(40, width)), rng.uniform(size=40)
    ours = Ridge(30, fit_intercept=intercept, solver=solver).fit(X, NOISE, w)
    theirs = linear_model.Ridge(30, fit_intercept=intercept).fit(X, NOISE, w)
    assert ours.coef_ == pytest.approx(theirs.coef_, abs=1e-10)
    assert ours.intercept_ == pytest.approx(theirs.intercept_, abs=1e-9)


def test_gradient_descent_does_not_diverge_on_raw_units():
    x = np.arange(50.0, 250, 5)
    model = LinearRegression(solver="gd").fit(x[:, None], 3 * x + 7)
    assert [model.intercept_, *model.coef_] == pytest.approx([7, 3], rel=1e-11)


def test_gradient_descent_leaves_a_trace_that_obeys_the_bound(reopened):
    X, y = np.column_stack([A, 100 * (A + B) + 7]), A + NOISE
    model = reopened(LinearRegression(solver="gd", trace=True).fit(X, y))
    trace = model.trace_
    residuals = y - trace.intercept[:, None] - trace.coef @ X.T
    assert trace.loss == pytest.approx(np.sum(residuals**2, axis=1))
    assert trace.coef[-1] == pytest.approx(LinearRegression().fit(X, y).coef_)
    bound = trace.certificate.bound(np.arange(model.n_iter_ + 1), trace.distance)
    assert np.isfinite(bound[1:]).all()
    assert (trace.loss - trace.loss[-1] <= bound).all()


@pytest.mark.parametrize("offset", [0, 1e10])
def test_gradient_descent_says_when_it_stops_short(offset):
    with pytest.warns(GlassfitWarning, match="stopped short.*Raise max_iter"):
        model = LinearRegression(solver="gd", max_iter=5).fit(np.c_[A, A + B / 9], B + offset)
    assert not model.certificate_.proved
