"""Runs side by side: which to keep, and what differs between them."""

from itertools import chain, count
from string import ascii_uppercase
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from glassfit.app.site.advice import Controls
from glassfit.app.site.desk import AtDesk, Desk, framed, receive_file, see
from glassfit.app.site.run_record import RunRecord
from glassfit.app.site.settings import reading_of
from glassfit.app.site.store import Shelf
from glassfit.app.site.verdicts import Entrant, on_new_rows, on_own_table
from glassfit.core.diagnostics import GlassfitError
from glassfit.tables.options import ReadOptions

Ticked = Annotated[list[str] | None, Query(alias="run")]

router = APIRouter()


@router.get("/compare")
def compare(desk: AtDesk, ticked: Ticked = None) -> Response:
    runs = _runs(desk, ticked)
    entrants, verdicts, problems = _entrants(desk, runs), [], []
    try:
        verdicts = _verdicts(entrants)
    except GlassfitError as error:
        problems = desk.advice([error], Controls({}))
    return desk.page(
        "compare",
        runs=runs,
        names=_names(runs),
        labels=dict.fromkeys(label for one in runs for label in one.facts),
        differences=_differences(runs),
        verdicts=verdicts,
        problems=problems,
        pair=[one.run.id for one in entrants] if len(runs) == len(entrants) == 2 else None,
    )


@router.get("/compare/report")
def report(desk: AtDesk, ticked: Ticked = None) -> Response:
    for verdict in _verdicts(_entrants(desk, _runs(desk, ticked))):
        return framed(verdict["report"].encode(errors="replace"))
    raise HTTPException(404, "These runs have no comparison.")


@router.post("/compare/{first}/{second}")
async def upload(request: Request, desk: AtDesk, first: str, second: str, name: str) -> Response:
    pair = _entrants(desk, _runs(desk, [first, second]))
    if len(pair) != 2:
        raise GlassfitError("Only runs that made a model can be tested on new rows.")
    reading = ReadOptions(**reading_of(request.query_params))
    with _tests(pair[0]).adding() as entry:
        await receive_file(request, path := entry.place_for(name))
        verdict = await run_in_threadpool(on_new_rows, pair[0], pair[1], path, reading)
        entry.let_go()
        entry.write("verdict", verdict | {"other": second})
    return see(_address(pair))


def _runs(desk: Desk, ticked: list[str] | None) -> list[RunRecord]:
    if len(ids := dict.fromkeys(ticked or ())) < 2:
        raise GlassfitError('Tick two runs or more under "Compare".')
    return [RunRecord.of(desk, desk.store.runs[id]) for id in ids]


def _names(runs: list[RunRecord]) -> list[str]:
    """Return the names that their user gave, or letters where those don't tell them apart."""
    given, marks = [run.given_name for run in runs], chain(ascii_uppercase, count(27))
    return [
        f"“{name}”" if name and given.count(name) == 1 else f"{name or 'Run'} {mark}"
        for name, mark in zip(given, marks, strict=False)
    ]


def _entrants(desk: Desk, runs: list[RunRecord]) -> list[Entrant]:
    return [
        Entrant(name, run.entry, run.table_entry(desk).file if run.has_table else None)
        for name, run in zip(_names(runs), runs, strict=True)
        if run.outcome.get("has_model")
    ]


def _tests(first: Entrant) -> Shelf:
    return Shelf(first.run.folder / "tests", "verdict")


def _address(pair: list[Entrant]) -> str:
    return f"/compare?{urlencode([('run', one.run.id) for one in pair])}"


def _between(first: Entrant, second: Entrant) -> dict[str, Any] | None:
    """Return the verdict on the latest new rows, or else on their own table."""
    kept = (entry.read("verdict") for entry in _tests(first))
    verdict = next((one for one in kept if one["other"] == second.run.id), None)
    verdict = verdict or on_own_table(first, second)
    return verdict and verdict | {"address": _address([first, second])}


def _verdicts(entrants: list[Entrant]) -> list[dict[str, Any]]:
    """Of more than two, the one that scores best is set against each of the others."""
    if len(entrants) < 2:
        return []
    best = entrants[0]
    for other in entrants[1:]:
        if (verdict := _between(best, other)) and verdict["leader"]:
            best = other
    pairs = (sorted([best, one], key=entrants.index) for one in entrants if one != best)
    return [verdict for pair in pairs if (verdict := _between(*pair))]


def _differences(runs: list[RunRecord]) -> dict[str, list[str]]:
    told = [{"Table": run.name, **run.described()} for run in runs]
    rows = {label: [one.get(label, "") for one in told] for own in told for label in own}
    return {label: texts for label, texts in rows.items() if len(set(texts)) > 1}
