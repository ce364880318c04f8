"""A long text file parsed once, with the types that its first rows showed.

Any surprise further down, such as a word among the numbers, gives None: the file is then read as
text, like a short one.
"""

import codecs
import math
import os
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from glassfit.core.arrays import Array
from glassfit.core.diagnostics import GlassfitError
from glassfit.tables.cells import Cells, numbered
from glassfit.tables.distinct import each_column
from glassfit.tables.formats import delimited, sources
from glassfit.tables.formats.dialect import TextDialect, sniff
from glassfit.tables.layout import body as layout
from glassfit.tables.options import ReadOptions

LONG_BYTES = 8 * 2**20
SAMPLE_ROWS = 400
_LONGEST_LINE = 2**18
_FEW_COLUMNS = 3  # of whole numbers, which are read as text sooner than the file is searched
_BLOCK = 2**17  # bytes that stay in the processor's cache


@dataclass(frozen=True)
class LongText:
    path: Path
    stamp: tuple[int, int]  # tells whether the file has changed since
    dialect: TextDialect
    head: Cells  # the grid of the first rows
    found: layout.Layout

    @classmethod
    def of(cls, source: sources.Source, options: ReadOptions) -> Self | None:
        paths = sources.files(source)
        if len(paths) != 1 or paths[0] != Path(source) or options.encoding or options.query:
            return None
        try:
            is_long = paths[0].is_file() and paths[0].stat().st_size >= LONG_BYTES
            return cls._sampled(paths[0], options) if is_long else None
        except (GlassfitError, UnicodeError, OSError):  # reading it as text will say what is wrong
            return None

    @classmethod
    def _sampled(cls, path: Path, options: ReadOptions) -> Self | None:
        with path.open("rb") as file:
            lines = (file.readline(_LONGEST_LINE) for _ in range(SAMPLE_ROWS))
            start = b"".join(lines).removeprefix(codecs.BOM_UTF8)
            file.seek(-2, os.SEEK_END)
            ends = start + file.read()
        if not start.endswith(b"\n") or delimited.plain_lines(ends) != ends:
            return None
        if not sources.is_delimited(start):
            return None
        dialect = sniff(str(path), start, options.separator)
        if dialect.separator == " " or dialect.escape or dialect.padded:
            return None
        head = delimited.grid(str(path), start, dialect)
        return cls(path.absolute(), _stamp(path), dialect, head, layout.find(head, options, ()))

    @cached_property
    def sample(self) -> Cells:
        return self.found.body(self.head, last=False)

    def parsed(self, fractions: Collection[str], whole: Collection[str]) -> Cells | None:
        """All the rows, with these columns as floats. Of whole numbers, 007 may be a code."""
        try:
            frame = self._frame(fractions, whole)
            lines = numbered(frame.height, self.found.start + 1)
            grid = replace(
                self.head, frame=frame, lines=lines, findings=self.found.skipped, studied={}
            )
            texts = [grid.text(column) for column in frame if column.dtype == pl.String]
            each_column(lambda text: text.words, texts, frame.height)  # at once, and not in turn
            cells = self.found.body(grid, first=False)
        except (pl.exceptions.PolarsError, GlassfitError, OSError):
            return None
        finite = all(
            math.isfinite(sums.item()) for sums in cells.frame.select(pl.col(pl.Float64).sum())
        )
        start = self.sample.frame.head(3).cast(cells.frame.schema, strict=False)
        return cells if finite and cells.frame.head(3).equals(start) else None

    def _frame(self, fractions: Collection[str], whole: Collection[str]) -> pl.DataFrame:
        """The search for leading zeros seldom finds its first far down, so it runs alongside."""
        text = np.memmap(self.path, np.uint8, "r").view(np.ndarray)
        if len(whole) > _FEW_COLUMNS and not self._has_leading_zeros(text[:_BLOCK]):
            with ThreadPoolExecutor(1) as pool:
                padded = pool.submit(self._has_leading_zeros, text)
                frame = self._with_floats([*fractions, *whole])
            if not padded.result():
                return frame
        return self._with_floats(fractions)

    def _with_floats(self, names: Collection[str]) -> pl.DataFrame:
        places = dict(zip(self.sample.frame.columns, self.found.header, strict=True))
        schema = dict(self.head.frame.schema) | {f"{places[n]}": pl.Float64() for n in names}
        return delimited.with_types(self.path, self.dialect, schema, self.found.start)

    def _has_leading_zeros(self, text: Array) -> bool:
        """Whether a cell may start as 007 does. Line ends, spaces and quotes all sort before -."""
        for start in range(0, len(text), _BLOCK):
            block = text[start : start + _BLOCK + 3]
            digit, edge = block - np.uint8(ord("0")) < 10, block < ord("-")
            if self.dialect.separator >= "-":
                edge |= block == ord(self.dialect.separator)
            if (edge[:-3] & (block[1:-2] == ord("0")) & digit[2:-1] & digit[3:]).any():
                return True
        return False

    def as_typed(self, lines: pl.Series) -> pl.DataFrame:
        """These rows as text, for the few commands that write them out again."""
        with sources.opening(self.head.name):
            if _stamp(self.path) != self.stamp:
                raise GlassfitError(f"{self.head.name} has changed since it was read. Run again.")
            frame = delimited.with_types(self.path, self.dialect, self.head.frame.schema, 0)
        pairs = zip(self.sample.frame.columns, self.found.header, strict=True)
        return pl.DataFrame([frame[:, place].alias(name) for name, place in pairs])[lines - 1]


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
