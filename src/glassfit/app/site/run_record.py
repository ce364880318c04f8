"""One run as its pages know it: what was asked, of which table, and how it ended."""

from dataclasses import dataclass
from typing import Any

from glassfit.app.site.desk import Desk
from glassfit.app.site.edits import BUTTONS, EditCall
from glassfit.app.site.settings import FormSettings
from glassfit.app.site.store import StoreEntry
from glassfit.core.diagnostics import GlassfitError


@dataclass(frozen=True)
class RunRecord:
    entry: StoreEntry
    table: str  # its id
    name: str  # of the table's file
    settings: FormSettings
    outcome: dict[str, Any]
    has_table: bool
    given_name: str
    revisions: list[EditCall]  # the edits since its fit

    @classmethod
    def of(cls, desk: Desk, entry: StoreEntry) -> "RunRecord":
        request = entry.read("request")
        return cls(
            entry,
            request["table"],
            request["name"],
            FormSettings(**request["settings"]),
            desk.jobs.outcome(entry),
            request["table"] in desk.store.tables,
            entry.read("name").get("name", ""),
            [EditCall(**one) for one in request.get("revisions", ())],
        )

    @property
    def title(self) -> str:
        return self.given_name or self.plain_title

    @property
    def plain_title(self) -> str:
        return str(self.outcome.get("title", self.settings.question.title))

    @property
    def facts(self) -> dict[str, list[str]]:
        return dict(self.outcome.get("facts", {}))

    @property
    def advice(self) -> list[dict[str, Any]]:
        """The messages that have a button. Another fit would lose any edits, so then none has."""
        told = [] if self.revisions else self.outcome.get("advice", [])
        return [one for one in told if one["remedies"]]

    def described(self) -> dict[str, str]:
        edits = [f"{BUTTONS[act]}: {text}" for one in self.revisions for act, text in one.steps]
        return self.settings.described() | ({"Edits": "; ".join(edits)} if edits else {})

    def table_entry(self, desk: Desk) -> StoreEntry:
        if not self.has_table:
            raise GlassfitError(
                f'The app\'s copy of {self.name} was deleted. Drop it on "Tables and runs" again, '
                "and start a run from there."
            )
        return desk.store.tables[self.table]
