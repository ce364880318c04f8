"""What the reader noticed in a table that comes a part at a time."""

from collections import Counter
from collections.abc import Sequence

from glassfit.core.diagnostics import Finding


class Noticed:
    """The findings of a table's parts, each kind once."""

    def __init__(self) -> None:
        self._first: list[Finding] = []
        self._parts = Counter[tuple[str, ...]]()

    def add(self, findings: Sequence[Finding]) -> None:
        self._first += [finding for finding in findings if _kind(finding) not in self._parts]
        self._parts.update({*map(_kind, findings)})

    def findings(self) -> list[Finding]:
        return [_with_more(finding, self._parts[_kind(finding)] - 1) for finding in self._first]


def _kind(finding: Finding) -> tuple[str, ...]:
    return (finding.code, *finding.columns)


def _with_more(finding: Finding, parts: int) -> Finding:
    more = f" That is in one part of the table, and {parts:,} more showed the like."
    return finding.reworded(finding.marked + more) if parts else finding
