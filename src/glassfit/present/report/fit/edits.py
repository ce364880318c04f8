"""The log of a model's edits, for the terminal, the page and JSON."""

from typing import Any

from glassfit.model.table_model import TableModel
from glassfit.present.report.page import Block, TableBlock
from glassfit.present.report.words import label


def blocks(fitted: TableModel) -> list[Block]:
    rows = [[edit.what, edit.why, edit.cost_in_words(label(edit.metric))] for edit in fitted.edits]
    title = "Edits, with what each cost on the test rows when it was made:"
    return [TableBlock(["edit", "why", "cost"], rows, "<<<", title, wraps=True)] if rows else []


def records(fitted: TableModel) -> list[dict[str, Any]]:
    return [
        {"what": edit.what, "why": edit.why, "cost": edit.cost.value, "metric": edit.metric}
        | {"lower": edit.cost.lower, "upper": edit.cost.upper}
        for edit in fitted.edits
    ]
