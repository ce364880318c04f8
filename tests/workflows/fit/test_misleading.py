"""Tables on which a plain score, p-value or interval would mislead."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import glassfit
from glassfit import GlassfitError
from glassfit.selection.assessment import scores
from glassfit.selection.families import family
from glassfit.workflows.fit import sampling

A, B, C, NOISE = np.random.default_rng(0).normal(size=(4, 600))


def fit(table, models="linear", **options):
    return glassfit.fit(table, "y", models=models, **options)


def found(model):
    return {finding.code: finding for finding in model.findings}


def gappy(values):
    return pl.Series(values).scatter(range(0, len(values), 4), None)


@pytest.mark.parametrize("severity", [A, np.where(A > 0, "high", "low")], ids=["number", "level"])
def test_a_column_that_stands_in_for_a_blank_one_is_named(severity):
    cause = A if severity is A else np.sign(A)
    table = {"severity": gappy(severity), "dose": cause + B / 2, "age": C, "y": 2 * cause + NOISE}
    assert found(fit(table))["imputation"].columns == ("severity", "dose")


def test_blanks_in_a_column_that_no_other_follows_are_no_news():
    assert not fit({"severity": gappy(A), "dose": B, "y": 2 * A + B + NOISE}).findings


def test_every_town_is_used_or_the_pooling_is_told():
    town = np.arange(1500) % 150
    table = {"town": [f"town {i}" for i in town], "y": 3 * A[town] + np.resize(NOISE, 1500)}
    assert "50 rarest" in found(fit(table))["pooled_levels"].message
    model = fit(table, "linear,additive")
    assert model.result["test"]["rmse"]["value"] < 1.2
    assert "pooled_levels" not in found(model)


def test_a_tally_given_as_weights_is_pointed_to_count():
    cells = [(a, b, y) for a in "pqrs" for b in "uv" for y in ("no", "yes")]
    counts = [100 + (40 if (a in "pq") == (y == "yes") else -40) for a, _, y in cells]
    table = pl.DataFrame(cells, ["a", "b", "y"], orient="row").with_columns(w=pl.Series(counts))
    weighted = found(fit(table, weight="w"))
    assert "1,600 cases" in weighted["tally"].message
    assert 'count="w"' in weighted["tally"].message
    assert "no_signal" not in weighted
    assert not fit({"x": A, "w": np.arange(600) % 9 + 1, "y": A + NOISE}, weight="w").findings


@pytest.mark.parametrize("dated", [True, False])
def test_a_trend_is_covered_without_cautions_as_far_as_it_was_tested(dated):
    def table(steps, seed):
        t = [date(2020, 1, 1) + timedelta(int(i)) for i in steps] if dated else steps
        return {"t": t, "y": steps / 10 + np.random.default_rng(seed).normal(size=len(steps))}

    model = fit(table(np.arange(600), 1), time="t")
    rows = model.predict(table(np.arange(600, 720).repeat(20), 2), interval=0.9)
    assert rows.select(pl.col("y").is_between("lower", "upper").mean()).item() == pytest.approx(
        0.9, abs=0.04
    )
    assert set(rows["caution"]) == {""}
    beyond = model.predict(table(np.array([720, 1000, -1]), 3), interval=0.9)
    assert all("outside the training range" in caution for caution in beyond["caution"])
    assert (beyond["upper"] - beyond["lower"])[1] > 2 * (rows["upper"] - rows["lower"]).max()


@pytest.mark.parametrize(
    ("times", "season", "period"),
    [
        ([date(2001 + i // 12, i % 12 + 1, 1) for i in range(132)], "year", 12),
        ([date(2020, 1, 1) + timedelta(i) for i in range(140)], "week", 7),
        ([datetime(2020, 1, 1) + timedelta(hours=i) for i in range(168)], "day", 24),
    ],
)
def test_the_last_season_is_a_baseline_under_time(times, season, period, reopened):
    y = (A[:period] + NOISE[: len(times)].reshape(-1, period).cumsum(axis=0) / 5).ravel()
    model = fit({"t": times[:-period], "y": y[:-period]}, "seasonal,linear", time="t")
    assert model.result["chosen"] == {"name": "seasonal", "params": {"season": season}}
    later = glassfit.Model(reopened(model._fitted)).predict({"t": times[-period:]})
    assert later["prediction"].to_numpy() == pytest.approx(y[-2 * period : -period], abs=1e-4)
    assert 'glassfit.forecast(table, target="y", time="t"' in found(model)["series"].message
    assert f"latest {season}" in model._repr_html_()


def test_milk_is_measured_against_last_year(shared_data):
    table = pl.read_csv(shared_data / "series" / "milk.csv", new_columns=["t", "y"])
    model = fit(table, None, time="t", budget=1e-9)  # what runs unasked, up to the first model
    assert "seasonal" in [entry["name"] for entry in model.result["leaderboard"]]
    assert "repeating the last year scores RMSE" in found(model)["series"].message


def test_a_log_model_s_intervals_lean_as_its_errors_do():
    y = np.exp(A + 0.7 * NOISE)
    model = fit({"a": A[:200], "y": y[:200]}, transform="log")
    rows = model.predict({"a": B.repeat(5)}, interval=0.9)
    y = np.exp(B.repeat(5) + 0.7 * np.random.default_rng(1).normal(size=3000))
    assert np.mean(y < rows["lower"].to_numpy()) == pytest.approx(0.05, abs=0.025)
    assert np.mean(y > rows["upper"].to_numpy()) == pytest.approx(0.05, abs=0.025)
    lean = (rows["upper"] - rows["prediction"]) / (rows["prediction"] - rows["lower"])
    assert lean.median() == pytest.approx(1.95, abs=0.4)  # as the lognormal's quantiles have it


def test_a_small_test_s_interval_holds_the_true_error(dataset_of):
    errors = np.random.default_rng(0).normal(size=(300, 15))
    held = [scores(dataset_of(e), np.zeros(15))["rmse"] for e in errors]
    assert 0.92 <= np.mean([score.lower <= 1 <= score.upper for score in held]) <= 0.98


def test_a_bug_in_a_family_is_raised_and_not_listed_as_skipped(monkeypatch):
    monkeypatch.setattr(family("spline"), "path", lambda fold: np.ones(2) + np.ones(3))
    with pytest.raises(ValueError, match="broadcast"):
        fit({"a": A, "y": A + NOISE}, "linear,spline")


@pytest.mark.parametrize(
    ("more", "options", "cause"),
    [
        ({}, {"test_size": 0.98}, "`test_size` leaves too few rows"),
        ({"g": np.arange(60) // 6}, {"test_size": 0.9, "group": "g"}, "`test_size` .* groups"),
        ({"t": np.arange(60) // 6}, {"test_size": 0.9, "time": "t"}, "`test_size` .* times"),
        ({"y": A[:60] > 1}, {"test_size": 0.95}, "`test_size` .* classes"),
        ({"y": ["a"] + ["b"] * 59}, {"metric": "auc"}, 'metric="auc" .* class "a" has 1 row'),
        ({"w": np.zeros(60)}, {"weight": "w"}, '"w" is blank or zero'),
    ],
)
def test_a_refusal_names_its_real_cause(more, options, cause):
    with pytest.raises(GlassfitError, match=cause):
        fit({"a": A[:60], "y": NOISE[:60]} | more, **options)


@pytest.mark.parametrize("signal", [0, 3])
def test_screening_a_wide_table_keeps_the_signal_and_invents_none(signal, monkeypatch):
    monkeypatch.setattr(sampling, "WIDE", 100)
    monkeypatch.setattr(sampling, "KEPT_COLUMNS", (10, 10))
    X = np.random.default_rng(0).normal(size=(60, 300))
    table = pl.DataFrame(X).with_columns(y=signal * X[:, 200] + NOISE[:60])
    model = fit(table)
    assert "each fit took the 10" in found(model)["wide"].message
    assert ("no_signal" in found(model)) == (not signal)
    assert (model.result["test"]["r2"]["value"] > 0.7) == bool(signal)
    assert (model.result["leaderboard"][0]["value"] > 0.9 * NOISE[:60].std()) or signal
    assert len(model.predict(table)) == 60


def test_a_fold_in_which_no_column_can_be_read_is_no_error():
    table = {"label": list("abcdefgh") * 2, "y": ["no", "no", "no", "yes"] * 2 + ["no"] * 8}
    assert glassfit.fit(table, "y", features="label").result["chosen"]["name"] == "baseline"
