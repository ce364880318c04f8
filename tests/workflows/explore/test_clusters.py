import numpy as np
import polars as pl
import pytest
from sklearn.datasets import make_circles
from sklearn.metrics import adjusted_rand_score

from glassfit import GlassfitError
from glassfit.tables.reader import read
from glassfit.workflows.explore.clusters import workflow
from glassfit.workflows.explore.clusters.workflow import find_clusters
from glassfit.workflows.explore.space import FeatureSpace


def cluster(data, count=None):
    return find_clusters(FeatureSpace.of(read(pl.DataFrame(data))), count)


def codes(result):
    return [finding.code for finding in result.findings]


def blobs(sizes, centres):
    truth = np.repeat(np.arange(len(sizes)), sizes)
    noise = np.random.default_rng(0).normal(size=(len(truth), np.shape(centres)[1]))
    return np.asarray(centres)[truth] + noise, truth


def categories(random, rows, *counts):
    return {f"c{j}": random.choice(list("abcdefgh"[:k]), rows) for j, k in enumerate(counts)}


@pytest.mark.parametrize(
    ("sizes", "centres"),
    [
        ([500, 100, 20], [[0, 0], [12, 0], [5, 12]]),
        ([2000, 25], [[0, 0, 0], [10, 0, 0]]),
        ([12, 11, 10], [[0, 0], [12, 0], [0, 12]]),
        ([100, 50, 20], [[0], [12], [30]]),
        ([60, 50, 40, 30], 10 * np.repeat(np.eye(4), 10, axis=1)),
        ([40] * 15, [[12 * i, 12 * j] for i in range(5) for j in range(3)]),
    ],
)
def test_separate_blobs_are_found_whatever_their_sizes(sizes, centres):
    X, truth = blobs(sizes, centres)
    result = cluster(X)
    assert result.clear
    assert np.array_equal(result.labels, truth + 1)
    assert result.certificate.proved


CLOUDS = {
    "gaussian": lambda r: r.normal(size=(400, 2)),
    "one column": lambda r: r.normal(size=(400, 1)),
    "more columns than rows": lambda r: r.normal(size=(60, 80)),
    "many rows in eight columns": lambda r: r.normal(size=(10_000, 8)),
    "uniform": lambda r: r.random((400, 2)),
    "skewed": lambda r: r.lognormal(size=(400, 3)),
    "correlated": lambda r: r.normal(size=(400, 1)) + 0.2 * r.normal(size=(400, 4)),
    "ratings": lambda r: r.integers(1, 6, size=(400, 3)),
    "flags": lambda r: r.integers(2, size=(400, 4)),
    "one category": lambda r: categories(r, 400, 3),
    "categories": lambda r: categories(r, 400, 2, 3, 5),
    "mixed": lambda r: categories(r, 400, 2, 3) | {"x": r.normal(size=400)},
}


@pytest.mark.parametrize("cloud", CLOUDS)
def test_one_cloud_has_no_clear_structure(cloud):
    result = cluster(CLOUDS[cloud](np.random.default_rng(0)))
    assert not result.clear
    assert set(result.labels) == {1}
    assert "no_clear_structure" in codes(result)


def test_categories_that_change_together_are_clusters():
    random = np.random.default_rng(0)
    truth = random.integers(3, size=300)
    answers = np.where(random.random((5, 300)) < 0.9, truth, random.integers(3, size=(5, 300)))
    result = cluster({f"q{j}": np.array(list("abc"))[row] for j, row in enumerate(answers)})
    assert adjusted_rand_score(truth, result.labels) > 0.95


def test_one_ring_inside_another_is_two_clusters():
    X, truth = make_circles(600, noise=0.04, factor=0.4, random_state=0)
    assert adjusted_rand_score(truth, cluster(X).labels) == 1


def test_strays_units_and_unrelated_categories_change_nothing():
    X, truth = blobs([150, 80, 40, 1, 1], [[0, 0], [12, 0], [5, 12], [-15, 20], [25, 25]])
    columns = {"x": 1.75e9 + X[:, 0], "y": 1e-6 * X[:, 1]}
    result = cluster(columns | categories(np.random.default_rng(1), len(X), 2, 3))
    assert np.array_equal(result.labels[:-2], truth[:-2] + 1)


def test_a_number_that_is_asked_for_is_given_and_judged():
    X, _ = blobs([100, 60, 30], [[0, 0], [12, 0], [5, 12]])
    assert codes(cluster(X, 3)) == codes(cluster(X, 1)) == []
    result = cluster(X, 5)
    assert set(result.labels) == {1, 2, 3, 4, 5}
    assert "gaps keep 3 groups apart" in result.findings[-1].message


@pytest.mark.parametrize(("count", "message"), [(0, "from 1 to"), (4, "only 3 distinct rows")])
def test_an_impossible_number_is_refused(count, message):
    with pytest.raises(GlassfitError, match=message):
        cluster({"x": [1.5, 2.5, 4.0] * 4}, count)


def test_a_search_on_a_sample_says_so_and_labels_every_row(monkeypatch):
    monkeypatch.setattr(workflow, "SEARCH_ROWS", 200)
    X, truth = blobs([900, 300], [[0, 0], [12, 0]])
    result = cluster(X)
    assert np.array_equal(result.labels, truth + 1)
    assert "200 of the 1,200 rows" in result.findings[0].message


def test_marks_are_means_and_shares_of_the_tables_own_values():
    X, truth = blobs([100, 50], [[0, 0], [12, 0]])
    x = [None, *X[1:, 0]]
    result = cluster({"x": x, "noise": X[:, 1], "kind": np.where(truth, "far", "near")})
    marks = {mark.column: mark for mark in result.profiles[1].marks}
    assert set(marks) == {"x", "kind"}
    assert marks["x"].inside == pytest.approx(X[100:, 0].mean())
    assert marks["x"].outside == pytest.approx(X[1:100, 0].mean())
    assert (marks["kind"].level, marks["kind"].inside, marks["kind"].outside) == ("far", 1, 0)
