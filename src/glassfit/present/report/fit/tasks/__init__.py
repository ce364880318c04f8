"""How the report tells of each task."""

from glassfit.model.table_model import TableModel
from glassfit.model.tasks.classification import Classification
from glassfit.model.tasks.deviance import DevianceRegression
from glassfit.model.tasks.event import TimeToEvent
from glassfit.model.tasks.quantiles import Quantiles
from glassfit.model.tasks.regression import Regression
from glassfit.model.tasks.task import Task
from glassfit.present.report.fit.tasks.amounts import AmountPresenter, DeviancePresenter
from glassfit.present.report.fit.tasks.classes import ClassPresenter
from glassfit.present.report.fit.tasks.events import EventPresenter
from glassfit.present.report.fit.tasks.presenter import Presenter
from glassfit.present.report.fit.tasks.quantiles import QuantilePresenter

PRESENTERS: dict[type[Task], type[Presenter]] = {
    Regression: AmountPresenter,
    DevianceRegression: DeviancePresenter,
    Classification: ClassPresenter,
    TimeToEvent: EventPresenter,
    Quantiles: QuantilePresenter,
}


def presenter(fitted: TableModel) -> Presenter:
    return fitted.task.pick(PRESENTERS)(fitted)
