"""One run, in a process of its own, so that it can be killed and its crash harms nothing.

It is given the run's folder and the table's file, and writes what store.py lists.
"""

import os
import sys
import threading
from dataclasses import asdict
from pathlib import Path
from typing import Any

from glassfit import api, progress
from glassfit.app.site.settings import Settings
from glassfit.app.site.store import Entry
from glassfit.diagnostics import GlassfitError
from glassfit.report import words
from glassfit.report.page import Facts
from glassfit.selection.search import Search


class Reporter:
    """The leaderboard stays on show through the later stages."""

    def __init__(self, run: Entry) -> None:
        self._run = run
        self._state: dict[str, Any] = {}

    def tell(self, **news: Any) -> None:
        self._state |= news
        self._run.write("progress", self._state)

    def watch(self, label: str, share: float | None, subject: object) -> None:
        standings = _standings(subject) if isinstance(subject, Search) else {}
        self.tell(stage=label, share=share, **standings)


def _standings(search: Search) -> dict[str, Any]:
    metric = search.validation.metric.name
    bests = sorted(map(search.best, search.ran()), key=search.validation.loss)
    rows = [(best.spec.family.name, words.figure(metric, best.value)) for best in bests]
    return {"metric": words.label(metric), "standings": rows}


def answer(run: Entry, table: Path, reporter: Reporter) -> dict[str, Any]:
    settings = Settings(**run.read("request")["settings"])
    os.chdir(table.parent)  # so that messages and the report call the file by its name
    reporter.tell(stage="Reading the table")
    found = getattr(api, settings.command)(table.name, **settings.options, **settings.read_options)
    reporter.tell(stage="Writing the report", share=None)
    if is_model := isinstance(found, api.Model):
        found.save(run.folder / "model.glassfit")
    else:
        found.write(run.folder / "rows.csv")
    page = found._view.page(found._found)
    page.write(run.folder / "report.html")
    facts = next((block.facts for block in page.blocks if isinstance(block, Facts)), ())
    return {
        "state": "done",
        "title": page.title,
        "lead": page.lead,
        "facts": [asdict(fact) for fact in facts],
        "findings": [finding.message for finding in found.findings],
        "has_model": is_model,
    }


def _end_with_the_app() -> None:
    """The app holds the other end of standard input, however it ends."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main(run: Entry, table: Path) -> None:
    threading.Thread(target=_end_with_the_app, daemon=True).start()
    reporter = Reporter(run)
    progress.watch_with(reporter.watch)
    progress.announce_compiling_with(lambda note: reporter.tell(note=note))
    try:
        run.write("outcome", answer(run, table, reporter))
    except GlassfitError as error:
        run.write("outcome", {"state": "failed", "lead": str(error)})


if __name__ == "__main__":
    main(Entry(Path(sys.argv[1])), Path(sys.argv[2]))
