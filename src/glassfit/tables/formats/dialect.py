"""How a text file parts and quotes its cells, judged by its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby

from glassfit.core.diagnostics import GlassfitError
from glassfit.tables.formats import aligned

_SNIFFED_BYTES = 32_000
_SNIFFED_LINES = 200
_SEPARATORS = "\t;|,"  # the rarest within a cell come first
_QUOTED = re.compile(r'(?<![^\n\t;|, ])"(?:[^"]|"")*+"')
_COMMA_IN_A_CELL = re.compile(r", |(?<=\d),(?=\d)")


@dataclass(frozen=True)
class TextDialect:
    separator: str  # a space stands for any run of spaces
    quote: str = '"'
    escape: str | None = None
    padded: bool = False  # spaces come between a separator and a quote


def sniff(name: str, data: bytes, separator: str | None) -> TextDialect:
    head = data[:_SNIFFED_BYTES].decode(errors="ignore")
    if len(re.findall(r"[\x01-\x08\x0e-\x1a\x1c-\x1f]", head)) > len(head) / 20:
        raise GlassfitError(f"{name} is not a table. Give a text, Excel, ODS or Parquet file.")
    lines = head.split("\n")
    lines = [line.rstrip("\r") for line in lines[: -1 if len(data) > _SNIFFED_BYTES else None]]
    lines = [line for line in lines or [head] if line.strip()]
    uncommented = [line for line in lines if line[0] != "#"]
    lines = (uncommented or lines)[:_SNIFFED_LINES]
    if declared := re.match(r'"?sep=([,;\t|])"?\s', head):
        separator = separator or declared[1]
    separator, sample = separator or _separator(lines), "\n".join(lines)
    quote = "'" if _single_quoted(sample, separator) else '"'
    padded = f"{separator} {quote}" in sample
    escaped = f"\\{quote}" in sample and _is_escaped(lines, separator, quote)
    return TextDialect(separator, quote, "\\" if escaped else None, padded)


def _separator(lines: list[str]) -> str:
    bare = _QUOTED.sub("", "\n".join(lines).replace('\\"', "")).split("\n")
    reach = {mark: sum(mark in line for line in bare) for mark in _SEPARATORS}
    widest = max(reach.values())
    best = _likeliest([m for m in reach if 2 * reach[m] >= widest], bare) if widest else ","
    if aligned.is_aligned(lines, best if 2 * widest > len(bare) else ""):
        return " "
    if lines and "," not in lines[0] and all(re.fullmatch(r"-?[\d.,]+", x) for x in lines[1:]):
        return max(";\t|", key=lines[0].count)  # a lone column, perhaps with decimal commas
    return best


def _likeliest(marks: list[str], lines: list[str]) -> str:
    """A separator is in the header too, and parts nearly all lines into equally many cells."""
    headers = [_first_full_line(mark, lines) for mark in marks]
    marks = [mark for mark in marks if all(mark in line for line in headers)] or marks
    steady = {mark: _usual_count(mark, lines)[1] for mark in marks}
    marks = [mark for mark in marks if steady[mark] >= 0.9 * max(steady.values()) - 1]
    if "\t" in marks:
        return "\t"
    lines = [_COMMA_IN_A_CELL.sub("", line) for line in lines]
    return max(marks, key=lambda mark: sum(line.count(mark) for line in lines))


def _usual_count(mark: str, lines: Sequence[str]) -> tuple[int, int]:
    """How many of the mark a line usually has, and the number of such lines."""
    return Counter(line.count(mark) for line in lines if mark in line).most_common(1)[0]


def _first_full_line(mark: str, lines: list[str]) -> str:
    """The line that would be the header, if this mark were the separator."""
    runs = [list(run) for marked, run in groupby(lines, lambda line: mark in line) if marked]
    longest = max(runs, key=len)
    usual, _ = _usual_count(mark, longest)
    return next(line for line in longest if line.count(mark) >= usual)


def _single_quoted(sample: str, separator: str) -> bool:
    """Apostrophes are quotes only if they never stand inside a cell, as in 't Hart or 5'."""
    if "'" not in sample:
        return False
    edge = re.escape(separator) + "\n"
    rest = re.sub(rf"(?<![^{edge}])'([^'\n]|'')*'(?![^{edge}])", "", sample)
    return "'" not in rest and not _QUOTED.search(rest)


def _is_escaped(lines: list[str], separator: str, quote: str) -> bool:
    r"""Whether \" is a quote within a cell, and not a path's backslash at the end of one."""

    def sound_rows(escape: str | None) -> int:
        rows = 0
        reader = csv.reader(
            lines,
            delimiter=separator,
            quotechar=quote,
            escapechar=escape,
            skipinitialspace=True,
            strict=True,
        )
        with suppress(csv.Error):
            for _ in reader:
                rows += 1
        return rows

    return sound_rows("\\") > sound_rows(None)
