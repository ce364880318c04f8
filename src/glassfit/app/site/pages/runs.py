"""The list of runs, and one run: its progress, its report and its files."""

import json
from pathlib import Path, PurePath

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse
from starlette.exceptions import HTTPException

from glassfit.app.site.desk import AtDesk, Form, framed, see
from glassfit.app.site.examples import EXAMPLES
from glassfit.app.site.pages.models import model_panels
from glassfit.app.site.run_record import RunRecord
from glassfit.app.site.store import StoreEntry

FILES = ("report.html", "model.glassfit")
LONGEST_NAME = 100

router = APIRouter()


@router.get("/")
def home(desk: AtDesk) -> Response:
    runs = [RunRecord.of(desk, entry) for entry in desk.store.runs]
    return desk.page("home", runs=runs, tables=list(desk.store.tables), examples=EXAMPLES)


@router.get("/runs/{id}")
def show(desk: AtDesk, id: str) -> Response:
    run = RunRecord.of(desk, desk.store.runs[id])
    if run.outcome["state"] != "done":
        return desk.page("waiting", run=run, progress=run.entry.read("progress"))
    model = model_panels(run.entry) if run.outcome["has_model"] else None
    return desk.page("run", run=run, model=model, rows=_rows_file(run.entry))


@router.post("/runs/{id}/name")
def rename(desk: AtDesk, id: str, form: Form) -> Response:
    desk.store.runs[id].write("name", {"name": form.get("name", "").strip()[:LONGEST_NAME]})
    return Response()


@router.post("/runs/{id}/again")
def again(desk: AtDesk, id: str, form: Form) -> Response:
    """Start a new run like this one, but for the controls that the form sets."""
    run = RunRecord.of(desk, desk.store.runs[id])
    table = run.table_entry(desk)
    settings = run.settings.changed(json.loads(form.get("values", "{}")))
    settings.command_line(run.name)
    return see(f"/runs/{desk.jobs.start(table, settings, run.revisions).id}")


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
    return framed(_file(desk.store.runs[id], "report.html").read_bytes())


@router.get("/runs/{id}/files/{name}")
def download(desk: AtDesk, id: str, name: str) -> Response:
    run = RunRecord.of(desk, desk.store.runs[id])
    return FileResponse(_file(run.entry, name), filename=f"{PurePath(run.name).stem}-{name}")


def _rows_file(run: StoreEntry) -> str | None:
    return next((path.name for path in run.folder.glob("rows.*")), None)


def _file(run: StoreEntry, name: str) -> Path:
    if name not in (*FILES, _rows_file(run)) or not (run.folder / name).exists():
        raise HTTPException(404, "This run has no such file.")
    return run.folder / name
