import pickle
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.datasets import load_iris, make_blobs
from sklearn.utils.estimator_checks import parametrize_with_checks

from glassfit import GlassfitError, GlassfitWarning, KMeans
from glassfit.numerics.blocks import Block, StreamRows

RANDOM = "a random start differs between weighted and repeated rows"
EXPECTED = {f"check_sample_weight_equivalence_on_{x}_data": RANDOM for x in ("dense", "sparse")}


@pytest.mark.filterwarnings("ignore:Only . of the 8 clusters:glassfit.GlassfitWarning")
@parametrize_with_checks([KMeans(n_init=2)], expected_failed_checks=lambda _: EXPECTED)
def test_estimator_checks(estimator, check):
    check(estimator)


def blobs(n_rows=2000, n_features=5):
    return make_blobs(n_rows, n_features, centers=6, cluster_std=3, random_state=0)[0]


def test_finds_the_known_optimum_of_iris():
    model = KMeans(3, random_state=0).fit(load_iris().data)
    assert model.inertia_ == pytest.approx(78.8514, abs=1e-4)
    assert sorted(model.cluster_sizes_) == [38, 50, 62]


@pytest.mark.parametrize("n_rows", [500, 20_000])
def test_follows_scikit_learn_from_the_same_start(n_rows):
    X, w = blobs(n_rows), np.random.default_rng(0).random(n_rows)
    ours = KMeans(11, init=X[:11]).fit(X, sample_weight=w)
    theirs = cluster.KMeans(11, init=X[:11], tol=0, max_iter=1000).fit(X, sample_weight=w)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-10)
    assert (ours.inertia_, ours.n_iter_) == (pytest.approx(theirs.inertia_), theirs.n_iter_)
    assert_allclose(ours.transform(X[:50]), theirs.transform(X[:50]))
    assert ours.score(X) == pytest.approx(theirs.score(X))


@given(
    seed=st.integers(0, 1000),
    k=st.integers(1, 9),
    offset=st.sampled_from([0, 1e9]),
    scales=st.sampled_from([(1, 1, 1), (1e-6, 1, 1e7), (1e-90,) * 3, (1e90,) * 3]),
    outlier=st.sampled_from([1, 1e12, 1e40]),
    init=st.sampled_from(["k-means++", "random"]),
)
def test_the_result_is_a_fixed_point(seed, k, offset, scales, outlier, init):
    X = (np.random.default_rng(seed).normal(size=(200, 3)) + offset) * scales
    X[7] *= outlier
    model = KMeans(k, init=init, n_init=1, random_state=seed).fit(X)
    distances = cdist(X, model.cluster_centers_)
    assert model.certificate_.proved
    assert_array_equal(model.labels_, distances.argmin(axis=1))
    assert_array_equal(model.cluster_sizes_, np.bincount(model.labels_))
    assert model.inertia_ == pytest.approx(np.square(distances.min(axis=1)).sum(), rel=1e-12, abs=0)
    for label, center in enumerate(model.cluster_centers_):
        members = X[model.labels_ == label]
        assert np.abs(members.mean(axis=0) - center).max() <= 1e-11 * np.abs(members).max()


def test_float32_far_from_the_origin():
    X = (100_000 + np.array([[0], [1], [2], [10], [11], [12]])).astype(np.float32)
    model = KMeans(2, random_state=0).fit(X)
    assert (model.inertia_, model.cluster_sizes_.tolist()) == (4, [3, 3])
    assert_array_equal(model.predict(X), model.labels_)


def test_a_weight_counts_as_copies():
    X, w = blobs(300), np.random.default_rng(0).integers(0, 4, 300)
    weighted = KMeans(5, init=X[:5]).fit(X, sample_weight=w)
    repeated = KMeans(5, init=X[:5]).fit(X.repeat(w, axis=0))
    assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_)
    assert_array_equal(weighted.cluster_sizes_, repeated.cluster_sizes_)


def test_empty_clusters_take_the_farthest_rows_that_have_weight():
    X, w = [[0], [1], [2], [20], [30], [500]], [1, 1, 1, 1, 1, 0]
    model = KMeans(3, init=[[1], [-900], [-800]]).fit(X, sample_weight=w)
    assert model.cluster_centers_.ravel().tolist() == [1, 30, 20]
    assert model.certificate_.proved


@pytest.mark.parametrize("init", ["k-means++", "random", np.arange(5.0)[:, None]])
def test_too_few_distinct_rows_are_reported(init):
    with pytest.warns(GlassfitWarning, match="Only 3 of the 5 clusters"):
        model = KMeans(5, init=init, random_state=0).fit([[0.1], [0.7], [1e3]] * 1000)
    assert (model.certificate_.proved, model.certificate_.empty_clusters) == (False, 2)
    assert model.inertia_ < 1e-20
    assert model.n_iter_ < 10


