"""A file's cells a chunk at a time, so that its size does not matter."""

import codecs
import gzip
from collections.abc import Iterator, Sequence
from dataclasses import replace
from io import BufferedIOBase
from itertools import chain, islice, pairwise
from pathlib import Path

from glassfit.tables import limits
from glassfit.tables.cells import Cells
from glassfit.tables.formats import delimited, frames, sources
from glassfit.tables.formats.dialect import sniff
from glassfit.tables.formats.parquet import ParquetFile
from glassfit.tables.layout import body as layout
from glassfit.tables.options import ReadOptions
from glassfit.tables.table import Column

CHUNK_CELLS = 4_000_000
CHUNK_BYTES = 16 * 2**20


def chunks(
    path: Path, options: ReadOptions, expected: Sequence[Column], first: int = 0
) -> Iterator[Cells]:
    """Yield the chunks from the `first` on. Only in Parquet can earlier ones go unread."""
    with sources.opening(path), path.open("rb") as packed:
        if sources.is_parquet(start := packed.peek()):
            yield from _parquet_chunks(path, first)
            return
        file = gzip.GzipFile(fileobj=packed) if start.startswith(sources.GZIP) else packed
        head = file.read(CHUNK_BYTES)
        if len(head) < CHUNK_BYTES or sources.is_indivisible(head):
            yield from [sources.from_bytes(str(path), path.read_bytes(), options, expected)][first:]
        else:
            yield from islice(_text_chunks(path, head, file, options, expected), first, None)


def entrances(path: Path) -> int:
    """How many of its chunks can be read without those before them."""
    with sources.opening(path), path.open("rb") as file:
        if not sources.is_parquet(file.peek()):
            return 1
    return max(len(ParquetFile(str(path), path).starts(CHUNK_CELLS)), 1)


def _parquet_chunks(path: Path, first: int) -> Iterator[Cells]:
    file = ParquetFile(str(path), path)
    starts = file.starts(CHUNK_CELLS)
    for start in starts[first:]:
        yield frames.from_object(file.read(start, starts.step), str(path), start + 1)


def _text_chunks(
    path: Path, head: bytes, file: BufferedIOBase, options: ReadOptions, expected: Sequence[Column]
) -> Iterator[Cells]:
    name = str(path)
    encoding, findings = delimited.encoding_of(name, _whole_lines(head), options.encoding)
    blocks = _as_utf8(path, chain([head], iter(lambda: file.read(CHUNK_BYTES), b"")), encoding)
    start, first_line = next(blocks), 1
    if sources.JSON.match(delimited.plain_lines(start[:100])):
        for lines in _whole_rows(name, chain([start], blocks), None):
            yield frames.from_json(name, lines, first_line)
            first_line += lines.count(b"\n")
        return
    dialect = sniff(name, delimited.plain_lines(start), options.separator)
    found = None
    texts = _whole_rows(name, chain([start], blocks), dialect.quote.encode())
    for text, following in pairwise(chain(texts, [None])):
        grid = delimited.grid(name, text or b"", dialect, first_line)
        first = found is None
        found = found or layout.find(grid, options, expected)
        grid = replace(grid, findings=findings if first else ())
        yield found.body(grid, first=first, last=following is None)
        first_line += grid.frame.height


def _whole_lines(head: bytes) -> bytes:
    """No character is cut in two at a line end, which in UTF-16 takes a second byte."""
    end = head.rfind(b"\n") + 1 or len(head)
    return head[: end + end % 2] if b"\0" in head[:100] else head[:end]


def _as_utf8(path: Path, blocks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    decoder, packed, unpacked = codecs.getincrementaldecoder(encoding)(), path.stat().st_size, 0
    for block in blocks:
        unpacked += len(block)
        limits.check_unpacked(str(path), packed, unpacked, in_memory=False)
        yield block if encoding == "utf_8" and block.isascii() else decoder.decode(block).encode()


def _whole_rows(name: str, blocks: Iterator[bytes], quote: bytes | None) -> Iterator[bytes]:
    """Cut at line ends outside quotes. A margin stays behind, so the last cut has all footnotes."""
    rest = b""
    for block, following in pairwise(chain(blocks, [None])):
        text = rest + (block or b"")
        end = len(text) if following is None else _row_end(text, quote)
        if end == 0 and len(text) > 2 * CHUNK_BYTES:
            raise limits.long_row(name)
        rest = text[end:]
        if end:
            yield delimited.plain_lines(text[:end])


def _row_end(text: bytes, quote: bytes | None) -> int:
    newline = b"\n" if b"\n" in text else b"\r"
    last = end = text.rfind(newline, 0, len(text) - CHUNK_BYTES // 256) + 1
    inside = bool(quote and quote in text and text.count(quote, 0, end) % 2)
    while quote and inside and last - end < limits.MAX_CELL_LENGTH and end:
        start = text.rfind(newline, 0, end - 1) + 1
        inside ^= text.count(quote, start, end) % 2 == 1
        end = start
    return last if inside else end  # no cell is so long: that was a stray quote, as in 5" pipe
