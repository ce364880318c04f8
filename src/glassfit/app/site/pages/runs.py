"""The list of runs, and one run: its progress, its report and its files."""

from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import FileResponse
from starlette.exceptions import HTTPException

from glassfit.app.site.desk import AtDesk, Desk, see
from glassfit.app.site.examples import EXAMPLES
from glassfit.app.site.pages.models import case_form
from glassfit.app.site.settings import FormSettings
from glassfit.app.site.store import StoreEntry
from glassfit.core.diagnostics import GlassfitError

# A report or a lesson has its script and style inline. It gets no way to reach the app.
SELF_CONTAINED = {
    "Content-Security-Policy": "sandbox allow-scripts allow-downloads; default-src 'none'; "
    "script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:; "
    "frame-ancestors 'self'"
}
FILES = ("report.html", "model.glassfit", "rows.csv")

router = APIRouter()


@dataclass(frozen=True)
class RunRecord:
    entry: StoreEntry
    table: str  # its id
    name: str  # of the table's file
    settings: FormSettings
    outcome: dict[str, Any]

    @classmethod
    def of(cls, desk: Desk, entry: StoreEntry) -> "RunRecord":
        request = entry.read("request")
        settings = FormSettings(**request["settings"])
        return cls(entry, request["table"], request["name"], settings, desk.jobs.outcome(entry))

    @property
    def title(self) -> str:
        return str(self.outcome.get("title", self.settings.question.title))

    @property
    def facts(self) -> dict[str, list[str]]:
        return dict(self.outcome.get("facts", {}))


@router.get("/")
def home(desk: AtDesk) -> Response:
    runs = [RunRecord.of(desk, entry) for entry in desk.store.runs]
    return desk.page("home", runs=runs, tables=list(desk.store.tables), examples=EXAMPLES)


@router.get("/compare")
def compare(desk: AtDesk, run: Annotated[list[str] | None, Query()] = None) -> Response:
    if len(run or ()) < 2:
        raise GlassfitError("Tick two runs or more to compare them.")
    runs = [RunRecord.of(desk, desk.store.runs[id]) for id in run or ()]
    labels = dict.fromkeys(label for one in runs for label in one.facts)
    return desk.page("compare", runs=runs, labels=labels)


@router.get("/runs/{id}")
def show(desk: AtDesk, id: str) -> Response:
    run = RunRecord.of(desk, desk.store.runs[id])
    has_table = any(table.id == run.table for table in desk.store.tables)
    if run.outcome["state"] != "done":
        return desk.page(
            "waiting", run=run, has_table=has_table, progress=run.entry.read("progress")
        )
    model = case_form(run.entry) if run.outcome["has_model"] else None
    return desk.page("run", run=run, has_table=has_table, model=model)


@router.post("/runs/{id}/cancel")
def cancel(desk: AtDesk, id: str) -> Response:
    desk.jobs.cancel(desk.store.runs[id])
    return see(f"/runs/{id}")


@router.post("/runs/{id}/delete")
def delete(desk: AtDesk, id: str) -> Response:
    desk.jobs.cancel(run := desk.store.runs[id])
    run.delete()
    return see("/")


@router.get("/runs/{id}/report")
def report(desk: AtDesk, id: str) -> Response:
    return FileResponse(_file(desk.store.runs[id], "report.html"), headers=SELF_CONTAINED)


@router.get("/runs/{id}/files/{name}")
def download(desk: AtDesk, id: str, name: str) -> Response:
    run = RunRecord.of(desk, desk.store.runs[id])
    return FileResponse(_file(run.entry, name), filename=f"{PurePath(run.name).stem}-{name}")


def _file(run: StoreEntry, name: str) -> Path:
    if name not in FILES or not (run.folder / name).exists():
        raise HTTPException(404, "This run has no such file.")
    return run.folder / name
