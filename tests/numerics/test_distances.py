from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from glassfit.numerics.distances import DistanceScreen, _project, squared_distances
from glassfit.numerics.jit import readonly


def some(rng, X, share):
    return rng.random((len(X), 1)) < share


# Each turns standard normal rows into a table on which the plain expansion fails.
HARD = {
    "plain": lambda rng, X: X,
    "offset": lambda rng, X: X + 1e13,
    "scales": lambda rng, X: X * np.logspace(9, -9, X.shape[1]),
    "far apart": lambda rng, X: X + 3e3 * some(rng, X, 0.4),
    "very far apart": lambda rng, X: X + 1e9 * some(rng, X, 0.4),
    "outliers": lambda rng, X: X * 10.0 ** (rng.integers(0, 140, (len(X), 1)) * some(rng, X, 0.2)),
    "underflow": lambda rng, X: X * np.where(some(rng, X, 0.3), 1e-22, 1),
    "tiny": lambda rng, X: X * 1e-120,
    "near ties": lambda rng, X: np.sign(X) + 1e-9 * rng.normal(size=X.shape),
}


@pytest.fixture(params=[(name, p) for name in HARD for p in (1, 7, 150)], ids=str)
def table(request):
    name, n_features = request.param
    rng = np.random.default_rng(0)
    return HARD[name](rng, rng.normal(size=(900, n_features)))


def test_the_screen_never_overstates_a_distance(table):
    points, queries = table[:12], readonly(table[8:16])
    screen = DistanceScreen(points)
    projected, norms = _project(queries, np.arange(len(queries)), *screen.frame)
    scores = projected @ screen.factors.T
    exact = np.vectorize(Fraction)
    squares = np.square(exact(queries)[:, None] - exact(points)).sum(axis=2)
    bounds = exact(scores.astype(float)) + exact(norms)[:, None]
    assert (bounds <= squares * Fraction(screen.frame[1]) ** 2).all()


@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
def test_nearest_agrees_with_brute_force(table, metric):
    points, queries = table[:800], table[780:]
    radii = np.full(len(queries), np.inf)
    distances, found = DistanceScreen(points).nearest(queries, 6, radii, metric == "cityblock")
    expected = cdist(queries, points, metric)
    assert_allclose(distances, np.sort(expected)[:, :6], rtol=1e-14)
    assert_allclose(distances, np.take_along_axis(expected, found, axis=1), rtol=1e-14)
    assert np.diff(np.sort(found)).all()


@pytest.mark.parametrize("k", [1, 2, 40])
def test_closest_agrees_with_brute_force(table, k):
    rows = np.arange(0, len(table), 2)
    labels, margins = DistanceScreen(table[:k]).closest(table, rows)
    squares = cdist(table[rows], table[:k], "sqeuclidean")
    assert_allclose(squared_distances(table[rows], table[:k]), squares, rtol=1e-13)
    chosen = np.arange(k) == labels[:, None]
    assert_allclose(squares[chosen], squares.min(axis=1), rtol=1.1e-12)
    gaps = np.sqrt(np.where(chosen, np.inf, squares).min(axis=1)) - np.sqrt(squares[chosen])
    assert (margins <= np.maximum(gaps, 0)).all()


def test_an_offset_and_an_outlier_leave_the_bound_tight():
    X = np.random.default_rng(0).normal(size=(500, 10)) + 1e9
    X[0] *= 100
    _, margins = DistanceScreen(X[:30]).closest(X, np.arange(1, 500))
    assert np.median(margins / np.diff(np.sort(cdist(X[1:], X[:30])))[:, 0]) > 0.999


def test_of_equally_close_points_the_first_is_taken():
    points = np.array([[9.0], [0.1], [0.3], [0.1]])
    assert_array_equal(DistanceScreen(points).labels(np.array([[0.2], [0.1]])), [1, 1])
