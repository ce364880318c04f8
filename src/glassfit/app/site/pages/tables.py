"""Take a table, show how it was read, and keep its settings."""

import json
from contextlib import suppress
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import polars as pl
from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from glassfit import api
from glassfit.app.site.desk import AtDesk, Desk, Form, advise_for, receive_file, see
from glassfit.app.site.examples import EXAMPLES
from glassfit.app.site.fields import Kinds
from glassfit.app.site.questions import QUESTIONS
from glassfit.app.site.run_record import RunRecord
from glassfit.app.site.settings import FormSettings, answers_of, reading_of
from glassfit.app.site.store import StoreEntry, file_name, model_name
from glassfit.core.diagnostics import Finding, GlassfitError, shortened
from glassfit.core.files import replacing
from glassfit.tables.cells import as_text
from glassfit.tables.databases.queries import is_database, queries_of
from glassfit.tables.options import ReadOptions
from glassfit.tables.overview import shape_of, sheets_of
from glassfit.tables.parts import is_large
from glassfit.workflows.forecast.options import ForecastOptions

SHOWN_ROWS, SHOWN_COLUMNS = 6, 300
KINDS = ("number", "category", "date", "text", "id")
OF_ONE_SHEET = ("header_row", "no_header")

router = APIRouter()


@router.post("/tables")
async def upload(request: Request, desk: AtDesk, name: str) -> Response:
    return see(f"/tables/{(await received(request, desk, name)).id}")


async def received(request: Request, desk: Desk, name: str) -> StoreEntry:
    """Keep the request's file as a new table, if it can be read."""
    reading = reading_of(request.query_params)
    with desk.store.tables.adding() as table:
        await receive_file(request, table.place_for(name))
        reading = await run_in_threadpool(_first_reading, table, reading)
        table.write("settings", asdict(FormSettings(reading)))
    return table


def _first_reading(table: StoreEntry, reading: dict[str, Any]) -> dict[str, Any]:
    """Of a database's tables, start with the first that can be read."""
    queries = [] if "query" in reading else list(_queries(table).values())
    for query in queries if len(queries) > 1 else ():
        with suppress(GlassfitError):
            inspected(table, own := reading | {"query": query})
            return own
    inspected(table, reading)
    return reading


def _queries(table: StoreEntry) -> dict[str, str]:
    return queries_of(table.file) if is_database(table.file) else {}


@router.post("/examples/{name}")
def example(desk: AtDesk, name: str) -> Response:
    if name not in EXAMPLES:
        raise HTTPException(404, "There is no such example.")
    with desk.store.tables.adding() as table:
        table.place_for(f"{name}.csv").write_text(EXAMPLES[name].text(), encoding="utf-8")
        table.write("settings", asdict(EXAMPLES[name].settings))
    return see(f"/tables/{table.id}")


@router.get("/tables/{id}")
def show(desk: AtDesk, id: str, run: str = "") -> Response:
    """Show it with its latest settings, or with those of one of its runs."""
    table, runs = desk.store.tables[id], desk.store.runs
    kept = runs[run].read("request")["settings"] if run in runs else table.read("settings")
    return _page(desk, table, FormSettings(**kept))


@router.post("/tables/{id}")
def change(request: Request, desk: AtDesk, id: str, form: Form) -> Response:
    table = desk.store.tables[id]
    return _page(desk, table, _kept(request, table, form))


@router.post("/tables/{id}/beside")
async def add_a_file(request: Request, desk: AtDesk, id: str, name: str) -> Response:
    table = desk.store.tables[id]
    path = table.folder / "beside" / file_name(name)
    if path.name.casefold() == table.file.name.casefold():
        path = path.with_stem(f"{path.stem}-2")
    path.parent.mkdir(exist_ok=True)
    with replacing(path) as scratch:
        await receive_file(request, scratch)
    return JSONResponse(path.name)


@router.post("/tables/{id}/run")
def run(request: Request, desk: AtDesk, id: str, form: Form) -> Response:
    table = desk.store.tables[id]
    settings = _kept(request, table, form)
    settings.command_line(table.file.name)  # a blank field is refused here, beside the form
    if "models" in settings.options:  # and so is a kind of model that cannot suit the table
        _foreseen(table, settings)
    return see(f"/runs/{desk.jobs.start(table, settings).id}")


@router.post("/tables/{id}/delete")
def delete(desk: AtDesk, id: str) -> Response:
    desk.store.tables[id].delete()
    return see("/")


def inspected(table: StoreEntry, reading: dict[str, Any]) -> api.InspectedTable:
    return _inspection(table.file, json.dumps(reading, sort_keys=True))


@lru_cache(maxsize=3)
def _inspection(path: Path, reading: str) -> api.InspectedTable:
    return api.inspect(path, **json.loads(reading))


