"""All the usable rows of a table that may not fit in memory: how many there are, and a sample."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Self

import numpy as np
import polars as pl

from glassfit.checks.wild import Fence
from glassfit.diagnostics import Finding
from glassfit.features.variable import FEW_MISSING
from glassfit.fitting.roles import Labelled, Roles, labelled
from glassfit.fitting.target import MOST_CLASSES
from glassfit.model.noticed import Noticed
from glassfit.model.schema import Schema
from glassfit.numerics.arrays import Ints
from glassfit.numerics.spool import spooled
from glassfit.progress import progress
from glassfit.selection.dataset import Dataset
from glassfit.tables.formats.sources import Source
from glassfit.tables.options import ReadOptions
from glassfit.tables.parts import is_large, read_parts, read_sample
from glassfit.tables.reader import read
from glassfit.tables.table import Column, Table

SAMPLE_ROWS = 100_000
SAMPLE_CELLS = 20_000_000  # of a large source, so that a wide one gives fewer rows
RARE = 20  # a class that a sample should hold fewer rows of might be missed altogether
ROWS_PER_RARE_CLASS = 5
MOST_LEVELS = 1000  # of one column, that are looked for outside the sample

Parts = Iterable[Table]  # a table in parts, which can be gone through again and again


@dataclass(frozen=True)
class TableScan:
    """A row's rank is its place among the usable rows."""

    schema: Schema
    parts: Parts
    rows: int
    weight: float
    least: float  # of the target
    greatest: float
    rare: Ints  # the ranks of a few rows of each class that a sample might miss
    most: int  # rows in a sample
    findings: list[Finding]
    fences: Sequence[Fence]

    @classmethod
    def of(cls, schema: Schema, parts: Parts, fences: Sequence[Fence] = ()) -> Self:
        rows, weight, least, greatest, most = 0, 0.0, np.inf, -np.inf, SAMPLE_ROWS
        noticed, counts = Noticed(), np.zeros(len(schema.task.classes), dtype=np.int64)
        firsts: list[list[int]] = [[] for _ in counts]
        for index, part in enumerate(parts):
            dataset, _, left_out = labelled(schema, part, fences=fences)
            noticed.add([*part.findings, *left_out])
            if dataset.n_classes:
                counts += np.bincount(dataset.y, minlength=len(counts))
                _note_firsts(firsts, dataset.y, rows)
            rows, weight = rows + len(dataset), weight + float(dataset.weights.sum())
            least = min(least, dataset.y.astype(float).min(initial=np.inf))
            greatest = max(greatest, dataset.y.astype(float).max(initial=-np.inf))
            most = _affordable(dataset.frame.width) if index else most
        rare = [rank for k in np.flatnonzero(counts * most < RARE * rows) for rank in firsts[k]]
        totals = rows, weight, float(least), float(greatest)
        return cls(
            schema, parts, *totals, np.array(rare, np.int64), most, noticed.findings(), fences
        )

    def findings_with(self, sampled: Iterable[Finding]) -> list[Finding]:
        """And those that came of settling the columns' kinds, if no part repeats them."""
        kinds = {(finding.code, finding.columns) for finding in self.findings}
        return [*(one for one in sampled if (one.code, one.columns) not in kinds), *self.findings]

    def datasets(self) -> Iterator[Dataset]:
        """Each part's usable rows, with weights that average 1 over the whole table."""
        for part in self.parts:
            dataset = labelled(self.schema, part, fences=self.fences).dataset
            w = None if dataset.w is None else dataset.w * (self.rows / self.weight)
            yield replace(dataset, w=w)

    @cached_property
    def telling(self) -> Dataset:
        """The few rows that show what a sample may hide."""

        def among(rows: Dataset) -> Dataset:
            columns = [*rows.frame, *([] if rows.n_classes else [pl.Series(rows.y)])]
            return rows.take(np.unique(np.concatenate([*map(_telling_rows, columns)])))

        found = (among(dataset) for dataset in self.datasets() if len(dataset))
        return reduce(lambda held, more: among(Dataset.joined([held, more])), found)

    def drawn(self, seed: int, *, every_class: bool = True) -> Ints:
        """The ranks of all rows, or of as many as a sample takes, in order."""
        if self.rows <= self.most:
            return np.arange(self.rows)
        ranks = np.random.default_rng(seed).choice(self.rows, self.most, replace=False)
        return np.union1d(ranks, self.rare) if every_class else np.sort(ranks)

    def take(self, ranks: Ints, seed: int = 0) -> Labelled:
        frames, lines, places, first, start = [], [], [], 0, 0
        for part in self.parts:
            usable = labelled(self.schema, part, fences=self.fences).rows
            rows = usable[ranks[(first <= ranks) & (ranks < first + len(usable))] - first]
            # A few strings would keep all of their part alive, so they are copied.
            frames.append(part.frame[rows].with_columns(pl.col(pl.String) + ""))
            lines.append(part.lines[rows])
            places.append(start + rows)
            first, start = first + len(usable), start + part.frame.height
        table = replace(part, frame=pl.concat(frames, rechunk=True), lines=pl.concat(lines))
        dataset = labelled(replace(self.schema, count=None), table, seed).dataset  # a row a case
        return Labelled(dataset, np.concatenate(places), [*self.findings])


