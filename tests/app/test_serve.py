import json
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glassfit
from glassfit.app.server import access_for
from glassfit.app.service import MOST_BYTES
from glassfit.core.diagnostics import collect_warnings

ROW = {"size": 50, "town": "Brig", "built": "2001-03-04", "share": "20%"}


@pytest.fixture(scope="module")
def model():
    random = np.random.default_rng(0)
    size, town = random.uniform(30, 90, 120).round(1), random.choice(["Brig", "Chur", "007"], 120)
    table = {
        "size": [-999, *size[1:]],
        "town": town,
        "built": [str(date(2000, 1, 1) + timedelta(int(n))) for n in random.integers(0, 900, 120)],
        "share": [f"{n}%" for n in random.integers(5, 60, 120)],
        "rent": 20 * size + 100 * (town == "Chur") + random.normal(0, 30, 120),
    }
    return glassfit.fit(table, "rent", models=["linear"], transform="none", missing=["-999"])


@pytest.fixture(scope="module")
def server(model, started, tmp_path_factory):
    path = tmp_path_factory.mktemp("serve") / "rent.glassfit"
    model.save(path)
    with started("serve", path, "--key", "a key") as running:
        yield running


def added(model, rows, **request):
    with collect_warnings():
        return model.predict(rows, **request).drop(*ROW).to_dicts()


@settings(max_examples=15)
@given(
    size=st.sampled_from([50, 61.5, 500, -999, None, "55", "n/a"]),
    town=st.sampled_from(["Chur", "007", 7, " brig", "Zug", None]),
    built=st.sampled_from(["2001-03-04", "2030-01-01", "4 March 2001", "2001-03-04 12:00", None]),
    share=st.sampled_from(["20%", 20, 0.2, None]),
)
def test_a_row_gets_what_predict_gives_it(model, size, town, built, share):
    rows = [{"size": size, "town": town, "built": built, "share": share}]
    assert model.scorer()(rows, 0.9) == added(model, rows, interval=0.9)


@pytest.mark.parametrize(
    ("query", "request_"), [("", {}), ("?interval=0.8&reasons=2", {"interval": 0.8, "reasons": 2})]
)
def test_it_answers_with_the_added_columns(server, model, query, request_):
    rows = [ROW, ROW | {"town": "Chur"}]
    sent = [row | {"prediction": "a key that the model does not read"} for row in rows]
    answer = server("POST", f"/predict{query}", json.dumps(sent))
    assert answer.json == added(model, rows, **request_)
    assert server("POST", "/predict", "[]").json == []


def test_clients_at_once_each_get_their_own_answer(server, model):
    rows = [ROW | {"size": size} for size in range(40, 60)]
    with ThreadPoolExecutor(20) as clients:
        answers = clients.map(lambda row: server("POST", "/predict", json.dumps([row])).json, rows)
    expected = [row["prediction"] for row in added(model, rows)]
    assert [answer["prediction"] for (answer,) in answers] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("bad", "column"),
    [
        (ROW | {"size": "big"}, "size"),
        (ROW | {"size": float("inf")}, "size"),
        (ROW | {"size": 10**400}, "size"),
        (ROW | {"town": ["Brig"]}, "town"),
        (ROW | {"built": "2001-02-30"}, "built"),
        ({"size": 50}, "town"),
        (3, None),
    ],
)
def test_a_bad_row_is_named_with_its_column(server, bad, column):
    for rows in ([bad], [ROW, bad, ROW]):
        answer, row = server("POST", "/predict", json.dumps(rows)), rows.index(bad) + 1
        assert (answer.status, answer.json["row"], answer.json["column"]) == (422, row, column)
        assert answer.json["detail"].startswith(f"Row {row} ")
        assert (column or "object") in answer.json["detail"]


@pytest.mark.parametrize(
    ("query", "body", "cause"),
    [
        ("", "[{", "not valid JSON"),
        ("", "[" * 5000, "not valid JSON"),
        ("", json.dumps(ROW), "a JSON list"),
        ("?interval=2", json.dumps([ROW]), "between 0 and 1"),
        ("?reasons=-1", json.dumps([ROW]), "reasons"),
    ],
    ids=lambda text: text[:12],
)
def test_a_bad_request_is_told_why(server, query, body, cause):
    answer = server("POST", f"/predict{query}", body)
    assert answer.status == 422
    assert cause in answer.json["detail"]


def test_a_long_body_is_refused_whether_or_not_it_says_so(server):
    assert server("POST", "/predict", **{"Content-Length": str(MOST_BYTES + 1)}).status == 413
    chunks = iter([b" " * MOST_BYTES, b"[]"])
    assert server("POST", "/predict", chunks).status == 413


def test_the_description_has_the_models_columns_and_its_example_works(server):
    schemas = server("GET", "/openapi.json").json["components"]["schemas"]
    assert schemas["Row"]["required"] == list(ROW)
    assert set(schemas["Row"]["properties"]["town"]["examples"]) == {"Brig", "Chur", "007"}
    (answer,) = server("POST", "/predict", json.dumps(schemas["Row"]["examples"])).json
    assert list(answer) == schemas["Prediction"]["required"] == ["prediction", "caution"]


def test_the_typical_row_is_read_back_whatever_its_columns_mean():
    n = np.arange(21)
    table = {
        "wait": [f"{k}h 30m" for k in n],
        "share": [f"{k / 10}%" for k in n * 5 % 21],
        "y": n + n * 5 % 21 + n * 8 % 21,
    }
    scorer = glassfit.regress(table, "y ~ wait + share").scorer()
    assert scorer.typical == {"wait": "10:00:00", "share": "1%"}
    assert scorer([scorer.typical]) == scorer([{"wait": "10h 0m", "share": "1.0%"}])
    assert scorer([{"wait": "10:30:00", "share": "1%"}]) == [
        {"prediction": pytest.approx(30), "caution": ""}
    ]


def test_all_but_health_needs_the_key(server):
    assert server("POST", "/predict", "[]", Authorization="Bearer other").status == 401
    assert server("GET", "/openapi.json", Authorization="").status == 401
    assert server("GET", "/health", Authorization="").json == {"status": "ok"}


def test_only_loopback_goes_without_a_key():
    assert access_for("127.0.0.1", 8000, None).token is None
    assert len(access_for("0.0.0.0", 8000, None).token) >= 32
    assert len(access_for("0.0.0.0", 8000, "").token) >= 32


def test_a_port_in_use_is_named(cli, model):
    model.save("rent.glassfit")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        run = cli("serve", "rent.glassfit", "--port", port := taken.getsockname()[1])
    assert (run.code, run.out) == (2, "")
    assert f"port {port}" in run.err


def test_ctrl_c_in_mid_request_gives_one_message(model, started, tmp_path, capfd):
    model.save(tmp_path / "rent.glassfit")
    with started("serve", tmp_path / "rent.glassfit") as running:
        stalled = running.connection()
        stalled.request("POST", "/predict", b"[", {"Content-Length": "100"})
        assert running("GET", "/health").status == 200
    stalled.close()
    _, *told = capfd.readouterr().err.splitlines()
    assert len(told) == 1
    assert "Cancel 1 running task" in told[0]
