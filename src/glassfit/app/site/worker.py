"""One run, in a process of its own, so that it can be killed and its crash harms nothing.

It is given the run's folder and the table's file, and writes what store.py lists.
"""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import chdir, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from glassfit import api
from glassfit.app.site.edits import EditCall
from glassfit.app.site.questions import MODELS
from glassfit.app.site.settings import FormSettings
from glassfit.app.site.store import HELD_OUT, StoreEntry, model_name
from glassfit.core import progress
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.remedies import spelling
from glassfit.model.report import Score
from glassfit.present.report import words
from glassfit.selection.search import Search
from glassfit.tables.options import ReadOptions
from glassfit.tables.write.form import FileForm
from glassfit.workflows.fit.held_out import keeping

Found = api.Model | api.Exploration[Any] | api.Forecast
_COMMANDS: dict[str, Callable[..., Found]] = {
    command.__name__: command
    for command in (api.fit, api.regress, api.forecast, api.cluster, api.density)
}
_FIGURES = {"r2": "R²", "aic": "AIC", "clusters": "Clusters"}


class Reporter:
    """The leaderboard stays on show through the later stages."""

    def __init__(self, run: StoreEntry) -> None:
        self._run = run
        self._state: dict[str, Any] = {}

    def tell(self, **news: Any) -> None:
        self._state |= news
        with suppress(GlassfitError):  # news that cannot be written is no reason to stop
            self._run.write("progress", self._state)

    def watch(self, label: str, share: float | None, subject: object) -> None:
        standings = _standings(subject) if isinstance(subject, Search) else {}
        self.tell(stage=label, share=share, **standings)


def _standings(search: Search) -> dict[str, Any]:
    metric = search.validation.metric.name
    bests = sorted(map(search.best, search.ran()), key=search.validation.loss)
    rows = [(_title(best.spec.family.name), words.figure(metric, best.value)) for best in bests]
    return {"metric": words.label(metric), "standings": rows}


def _title(family: str) -> str:
    return MODELS.get(family, family).partition(":")[0]


def _asked(run: StoreEntry, table: str, settings: FormSettings) -> Found:
    if revisions := run.read("request").get("revisions"):
        last = EditCall(**revisions[-1])
        model = api.load_model(model_name(StoreEntry(run.folder.with_name(last.parent))))
        return model.edit(table, **last.options(settings.options.get("test")))
    return _COMMANDS[settings.question.command](table, **settings.options, **settings.read_options)


def answer(
    run: StoreEntry, table: Path, settings: FormSettings, reporter: Reporter
) -> dict[str, Any]:
    reporter.tell(stage="Reading the table")
    # In the table's folder, messages and the report call the file by its name.
    with chdir(table.parent), keeping() as held_out:
        found = _asked(run, table.name, settings)
    reporter.tell(stage="Writing the report", share=None)
    for lines, predicted in held_out:
        np.savez(run.folder / HELD_OUT, lines=lines, predicted=predicted)
    if isinstance(found, api.Model):
        found.save(run.folder / "model.glassfit")
    else:
        found.write(FileForm.of(table, ReadOptions(**settings.reading)).at(run.folder, "rows"))
    page = found.page()
    page.write(run.folder / "report.html")
    return {
        "state": "done",
        "title": page.title,
        "lead": page.lead,
        "facts": _facts(found.result, isinstance(found, api.Forecast)),
        "findings": [finding.message for finding in found.findings],
        "advice": [asdict(settings.controls.advice(finding)) for finding in found.findings],
        "has_model": isinstance(found, api.Model),
    }


def _facts(result: dict[str, Any], is_forecast: bool) -> dict[str, tuple[str, str]]:
    """What two runs are compared by, each with a note."""
    facts = {"Model": (result["chosen"]["name"], "")} if "chosen" in result else {}
    deviance = result.get("judged_by", {}).get("name", "deviance")
    for name, score in result.get("test", {}).items():
        if isinstance(score, dict):
            bounds = f"95%: {words.interval(name, Score(**score))}"
            # Runs are compared by label, and two deviances of different kinds don't compare.
            label = words.label(name).replace("deviance", deviance)
            facts[f"Test {label}"] = words.figure(name, score["value"]), bounds
    for key, label in _FIGURES.items():
        if result.get(key) is not None:
            facts[label] = words.number(result[key]), ""
    label, key = ("Steps ahead", "horizon") if is_forecast else ("Rows", "rows")
    facts[label] = f"{result[key]:,}", ""
    return facts


def _end_with_the_app(run: StoreEntry) -> None:
    """The app holds the other end of standard input, however it ends."""
    os.read(sys.stdin.fileno(), 1)
    run.let_go()
    os._exit(1)


def main(run: StoreEntry, table: Path) -> None:
    threading.Thread(target=_end_with_the_app, args=[run], daemon=True).start()
    reporter = Reporter(run)
    progress.watch_with(reporter.watch)
    progress.announce_compiling_with(lambda note: reporter.tell(note=note))
    settings = FormSettings(**run.read("request")["settings"])
    with spelling(settings.controls.spell):
        try:
            run.write("outcome", answer(run, table, settings, reporter))
        except GlassfitError as error:
            advice = asdict(settings.controls.advice(error))
            run.write("outcome", {"state": "failed", "lead": advice["message"], "advice": [advice]})


if __name__ == "__main__":
    main(StoreEntry(Path(sys.argv[1])), Path(sys.argv[2]))
