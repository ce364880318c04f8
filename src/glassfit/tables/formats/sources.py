"""Open a source: find its files, tell their formats from their first bytes, and get the cells."""

import glob
import gzip
import io
import math
import os
import re
import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from glassfit.core import urls
from glassfit.core.diagnostics import GlassfitError, quoted
from glassfit.core.remedies import option
from glassfit.tables import limits
from glassfit.tables.cells import Cells, as_text, numbered
from glassfit.tables.databases import queries
from glassfit.tables.databases.snapshot import Snapshot
from glassfit.tables.formats import arff, delimited, frames, labelled
from glassfit.tables.formats.dialect import sniff
from glassfit.tables.formats.parquet import ParquetFile
from glassfit.tables.layout import body as layout
from glassfit.tables.options import ReadOptions
from glassfit.tables.table import Column, match

Source = Any  # a path, a URL, "-", a frame, a dict of columns or of values, or a list of dicts

GZIP, PARQUET, WORKBOOKS = b"\x1f\x8b", b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
JSON = re.compile(rb'(?:(?:```|//|#)[^\n]*\n)*\s*(?:\[\s*)?\{\s*"')
_PART = re.compile(r"\.(parquet|pq|(csv|tsv|jsonl)(\.gz)?)$", re.IGNORECASE)
_NOT_TABLES = re.compile(rb"(?is)%PDF-|\s*<(!doctype|html|\?xml|table)|.{8}\{\"__metadata__\"")


def load(source: Source, options: ReadOptions, expected: Sequence[Column] = ()) -> Cells:
    """All the rows under the header. The `expected` columns help to find that header."""
    if isinstance(source, Snapshot):
        return source.whole()
    if queries.is_database(source):
        return Snapshot(queries.batches(source, options.query), math.inf).whole()
    refuse_query(source, options)
    if not isinstance(source, str | os.PathLike):
        return frames.from_object(source)
    if str(source) == "-":
        return from_bytes("Standard input", sys.stdin.buffer.read(), options, expected)
    parts = [with_partition(_from_file(p, options, expected), p, source) for p in files(source)]
    return parts[0] if len(parts) == 1 else joined(str(source), list(in_sequence(parts)))


def refuse_query(source: Source, options: ReadOptions) -> None:
    """To ignore a query would be to read rows that it leaves out."""
    if options.query is not None:
        for path in files(source):
            with opening(path):
                path.stat()
        name = source if isinstance(source, str | os.PathLike) else "the table"
        raise GlassfitError(
            f"{option.query} is for a SQLite or DuckDB file, or a database's URL, and {name} is "
            "none of these."
        )


def _from_file(path: Path, options: ReadOptions, expected: Sequence[Column]) -> Cells:
    with opening(path), path.open("rb") as file:
        if path.is_file() and is_parquet(file.peek()):
            return _from_parquet(str(path), path)
        data = file.read()
    return from_bytes(str(path), data, options, expected)


def files(source: Source) -> list[Path]:
    """The files behind a source: itself, or those in a folder or glob. None for a frame or "-"."""
    source = urls.file_in(source) or source
    if not isinstance(source, str | os.PathLike) or str(source) == "-" or urls.is_address(source):
        return []
    if source == "":
        raise GlassfitError("The name of a table is empty. Give a file, a folder or a glob.")
    path = Path(os.path.expanduser(source))  # noqa: PTH111  (Path's raises on an unknown user)
    with opening(path):
        if path.is_dir():
            found = [
                part
                for part in path.rglob("*")
                if _PART.search(part.name)
                and not any(step[0] in "._" for step in part.relative_to(path).parts)
            ]
        elif path.exists() or not re.search(r"[*?\[]", str(path)):
            return [path]
        else:
            found = list(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    if not (found := [part for part in found if part.is_file()]):
        raise GlassfitError(f"There are no CSV or Parquet files in {source}.")
    return sorted(found, key=lambda part: re.sub(r"\d+", lambda n: n[0].zfill(20), str(part)))


@contextmanager
def opening(name: object) -> Iterator[None]:
    """Put what can go wrong with a file into words."""
    try:
        yield
    except UnicodeError as error:
        raise GlassfitError(
            f"{name} is not {getattr(error, 'encoding', 'such')} text throughout. Name its "
            f"encoding with {option.encoding}."
        ) from error
    except (EOFError, zlib.error, gzip.BadGzipFile, pl.exceptions.PolarsError) as error:
        raise limits.damaged(name) from error
    except OSError as error:
        raise GlassfitError(f"Cannot read {name}: {error.strerror or error}.") from error


def from_bytes(name: str, data: bytes, options: ReadOptions, expected: Sequence[Column]) -> Cells:
    with opening(name):
        if data.startswith(GZIP):
            data = _unpacked(name, data)
        if is_parquet(data):
            return _from_parquet(name, data)
        if queries.starts_a_database(data):
            raise GlassfitError(
                f"{name} is a database, which is read only as one plain file, by its own name."
            )
        if labelled.reader_for(data):
            return labelled.from_statistics(name, data, options.encoding)
        if data.startswith(WORKBOOKS):
            from glassfit.tables.formats.sheets import workbook

            grid = workbook.grid(name, data, options.sheet, expected)
            return workbook.retyped(layout.find(grid, options, expected).body(grid))
        if _NOT_TABLES.match(data):
            raise GlassfitError(
                f"{name} is a web page, a document or a model, not a table. "
                "Give a text, Excel, ODS or Parquet file."
            )
        encoding, findings = delimited.encoding_of(name, data, options.encoding)
        utf8 = data if encoding == "utf_8" else data.decode(encoding).encode()
        if JSON.match(text := delimited.plain_lines(utf8)):
            return frames.from_json(name, text)
        if arff.START.match(text):
            return arff.cells_of(name, text.decode())
        grid = delimited.grid(name, text, sniff(name, text, options.separator))
    return layout.find(grid, options, expected).body(replace(grid, findings=findings))


def _from_parquet(name: str, source: Path | bytes) -> Cells:
    return frames.from_object(ParquetFile(name, source).read(), name)


def is_parquet(head: bytes) -> bool:
    """A CSV file's first column may be called PAR1, but no control character follows there."""
    return head.startswith(PARQUET) and re.search(rb"[\0-\x08\x15]", head[:64]) is not None


def is_indivisible(head: bytes) -> bool:
    """Whether this starts a format that cannot be read from a stream a piece at a time."""
    is_array = head.lstrip().startswith(b"[") and JSON.match(head) is not None
    is_labelled = bool(labelled.reader_for(head) or arff.START.match(head))
    is_binary = is_parquet(head) or head.startswith(WORKBOOKS) or queries.starts_a_database(head)
    return is_array or is_labelled or is_binary


def is_delimited(head: bytes) -> bool:
    """Whether this starts plain rows of text, in an encoding that extends ASCII."""
    is_other = JSON.match(delimited.plain_lines(head)) or _NOT_TABLES.match(head)
    return not (is_other or b"\0" in head or head.startswith(GZIP) or is_indivisible(head))


def _unpacked(name: str, data: bytes) -> bytes:
    unpacked = io.BytesIO()
    with gzip.open(io.BytesIO(data)) as file:
        while unpacked.write(file.read(1 << 24)):
            limits.check_unpacked(name, len(data), unpacked.tell())
    return unpacked.getvalue()


def with_partition(cells: Cells, path: Path, source: Source) -> Cells:
    """Spark and the like keep a column in the names of subfolders, as in year=2024/."""
    pairs = [
        step.split("=", 1)
        for step in path.parent.parts
        if "=" in step and step not in Path(source).parts
    ]
    columns = {
        key: pl.lit(None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value), pl.String)
        for key, value in pairs
        if key not in cells.frame.columns
    }
    return replace(cells, frame=cells.frame.with_columns(**columns)) if columns else cells


def in_sequence(parts: Iterable[Cells], *, renumber: bool = True) -> Iterator[Cells]:
    """The parts that have rows, with the first one's columns and their rows numbered on."""
    first, count = None, 0
    for part in parts:
        if not part.frame.is_empty():
            first = first or replace(part, frame=part.frame.clear(), studied={})
            lines = numbered(part.frame.height, count + 1) if renumber else part.lines
            percents = part.percents and {
                match(name, first.frame.columns) or name: shown
                for name, shown in part.percents.items()
            }
            yield replace(part, frame=like(first, part), percents=percents).renumbered(lines)
            count += len(lines)


def like(first: Cells, part: Cells) -> pl.DataFrame:
    wanted, present = first.frame.columns, part.frame.columns
    if wanted == present:
        return part.frame
    found = {name: match(name, present) for name in wanted}
    if odd := [n for n in wanted if not found[n]] + [n for n in present if n not in found.values()]:
        raise GlassfitError(
            f"{part.name} and {first.name} are not parts of one table: only one of them has "
            f"{quoted(odd)}. Name the parts with a glob, as in 'data/sales*.csv'."
        )
    return pl.DataFrame([part.frame[str(found[name])].alias(name) for name in wanted])


def joined(name: str, parts: Sequence[Cells]) -> Cells:
    """One table from parts in sequence. A column whose type varies among them becomes text."""
    if not parts:
        return Cells(name, pl.DataFrame(), numbered(0))
    schemas = [part.frame.schema for part in parts]
    mixed = [
        column
        for column in schemas[0]
        if len(types := {schema[column] for schema in schemas}) > 1
        and not all(dtype.is_numeric() for dtype in types)
    ]
    pieces = [part.frame.with_columns(as_text(part.frame[c]) for c in mixed) for part in parts]
    return replace(
        parts[0],
        name=name,
        frame=pl.concat(pieces, how="vertical_relaxed"),
        lines=pl.concat(part.lines for part in parts),
        findings=tuple(finding for part in parts for finding in part.findings),
        percents=_percents_of(parts),
    )


def _percents_of(parts: Sequence[Cells]) -> dict[str, list[int]] | None:
    found: dict[str, list[int]] = {}
    for part in parts:
        if part.percents is None:
            return None
        for name, lines in part.percents.items():
            found.setdefault(name, []).extend(lines)
    return found


def files_of(*sources: Source | None) -> list[Path]:
    found = []
    for source in sources:
        with suppress(GlassfitError):  # whatever reads it will say what is wrong
            found += [] if source is None else files(source)
    return found
