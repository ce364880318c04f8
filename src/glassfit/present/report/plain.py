"""Text for a terminal, in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence

# Control characters, and the marks that reorder text on screen.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """The text, with whatever a terminal would act on spelled out."""
    return _UNSAFE.sub(lambda match: ascii(match.group())[1:-1], text)


def aligned(header: Sequence[str], rows: Iterable[Sequence[str]], align: str) -> list[str]:
    """A table's lines, never cut short; `align` has a "<" or ">" for each column."""
    from rich.cells import cell_len

    lines = [[printable(cell).replace("\n", "\\n") for cell in row] for row in [header, *rows]]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

    def padded(cell: str, width: int, side: str) -> str:
        return format(cell, f"{side}{width + len(cell) - cell_len(cell)}")

    return ["  " + "  ".join(map(padded, line, widths, align)).rstrip() for line in lines]
