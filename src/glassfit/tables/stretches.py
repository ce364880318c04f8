"""A large source in stretches that can be read apart, and samples of them that merge."""

import math
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from glassfit.numerics.arrays import Floats
from glassfit.tables import reader
from glassfit.tables.cells import Cells, numbered
from glassfit.tables.formats import chunks, sources
from glassfit.tables.formats.sources import Source
from glassfit.tables.options import ReadOptions
from glassfit.tables.table import Column, Table

Place = tuple[int, int]  # a file's number, and a chunk's within it


class Chunk(NamedTuple):
    place: Place
    cells: Cells
    renumbered: bool  # rows are numbered on from file to file, where there are several


@dataclass(frozen=True)
class Stretch:
    """The chunks from `start` and before `stop`. It is plain data, so any machine can read it."""

    source: Source
    options: ReadOptions
    files: Mapping[int, Path]
    several: bool  # whether the whole source has more than one file
    columns: Sequence[Column] = ()  # as the rows before it left them
    rows_before: int = 0
    start: Place = (0, 0)
    stop: Place = (sys.maxsize, 0)

    @classmethod
    def whole(cls, source: Source, options: ReadOptions, columns: Sequence[Column] = ()) -> Self:
        paths = sources.files(source)
        return cls(source, options, dict(enumerate(paths)), len(paths) > 1, columns)

    def cut(self, starts: Sequence[Place]) -> list[Self]:
        """It, and a new stretch from each of these places."""
        return [
            replace(self, files=self._files(start, stop), start=start, stop=stop)
            for start, stop in zip([self.start, *starts], [*starts, self.stop], strict=True)
        ]

    def _files(self, start: Place, stop: Place) -> dict[int, Path]:
        numbers = range(start[0], min(stop[0] + bool(stop[1]), len(self.files)))
        return {number: self.files[number] for number in numbers}

    def under(self, folder: Path) -> Self:
        """With its relative paths taken from this folder."""
        files = {number: folder / path for number, path in self.files.items()}
        return replace(self, source=folder / self.source, files=files)

    def chunks(self) -> Iterator[Chunk]:
        """Those that have rows."""
        for number, path in self.files.items():
            first = self.start[1] if number == self.start[0] else 0
            stop = self.stop[1] if number == self.stop[0] else None
            found = enumerate(chunks.chunks(path, self.options, self.columns))
            for index, cells in islice(found, first, stop):
                if not cells.frame.is_empty():
                    cells = sources.with_partition(cells, path, self.source)
                    yield Chunk((number, index), cells, self.several)

    def tables(self, optional: Collection[str] = ()) -> Iterator[Table]:
        columns, found = self.columns, (chunk.cells for chunk in self.chunks())
        for cells in sources.in_sequence(found, renumber=self.several):
            lines = cells.lines + (self.rows_before if self.several else 0)
            table = reader.with_columns(
                replace(cells, lines=lines), columns, self.options, optional
            )
            # What one part showed, such as the order of day and month, holds for the next.
            columns = [table.columns.get(column.name, column) for column in columns]
            yield table


@dataclass(frozen=True)
class Draw:
    """A sample of consecutive chunks.

    Each row draws a random key, from its chunk's place, and the rows with the smallest keys stay.
    So one pass is enough, and it doesn't matter who read which chunk.
    """

    most: int
    renumbered: bool
    held: list[Cells]
    keys: list[Floats]
    sizes: list[tuple[Place, int]]  # of every chunk that it was drawn from
    rows: int
    bar: float = 1.0  # no key from here up can be among the smallest

    @classmethod
    def of(cls, chunk: Chunk, rows: int, seed: int, cells: float = math.inf) -> Self:
        """For a sample of at most so many rows, and so many cells."""
        height, width = chunk.cells.frame.shape
        own = replace(chunk.cells, lines=numbered(height)) if chunk.renumbered else chunk.cells
        keys = np.random.default_rng([seed, *chunk.place]).random(height)
        most = int(min(rows, cells / max(width, 1)))
        return cls(most, chunk.renumbered, [own], [keys], [(chunk.place, height)], height)

    def then(self, later: "Draw") -> "Draw":
        held, keys, bar = [*self.held], [*self.keys], min(self.bar, later.bar)
        for cells, own in zip(later.held, later.keys, strict=True):
            lines = cells.lines + (self.rows if self.renumbered else 0)
            cells = replace(cells, frame=sources.like(held[0], cells), lines=lines)
            held.append(cells.where(own < bar).compacted())
            keys.append(own[own < bar])
        sizes, rows = self.sizes + later.sizes, self.rows + later.rows
        both = replace(self, held=held, keys=keys, sizes=sizes, rows=rows, bar=bar)
        return both._smallest() if sum(map(len, keys)) > 1.5 * self.most else both

    def _smallest(self) -> "Draw":
        keys, most = np.concatenate(self.keys), self.most
        bar = float(np.partition(keys, most)[most]) if len(keys) > most else self.bar
        cells = sources.joined(self.held[0].name, self.held).where(keys < bar).compacted()
        return replace(self, held=[cells], keys=[keys[keys < bar]], bar=bar)

    def table(self, source: Source, options: ReadOptions, keep: Iterable[str]) -> Table:
        (sample,), paths = self._smallest().held, sources.files(source)
        name = str(paths[0] if len(paths) == 1 else source) if paths else sample.name
        return reader.with_kinds(replace(sample, name=name), options, keep)
