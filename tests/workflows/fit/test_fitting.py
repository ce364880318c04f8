"""The main job, through `glassfit.fit`, on tables where other tools mislead."""

import re
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import glassfit
from glassfit import GlassfitError, GlassfitWarning

QUICK = ["baseline", "linear", "polynomial", "spline", "knn"]


def fit(table, target="y", models=QUICK, **options):
    return glassfit.fit(table, target, models=models, **options)


def codes(model):
    return {finding.code for finding in model.findings}


def line(rows=300, noise=1.0, seed=0):
    a, b, error = np.random.default_rng(seed).normal(size=(3, rows))
    return pl.DataFrame({"a": a, "b": b, "y": 3 * a - 2 * b + noise * error})


@pytest.mark.parametrize("seed", range(4))
def test_the_house_prices_give_the_textbook_line(examples, seed):
    model = glassfit.fit(examples / "houses.csv", "price", features=["size"], seed=seed)
    assert model.result["chosen"] == {"name": "linear", "params": {}}
    assert model.result["nested"]
    assert "price = -489.764 + 29.7466 × size" in repr(model)
    expected = [848.83, 1295.03, 1324.78, 1592.50, 1711.48, 1889.96, 2187.43]
    assert_allclose(model.predict(examples / "houses.csv")["prediction"], expected, atol=0.005)


def test_a_clean_table_raises_no_alarm_and_is_refitted_on_all_rows():
    table = line()
    model = fit(table.to_pandas())
    assert model.findings == []
    assert model.result["test"]["rows"] == 60
    rmse = model.result["test"]["rmse"]
    assert rmse["value"] == pytest.approx(1, abs=3 / 120**0.5)
    assert rmse["upper"] - rmse["lower"] == pytest.approx(3.92 * rmse["value"] / 120**0.5, rel=0.3)
    design = np.column_stack([np.ones(300), table["a"], table["b"]])
    expected = design @ np.linalg.lstsq(design, table["y"])[0]
    assert_allclose(model.predict(table)["prediction"], expected)


def test_the_test_rows_play_no_part_in_the_choice(tmp_path):
    table = line()
    first = fit(table, out_of_fold=tmp_path / "rows.csv").result
    tested = pl.read_csv(tmp_path / "rows.csv")["split"] == "test"
    second = fit(table.with_columns(pl.when(tested).then(pl.all() * 9).otherwise(pl.all()))).result
    assert first["leaderboard"] == second["leaderboard"]
    assert first["test"] != second["test"]


def test_sorted_rows_are_no_handicap():
    x = np.arange(30)
    result = fit({"x": x, "y": x + np.tile([3, -3, 0], 10)}, features="x").result
    assert result["test"]["r2"]["value"] == pytest.approx(0.91, abs=0.02)


def test_raw_powers_of_years_are_fitted_and_printed_exactly():
    x = np.arange(2000, 2025)
    y = (x - 2012) ** 3 - 90 * (x - 2012)
    model = fit({"x": x, "y": y})
    assert model.result["chosen"] == {"name": "polynomial", "params": {"degree": 3}}
    assert "y = -8144684648 + 12144342 × x - 6036 × x² + 1 × x³" in repr(model)


def test_a_rare_class_gets_a_finite_score():
    x = np.random.default_rng(0).normal(size=33) + 3 * (np.arange(33) < 3)
    model = fit({"x": x, "y": ["yes"] * 3 + ["no"] * 30})
    assert all(np.isfinite(entry["value"]) for entry in model.result["leaderboard"])
    assert model.result["test"]["auc"]["value"] > 0.8
    assert "imbalance" in codes(model)


def test_a_thousand_columns_of_noise_are_found_to_be_noise():
    noise = pl.DataFrame(np.random.default_rng(0).normal(size=(40, 1000)))
    model = fit(noise.with_columns(y=np.arange(40) % 2))
    assert model.result["test"]["accuracy"]["value"] < 0.7
    assert "no_signal" in codes(model)


