"""How each column of a table is read."""

from dataclasses import dataclass
from typing import Any

from glassfit.core.diagnostics import Finding
from glassfit.tables import parts, reader
from glassfit.tables.formats.sources import Source
from glassfit.tables.options import ReadOptions
from glassfit.tables.table import Table

SAMPLED_ROWS = 200_000


@dataclass(frozen=True)
class Inspection:
    table: Table  # all its rows, or a sample
    rows: int
    findings: tuple[Finding, ...]

    def summary(self, name: str) -> dict[str, Any]:
        kind, values = self.table.columns[name].kind, self.table.frame[name]
        summary = {"name": name, "kind": kind, "missing": values.null_count()}
        return summary | {"mean": values.mean()} if kind == "number" else summary


def inspect_table(source: Source, reading: ReadOptions) -> Inspection:
    if not parts.is_large(source := parts.fetched(source, reading)):
        table = reader.read(source, reading)
        return Inspection(table, table.frame.height, table.findings)
    table, rows = parts.read_sample(source, reading, SAMPLED_ROWS, seed=0)
    message = f"Kinds, missing counts and means come from {table.frame.height:,} random rows."
    sampled = [Finding("sampled", (), message)] if rows > table.frame.height else []
    return Inspection(table, rows, (*sampled, *table.findings))
