"""What a model was made to obey: its directions and the log of its edits, for pages and JSON."""

from typing import Any

from glassfit.model.table_model import TableModel
from glassfit.present.report.page import Block, Prose, TableBlock
from glassfit.present.report.words import label
from glassfit.workflows.edit.lineage import flags_of


def blocks(fitted: TableModel) -> list[Block]:
    rows = [[edit.what, edit.why, edit.cost_in_words(label(edit.metric))] for edit in fitted.edits]
    title = "Edits, with what each cost on the test rows when it was made:"
    return [TableBlock(["edit", "why", "cost"], rows, "<<<", title, wraps=True)] if rows else []


def directions(fitted: TableModel) -> list[Block]:
    """Tell of the monotone constraints that its fit was given."""
    flags, task = flags_of(fitted), fitted.task
    told = [
        f"never {verb} with a rise in {flags[name][0].replace(',', ', ')}"
        for name, verb in (("increasing", "falls"), ("decreasing", "rises"))
        if name in flags
    ]
    subject = task.subject(task.shown or 0)
    return [Prose(f"By constraint, {subject} {', and '.join(told)}.")] if told else []


def records(fitted: TableModel) -> list[dict[str, Any]]:
    return [
        {"what": edit.what, "why": edit.why, "cost": edit.cost.value, "metric": edit.metric}
        | {"lower": edit.cost.lower, "upper": edit.cost.upper}
        for edit in fitted.edits
    ]
