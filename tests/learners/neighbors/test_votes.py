from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from glassfit import GlassfitError, KNeighborsClassifier, KNeighborsRegressor
from glassfit.learners.neighbors.votes import WEIGHTINGS, Voters


def neighbor_path(X, y, queries, ks, **options):
    return Voters.of(X, y, **options).path(queries, ks, WEIGHTINGS)


def exact_distances(X, query, metric):
    """Fractions in the order of the distances, and the distances."""
    rows, query = X.astype(int).tolist(), query.astype(int).tolist()
    if metric == "cosine":
        dots = [int(np.dot(row, query)) for row in rows]
        lengths = [int(np.dot(row, row) * np.dot(query, query)) or 1 for row in rows]
        keys = [Fraction(-dot * abs(dot), n) for dot, n in zip(dots, lengths, strict=True)]
        return np.array(keys), np.array([1 + np.sign(key) * abs(key) ** 0.5 for key in keys])
    power = 1 if metric == "manhattan" else 2
    keys = (np.abs(np.subtract(rows, query)) ** power).sum(axis=1)
    return keys, keys ** (1 / power)


def by_definition(X, targets, w, query, k, weights, metric):
    keys, distances = exact_distances(X, query, metric)
    kth = np.sort(keys)[k - 1]
    shares = (keys < kth) + (keys == kth) * (k - (keys < kth).sum()) / (keys == kth).sum()
    if weights == "distance":
        shares *= distances == 0 if (distances == 0).any() else 1 / distances
    return np.average(targets, axis=0, weights=shares * w)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@given(
    seed=st.integers(0, 1000),
    n_rows=st.sampled_from([4, 30, 300]),
    n_features=st.sampled_from([1, 2, 5, 9]),
    n_classes=st.sampled_from([None, 4]),
)
def test_follows_the_definition_on_tables_full_of_ties(metric, seed, n_rows, n_features, n_classes):
    rng = np.random.default_rng(seed)
    X, queries = (rng.integers(-1, 3, (n, n_features)).astype(float) for n in (n_rows, 3))
    y, w = rng.integers(0, 3, n_rows), rng.uniform(0.1, 3, n_rows)
    ks = [3, 1, n_rows // 2, 3]
    path = neighbor_path(X, y, queries, ks, n_classes=n_classes, sample_weight=w, metric=metric)
    targets = np.eye(4)[y] if n_classes else y[:, None]
    expected = [
        [[by_definition(X, targets, w, query, k, weights, metric) for query in queries] for k in ks]
        for weights in ("uniform", "distance")
    ]
    assert_allclose(path, expected, atol=1e-11)


@pytest.mark.parametrize("n_features", [2, 7])
def test_equals_refitting(n_features):
    rng = np.random.default_rng(0)
    X, queries = (rng.integers(0, 3, (n, n_features)) * 0.37 for n in (400, 300))
    y, ks = rng.integers(0, 3, 400), [1, 2, 6, 50, 400]
    means, votes = (neighbor_path(X, y, queries, ks, n_classes=n) for n in (None, 3))
    for i, weights in enumerate(["uniform", "distance"]):
        for j, k in enumerate(ks):
            regressor = KNeighborsRegressor(k, weights=weights).fit(X, y)
            classifier = KNeighborsClassifier(k, weights=weights).fit(X, y)
            assert_allclose(means[i, j, :, 0], regressor.predict(queries), rtol=1e-13)
            assert_allclose(votes[i, j], classifier.predict_proba(queries), rtol=1e-13)
            assert_array_equal(votes[i, j].argmax(axis=1), classifier.predict(queries))


def test_a_row_of_weight_zero_takes_no_place():
    X, y = np.array([[0.0], [1], [2]]), np.array([10, 20, 30])
    path = neighbor_path(X, y, X[:1], [1, 2], sample_weight=np.array([0, 1, 3]))
    assert_allclose(path[0, :, 0, 0], [20, 27.5])


def test_k_runs_from_one_to_all_the_rows():
    X, y = np.array([[0.0], [1], [2]]), np.array([10, 20, 60])
    assert neighbor_path(X, y, X[:1], [3, 99])[0].ravel().tolist() == [30, 30]
    with pytest.raises(GlassfitError, match="1 or more"):
        neighbor_path(X, y, X, [0, 1])


def test_weighted_voters_survive_the_model_file(reopened):
    rng = np.random.default_rng(0)
    X, y, w = rng.normal(size=(50, 6)), rng.integers(0, 3, 50), rng.random(50)
    voters = Voters.of(X, y, n_classes=3, sample_weight=w)
    before = voters.predict(X + 0.1, 4, "distance")
    assert_array_equal(reopened(voters).predict(X + 0.1, 4, "distance"), before)
