import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import neighbors

from glassfit import GlassfitError, KNeighborsClassifier, KNeighborsRegressor

rng = np.random.default_rng(0)
X, QUERIES, Y = rng.normal(size=(40, 3)), rng.normal(size=(9, 3)), rng.normal(size=(40, 2))


@pytest.mark.parametrize(
    "options",
    [
        {"p": 3},
        {"p": np.inf, "weights": "distance"},
        {"metric_params": {"w": np.array([1.0, 2, 9])}},
        {"metric": "canberra"},
        {"metric": "mahalanobis", "metric_params": {"VI": np.eye(3) + 0.5}},
        {"metric": lambda a, b: np.abs(a - b).sum()},
        {"weights": lambda distances: np.exp(-distances)},
    ],
)
def test_metrics_and_weights_agree_with_scikit_learn(options):
    ours = KNeighborsRegressor(**options).fit(X, Y)
    theirs = neighbors.KNeighborsRegressor(**options).fit(X, Y)
    for queries in (QUERIES, None):
        assert_allclose(ours.predict(queries), theirs.predict(queries))
        graphs = (m.kneighbors_graph(queries, mode="distance").toarray() for m in (ours, theirs))
        assert_allclose(*graphs)


def test_precomputed_distances_may_be_dense_or_a_graph():
    plain, given = KNeighborsRegressor().fit(X, Y), KNeighborsRegressor(metric="precomputed")
    assert_allclose(given.fit(cdist(X, X), Y).predict(cdist(QUERIES, X)), plain.predict(QUERIES))
    assert_allclose(given.predict(None), plain.predict(None))
    graph = plain.kneighbors_graph(QUERIES, mode="distance")
    assert_allclose(given.predict(graph), plain.predict(QUERIES))
    with pytest.raises(GlassfitError, match="fewer than the 6"):
        given.kneighbors(graph, 6)
    with pytest.raises(GlassfitError, match="negative"):
        given.predict(-cdist(QUERIES, X))


def test_rows_that_tie_under_another_metric_share_their_place():
    model = KNeighborsRegressor(1, metric="chebyshev").fit(
        [[1, 0], [1, 1], [0, -1], [5, 5]], [0, 3, 9, 99]
    )
    assert_allclose(model.predict([[0, 0]]), 4)


@pytest.mark.parametrize("queries", [QUERIES, None])
def test_several_targets_vote_as_each_would_alone(queries, reopened):
    labels = np.array(list("abc"))[np.digitize(Y, [-0.5, 0.5])]
    alone = [KNeighborsClassifier(4).fit(X, y).predict(queries) for y in labels.T]
    assert_array_equal(reopened(KNeighborsClassifier(4).fit(X, labels)).predict(queries).T, alone)


def test_blanks_are_skipped_under_nan_euclidean(reopened):
    rows = np.random.default_rng(0).normal(size=(60, 4))
    target = rows.sum(axis=1)
    rows[::3, 0] = rows[::4, 2] = np.nan
    ours = KNeighborsRegressor(3, metric="nan_euclidean").fit(rows[:40], target[:40])
    theirs = neighbors.KNeighborsRegressor(3, metric="nan_euclidean").fit(rows[:40], target[:40])
    for model in (ours, reopened(ours)):
        assert_allclose(model.predict(rows[40:]), theirs.predict(rows[40:]))
    with pytest.raises(GlassfitError, match="blank in every column"):
        ours.predict([[np.nan] * 4])
