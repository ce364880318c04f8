"""The lessons, on their own data or on one of the user's tables."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.exceptions import HTTPException

from glassfit.app.site.advice import Controls
from glassfit.app.site.desk import AtDesk, Desk, Form, framed, see
from glassfit.app.site.fields import Field
from glassfit.app.site.pages.tables import inspected, received
from glassfit.app.site.questions import QUESTIONS
from glassfit.app.site.settings import FormSettings
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.remedies import spelling
from glassfit.lessons.catalogue import TOPICS, Topic
from glassfit.tables.options import ReadOptions

TARGET = Field("target", "Column to predict", ("number", "category"))
COLUMNS = Field("columns", "Draw", ("number",), blank="the most telling")
SECOND = Field("second", "And", ("number",))
CONTROLS = Controls({one.name: one for one in (TARGET, COLUMNS, SECOND)})

router = APIRouter()


@router.get("/lessons")
def index(desk: AtDesk) -> Response:
    return desk.page("lessons", topics=TOPICS)


@router.get("/lessons/{name}")
def show(desk: AtDesk, name: str) -> Response:
    place = TOPICS.index(topic := _topic(name))
    chosen, columns, problems = _choice(desk), {}, []
    try:
        if chosen and topic.takes_table:
            columns = _columns(desk, chosen["table"])
        _lesson(desk, topic)
    except GlassfitError as error:
        problems = desk.advice([error], CONTROLS)
    return desk.page(
        "lesson",
        topic=topic,
        number=place + 1,
        before=TOPICS[place - 1] if place else None,
        after=next(iter(TOPICS[place + 1 :]), None),
        tables=list(desk.store.tables),
        chosen=chosen,
        columns=columns,
        fields=CONTROLS.fields,
        problems=problems,
    )


@router.get("/lessons/{name}/page")
def page(desk: AtDesk, name: str) -> Response:
    try:
        return framed(_lesson(desk, _topic(name)))
    except GlassfitError:  # the page around the frame says why
        return framed(_built(_topic(name), None, "{}"))


@router.post("/lessons/{name}")
def choose(desk: AtDesk, name: str, form: Form) -> Response:
    kept, table = desk.store.own.read("lessons"), form.get("table", "")
    if table == kept.get("table") and table in desk.store.tables and TARGET.name in form:
        desk.store.tables[table].write(
            "lessons", {key: form.get(key, "") for key in CONTROLS.fields}
        )
    desk.store.own.write("lessons", {"table": table})
    return see(f"/lessons/{_topic(name).name}")


@router.post("/lessons/{topic}/table")
async def upload(request: Request, desk: AtDesk, topic: str, name: str) -> Response:
    desk.store.own.write("lessons", {"table": (await received(request, desk, name)).id})
    return see(f"/lessons/{_topic(topic).name}")


def _topic(name: str) -> Topic:
    for topic in TOPICS:
        if topic.name == name:
            return topic
    raise HTTPException(404, 'There is no such lesson. "Lessons" lists them.')


def _settings(desk: Desk, id: str) -> FormSettings:
    return FormSettings(**desk.store.tables[id].read("settings"))


def _columns(desk: Desk, id: str) -> dict[str, str]:
    read = inspected(desk.store.tables[id], _settings(desk, id).read_options).table
    return {name: column.kind for name, column in read.columns.items()}


def _choice(desk: Desk) -> dict[str, str]:
    """Return the chosen table and columns. At first, the target is that of the table's page."""
    if (id := desk.store.own.read("lessons").get("table", "")) not in desk.store.tables:
        return {}
    columns, kept = _columns(desk, id), desk.store.tables[id].read("lessons")
    chosen = {key: one.shown(kept.get(key), columns) for key, one in CONTROLS.fields.items()}
    if not kept:
        asked = _settings(desk, id).answers.get("fit.target")
        chosen["target"] = QUESTIONS["fit"].fields[0].shown(asked, columns)
    return {"table": id, **chosen}


def _lesson(desk: Desk, topic: Topic) -> bytes:
    if not (topic.takes_table and (chosen := _choice(desk))):
        return _built(topic, None, "{}")
    asked = {
        "reading": _settings(desk, chosen["table"]).read_options,
        "target": chosen["target"] or None,
        "columns": [chosen[key] for key in ("columns", "second") if chosen[key]],
    }
    return _built(topic, desk.store.tables[chosen["table"]].file, json.dumps(asked))


@lru_cache(maxsize=2 * len(TOPICS))
def _built(topic: Topic, path: Path | None, asked: str) -> bytes:
    from glassfit.lessons.own_table import OwnTable  # the app opens without the learners

    given: dict[str, Any] = json.loads(asked)
    with spelling(CONTROLS.spell):
        table = None
        if path:
            reading = ReadOptions(**given["reading"])
            table = OwnTable(str(path), reading, given["target"], given["columns"])
        return topic.page(table).html().encode(errors="replace")
