"""What a verdict claims, which doubts go with a model, and which rows get a caution."""

from datetime import date, datetime, timedelta

import numpy as np
import openpyxl
import polars as pl
import pytest

import glassfit
from glassfit.core.diagnostics import collect_warnings

A, B, NOISE = np.random.default_rng(0).normal(size=(3, 300))
Y = 2 * A + B + NOISE
DAYS = [date(2020, 1, 6) + timedelta(i) for i in range(900)]


def fit(table, models="linear", **options):
    return glassfit.fit(table, "y", models=models, **options)


def caution(model, **row):
    """As `predict` gives it, and as a server does."""
    with collect_warnings():
        text = model.predict({name: [value] for name, value in row.items()})["caution"].item()
    assert model.scorer()([row])[0]["caution"] == text
    return text


LEAKING = {"a": A, "b": B, "billed": 1.2 * Y, "y": Y}


def test_the_score_without_a_leak_is_that_of_a_fit_without_it():
    model, honest = fit(LEAKING, "linear,spline"), fit(LEAKING, "linear,spline", drop="billed")
    assert model.result["without_leak"]["rmse"] == honest.result["test"]["rmse"]
    miss = honest.result["test"]["mae"]["value"]
    assert f'Without "billed", its average miss is {miss:.3g}.' in " ".join(model.summary().split())


def test_a_leak_goes_with_the_model(reopened):
    model = glassfit.Model(reopened(fit(LEAKING)._fitted))
    with pytest.warns(glassfit.GlassfitWarning, match='"billed" gives "y" away'):
        model.predict(LEAKING)


def test_a_leak_goes_into_every_export(tmp_path):
    model, told = fit(LEAKING), b"are too good to be true"
    for kind, name in {"sql": "m.sql", "onnx": "m.onnx", "excel": "m.xlsx"}.items():
        model.export(**{kind: tmp_path / name})
    assert told in (tmp_path / "m.sql").read_bytes()
    assert told in (tmp_path / "m.onnx").read_bytes()
    calculator = openpyxl.load_workbook(tmp_path / "m.xlsx")["Calculator"]
    assert told.decode() in calculator["A3"].value


def test_a_server_tells_of_a_leak():
    testclient = pytest.importorskip("fastapi.testclient")
    from glassfit.app.service import service

    client = testclient.TestClient(service(fit(LEAKING)))
    answer = client.post("/predict", json=[{"a": 0, "b": 0, "billed": 0}])
    assert answer.headers["Glassfit-Doubts"] == "leak"
    assert '"billed" gives "y" away' in client.get("/openapi.json").json()["info"]["description"]


def test_a_verdict_claims_what_was_tested_and_asks_about_a_dominant_column():
    said = " ".join(fit({"a": A, "b": B, "y": Y}).summary().split())
    assert "trust" not in said
    assert "clearly beat a plain guess on rows it had not seen" in said
    assert 'It leans mostly on "a": is that known before "y" is?' in said


@pytest.mark.parametrize("drifts", [False, True])
def test_rows_in_order_of_time_get_a_score_on_later_rows(drifts):
    y = Y + drifts * 9 * np.sin(np.arange(300) / 70)
    model = fit({"day": DAYS[:300], "a": A, "b": B, "y": y}, "spline", transform="none")
    later, shuffled = (model.result[test]["rmse"]["value"] for test in ("later_rows", "test"))
    assert (later > 1.1 * shuffled) == ("times that it learned from" in model.summary())
    assert later > 1.1 * shuffled or not drifts


@pytest.mark.parametrize("family", ["linear", "additive"])
@pytest.mark.parametrize(
    ("times", "usual", "unseen", "text"),
    [
        ([d for d in DAYS if d.weekday() < 5], "2020-03-04", "2020-03-08", "on a Sunday"),
        ([d for d in DAYS if 4 < d.month < 10], "2021-06-02", "2021-01-13", "in January"),
        (
            [datetime(2020, 1, 1 + i // 10, 8 + i % 10) for i in range(300)],
            "2020-01-09 12:30",
            "2020-01-09 03:30",
            "in the hour from 03:00",
        ),
    ],
    ids=["weekday", "month", "hour"],
)
def test_a_time_of_a_kind_that_training_lacked_gets_a_caution(family, times, usual, unseen, text):
    model = fit({"t": times[:300], "y": np.arange(300) / 30 + NOISE}, family)
    assert caution(model, t=usual) == ""
    assert caution(model, t=unseen) == f"t is {text}, which training did not have"


def test_a_number_in_a_wide_gap_gets_a_caution():
    model = fit({"x": A + 30 * (B > 0), "y": A + 30 * (B > 0) + NOISE})
    assert [bool(caution(model, x=x)) for x in (0, 3.5, 15, 30)] == [False, False, True, False]


@pytest.mark.parametrize("family", ["linear", "additive"])
def test_a_blank_gets_a_caution_only_where_it_is_unusual(family):
    pool = pl.Series(np.where(B > 0, "big", "small")).scatter(range(280), None)
    model = fit({"a": A, "b": pl.Series(B).scatter(range(200), None), "pool": pool, "y": Y}, family)
    assert caution(model, a=0, b=None, pool=None) == ""
    assert caution(model, a=None, b=None, pool=None) == "a is missing"
