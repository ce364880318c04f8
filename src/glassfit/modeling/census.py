"""All the usable rows of a table that may not fit in memory: how many there are, and a sample."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from glassfit.diagnostics import Finding
from glassfit.modeling.options import FitOptions
from glassfit.modeling.schema import Labelled, Schema
from glassfit.modeling.target import MOST_CLASSES
from glassfit.numerics.arrays import Ints
from glassfit.numerics.spool import spooled
from glassfit.progress import progress
from glassfit.selection.problem import Problem
from glassfit.tables.formats.sources import Source
from glassfit.tables.options import ReadOptions
from glassfit.tables.parts import is_large, read_parts, read_sample
from glassfit.tables.reader import read
from glassfit.tables.table import Column, Table

SAMPLE_ROWS = 100_000
SAMPLE_CELLS = 20_000_000  # of a large source, so that a wide one gives fewer rows
RARE = 20  # a class that a sample should hold fewer rows of might be missed altogether
ROWS_PER_RARE_CLASS = 5

Parts = Iterable[Table]  # a table in parts, which can be gone through again and again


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


@dataclass(frozen=True)
class Census:
    """A row's rank is its place among the usable rows."""

    schema: Schema
    parts: Parts
    rows: int
    weight: float
    least: float  # of the target
    rare: Ints  # the ranks of a few rows of each class that a sample might miss
    most: int  # rows in a sample
    findings: list[Finding]

    @classmethod
    def of(cls, schema: Schema, parts: Parts) -> Self:
        rows, weight, least, most = 0, 0.0, np.inf, SAMPLE_ROWS
        noticed, counts = Noticed(), np.zeros(len(schema.target.classes), dtype=np.int64)
        firsts: list[list[int]] = [[] for _ in counts]
        for index, part in enumerate(parts):
            problem, _, left_out = schema.labelled(part)
            noticed.add([*part.findings, *left_out])
            if problem.n_classes:
                counts += np.bincount(problem.y, minlength=len(counts))
                _note_firsts(firsts, problem.y, rows)
            rows, weight = rows + len(problem), weight + float(problem.weights.sum())
            least = min(least, problem.y.astype(float).min(initial=np.inf))
            most = _affordable(problem.frame.width) if index else most
        rare = [rank for k in np.flatnonzero(counts * most < RARE * rows) for rank in firsts[k]]
        totals = rows, weight, float(least)
        return cls(schema, parts, *totals, np.array(rare, np.int64), most, noticed.findings())

    def findings_with(self, sampled: Iterable[Finding]) -> list[Finding]:
        """And those that came of settling the columns' kinds, if no part repeats them."""
        kinds = {*map(_kind, self.findings)}
        return [*(finding for finding in sampled if _kind(finding) not in kinds), *self.findings]

    def problems(self) -> Iterator[Problem]:
        """Each part's usable rows, with weights that average 1 over the whole table."""
        for part in self.parts:
            problem = self.schema.labelled(part).problem
            w = None if problem.w is None else problem.w * (self.rows / self.weight)
            yield replace(problem, w=w)

    def drawn(self, seed: int, *, every_class: bool = True) -> Ints:
        """The ranks of all rows, or of as many as a sample takes, in order."""
        if self.rows <= self.most:
            return np.arange(self.rows)
        ranks = np.random.default_rng(seed).choice(self.rows, self.most, replace=False)
        return np.union1d(ranks, self.rare) if every_class else np.sort(ranks)

    def take(self, ranks: Ints, seed: int = 0) -> Labelled:
        frames, lines, places, first, start = [], [], [], 0, 0
        for part in self.parts:
            usable = self.schema.labelled(part).rows
            rows = usable[ranks[(first <= ranks) & (ranks < first + len(usable))] - first]
            # A few strings would keep all of their part alive, so they are copied.
            frames.append(part.frame[rows].with_columns(pl.col(pl.String) + ""))
            lines.append(part.lines[rows])
            places.append(start + rows)
            first, start = first + len(usable), start + part.frame.height
        table = replace(part, frame=pl.concat(frames, rechunk=True), lines=pl.concat(lines))
        problem = self.schema.labelled(table, seed).problem
        return Labelled(problem, np.concatenate(places), [*self.findings])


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
        census = Census.of(schema, parts)
        labelled, name = census.take(census.drawn(0, every_class=False)), next(iter(parts)).name
    if (count := len(labelled.problem)) < census.rows:
        message = f"The scores are for a random {count:,} of the {census.rows:,} usable rows."
        labelled.findings.append(Finding("sample", (), message))
    return labelled, str(source) if is_large(source) else name


@contextmanager
def opened(
    source: Source, options: FitOptions, reading: ReadOptions
) -> Iterator[tuple[Table, Parts]]:
    """A table by which to settle each column's job, and all the rows. A large source is read
    twice: a sample shows its columns' kinds, and then every part is read as that showed.
    """
    if not is_large(source):
        table = read(source, reading, keep=options.named_columns)
        yield table, [table]
        return
    with progress("Reading a sample", None):
        rows = _affordable(next(read_parts(source, (), reading)).cells.width)
        table, _ = read_sample(source, reading, rows, options.seed, options.named_columns)
    with _kept(source, _candidates(table, options), reading) as parts:
        yield _with_every_class(table, table.resolve(options.target), parts), parts


def _kept(
    source: Source, columns: Sequence[Column], reading: ReadOptions, optional: Sequence[str] = ()
) -> AbstractContextManager[Parts]:
    """Typed columns are many times quicker to read back than a CSV file is to read again."""
    parts = read_parts(source, columns, reading, optional)
    return spooled(_without_cells(parts)) if is_large(source) else nullcontext(list(parts))


def _without_cells(parts: Iterator[Table]) -> Iterator[Table]:
    with progress("Reading all rows", None):
        for part in parts:
            yield replace(part, cells=pl.DataFrame())


def _candidates(table: Table, options: FitOptions) -> list[Column]:
    """The columns that may get a job."""
    named = {table.resolve(name) for name in options.named_columns}
    dropped = table.columns if options.features else {*map(table.resolve, options.drop or ())}
    return [
        column
        for name, column in table.columns.items()
        if name in named or (name not in dropped and column.kind not in ("id", "text", "empty"))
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
