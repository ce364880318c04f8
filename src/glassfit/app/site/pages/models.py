"""Using a run's model: on one case, on a second file, and elsewhere."""

from dataclasses import asdict
from functools import lru_cache
from pathlib import Path, PurePath
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from glassfit import api
from glassfit.app.site.advice import Controls
from glassfit.app.site.asking import (
    AT,
    LEVEL,
    REASONS,
    SCALE,
    card_of,
    controls_for,
    level_for,
    request_of,
    scale_of,
)
from glassfit.app.site.desk import AtDesk, Form, advise_for, receive_file, see
from glassfit.app.site.settings import reading_of
from glassfit.app.site.store import Shelf, StoreEntry
from glassfit.core.diagnostics import Finding, GlassfitError
from glassfit.model.points import PointScale
from glassfit.predict.scoring import Scorer
from glassfit.present.report.fit.tasks import presenter
from glassfit.present.report.words import number
from glassfit.tables.options import ReadOptions
from glassfit.tables.records import BadRow
from glassfit.tables.table import Column
from glassfit.tables.write.form import FileForm

router = APIRouter()


@lru_cache(maxsize=2)
def opened(run: StoreEntry) -> tuple[api.Model, Scorer]:
    model = api.load_model(run.folder / "model.glassfit")
    return model, model.scorer()


def _predictions(run: StoreEntry) -> Shelf:
    return Shelf(run.folder / "predictions", "source")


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
        "at": AT if scorer.fitted.task.has_times else None,
        "times": run.read("times").get("at", ""),
        "card": card_of(scorer.fitted),
        "scale": [(one, run.read("scale").get(one.name, "")) for one in SCALE],
        "readable": scorer.fitted.model.readable,
        "controls": controls_for(scorer.fitted).fields,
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
def try_a_case(request: Request, desk: AtDesk, id: str, form: Form) -> Response:
    _, scorer = opened(run := desk.store.runs[id])
    run.write("case", typed := {c.name: form.get(f"cell:{c.name}", "") for c in _asked_for(scorer)})
    row = {name: text.strip() or None for name, text in typed.items()}
    advise_for(request, Controls({"at": AT}))
    run.write("times", {"at": (times := form.get("at", ""))})
    try:
        (answer,) = scorer([row], level_for(scorer.fitted), REASONS, AT.value(times))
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
        further=_further(answer),
        chances=chances[:5],
        reasons=[text for name, text in answer.items() if name.startswith("reason_") and text],
        estimated=not scorer.fitted.model.readable,
        caution=answer["caution"],
    )


def _further(answer: dict[str, Any]) -> list[tuple[str, str]]:
    """Return the risks or the quantiles, each with what it is."""
    told = []
    for name, value in answer.items():
        kind, _, which = name.partition("_")
        if kind == "risk" and value is not None:
            told.append((f"Risk by {which}", f"{value:.1%}"))
        elif kind == "quantile" and value is not None:
            told.append((f"{100 * float(which):g}% stay under", number(value)))
    return told


@router.post("/runs/{id}/asked")
def keep_options(desk: AtDesk, id: str, form: Form) -> Response:
    desk.store.runs[id].write("asked", form)
    return Response()


@router.post("/runs/{id}/scale")
def keep_scale(request: Request, desk: AtDesk, id: str, form: Form) -> Response:
    advise_for(request, Controls({one.name: one for one in SCALE}))
    PointScale(**scale_of(form))
    desk.store.runs[id].write("scale", form)
    return Response()


@router.get("/runs/{id}/scorecard")
def scorecard(request: Request, desk: AtDesk, id: str) -> Response:
    advise_for(request, Controls({one.name: one for one in SCALE}))
    run = desk.store.runs[id]
    opened(run)[0].export(scorecard=run.folder / "scorecard.xlsx", **scale_of(request.query_params))
    return _download(run, run.folder / "scorecard.xlsx")


@router.post("/runs/{id}/predictions")
async def predict_a_file(request: Request, desk: AtDesk, id: str, name: str) -> Response:
    run, form = desk.store.runs[id], request.query_params
    model, scorer = await run_in_threadpool(opened, run)
    advise_for(request, controls := controls_for(scorer.fitted))
    reading = ReadOptions(**reading_of(form))
    asked = request_of(scorer.fitted, form, run.read("scale"))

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
    at = AT.value(run.read("times").get("at", ""))  # the risks that its case shows
    if to == "excel":
        model.export(excel=path, at=at)
    else:
        model.export(sql=path, dialect=to, at=at)
    return _download(run, path)


def _download(run: StoreEntry, path: Path) -> Response:
    return FileResponse(path, filename=f"{PurePath(run.read('request')['name']).stem}-{path.name}")
