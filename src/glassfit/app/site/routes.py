"""The app as a whole: its pages, its headers, and how it answers a request that fails."""

from collections.abc import Awaitable, Callable
from dataclasses import asdict

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from glassfit.app.guard import Access, wants_a_page
from glassfit.app.site.advice import Controls
from glassfit.app.site.desk import TEMPLATES, Desk
from glassfit.app.site.jobs import Jobs
from glassfit.app.site.pages import (
    checks,
    comparing,
    editing,
    lessons,
    models,
    playground,
    runs,
    tables,
)
from glassfit.app.site.store import Store
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.remedies import spelling

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "style-src-attr 'unsafe-inline'; "  # by which a term's chart sizes itself
    "form-action 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def site(store: Store, access: Access) -> FastAPI:
    routes = FastAPI(openapi_url=None)
    desk = routes.state.desk = Desk(store, Jobs(store.runs))
    for pages in (tables, runs, comparing, models, checks, editing, playground, lessons):
        routes.include_router(pages.router)
    routes.mount("/static", StaticFiles(packages=[(__package__, "static")]))

    @routes.get("/page.css")
    def theme() -> Response:
        return Response(TEMPLATES.get_template("page.css").render(), media_type="text/css")

    @routes.get("/charts.css")
    def charts() -> Response:
        return Response(TEMPLATES.get_template("charts.css").render(), media_type="text/css")

    @routes.middleware("http")
    async def dress(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        with spelling(Controls().spell):
            response = await answer(request)
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        if "token" in request.query_params:  # links and forms then need not carry it
            response.set_cookie(access.cookie, str(access.token), httponly=True, samesite="strict")
        return response

    def refuse(request: Request, error: Exception) -> Response:
        """The page's script shows the message in place. A link gets a page of its own."""
        status, message = _worded(error)
        told = error if isinstance(error, GlassfitError) else GlassfitError(message)
        (advice,) = desk.advice([told], getattr(request.state, "controls", Controls()))
        if wants_a_page(request):
            return desk.page("refusal", status, message=advice.message)
        remedies = [asdict(remedy) for remedy in advice.remedies]
        return JSONResponse({"detail": advice.message, "remedies": remedies}, status)

    for kind in (GlassfitError, HTTPException, RequestValidationError, ClientDisconnect, Exception):
        routes.add_exception_handler(kind, refuse)
    return routes


def locked_out(status: int, message: str) -> Response:
    """Return the page for a browser that the guard turns away. It can load no other file."""
    html = TEMPLATES.get_template("locked.html").render(status=status, message=message)
    return HTMLResponse(html, status, {"Cache-Control": "no-store"})


def _worded(error: Exception) -> tuple[int, str]:
    match error:
        case GlassfitError():
            return 422, str(error)
        case HTTPException():
            return error.status_code, error.detail
        case RequestValidationError():
            return 422, "; ".join(
                f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:3]
            )
    return (
        500,
        f"That failed: {error!r}. It is a fault of glassfit, and nothing that you gave is lost.",
    )
