"""All that the command line and the app need of any result: to show it, or to predict with it."""

from typing import Any, Protocol, runtime_checkable

from glassfit.core.diagnostics import Finding
from glassfit.core.files import PathLike
from glassfit.model.request import PredictionRequest
from glassfit.tables.formats.sources import Source
from glassfit.tables.options import ReadOptions


class Showable(Protocol):
    """What a command found."""

    @property
    def findings(self) -> list[Finding]:
        """What its user should know."""

    @property
    def result(self) -> dict[str, Any]:
        """What the command prints with `--json`."""

    def summary(self) -> str:
        """Return what the command prints, less the findings."""


@runtime_checkable
class Predictor(Protocol):
    """A model that adds columns to new rows: of a table, of pictures, of clusters or of density."""

    def write_predictions(
        self,
        table: Source,
        path: PathLike | None,
        request: PredictionRequest,
        reading: ReadOptions,
    ) -> list[Finding]:
        """Write the rows to `path` or to standard output. Refuse what this model cannot give."""

    def save(self, path: PathLike) -> None:
        """Write the model file, which `load` opens."""
