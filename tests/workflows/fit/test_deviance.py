"""Counts and amounts are judged by their deviance, against a baseline that has the exposure."""

import sqlite3

import numpy as np
import onnxruntime
import polars as pl
import pytest
from sklearn.metrics import d2_tweedie_score, mean_tweedie_deviance

import glassfit
from glassfit import GlassfitError, GlassfitWarning

N = 3000
rng = np.random.default_rng(0)
YEARS, YOUNG, URBAN = rng.uniform(0.05, 1, N), *(rng.random((2, N)) < 0.5)
POLICIES = pl.DataFrame({"years": YEARS, "age": np.where(YOUNG, "young", "old")})
POLICIES = POLICIES.with_columns(noise=rng.normal(size=N))
CLAIMS = POLICIES.with_columns(y=rng.poisson(YEARS * np.where(YOUNG, 1.2, 0.3)))
LATER = pl.DataFrame({"years": [0.0, None, -1.0, 0.5], "age": "young", "noise": 0.0})


def codes(model):
    return {finding.code for finding in model.findings}


@pytest.fixture(scope="module")
def rated(tmp_path_factory):
    path = tmp_path_factory.mktemp("rated") / "claims.glassfit"
    glassfit.fit(CLAIMS, "y", exposure="years", yardstick=True).save(path)
    return glassfit.load(path)


def test_an_exposure_brings_the_deviance_and_a_flat_rate_to_beat(rated):
    result, y = rated.result, CLAIMS["y"].to_numpy()
    assert (result["metric"], result["judged_by"]["distribution"]) == ("deviance", "poisson")
    flat = mean_tweedie_deviance(y, YEARS * y.sum() / YEARS.sum(), power=1)
    predicted = rated.predict(CLAIMS)["prediction"]
    scores = rated.evaluate(CLAIMS)
    assert scores["deviance"]["value"] == pytest.approx(
        mean_tweedie_deviance(y, predicted, power=1)
    )
    assert scores["d2"]["value"] == pytest.approx(1 - scores["deviance"]["value"] / flat)
    assert abs(result["baseline"]["d2"]["value"]) < 0.01
    assert result["yardstick"]["value"] == pytest.approx(result["leaderboard"][0]["value"], 0.08)
    assert [effect["column"] for effect in rated.explanation["effects"]] == ["age", "noise"]
    page = rated._repr_html_()
    assert "mean Poisson deviance" in page
    assert "one flat rate per" in page


@pytest.mark.parametrize("models", [None, "baseline"])
def test_counts_in_proportion_to_the_exposure_show_no_signal(models):
    table = POLICIES.with_columns(y=np.random.default_rng(1).poisson(5 * YEARS))
    model = glassfit.fit(table, "y", exposure="years", models=models)
    assert ("no_signal" in codes(model)) == (models is None)
    rates = model.predict(table)["prediction"].to_numpy() / YEARS
    assert rates == pytest.approx(table["y"].sum() / YEARS.sum(), rel=0.02)


def test_a_pure_premium_is_judged_by_its_deviance_unasked_and_its_factors_are_found():
    own, rows = np.random.default_rng(2), 20_000
    young, urban = own.random((2, rows)) < 0.5
    claims = own.poisson(0.02 * 2.0**young * 2.0**urban)
    table = pl.DataFrame({"young": young, "urban": urban, "noise": own.normal(size=rows)})
    table = table.with_columns(y=(claims * own.lognormal(7, 0.7, rows)).round())
    model = glassfit.fit(table, "y", models="baseline,linear,additive")
    assert model.result["judged_by"]["distribution"] == "tweedie"
    assert 1.25 < model.result["judged_by"]["power"] < 1.4  # claims of gamma shape 2.2 give 1.31
    assert "no_signal" not in codes(model)
    assert {effect["column"] for effect in model.explanation["effects"][:2]} == {"young", "urban"}
    assert model.predict(table, interval=0.9)["lower"].max() == 0


@pytest.mark.parametrize("options", [{"exposure": "years"}, {"family": "poisson"}])
def test_a_count_of_0_or_1_is_a_count_and_is_not_capped(options):
    model = glassfit.fit(CLAIMS.with_columns(pl.col("y").clip(0, 1)), "y", pairs=0, **options)
    assert (model.result["task"], model.explanation.get("high")) == ("regression", None)
    if "exposure" in options:
        one, ten = model.predict(LATER[:2].with_columns(years=pl.Series([1, 10])))["prediction"]
        assert 1 < ten == pytest.approx(10 * one)


