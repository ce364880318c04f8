"""How a table was read: in words, and as JSON."""

from typing import Any

from glassfit.core.diagnostics import counted
from glassfit.core.formatting import significant
from glassfit.core.remedies import option, spell
from glassfit.present.report.page import Block, Prose, TableBlock
from glassfit.workflows.explore.inspection import Inspection

_OVERRIDES = (
    f"To read a column otherwise, give {option.kinds({'COLUMN': 'number'})} (or category, date, "
    f"text or id), {option.decimal}, {option.date_format} or {option.missing}."
)


def summary(found: Inspection) -> list[Block]:
    names = found.table.columns
    title = f"{found.table.name}: {counted(found.rows, 'row')}, {counted(len(names), 'column')}"
    header = ["column", "kind", "missing", "mean", "read as"]
    return [
        TableBlock(header, [column_line(found, name) for name in names], "<<>><", title),
        Prose(spell(_OVERRIDES)),
    ]


def record(found: Inspection) -> dict[str, Any]:
    return {"rows": found.rows, "columns": list(map(found.summary, found.table.columns))}


def column_line(found: Inspection, name: str) -> list[str]:
    table, summary = found.table, found.summary(name)
    kind, mean = summary["kind"], summary.get("mean")
    values, span = table.frame[name].drop_nulls(), ""
    if kind in ("number", "date") and len(values):
        span = f"{_shown(values.min())} to {_shown(values.max())}"
    details = "; ".join(filter(None, [span, table.columns[name].description]))
    return [name, kind, f"{summary['missing']:,}", "" if mean is None else _shown(mean), details]


def _shown(value: Any) -> str:
    if not isinstance(value, float):
        return f"{value:%Y-%m-%d}"
    return significant(value, 6)
