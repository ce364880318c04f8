"""A query's result, fetched once. A second run of the query could give other rows."""

import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from glassfit.core.diagnostics import GlassfitError
from glassfit.tables.cells import Cells, as_text, numbered

PART_BYTES = 32 * 10**6
_BYTES_PER_CELL = 8


class Snapshot:
    """In memory up to `most_bytes`, and past that in temporary Parquet files that go when it goes.

    It holds no URL, so it can be shown.
    """

    def __init__(self, batches: Iterable[Cells], most_bytes: float) -> None:
        self.files: list[Path] = []
        self._held: list[pl.DataFrame] = []
        schemas: list[pl.Schema] = []
        size = 0.0
        for cells in batches:
            if not schemas:
                self._empty = replace(cells, frame=cells.frame.clear(), lines=numbered(0))
            self._held.append(frame := cells.frame)
            schemas += [] if frame.schema in schemas else [frame.schema]
            size += max(frame.estimated_size(), frame.height * frame.width * _BYTES_PER_CELL)
            if size > (PART_BYTES if self.files else most_bytes):
                self._spill(schemas)
                size = 0
        self._schema = _common(schemas)
        if self.files:
            self._spill(schemas)

    def __str__(self) -> str:
        return self._empty.name

    def whole(self) -> Cells:
        spilled = [pl.read_parquet(path, glob=False) for path in self.files]
        return self._cells([*spilled, *self._held], self._empty)

    def part(self, number: int) -> Cells:
        """Return the rows of one file, numbered from 1."""
        template = replace(self._empty, findings=()) if number else self._empty
        return self._cells([pl.read_parquet(self.files[number], glob=False)], template)

    def _cells(self, frames: Sequence[pl.DataFrame], template: Cells) -> Cells:
        frame = pl.concat([_in_types(frame, self._schema) for frame in frames], rechunk=True)
        return replace(template, frame=frame, lines=numbered(frame.height))

    def _spill(self, schemas: Sequence[pl.Schema]) -> None:
        if not self.files:
            self._folder = Path(tempfile.mkdtemp(prefix="glassfit-"))
            weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        schema = _common(schemas)
        for group in _in_parts(self._held):
            path = self._folder / f"{len(self.files)}.parquet"
            try:
                rows = pl.concat([_in_types(frame, schema) for frame in group])
                rows.write_parquet(path, compression="lz4", statistics=False)
            except (OSError, pl.exceptions.ComputeError) as error:
                raise GlassfitError(
                    f"Cannot keep the rows of {self} in {self._folder.parent}: {error}. Set "
                    "TMPDIR to a folder with more room."
                ) from error
            self.files.append(path)
        self._held = []


def _in_parts(frames: Sequence[pl.DataFrame]) -> Iterator[list[pl.DataFrame]]:
    group, size = [], 0.0
    for frame in frames:
        group.append(frame)
        size += frame.estimated_size()
        if size > PART_BYTES or frame is frames[-1]:
            yield group
            group, size = [], 0


def _common(schemas: Sequence[pl.Schema]) -> dict[str, pl.DataType]:
    """Return the types that hold every batch. In SQLite, a late row may have words for a number."""
    found: dict[str, pl.DataType] = {}
    for name in schemas[0]:
        types = {schema[name] for schema in schemas if schema[name] != pl.Null} or {pl.Null()}
        widest = pl.Float64() if all(dtype.is_numeric() for dtype in types) else pl.String()
        found[name] = types.pop() if len(types) == 1 else widest
    return found


def _in_types(frame: pl.DataFrame, schema: dict[str, pl.DataType]) -> pl.DataFrame:
    return frame.with_columns(
        as_text(column) if schema[column.name] == pl.String else column.cast(schema[column.name])
        for column in frame
        if column.dtype != schema[column.name]
    )
