"""What every route is handed: the store, the workers, the templates, and what the browser sent."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import parse_qsl

import anyio
import jinja2
from fastapi import Depends, Request
from fastapi.responses import HTMLResponse, RedirectResponse

from glassfit.app.guard import limited
from glassfit.app.site.advice import Advice, Controls
from glassfit.app.site.jobs import Jobs
from glassfit.app.site.questions import READING
from glassfit.app.site.store import Store
from glassfit.core.diagnostics import Finding, GlassfitError

MOST_UPLOAD_BYTES = 500 * 10**6
MOST_FORM_BYTES = 10**6
# A report or a lesson has its script and style inline. It gets no way to reach the app.
SELF_CONTAINED = {
    "Content-Security-Policy": "sandbox allow-scripts allow-downloads; default-src 'none'; "
    "script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:; "
    "frame-ancestors 'self'"
}
# A frame keeps a dropped file from the page around it, so its own page passes it on.
PASS_DROPS = b"""<script>
for (const kind of ["dragover", "drop"]) addEventListener(kind, (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  if (kind === "drop") parent.postMessage({ dropped: [...event.dataTransfer.files] }, "*");
});
</script>"""

TEMPLATES = jinja2.Environment(
    loader=jinja2.ChoiceLoader(
        [jinja2.PackageLoader("glassfit.app.site"), jinja2.PackageLoader("glassfit.present.report")]
    ),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals |= {"READING": READING, "MOST_MB": MOST_UPLOAD_BYTES // 10**6}


@dataclass(frozen=True)
class Desk:
    store: Store
    jobs: Jobs

    def page(self, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
        html = TEMPLATES.get_template(f"{template}.html").render(values, folder=self.store.folder)
        return HTMLResponse(html, status)

    def advice(self, told: Iterable[Finding | GlassfitError], controls: Controls) -> list[Advice]:
        found = map(controls.advice, told)
        return [replace(one, message=self.store.unplaced(one.message)) for one in found]


def advise_for(request: Request, controls: Controls) -> None:
    """Have any refusal of this request name the controls of the form that sent it."""
    request.state.controls = controls


def framed(html: bytes) -> HTMLResponse:
    """Answer with a report or a lesson, for a frame of one of the app's pages."""
    return HTMLResponse(html + PASS_DROPS, headers=SELF_CONTAINED)


def see(path: str) -> RedirectResponse:
    return RedirectResponse(path, 303)


async def receive_file(request: Request, path: Path) -> None:
    """The body is the file itself, so it goes to disk as it comes."""
    advice = "Save fewer rows or columns, or save the table as Parquet, which is smaller."
    chunks = limited(request, MOST_UPLOAD_BYTES, advice).stream()
    async with await anyio.open_file(path, "wb") as file:
        async for chunk in chunks:
            await file.write(chunk)


async def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


async def _form(request: Request) -> dict[str, str]:
    body = await limited(request, MOST_FORM_BYTES, "Send less.").body()
    return dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))


AtDesk = Annotated[Desk, Depends(_desk)]
Form = Annotated[dict[str, str], Depends(_form)]
