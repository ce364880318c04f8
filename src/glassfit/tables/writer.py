"""Write a table's cells, followed by added columns, as CSV, TSV, Parquet or xlsx."""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO

import polars as pl

from glassfit.diagnostics import GlassfitError, quoted
from glassfit.storage import PathLike, replacing
from glassfit.tables.table import Table

Frames = Iterator[pl.DataFrame]


def write(parts: Iterable[tuple[Table, pl.DataFrame]], path: PathLike | None) -> None:
    """Write each table's cells beside its added columns, a part at a time. None is stdout."""
    frames = (table.cells.hstack(added) for table, added in parts)
    if path is None:
        _write_delimited(",", frames, sys.stdout.buffer)
        return
    check_suffix(path)
    with replacing(path) as scratch, scratch.open("wb") as file:
        _WRITERS[Path(path).suffix.lower()](frames, file)


def check_suffix(path: PathLike | None) -> None:
    """Fail, before any work, if `write` could not tell the format from this name."""
    if path is not None and Path(path).suffix.lower() not in _WRITERS:
        raise GlassfitError(f"Cannot write {path}: end its name in .csv, .tsv, .parquet or .xlsx.")


def with_prefix(table: Table, added: pl.DataFrame, prefix: str = "") -> pl.DataFrame:
    """`added`, with the prefix before each name. No name may be one of the table's."""
    added = added.rename(lambda name: prefix + name)
    if clashes := [name for name in added.columns if name in table.cells.columns]:
        raise GlassfitError(
            f"{table.name} already has {quoted(clashes)}, which glassfit would add. "
            "Give the new columns other names with --prefix, as in --prefix model_."
        )
    return added


def _write_delimited(separator: str, frames: Frames, file: IO[bytes]) -> None:
    for index, frame in enumerate(frames):
        frame.write_csv(file, separator=separator, include_header=index == 0)


_WRITERS: dict[str, Callable[[Frames, IO[bytes]], None]] = {
    ".csv": partial(_write_delimited, ","),
    ".tsv": partial(_write_delimited, "\t"),
    ".parquet": lambda frames, file: pl.concat(frames).write_parquet(file),
}
