"""A page's blocks as plain text, so that the terminal and the report say the same thing."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence

from glassfit.present.report.bidi import anchored
from glassfit.present.report.page import (
    Block,
    Callout,
    CodeBlock,
    Heading,
    MathBlock,
    Points,
    Prose,
    TableBlock,
    Verdict,
)
from glassfit.present.report.plain import aligned, printable

WIDTH = 100


def as_text(blocks: Iterable[Block]) -> str:
    """Charts are left out."""
    return "\n\n".join(printable(text) for block in blocks if (text := _text(block)))


def _text(block: Block) -> str:
    match block:
        case Heading(text):
            return f"{text}\n{'-' * len(text)}"
        case Prose(text):
            return _wrapped(text)
        case Callout(label, text, _, code):
            return _wrapped(f"{code or label}: {text}")
        case Verdict(tone, headline, text, finding):  # a finding is printed with the others
            return _wrapped(headline if finding or tone == "good" else f"{headline} {text}")
        case Points(items, title):
            numbered = (f"  {i}. {name}: {told}" for i, (name, told) in enumerate(items, 1))
            return "\n".join([*filter(None, [title]), *(_wrapped(n, indent=5) for n in numbered)])
        case MathBlock(text):
            return textwrap.indent(anchored(text), "  ")
        case CodeBlock(text):
            return textwrap.indent(text, "  ")
        case TableBlock(header, rows, align, title, marked, wraps):
            lines = aligned(header, _broken(header, rows) if wraps else rows, align)
            if marked is not None:
                lines[marked + 1] = "*" + lines[marked + 1][1:]
            return "\n".join([_wrapped(title), *lines] if title else lines)
    return ""


def _broken(header: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[list[str]]:
    """The last column goes on in rows of its own."""
    taken = sum(2 + max(map(len, column)) for column in [*zip(header, *rows, strict=True)][:-1])
    for *cells, last in rows:
        for i, line in enumerate(_wrapped(last, max(WIDTH - 2 - taken, WIDTH // 2)).split("\n")):
            yield [*("" if i else cell for cell in cells), line]


def _wrapped(text: str, width: int = WIDTH, indent: int = 0) -> str:
    return textwrap.fill(
        text, width, subsequent_indent=" " * indent, break_long_words=False, break_on_hyphens=False
    )