def test_no_exposure_predicts_0_and_an_unknown_one_nothing(rated):
    with pytest.warns(GlassfitWarning, match="missing or negative in 2 rows"):
        added = rated.predict(LATER, interval=0.9, reasons=1, contributions=True)
    for name in ("prediction", "lower", "upper"):
        assert added[name][:3].to_list() == [0, None, None]
    assert added["caution"].to_list() == ["", "years is missing", "years is negative", ""]
    assert added["reason_1"][0].endswith(" to 0")
    assert added[1:3].select("reason_1", "^contribution_.*$").count().sum_horizontal().item() == 0
    scores = rated.evaluate(pl.concat([LATER.with_columns(y=pl.lit(1, pl.Int64))[:3], CLAIMS]))
    assert scores["deviance"] == rated.evaluate(CLAIMS)["deviance"]


def test_so_do_the_exports(rated, tmp_path):
    rated.export(sql=tmp_path / "m.sql", dialect="sqlite", table="later")
    rated.export(onnx=tmp_path / "m.onnx")
    with pytest.warns(GlassfitWarning):
        expected = pytest.approx(rated.predict(LATER)["prediction"].to_numpy(), 1e-9, 0, True)
    database = sqlite3.connect(":memory:")
    database.row_factory = sqlite3.Row
    database.execute("CREATE TABLE later (years REAL, age TEXT, noise REAL)")
    database.executemany("INSERT INTO later VALUES (?, ?, ?)", LATER.rows())
    rows = database.execute((tmp_path / "m.sql").read_text()).fetchall()
    database.close()
    assert np.array([row["prediction"] for row in rows], dtype=float) == expected
    graph = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    given = {one.name: LATER[one.name].to_numpy()[:, None] for one in graph.get_inputs()}
    assert graph.run(["prediction"], given)[0].ravel() == expected


def test_claims_without_an_exposure_are_told_of():
    table = pl.concat([LATER[:3].with_columns(y=pl.Series([2, 0, 3])), CLAIMS[:300]])
    model = glassfit.fit(table, "y", exposure="years", models="baseline")
    (told,) = (finding.message for finding in model.findings if finding.code == "no_exposure")
    assert "Left out 3 rows" in told
    assert '"y" is above zero in 2 of these, and comes to 5 there' in told


@pytest.mark.parametrize("family", ["linear", "lasso", "spline", "knn", "mlp", "additive"])
def test_any_family_can_be_judged_by_the_deviance(family):
    own = np.random.default_rng(3)
    x = own.normal(size=200)
    table = pl.DataFrame({"x": x, "y": own.gamma(4, np.exp(x))})
    model = glassfit.fit(table, "y", metric="deviance", models=family, folds=2)
    predicted, scores = model.predict(table)["prediction"], model.evaluate(table)
    assert scores["d2"]["value"] == pytest.approx(d2_tweedie_score(table["y"], predicted, power=2))
    tested = model.result["test"]["deviance"]
    assert tested["lower"] < tested["value"] < tested["upper"]
    assert tested["value"] < model.result["baseline"]["deviance"]["value"]
    scores = model.evaluate(table.with_columns(pl.col("y").floor()))
    assert "no_deviance" in [finding["code"] for finding in scores["findings"]]


def test_a_named_gaussian_family_compares_no_other():
    result = glassfit.fit(CLAIMS[:300], "y", family="gaussian").result
    assert [entry["name"] for entry in result["leaderboard"]] == ["additive"]
    assert result["test"]["deviance"]["value"] == pytest.approx(result["test"]["mse"]["value"])
    with pytest.raises(GlassfitError, match="cannot name linear"):
        glassfit.fit(CLAIMS, "y", family="gaussian", models="linear")


@pytest.mark.parametrize("claims", [3, 8, 25])
def test_a_few_claims_give_a_flat_rate_and_no_error(claims):
    own = np.random.default_rng(claims)
    cost = np.r_[own.lognormal(7, 1, claims), np.zeros(600 - claims)]
    table = pl.DataFrame({"years": own.uniform(0.1, 1, 600), "noise": own.normal(size=600)})
    model = glassfit.fit(table.with_columns(y=own.permutation(cost)), "y", exposure="years")
    rates = model.predict(table)["prediction"] / table["years"]
    assert rates.max() == pytest.approx(rates.min())
    assert "no_signal" in codes(model)
