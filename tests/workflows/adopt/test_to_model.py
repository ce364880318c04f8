import pickle
import re
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta

import numpy as np
import onnxruntime
import openpyxl
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError

import glassfit
from glassfit import AdditiveClassifier, AdditiveRegressor
from glassfit.core.diagnostics import GlassfitError, GlassfitWarning

random, N = np.random.default_rng(0), 500
X = pl.DataFrame(
    {
        "age": np.where(random.random(N) < 0.1, np.nan, random.uniform(18, 80, N)),
        "years": random.uniform(0.2, 1, N),
        "member": random.random(N) < 0.4,
        "plan": random.choice(["basic", "Plus", "NA"], N),
        "day": [datetime(2020, 1, 1) + timedelta(days=int(d)) for d in random.integers(0, 300, N)],
        "email": [f"quigley{i // 4}@example.com" for i in range(N)],
        "note": [f"Ask Zebulon{i} about it" if i % 3 else "the box was late" for i in range(N)],
    }
)
SCORE = X.select(
    (pl.col("age").fill_nan(30) / 12).sin()
    + pl.col("member")
    + (pl.col("plan") == "NA")
    + pl.col("day").dt.ordinal_day() / 200
    + pl.col("note").str.contains("late")
).to_series().to_numpy() + random.normal(0, 0.3, N)
CASES = {
    "amount": (AdditiveRegressor(), SCORE),
    "count": (AdditiveRegressor(exposure="years"), random.poisson(X["years"] * np.exp(SCORE / 2))),
    "two classes": (AdditiveClassifier(), SCORE > 1.5),
    "three classes": (AdditiveClassifier(pairs=0), np.digitize(SCORE, [1, 2]) * 5),
}


@pytest.fixture(scope="module", params=CASES)
def fitted(request):
    estimator, y = CASES[request.param]
    y = pl.Series("outcome", y)
    return estimator.fit(X, y), y


def expected(estimator, rows):
    return getattr(estimator, "predict_proba", estimator.predict)(rows).reshape(len(rows), -1)


def numbers(predicted):
    chances = predicted.select("^probability_.*$")
    return (chances if chances.width else predicted.select("prediction")).to_numpy()


@pytest.mark.parametrize("way", ["fitted", "pickled", "saved"])
def test_it_predicts_as_the_estimator_does_and_says_why(fitted, way, tmp_path):
    estimator, y = fitted
    if way == "pickled":
        estimator = pickle.loads(pickle.dumps(estimator))
    elif way == "saved":
        glassfit.save(estimator, tmp_path / "estimator.glassfit")
        estimator = glassfit.load(tmp_path / "estimator.glassfit")
    estimator.to_model().save(tmp_path / "model.glassfit")
    model = glassfit.load(tmp_path / "model.glassfit")
    predicted = model.predict(X, reasons=2)
    assert_allclose(numbers(predicted), expected(estimator, X), rtol=1e-12)
    assert predicted["reason_1"].str.contains("age|years|member|plan|day|note").mean() > 0.9
    assert (model.result["target"], model.result["rows"]) == ("outcome", N)
    assert "age" in model.predict(X.head(1).with_columns(age=500))["caution"].item()
    assert model.evaluate(X.with_columns(y))["rows"] == N
    assert "not been tested" in model.page().framed()


def test_it_claims_no_test_and_no_interval(fitted, cli, tmp_path):
    estimator, y = fitted
    model = estimator.to_model()
    assert (model.result["test"], model.result["leaderboard"]) == (None, [])
    model.report("report.html")
    model.save("model.glassfit")
    X.with_columns(y).write_parquet("rows.parquet")
    explained = cli("explain", "model.glassfit")
    scored = cli("evaluate", "model.glassfit", "rows.parquet", "--report", "scores.html")
    assert (explained.code, scored.code) == (0, 0)
    for text in (repr(model), explained.out, (tmp_path / "report.html").read_text()):
        assert "not been tested" in " ".join(text.split())
        assert not re.search("had not seen|[Aa]ssessed on|chosen|shuffled|plain guess", text)
    assert "at fit" not in scored.out
    assert cli("evaluate", "model.glassfit", "rows.parquet", "--json").json["at_fit"] is None
    with pytest.raises(GlassfitError, match="interval"):
        model.predict(X, interval=0.9)
    with pytest.raises(GlassfitError, match="interval"):
        model.scorer()([X.row(1, named=True)], interval=0.9)


def test_every_export_agrees_and_no_file_tells_of_a_person(fitted, tmp_path):
    estimator, _ = fitted
    model, rows = estimator.to_model(), X.head(20).fill_nan(None)
    for option, suffix in {"onnx": "onnx", "sql": "sql", "excel": "xlsx"}.items():
        model.export(**{option: tmp_path / f"m.{suffix}"})
    model.save(tmp_path / "m.glassfit")
    model.report(tmp_path / "m.html")
    glassfit.save(estimator, tmp_path / "estimator.glassfit")
    sheets = openpyxl.load_workbook(tmp_path / "m.xlsx")
    cells = str([list(sheet.values) for sheet in sheets])
    assert "not been tested" in cells
    for held in (
        *(p.read_bytes() for p in tmp_path.iterdir()),
        pickle.dumps(estimator),
        cells.encode(),
    ):
        assert not re.search(rb"(?i)quigley|zebulon", held)
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE data ({', '.join(X.columns)})")
        typed = rows.with_columns(pl.col("day").cast(pl.String)).rows()
        database.executemany(f"INSERT INTO data VALUES ({', '.join('?' * X.width)})", typed)
        found = pl.read_database((tmp_path / "m.sql").read_text(), database)
    assert_allclose(numbers(found), expected(estimator, rows), rtol=1e-9)
    assert onnxruntime.InferenceSession(tmp_path / "m.onnx").get_inputs()


