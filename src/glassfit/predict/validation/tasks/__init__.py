"""Each task's `Validator`."""

from glassfit.model.tasks.classification import Classification
from glassfit.model.tasks.event import TimeToEvent
from glassfit.model.tasks.quantiles import Quantiles
from glassfit.model.tasks.regression import Regression
from glassfit.model.tasks.task import Task
from glassfit.predict.validation.tasks.amounts import Amounts
from glassfit.predict.validation.tasks.classes import ClassValidator
from glassfit.predict.validation.tasks.events import EventValidator
from glassfit.predict.validation.tasks.quantiles import Coverages
from glassfit.predict.validation.tasks.validator import Validator

VALIDATORS: dict[type[Task], Validator] = {
    Regression: Amounts(),
    Classification: ClassValidator(),
    TimeToEvent: EventValidator(),
    Quantiles: Coverages(),
}
