import numpy as np
import polars as pl
import pytest

import glassfit
from glassfit.selection import search

ROWS = 1500
RANDOM = np.random.default_rng(0)
X, NOISE = RANDOM.normal(size=(ROWS, 3)), RANDOM.normal(size=ROWS)


@pytest.fixture(autouse=True)
def _short_tables_race(monkeypatch):
    monkeypatch.setattr(search, "RACED_ROWS", 1000)


def fitted(y, **options):
    table = pl.DataFrame(X, schema=["a", "b", "c"]).with_columns(y=y)
    return glassfit.fit(table, "y", folds=2, **options).result


def networks(result):
    (entry,) = (entry for entry in result["leaderboard"] if entry["name"] == "mlp")
    return entry["params"], "larger networks" in [one["name"] for one in result["skipped"]]


def test_a_small_network_that_is_behind_stands_for_the_family_and_the_result_says_so():
    result = fitted(X[:, 0] + NOISE)
    assert result["readable"]
    assert networks(result) == ({"scout": True}, True)


def test_networks_run_in_full_where_three_columns_matter_only_together():
    result = fitted(np.sign(X).prod(axis=1) + 0.3 * NOISE)
    assert networks(result) == ({}, False)
    assert not result["readable"]


@pytest.mark.parametrize("options", [{"models": ["linear", "mlp"]}, {"prefer": "best"}])
def test_networks_that_are_asked_for_are_not_raced(options):
    assert networks(fitted(X[:, 0] + NOISE, **options)) == ({}, False)


@pytest.mark.parametrize(
    ("y", "family"),
    [
        (np.exp(X.sum(axis=1) / 2 + 0.05 * NOISE), "gamma"),
        (0.1 + np.exp(X).sum(axis=1) * np.exp(0.02 * NOISE), "gaussian"),
    ],
)
def test_the_race_finds_whether_effects_add_or_multiply(y, family):
    assert fitted(y, models=["additive"])["chosen"]["params"] == {"family": family}
