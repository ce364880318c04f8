"""Check a run's model on rows whose answer is known, as a whole and by segments."""

from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from glassfit.app.site.advice import READING_CONTROLS, Controls
from glassfit.app.site.asking import THRESHOLD
from glassfit.app.site.desk import AtDesk, Form, advise_for, framed, receive_file, see
from glassfit.app.site.fields import Field
from glassfit.app.site.pages.models import opened
from glassfit.app.site.pages.tables import SHOWN_COLUMNS, inspected
from glassfit.app.site.run_record import RunRecord
from glassfit.app.site.settings import reading_of
from glassfit.app.site.store import Shelf, StoreEntry
from glassfit.core.remedies import spelling
from glassfit.model.decision import Decision
from glassfit.tables.options import ReadOptions

BY = Field("by", "Show the results by")
CONTROLS = Controls({"by": BY, "threshold": THRESHOLD} | READING_CONTROLS)

router = APIRouter()


def _checks(run: StoreEntry) -> Shelf:
    return Shelf(run.folder / "checks", "asked")


@router.get("/runs/{id}/check")
def show(desk: AtDesk, id: str) -> Response:
    run = RunRecord.of(desk, desk.store.runs[id])
    task = opened(run.entry)[1].fitted.task
    asked, columns = {}, []
    if check := next(iter(_checks(run.entry)), None):
        asked = check.read("asked")
        found = inspected(check, asked["reading"]).table.columns.values()
        columns = [c.name for c in found if c.kind in ("category", "number", "date")]
    return desk.page(
        "check",
        run=run,
        target=task.target,
        check=check,
        asked=asked,
        columns=[name for name in columns if name != task.target][:SHOWN_COLUMNS],
        threshold=THRESHOLD if len(task.classes) == 2 else None,
    )


@router.post("/runs/{id}/checks")
async def upload(request: Request, desk: AtDesk, id: str, name: str) -> Response:
    run = desk.store.runs[id]
    with _checks(run).adding() as check:
        await receive_file(request, check.place_for(name))
        await run_in_threadpool(_begin, run, check, reading_of(request.query_params))
    return see(f"/runs/{id}/check")


@router.post("/runs/{id}/checks/own")
def own_table(desk: AtDesk, id: str) -> Response:
    run = RunRecord.of(desk, desk.store.runs[id])
    with _checks(run.entry).adding() as check:
        check.hold(run.table_entry(desk).file)
        _begin(run.entry, check, run.settings.reading)
    return see(f"/runs/{id}/check")


@router.post("/runs/{id}/checks/{which}")
def change(request: Request, desk: AtDesk, id: str, which: str, form: Form) -> Response:
    advise_for(request, CONTROLS)
    run = desk.store.runs[id]
    check = _checks(run)[which]
    by = [key.removeprefix("by:") for key in form if key.startswith("by:")]
    threshold = THRESHOLD.value(form.get("threshold", ""))
    _report(run, check, check.read("asked") | {"by": by, "threshold": threshold})
    return Response()


@router.post("/runs/{id}/checks/{which}/delete")
def delete(desk: AtDesk, id: str, which: str) -> Response:
    _checks(desk.store.runs[id])[which].delete()
    return see(f"/runs/{id}/check")


@router.get("/runs/{id}/checks/{which}/report")
def report(desk: AtDesk, id: str, which: str, download: bool = False) -> Response:
    check = _checks(desk.store.runs[id])[which]
    path = check.folder / "report.html"
    if download:
        return FileResponse(path, filename=f"{check.file.stem}-validation.html")
    return framed(path.read_bytes())


def _begin(run: StoreEntry, check: StoreEntry, reading: dict[str, Any]) -> None:
    """A new file takes the place of the last, and keeps the segments that it has too."""
    earlier, names = list(_checks(run)), inspected(check, reading).table.columns
    asked = earlier[0].read("asked") if earlier else {"by": [], "threshold": None}
    by = [name for name in asked["by"] if name in names]
    _report(run, check, asked | {"reading": reading, "by": by})
    for one in earlier:
        one.delete()


def _report(run: StoreEntry, check: StoreEntry, asked: dict[str, Any]) -> None:
    decision, reading = Decision(asked["threshold"]), ReadOptions(**asked["reading"])
    with spelling(CONTROLS.spell):
        found = opened(run)[0].evaluation(check.file, decision, reading, asked["by"])
        found.page().write(check.folder / "report.html")
    check.write("asked", asked)