def test_memorising_is_reported_as_overfitting():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 70))
    table = pl.DataFrame(X).with_columns(y=X.sum(axis=1) + rng.normal(0, 5, 150))
    assert "overfitting" in codes(fit(table, models=["linear"]))


def test_a_category_is_matched_loosely_and_a_new_one_is_named():
    cities = ["Rome", "NA", "EU"] * 10
    prices = [{"Rome": 10, "NA": 20, "EU": 60}[city] + i % 2 for i, city in enumerate(cities)]
    model = fit({"city": cities, "y": prices})
    with pytest.warns(GlassfitWarning, match="Lima"):
        rows = model.predict({"city": ["Rome ", "NA", "Lima"]})
    assert_allclose(rows["prediction"], [10.5, 20.5, 30.5])
    assert list(rows["caution"]) == ["", "", 'city "Lima" was not seen in training']


def test_columns_are_matched_by_name():
    rooms, area = np.random.default_rng(0).uniform(1, 100, (2, 30))
    model = fit({"rooms": rooms, "area": area, "y": 10 * rooms + 2 * area})
    with pytest.warns(glassfit.GlassfitWarning, match='give "y" away'):
        row = model.predict(pd.DataFrame({"area": [80], "note": ["x"], "rooms": [3]}))
    assert row["prediction"][0] == pytest.approx(190)
    with pytest.raises(GlassfitError, match="rooms"):
        model.predict({"area": 80})


@pytest.mark.parametrize("name", ["^.*$", "*", "prediction", "a b"])
def test_any_name_will_do_for_a_column(name):
    table = line(60).rename(lambda old: name if old == "a" else old)
    rows = fit(table, models=["linear"]).predict({name: 99.0, "b": 0.0}, prefix="new_")
    # The reader ends a name with "_" if Polars would take it for a pattern.
    assert re.match(re.escape(name) + "_? is outside", rows["new_caution"][0])


def test_rows_outside_the_training_data_are_marked():
    rows = fit(line()).predict({"a": [0.0, 50.0, None], "b": [0.0, 0.0, 0.0]}, interval=0.9)
    assert rows.columns == ["a", "b", "prediction", "lower", "upper", "caution"]
    assert rows["caution"][0] == ""
    assert rows["caution"][1].startswith("a is outside the training range")
    assert rows["caution"][2] == "a is missing"
    width = rows["upper"] - rows["lower"]
    assert width[1] > 5 * width[0]


def test_rows_with_a_blank_target_are_counted_and_left_out():
    table = line(120)
    table[[4, 9], "y"] = None
    model = fit(table)
    assert model.result["rows"] == 118
    assert "Left out 2 rows" in model.findings[0].message


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (["a", "b", "c"] * 20, "classification"),
        ([1, 2] * 30, "classification"),
        ([True, False] * 30, "classification"),
        ([0, 1, 2] * 20, "classification"),
        ([3, 5, 5, 5, 6, 6, 6, 7, 8, 4] * 6, "regression"),
        ([0, 0, 0, 0, 1, 1, 1, 2, 2, 3] * 6, "regression"),
        (np.arange(60) / 7, "regression"),
    ],
)
def test_the_task_follows_from_the_target(y, task):
    assert fit({"x": line(60)["a"], "y": y}, models=["baseline"]).result["task"] == task


def test_groups_stop_a_model_from_being_scored_on_people_it_knows():
    rng = np.random.default_rng(0)
    a, b, y = rng.normal(size=(3, 40)).repeat(6, axis=1) + rng.normal(0, 0.01, (3, 240))
    table = {"person": np.arange(40).repeat(6), "a": a, "b": b, "y": y}
    unnamed = {name: table[name] for name in "aby"}
    assert fit(unnamed).result["test"]["r2"]["value"] > 0.9
    assert fit(table, drop="person").result["test"]["r2"]["value"] < 0.2
    grouped = fit(table, group="person")
    assert grouped.result["test"]["r2"]["value"] < 0.2
    assert grouped.result["features"] == ["a", "b"]
    assert "no_signal" in codes(grouped)


