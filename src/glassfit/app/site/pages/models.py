"""Using a run's model: on one case, on a second file, and elsewhere."""

from functools import lru_cache
from pathlib import PurePath
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from glassfit import api
from glassfit.app.site.desk import AtDesk, Form, receive_file
from glassfit.app.site.settings import FormSettings
from glassfit.app.site.store import Shelf, StoreEntry
from glassfit.core.diagnostics import GlassfitError
from glassfit.model.request import PredictionRequest
from glassfit.predict.scoring import Scorer
from glassfit.present.report.fit.tasks import presenter
from glassfit.present.report.words import number
from glassfit.tables.options import ReadOptions
from glassfit.tables.records import BadRow
from glassfit.tables.table import Column

LEVEL, REASONS = 0.9, 3

router = APIRouter()


@lru_cache(maxsize=2)
def _opened(run: StoreEntry) -> tuple[api.Model, Scorer]:
    model = api.load_model(run.folder / "model.glassfit")
    return model, model.scorer()


def _level(scorer: Scorer) -> float | None:
    return LEVEL if scorer.fitted.task.has_intervals else None


def _predictions(run: StoreEntry) -> Shelf:
    return Shelf(run.folder / "predictions", "source")


def case_form(run: StoreEntry) -> dict[str, Any]:
    _, scorer = _opened(run)
    fitted = scorer.fitted
    typical = {c.name: _typed(c, scorer.typical[c.name]) for c in fitted.schema.features}
    return {
        "columns": fitted.schema.features,
        "typical": typical,
        "readable": fitted.model.readable,
    }


def _typed(column: Column, value: Any) -> str:
    """As the training table would have it, so that it is read in one way only."""
    text = f"{value:.12g}" if isinstance(value, float) else value or ""
    return text.replace(".", ",") if column.decimal == "," or column.thousands == "." else text


@router.post("/runs/{id}/case")
def try_a_case(desk: AtDesk, id: str, form: Form) -> Response:
    _, scorer = _opened(desk.store.runs[id])
    row = {name: form.get(f"cell:{name}", "").strip() or None for name in scorer.typical}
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


@router.post("/runs/{id}/predictions")
async def predict_a_file(
    request: Request, desk: AtDesk, id: str, name: str, reasons: bool = False, prefix: str = ""
) -> Response:
    run = desk.store.runs[id]
    reading = ReadOptions(**FormSettings.of_form(request.query_params).reading)
    model, scorer = await run_in_threadpool(_opened, run)
    asked = PredictionRequest(_level(scorer), prefix=prefix, reasons=REASONS if reasons else None)
    with _predictions(run).adding() as entry:
        await receive_file(request, source := entry.place_for(name))
        out = entry.folder / "predictions.csv"
        findings = await run_in_threadpool(model.write_predictions, source, out, asked, reading)
        source.unlink()
        entry.write("source", {"name": source.name})
    link = f"/runs/{id}/predictions/{entry.id}"
    return desk.page("predicted", name=source.name, link=link, findings=desk.worded(findings))


@router.get("/runs/{id}/predictions/{which}")
def download_predictions(desk: AtDesk, id: str, which: str) -> Response:
    entry = _predictions(desk.store.runs[id])[which]
    stem = PurePath(entry.read("source")["name"]).stem
    return FileResponse(entry.folder / "predictions.csv", filename=f"{stem}-predictions.csv")


@router.get("/runs/{id}/export")
def export(desk: AtDesk, id: str, to: Literal["excel", "sqlite", "duckdb", "postgres"]) -> Response:
    run = desk.store.runs[id]
    model, path = _opened(run)[0], run.folder / ("model.xlsx" if to == "excel" else f"{to}.sql")
    if to == "excel":
        model.export(excel=path)
    else:
        model.export(sql=path, dialect=to)
    return FileResponse(path, filename=f"{PurePath(run.read('request')['name']).stem}-{path.name}")
