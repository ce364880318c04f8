"""Tables larger than memory: a sample of their rows, or all of them a part at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from glassfit.diagnostics import GlassfitError
from glassfit.numerics.arrays import Array
from glassfit.tables import reader
from glassfit.tables.cells import Cells
from glassfit.tables.formats import chunks, sources
from glassfit.tables.formats.parquet import ParquetFile
from glassfit.tables.formats.sources import Source
from glassfit.tables.options import DEFAULTS, ReadOptions
from glassfit.tables.table import Column, Table

LARGE_BYTES = 200 * 10**6
_BYTES_PER_CELL = 8
_GZIP_EXPANSION = 4


def is_large(source: Source) -> bool:
    """Whether the source's files hold more than LARGE_BYTES. A frame or a pipe never does."""
    return sum(map(_size, sources.files(source))) > LARGE_BYTES


def _size(path: Path) -> int:
    if not path.is_file():
        return 0
    with sources.opening(path), path.open("rb") as file:
        if sources.is_parquet(file.peek()):
            parquet = ParquetFile(str(path), path)
            return parquet.height * parquet.width * _BYTES_PER_CELL
        return path.stat().st_size * (_GZIP_EXPANSION if path.suffix.lower() == ".gz" else 1)


def read_parts(
    source: Source,
    columns: Sequence[Column],
    options: ReadOptions = DEFAULTS,
    optional: Iterable[str] = (),
) -> Iterator[Table]:
    """`read_as` in bounded memory. A source that is not large comes as one table."""
    optional = set(optional)
    if not is_large(source):
        yield reader.read_as(source, columns, options, optional=optional)
        return
    for cells in _in_chunks(source, options, columns):
        table = reader.with_columns(cells, columns, options, optional)
        # What one part showed, such as the order of day and month, holds for the next.
        columns = [table.columns.get(column.name, column) for column in columns]
        yield table


def read_sample(
    source: Source, options: ReadOptions, rows: int, seed: int, keep: Iterable[str] = ()
) -> tuple[Table, int]:
    """At most `rows` rows, drawn evenly from all parts and kept in order; and how many there are.

    Each row draws a random key, and those with the smallest keys stay, so one pass is enough.
    """
    generator = np.random.default_rng(seed)
    held: list[Cells] = []
    keys: Array = np.empty(0)
    total, bar = 0, 1.0
    parts = _in_chunks(source, options, ()) if is_large(source) else [sources.load(source, options)]
    for cells in parts:
        total += cells.frame.height
        drawn = generator.random(cells.frame.height)
        held.append(cells.where(drawn < bar).compacted())
        keys = np.concatenate([keys, drawn[drawn < bar]])
        if len(keys) > 1.5 * rows:
            held, keys, bar = _smallest(held, keys, rows)
    (sample,), _, _ = _smallest(held, keys, rows)
    name = str(source) if len(sources.files(source)) > 1 else sample.name
    return reader.with_kinds(replace(sample, name=name), options, keep), total


def _smallest(held: list[Cells], keys: Array, rows: int) -> tuple[list[Cells], Array, float]:
    bar = float(np.partition(keys, rows)[rows]) if len(keys) > rows else 1.0
    return [sources.joined(held[0].name, held).where(keys < bar)], keys[keys < bar], bar


def _in_chunks(source: Source, options: ReadOptions, expected: Sequence[Column]) -> Iterator[Cells]:
    paths = sources.files(source)
    parts = (
        sources.with_partition(cells, path, source)
        for path in paths
        for cells in chunks.chunks(path, options, expected)
    )
    cells = None
    for cells in sources.in_sequence(parts, renumber=len(paths) > 1):
        yield cells
    if cells is None:
        raise GlassfitError(f"{source} has no rows of data.")