@pytest.mark.parametrize(
    ("setting", "remedy"), [({"max_iter": 2}, "Raise max_iter"), ({"tol": 1e-2}, "tol=0")]
)
def test_stopping_short_is_reported(setting, remedy):
    X = blobs()
    with pytest.warns(GlassfitWarning, match=remedy):
        model = KMeans(11, init=X[:11], **setting).fit(X)
    theirs = cluster.KMeans(11, init=X[:11], **setting).fit(X)
    assert_allclose(model.cluster_centers_, theirs.cluster_centers_)
    means = np.array([X[model.labels_ == label].mean(axis=0) for label in range(11)])
    shift = np.linalg.norm(means - model.cluster_centers_, axis=1).max()
    assert (model.certificate_.proved, model.certificate_.shift) == (False, pytest.approx(shift))


def test_the_trace_descends_from_the_start_to_the_result():
    X = blobs()
    model = KMeans(4, init=X[:4], trace=True).fit(X)
    assert_array_equal(model.trace_[[0, -1]], [X[:4], model.cluster_centers_])
    inertias = [cdist(X, centers, "sqeuclidean").min(axis=1).sum() for centers in model.trace_]
    assert (np.diff(inertias) < 0).all()
    assert not hasattr(model.set_params(trace=False).fit(X), "trace_")


def test_partial_fit_keeps_running_means():
    model = KMeans(2, init=[[0], [10]], trace=True).partial_fit([[0], [2], [10]])
    model.partial_fit([[4]]).partial_fit([[14], [2]], sample_weight=[3, 1])
    assert model.cluster_centers_.tolist() == model.trace_[-1].tolist() == [[2], [13]]
    assert (model.cluster_sizes_.tolist(), model.labels_.tolist()) == ([4, 4], [1, 0])
    assert (model.inertia_, model.certificate_.proved) == (3, False)


@dataclass(frozen=True, kw_only=True)
class RemoteRows(StreamRows):
    """Each kernel runs on a copy of itself, as it does in another process."""

    def _run(self, reduction):
        return super()._run(pickle.loads(pickle.dumps(reduction)))


@pytest.mark.parametrize("init", ["k-means++", "random", np.arange(21.0).reshape(7, 3) * 9])
@pytest.mark.parametrize("rounded", [False, True])
def test_the_partitioning_does_not_matter(init, rounded):
    X, w = blobs(900, 3), np.random.default_rng(0).integers(0, 3, 900) * 0.7
    X = np.round(X / 4) * 0.1 if rounded else X
    parts = [Block(X[a:b], None, w[a:b]) for a, b in pairwise([0, 1, 1, 640, 655, 900])]
    model = KMeans(7, init=init, n_init=3, random_state=0)
    local = model.fit(X, sample_weight=w).cluster_centers_, model.inertia_
    model.fit(RemoteRows(chunks=lambda: parts, n_rows=900, n_features=3))
    assert_allclose(model.cluster_centers_, local[0], atol=1e-12)
    assert model.inertia_ == pytest.approx(local[1], rel=1e-12)
    assert model.certificate_.proved
    assert not hasattr(model, "labels_")


@given(
    seed=st.integers(0, 1000), outlier=st.sampled_from([1, 1e9]), decades=st.sampled_from([0, 9])
)
def test_skipping_rows_changes_no_step(seed, outlier, decades):
    rng = np.random.default_rng(seed)
    X, w = rng.normal(size=(150, 2)), 10 ** rng.uniform(0, decades, 150)
    X[:2] *= outlier
    model = KMeans(6, init=3 * rng.normal(size=(6, 2)), trace=True)
    skipping = model.fit(X, sample_weight=w).trace_
    model.fit(RemoteRows(chunks=lambda: [Block(X, None, w)], n_rows=150, n_features=2))
    assert_allclose(skipping, model.trace_, rtol=1e-10, atol=1e-12 * outlier)


def test_survives_the_model_file(reopened):
    X = blobs(200)
    model = KMeans(3, random_state=0, trace=True).fit(X)
    copy = reopened(model)
    assert copy.certificate_ == model.certificate_
    assert_array_equal(copy.predict(X), model.labels_)
    assert_array_equal(*(m.partial_fit(X[:9]).cluster_centers_ for m in (copy, model)))


@pytest.mark.parametrize(
    ("options", "scale", "message"),
    [
        ({"n_clusters": 0}, 1, "n_clusters is 0, but must be a whole number"),
        ({"n_clusters": 10}, 1, "fewer clusters"),
        ({"n_init": "many"}, 1, "n_init is .* must be"),
        ({"tol": -1}, 1, "tol is -1, but must be"),
        ({"init": "kmeans++"}, 1, 'Did you mean "k-means'),
        ({"init": [[0, 1]]}, 1, "one row for each cluster"),
        ({}, 1e200, "Rescale"),
        ({}, 1e-200, "Rescale"),
    ],
)
def test_bad_input_is_refused_with_a_remedy(options, scale, message):
    with pytest.raises(GlassfitError, match=message):
        KMeans(**options).fit(np.eye(9) * scale)
