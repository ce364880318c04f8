"""The base of what the commands return: a workflow's outcome, and a view that words it."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from glassfit.core.diagnostics import Finding
from glassfit.core.files import PathLike, refuse_overwrite
from glassfit.core.ownership import sparing

if TYPE_CHECKING:
    from glassfit.present.report.page import Block, Page


class HasFindings(Protocol):
    @property
    def findings(self) -> Sequence[Finding]: ...


Found = TypeVar("Found", bound=HasFindings)
Viewed = TypeVar("Viewed", contravariant=True)


class ResultView(Protocol[Viewed]):
    """A module of `report/` that puts one kind of outcome into words and into JSON."""

    def summary(self, found: Viewed, /) -> "Sequence[Block]": ...

    def record(self, found: Viewed, /) -> dict[str, Any]: ...


class ReportView(ResultView[Viewed], Protocol[Viewed]):
    def page(self, found: Viewed, /) -> "Page": ...


class Result(ABC, Generic[Found]):
    """What a command found. Print it for the summary.

    Attributes
    ----------
    result : dict
        What the command prints with `--json`.
    findings : list of Finding
        What its user should know.
    """

    def __init__(self, found: Found) -> None:
        self._found = found

    @abstractmethod
    def _view(self) -> ResultView[Found]:
        """Import the view only now, since a model that only predicts needs none."""

    @property
    def findings(self) -> list[Finding]:
        return list(self._found.findings)

    @property
    def result(self) -> dict[str, Any]:
        found = [finding.record() for finding in self.findings]
        return {**self._view().record(self._found), "findings": found}

    def summary(self) -> str:
        """Return what the command prints, less the findings."""
        from glassfit.present.report.text import as_text

        return as_text(self._view().summary(self._found))

    def __repr__(self) -> str:
        from glassfit.present.report.page import callouts
        from glassfit.present.report.text import as_text

        return f"{self.summary()}\n\n{as_text(callouts(self.findings))}".rstrip()


class Reported(Result[Found]):
    """A result that has a report. It never writes over `inputs`, the files it was made from."""

    def __init__(self, found: Found, inputs: Iterable[Path] = ()) -> None:
        super().__init__(found)
        self._inputs = [path.absolute() for path in inputs]

    @abstractmethod
    def _view(self) -> ReportView[Found]: ...

    @property
    def _origin(self) -> Collection[str]:
        """The marks by which it knows the files that it learned from, wherever they now are."""
        return ()

    def _writing(
        self, *paths: PathLike | None, inputs: Iterable[Path] | None = None
    ) -> AbstractContextManager[None]:
        refuse_overwrite(paths, self._inputs if inputs is None else inputs)
        return sparing(self._origin, *paths)

    def page(self) -> "Page":
        """Return the report's title, its lead and its blocks."""
        return self._view().page(self._found)

    def report(self, path: PathLike) -> None:
        """Write the report, one HTML file that works offline."""
        with self._writing(path):
            self.page().write(path)

    def _repr_html_(self) -> str:
        return self.page().framed()