def _kept(request: Request, table: StoreEntry, form: dict[str, str]) -> FormSettings:
    """Save the form. If the table cannot be read as it says, its answers are saved all the same."""
    saved = FormSettings(**table.read("settings"))
    try:
        settings = FormSettings.of_form(form)
        advise_for(request, settings.controls)
        shown = json.loads(form["shown"]) if "shown" in form else saved.reading
        if settings.reading != shown:
            settings = _turned(table, settings, shown)
        inspected(table, settings.read_options)
    except GlassfitError:
        command = form["command"] if form.get("command") in QUESTIONS else saved.command
        answers = answers_of(form) or saved.answers
        table.write("settings", asdict(replace(saved, command=command, answers=answers)))
        raise
    table.write("settings", asdict(settings))
    return settings


def _turned(table: StoreEntry, asked: FormSettings, shown: dict[str, Any]) -> FormSettings:
    """Turn to another sheet or header, whose columns get back any settings that they once had."""
    earlier, reading = table.read("earlier"), asked.reading
    left = list(inspected(table, shown).table.columns)
    earlier[json.dumps(left)] = asdict(asked)
    if (sheet := reading.get("sheet", "")) != shown.get("sheet", ""):
        earlier[f"sheet {shown.get('sheet', '')}"] = shown
        fresh = {name: value for name, value in reading.items() if name not in OF_ONE_SHEET}
        reading = earlier.get(f"sheet {sheet}", fresh)
    names = list(inspected(table, reading).table.columns)
    table.write("earlier", earlier)
    settings = FormSettings(**earlier.get(json.dumps(names), asdict(asked)))
    kinds = {name: kind for name, kind in settings.kinds.items() if name in names}
    drop = [name for name in settings.drop if name in names]
    return replace(settings, reading=reading, kinds=kinds, drop=drop)


def _page(desk: Desk, table: StoreEntry, settings: FormSettings) -> Response:
    inspection = inspected(table, settings.read_options)
    read = inspection.table
    kinds: Kinds = {name: column.kind for name, column in read.columns.items()}
    settings, names = _filled(settings, kinds), list(read.columns)[:SHOWN_COLUMNS]
    head = [as_text(read.frame[name].head(SHOWN_ROWS)).fill_null("") for name in names]
    foreseen: list[Finding | GlassfitError]
    try:
        foreseen = [*_foreseen(table, settings)]
    except GlassfitError as error:
        foreseen = [error]
    return desk.page(
        "table",
        table=table,
        settings=settings,
        rows=inspection.n_rows,
        width=len(read.columns),
        columns=[(*inspection.describe(name), shape_of(read, name)) for name in names],
        head=[[shortened(cell) for cell in row] for row in zip(*head, strict=True)],
        sheets={name: name for name in sheets_of(table.file)},
        queries=_queries(table),
        files=_files(desk, table),
        filled_in={key for key, text in settings.answers.items() if text},
        findings=desk.advice(inspection.findings, settings.controls),
        foreseen=desk.advice(foreseen, settings.controls),
        column_kinds=kinds,
        kinds=KINDS,
        questions=QUESTIONS.values(),
    )


def _files(desk: Desk, table: StoreEntry) -> dict[str, dict[str, str]]:
    """Return the words for each file on offer, by what a field takes."""
    models = {name: name for name in table.beside if name.endswith(".glassfit")}
    for entry in desk.store.runs:
        run = RunRecord.of(desk, entry)
        if run.outcome.get("has_model") and run.settings.question.command == "fit":
            models[model_name(entry)] = f"{run.title} ({run.name}, {entry.made:%Y-%m-%d %H:%M})"
    return {"model": models, "file": {name: name for name in table.beside if name not in models}}


def _filled(settings: FormSettings, columns: Kinds) -> FormSettings:
    fields = {key: one for q in QUESTIONS.values() for key, one in q.controls.items()}
    answers = {key: one.shown(settings.answers.get(key), columns) for key, one in fields.items()}
    return replace(settings, answers=answers)


def _foreseen(table: StoreEntry, settings: FormSettings) -> list[Finding]:
    """Return what a fit would find, or raise what would stop the run."""
    if settings.question.command == "forecast":
        _check_times(table, settings)
    if settings.question.command != "fit":
        return []
    beside = {one.name for one in settings.question.fields if one.is_file}
    options = {name: value for name, value in settings.options.items() if name not in beside}
    return inspected(table, settings.read_options).check_fit(**options)


def _check_times(table: StoreEntry, settings: FormSettings) -> None:
    """Where several rows share a date, raise the error that offers what tells them apart."""
    from glassfit.workflows.forecast.workflow import check_one_series

    options, frame = settings.options, inspected(table, settings.read_options).table.frame
    times = frame.get_column(options["time"], default=pl.Series()).drop_nulls()
    if "by" not in options and times.is_duplicated().any() and not is_large(table.file):
        asked = ForecastOptions(options["target"], options["time"], options["horizon"])
        check_one_series(table.file, asked, ReadOptions(**settings.read_options))
