import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import PolynomialFeatures

from glassfit import GlassfitError, GlassfitWarning, LinearRegression, PolynomialRegression
from glassfit.learners.linear.curves.polynomial_basis import PolynomialBasis
from glassfit.numerics.blocks import ArrayRows
from glassfit.numerics.doubles import Doubles

rng = np.random.default_rng(0)
X, Y = rng.normal(1, 2, size=(60, 3)), rng.normal(size=60)


def test_powers_of_years():
    x = np.arange(2000, 2025)
    y = (x - 2012) ** 3 - 90 * (x - 2012)
    model = PolynomialRegression(3).fit(x[:, None], y)
    assert list(model.coef_) == [3 * 2012**2 - 90, -3 * 2012, 1]
    assert model.predict(x[:, None]) == pytest.approx(y, abs=1e-11)


def test_integer_powers_do_not_overflow():
    k = np.arange(1, 13, dtype=np.int64)
    model = PolynomialRegression(3).fit(500_000 * k[:, None], k**3)
    assert [model.intercept_, *model.coef_] == [0, 0, 0, 8e-18]
    assert model.predict([[10_000_000]]) == pytest.approx([8000])


@pytest.mark.parametrize("intercept", [True, False])
def test_interactions_are_in_scikit_learns_order(intercept):
    table = pd.DataFrame(X, columns=["a", "b", "c"])
    features = PolynomialFeatures(3, include_bias=False).fit(table)
    model = PolynomialRegression(3, fit_intercept=intercept).fit(table, Y)
    expected = LinearRegression(fit_intercept=intercept).fit(features.transform(table), Y)
    assert np.array_equal(model.powers_, features.powers_)
    assert model.summary().names[intercept:] == tuple(features.get_feature_names_out())
    assert model.coef_ == pytest.approx(expected.coef_, rel=1e-10)
    assert model.stderr_ == pytest.approx(expected.stderr_, rel=1e-10)


@pytest.mark.parametrize("unit", [1e-40, 1e40])
def test_coefficients_that_no_float_can_hold_are_refused(unit):
    with pytest.raises(GlassfitError, match="Lower the degree"):
        PolynomialRegression(10).fit(unit * X[:, :1], Y)


def test_coefficients_lost_to_cancellation_are_not_certified():
    x = 1e9 + X[:, :1]
    y = (x[:, 0] - 1e9) ** 2
    with pytest.warns(GlassfitWarning, match="no certain digit. Lower the degree, or centre X"):
        model = PolynomialRegression(6).fit(x, y)
    assert model.certificate_.digits == 0
    assert model.predict(x) == pytest.approx(y, abs=1e-12)


def test_a_degree_to_spare_gets_exact_zeros():
    x = np.arange(2000.0, 2025)
    model = PolynomialRegression(4).fit(x[:, None], 3 * x + 1)
    assert [model.intercept_, *model.coef_] == [1, 3, 0, 0, 0]


def test_degree_zero_is_the_mean():
    assert PolynomialRegression(0).fit(X, Y).predict(X[:1]) == pytest.approx([Y.mean()])


def test_a_degree_beyond_the_rows_is_named_and_interpolates():
    with pytest.warns(GlassfitWarning, match=r'"x0\^3" and "x0\^4"'):
        model = PolynomialRegression(4).fit([[1], [2], [3]], [1, 4, 9])
    assert list(model.coef_) == [0, 1, 0, 0]


def test_dependent_features_leave_the_others_their_standard_errors():
    with pytest.warns(GlassfitWarning, match="does not determine"):
        model = PolynomialRegression(2).fit(np.column_stack([X[:, :2], 2 * X[:, 0]]), Y)
    smaller = PolynomialRegression(2).fit(X[:, :2], Y)
    assert model.stderr_[6] == pytest.approx(smaller.stderr_[4])  # x1²
    assert np.isnan(model.stderr_[[0, 2, 3]]).all()


def test_the_basis_is_orthonormal_on_a_skewed_weighted_column():
    x, w = 1e6 + rng.lognormal(size=(500, 1)), rng.uniform(size=500)
    terms = PolynomialBasis.learn(ArrayRows.of(x, w=w), 6).transform(x)
    assert terms.T * w @ terms / w.sum() == pytest.approx(np.eye(6), abs=1e-6)


def test_a_lower_degree_is_a_prefix_and_converts_to_monomials():
    data = np.column_stack([X[:, :2], X[:, 2] > 0, np.ones(60)])
    low, high = (PolynomialBasis.learn(ArrayRows.of(data), degree) for degree in (2, 4))
    assert low.width == 8  # without the flag's square, or any term of the constant
    assert np.array_equal(low.transform(data), high.transform(data)[:, :8])
    coef = rng.normal(size=high.width)
    intercept, *plain = high.expand(Doubles.of(np.append(2, coef)[:, None])).hi[:, 0]
    monomials = np.prod(data[:, None] ** high.exponents, axis=2)
    assert intercept + monomials @ plain == pytest.approx(2 + high.transform(data) @ coef)
