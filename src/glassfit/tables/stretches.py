"""A large source in stretches that can be read apart, and samples of them that merge."""

import math
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.tables import reader
from glassfit.tables.cells import Cells, numbered
from glassfit.tables.databases.snapshot import Snapshot
from glassfit.tables.formats import chunks, sources
from glassfit.tables.formats.sources import Source
from glassfit.tables.options import ReadOptions
from glassfit.tables.table import Column, Table

MOST_READERS = 8  # of one text file, as each reads it from its first byte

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
        paths = source.files if isinstance(source, Snapshot) else sources.files(source)
        return cls(source, options, dict(enumerate(paths)), len(paths) > 1, columns)

    def shared(self, readers: int, sizes: Sequence[tuple[Place, int]] = ()) -> list[Self]:
        """The whole source in about even stretches.

        `sizes` has each chunk's rows, once they are known. Until then, bytes stand for rows, and a
        text file stays whole.
        """
        if readers == 1:
            return [self]
        is_fetched = isinstance(self.source, Snapshot)  # each of its files is one chunk
        ways = {n: 1 if is_fetched else chunks.entrances(path) for n, path in self.files.items()}
        known, sizes = bool(sizes), sizes or list(self._bytes(ways))
        files, counts = np.array([(place[0], size) for place, size in sizes]).T
        text = np.bincount(files, counts * np.array([ways[number] == 1 for number in files]))
        share = max(counts.sum() / readers, text.max() / MOST_READERS, 1)
        before = np.cumsum(counts) - counts
        turns = np.minimum((before + counts / 2) // share, readers - 1)
        cuts = (np.flatnonzero(np.diff(turns)) + 1).tolist()
        places = [self.start, *(sizes[cut][0] for cut in cuts), self.stop]
        rows = [0, *(int(before[cut]) if known else 0 for cut in cuts)]
        return [
            replace(self, files=self._files(start, stop), start=start, stop=stop, rows_before=n)
            for (start, stop), n in zip(pairwise(places), rows, strict=True)
        ]

    def _bytes(self, ways: Mapping[int, int]) -> Iterator[tuple[Place, int]]:
        for number, path in self.files.items():
            size = path.stat().st_size // ways[number]
            yield from (((number, index), size) for index in range(ways[number]))

    def _files(self, start: Place, stop: Place) -> dict[int, Path]:
        numbers = range(start[0], min(stop[0] + bool(stop[1]), len(self.files)))
        return {number: self.files[number] for number in numbers}

    def under(self, folder: Path) -> Self:
        """Return a copy whose relative paths start from this folder."""
        files = {number: folder / path for number, path in self.files.items()}
        return replace(self, source=folder / self.source, files=files)

    def chunks(self) -> Iterator[Chunk]:
        """Yield the chunks that have rows."""
        for number, path in self.files.items():
            if isinstance(self.source, Snapshot):
                yield Chunk((number, 0), self.source.part(number), self.several)
                continue
            first = self.start[1] if number == self.start[0] else 0
            count = self.stop[1] - first if number == self.stop[0] else None
            found = islice(chunks.chunks(path, self.options, self.columns, first), count)
            for index, cells in enumerate(found, first):
                if not cells.frame.is_empty():
                    cells = sources.with_partition(cells, path, self.source)
                    yield Chunk((number, index), cells, self.several)

    def tables(self, optional: Collection[str] = ()) -> Iterator[Table]:
        columns, found = self.columns, (chunk.cells for chunk in self.chunks())
        for cells in sources.in_sequence(found, renumber=self.several):
            lines = cells.lines + (self.rows_before if self.several else 0)
            table = reader.with_columns(cells.renumbered(lines), columns, self.options, optional)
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
        """Draw from one chunk, for a sample of at most so many rows, and so many cells."""
        height, width = chunk.cells.frame.shape
        own = replace(chunk.cells, lines=numbered(height)) if chunk.renumbered else chunk.cells
        own = replace(own, studied={})  # which is no use to a sample, and would travel with it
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