def test_time_is_validated_forward_and_the_horizon_is_stated(tmp_path):
    days = [date(2020, 1, 1) + timedelta(days=i) for i in range(300)]
    table = pl.DataFrame({"day": days, "y": np.random.default_rng(0).normal(size=300).cumsum()})
    shuffled = fit(table)
    assert "time_order" in codes(shuffled)
    table = table.sample(fraction=1, shuffle=True, seed=0)
    result = glassfit.fit(table, "y", time="day", out_of_fold=tmp_path / "rows.parquet").result
    assert result["test"]["rmse"]["value"] > 1.5 * shuffled.result["test"]["rmse"]["value"]
    assert "recent" in [entry["name"] for entry in result["leaderboard"]]
    assert "2020-08-28 to 2020-10-26, a horizon of up to 60 days" in result["testing"]
    split = pl.read_parquet(tmp_path / "rows.parquet").sort("day")["split"]
    assert list(split.unique(maintain_order=True)) == [
        None,
        *(f"fold {k}" for k in "12345"),
        "test",
    ]


def test_weights_count_as_repeated_rows_in_any_unit():
    table = line(120).with_columns(w=1e-6 * (np.arange(120) % 4))
    model = fit(table, weight="w", models=["linear"])
    repeated = table[np.arange(120).repeat(np.arange(120) % 4)]
    expected = glassfit.LinearRegression().fit(repeated["a", "b"], repeated["y"])
    assert_allclose(model.predict(table)["prediction"], expected.predict(table["a", "b"]))
    assert codes(model) == {"no_weight"}


def test_a_test_table_is_scored_and_never_learned_from():
    test = line(50, seed=1)
    model = fit(line(80), test=test, validation_size=0.25)
    assert model.result["validation"] == "20 validation rows out of 80"
    assert model.result["test"]["rmse"] == model.evaluate(test)["rmse"]


def test_out_of_fold_predictions_give_the_reported_scores(tmp_path):
    table = line().with_columns(id=pl.Series([f"{i:05d}" for i in range(300)]))
    result = fit(table, out_of_fold=tmp_path / "rows.parquet", models=["knn"]).result
    rows = pl.read_parquet(tmp_path / "rows.parquet")
    assert rows["id"].equals(table["id"])
    error, tested = (rows["y"] - rows["prediction"]) ** 2, rows["split"] == "test"
    assert error.filter(tested).mean() == pytest.approx(result["test"]["mse"]["value"])
    assert error.filter(~tested).mean() ** 0.5 == pytest.approx(result["leaderboard"][0]["value"])


def test_the_positive_class_sets_the_threshold_the_lift_and_the_odds():
    table = line(500, noise=3).with_columns(y=pl.when(pl.col("y") > 4).then(1).otherwise(2))
    model = fit(table, models=["linear"])
    assert model.result["positive"] == "1"
    assert model.result["lift"][0]["lift"] > 2
    assert "log-odds(1 vs 2) = -" in repr(model)
    rows = model.predict(table, threshold=0.2)
    assert ((rows["prediction"] == 1) == (rows["probability_1"] >= 0.2)).all()
    recall = [model.evaluate(table, threshold=t)["recall"]["value"] for t in (0.2, 0.8)]
    assert recall[0] > recall[1] + 0.3
    assert fit(table, models=["linear"], positive=2).result["positive"] == "2"


def test_a_perceptron_runs_when_named_and_is_scored_by_accuracy():
    model = fit({"x": [11, 12, 13, 14, 17, 18, 19, 20], "y": list("aaaabbbb")}, models="perceptron")
    assert model.result["metric"] == "accuracy"
    assert model.certificate.separable
    assert list(model.predict({"x": [11, 14, 17, 20]})["prediction"]) == list("aabb")


