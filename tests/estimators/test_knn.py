import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import neighbors
from sklearn.utils.estimator_checks import parametrize_with_checks

from glassfit import GlassfitError, GlassfitWarning, KNeighborsClassifier, KNeighborsRegressor


@parametrize_with_checks([KNeighborsRegressor(), KNeighborsClassifier()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_features", [3, 20])
@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("distance", [{}, {"p": 1}, {"metric": "cosine"}])
def test_agrees_with_scikit_learn_where_nothing_ties(n_features, weights, distance):
    rng = np.random.default_rng(0)
    X, queries = rng.normal(size=(700, n_features)), rng.normal(size=(300, n_features))
    y, labels = rng.normal(size=(700, 2)), rng.choice(["a", "b", "c"], 700)
    options = {"n_neighbors": 7, "weights": weights, "algorithm": "brute", **distance}
    ours = KNeighborsRegressor(**options).fit(X, y)
    theirs = neighbors.KNeighborsRegressor(**options).fit(X, y)
    assert_allclose(ours.predict(queries), theirs.predict(queries), atol=1e-9)
    for asked in (queries, None):
        assert_allclose(ours.kneighbors(asked), theirs.kneighbors(asked), atol=1e-12)
    assert_allclose(
        KNeighborsClassifier(**options).fit(X, labels).predict_proba(queries),
        neighbors.KNeighborsClassifier(**options).fit(X, labels).predict_proba(queries),
        atol=1e-9,
    )


@pytest.mark.parametrize("n_features", [1, 20])
def test_distances_do_not_cancel_far_from_the_origin(n_features):
    X = np.full((8, n_features), 1.75e9)
    X[:, 0] += 3 * np.arange(8)
    model = KNeighborsRegressor(1).fit(X, np.arange(8))
    distances, rows = model.kneighbors(X + np.eye(n_features)[0])
    assert rows.ravel().tolist() == list(range(8))
    assert distances.ravel().tolist() == [1] * 8


@pytest.mark.parametrize("k", [1, 5, 7, 20])
@pytest.mark.parametrize("step", [1, -1])
def test_equal_rows_share_the_places(k, step):
    labels = (["no"] * 5 + ["yes"] * 15)[::step]
    model = KNeighborsClassifier(k).fit(np.ones((20, 2)), labels)
    assert model.predict_proba([[1, 1], [4, 0]]).tolist() == [[0.25, 0.75]] * 2
    assert model.certificate_.proved
    assert model.certificate_.distinct_rows == 1


@pytest.mark.parametrize("name", ["a", "z"])
def test_a_tied_vote_goes_to_the_nearest_member(name):
    model = KNeighborsClassifier(2).fit([[1], [9], [50], [60]], [name, "b", "b", "b"])
    assert model.predict([[2]]) == [name]
    shares = dict(zip(model.classes_, model.predict_proba([[2]])[0], strict=True))
    assert shares == {name: np.nextafter(0.5, 1), "b": 0.5}


def test_a_vote_tied_in_distance_too_goes_to_the_first_class():
    assert KNeighborsClassifier(1).fit([[1], [3]], ["b", "a"]).predict([[2]]) == ["a"]


def test_rounding_does_not_decide_a_tied_vote():
    # One whole place for "z", and two places split between three "a" and three others.
    X, labels = [[0]] + [[1]] * 3 + [[-1]] * 3, ["z", "a", "a", "b", "a", "c", "d"]
    assert KNeighborsClassifier(3).fit(X, labels).predict([[0]]) == ["z"]


def test_the_order_of_columns_does_not_break_a_tie():
    rng = np.random.default_rng(0)
    X = rng.permuted(np.tile(rng.normal(size=30), (200, 1)), axis=1)
    y = rng.normal(size=200)
    assert_allclose(KNeighborsRegressor(3).fit(X, y).predict(np.zeros((1, 30))), y.mean())


def test_a_row_is_not_its_own_neighbour_but_its_copies_are():
    model = KNeighborsRegressor(2).fit([[0], [0], [0], [0], [5]], np.arange(5))
    rows = model.kneighbors(return_distance=False)
    assert rows.tolist() == [[1, 2], [0, 2], [0, 1], [0, 1], [0, 1]]


def test_sparse_rows_give_the_dense_answer():
    X = sparse.random_array((80, 12), density=0.2, rng=0)
    model, y = KNeighborsRegressor(metric="cosine"), np.arange(80)
    assert_array_equal(model.fit(X, y).predict(X), model.fit(X.toarray(), y).predict(X.toarray()))


def test_the_model_keeps_its_own_rows():
    X, y = np.arange(6.0)[:, None], np.arange(6.0)
    model = KNeighborsRegressor(1).fit(X, y)
    X[:], y[:] = 0, 0
    assert model.predict([[4]]) == [4]


def test_survives_the_model_file_pickle_and_threads(reopened):
    rng = np.random.default_rng(0)
    X, labels = rng.normal(size=(600, 8)), rng.choice(["x", "y"], 600)
    for model, y in [(KNeighborsClassifier(), labels), (KNeighborsRegressor(), X[:, 0])]:
        expected = model.fit(X, y).predict(X)
        for copy in (reopened(model), pickle.loads(pickle.dumps(model))):
            assert copy.certificate_ == model.certificate_
            with ThreadPoolExecutor(3) as pool:
                assert_array_equal(list(pool.map(copy.predict, [X] * 3)), [expected] * 3)


def test_too_few_rows_are_reported():
    with pytest.warns(GlassfitWarning, match="n_neighbors is 5, more than the 3"):
        model = KNeighborsRegressor().fit([[0], [1], [2]], [0, 1, 2])
    assert not model.certificate_.proved
    assert model.kneighbors([[2]], 2, return_distance=False).tolist() == [[2, 1]]
    with pytest.raises(GlassfitError, match="Lower it"):
        model.predict([[0]])


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({"n_neighbors": 0}, np.eye(6), "whole number"),
        ({"n_neighbors": 2.5}, np.eye(6), "whole number"),
        ({"weights": "distanse"}, np.eye(6), 'Did you mean "distance"'),
        ({"metric": "manhatan"}, np.eye(6), 'Did you mean "manhattan"'),
        ({"p": 0}, np.eye(6), "p is 0, but must be above 0"),
        ({}, np.eye(6) * -1e200, "Rescale"),
        ({}, np.eye(6) * 1e-200, "Rescale"),
        ({}, sparse.eye_array(6, 10**8), "Reduce the columns"),
    ],
)
def test_bad_input_is_refused_with_a_remedy(options, X, message):
    with pytest.raises(GlassfitError, match=message):
        KNeighborsRegressor(**options).fit(X, np.arange(6))
