"""Tables larger than memory: a sample of their rows, or all of them a part at a time."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from pathlib import Path

from glassfit.core.diagnostics import GlassfitError
from glassfit.tables import reader
from glassfit.tables.databases import queries
from glassfit.tables.databases.snapshot import Snapshot
from glassfit.tables.formats import sources
from glassfit.tables.formats.parquet import ParquetFile
from glassfit.tables.formats.sources import Source
from glassfit.tables.options import DEFAULTS, ReadOptions
from glassfit.tables.stretches import Chunk, Draw, Stretch
from glassfit.tables.table import Column, Table

LARGE_BYTES = 200 * 10**6
_BYTES_PER_CELL = 8
_GZIP_EXPANSION = 4


def fetched(source: Source, options: ReadOptions) -> Source:
    """Return a source whose size is known, and that gives the same rows each time it is read."""
    if queries.is_database(source):
        return Snapshot(queries.batches(source, options.query), LARGE_BYTES)
    if not isinstance(source, Snapshot):
        sources.refuse_query(source, options)
    return source


def is_large(source: Source) -> bool:
    """Whether a `fetched` source holds more than LARGE_BYTES. A frame or a pipe never does."""
    if isinstance(source, Snapshot):
        return bool(source.files)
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
    if not is_large(source := fetched(source, options)):
        yield reader.read_as(source, columns, options, optional=optional)
        return
    table = None
    for table in Stretch.whole(source, options, columns).tables(set(optional)):
        yield table
    if table is None:
        raise no_rows(source)


def read_sample(
    source: Source, options: ReadOptions, rows: int, seed: int, keep: Iterable[str] = ()
) -> tuple[Table, int]:
    """At most `rows` rows, drawn evenly from all parts and kept in order; and the count of all."""
    if is_large(source := fetched(source, options)):
        found: Iterable[Chunk] = Stretch.whole(source, options).chunks()
    else:
        found = [Chunk((0, 0), sources.load(source, options), renumbered=False)]
    draws = (Draw.of(chunk, rows, seed) for chunk in found)
    if (first := next(draws, None)) is None:
        raise no_rows(source)
    draw = reduce(Draw.then, draws, first)
    return draw.table(source, options, keep), draw.rows


def no_rows(source: Source) -> GlassfitError:
    return GlassfitError(f"{source} has no rows of data.")
