"""`evaluate`: a model's scores on rows whose target is known."""

from typing import TYPE_CHECKING

from glassfit.api.result import Result, ResultView

if TYPE_CHECKING:
    from glassfit.workflows.fit.evaluation import Evaluation


class TableScores(Result["Evaluation"]):
    def _view(self) -> "ResultView[Evaluation]":
        from glassfit.present.report.fit import evaluation

        return evaluation
