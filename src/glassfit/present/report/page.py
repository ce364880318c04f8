"""One offline HTML page, built from a list of blocks.

    Page("Prices", [Heading("Fit"), Prose("…"), Row([chart, other])], lead="…").write(path)

All text is plain and is escaped. Each kind of block has a macro of its name in blocks.html.
"""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from html import escape
from pathlib import Path
from typing import Any, Literal

import jinja2

from glassfit import __version__
from glassfit.core.diagnostics import Finding
from glassfit.core.files import PathLike, replacing
from glassfit.core.ownership import note_as_ours
from glassfit.present.report import bidi
from glassfit.present.report.charts import Chart
from glassfit.present.report.svg.figure import drawn
from glassfit.present.report.svg.markup import width

LONG_CELL = 8  # em: a cell that is wider may be broken into lines
LONG_WORD = 15  # and a word that is wider may be broken anywhere


@dataclass(frozen=True)
class Heading:
    text: str
    linked: bool = False  # whether `Contents` may lead to it


@dataclass(frozen=True)
class Prose:
    text: str


@dataclass(frozen=True)
class Callout:
    """A boxed remark: a certificate, say, or a finding, which is a warning with a `code`."""

    label: str
    text: str
    warning: bool = False
    code: str = ""


@dataclass(frozen=True)
class Verdict:
    """Whether to trust a result, and why. It opens a page."""

    tone: Literal["good", "care", "stop"]
    headline: str
    text: str = ""
    finding: Finding | None = None  # whose message `text` starts with


@dataclass(frozen=True)
class Points:
    """A numbered list. Each item is a few words in bold, and a sentence."""

    items: Sequence[tuple[str, str]]
    title: str = ""


@dataclass(frozen=True)
class Meters:
    """A few bars to compare, the first in colour. Each has a label, a length and a figure."""

    title: str
    bars: Sequence[tuple[str, float, str]]
    full: float  # the length that fills a bar


@dataclass(frozen=True)
class Fact:
    label: str
    value: str
    note: str = ""


@dataclass(frozen=True)
class Facts:
    """Key figures in a strip. Short values are set large."""

    facts: Sequence[Fact]


@dataclass(frozen=True)
class TableBlock:
    """`align` has a "<" or ">" for each column; the row numbered `marked` stands out."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str
    title: str = ""
    marked: int | None = None
    wraps: bool = False  # whether a terminal breaks the last column's sentences into lines

    @cached_property
    def needs(self) -> int:
        """The width in em below which it cannot be set as a table."""

        def least(column: Sequence[str], side: str) -> float:
            heading, *cells = column
            pieces = [p for c in cells for p in (c.split() if width(c) > LONG_CELL else [c])]
            widest = max(map(width, pieces), default=0)
            if side == "<":  # a sentence needs more room than its longest word
                longest = max(map(width, cells), default=0)
                widest = max(min(widest, LONG_WORD), min(longest, LONG_CELL))
            return 1.1 + max([widest, *(1.1 * width(word) for word in heading.split())])

        return math.ceil(sum(map(least, zip(self.header, *self.rows, strict=False), self.align)))


@dataclass(frozen=True)
class CodeBlock:
    text: str


@dataclass(frozen=True)
class MathBlock:
    """Lines of mathematics in Unicode."""

    text: str


@dataclass(frozen=True)
class Photos:
    """JPEGs side by side. `jpegs` maps each one's description to its bytes in base64."""

    caption: str
    jpegs: dict[str, str]
    note: str = ""


@dataclass(frozen=True)
class LinkCard:
    """A card that leads to another page."""

    href: str
    title: str
    text: str


@dataclass(frozen=True)
class Row:
    """Blocks side by side, as many to a line as the screen has room for."""

    blocks: Sequence["Block"]


@dataclass(frozen=True)
class ColumnBlock:
    """Blocks that stay together, one above the other, in a `Row`."""

    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Folded:
    """Detail that is hidden until the reader asks for it."""

    summary: str
    blocks: Sequence["Block"]
    printed: bool = True  # whether paper has it too


@dataclass(frozen=True)
class Flow:
    """Blocks of uneven heights, two abreast where there is room. On paper they fill columns."""

    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Tiles:
    """Small charts in a grid. Their notes keep their line breaks."""

    charts: Sequence[Chart]


@dataclass(frozen=True)
class ContentsBlock:
    """Links to some headings below. On paper, what follows starts a new sheet."""

    headings: Sequence[str]


@dataclass(frozen=True)
class FramePlayer:
    """A slider and a play button that step through the charts' `frames`, a caption to a step."""

    label: str
    captions: Sequence[str]
    charts: Sequence[Chart]
    start: int = 0


@dataclass(frozen=True)
class WhatIf:
    """Inputs that the reader moves, and the prediction that follows. It needs scripts."""

    text: str
    model: Mapping[str, Any]  # for whatif.js


Block = (
    Heading
    | Prose
    | Callout
    | Facts
    | TableBlock
    | CodeBlock
    | MathBlock
    | Photos
    | LinkCard
    | Chart
    | Row
    | Folded
    | Flow
    | Tiles
    | ContentsBlock
    | FramePlayer
    | Verdict
    | Points
    | Meters
    | ColumnBlock
    | WhatIf
)


@dataclass(frozen=True)
class Page:
    title: str
    blocks: Sequence[Block]
    lead: str = ""  # the opening sentences, set large under the title
    kind: str = ""  # a word or two above the title, such as "model report"
    verdict: Verdict | None = None  # takes the place of `lead`, which then only describes the page

    def html(self) -> str:
        template = _environment().get_template("page.html")
        every = list(_within(self.blocks))
        what_if = any(isinstance(block, WhatIf) for block in every)
        return template.render(
            page=self,
            scripts=["page.js", *(["expressions.js", "whatif.js"] if what_if else [])],
            table_widths=sorted({block.needs for block in every if isinstance(block, TableBlock)}),
            version=__version__,
        )

    def framed(self) -> str:
        """Return the page in an iframe, for a notebook."""
        frame = f'title="{escape(self.kind)}" sandbox="allow-scripts" width="100%" height="720"'
        return f'<iframe {frame} style="border:0" srcdoc="{escape(self.html())}"></iframe>'

    def write(self, path: PathLike) -> None:
        with replacing(path) as scratch:
            scratch.write_text(self.html(), encoding="utf-8", errors="replace")
        note_as_ours(Path(path))


def callouts(findings: Iterable[Finding]) -> list[Block]:
    return [Callout(f.kind.title, f.message, warning=True, code=f.code) for f in findings]


def _within(blocks: Sequence[Block]) -> Iterator[Block]:
    for block in blocks:
        yield from (
            _within(block.blocks)
            if isinstance(block, Row | ColumnBlock | Folded | Flow)
            else [block]
        )


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("glassfit.present.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters |= {"text": bidi.marked_up, "isolated": bidi.isolated, "drawn": drawn}
    environment.filters["anchor"] = lambda text: "-".join(re.findall(r"[a-z0-9]+", text.lower()))
    environment.tests["long"] = lambda cell: width(cell) > LONG_CELL
    environment.tests["unbroken"] = lambda cell: any(width(w) > LONG_WORD for w in cell.split())
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment
