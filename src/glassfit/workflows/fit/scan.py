"""All the usable rows of a table that may not fit in memory: how many there are, and a sample."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from glassfit.core.arrays import Ints
from glassfit.core.diagnostics import Finding
from glassfit.core.progress import progress
from glassfit.model.features.outliers import Fence
from glassfit.model.features.variable import FEW_MISSING
from glassfit.model.noticed import Noticed
from glassfit.model.schema import Schema
from glassfit.numerics.blocks import Block, StreamRows
from glassfit.numerics.parts import Key, ShardedParts
from glassfit.numerics.spool import Kept
from glassfit.selection.dataset import Dataset
from glassfit.tables.formats.sources import Source
from glassfit.tables.options import ReadOptions
from glassfit.tables.parts import fetched, is_large, read_parts
from glassfit.tables.table import Table
from glassfit.workflows.fit.missing import showing_codes
from glassfit.workflows.fit.roles import Labelled, labelled

SAMPLE_ROWS = 100_000
SAMPLE_CELLS = 20_000_000  # of a large source, so that a wide one gives fewer rows
RARE = 20  # a class that a sample should hold fewer rows of might be missed altogether
ROWS_PER_RARE_CLASS = 5
MOST_LEVELS = 1000  # of one column, that are looked for outside the sample


class _Start(NamedTuple):
    """Of a part."""

    rank: int
    position: int  # among all rows


@dataclass(frozen=True)
class TableScan:
    """A row's rank is its place among the usable rows.

    The parts may be on other machines, so each is asked through a function that can be sent there.
    """

    schema: Schema
    parts: ShardedParts[Table]
    starts: Mapping[Key, _Start]
    rows: int
    weight: float
    least: float  # of the target
    greatest: float
    rare: Ints  # the ranks of a few rows of each class that a sample might miss
    most: int  # rows in a sample
    findings: list[Finding]
    fences: Sequence[Fence]

    @classmethod
    def of(cls, schema: Schema, parts: ShardedParts[Table], fences: Sequence[Fence] = ()) -> Self:
        tallies = parts.reduce(partial(_tally, schema, fences)) or []
        noticed, starts, rows, position = Noticed(), {}, 0, 0
        firsts: list[list[int]] = [[] for _ in schema.task.classes]
        for tally in tallies:
            noticed.add(tally.findings)
            for ranks, own in zip(firsts, tally.firsts, strict=True):
                ranks += (rows + own[: ROWS_PER_RARE_CLASS - len(ranks)]).tolist()
            starts[tally.key] = _Start(rows, position)
            rows, position = rows + tally.rows, position + tally.height
        affordable = SAMPLE_CELLS // len(schema.features) if len(tallies) > 1 else SAMPLE_ROWS
        most, counts = min(SAMPLE_ROWS, affordable), np.sum([t.counts for t in tallies], axis=0)
        rare = [rank for k in np.flatnonzero(counts * most < RARE * rows) for rank in firsts[k]]
        return cls(
            *(schema, parts, starts, rows),
            weight=sum(tally.weight for tally in tallies),
            least=min(tally.least for tally in tallies),
            greatest=max(tally.greatest for tally in tallies),
            rare=np.array(rare, np.int64),
            most=most,
            findings=noticed.findings(),
            fences=fences,
        )

    def findings_with(self, sampled: Iterable[Finding]) -> list[Finding]:
        """And those that came of settling the columns' kinds, if no part repeats them."""
        kinds = {(finding.code, finding.columns) for finding in self.findings}
        return [*(one for one in sampled if (one.code, one.columns) not in kinds), *self.findings]

    def stream(self, chunks: Callable[[Dataset, int], Iterable[Block]], width: int) -> StreamRows:
        """The rows that `chunks` makes of each part's usable ones, given the rank of the first."""
        each = partial(_chunks, self._usable, self.starts, chunks)
        return self.parts.rows(each, self.rows, width)

    @property
    def _usable(self) -> Callable[[Table], Dataset]:
        """A part's usable rows, with weights that average 1 over the whole table."""
        return partial(_usable, self.schema, self.fences, self.rows / self.weight)

    @cached_property
    def telling(self) -> Dataset:
        """The few rows that show what a sample may hide."""
        found = self.parts.reduce(partial(_telling_in, self._usable), _telling_in_both)
        assert found is not None
        return found

    def drawn(self, seed: int, *, every_class: bool = True) -> Ints:
        """The ranks of all rows, or of as many as a sample takes, in order."""
        if self.rows <= self.most:
            return np.arange(self.rows)
        ranks = np.random.default_rng(seed).choice(self.rows, self.most, replace=False)
        return np.union1d(ranks, self.rare) if every_class else np.sort(ranks)

    def take(self, ranks: Ints, seed: int = 0) -> Labelled:
        each = partial(_taken, self.schema, self.fences, self.starts, ranks)
        tables, places = zip(*self.parts.reduce(each) or [], strict=True)
        frame = pl.concat([table.frame for table in tables], rechunk=True)
        table = replace(tables[-1], frame=frame, lines=pl.concat(table.lines for table in tables))
        dataset = labelled(replace(self.schema, count=None), table, seed).dataset  # a row a case
        return Labelled(dataset, np.concatenate(places), [*self.findings])


class _Tally(NamedTuple):
    """Of one part."""

    key: Key
    height: int
    rows: int  # that are usable
    weight: float
    least: float
    greatest: float
    counts: Ints  # of each class
    firsts: list[Ints]  # the first few rows of each
    findings: list[Finding]


def _tally(schema: Schema, fences: Sequence[Fence], key: Key, part: Table) -> list[_Tally]:
    dataset, _, left_out = labelled(schema, part, fences=fences)
    y, classes = dataset.y.astype(float), range(dataset.n_classes)
    members = [np.flatnonzero(dataset.y == k) for k in classes]
    tally = _Tally(
        *(key, part.frame.height, len(dataset), float(dataset.weights.sum())),
        least=float(y.min(initial=np.inf)),
        greatest=float(y.max(initial=-np.inf)),
        counts=np.array([len(rows) for rows in members], np.int64),
        firsts=[rows[:ROWS_PER_RARE_CLASS].copy() for rows in members],
        findings=[*part.findings, *left_out],
    )
    return [tally]


def _taken(
    schema: Schema,
    fences: Sequence[Fence],
    starts: Mapping[Key, _Start],
    ranks: Ints,
    key: Key,
    part: Table,
) -> list[tuple[Table, Ints]]:
    """The part's rows that have these ranks, and their positions."""
    usable, (first, position) = labelled(schema, part, fences=fences).rows, starts[key]
    rows = usable[ranks[(first <= ranks) & (ranks < first + len(usable))] - first]
    # A few strings would keep all of their part alive, so they are copied.
    frame = part.frame[rows].with_columns(pl.col(pl.String) + "")
    table = Table(part.name, frame, pl.DataFrame(), part.columns, (), part.lines[rows])
    return [(table, position + rows)]


def _usable(schema: Schema, fences: Sequence[Fence], scale: float, part: Table) -> Dataset:
    dataset = labelled(schema, part, fences=fences).dataset
    return replace(dataset, w=None if dataset.w is None else dataset.w * scale)


def _chunks(
    usable: Callable[[Table], Dataset],
    starts: Mapping[Key, _Start],
    chunks: Callable[[Dataset, int], Iterable[Block]],
    key: Key,
    part: Table,
) -> Iterable[Block]:
    return chunks(usable(part), starts[key].rank)


def _telling_in(usable: Callable[[Table], Dataset], key: Key, part: Table) -> Dataset | None:
    return _telling(rows) if len(rows := usable(part)) else None


def _telling_in_both(*both: Dataset) -> Dataset:
    return _telling(Dataset.joined(both))


def _telling(rows: Dataset) -> Dataset:
    columns = [*rows.frame, *map(pl.Series, rows.amounts)]
    return rows.take(np.unique(np.concatenate([*map(telling_rows, columns)])))


def telling_rows(column: pl.Series) -> Ints:
    """A few blanks, and the least and the greatest value or a row of each category."""
    rows = column.is_null().arg_true().head(FEW_MISSING).to_list()
    if column.dtype == pl.String:
        rows += column.arg_unique().head(MOST_LEVELS).to_list()
    elif column.count():
        rows += [column.arg_min(), column.arg_max()]
    return np.array(rows, dtype=np.int64)


def scored_rows(
    schema: Schema, source: Source, reading: ReadOptions, unneeded: Iterable[str] = ()
) -> tuple[Labelled, str]:
    """The rows to score a model on, and the table's name. `unneeded` features may be absent."""
    optional = [*(column.name for column in schema.optional), *unneeded]
    target = schema.task.column
    columns = [showing_codes(one) if one is target else one for one in schema.labelled_columns]
    source = fetched(source, reading)
    found = without_cells(read_parts(source, columns, reading, optional))
    parts = (
        ShardedParts([Kept(partial(iter, found))])
        if is_large(source)
        else ShardedParts.of(next(found))
    )
    with closing(parts), progress("Reading all rows", None):
        scan = TableScan.of(schema, parts)
        rows, name = scan.take(scan.drawn(0, every_class=False)), next(iter(parts)).name
    if (count := len(rows.dataset)) < scan.rows:
        message = f"The scores are for a random {count:,} of the {scan.rows:,} usable rows."
        rows.findings.append(Finding("sample", (), message))
    return rows, str(source) if is_large(source) else name


def without_cells(parts: Iterable[Table]) -> Iterator[Table]:
    """To be kept: typed columns are many times quicker to read back than a CSV file is."""
    return (replace(part, as_typed=pl.DataFrame(), coded=()) for part in parts)