def test_arrays_and_pandas_frames_are_read_as_the_estimator_reads_them():
    array = X.select("years", "age").to_numpy()
    estimator = AdditiveRegressor().fit(array, SCORE)
    for rows in (array, pl.DataFrame(array).to_pandas().set_axis([0, 1], axis=1)):
        assert_allclose(estimator.to_model().predict(rows)["prediction"], estimator.predict(array))
    frame = X.drop("email", "note").to_pandas().astype({"member": "category"})
    frame["day"] = frame["day"].dt.tz_localize("Asia/Tokyo")
    estimator = AdditiveRegressor().fit(frame, SCORE)
    assert_allclose(estimator.to_model().predict(frame)["prediction"], estimator.predict(frame))


def test_contributions_are_measured_from_the_training_rows():
    model = AdditiveRegressor().fit(X, SCORE).to_model()
    parts = model.predict(X, contributions=True).select("^contribution_.*$")[:, 1:]
    assert parts.width >= 5
    assert np.abs(parts.mean().to_numpy()).max() < 1e-9


def test_a_fit_that_a_model_could_not_repeat_is_refused():
    spaced = pl.DataFrame({"plan": ["a", " a", "", None] * 50})
    with pytest.raises(GlassfitError, match='"plan" from a blank or another spelling'):
        AdditiveRegressor().fit(spaced, [1, 2, 3, 4] * 50).to_model()
    waits = pl.DataFrame({"wait": [timedelta(days=i) for i in range(50)]})
    with pytest.raises(GlassfitError, match='durations in "wait"'):
        AdditiveRegressor().fit(waits, np.arange(50)).to_model()
    with pytest.raises(NotFittedError):
        AdditiveRegressor().to_model()


def test_a_term_that_lists_people_is_told_of():
    emails = pl.DataFrame({"email": [f"p{i // 6}@example.com" for i in range(600)]})
    estimator = AdditiveRegressor().fit(emails, np.arange(600) // 6 + random.normal(size=600))
    with pytest.warns(GlassfitWarning, match='values of "email"'):
        estimator.to_model()


def test_a_value_that_only_one_person_has_is_told_of():
    who = np.arange(600) // 10
    rows = pl.DataFrame(
        {"patient_id": who, "illness": np.where(who == 7, "kuru", np.where(who % 2, "flu", "cold"))}
    )
    estimator = AdditiveRegressor().fit(rows, 9 * (who == 7) + who % 2 + random.normal(size=600))
    with pytest.warns(GlassfitWarning, match='1 of the words or values of "illness"'):
        estimator.to_model()


def test_an_index_is_explained_and_drawn_with_or_without_the_rows():
    rows = pl.DataFrame(random.normal(size=(1500, 3)), schema=["a", "b", "c"])
    y = np.sin(rows.to_numpy() @ [1, -1, 0.5]) + random.normal(0, 0.05, 1500)
    estimator = AdditiveRegressor().fit(rows, y)
    own, later = estimator.to_model(), pickle.loads(pickle.dumps(estimator)).to_model()
    largest = own.explanation["terms"][0]
    assert largest["kind"] == "index"
    assert later.explanation["terms"][0]["importance"] == pytest.approx(largest["importance"], 0.02)
    first, second = (m.predict(rows, contributions=True, reasons=1) for m in (own, later))
    assert_allclose(first["prediction"], estimator.predict(rows))
    assert_allclose(*(p.select("^contribution_.*$") for p in (first, second)), atol=0.01)
    for title in estimator.terms_:
        ax = own.plot(title, Figure().subplots())
        assert (ax.get_title(), ax.has_data()) == (title, True)


def test_a_model_without_terms():
    estimator = AdditiveRegressor().fit(X.select("years"), np.full(N, 3.0))
    for one in (estimator, pickle.loads(pickle.dumps(estimator))):
        assert one.to_model().predict({"years": 0.5})["prediction"].item() == pytest.approx(3)
        assert "not been tested" in one.to_model().page().framed()


def test_an_edit_keeps_the_exposure_and_the_distribution():
    rows = X.select("years", "member", "plan")
    rate = rows.select(5 + 5 * pl.col("member") + 5 * (pl.col("plan") == "Plus")).to_series()
    y = pl.Series("claims", random.poisson(rate * rows["years"]))
    model = AdditiveRegressor(exposure="years").fit(rows, y).to_model()
    edited = model.edit(rows.with_columns(y), why="not allowed", drop="member")
    year, half = edited.predict({"years": [1, 0.5], "plan": "basic"})["prediction"]
    assert year == pytest.approx(2 * half)
    assert edited.result["judged_by"]["distribution"] == "poisson"


def test_the_positive_class_is_the_one_that_fit_takes_and_a_direction_is_kept():
    rows = X.select("years", "plan")
    chance = 0.6 - 0.5 * rows["years"].to_numpy()
    y = pl.Series("outcome", np.where(np.random.default_rng(1).random(N) < chance, "ill", "well"))
    model = AdditiveClassifier(increasing=["years"]).fit(rows, y).to_model()
    assert model.result["positive"] == "ill"
    edited = model.edit(rows.with_columns(y), why="a check", flat_above="years=0.95")
    for one in (model, edited):
        short, long = one.predict({"years": [0.3, 0.9], "plan": "basic"})["probability_ill"]
        assert short > long + 0.1
    assert "--decreasing years" in model._fitted.report.command
    drawn = model.plot("years", Figure().subplots())
    assert drawn.get_ylabel() == 'factor on the odds that outcome is "ill"'
