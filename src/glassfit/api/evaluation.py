"""`evaluate`: a model's scores on rows whose target is known."""

from typing import TYPE_CHECKING

from glassfit.api.result import Reported, ReportView

if TYPE_CHECKING:
    from glassfit.workflows.validate.evaluation import Evaluation


class TableScores(Reported["Evaluation"]):
    def _view(self) -> "ReportView[Evaluation]":
        from glassfit.present.report.validation import evaluation

        return evaluation
