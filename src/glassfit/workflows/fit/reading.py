"""Open the table that a fit learns from, here or on the workers that see its files.

A large source is read twice: a sample shows its columns' kinds, and then every part is read as that
showed. Each time it is cut into stretches, one for each of the executor's slots.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from glassfit.core.diagnostics import Finding
from glassfit.core.progress import progress
from glassfit.numerics.executor import Executor
from glassfit.numerics.parts import Key, Shard, ShardedParts
from glassfit.numerics.spool import Kept
from glassfit.tables.databases.snapshot import Snapshot
from glassfit.tables.formats.sources import Source
from glassfit.tables.options import ReadOptions
from glassfit.tables.parts import is_large, no_rows
from glassfit.tables.reader import read
from glassfit.tables.stretches import Chunk, Draw, Stretch
from glassfit.tables.table import Column, Table
from glassfit.workflows.fit import scan
from glassfit.workflows.fit.roles import Roles
from glassfit.workflows.fit.shared_files import SharedFiles, Unseen
from glassfit.workflows.fit.target import MOST_CLASSES

Read = Callable[[Stretch], Iterable[Any]]


class Opened(NamedTuple):
    table: Table  # by which to settle each column's job
    parts: ShardedParts[Table]  # all the rows
    findings: list[Finding]  # on who read them


@contextmanager
def opened(
    source: Source, reading: ReadOptions, roles: Roles, seed: int, executor: Executor
) -> Iterator[Opened]:
    if not is_large(source):
        table = read(source, reading, keep=roles.named)
        yield Opened(table, ShardedParts.of(table), [])
        return
    whole, said = Stretch.whole(source, reading), []
    read_by = partial(_read, whole, roles, seed)
    if not executor.remote:
        table, parts = read_by(executor, partial)
    elif isinstance(source, Snapshot):
        table, parts = read_by(Executor(), partial)
        said.append(f"This machine read {source}, and sent the workers their rows.")
    else:
        try:
            table, parts = read_by(executor, SharedFiles.of(whole).shard)
            said.append(f"The workers read {source} themselves.")
        except Unseen as why:
            table, parts = read_by(Executor(), partial)
            said.append(f"{why} So this machine read the table, and sent the workers their rows.")
    with closing(parts):
        table = _with_every_class(table, table.resolve(roles.target), parts)
        yield Opened(table, parts, [Finding("workers", (), message) for message in said])


def _read(
    whole: Stretch,
    roles: Roles,
    seed: int,
    executor: Executor,
    shard: Callable[[Read, Stretch], Shard[Any]],
) -> tuple[Table, ShardedParts[Table]]:
    with progress("Reading a sample", None):
        stretches = whole.shared(executor.slots)
        with closing(executor.keep([shard(Stretch.chunks, one) for one in stretches])) as chunks:
            draw = chunks.reduce(partial(_drawn, scan.SAMPLE_ROWS, seed), Draw.then)
        if draw is None:
            raise no_rows(whole.source)
        table = draw.table(whole.source, whole.options, roles.named)
    typed = replace(whole, columns=_candidates(table, roles))
    stretches = typed.shared(executor.slots, draw.sizes)
    with progress("Reading all rows", None):
        for _ in stretches:  # each round sets one more right, and nearly always the first is enough
            parts = executor.keep([Kept(shard(_typed, one)) for one in stretches])
            guessed, stretches = stretches, _in_turn(stretches, parts.reduce(_ending) or [])
            if stretches == guessed:
                break
    return table, parts


def _drawn(rows: int, seed: int, key: Key, chunk: Chunk) -> Draw:
    return Draw.of(chunk, rows, seed, scan.SAMPLE_CELLS)


def _typed(stretch: Stretch) -> Iterator[Table]:
    return scan.without_cells(stretch.tables())


class _Ending(NamedTuple):
    stretch: int
    rows: int
    columns: list[Column]


def _ending(key: Key, part: Table) -> list[_Ending]:
    return [_Ending(key[0], part.frame.height, list(part.columns.values()))]


def _in_turn(stretches: Sequence[Stretch], endings: Sequence[_Ending]) -> list[Stretch]:
    """Each stretch, starting as those before it ended.

    They were read at once, on a guess at that. It is wrong if a part changes the order of day and
    month, or has blank rows, which the sample does not count.
    """
    heights = np.bincount([e.stretch for e in endings], [e.rows for e in endings], len(stretches))
    last = {ending.stretch: ending.columns for ending in endings}
    found, columns, rows = [], stretches[0].columns, 0
    for number, one in enumerate(stretches):
        before = rows if one.several else one.rows_before
        found.append(replace(one, columns=columns, rows_before=before))
        changes = zip(columns, one.columns, last.get(number, one.columns), strict=True)
        columns = [held if end == start else end for held, start, end in changes]
        rows += int(heights[number])
    return found


def _candidates(table: Table, roles: Roles) -> list[Column]:
    """The columns that may get a job."""
    named = {*table.resolve_all(roles.named), roles.tie(table)[0]}
    dropped = table.columns if roles.features else table.resolve_all(roles.drop or ())
    return [
        column
        for name, column in table.columns.items()
        if name in named or (name not in dropped and column.kind not in ("id", "empty"))
    ]


def _with_every_class(table: Table, target: str, parts: ShardedParts[Table]) -> Table:
    """With a row for each value of the target that it lacks, while these might be classes."""
    if len(known := table.frame[target].drop_nulls().unique()) > MOST_CLASSES:
        return table
    new = parts.reduce(partial(_lacking, known), partial(_firsts, target))
    assert new is not None
    return replace(table, frame=pl.concat([table.frame, new], how="diagonal_relaxed"))


def _lacking(known: pl.Series, key: Key, part: Table) -> pl.DataFrame:
    return _firsts(known.name, part.frame.filter(~part.frame[known.name].is_in(known.implode())))


def _firsts(target: str, *frames: pl.DataFrame) -> pl.DataFrame:
    frame = pl.concat(frames, how="diagonal_relaxed")
    return frame.filter(frame[target].is_first_distinct()).head(MOST_CLASSES + 1)
