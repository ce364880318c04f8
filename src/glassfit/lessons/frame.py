"""What all lessons share: the shape of the page, and how numbers and long traces are shown."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from glassfit.core.diagnostics import Certificate
from glassfit.core.formatting import significant
from glassfit.present.report.page import Block, Callout, CodeBlock, Fact, Facts, Heading, Page

MOST_FRAMES = 60
MOST_TABLE_ROWS = 12


@dataclass(frozen=True)
class Lesson:
    """A learner gets better at a `task`, by a `performance` measure, through `experience`.

    `code` reproduces the lesson, and each number that it prints is on the page.
    """

    task: str
    experience: str
    performance: str
    blocks: Sequence[Block]
    code: str

    def page(self, title: str, lead: str) -> Page:
        terms = [
            Fact("Task", self.task),
            Fact("Experience", self.experience),
            Fact("Performance", self.performance),
        ]
        listing = CodeBlock(_with_imports_first(self.code))
        blocks = [Facts(terms), *self.blocks, Heading("Do it in Python"), listing]
        return Page(title, blocks, lead, kind="lesson")


def _with_imports_first(code: str) -> str:
    steps: list[str] = []
    imports = ["import glassfit", *["import numpy as np"] * ("np." in code)]
    for line in code.split("\n"):
        (imports if line.startswith("from ") else steps).append(line)
    return "\n".join(imports) + "\n\n" + "\n".join(steps).strip()


def certified(certificate: Certificate) -> Callout:
    label = "Proved" if certificate.proved else "Not proved"
    return Callout(label, certificate.claim, warning=not certificate.proved)


def thinned(count: int, most: int = MOST_FRAMES) -> list[int]:
    """Pick at most `most` of range(count): all at first, then ever fewer, and the last."""
    if count <= most:
        return list(range(count))
    skipped = np.geomspace(1, count - most + 1, most) - 1
    return [step + round(extra) for step, extra in enumerate(skipped)]


def num(value: float, digits: int = 4) -> str:
    """Write a number as on a blackboard, with a true minus sign and few commas."""
    return significant(value, digits, comma_from=1e5).replace("-", "−")


def plus(value: float, digits: int = 4) -> str:
    """The number as a later term of a sum: "+ 3" or "− 3"."""
    return f"{'−' if value < 0 else '+'} {num(abs(value), digits)}"


def vector(values: Iterable[float], digits: int = 3) -> str:
    return f"({', '.join(num(value, digits) for value in values)})"


def abridged(rows: Sequence[Sequence[str]]) -> list[Sequence[str]]:
    """A table's first rows and its last, with dots for what is left out."""
    if len(rows) <= MOST_TABLE_ROWS:
        return list(rows)
    return [*rows[: MOST_TABLE_ROWS - 2], ["⋮"] * len(rows[0]), rows[-1]]
