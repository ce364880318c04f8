"""Blanks make no cluster, hide none, and move no row."""

import numpy as np
import polars as pl
import pytest

import glassfit

CENTRES = np.array([[0, 0, 0], [8, 8, 0], [0, 8, 8]]) + 20


def holed(X, blank):
    return pl.DataFrame(np.where(blank, np.nan, X)).fill_nan(None)


@pytest.mark.parametrize("method", ["auto", "gaps", "kmeans"])
def test_a_row_with_a_blank_goes_with_its_group(method, tmp_path):
    random, truth = np.random.default_rng(1), np.arange(360) % 3
    X = CENTRES[truth] + random.normal(size=(360, 3))
    blank = random.integers(6, size=(360, 1)) == np.arange(3)  # half of the rows have one
    table = holed(X, blank)
    found = glassfit.cluster(table, method=method)
    labels = found.rows["cluster"].to_numpy()
    assert found.result["clusters"] == 3
    assert len(set(zip(truth, labels, strict=True))) == 3
    found.save(tmp_path / "model")
    assert (glassfit.load(tmp_path / "model").predict(table)["cluster"].to_numpy() == labels).all()


@pytest.mark.parametrize("kind", ["together", "mostly blank", "where high", "whole numbers"])
def test_one_cloud_stays_whole(kind):
    random = np.random.default_rng(2)
    X = random.normal(size=(400, 3)) + random.normal(size=(400, 1))
    chance = random.random((400, 1))
    blank = {
        "together": (chance < 0.4) & [False, True, True],
        "mostly blank": (chance < 0.8) & [False, False, True],
        "where high": (X[:, :1] > 0) & [False, True, True],
        "whole numbers": random.random(X.shape) < 0.25,
    }[kind]
    table = holed(X.round() if kind == "whole numbers" else X, blank)
    assert glassfit.cluster(table).result["clusters"] == 1


@pytest.mark.parametrize("numbers", [0, 1])
def test_a_skipped_section_of_a_survey_is_no_cluster(numbers):
    random = np.random.default_rng(3)
    skipped = pl.Series(random.random(300) < 0.3)
    answers = {
        f"q{j}": pl.Series(random.choice(list("abc"), 300)).set(skipped, None) for j in range(5)
    }
    table = pl.DataFrame(answers | {f"x{j}": random.normal(size=300) for j in range(numbers)})
    assert glassfit.cluster(table).result["clusters"] == 1


def test_a_group_that_always_lacks_a_column_is_still_found():
    random, truth = np.random.default_rng(4), np.arange(300) % 3
    X = CENTRES[truth] + random.normal(size=(300, 3))
    labels = glassfit.cluster(holed(X, (truth == 1)[:, None] & [False, False, True])).rows[
        "cluster"
    ]
    assert labels.n_unique() == len(set(zip(truth, labels, strict=True))) == 3


def test_a_code_for_missing_is_a_blank_now_and_later(tmp_path):
    x, y = np.random.default_rng(0).normal(size=(2, 300)) + 8 * (np.arange(300) % 2)
    coded, blank = ({"x": np.where(np.arange(300) % 15, x, c), "y": y} for c in (-999, np.nan))
    for explore, added in [(glassfit.density, "log_density"), (glassfit.cluster, "cluster")]:
        found = explore(coded)
        assert found.rows[added].to_list() == explore(blank).rows[added].to_list()
        assert "missing_code" in [finding.code for finding in found.findings]
        assert explore(coded, keep_codes=True).rows[added].to_list() != found.rows[added].to_list()
    found.save(tmp_path / "groups.glassfit")
    later = glassfit.load(tmp_path / "groups.glassfit").predict({"x": [-999], "y": [8]})
    assert later.select("cluster", "caution").row(0) == (found.rows["cluster"][1], "x is missing")