def _telling_rows(column: pl.Series) -> Ints:
    """A few blanks, and the least and the greatest value or a row of each category."""
    rows = column.is_null().arg_true().head(FEW_MISSING).to_list()
    if column.dtype == pl.String:
        rows += column.arg_unique().head(MOST_LEVELS).to_list()
    elif column.count():
        rows += [column.arg_min(), column.arg_max()]
    return np.array(rows, dtype=np.int64)


def _note_firsts(firsts: list[list[int]], y: Ints, start: int) -> None:
    for k, ranks in enumerate(firsts):
        if wanted := ROWS_PER_RARE_CLASS - len(ranks):
            ranks += (start + np.flatnonzero(y == k)[:wanted]).tolist()


def _affordable(width: int) -> int:
    return min(SAMPLE_ROWS, SAMPLE_CELLS // width)


def scored_rows(schema: Schema, source: Source, reading: ReadOptions) -> tuple[Labelled, str]:
    """The rows to score a model on, and the table's name."""
    optional = [column.name for column in schema.optional]
    with _kept(source, schema.labelled_columns, reading, optional) as parts:
        scan = TableScan.of(schema, parts)
        rows, name = scan.take(scan.drawn(0, every_class=False)), next(iter(parts)).name
    if (count := len(rows.dataset)) < scan.rows:
        message = f"The scores are for a random {count:,} of the {scan.rows:,} usable rows."
        rows.findings.append(Finding("sample", (), message))
    return rows, str(source) if is_large(source) else name


@contextmanager
def opened(
    source: Source, reading: ReadOptions, roles: Roles, seed: int
) -> Iterator[tuple[Table, Parts]]:
    """A table by which to settle each column's job, and all the rows. A large source is read
    twice: a sample shows its columns' kinds, and then every part is read as that showed.
    """
    if not is_large(source):
        table = read(source, reading, keep=roles.named)
        yield table, [table]
        return
    with progress("Reading a sample", None):
        rows = _affordable(next(read_parts(source, (), reading)).cells.width)
        table, _ = read_sample(source, reading, rows, seed, roles.named)
    with _kept(source, _candidates(table, roles), reading) as parts:
        yield _with_every_class(table, table.resolve(roles.target), parts), parts


def _kept(
    source: Source, columns: Sequence[Column], reading: ReadOptions, optional: Sequence[str] = ()
) -> AbstractContextManager[Parts]:
    """Typed columns are many times quicker to read back than a CSV file is to read again."""
    parts = read_parts(source, columns, reading, optional)
    return spooled(_without_cells(parts)) if is_large(source) else nullcontext(list(parts))


def _without_cells(parts: Iterator[Table]) -> Iterator[Table]:
    with progress("Reading all rows", None):
        for part in parts:
            yield replace(part, as_typed=pl.DataFrame())


def _candidates(table: Table, roles: Roles) -> list[Column]:
    """The columns that may get a job."""
    named = set(table.resolve_all(roles.named))
    dropped = table.columns if roles.features else table.resolve_all(roles.drop or ())
    return [
        column
        for name, column in table.columns.items()
        if name in named or (name not in dropped and column.kind not in ("id", "empty"))
    ]


def _with_every_class(table: Table, target: str, parts: Parts) -> Table:
    """With a row for each value of the target that it lacks, while these might be classes."""
    frame = table.frame
    for part in parts:
        if len(known := frame[target].drop_nulls().unique()) > MOST_CLASSES:
            break
        values = part.frame[target]
        new = part.frame.filter(values.is_first_distinct() & ~values.is_in(known.implode()))
        frame = pl.concat([frame, new.head(MOST_CLASSES)], how="diagonal_relaxed")
    return replace(table, frame=frame)
