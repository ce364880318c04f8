"""The playground: points that a student paints, and a learner fitted to them."""

from typing import Annotated, Literal

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import to_json

from glassfit.app.guard import limited
from glassfit.app.site.desk import MOST_FORM_BYTES, AtDesk

MOST_POINTS = 2000
Place = Annotated[float, Field(ge=0, le=1)]

router = APIRouter()


class Painting(BaseModel):
    task: Literal["classes", "curve"]
    learner: str
    step: int
    points: list[tuple[Place, Place, Literal[0, 1, 2], bool]] = Field(max_length=MOST_POINTS)


@router.get("/playground")
def show(desk: AtDesk) -> Response:
    from glassfit.lessons.playground import LEARNERS  # the app opens without the learners

    return desk.page("playground", learners=LEARNERS, most=MOST_POINTS)


@router.post("/playground")
async def fit(request: Request) -> Response:
    body = await limited(request, MOST_FORM_BYTES, "Paint fewer points.").body()
    return Response(await run_in_threadpool(_played, body), media_type="application/json")


def _played(body: bytes) -> bytes:
    from glassfit.lessons.playground import ClickedPoint, play

    try:
        asked = Painting.model_validate_json(body)
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from error
    points = [ClickedPoint(*point) for point in asked.points]
    return to_json(play(asked.task, asked.learner, asked.step, points), inf_nan_mode="null")
