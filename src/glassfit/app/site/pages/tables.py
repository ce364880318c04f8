"""Take a table, show how it was read, and keep its settings."""

import json
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from glassfit import api
from glassfit.app.site.desk import AtDesk, Desk, Form, receive_file, see
from glassfit.app.site.examples import EXAMPLES
from glassfit.app.site.questions import QUESTIONS, Kinds
from glassfit.app.site.settings import FormSettings
from glassfit.app.site.store import StoreEntry
from glassfit.core.diagnostics import Finding, GlassfitError, shortened
from glassfit.core.remedies import spelling
from glassfit.tables.cells import as_text
from glassfit.tables.overview import shape_of, sheets_of

SHOWN_ROWS, SHOWN_COLUMNS = 6, 300
KINDS = ("number", "category", "date", "text", "id")

router = APIRouter()


@router.post("/tables")
async def upload(request: Request, desk: AtDesk, name: str) -> Response:
    settings = FormSettings.of_form(request.query_params)
    with desk.store.tables.adding() as table:
        await receive_file(request, table.place_for(name))
        await run_in_threadpool(_inspected, table, settings.read_options)
        table.write("settings", asdict(settings))
    return see(f"/tables/{table.id}")


@router.post("/examples/{name}")
def example(desk: AtDesk, name: str) -> Response:
    if name not in EXAMPLES:
        raise HTTPException(404, "There is no such example.")
    with desk.store.tables.adding() as table:
        table.place_for(f"{name}.csv").write_text(EXAMPLES[name].text(), encoding="utf-8")
        table.write("settings", asdict(EXAMPLES[name].settings))
    return see(f"/tables/{table.id}")


@router.get("/tables/{id}")
def show(desk: AtDesk, id: str) -> Response:
    table = desk.store.tables[id]
    return _page(desk, table, FormSettings(**table.read("settings")))


@router.post("/tables/{id}")
def change(desk: AtDesk, id: str, form: Form) -> Response:
    table = desk.store.tables[id]
    return _page(desk, table, _kept(table, FormSettings.of_form(form)))


@router.post("/tables/{id}/run")
def run(desk: AtDesk, id: str, form: Form) -> Response:
    table = desk.store.tables[id]
    settings = _kept(table, FormSettings.of_form(form))
    settings.command_line(table.file.name)  # a blank field is refused here, beside the form
    return see(f"/runs/{desk.jobs.start(table, settings).id}")


@router.post("/tables/{id}/delete")
def delete(desk: AtDesk, id: str) -> Response:
    desk.store.tables[id].delete()
    return see("/")


def _inspected(table: StoreEntry, reading: dict[str, Any]) -> api.InspectedTable:
    return _inspection(table.file, json.dumps(reading, sort_keys=True))


@lru_cache(maxsize=2)
def _inspection(path: Path, reading: str) -> api.InspectedTable:
    return api.inspect(path, **json.loads(reading))


def _kept(table: StoreEntry, settings: FormSettings) -> FormSettings:
    """Saved, if the table can be read so. Another sheet or header may have other columns."""
    if settings.reading != table.read("settings")["reading"]:
        names = _inspected(table, settings.reading).table.columns
        kinds = {name: kind for name, kind in settings.kinds.items() if name in names}
        settings = replace(settings, kinds=kinds, drop=[n for n in settings.drop if n in names])
    _inspected(table, settings.read_options)
    table.write("settings", asdict(settings))
    return settings


def _page(desk: Desk, table: StoreEntry, settings: FormSettings) -> Response:
    inspection = _inspected(table, settings.read_options)
    read = inspection.table
    in_use: Kinds = {name: c.kind for name, c in read.columns.items() if name not in settings.drop}
    settings, names = _filled(settings, in_use), list(read.columns)[:SHOWN_COLUMNS]
    head = [as_text(read.frame[name].head(SHOWN_ROWS)).fill_null("") for name in names]
    with spelling(settings.control):
        return desk.page(
            "table",
            table=table,
            settings=settings,
            rows=inspection.n_rows,
            width=len(read.columns),
            columns=[(*inspection.describe(name), shape_of(read, name)) for name in names],
            head=[[shortened(cell) for cell in row] for row in zip(*head, strict=True)],
            sheets=sheets_of(table.file),
            findings=desk.worded(inspection.findings),
            fit_findings=desk.worded(_fit_findings(inspection, settings)),
            in_use=in_use,
            kinds=KINDS,
            questions=QUESTIONS.values(),
        )


def _filled(settings: FormSettings, columns: Kinds) -> FormSettings:
    fields = {f"{q.command}.{one.name}": one for q in QUESTIONS.values() for one in q.fields}
    answers = {key: one.shown(settings.answers.get(key), columns) for key, one in fields.items()}
    return replace(settings, answers=answers)


def _fit_findings(inspection: api.InspectedTable, settings: FormSettings) -> list[Finding]:
    try:
        return inspection.check_fit(**settings.options) if settings.command == "fit" else []
    except GlassfitError as error:
        return [Finding("problem", (), error.marked)]
