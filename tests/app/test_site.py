import html
import io
import re
import sqlite3
import time
from contextlib import closing, suppress
from urllib.parse import quote, urlencode

import numpy as np
import openpyxl
import polars as pl
import psutil
import pytest

from glassfit.app.site.desk import MOST_UPLOAD_BYTES

TABLE = "x,y\n1,2\n2,4\n3,7\n4,8\n5,11\n"


def uploaded(app, name="t.csv"):
    return app("POST", f"/tables?name={quote(name)}", TABLE).headers["Location"]


def running(app):
    """The run's path, and its process."""
    before = set(psutil.Process(app.process.pid).children())
    path = app("POST", f"{uploaded(app)}/run", "command=fit&fit.target=y").headers["Location"]
    (worker,) = set(psutil.Process(app.process.pid).children()) - before
    return path, worker


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer other"}, 401),
        ({"Host": "example.test"}, 403),
        ({"Origin": "http://example.test"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_a_request_needs_the_token_the_host_and_the_origin(app, headers, status):
    assert app("GET", "/", **headers).status == status


def test_the_printed_address_leaves_a_cookie_that_scripts_and_other_sites_cannot_use(app):
    cookie = app("GET", f"/?token={app.token}", Authorization="").headers["Set-Cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=strict" in cookie
    assert app("GET", "/", Authorization="", Cookie=cookie.partition(";")[0]).status == 200


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("../../up.csv", "up.csv"),
        ("C:\\data\\down.csv", "down.csv"),
        ("..", "table"),
        ("-", "table"),
        ("<b>*\n.csv", "_b___.csv"),
        ("é" * 300 + ".csv", "é" * 73 + ".csv"),
    ],
    ids=range(6),
)
def test_a_files_name_is_no_path(app, folder, given, kept):
    path = uploaded(app, given)
    assert (folder / path[1:] / "file" / kept).read_text() == TABLE
    assert f"<h1>{kept}</h1>" in app("GET", path).text


def test_only_what_is_listed_can_be_fetched(app):
    path, _ = running(app)
    app("POST", f"{path}/cancel")
    for other in ("/runs/..", "/tables/%2E%2E", f"{path}/files/request.json", f"{path}/report"):
        assert app("GET", other).status == 404


def test_a_file_that_is_refused_leaves_nothing(app, folder):
    before = set(folder.glob("tables/*"))
    large = app("POST", "/tables?name=t.csv", **{"Content-Length": str(MOST_UPLOAD_BYTES + 1)})
    assert (large.status, "500 MB" in large.json["detail"]) == (413, True)
    empty = app("POST", "/tables?name=t.csv", "")
    assert (empty.status, empty.json["detail"][:6]) == (422, "t.csv ")
    assert set(folder.glob("tables/*")) == before


def test_a_blank_field_is_refused_before_a_run_starts(app):
    answer = app("POST", f"{uploaded(app)}/run", "command=regress&regress.formula=+")
    assert (answer.status, answer.json["detail"]) == (422, 'Fill in "Formula".')


def test_advice_names_the_controls_of_the_page(app):
    titled = app("POST", "/tables?name=t.csv", f"Sales\n\n{TABLE}").headers["Location"]
    assert '"Header row" picks another header' in html.unescape(app("GET", titled).text)
    refused = app("POST", titled, "header_row=99")
    assert refused.json["detail"].startswith('"Header row" is 99')


def test_cancel_answers_only_when_the_process_is_gone(app):
    path, worker = running(app)
    assert "data-running" in app("GET", path).text
    app("POST", f"{path}/cancel")
    assert not worker.is_running()
    assert "You cancelled" in app("GET", path).text


def test_a_crash_is_reported_and_the_app_goes_on(app):
    path, worker = running(app)
    worker.kill()
    while "data-running" in (page := app("GET", path).text):
        time.sleep(0.05)
    assert "stopped unexpectedly" in page


def test_work_ends_with_the_app_and_runs_are_there_after_a_restart(app, started, folder):
    with started("app", "--no-browser", "--folder", folder) as earlier:
        path, worker = running(earlier)
    with suppress(psutil.NoSuchProcess):
        while worker.status() != psutil.STATUS_ZOMBIE:  # which is ended, but not yet collected
            time.sleep(0.05)
    assert path in app("GET", "/").text
    assert "has not finished" in app("GET", path).text


def finished(app, path):
    while "data-running" in (page := app("GET", path).text):
        time.sleep(0.05)
    return html.unescape(page)


def started_run(app, table, form):
    return app("POST", f"{table}/run", urlencode(form)).headers["Location"]


def test_a_run_goes_on_when_its_table_is_deleted_and_keeps_no_copy(app, folder):
    table = uploaded(app)
    path = started_run(app, table, {"command": "regress", "regress.formula": "y ~ x"})
    app("POST", f"{table}/delete")
    assert "Try a case" in finished(app, path)
    while (folder / path[1:] / "file").exists():
        time.sleep(0.05)


def test_back_to_the_table_has_the_settings_of_that_run(app):
    table = uploaded(app)
    path = started_run(app, table, {"command": "regress", "regress.formula": "y ~ log(x)"})
    app("POST", f"{path}/cancel")
    app("POST", table, urlencode({"command": "regress", "regress.formula": "x ~ y"}))
    (link,) = re.findall(r'href="([^"]*)">Back to the table', app("GET", path).text)
    assert 'value="y ~ log(x)"' in app("GET", link).text
    assert 'value="x ~ y"' in app("GET", table).text


def test_a_kind_of_model_that_cannot_suit_is_refused_before_a_run_starts(app):
    answer = app("POST", f"{uploaded(app)}/run", "fit.target=y&fit.models=perceptron")
    assert "not for regression" in answer.json["detail"]
    assert [one["control"] for one in answer.json["remedies"]] == ["fit.models"]


def test_a_database_opens_on_a_table_and_offers_the_others(app, tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "shop.db")) as database:
        database.executescript(
            "CREATE TABLE empty (a); CREATE TABLE sales (x, y); CREATE TABLE staff (age);"
            "INSERT INTO sales VALUES (1, 2), (2, 5), (3, 6); INSERT INTO staff VALUES (30), (41)"
        )
    table = app("POST", "/tables?name=shop.db", path.read_bytes()).headers["Location"]
    page = app("GET", table).text
    assert "3 rows and 2 columns" in page
    assert ">staff</button>" in page
    assert "2 rows and 1 column" in app("POST", table, "query=SELECT * FROM staff").text


