"""`glassfit serve`: one model behind POST /predict."""

from typing import Any

from anyio import CapacityLimiter, to_thread
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from pydantic_core import from_json, to_json
from starlette.requests import ClientDisconnect

from glassfit.api import Model
from glassfit.app.guard import limited
from glassfit.app.openapi import description
from glassfit.core.diagnostics import GlassfitError
from glassfit.tables.records import BadRow

MOST_BYTES = 10**7
THREADS = 2  # so that a long request holds up no short one; more would only contend


def service(model: Model) -> FastAPI:
    routes, scorer = FastAPI(openapi_url=None), model.scorer()
    threads, openapi = CapacityLimiter(THREADS), description(scorer, MOST_BYTES)

    # A header holds ASCII alone, so it has the doubts' codes, and the description their words.
    doubts = ", ".join(finding.code for finding in model.doubts)
    doubted = {"Glassfit-Doubts": doubts} if doubts else {}

    def answer(body: bytes, query: dict[str, Any]) -> bytes:
        return to_json(scorer(_rows(body), **query), inf_nan_mode="null")

    @routes.post("/predict")
    async def predict(
        request: Request,
        interval: float | None = None,
        reasons: int | None = None,
        at: str | None = None,
    ) -> Response:
        body = await limited(request, MOST_BYTES, "Send fewer rows at a time.").body()
        query = {"interval": interval, "reasons": reasons, "at": at}
        content = await to_thread.run_sync(answer, body, query, limiter=threads)
        return Response(content, media_type="application/json", headers=doubted)

    @routes.get("/health")
    async def health() -> Response:
        return JSONResponse({"status": "ok"})

    @routes.get("/")
    @routes.get("/openapi.json")
    async def describe() -> Response:
        return JSONResponse(openapi)

    @routes.exception_handler(GlassfitError)
    async def refuse(_: Request, error: GlassfitError) -> Response:
        place = {"row": error.row, "column": error.column} if isinstance(error, BadRow) else {}
        return JSONResponse({"detail": str(error), **place}, 422)

    routes.add_exception_handler(ClientDisconnect, lambda *_: Response(status_code=400))
    return routes


def _rows(body: bytes) -> list[Any]:
    try:
        rows = from_json(body, cache_strings="keys")
    except ValueError as error:
        raise GlassfitError(f"The body is not valid JSON: {error}.") from error
    if not isinstance(rows, list):
        raise GlassfitError('Send a JSON list of rows, even for one row: [{"column": 1}].')
    return rows
