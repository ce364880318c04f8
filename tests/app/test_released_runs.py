"""The app opens the tables and runs that a release kept, and their models can still be used."""

import json
import shutil
from html import unescape
from pathlib import Path

import pytest

STORE = Path(__file__).parents[1] / "released" / "format-2" / "app"
RUNS = sorted(path.parent for path in STORE.glob("runs/*/outcome.json"))
WITH_MODELS = [run for run in RUNS if (run / "model.glassfit").exists()]


def outcome(run):
    return json.loads((run / "outcome.json").read_bytes())


@pytest.fixture(scope="module")
def reopened_app(started, tmp_path_factory):
    folder = shutil.copytree(STORE, tmp_path_factory.mktemp("released") / "app")
    with started("app", "--no-browser", "--folder", folder) as running:
        yield running


def test_the_table_and_every_run_are_listed_and_open(reopened_app):
    (table,) = STORE.glob("tables/*")
    home = reopened_app("GET", "/").text
    assert len(RUNS) == 7
    assert all(entry.name in home for entry in (table, *RUNS))
    assert "flats.csv" in reopened_app("GET", f"/tables/{table.name}").text
    for run in RUNS:
        page, ended = reopened_app("GET", f"/runs/{run.name}"), outcome(run)
        assert page.status == 200
        assert ended.get("title", ended["lead"]) in unescape(page.text)


def test_every_file_of_a_run_comes_back_as_it_was_kept(reopened_app):
    kept = [
        p for name in ("*.html", "*.glassfit", "rows.csv") for p in STORE.glob(f"runs/*/{name}")
    ]
    assert len(kept) == 12
    for path in kept:
        answer = reopened_app("GET", f"/runs/{path.parent.name}/files/{path.name}")
        assert answer.body == path.read_bytes()
    (path,) = STORE.glob("runs/*/predictions/*/predictions.csv")
    assert (
        reopened_app("GET", f"/{path.parent.relative_to(STORE).as_posix()}").body
        == path.read_bytes()
    )


@pytest.mark.parametrize("run", WITH_MODELS, ids=lambda run: run.name)
def test_a_kept_model_answers_a_case_and_is_exported(reopened_app, run):
    case = reopened_app("POST", f"/runs/{run.name}/case", "cell:size=50&cell:city=Rome")
    assert case.status == 200
    assert "SELECT" in reopened_app("GET", f"/runs/{run.name}/export?to=sqlite").text


def test_kept_runs_are_compared_by_their_kept_scores(reopened_app):
    page = reopened_app("GET", "/compare?" + "&".join(f"run={run.name}" for run in WITH_MODELS))
    figures = [figure for run in WITH_MODELS for figure, _ in outcome(run)["facts"].values()]
    assert all(figure in unescape(page.text) for figure in figures)
