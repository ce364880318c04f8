"""One offline HTML page, built from a list of blocks.

    Page("Prices", [Heading("Fit"), Prose("…"), Row([chart, other])], lead="…").write(path)

All text is plain and is escaped. Each kind of block has a macro of its name in blocks.html.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from html import escape
from importlib.metadata import version
from importlib.resources import files

import jinja2

from glassfit.diagnostics import Finding
from glassfit.files import PathLike, replacing
from glassfit.report.charts import Chart


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Prose:
    text: str


@dataclass(frozen=True)
class Callout:
    """A boxed remark: a certificate, say, or a finding (a warning, labelled with its code)."""

    label: str
    text: str
    warning: bool = False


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
class Table:
    """`align` has a "<" or ">" for each column; the row numbered `marked` stands out."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str
    title: str = ""
    marked: int | None = None
    wraps: bool = False  # whether a terminal breaks the last column's sentences into lines


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Formula:
    """Lines of mathematics in Unicode."""

    text: str


@dataclass(frozen=True)
class Photos:
    """JPEGs side by side. `jpegs` maps each one's description to its bytes in base64."""

    caption: str
    jpegs: dict[str, str]
    note: str = ""


@dataclass(frozen=True)
class Link:
    """A card that leads to another page."""

    href: str
    title: str
    text: str


@dataclass(frozen=True)
class Row:
    """Blocks side by side, as many to a line as the screen has room for."""

    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Folded:
    """Detail that is hidden until the reader asks for it."""

    summary: str
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Player:
    """A slider and a play button that step through the charts' `frames`, a caption to a step."""

    label: str
    captions: Sequence[str]
    charts: Sequence[Chart]
    start: int = 0


Block = (
    Heading
    | Prose
    | Callout
    | Facts
    | Table
    | Code
    | Formula
    | Photos
    | Link
    | Chart
    | Row
    | Folded
    | Player
)


@dataclass(frozen=True)
class Page:
    title: str
    blocks: Sequence[Block]
    lead: str = ""  # the opening sentences, set large under the title
    kind: str = ""  # a word or two above the title, such as "model report"

    def html(self) -> str:
        template = _environment().get_template("page.html")
        plotly = _plotly_script() if _has_chart(self.blocks) else ""
        return template.render(page=self, plotly=plotly, version=version("glassfit"))

    def framed(self) -> str:
        """For a notebook."""
        frame = f'title="{escape(self.kind)}" sandbox="allow-scripts" width="100%" height="720"'
        return f'<iframe {frame} style="border:0" srcdoc="{escape(self.html())}"></iframe>'

    def write(self, path: PathLike) -> None:
        with replacing(path) as scratch:
            scratch.write_text(self.html(), encoding="utf-8", errors="replace")


def callouts(findings: Iterable[Finding]) -> list[Block]:
    return [Callout(finding.code, finding.message, warning=True) for finding in findings]


def _has_chart(blocks: Sequence[Block]) -> bool:
    return any(
        _has_chart(block.blocks)
        if isinstance(block, Row | Folded)
        else isinstance(block, Chart | Player)
        for block in blocks
    )


@cache
def _plotly_script() -> str:
    return (files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("glassfit.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment
