"""How the report tells of each task."""

from glassfit.model.table_model import TableModel
from glassfit.model.tasks.classification import Classification
from glassfit.model.tasks.deviance import DevianceRegression
from glassfit.model.tasks.regression import Regression
from glassfit.model.tasks.task import Task
from glassfit.present.report.fit.tasks.amounts import AmountPresenter, DeviancePresenter
from glassfit.present.report.fit.tasks.classes import ClassPresenter
from glassfit.present.report.fit.tasks.presenter import Presenter

PRESENTERS: dict[type[Task], type[Presenter]] = {
    Regression: AmountPresenter,
    DevianceRegression: DeviancePresenter,
    Classification: ClassPresenter,
}


def presenter(fitted: TableModel) -> Presenter:
    return fitted.task.pick(PRESENTERS)(fitted)
