"""From the bytes of a text file to a grid of cells. No row is taken for the header yet."""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice, zip_longest
from pathlib import Path

import polars as pl

from glassfit.core.diagnostics import Finding, GlassfitError
from glassfit.core.remedies import option
from glassfit.tables import limits
from glassfit.tables.cells import Cells, numbered
from glassfit.tables.formats import aligned
from glassfit.tables.formats.dialect import TextDialect

HEAD_ROWS = 200


def encoding_of(name: str, data: bytes, given: str | None) -> tuple[str, tuple[Finding, ...]]:
    """The first of UTF-8, UTF-16 with a byte-order mark and Windows-1252 that fits the bytes."""
    if given:
        return given, ()
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf_16", ()
    if data.isascii() or _decodes(data, "utf_8"):
        return "utf_8", ()
    if not _decodes(data, "cp1252"):
        raise GlassfitError(
            f"{name} is not a table, or not in UTF-8, UTF-16 or Windows-1252. If it is text, name "
            f"its encoding with {option.encoding}."
        )
    message = f"{name} is read as Windows-1252. If its letters look wrong, give {option.encoding}."
    return "cp1252", (Finding("encoding", (), message),)


def _decodes(data: bytes, encoding: str) -> bool:
    try:
        data.decode(encoding)
    except UnicodeDecodeError:
        return False
    return True


def plain_lines(data: bytes) -> bytes:
    """UTF-8 text without a byte-order mark or NULs, and with no line that ends in a lone CR."""
    data = data.removeprefix(b"\xef\xbb\xbf").replace(b"\0", b"").removesuffix(b"\x1a")
    if b"\r" in data and re.search(rb"\r[^\n]", data):
        return data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data


def grid(name: str, data: bytes, dialect: TextDialect, first_line: int = 1) -> Cells:
    """Every row of the text, blank ones too, as strings."""
    if dialect.separator == " ":
        head = aligned.split(name, data.decode().split("\n"), first_line)
        frame = _from_rows(name, head, len(data))
    else:
        head = list(islice(_records(name, data, dialect, first_line), HEAD_ROWS))
        frame = _parsed(name, data, dialect, first_line, max(map(len, head), default=1))
    return Cells(
        name,
        frame,
        numbered(frame.height, first_line),
        separator=dialect.separator,
        fields=tuple(map(len, head[:HEAD_ROWS])),
        spelled_gaps=b"\n" + dialect.separator.encode() * (frame.width - 1) in data,
    )


def _parsed(
    name: str, data: bytes, dialect: TextDialect, first_line: int, width: int
) -> pl.DataFrame:
    """Polars reads well-formed text fast. The csv module reads the rest, and can name a line."""
    limits.check_shape(name, data.count(b"\n"), width, len(data))
    if not (dialect.escape or dialect.padded):
        with suppress(pl.exceptions.PolarsError):
            schema = {f"{place}": pl.String() for place in range(max(width, 1))}
            return with_types(data, dialect, schema, 0)
    return _from_rows(name, list(_records(name, data, dialect, first_line)), len(data))


def with_types(
    data: bytes | Path, dialect: TextDialect, schema: Mapping[str, pl.DataType], skipped: int
) -> pl.DataFrame:
    return pl.read_csv(
        data,
        has_header=False,
        separator=dialect.separator,
        quote_char=dialect.quote,
        skip_rows=skipped,
        glob=False,
        schema=schema,
        missing_columns="insert",
    )


def _records(name: str, data: bytes, dialect: TextDialect, first_line: int) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL_LENGTH))
    spanned: list[str] = []

    def lines() -> Iterator[str]:
        for line in io.BytesIO(data):
            spanned.append(line.decode())
            yield spanned[-1]

    reader = csv.reader(
        lines(),
        delimiter=dialect.separator,
        quotechar=dialect.quote,
        escapechar=dialect.escape,
        skipinitialspace=dialect.padded,
    )
    row = first_line
    try:
        for record in reader:
            if len(spanned) > 1:  # a line break inside quotes, or a stray quote that swallows rows
                list(csv.reader(spanned, reader.dialect, strict=True))
            spanned.clear()
            yield record
            row += 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise limits.long_cell(name, row) from error
        raise GlassfitError(
            f"Row {row} of {name} opens a quote that it does not close. Close or remove it."
        ) from error


def _from_rows(name: str, rows: Sequence[Sequence[str]], size: int) -> pl.DataFrame:
    limits.check_shape(name, len(rows), max(map(len, rows), default=0), size)
    columns = {f"{place}": column for place, column in enumerate(zip_longest(*rows))}
    frame = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
    return frame.with_columns(pl.all().replace("", None))
