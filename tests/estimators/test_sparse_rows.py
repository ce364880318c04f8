"""Wide sparse rows give the fit of the same rows made dense, and are not made dense."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from glassfit import GlassfitError, LogisticRegression, PoissonRegressor


def words(rows, columns):
    """Some cells are stored twice. The first column is constant, and the second is empty."""
    random = np.random.default_rng(0)
    places = np.column_stack([np.zeros(rows, int), random.integers(2, columns, (rows, 11))])
    values = np.where(places == 0, 3, random.random(places.shape))
    X = sparse.csr_array(
        (values.ravel(), places.ravel(), 12 * np.arange(rows + 1)), (rows, columns)
    )
    score = X @ np.append(0, random.normal(size=columns - 1))
    return X, random.poisson(np.exp(score / 4)).clip(0, 2), random.integers(0, 3, rows) * 1.0


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    ("estimator", "most"),
    [(LogisticRegression(C=1), 1), (LogisticRegression(C=1), 2), (PoissonRegressor(alpha=0.01), 2)],
)
def test_the_fit_is_that_of_dense_rows(estimator, most, intercept):
    X, y, w = words(500, 620)
    estimator.set_params(fit_intercept=intercept)
    fits = [
        (one.coef_, one.intercept_)
        for one in (estimator.fit(rows, y.clip(0, most), w) for rows in (X, X.toarray()))
        if one.certificate_.proved
    ]
    for ours, theirs in zip(fits[0], fits[1], strict=True):
        assert_allclose(ours, theirs, atol=1e-6)


@pytest.mark.parametrize("estimator", [LogisticRegression(C=1), PoissonRegressor(alpha=0.01)])
def test_they_are_not_made_dense(estimator):
    X, y, _ = words(1000, 30_000)
    tracemalloc.start()
    estimator.fit(X, y.clip(0, 1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert estimator.certificate_.proved
    assert peak < 30e6  # one dense block would take 120 MB


def test_a_column_far_from_zero_keeps_its_digits():
    X, y, _ = words(400, 620)
    x = np.random.default_rng(1).normal(size=(400, 1))
    near, far = (
        LogisticRegression(C=1).fit(sparse.hstack([X, x + shift], "csr"), y > 0)
        for shift in (0, 1e8)
    )
    assert far.certificate_.proved
    assert_allclose(far.coef_, near.coef_, atol=1e-6)


def test_a_blank_is_refused():
    X, y, _ = words(100, 700)
    X.data[5] = np.nan
    with pytest.raises(GlassfitError, match="not finite"):
        LogisticRegression(C=1).fit(X, y)
