"""Add a model's predictions to a table, a part at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from glassfit.diagnostics import Finding
from glassfit.model.cautions import Cautions
from glassfit.model.table_model import TableModel
from glassfit.tables.table import Table
from glassfit.tables.write.writer import with_prefix


@dataclass
class Predictions:
    """Its `findings` are those of the parts that it has been given so far."""

    fitted: TableModel
    interval: float | None = None
    threshold: float | None = None
    prefix: str = ""

    def __post_init__(self) -> None:
        self.fitted.task.check_request(self.interval, self.threshold)
        self._cautions, self._noticed = Cautions(self.fitted.model.variables), Noticed()

    def of(self, parts: Iterable[Table]) -> Iterator[tuple[Table, pl.DataFrame]]:
        """Each part, with the columns to add to it."""
        for table in parts:
            self._noticed.add(table.findings)
            frame = self.fitted.schema.inputs(table)
            predicted, *bounds = self.fitted.predict(frame, self.interval)
            added = self.fitted.task.added_columns(predicted, self.threshold)
            cautions = self._cautions.of(frame, table.cautions)
            more = [*map(pl.Series, ("lower", "upper"), bounds), cautions]
            yield table, with_prefix(table, added.hstack(more), self.prefix)

    @property
    def findings(self) -> list[Finding]:
        return [*self._noticed.findings(), *self._cautions.findings()]


class Noticed:
    """The findings of a table's parts, each kind once."""

    def __init__(self) -> None:
        self._first: list[Finding] = []
        self._parts = Counter[tuple[str, ...]]()

    def add(self, findings: Sequence[Finding]) -> None:
        self._first += [finding for finding in findings if _kind(finding) not in self._parts]
        self._parts.update({*map(_kind, findings)})

    def findings(self) -> list[Finding]:
        return [_with_more(finding, self._parts[_kind(finding)] - 1) for finding in self._first]


def _kind(finding: Finding) -> tuple[str, ...]:
    return (finding.code, *finding.columns)


def _with_more(finding: Finding, parts: int) -> Finding:
    more = f" That is in one part of the table, and {parts:,} more showed the like."
    return replace(finding, message=finding.message + more) if parts else finding
