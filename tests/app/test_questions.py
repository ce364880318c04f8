"""The worker, in this process: each question, and the command and the Python that repeat it."""

import shlex
from pathlib import Path

import polars as pl
import pytest

from glassfit import GlassfitError
from glassfit.app.site import worker
from glassfit.app.site.examples import EXAMPLES
from glassfit.app.site.questions import QUESTIONS
from glassfit.app.site.settings import FormSettings
from glassfit.app.site.store import StoreEntry
from glassfit.core import progress

KINDS = {"month": "date", "it's, odd": "number", "left out": "number", "sales": "number"}


@pytest.fixture
def answered(cli, tmp_path):
    table = pl.read_csv(EXAMPLES["sales"].text().encode()).head(12)
    odd, left_out = pl.Series("it's, odd", [1, 5, 2] * 4), pl.Series("left out", [3, 1] * 6)
    table.insert_column(1, odd).insert_column(2, left_out).insert_column(
        3, pl.Series("status", [1, 1, 0] * 4)
    ).write_csv("my sales.csv")

    def answer(settings):
        run = StoreEntry(tmp_path)
        return worker.answer(run, tmp_path / "my sales.csv", settings, worker.Reporter(run))

    return answer


@pytest.mark.parametrize("command", QUESTIONS)
def test_the_defaults_run_and_the_command_and_the_python_repeat_them(cli, answered, command):
    answers = {key: one.shown(None, KINDS) for key, one in QUESTIONS[command].controls.items()}
    answers |= {"event.target": "sales", "event.event": "status"}
    answers |= {"fit.models": "baseline", "forecast.horizon": "2"}
    settings = FormSettings(
        {"missing": "-9"}, {"left out": "category"}, ["left out"], command, answers
    )
    outcome, python = answered(settings), {}
    exec(settings.python("my sales.csv"), python)
    assert len(list(Path().glob("my sales-*"))) == 2  # the report, and the model or the rows
    result = python["result"]
    assert outcome["findings"] == [finding.message for finding in result.findings]
    label, count = ("Steps ahead", "2") if command == "forecast" else ("Rows", "12")
    assert outcome["facts"][label] == (count, "")
    run = cli(*shlex.split(settings.command_line("my sales.csv"))[1:], "--no-report")
    assert run.out.startswith(result.summary())


def test_a_fit_tells_its_stages_and_its_leaderboard(answered, monkeypatch, tmp_path):
    reporter, told = worker.Reporter(run := StoreEntry(tmp_path)), []
    watcher = lambda *news: (reporter.watch(*news), told.append(run.read("progress")))  # noqa: E731
    monkeypatch.setattr(progress, "_watchers", [watcher])
    answered(FormSettings(answers={"fit.target": "sales", "fit.models": "baseline,linear"}))
    first = [(one["share"], len(one["standings"])) for one in told[:3]]
    assert first == [(0, 0), (0.5, 1), (1, 2)]
    assert told[-1]["stage"] != told[0]["stage"] == "Comparing models"
    assert told[-1]["standings"] == told[2]["standings"]


def test_a_failure_names_the_file_as_its_user_does(answered):
    with pytest.raises(GlassfitError, match=r'^my sales\.csv has no column "sale"'):
        answered(FormSettings(answers={"fit.target": "sale"}))


def test_the_packaged_penguins_are_the_examples(examples):
    assert EXAMPLES["penguins"].text() == (examples / "penguins.csv").read_text()
