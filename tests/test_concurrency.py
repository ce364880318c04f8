"""Fits give the same result side by side, in threads or processes, and with no cache to write."""

from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import cross_val_predict

import glassfit
from glassfit.numerics.jit import kernel

X = np.random.default_rng(0).normal(size=(3000, 12))
Y = X[:, 0] - X[:, 1] + np.random.default_rng(1).normal(size=3000)
ESTIMATORS = [
    glassfit.Ridge(),
    glassfit.LogisticRegression(),
    glassfit.KNeighborsClassifier(),
    glassfit.MLPClassifier((8,), random_state=0),
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def test_joblib_and_threads_change_no_prediction(estimator):
    def predictions(n_jobs=None):
        return cross_val_predict(clone(estimator), X, (Y > 0).astype(int), cv=2, n_jobs=n_jobs)

    expected = predictions()
    with ThreadPoolExecutor(3) as pool:
        for result in pool.map(predictions, [None, None, 2]):
            assert_array_equal(result, expected)


def test_whole_fits_can_run_in_several_threads():
    def result(_):
        table = {"a": X[:1500, 0], "b": X[:1500, 1], "c": X[:1500, 2], "y": Y[:1500]}
        return glassfit.fit(table, "y", models="linear,spline,knn").result

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(result, range(3))) == [result(0)] * 3


def test_a_kernel_compiles_where_no_folder_can_hold_a_cache():
    namespace = {}
    exec("def double(x):\n    return 2 * x", namespace)  # it has no file to keep a cache beside
    with pytest.raises(RuntimeError, match="cannot cache"):
        numba.njit(cache=True)(namespace["double"])
    assert kernel()(namespace["double"])(21) == 42
