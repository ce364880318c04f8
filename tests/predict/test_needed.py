"""A later table needs only the columns that the model uses."""

import sqlite3

import numpy as np
import openpyxl
import polars as pl
import pytest
from numpy.testing import assert_allclose

import glassfit


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    idle, x, noise = rng.normal(size=(3, 400))
    day = np.datetime64("2020-01-01") + rng.integers(300, size=400)
    shop = rng.choice(["a", "b"], 400)
    y = 3 * x + noise * np.exp(idle / 2)
    return pl.DataFrame({"idle": idle, "day": day, "shop": shop, "x": x, "y": y})


@pytest.fixture(scope="module")
def model(table):
    model = glassfit.fit(table, "y", models="additive")
    assert model._fitted.unneeded == ["idle", "day", "shop"]
    return model


def test_predict_evaluate_and_serve(model, table):
    whole, narrow = (model.predict(rows, reasons=1) for rows in (table, table["x", "y"]))
    assert narrow[:, 2:].equals(whole[:, table.width :])
    for by in ({}, {"by": "x"}):
        assert model.evaluate(table["x", "y"], **by)["rmse"] == model.evaluate(table)["rmse"]
    scorer = model.scorer()
    assert scorer.typical == pytest.approx({"idle": 0, "x": 0}, abs=0.15)  # the first for intervals
    expected = [{"prediction": pytest.approx(whole["prediction"][0]), "caution": ""}]
    assert scorer([{"x": table["x"][0]}]) == expected
    assert scorer([{"x": table["x"][0], "shop": "a"}]) == expected
    with pytest.raises(glassfit.GlassfitError, match='no column "x"'):
        model.predict(table.drop("x"))


def test_set_and_an_interval_that_lacks_a_column_which_shapes_it(model, cli):
    model.save("m.glassfit")
    assert "idle" not in cli("predict", "m.glassfit", "--set", "x=1").err
    assert 'lacks "idle"' in cli("predict", "m.glassfit", "--set", "x=1", "--interval", 0.9).err


def test_every_export(model, table, tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    expected = model.predict(table[:3])["prediction"]
    model.export(sql=tmp_path / "m.sql")
    with sqlite3.connect(":memory:") as database:
        database.execute("CREATE TABLE data (x REAL)")
        database.executemany("INSERT INTO data VALUES (?)", table[:3].select("x").rows())
        found = database.execute((tmp_path / "m.sql").read_text("utf-8")).fetchall()
    database.close()
    assert_allclose([row[-1] for row in found], expected)

    model.export(excel=tmp_path / "m.xlsx", rows=table[:3].select("x"))
    header, *rows = openpyxl.load_workbook(tmp_path / "m.xlsx", data_only=True)["Predict"].values
    assert header[:2] == ("x", "prediction")
    assert_allclose([row[1] for row in rows], expected)

    model.export(onnx=tmp_path / "m.onnx")
    session, x = runtime.InferenceSession(tmp_path / "m.onnx"), table[:3].select("x").to_numpy()
    spare = {"idle": x, "shop": np.array([["a"]] * 3, dtype=object)}
    for inputs in ({"x": x}, {"x": x} | spare):
        assert_allclose(session.run(None, inputs)[0][:, 0], expected)
