"""`glassfit inspect`: show how each column of a table is read."""

from typing import TYPE_CHECKING, Any

from glassfit.cli import flags, output
from glassfit.cli.reading import with_read_options
from glassfit.diagnostics import Finding
from glassfit.tables.options import ReadOptions

if TYPE_CHECKING:
    from glassfit.tables.table import Table

SAMPLED_ROWS = 200_000


@with_read_options
def inspect(
    source: flags.Source,
    json: output.Json = False,
    *,
    reading: ReadOptions,
) -> None:
    """Show how each column of a table is read."""
    table, rows, findings = _read(source, reading)
    summaries = [_summary(table, name) for name in table.columns]
    if json:
        output.as_json({"rows": rows, "columns": summaries, "findings": list(map(vars, findings))})
        return
    output.heading(f"{table.name}: {_counted(rows, 'row')}, {_counted(len(summaries), 'column')}")
    output.table(
        ["column", "kind", "missing", "mean", "read as"],
        [_line(table, summary) for summary in summaries],
        align="<<>><",
    )
    output.findings(findings)


def _read(source: str, reading: ReadOptions) -> tuple["Table", int, list[Finding]]:
    from glassfit.tables import parts, reader

    if not parts.is_large(source):
        table = reader.read(source, reading)
        return table, table.frame.height, list(table.findings)
    table, rows = parts.read_sample(source, reading, SAMPLED_ROWS, seed=0)
    message = f"Kinds, missing counts and means come from {table.frame.height:,} random rows."
    sampled = [Finding("sampled", (), message)] if rows > table.frame.height else []
    return table, rows, [*sampled, *table.findings]


def _summary(table: "Table", name: str) -> dict[str, Any]:
    kind, values = table.columns[name].kind, table.frame[name]
    summary = {"name": name, "kind": kind, "missing": values.null_count()}
    return summary | {"mean": values.mean()} if kind == "number" else summary


def _line(table: "Table", summary: dict[str, Any]) -> list[str]:
    name, kind, mean = summary["name"], summary["kind"], summary.get("mean")
    values, span = table.frame[name].drop_nulls(), ""
    if kind in ("number", "date") and len(values):
        span = f"{_shown(values.min())} to {_shown(values.max())}"
    details = "; ".join(filter(None, [span, table.columns[name].description]))
    return [name, kind, f"{summary['missing']:,}", "" if mean is None else _shown(mean), details]


def _shown(value: Any) -> str:
    if not isinstance(value, float):
        return f"{value:%Y-%m-%d}"
    return f"{value:,.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
