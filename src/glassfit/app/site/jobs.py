"""Start, follow and stop the workers."""

import subprocess
import sys
import threading
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from glassfit.app.site.edits import EditCall
from glassfit.app.site.settings import FormSettings
from glassfit.app.site.store import Shelf, StoreEntry, model_name
from glassfit.core.diagnostics import GlassfitError

MOST_AT_ONCE = 3
_UNFINISHED = "This run has not finished: the app that started it was stopped, or is another one."


class Jobs:
    def __init__(self, runs: Shelf) -> None:
        self._runs, self._turn = runs, threading.Lock()
        self._workers: dict[str, tuple[subprocess.Popen[bytes], threading.Thread]] = {}

    def start(
        self, table: StoreEntry, settings: FormSettings, revisions: Sequence[EditCall] = ()
    ) -> StoreEntry:
        """With `revisions`, the last is made to its parent's model, which has all the others."""
        files = table.beside | {
            model_name(run): run.folder / "model.glassfit" for run in self._runs
        }
        needed = settings.files
        if revisions:
            test = settings.options.get("test")
            needed = [model_name(self._runs[revisions[-1].parent]), *([test] if test else [])]
        if absent := [name for name in needed if name not in files]:
            raise GlassfitError(f'"{absent[0]}" is no longer here. Choose that file again.')
        with self._turn, self._runs.adding() as run:
            if len(self._workers) >= MOST_AT_ONCE:
                raise GlassfitError(f"{MOST_AT_ONCE} runs are at work. Wait for one, or cancel it.")
            request = {"table": table.id, "name": table.file.name, "settings": asdict(settings)}
            held = run.hold(table.file)
            for name in set(needed):
                run.hold(files[name], name)
            run.write("request", request | {"revisions": list(map(asdict, revisions))})
            command = [sys.executable, "-P", "-m", "glassfit.app.site.worker"]
            with (run.folder / "log.txt").open("wb") as log:
                worker = subprocess.Popen(
                    [*command, run.folder, held],
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,  # Ctrl-C is for the app, whose end is then the worker's
                )
            follower = threading.Thread(target=self._follow, args=(run, worker), daemon=True)
            self._workers[run.id] = worker, follower
            follower.start()
        return run

    def _follow(self, run: StoreEntry, worker: "subprocess.Popen[bytes]") -> None:
        code = worker.wait()
        with self._turn, worker:
            del self._workers[run.id]
            run.let_go()
            if not run.read("outcome"):
                message = (
                    f"The work stopped unexpectedly, with the code {code}. It may have run out of "
                    'memory. Close other programs or use fewer columns, and press "Run again". '
                    f"Anything that it said is in {run.folder / 'log.txt'}."
                )
                run.write("outcome", {"state": "failed", "lead": message})

    def cancel(self, run: StoreEntry) -> None:
        """Stop the run's worker, and wait until it is gone."""
        with self._turn:
            if run.id not in self._workers:
                return
            worker, follower = self._workers[run.id]
            worker.kill()
            worker.wait()
            if not run.read("outcome"):
                run.write("outcome", {"state": "cancelled", "lead": "You cancelled this run."})
        follower.join()

    def outcome(self, run: StoreEntry) -> dict[str, Any]:
        """Return its outcome, whose `state` is running, done, failed, cancelled or unfinished."""
        with self._turn:
            running = {"state": "running", "lead": ""}
            stopped = {"state": "unfinished", "lead": _UNFINISHED}
            return run.read("outcome") or (running if run.id in self._workers else stopped)
