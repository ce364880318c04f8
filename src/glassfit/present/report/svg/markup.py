"""Elements, colours and text, as they are written into the page."""

import re
import unicodedata
from collections.abc import Iterable
from html import escape
from typing import Any

from glassfit.present.report import charts
from glassfit.present.report.bidi import isolated

LINE = 1.15  # em from one line of a label to the next
# Colours that page.css changes in the dark theme.
THEMED = {
    charts.BLUE: "blue",
    charts.INK: "ink",
    charts.PALE: "rule",
    "white": "paper",
    "black": "ink",
}

_GAP = re.compile(r"[ _/-]|(?<=\D)\.")  # where a name may be broken, and no number


def tag(name: str, inside: str = "", /, **attributes: Any) -> str:
    """`inside` is markup. An attribute that is None is left out."""
    written = "".join(
        f' {key.strip("_").replace("_", "-")}="{escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return f"<{name}{written}>{inside}</{name}>" if inside else f"<{name}{written}/>"


def group(parts: Iterable[str], **attributes: Any) -> str:
    return tag("g", inside, **attributes) if (inside := "".join(parts)) else ""


def percent(share: float) -> str:
    return f"{round(100 * share, 2):g}%"


def paint(colour: str) -> str:
    return f"var(--{THEMED[colour]},{colour})" if colour in THEMED else colour


def tooltip(words: str) -> str:
    return tag("title", escape(isolated(words), quote=False)) if words else ""


def text(lines: list[str], x: Any, y: Any, rise: float = 0.5, **attributes: Any) -> str:
    """`rise` is the share of the block that stands above `y`."""
    first, shift = f"{0.92 - rise * LINE * len(lines):.2f}em", attributes.pop("dx", None)
    written = [escape(isolated(line), quote=False) for line in lines]
    if len(lines) == 1:
        return tag("text", written[0], x=x, y=y, dx=shift, dy=first, **attributes)
    spans = (
        tag("tspan", line, x=x, dx=shift, dy=f"{LINE}em" if i else first)
        for i, line in enumerate(written)
    )
    return tag("text", "".join(spans), x=x, y=y, **attributes)


def width(words: str) -> float:
    """Estimate a text's width in em. The reader's font is unknown, so this suits a wide one."""
    return sum(map(_advance, words.rstrip()))


def _advance(letter: str) -> float:
    if unicodedata.combining(letter):
        return 0.0
    if letter in "mwMW%@…" or unicodedata.east_asian_width(letter) in "WF":
        return 1.0
    if letter in " .,:;'!|ijlI":
        return 0.33
    return (
        0.42 if letter in 'frt()[]-"/' else 0.76 if letter.isupper() or letter in "×−+=<>" else 0.64
    )


def wrapped(words: str, room: float, most: int) -> list[str]:
    """Wrap to at most so many lines of `room` em. Names differ at the ends, so the middle goes."""
    lines = [line for part in words[:500].split("\n") for line in _lines(part, room)]
    if len(lines) <= most:
        return lines
    head = "" if most > 1 else _lines(lines[0], room / 2)[0].rstrip()
    tail = words[-80:].replace("\n", " ")
    while width(f"{head}…{tail}") > room and tail:
        tail = tail[1:]
    whole = re.sub(r"^[^ _./-]*[ _./-]", "", tail)  # from the start of a word, if that leaves much
    return [*lines[: most - 1], f"{head}…{whole if len(whole) > len(tail) / 2 else tail}"]


def _lines(words: str, room: float) -> list[str]:
    lines = []
    while width(words) > room and len(words) > 1:
        fits = max(next(n for n in range(1, len(words) + 1) if width(words[:n]) > room) - 1, 1)
        gap = max((mark.end() for mark in _GAP.finditer(words, 0, fits)), default=0)
        cut = gap if gap > fits / 4 else fits
        lines.append(words[:cut])
        words = words[cut:]
    return [*lines, words]
