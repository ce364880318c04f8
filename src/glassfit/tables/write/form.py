"""The form that a file came in, so that its rows can go back in one that its owner's programs open.

writer.write(parts, FileForm.of("kunden.csv", reading).at(folder, "predictions"))
"""

import codecs
import gzip
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from glassfit.tables.formats import delimited, sources
from glassfit.tables.formats.dialect import sniff
from glassfit.tables.options import ReadOptions
from glassfit.tables.table import Table

_HEAD_BYTES = 1 << 20
_MARKS = {
    codecs.BOM_UTF8: "utf_8",
    codecs.BOM_UTF16_LE: "utf_16_le",
    codecs.BOM_UTF16_BE: "utf_16_be",
}
DIGITS = 6  # no estimate is surer than this
SPREAD_DIGITS, MOST_DIGITS = 4, 12  # more are kept where a column's values all start alike


@dataclass(frozen=True)
class FileForm:
    """By default, a CSV file that gets a byte-order mark only if its letters need one."""

    suffix: str = ".csv"
    separator: str = ","
    decimal: str | None = None  # None: as the table's own numbers show
    encoding: str = "ascii"
    has_mark: bool = False  # a byte-order mark
    line_end: str = "\n"
    declares_separator: bool = False  # in a first line "sep=;", which Excel obeys

    @classmethod
    def of(cls, path: Path, reading: ReadOptions) -> Self:
        """Return the form of this file, or the nearest that can be written."""
        head = _head(path)
        if head.startswith(sources.WORKBOOKS):
            return cls(".xlsx")
        if sources.is_parquet(head):
            return cls(".parquet")
        marked = next((name for mark, name in _MARKS.items() if head.startswith(mark)), None)
        if not (marked or reading.encoding or sources.is_delimited(head)):
            return cls()
        if sources.is_indivisible(head):
            return cls()
        encoding = marked or reading.encoding or _encoding(path.name, head)
        text = head.decode(encoding, errors="ignore").removeprefix("\ufeff")
        plain = delimited.plain_lines(text.encode())
        if not sources.is_delimited(plain):
            return cls()
        separator = sniff(path.name, plain, reading.separator).separator.replace(" ", "\t")
        suffix = ".tsv" if separator == "\t" else ".csv"
        return cls(
            path.suffix.lower() if path.suffix.lower() in (".csv", ".tsv", ".txt") else suffix,
            separator,
            reading.decimal,
            encoding,
            marked is not None,
            "\r\n" if "\r\n" in text else "\n",
            re.match(r'"?sep=', text) is not None,
        )

    def at(self, folder: Path, stem: str) -> "FormedPath":
        return FormedPath(folder / f"{stem}{self.suffix}", self)

    def has_decimal_comma(self, table: Table) -> bool:
        """Where no number shows a mark, semicolons between the cells stand for a comma."""
        if self.decimal:
            return self.decimal == ","
        marks = [
            c.decimal or {".": ",", ",": "."}.get(c.thousands or "") for c in table.columns.values()
        ]
        if "," in marks or "." in marks:
            return marks.count(",") > marks.count(".")
        texts = table.cells.head(1000).select(pl.col(pl.String))
        commas, points = (
            sum(cells.str.contains(rf"^-?\d+{mark}(\d\d?|\d{{4,}})$").sum() for cells in texts)
            for mark in (",", r"\.")
        )
        return commas > points if commas or points else self.separator == ";"


@dataclass(frozen=True)
class FormedPath:
    """A path that carries its form through whatever takes a path to `writer.write`."""

    path: Path
    form: FileForm

    def __fspath__(self) -> str:
        return str(self.path)

    __str__ = __fspath__


def _head(path: Path) -> bytes:
    with sources.opening(path), path.open("rb") as file:
        packed = file.peek().startswith(sources.GZIP)
        return (gzip.GzipFile(fileobj=file) if packed else file).read(_HEAD_BYTES)


def _encoding(name: str, head: bytes) -> str:
    whole_lines = head if len(head) < _HEAD_BYTES else head.rpartition(b"\n")[0]
    return "ascii" if head.isascii() else delimited.encoding_of(name, whole_lines, None)[0]


def rounded(added: pl.DataFrame) -> pl.DataFrame:
    """Return the added columns with only the digits that mean something."""
    return added.with_columns(_rounded(values) for values in added if values.dtype.is_float())


def _rounded(values: pl.Series) -> pl.Series:
    digits, finite = DIGITS, values.filter(values.is_finite()).to_numpy()
    if len(finite) and (spread := np.ptp(finite)):
        alike = int(np.log10(np.abs(finite).max() / spread))
        digits = min(MOST_DIGITS, max(DIGITS, alike + SPREAD_DIGITS))
    return values.round(0).zip_with(
        values.abs() >= 10 ** (digits - 1), values.round_sig_figs(digits)
    )
