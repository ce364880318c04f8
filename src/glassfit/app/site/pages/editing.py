"""Edit a model's terms on their charts, see what each edit costs, and save them as a new run."""

import json
import threading
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastapi import APIRouter, BackgroundTasks, Request, Response

from glassfit.app.site import edits
from glassfit.app.site.advice import Controls
from glassfit.app.site.desk import AtDesk, Desk, Form, advise_for, see
from glassfit.app.site.pages.models import opened
from glassfit.app.site.run_record import RunRecord
from glassfit.app.site.store import StoreEntry
from glassfit.app.site.term_charts import TermChart, editable_terms, summary_of, whole_effects
from glassfit.core.diagnostics import GlassfitError
from glassfit.model.edits import Edit
from glassfit.present.explain.terms import TermSummary
from glassfit.present.report.words import label

if TYPE_CHECKING:
    from glassfit.workflows.edit.workflow import Editor, Preview

CONTROLS = Controls({"why": edits.WHY}, buttons=edits.BUTTONS)

router = APIRouter()
_one_at_a_time = threading.Lock()


@lru_cache(maxsize=1)
def _editor(run: StoreEntry, table: Path, test: Path | None) -> "Editor":
    return opened(run)[0].editor(table, test=test)


@lru_cache(maxsize=16)  # so that an undo needs no fit
def _previewed(run: StoreEntry, table: Path, test: Path | None, steps: str) -> "Preview":
    with _one_at_a_time:
        return _editor(run, table, test).preview("", **edits.arguments(json.loads(steps)))


def _preview(desk: Desk, run: RunRecord, steps: list[Any]) -> "Preview | None":
    table = run.table_entry(desk)
    test = table.beside.get(run.settings.options.get("test", ""))
    return _previewed(run.entry, table.file, test, json.dumps(steps)) if steps else None


def _warm_up(desk: Desk, run: RunRecord, title: str) -> None:
    """Read the table and load the learner while the user looks at the first chart."""
    with suppress(GlassfitError):
        _preview(desk, run, [["drop", title]])


@lru_cache(maxsize=2)
def _terms(run: StoreEntry) -> dict[str, TermSummary]:
    return editable_terms(opened(run)[1].fitted)


def _draft(run: RunRecord) -> dict[str, Any]:
    return {"steps": [], "form": {}} | run.entry.read("edits")


@router.get("/runs/{id}/edit")
def show(request: Request, desk: AtDesk, id: str, later: BackgroundTasks) -> Response:
    advise_for(request, CONTROLS)
    run = RunRecord.of(desk, desk.store.runs[id])
    later.add_task(_warm_up, desk, run, list(_terms(run.entry))[-1])
    return _page(desk, run, _draft(run))


@router.post("/runs/{id}/edit")
def change(request: Request, desk: AtDesk, id: str, form: Form) -> Response:
    """Keep the form, and make or undo an edit if its button was pressed."""
    advise_for(request, CONTROLS)
    run = RunRecord.of(desk, desk.store.runs[id])
    draft, action = _draft(run), form.get("action")
    steps, kept = draft["steps"], {key: form.get(key, "") for key in ("term", "why")}
    if action == "undo":
        steps = steps[:-1]
    elif action:
        shown = TermChart.of(_chosen(_terms(run.entry), form))
        steps = [*steps, list(edits.step_of(form, shown.subject, shown.is_date, shown.is_factor))]
        _preview(desk, run, steps)  # an edit that is refused is not kept
    elif form.get("term") == form.get("shown"):
        kept = form
    run.entry.write("edits", draft := {"steps": steps, "form": kept})
    return _page(desk, run, draft)


@router.post("/runs/{id}/edit/save")
def save(request: Request, desk: AtDesk, id: str, form: Form) -> Response:
    run = RunRecord.of(desk, desk.store.runs[id])
    if not (steps := _draft(run)["steps"]):
        raise GlassfitError("Make an edit first.")
    if not (why := form.get("why", "").strip()):
        raise GlassfitError(f'Fill in "{edits.WHY.label}": the reason goes into the report.')
    revisions = [*run.revisions, edits.EditCall(id, why, steps)]
    started = desk.jobs.start(run.table_entry(desk), run.settings, revisions)
    started.write("name", {"name": f"{run.title.removesuffix(', edited')}, edited"})
    run.entry.write("edits", {})
    return see(f"/runs/{started.id}")


def _chosen(terms: dict[str, TermSummary], form: dict[str, str]) -> TermSummary:
    return terms.get(form.get("term", "")) or next(iter(terms.values()))


def _what(edit: Edit, term: TermSummary) -> str:
    """Add a pinned effect as its chart has it."""
    if edit.constraint.action != "effect" or term.scale.kind == "amount":
        return edit.what
    return f"{edit.what} ({term.scale.signed(edit.constraint.numbers[0])})"


def _page(desk: Desk, run: RunRecord, draft: dict[str, Any]) -> Response:
    fitted = opened(run.entry)[1].fitted
    terms, preview = _terms(run.entry), _preview(desk, run, draft["steps"])
    before, now = _chosen(terms, draft["form"]), terms
    if preview:
        now = whole_effects(summary_of(fitted, term) for term in preview.terms)
    title = before.term.title
    made = preview.edits if preview else ()
    return desk.page(
        "edit",
        run=run,
        titles={title: title if title in now else f"{title} (dropped)" for title in terms},
        title=title,
        before=TermChart.of(before),
        after=TermChart.of(now[title]) if title in now else None,
        made=[
            (
                _what(edit, terms.get(edit.constraint.subject, before)),
                edit.cost_in_words(label(edit.metric)),
            )
            for edit in made
        ],
        earlier=[edit.what for edit in fitted.edits],
        form=draft["form"],
        buttons=edits.BUTTONS,
        fields={"place": edits.PLACE, "value": edits.EFFECT, "why": edits.WHY},
    )
