import html
import time
from contextlib import suppress
from urllib.parse import quote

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
