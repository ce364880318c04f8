"""Text whose columns are parted by spaces, as in a printed table."""

import re
from collections import Counter
from collections.abc import Sequence

from glassfit.core.diagnostics import GlassfitError

_WORDS = re.compile(r'"[^"]*"|\S+')
_PHRASES = re.compile(r'"[^"]*"(?! \S)|\S+(?: \S+)*')  # cells with single spaces in them
_NUMBER = re.compile(r"[-+]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?")
_SENTENCE = re.compile(r"\S+( {1,2}\S+)+ \S*[^\W_][)%]?[.:!]")
_NAMES = re.compile(r"(?:\s*+[^\W\d]\S*+)+\s*")

Span = tuple[int, int]


def is_aligned(lines: Sequence[str], separator: str) -> bool:
    """Whether spaces part these lines better than the `separator` that was sniffed, if any."""
    if separator not in ("", "\t") and all(separator in line for line in lines):
        return False  # whichever of them is the header
    lines = lines[_top(lines) :]
    pattern, width = _pattern(lines)
    rows = [cells for line in lines if len(cells := pattern.findall(line)) == width]
    if width < 2 or len(rows) < max(2, len(lines) / 2):
        return False
    numbers = sum(bool(_NUMBER.fullmatch(cell)) for row in rows for cell in row) / len(rows)
    padded = sum("  " in line.strip() for line in lines) >= len(lines) / 2
    if not separator:  # or else it is one column of names or sentences
        return padded or (numbers >= 0.5 and len(pattern.findall(lines[0])) >= 2)
    if separator == "\t":
        most = max(line.count("\t") for line in lines)
        return padded and numbers > most + 1
    header = next(line for line in lines if len(pattern.findall(line)) == width)
    return separator not in header and numbers >= 0.5 and len(rows) > 0.9 * len(lines)


def split(name: str, lines: Sequence[str], first_line: int) -> list[list[str]]:
    """Each line's cells. A line with too few or too many is read by where its words stand."""
    lines = [line.rstrip().expandtabs() if '"' not in line else line.rstrip() for line in lines]
    top = _top(lines[:500]) if first_line == 1 else 0
    return [[line] if line else [] for line in lines[:top]] + _cells(
        name, lines[top:], first_line + top
    )


def _top(lines: Sequence[str]) -> int:
    """Where the table starts: at the lines directly over its first row of numbers, but no prose."""
    pattern, width = _pattern([line for line in lines if line[:1] not in "#"])
    counts = [
        sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) if len(cells) == width else 0
        for cells in map(pattern.findall, lines)
    ]
    usual = Counter(filter(None, counts)).most_common(1)
    rows = [index for index, count in enumerate(counts) if usual and count == usual[0][0]]
    if len(rows) < 2:
        return 0
    first = next((index for index in rows if not _SENTENCE.fullmatch(lines[index])), 0)
    padded = all("  " in lines[index].strip() for index in rows[-3:])
    for index in reversed(range(first)):
        line, has_header = lines[index], any(map(_NAMES.fullmatch, lines[index + 1 : first]))
        words = len(pattern.findall(line))
        unlike = "  " not in line if padded else words not in (width - 1, width, width + 1)
        if _SENTENCE.fullmatch(line) or (has_header and line and unlike):
            return index + 1 if has_header or words != width else index
    return 0


def _cells(name: str, lines: Sequence[str], first_line: int) -> list[list[str]]:
    pattern, width = _pattern([line for line in lines[:500] if line[:1] not in "#"])
    rows = [pattern.findall(line) for line in lines]
    for index, line in enumerate(lines):
        if (
            line.startswith(("# ", "% ")) and len(rows[index]) == width
        ):  # a comment of as many words
            rows[index] = [line]
    whole = [index for index, row in enumerate(rows) if len(row) == width]
    extents = _extents(pattern, [lines[index] for index in whole[:500]])
    for index, row in enumerate(rows):
        if row[:1] == ["#"] and len(row) == width + 1 and index < min(whole, default=1):
            # NumPy's header
            del row[0]
        if not row or len(row) == width:
            continue
        inside = whole[0] < index < whole[-1]
        if (
            index < whole[0]
            and len(row) == width - 1 > 1
            and not (extents and lines[index][0] == " ")
        ):
            continue  # R's header, which has no name for the row names
        if lines[index].startswith("#"):
            rows[index] = [lines[index]]
        elif placed := _placed(lines[index], extents):
            rows[index] = placed
        elif inside:
            raise GlassfitError(
                f"Row {first_line + index} of {name} has {len(row)} cells where the others have "
                f"{width}. Write NA in its gaps, and put quotes around text that has spaces."
            )
        else:
            rows[index] = [lines[index]]
    return [[_unquoted(cell) for cell in row] for row in rows]


def _pattern(lines: Sequence[str]) -> tuple[re.Pattern[str], int]:
    """The way of splitting on which most lines agree, and the number of cells that it gives."""

    def agreement(pattern: re.Pattern[str]) -> tuple[int, int]:
        widths = Counter(len(pattern.findall(line)) for line in lines)
        return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 1))

    best = max(_WORDS, _PHRASES, key=agreement)
    return (best, agreement(best)[1]) if agreement(best)[0] else (_PHRASES, 1)


def _extents(pattern: re.Pattern[str], lines: Sequence[str]) -> list[Span]:
    """Where each column starts and ends on a line; nothing if the columns run into each other."""
    spans = zip(*([cell.span() for cell in pattern.finditer(line)] for line in lines), strict=True)
    extents = [(min(s for s, _ in column), max(e for _, e in column)) for column in spans]
    apart = all(extents[i][1] < extents[i + 1][0] for i in range(len(extents) - 1))
    return extents if apart else []


def _placed(line: str, extents: list[Span]) -> list[str]:
    """Give each word to the column that it stands in, unless one stands in two."""
    if not extents:
        return []
    cells: list[list[str]] = [[] for _ in extents]
    place = 0
    for word in _WORDS.finditer(line):
        under = [i for i, (a, b) in enumerate(extents) if word.start() < b and a < word.end()]
        if len(under) > 1:
            return []
        place = under[0] if under else place
        cells[place].append(word.group())
    is_prose = re.search(r"\S {2}|^ ", line) is None and not any(
        map(_NUMBER.fullmatch, line.split())
    )
    return [] if is_prose and not all(cells) else [" ".join(words) for words in cells]


def _unquoted(cell: str) -> str:
    return cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell
