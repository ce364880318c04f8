"""What a user may ask of a run's model about new rows: the controls, and their request."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

from glassfit.app.site.advice import READING_CONTROLS, Controls
from glassfit.app.site.fields import Field
from glassfit.app.site.questions import PREFIX
from glassfit.app.site.settings import given
from glassfit.core.diagnostics import GlassfitError
from glassfit.model.decision import Decision
from glassfit.model.links import Log
from glassfit.model.points import PointScale
from glassfit.model.request import PredictionRequest
from glassfit.model.table_model import TableModel
from glassfit.predict.scorecard import Scorecard

LEVEL, REASONS = 0.9, 3
REASONS_BOX = Field("reasons", "Add reasons", takes="tick")
THRESHOLD = Field("threshold", "Say yes from a chance of", takes="number", blank="0.5")
ADVERSE = Field("adverse", "Add what counts against each row", takes="tick")
POINTS = Field("points", "Add scorecard points", takes="tick")
AT = Field("at", "Risk by these times", takes="numbers", blank="as 1, 5")
SCALE = (
    Field("base_points", "Base points", takes="number", blank="600"),
    Field("base_odds", "At odds of", takes="number", blank="50"),
    Field("pdo", "Points to double the odds", takes="number", blank="20"),
)
WORSE = Field("worse", "What counts against a row", blank="detect")


def level_for(fitted: TableModel) -> float | None:
    return LEVEL if fitted.task.has_intervals else None


def card_of(fitted: TableModel) -> Literal["points", "relativities", "unbanded"] | None:
    """Return what its scorecard has, or "unbanded" if only a fit with bands could have one."""
    try:
        return "points" if Scorecard(fitted, PointScale()).has_points else "relativities"
    except GlassfitError:
        could = len(fitted.task.classes) == 2 or type(fitted.model.link) is Log
        return "unbanded" if could else None


def scale_of(form: Mapping[str, str]) -> dict[str, Any]:
    return given({one.name: one.value(form.get(one.name, "")) for one in SCALE})


def controls_for(fitted: TableModel) -> Controls:
    """Return the controls beside the place where new rows are dropped."""
    task = fitted.task
    worse = {name: name for name in task.classes or ("higher", "lower")}
    own = [
        (REASONS_BOX, True),
        (ADVERSE, True),
        (replace(WORSE, choices=worse), True),
        (THRESHOLD, task.positive is not None or len(task.classes) == 2),
        (POINTS, card_of(fitted) == "points"),
        (AT, task.has_times),
        (PREFIX, True),
    ]
    return Controls({one.name: one for one, applies in own if applies} | READING_CONTROLS)


def request_of(
    fitted: TableModel, form: Mapping[str, str], scale: Mapping[str, str]
) -> PredictionRequest:
    fields = controls_for(fitted).fields
    asked = given({key: one.value(form.get(key, "")) for key, one in fields.items()})
    adverse = "adverse" in asked
    return PredictionRequest(
        level_for(fitted),
        Decision(asked.get("threshold")),
        asked.get("prefix", ""),
        REASONS
        if "reasons" in asked and not adverse
        else None,  # adverse ones have their own count
        at=asked.get("at"),
        adverse=adverse,
        worse=asked.get("worse") if adverse else None,
        points=PointScale(**scale_of(scale)) if "points" in asked else None,
    )
