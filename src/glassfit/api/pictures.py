"""A classifier of pictures, with what can be done with it."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from glassfit.api.protocols import Showable
from glassfit.api.result import Reported, ReportView, Result, ResultView
from glassfit.core import storage
from glassfit.core.diagnostics import Finding, GlassfitError, warn
from glassfit.core.files import PathLike
from glassfit.model.decision import Decision
from glassfit.model.request import PredictionRequest
from glassfit.tables.formats.sources import Source
from glassfit.tables.options import ReadOptions
from glassfit.tables.write import writer

if TYPE_CHECKING:
    from glassfit.workflows.pictures.model import FittedPictures
    from glassfit.workflows.pictures.prediction import PictureEvaluation


class PictureScores(Result["PictureEvaluation"]):
    def _view(self) -> "ResultView[PictureEvaluation]":
        from glassfit.present.report import pictures

        return pictures


class PictureModel(Reported["FittedPictures"]):
    """A classifier of pictures, with the evidence for it. `fit` returns one for a folder of them.

    It has `result`, `findings`, `certificate` and `report(path)`, as a `Model` has.
    """

    def __init__(
        self, fitted: "FittedPictures", inputs: Iterable[Path] = (), name: str = "This"
    ) -> None:
        super().__init__(fitted, inputs)
        self.certificate, self._name = fitted.classifier.certificate, name

    def _view(self) -> "ReportView[FittedPictures]":
        from glassfit.present.report import pictures

        return pictures

    def predict(self, pictures: PathLike, *, prefix: str = "") -> pl.DataFrame:
        """For a folder or one file: `file`, `prediction`, the probabilities and `caution`."""
        from glassfit.workflows.pictures.prediction import predict

        table, added = predict(self._found, pictures, prefix)
        for finding in table.findings:
            warn(finding.message)
        return table.cells.hstack(added.with_columns(pl.last().fill_null("")))

    def write_predictions(
        self, table: Source, path: PathLike | None, request: PredictionRequest, reading: ReadOptions
    ) -> list[Finding]:
        """Write what `predict` gives to a file or to standard output, and return the findings."""
        from glassfit.workflows.pictures.prediction import predict

        if not isinstance(table, str | Path) or not request.is_plain or reading.flags():
            raise self._not_a_table()
        files, added = predict(self._found, table, request.prefix)
        writer.write([(files, added)], path)
        return list(files.findings)

    def evaluate(self, folder: PathLike) -> dict[str, Any]:
        """Scores with 95% intervals on a folder that has a subfolder for each class."""
        return self.evaluation(folder, Decision(), ReadOptions()).result

    def evaluation(
        self,
        folder: PathLike,
        decision: Decision,
        reading: ReadOptions,
        by: Sequence[str] = (),
        report: PathLike | None = None,
    ) -> Showable:
        """Return the scores of `evaluate` with their summary and findings."""
        from glassfit.workflows.pictures.prediction import evaluate

        if decision != Decision() or reading.flags() or by or report:
            raise self._not_a_table()
        return PictureScores(evaluate(self._found, folder))

    def _not_a_table(self) -> GlassfitError:
        return GlassfitError(
            f"{self._name} is a model of pictures. Give a folder, and no option that is for tables."
        )

    def save(self, path: PathLike) -> None:
        """Write the model file, which `load` opens."""
        with self._writing(path):
            storage.write(self._found.to_share(), path)
