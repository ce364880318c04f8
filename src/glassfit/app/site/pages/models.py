"""Using a run's model: on one case, on a second file, and elsewhere."""

from dataclasses import asdict
from functools import lru_cache
from pathlib import Path, PurePath
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from glassfit import api
from glassfit.app.site.advice import READING_CONTROLS, Controls
from glassfit.app.site.desk import AtDesk, Form, advise_for, receive_file, see
from glassfit.app.site.fields import Field
from glassfit.app.site.questions import PREFIX
from glassfit.app.site.settings import reading_of
from glassfit.app.site.store import Shelf, StoreEntry
from glassfit.core.diagnostics import Finding, GlassfitError
from glassfit.model.decision import Decision
from glassfit.model.request import PredictionRequest
from glassfit.predict.scoring import Scorer
from glassfit.present.report.fit.tasks import presenter
from glassfit.present.report.words import number
from glassfit.tables.options import ReadOptions
from glassfit.tables.records import BadRow
from glassfit.tables.table import Column
from glassfit.tables.write.form import FileForm

LEVEL, REASONS = 0.9, 3
REASONS_BOX = Field("reasons", "Add reasons", takes="tick")
THRESHOLD = Field("threshold", "Say yes from a chance of", takes="number", blank="0.5")

router = APIRouter()


@lru_cache(maxsize=2)
def opened(run: StoreEntry) -> tuple[api.Model, Scorer]:
    model = api.load_model(run.folder / "model.glassfit")
    return model, model.scorer()


def _level(scorer: Scorer) -> float | None:
    return LEVEL if scorer.fitted.task.has_intervals else None


def _predictions(run: StoreEntry) -> Shelf:
    return Shelf(run.folder / "predictions", "source")


def _asking(scorer: Scorer) -> Controls:
    """Return the controls beside the place where new rows are dropped."""
    own = [REASONS_BOX, *([THRESHOLD] if len(scorer.fitted.task.classes) == 2 else []), PREFIX]
    return Controls({one.name: one for one in own} | READING_CONTROLS)


def _asked_for(scorer: Scorer) -> list[Column]:
    """Return the columns that make a difference to a case's prediction or to its interval."""
    fitted = scorer.fitted
    names = {column.name for column in fitted.needed} | fitted.shaping_intervals
    return [column for column in fitted.schema.features if column.name in names]


def model_panels(run: StoreEntry) -> dict[str, Any]:
    """Return what a run's page shows of its model, with what was last typed and predicted there."""
    _, scorer = opened(run)
    columns = _asked_for(scorer)
    typical = {c.name: _typed(c, scorer.typical[c.name]) for c in columns}
    return {
        "columns": columns,
        "typical": {f"cell:{name}": text for name, text in typical.items()},
        "case": typical | run.read("case"),
        "readable": scorer.fitted.model.readable,
        "controls": _asking(scorer).fields,
        "asked": run.read("asked"),
        "predicted": _predicted(run),
    }


def _predicted(run: StoreEntry) -> list[dict[str, Any]]:
    return [
        {"advice": [], **entry.read("source"), "entry": entry, "run": run.id}
        for entry in _predictions(run)
    ]


def _typed(column: Column, value: Any) -> str:
    """As the training table would have it, so that it is read in one way only."""
    text = f"{value:.12g}" if isinstance(value, float) else value or ""
    return text.replace(".", ",") if column.decimal == "," or column.thousands == "." else text


@router.post("/runs/{id}/case")
def try_a_case(desk: AtDesk, id: str, form: Form) -> Response:
    _, scorer = opened(run := desk.store.runs[id])
    run.write("case", typed := {c.name: form.get(f"cell:{c.name}", "") for c in _asked_for(scorer)})
    row = {name: text.strip() or None for name, text in typed.items()}
    try:
        (answer,) = scorer([row], _level(scorer), REASONS)
    except BadRow as error:
        raise GlassfitError(f"This case {error.fault}") from error
    task = scorer.fitted.task
    chances = sorted(((answer[f"probability_{c}"], c) for c in task.classes), reverse=True)
    return desk.page(
        "case",
        target=task.target,
        prediction=presenter(scorer.fitted).answer(answer["prediction"]),
        bounds=[number(answer[end]) for end in ("lower", "upper") if answer.get(end) is not None],
        level=LEVEL,
        chances=chances[:5],
        reasons=[text for name, text in answer.items() if name.startswith("reason_") and text],
        estimated=not scorer.fitted.model.readable,
        caution=answer["caution"],
    )


@router.post("/runs/{id}/asked")
def keep_options(desk: AtDesk, id: str, form: Form) -> Response:
    desk.store.runs[id].write("asked", form)
    return Response()


@router.post("/runs/{id}/predictions")
async def predict_a_file(request: Request, desk: AtDesk, id: str, name: str) -> Response:
    run, form = desk.store.runs[id], request.query_params
    model, scorer = await run_in_threadpool(opened, run)
    advise_for(request, controls := _asking(scorer))
    reading = ReadOptions(**reading_of(form))
    given = {key: one.value(form.get(key, "")) for key, one in controls.fields.items()}
    asked = PredictionRequest(
        _level(scorer),
        Decision(given.get("threshold")),
        given["prefix"] or "",
        REASONS if given["reasons"] else None,
    )

    def predict(source: Path) -> list[Finding]:
        out = FileForm.of(source, reading).at(entry.folder, "predictions")
        return model.write_predictions(source, out, asked, reading)

    with _predictions(run).adding() as entry:
        await receive_file(request, source := entry.place_for(name))
        advice = desk.advice(await run_in_threadpool(predict, source), controls)
        entry.let_go()
        entry.write("source", {"name": source.name, "advice": list(map(asdict, advice))})
    return desk.page("predicted", predicted=_predicted(run))


@router.get("/runs/{id}/predictions/{which}")
def download_predictions(desk: AtDesk, id: str, which: str) -> Response:
    entry = _predictions(desk.store.runs[id])[which]
    (path,) = entry.folder.glob("predictions.*")
    return FileResponse(path, filename=f"{PurePath(entry.read('source')['name']).stem}-{path.name}")


@router.post("/runs/{id}/predictions/{which}/delete")
def delete_predictions(desk: AtDesk, id: str, which: str) -> Response:
    _predictions(desk.store.runs[id])[which].delete()
    return see(f"/runs/{id}")


@router.get("/runs/{id}/export")
def export(desk: AtDesk, id: str, to: Literal["excel", "sqlite", "duckdb", "postgres"]) -> Response:
    run = desk.store.runs[id]
    model, path = opened(run)[0], run.folder / ("model.xlsx" if to == "excel" else f"{to}.sql")
    if to == "excel":
        model.export(excel=path)
    else:
        model.export(sql=path, dialect=to)
    return FileResponse(path, filename=f"{PurePath(run.read('request')['name']).stem}-{path.name}")
