"""One bad cell must not ruin the model that is shipped, wherever its row falls."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import glassfit
from glassfit.workflows.checks.wild import wild_cells
from glassfit.workflows.fit import scan

A, B, NOISE = np.random.default_rng(0).normal(size=(3, 500))
TABLE = pl.DataFrame({"a": A, "b": B, "y": 3 * A + B + NOISE / 2})


@pytest.fixture(scope="module")
def row_in(tmp_path_factory):
    path = tmp_path_factory.mktemp("split") / "rows.csv"
    glassfit.fit(TABLE, "y", models="baseline", out_of_fold=path)
    return pl.read_csv(path)["split"].index_of


def with_cell(table, column, row, value):
    return table.with_columns(table[column].clone().scatter(row, value))


def fit(table, **options):
    return glassfit.fit(table, "y", models="baseline,linear", **options)


def message(model, code):
    (found,) = [finding.message for finding in model.findings if finding.code == code]
    return found


def miss(model):
    return np.abs(model.predict(TABLE)["prediction"].to_numpy() - (3 * A + B)).max()


@pytest.mark.parametrize(
    ("split", "column", "value", "shown"),
    [
        ("test", "a", 9999, "9999"),
        ("test", "a", -1.797e308, "-1.797e+308"),
        ("test", "a", 14, "14"),  # too near for the screen: only the refit gives it away
        ("test", "y", 1e6, "1,000,000"),
        ("fold 2", "b", -999, "-999"),
        ("fold 2", "y", 1.797e308, "1.797e+308"),
    ],
)
def test_the_cell_is_named_and_the_model_is_sound(row_in, split, column, value, shown):
    model = fit(with_cell(TABLE, column, row_in(split), value))
    assert [finding.code for finding in model.findings] == ["wild_cell"]
    assert f'row {row_in(split) + 1}: "{column}" is {shown},' in message(model, "wild_cell")
    assert miss(model) < 0.25
    assert model.result["test"]["rmse"]["value"] == pytest.approx(0.5, abs=0.1)


def test_a_cell_that_is_kept_on_request_still_gets_a_warning(row_in):
    model = fit(with_cell(TABLE, "a", row_in("test"), 9999), wild="keep")
    assert model.result["rows"] == 500
    assert 'far values in "a"' in message(model, "refit")


def test_a_negative_number_does_not_cost_the_refit_its_log(row_in):
    table = with_cell(TABLE.with_columns(pl.col("a").exp()), "a", row_in("test"), -1)
    model = fit(table)
    assert '"a" is -1,' in message(model, "wild_cell")
    assert "log(a)" in model.explanation["equation"]


def test_a_date_at_the_end_of_time_is_left_out():
    days = [date(2020, 1, 1) + timedelta(i) for i in range(499)] + [date(9999, 12, 31)]
    model = fit(TABLE.with_columns(day=pl.Series(days), y=TABLE["y"] + np.arange(500)), time="day")
    assert '"day" is 9999-12-31' in message(model, "wild_cell")
    assert model.result["test"]["rmse"]["value"] < 1


def test_a_cell_outside_the_sample_of_a_large_table_is_found(monkeypatch):
    monkeypatch.setattr(scan, "SAMPLE_ROWS", 150)
    row = np.setdiff1d(np.arange(500), np.random.default_rng(0).choice(500, 150, False))[0]
    model = fit(with_cell(TABLE, "a", int(row), 1e300))
    assert f"row {row + 1}:" in message(model, "wild_cell")
    assert miss(model) < 0.25


def test_a_small_table_and_a_class_are_guarded_too():
    table = with_cell(TABLE[:40].with_columns(pl.col("y") > 0), "a", 7, 9999)
    model = fit(table)
    assert "row 8:" in message(model, "wild_cell")
    assert model.result["test"]["accuracy"]["value"] > 0.8


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_largest_float_in_many_rows_is_named_as_a_code():
    table = with_cell(TABLE, "b", range(0, 500, 7), 1.797e308)
    assert "1.797e+308" in message(model := fit(table), "missing_code")
    assert model.result["test"]["rmse"]["value"] < 0.8
    assert fit(table, missing=["1.797e+308"]).result["test"]["rmse"]["value"] < 0.8


def test_far_values_that_the_target_bears_out_are_kept(dataset_of):
    far = np.where(np.arange(500) < 3, 500 + A, A)
    assert wild_cells(dataset_of(3 * far + NOISE, a=far)) == []
    assert wild_cells(dataset_of(((far > 100) | (B > 2)).astype(int), a=far)) == []
    assert [fence.column for fence in wild_cells(dataset_of(3 * A + NOISE, a=far))] == ["a"]


@pytest.mark.parametrize("rows", [15, 100, 2000])
def test_a_long_tail_is_no_wild_cell(dataset_of, rows):
    rng = np.random.default_rng(rows)
    draws = [
        lambda: rng.lognormal(0, 2, rows),
        lambda: rng.pareto(1, rows),
        lambda: rng.standard_t(2, rows),
        lambda: rng.poisson(0.2, rows) * 1.0,
        lambda: rng.lognormal(5, 1, rows) * (rng.random(rows) < 0.1),
    ]
    found = [wild_cells(dataset_of(A[:1].repeat(rows), x=draw())) for draw in draws * 40]
    assert sum(map(len, found)) <= 2


def test_a_payout_that_a_sample_holds_once_is_kept_if_the_table_has_many(monkeypatch):
    monkeypatch.setattr(scan, "SAMPLE_ROWS", 150)
    rows = np.setdiff1d(np.arange(500), np.random.default_rng(0).choice(500, 150, False))[:4]
    assert fit(with_cell(TABLE, "y", rows, 5000)).result["rows"] == 500
    assert fit(with_cell(TABLE, "y", rows[:1], 5000)).result["rows"] == 499
