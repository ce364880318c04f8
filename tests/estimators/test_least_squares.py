"""What all least-squares estimators have in common."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from glassfit import (
    CurveRegression,
    GlassfitError,
    LinearRegression,
    PolynomialRegression,
    Ridge,
    SplineRegression,
)
from glassfit.numerics.blocks import Block, StreamRows

LINEAR = [LinearRegression(), Ridge(), PolynomialRegression(), SplineRegression()]
ALL = [*LINEAR, LinearRegression(solver="gd"), CurveRegression(), CurveRegression("logistic")]


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3)) * [1, 1e3, 1e-3] + [0, 1e4, 0]
    return X, np.tanh(X[:, 0] - 1) + 0.1 * rng.normal(size=300), rng.integers(0, 4, 300) * 1.0


@pytest.mark.filterwarnings("ignore::glassfit.GlassfitWarning")
@parametrize_with_checks(ALL)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", ALL, ids=repr)
def test_survives_the_model_file_and_pickle(model, data, reopened):
    X, y, w = data
    model = clone(model).fit(X, y, w)
    for copy in (reopened(model), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(copy.predict_interval(X), model.predict_interval(X))
        assert copy.certificate_ == model.certificate_
        assert str(copy.summary()) == str(model.summary())


class Shipped(StreamRows):
    """Sends each pass's work through pickle, as a cluster does."""

    def _run(self, reduction):
        return super()._run(pickle.loads(pickle.dumps(reduction)))


@pytest.mark.parametrize("model", ALL, ids=repr)
def test_partitions_do_not_matter(model, data):
    X, y, w = data
    w[:5] = 0
    cuts = [slice(0, 5), slice(5, 5), slice(5, 6), slice(6, 230), slice(230, 300)]
    chunks = [Block(X[cut], y[cut], w[cut]) for cut in cuts]
    rows = Shipped(chunks=lambda: chunks, n_rows=300, n_features=3)
    whole, parted = clone(model).fit(X, y, w), clone(model).fit(rows, None)
    assert np.allclose(parted.predict_interval(X), whole.predict_interval(X), rtol=0, atol=1e-10)


@pytest.mark.parametrize("model", [m for m in ALL if not isinstance(m, Ridge)], ids=repr)
def test_units_and_row_order_do_not_matter(model, data):
    X, y, _ = data
    other = (X + np.array([1e4, -5, 3])) * [1e-30, -7, 1e40]
    expected = clone(model).fit(X, y).predict(X)
    moved = clone(model).fit(other[::-1], 1e9 * y[::-1]).predict(other) / 1e9
    # Reflecting a column moves its knots to the neighbouring values.
    assert np.allclose(moved, expected, atol=1e-2 if isinstance(model, SplineRegression) else 1e-8)


@pytest.mark.parametrize("model", LINEAR, ids=repr)
def test_several_targets_are_separate_fits(model, data):
    X, y, w = data
    Y = np.column_stack([y, 1e6 * y**2])
    both, second = clone(model).fit(sparse.csr_array(X), Y, w), clone(model).fit(X, Y[:, 1], w)
    assert np.allclose(both.coef_[1], second.coef_, rtol=1e-12, atol=0)
    assert np.allclose(both.stderr_[1], second.stderr_, rtol=1e-10, atol=0)
    assert np.allclose(both.predict_interval(X)[0][:, 1], second.predict_interval(X)[0])
    assert np.allclose(both.summary(target=1).estimates, second.summary().estimates)
    assert np.allclose(
        both.influence(X, Y, w).loo_residuals[:, 1], second.influence(X, Y[:, 1], w).loo_residuals
    )


@pytest.mark.parametrize("model", ALL, ids=repr)
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_values_that_are_not_finite_are_refused(model, data, bad):
    X, y, w = data
    X[7, 0], w[7] = bad, 0
    with pytest.raises(ValueError, match=r"X contains (NaN|infinity)"):
        clone(model).fit(X, y, w)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Ridge(-1), "alpha is -1"),
        (Ridge(np.nan), "alpha is nan"),
        (SplineRegression(alpha="1"), "alpha is '1'"),
        (LinearRegression(solver="GD"), 'Did you mean "gd"'),
        (LinearRegression(max_iter=0), "max_iter is 0"),
        (PolynomialRegression(2.5), "degree is 2.5"),
        (PolynomialRegression(10**9), "more than 10,000 terms"),
        (SplineRegression(1), "n_knots is 1"),
        (SplineRegression(10**9), "n_knots .* from 2 to 1,000"),
        (CurveRegression("exp"), "must be 'exponential' or 'logistic'"),
        (CurveRegression(feature=3), "from 0 to 2"),
        (CurveRegression(feature="x11"), 'Did you mean "x1"'),
    ],
    ids=repr,
)
def test_bad_parameters_are_named(model, message, data):
    with pytest.raises(GlassfitError, match=message):
        model.fit(*data)
