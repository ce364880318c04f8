"""Which of two runs to keep, judged where possible on rows that neither had learned from."""

import filecmp
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from glassfit import api
from glassfit.app.site.pages.models import opened
from glassfit.app.site.settings import FormSettings
from glassfit.app.site.store import HELD_OUT, StoreEntry
from glassfit.model.decision import Decision
from glassfit.tables.options import ReadOptions

if TYPE_CHECKING:
    from glassfit.workflows.validate.comparison import ModelComparison


@dataclass(frozen=True)
class Entrant:
    name: str
    run: StoreEntry
    table: Path | None  # the file that it learned from, unless that has been deleted

    @property
    def reading(self) -> dict[str, Any]:
        return FormSettings(**self.run.read("request")["settings"]).reading


@lru_cache(maxsize=8)
def on_own_table(first: Entrant, second: Entrant) -> dict[str, Any] | None:
    """Return the verdict on a table that they learned from, if the app still has one."""
    from glassfit.workflows.fit.held_out import HeldOut  # the app opens without the learners
    from glassfit.workflows.validate.held_out import on_held_out

    owner = first if first.table else second
    if owner.table is None:
        return None
    found = _compared(first, second, owner.table, ReadOptions(**owner.reading))
    paths = [one.run.folder / HELD_OUT for one in (first, second)]
    if _same_rows(first, second) and all(path.exists() for path in paths):
        held = []
        for path in paths:
            with np.load(path) as arrays:
                held.append(HeldOut(**arrays))
        if fair := on_held_out(found, held):
            rows = f"{len(fair.rows):,} rows of {owner.table.name}"
            return _verdict(fair, f"Judged on {rows}, as predicted while they were held out.")
    return _verdict(found, f"Judged on the rows of {owner.table.name}.")


def on_new_rows(
    first: Entrant, second: Entrant, table: Path, reading: ReadOptions
) -> dict[str, Any]:
    return _verdict(
        _compared(first, second, table, reading), f"Judged on the rows of {table.name}."
    )


def _same_rows(first: Entrant, second: Entrant) -> bool:
    if not (first.table and second.table and first.reading == second.reading):
        return False
    return first.table == second.table or filecmp.cmp(first.table, second.table, shallow=False)


def _compared(
    first: Entrant, second: Entrant, table: Path, reading: ReadOptions
) -> "ModelComparison":
    from glassfit.workflows.validate.comparison import compare

    models = [(one.name, opened(one.run)[1].fitted) for one in (first, second)]
    return compare(models, None, table, reading, Decision())


def _verdict(found: "ModelComparison", basis: str) -> dict[str, Any]:
    """Return a record that can be kept. A model is never advised for rows that it learned from."""
    shown, names = api.Comparison(found), [one.name for one in found.contenders]
    sizes = [len(one.fitted.model.columns) for one in found.contenders if one.fitted]
    if found.better and found.better.saw_rows:
        tone, headline = "care", "To choose between these, drop new rows below."
    elif found.better:
        tone, headline = "good", f"Keep {found.better.name}."
    elif any(one.saw_rows for one in found.contenders):
        tone, headline = "care", "No real difference on these rows. New rows may tell."
    else:
        tone, headline = "good", "No real difference."
        if len(set(sizes)) == 2:
            headline += f" {names[sizes.index(min(sizes))]} needs fewer columns."
    if found.better and found.better.fitted and found.better.fitted.doubts:
        doubt = found.better.fitted.doubts[0].kind.title.lower()
        tone, headline = "care", f"{found.better.name} scores better, but beware: {doubt}."
    return {
        "names": names,
        "leader": found.tests[0].leader,
        "tone": tone,
        "headline": headline,
        "text": f"{shown.verdict} {basis}",
        "differences": shown.differences,
        "report": shown.page().html(),
    }
