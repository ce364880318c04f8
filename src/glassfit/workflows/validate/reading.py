"""A table that is read once, for several models and for columns that no model knows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Self

from glassfit.core.diagnostics import Finding, GlassfitError
from glassfit.model.schema import Schema
from glassfit.tables import reader
from glassfit.tables.cells import Cells
from glassfit.tables.formats import sources
from glassfit.tables.formats.sources import Source
from glassfit.tables.options import ReadOptions
from glassfit.tables.parts import fetched, is_large, no_rows
from glassfit.tables.stretches import Draw, Stretch
from glassfit.tables.table import Table, match, resolve_all
from glassfit.workflows.fit.missing import showing_codes
from glassfit.workflows.fit.roles import Labelled, labelled
from glassfit.workflows.fit.scan import SAMPLE_CELLS

MOST_ROWS = 1_000_000  # of a source that is too large for memory


@dataclass(frozen=True)
class HeldTable:
    cells: Cells
    reading: ReadOptions

    @classmethod
    def of(cls, source: Source, reading: ReadOptions, schema: Schema) -> Self:
        expected, source = schema.labelled_columns, fetched(source, reading)
        if not is_large(source):
            return cls(sources.load(source, reading, expected), reading)
        chunks = Stretch.whole(source, reading, expected).chunks()
        draws = (Draw.of(chunk, MOST_ROWS, 0, SAMPLE_CELLS) for chunk in chunks)
        if (first := next(draws, None)) is None:
            raise no_rows(source)
        draw = reduce(Draw.then, draws, first)
        cells = replace(sources.joined(str(source), draw.held), name=str(source))
        if (held := cells.frame.height) < draw.rows:
            cells = cells.noting("sample", f"A random {held:,} of {draw.rows:,} rows were read.")
        return cls(cells, reading)

    def as_known_to(self, schema: Schema, unneeded: Iterable[str] = ()) -> Table:
        target = schema.task.column
        columns = [showing_codes(one) if one is target else one for one in schema.labelled_columns]
        optional = {column.name for column in schema.optional}.union(unneeded)
        return reader.with_columns(self.cells, columns, self.reading, optional)

    def named(self, names: Iterable[str]) -> Table:
        """Read these columns as `fit` would, whatever a model takes them for."""
        cells = self.cells
        found = list(dict.fromkeys(resolve_all(names, cells.frame.columns, cells.name)))
        kinds = {name: kind for name, kind in self.reading.kinds.items() if match(name, found)}
        chosen = replace(cells, frame=cells.frame[:, found], findings=())
        return reader.with_kinds(chosen, replace(self.reading, kinds=kinds), keep=found)


def usable(schema: Schema, table: Table) -> Labelled:
    """Return the rows that can be scored, with all that was noticed in reading them."""
    rows, places, left_out = labelled(schema, table)
    findings = [*table.findings, *left_out]
    refuse_empty(len(rows), table.name, findings)
    return Labelled(rows, places, findings)


def refuse_empty(rows: int, table: str, findings: Sequence[Finding]) -> None:
    if not rows:
        reasons = "".join(f" {finding.marked}" for finding in findings)
        raise GlassfitError(f"{table} has no rows to score.{reasons}")