def test_a_curve_joins_when_there_is_one_number():
    x = np.linspace(0, 20, 40)
    y = 50 / (1 + np.exp(-1.5 * (x - 9))) + np.random.default_rng(0).normal(0, 0.2, 40)
    model = glassfit.fit({"week": x, "y": y}, "y")
    assert model.result["chosen"] == {"name": "curve", "params": {"form": "logistic"}}
    assert model.predict({"week": 100})["prediction"][0] == pytest.approx(50, abs=0.3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "Yy"}, 'no column "Yy". Did you mean "y"'),
        ({"models": ["lineer"]}, 'Did you mean "linear"'),
        ({"features": ["a", "y"]}, "is the target"),
        ({"features": ["a"], "drop": ["b"]}, "`features` or `drop`"),
        ({"metric": "auc"}, "this is regression"),
        ({"folds": 1}, "`folds` takes"),
        ({"test_size": 20}, "`test_size` takes"),
        ({"transform": "log"}, "positive target"),
        ({"weight": "a"}, "is negative in row"),
        ({"positive": "yes"}, 'task="classification"'),
        ({"task": "classification"}, "must repeat"),
        ({"out_of_fold": "rows.doc"}, "end its name in"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(options, message):
    with pytest.raises(GlassfitError, match=message):
        fit(line(60), **options)


@pytest.mark.parametrize(
    ("y", "message"),
    [([1.5, 2.5, 4.0], "at least 4"), ([7] * 9, "same in every"), ([None] * 9, "no values")],
)
def test_a_table_with_nothing_to_learn_is_refused(y, message):
    with pytest.raises(GlassfitError, match=message):
        fit({"x": np.arange(len(y)) / 3, "y": y})


def test_a_class_that_appears_only_in_the_test_period_leaves_the_baseline():
    table = line(150).with_columns(
        year=np.arange(1850, 2000), y=pl.Series(list("a" * 130 + "ab" * 10))
    )
    result = fit(table, time="year").result
    assert result["chosen"]["name"] == "baseline"
    assert {"name": "linear", "reason": "the rows to learn from are all of one class"} in result[
        "skipped"
    ]


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_units_change_no_score(unit):
    plain, scaled = (
        fit(line(120) * factor, models="linear,knn", yardstick=True).result for factor in (1, unit)
    )
    assert scaled["test"]["r2"] == pytest.approx(plain["test"]["r2"])
    assert scaled["yardstick"]["value"] / unit == pytest.approx(
        plain["yardstick"]["value"], rel=0.01
    )


def test_early_stopping_manages_within_a_single_period():
    result = fit(
        line(150).with_columns(year=np.repeat([2020, 2021, 2022], 50)), time="year", models="mlp"
    ).result
    assert result["skipped"] == []
    assert result["test"]["r2"]["value"] > 0.7


@pytest.mark.parametrize(
    ("rare", "options", "told"),
    [
        (0.5, {}, "2,240 validation rows out of 5,600, in 2 folds"),
        (0.5, {"folds": 5}, "5-fold cross-validation on 5,600 rows"),
        (0.5, {"out_of_fold": "rows.csv"}, "5-fold cross-validation on 5,600 rows"),
        (0.02, {}, "5-fold cross-validation on 5,600 rows"),
    ],
)
def test_a_long_table_is_compared_on_two_folds_if_they_are_enough(
    rare, options, told, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    x, noise = np.random.default_rng(0).normal(size=(2, 7000))
    table = {"x": x, "y": x + noise > np.quantile(x + noise, 1 - rare)}
    assert glassfit.fit(table, "y", models="linear", **options)._fitted.report.validation == told


def test_over_a_thousand_columns_are_fitted_and_predicted():
    X = np.random.default_rng(0).normal(size=(60, 1200))
    table = pl.DataFrame(X).with_columns(y=3 * X[:, 1100] + X[:, 0])
    model = glassfit.fit(table, "y", models="lasso", transform="none", folds=2)
    assert np.corrcoef(model.predict(table)["prediction"], table["y"])[0, 1] > 0.99
