"""The OpenAPI description of `glassfit serve`, from the model's own columns."""

from typing import Any

from glassfit import __version__
from glassfit.model.table_model import TableModel
from glassfit.predict.prediction import MOST_REASONS
from glassfit.predict.scoring import Scorer
from glassfit.tables.table import Column

Json = dict[str, Any]
MOST_LEVELS = 50  # that are listed as examples
_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number"}


def description(scorer: Scorer, most_bytes: int) -> Json:
    task = scorer.fitted.task
    refusal = _json({"$ref": "#/components/schemas/Refusal"})
    predict = {
        "operationId": "predict",
        "summary": f'Predict "{task.target}" for each row.',
        "parameters": _parameters(scorer.fitted),
        "requestBody": {"required": True, **_list_of("Row")},
        "responses": {
            "200": {"description": "An answer for each row, in order.", **_list_of("Prediction")},
            "413": {"description": f"The body is past {most_bytes:,} bytes.", **refusal},
            "422": {"description": "A row or a parameter cannot be used.", **refusal},
        },
    }
    health = {"operationId": "health", "responses": {"200": {"description": "The server is up."}}}
    schemas = {"Row": _row(scorer), "Prediction": _prediction(scorer), "Refusal": _REFUSAL}
    doubts = " ".join(finding.message for finding in scorer.fitted.doubts)
    beware = {"description": f"Beware: {doubts}"} if doubts else {}
    return {
        "openapi": "3.1.0",
        "info": {"title": f'A model of "{task.target}"', "version": __version__} | beware,
        "paths": {"/predict": {"post": predict}, "/health": {"get": health}},
        "security": [{}, {"key": []}],
        "components": {
            "schemas": schemas,
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


_REFUSAL = {
    "type": "object",
    "required": ["detail"],
    "properties": {
        "detail": {"description": "What is wrong."},
        "row": {"type": "integer", "description": "Counted from 1."},
        "column": {"type": ["string", "null"]},
    },
}


def _json(schema: Json) -> Json:
    return {"content": {"application/json": {"schema": schema}}}


def _list_of(name: str) -> Json:
    return _json({"type": "array", "items": {"$ref": f"#/components/schemas/{name}"}})


def _parameters(fitted: TableModel) -> list[Json]:
    reasons = {
        "name": "reasons",
        "description": "Add so many of each row's largest reasons, as reason_1 and so on.",
        "schema": {"type": "integer", "minimum": 0, "maximum": MOST_REASONS},
    }
    interval = {
        "name": "interval",
        "description": "Add approximate lower and upper bounds at this level, such as 0.9.",
        "schema": {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
    }
    at = {
        "name": "at",
        "description": "Add the risk by each of these times, such as 1,5, as risk_1 and so on.",
        "schema": {"type": "string"},
    }
    offered = [(reasons, True), (interval, bool(fitted.intervals)), (at, fitted.task.has_times)]
    return [one | {"in": "query"} for one, applies in offered if applies]


def _row(scorer: Scorer) -> Json:
    columns = scorer.fitted.schema.features
    return {
        "type": "object",
        "required": [column.name for column in scorer.fitted.needed],
        "properties": {column.name: _input(column) for column in columns},
        "examples": [scorer.typical],
    }


def _input(column: Column) -> Json:
    """Levels are examples and no enum, since a new one is answered, with a caution."""
    span = column.span and "{:g} to {:g} in training".format(*column.span)
    return {
        "type": ["number", "string", "null"] if column.kind == "number" else ["string", "null"],
        "description": "; ".join(filter(None, [column.kind, span, column.description])),
        **({"examples": column.levels[:MOST_LEVELS]} if column.levels else {}),
    }


def _prediction(scorer: Scorer) -> Json:
    (answer,) = scorer([dict.fromkeys(scorer.typical)])
    always = {name: {"type": _TYPES.get(type(value), "number")} for name, value in answer.items()}
    required = [name for name in always if not name.startswith("risk_")]  # which "at" replaces
    bounds = ("lower", "upper") if scorer.fitted.intervals else ()
    return {
        "type": "object",
        "required": required,
        "properties": always | {name: {"type": "number"} for name in bounds},
        "patternProperties": {"^reason_[0-9]+$": {"type": ["string", "null"]}},
    }
