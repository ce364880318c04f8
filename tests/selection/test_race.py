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


def short(y, rows=300, **options):
    table = pl.DataFrame(X[:rows], schema=["a", "b", "c"]).with_columns(y=y[:rows])
    return glassfit.fit(table, "y", folds=2, **options).result


def test_a_short_table_that_is_all_but_linear_gets_no_networks_and_is_told_why():
    (skipped,) = short(X[:, 0] + NOISE)["skipped"]
    assert skipped["name"] == "mlp"
    assert "less loss than the linear one" in skipped["reason"]
    assert networks(short(X[:, 0] + NOISE, prefer="best")) == ({}, False)


def test_a_short_table_with_much_that_is_not_linear_gets_them_in_full():
    assert networks(short(np.exp(-(X**2).sum(axis=1) / 2) + 0.02 * NOISE)) == ({}, False)


@pytest.mark.parametrize(
    ("y", "helps"),
    [
        (np.sin(2 * X.sum(axis=1)) + X.sum(axis=1) ** 2 / 4 + 0.2 * NOISE, True),
        (X[:, 0] * X[:, 1] + 0.5 * NOISE, False),
        (X[:, 0] + NOISE, None),
    ],
)
def test_the_refit_is_told_what_the_folds_found_of_indexes(y, helps):
    result = fitted(y, models=["additive"], transform="none")
    assert result["chosen"]["params"].get("indexes_help") is helps


def test_a_scout_that_is_too_hasty_for_a_hard_table_does_not_stand_for_the_networks(monkeypatch):
    monkeypatch.setattr(search, "RACED_ROWS", 3000)
    result = fitted(X.prod(axis=1) + np.sin(X[:, 0] * X[:, 1]) + 0.3 * NOISE)
    assert networks(result) == ({}, False)