@pytest.fixture(scope="module")
def rivals(app):
    """Neighbours know their own rows by heart, but a line predicts new ones better."""
    table = app("POST", "/tables?name=line.csv", line(0)).headers["Location"]
    runs = [
        started_run(app, table, {"fit.target": "y", "fit.models": m}) for m in ("knn", "linear")
    ]
    for run, name in zip(runs, ("Nearest", "Line"), strict=True):
        finished(app, run)
        app("POST", f"{run}/name", f"name={name}")
    return [run.rpartition("/")[2] for run in runs]


def line(seed):
    x = np.random.default_rng(seed).normal(size=(7, 150))
    frame = pl.DataFrame(x[:6].T).with_columns(shop=np.resize(["a", "b"], 150))
    return frame.with_columns(y=x[:6].sum(axis=0) + 0.3 * x[6]).write_csv()


def test_compare_judges_by_rows_that_were_held_out_or_are_new(app, rivals):
    address = f"/compare?run={rivals[0]}&run={rivals[1]}"
    page = app("GET", address).text
    assert "Keep “Line”." in page
    assert "150 rows of line.csv, as predicted while they were held out" in page
    assert "Kind of model" in page
    assert "Seconds to search" not in page
    assert "is better than" in app("GET", address.replace("?", "/report?")).text
    sent = app("POST", f"/compare/{'/'.join(rivals)}?name=later.csv", line(1))
    assert sent.headers["Location"] == address
    assert "Judged on the rows of later.csv" in app("GET", address).text


def test_a_model_is_checked_by_segments(app, rivals):
    path = f"/runs/{rivals[1]}"
    app("POST", f"{path}/checks?name=later.csv", line(2))
    (check,) = re.findall(r'data-keep="([^"]+)"', app("GET", f"{path}/check").text)
    before = app("GET", f"{check}/report").text
    assert app("POST", check, "by:shop=on").status == 200
    assert app("GET", f"{check}/report").text.count("shop") > before.count("shop")
    assert 'name="by:shop" checked' in app("GET", f"{path}/check").text


def test_a_model_is_refitted_like_a_run_and_tested_on_an_added_file(app, rivals, folder):
    table = app("POST", "/tables?name=next.csv", line(3)).headers["Location"]
    test = app("POST", f"{table}/beside?name=next.csv", line(4)).json
    like = f"run-{rivals[1]}.glassfit"
    assert f'<option value="{like}">Line (' in app("GET", table).text
    path = started_run(app, table, {"fit.target": "y", "fit.like": like, "fit.test": test})
    assert f"--like {like}" in finished(app, path)
    assert f"--test {test}" in (folder / path[1:] / "report.html").read_text()


def test_a_banded_model_gives_a_scorecard_points_and_adverse_reasons(app, examples):
    loans = pl.read_csv(examples / "loans.csv").head(600).write_csv()
    table = app("POST", "/tables?name=loans.csv", loans).headers["Location"]
    path = started_run(app, table, {"fit.target": "default", "fit.bins": 4, "fit.max_terms": 2})
    assert "Points to double the odds" in finished(app, path)
    model = io.BytesIO(app("GET", f"{path}/scorecard?base_points=500").body)
    assert {"characteristic", "band", "points"} <= set(
        next(openpyxl.load_workbook(model).active.values)
    )

    def predicted(query):
        page = app("POST", f"{path}/predictions?name=new.csv&{query}", loans).text
        return pl.read_csv(app("GET", re.findall(r'href="([^"]+)"', page)[0]).body)

    usual = predicted("points=on&adverse=on")
    assert usual["reason_1"].drop_nulls().str.contains("raises").all()
    app("POST", f"{path}/scale", "base_points=500")
    assert (usual["points"] - predicted("points=on")["points"] - 100).abs().max() <= 2


@pytest.mark.parametrize(
    ("form", "shown"),
    [
        (
            {"command": "quantiles", "quantiles.target": "y", "quantiles.quantiles": "0.1, 0.9"},
            "90% stay under",
        ),
        ({"command": "event", "event.target": "y", "event.event": "ended"}, "Risk by 2"),
    ],
    ids=["quantiles", "event"],
)
def test_the_other_tasks_answer_a_case_and_take_an_edit(app, form, shown):
    random = np.random.default_rng(0)
    x = random.uniform(0, 3, 300).round(2)
    rows = {"x": x, "ended": (random.random(300) < 0.8) * 1, "y": random.exponential(np.exp(x))}
    table = app("POST", "/tables?name=t.csv", pl.DataFrame(rows).write_csv()).headers["Location"]
    finished(app, path := started_run(app, table, form))
    assert shown in app("POST", f"{path}/case", "cell:x=1" + "&at=2" * ("Risk" in shown)).text
    edited = app("POST", f"{path}/edit", "term=x&action=flat_above&place=2")
    assert 'Make "x" flat above 2' in html.unescape(edited.text)
