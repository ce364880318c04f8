"""From the bytes of a text file to a grid of cells. No row is taken for the header yet."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path

import charset_normalizer
import polars as pl

from glassfit.diagnostics import Finding, GlassfitError
from glassfit.tables import limits
from glassfit.tables.cells import Cells, numbered
from glassfit.tables.formats import aligned

HEAD_ROWS = 200
_SNIFFED_BYTES = 32_000
_DETECTED_ROWS = 50  # CleverCSV takes milliseconds a row
_SEPARATORS = ",;\t|"


@dataclass(frozen=True)
class Dialect:
    separator: str  # a space stands for any run of spaces
    quote: str = '"'
    escape: str | None = None
    padded: bool = False  # spaces come between a separator and a quote


def encoding_of(name: str, data: bytes, given: str | None) -> tuple[str, tuple[Finding, ...]]:
    if given:
        return given, ()
    # With no text sampled for plausibility, the first encoding that decodes is taken. Sampling
    # ranks Windows-1252 above valid UTF-8 that has symbols such as the minus sign.
    best = charset_normalizer.from_bytes(
        data,
        steps=1,
        chunk_size=0,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        preemptive_behaviour=False,
    ).best()
    if best is None:
        raise GlassfitError(
            f"{name} is not a table, or not in UTF-8, UTF-16 or Windows-1252. "
            "If it is text, name its encoding with --encoding."
        )
    if best.encoding != "cp1252":
        return best.encoding, ()
    message = f"{name} is read as Windows-1252. If its letters look wrong, give --encoding."
    return best.encoding, (Finding("encoding", (), message),)


def plain_lines(data: bytes) -> bytes:
    """UTF-8 text without a byte-order mark or NULs, and with no line that ends in a lone CR."""
    data = data.removeprefix(b"\xef\xbb\xbf").replace(b"\0", b"").removesuffix(b"\x1a")
    if b"\r" in data and re.search(rb"\r[^\n]", data):
        return data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data


def sniff(name: str, data: bytes, separator: str | None) -> Dialect:
    head = data[:_SNIFFED_BYTES].decode(errors="ignore")
    if len(re.findall(r"[\x01-\x08\x0e-\x1a\x1c-\x1f]", head)) > len(head) / 20:
        raise GlassfitError(f"{name} is not a table. Give a text, Excel, ODS or Parquet file.")
    lines = head.split("\n")
    lines = [line.rstrip("\r") for line in lines[: -1 if len(data) > _SNIFFED_BYTES else None]]
    lines = [line for line in lines or [head] if line.strip() and line[0] != "#"][:HEAD_ROWS]
    if declared := re.match(r'"?sep=([,;\t|])"?\s', head):
        separator = separator or declared[1]
    sample = "\n".join(lines)
    plain = separator or _plain_separator(lines[:_DETECTED_ROWS])
    if plain and '\\"' not in sample and not _single_quoted(sample, plain):
        separator = separator or _separator(lines, plain)
        return Dialect(separator, padded=f'{separator} "' in sample)
    import clevercsv  # its import alone takes longer than reading an ordinary file

    few = "\n".join(lines[:_DETECTED_ROWS])
    found = clevercsv.Detector().detect(few, delimiters=list(separator or _SEPARATORS))
    separator = separator or _separator(lines, found.delimiter if found else "")
    quote = "'" if found and found.quotechar == "'" and _single_quoted(sample, separator) else '"'
    escape = "\\" if found and found.escapechar == "\\" and '\\"' in sample else None
    return Dialect(separator, quote, escape, padded=f"{separator} {quote}" in sample)


def _plain_separator(lines: list[str]) -> str | None:
    """The only separator outside quotes, if each line has as many of it: there is no rival."""
    marks = {re.sub(rf'"[^"]*"|[^"{_SEPARATORS}]+', "", line) for line in lines}
    only = marks.pop() if len(marks) == 1 and len(lines) > 1 else ""
    return only[0] if len(set(only)) == 1 and only[0] in _SEPARATORS else None


def _separator(lines: list[str], sniffed: str) -> str:
    """CleverCSV knows neither aligned columns nor a lone column with decimal commas."""
    if aligned.is_aligned(lines, sniffed):
        return " "
    if lines and "," not in lines[0] and all(re.fullmatch(r"-?[\d.,]+", x) for x in lines[1:]):
        return max(";\t|", key=lines[0].count)
    return sniffed or max(_SEPARATORS, key=lambda mark: sum(mark in line for line in lines))


def _single_quoted(sample: str, separator: str) -> bool:
    """Apostrophes are quotes only if they never stand inside a cell, as in 't Hart or 5'."""
    edge = re.escape(separator) + "\n"
    quoted = rf"(?<![^{edge}])'([^'\n]|'')*'(?![^{edge}])"
    return "'" in sample and "'" not in re.sub(quoted, "", sample)


def grid(name: str, data: bytes, dialect: Dialect, first_line: int = 1) -> Cells:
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


def _parsed(name: str, data: bytes, dialect: Dialect, first_line: int, width: int) -> pl.DataFrame:
    """Polars reads well-formed text fast. The csv module reads the rest, and can name a line."""
    limits.check_shape(name, data.count(b"\n"), width, len(data))
    if not (dialect.escape or dialect.padded):
        with suppress(pl.exceptions.PolarsError):
            schema = {f"{place}": pl.String() for place in range(max(width, 1))}
            return with_types(data, dialect, schema, 0)
    return _from_rows(name, list(_records(name, data, dialect, first_line)), len(data))


def with_types(
    data: bytes | Path, dialect: Dialect, schema: Mapping[str, pl.DataType], skipped: int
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


def _records(name: str, data: bytes, dialect: Dialect, first_line: int) -> Iterator[list[str]]:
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
