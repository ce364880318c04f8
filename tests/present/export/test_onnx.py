from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import onnxruntime
import polars as pl
import pytest
from numpy.testing import assert_allclose

import glassfit
from glassfit.core.diagnostics import collect_warnings
from glassfit.model.links import Log, Logit, Softmax


def table(seed, stretch=1.0, cities=("Rome", "Oslo", "São Paulo")):
    rng = np.random.default_rng(seed)
    size, rooms = rng.lognormal(0, stretch, 240), rng.integers(1, 5 * stretch, 240)
    city, day = rng.choice(cities, 240), rng.uniform(0, 800 * stretch, 240)
    signal = (
        np.log(size) + rooms % 2 + (city == "Rome") + np.sin(day / 58) + rng.normal(0, 0.3, 240)
    )
    dates = [datetime(1969, 1, 1) + timedelta(seconds=int(d * 86400)) for d in day]
    return pl.DataFrame(
        {
            "size": pl.Series(size).scatter(range(8), None),
            "rooms": rooms,
            "prediction": pl.Series(city).scatter(range(5, 15), None),
            "day": pl.Series(dates).scatter(20, None),
            "plain": signal,
            "skewed": np.exp(signal),
            "two": (signal > 0.8).astype(int),
            "three": np.array(["low", "mid", "top"])[np.digitize(signal, [0, 1.5])],
        }
    )


def run(path, rows):
    session = onnxruntime.InferenceSession(path)
    rows = rows.with_columns(
        pl.col("day").dt.epoch("s").cast(float),
        pl.col("rooms").cast(float),
        pl.col("prediction").fill_null(""),
    )
    return session.run(
        None, {i.name: rows[i.name].to_numpy()[:, None] for i in session.get_inputs()}
    )


@pytest.mark.parametrize("family", ["linear", "polynomial", "spline", "mlp"])
@pytest.mark.parametrize("target", ["plain", "skewed", "two", "three"])
def test_onnxruntime_agrees_on_missing_unseen_and_distant_rows(tmp_path, family, target):
    features = ["size", "rooms", "prediction", "day"]
    model = glassfit.fit(table(0), target, features=features, models=[family], validation_size=0.3)
    model.export(tmp_path / "model.onnx")
    rows = table(1, stretch=1.5, cities=("Rome", "Lima", "São Paulo"))
    with collect_warnings():
        expected = model.predict(rows, prefix="our_")
    answers, *probabilities = run(tmp_path / "model.onnx", rows)
    if probabilities:
        assert list(answers[:, 0]) == list(expected["our_prediction"])
        assert_allclose(probabilities[0], expected.select("^our_probability.*$"), atol=1e-9)
    else:
        assert_allclose(answers[:, 0], expected["our_prediction"], rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize(
    "columns", [{"c": ["a", "b"] * 20}, {"c": [0.5, 2.5] * 20}], ids=["categories", "numbers"]
)
def test_a_table_of_one_kind_of_column_is_exported(tmp_path, columns):
    glassfit.fit(columns | {"y": [1.0, 3.0, 1.2, 3.2] * 10}, "y").export(tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    (answers,) = session.run(None, {"c": np.array(columns["c"][:2])[:, None]})
    assert_allclose(answers[:, 0], [1.1, 3.1])


def test_what_cannot_be_exported_is_refused_by_name(tmp_path):
    model = glassfit.fit(table(0), "plain", features=["size"], models=["knn"])
    with pytest.raises(glassfit.GlassfitError, match='"knn" model cannot be exported'):
        model.export(tmp_path / "model.onnx")
    assert list(tmp_path.iterdir()) == []


RELEASED = Path(__file__).parents[2] / "released" / "format-1"


@pytest.mark.parametrize(
    "name", [path.stem for path in sorted(RELEASED.glob("*.glassfit")) if "knn" not in path.stem]
)
def test_every_kind_of_term_and_link_is_printed(name, tmp_path):
    model = glassfit.load(RELEASED / f"{name}.glassfit")
    model.export(tmp_path / "model.onnx")
    rows = pl.read_parquet(RELEASED / "rows.parquet").with_columns(pl.col("open").cast(str))
    with collect_warnings():
        expected = model.predict(rows)
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    typed = rows.with_columns(pl.col("day").dt.epoch("s").cast(float), pl.col("city").fill_null(""))
    inputs = {i.name: typed[i.name].to_numpy()[:, None] for i in session.get_inputs()}
    wanted = expected.select("^probability_.*$" if "classes" in model.result else "prediction")
    assert_allclose(session.run(None, inputs)[-1], wanted, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("link", [Log(1.1), Logit(), Softmax(), None], ids=lambda x: x and x.name)
def test_curves_surfaces_words_and_the_calendar_are_printed(models, tmp_path, link):
    model, rows = models.awkward(link) if link else models.large()
    model.export(tmp_path / "model.onnx")
    worded = [c.name for c in model._fitted.schema.features if c.kind in ("category", "text")]
    typed = rows.with_columns(
        pl.col(pl.Datetime).dt.epoch("us") / 1e6, pl.col(worded).cast(pl.String).fill_null("")
    ).with_columns(pl.exclude(worded).cast(float))
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    answers, *chances = session.run(None, {c.name: c.to_numpy()[:, None] for c in typed})
    wanted = models.predicted(model, rows)
    found = dict(
        zip(wanted.columns, [answers[:, 0], *(chances[0].T if chances else [])], strict=True)
    )
    models.assert_predicts(found, model, rows)
