import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from glassfit.learners.neighbors.index import Index
from glassfit.learners.neighbors.votes import Voters


@pytest.mark.parametrize(("n_features", "levels"), [(1, 9), (3, 9), (4, 9), (8, 2), (12, 3)])
@pytest.mark.parametrize("k", [1, 4, 70, 2000])
def test_tied_rows_are_listed_in_their_order(n_features, levels, k):
    rng = np.random.default_rng(0)
    X = rng.integers(0, levels, (2000, n_features))
    queries = rng.integers(0, 2 * levels, (40, n_features)) / 2
    distances, rows = Index.of(X, "euclidean").nearest_rows(queries, k)
    expected = cdist(queries, X)
    assert_array_equal(rows, np.argsort(expected, kind="stable")[:, :k])
    assert_allclose(distances, np.sort(expected)[:, :k], rtol=1e-15)


def test_equal_rows_become_one_point():
    X = np.array([[0.0, 1], [1, 0], [-0.0, 1], [1, 0], [0, -1]])
    index = Index.of(X, "euclidean")
    assert sorted(index.counts) == [1, 2, 2]
    assert_array_equal(index.points[index.point_of_row], X)


def test_memory_is_bounded_when_thousands_of_distinct_rows_tie(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    X = np.eye(20)[list(combinations(range(20), 5))].sum(axis=1)  # 15,504 rows, all √5 from 0
    y, queries = np.arange(len(X)), np.zeros((300, 20))
    voters = Voters.of(X, y)
    voters.predict(queries[:1], 3)  # compiling takes memory too
    tracemalloc.start()
    prediction = voters.predict(queries, 3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(prediction, y.mean())
    assert peak < len(queries) * len(X) * 16 / 3  # a distance and an index for each pair


@pytest.mark.parametrize("n_features", [2, 9])
def test_neither_row_order_nor_threads_change_a_vote(n_features, monkeypatch):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 4, (2500, n_features)) * 0.1, rng.integers(0, 3, 2500)
    votes = []
    for threads, rows in [("1", np.arange(2500)), ("3", rng.permutation(2500))]:
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        votes.append(Voters.of(X[rows], y[rows], n_classes=3).predict(X + 0.05, 6, "distance"))
    assert_array_equal(*votes)
