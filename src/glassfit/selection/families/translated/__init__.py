"""Tasks that the additive learner fits by way of derived rows."""

from glassfit.model.tasks.classification import Classification
from glassfit.model.tasks.event import TimeToEvent
from glassfit.model.tasks.quantiles import Quantiles
from glassfit.model.tasks.regression import Regression
from glassfit.model.tasks.task import Task
from glassfit.selection.families.translated.family import Translated
from glassfit.selection.families.translated.hazards import Hazards
from glassfit.selection.families.translated.quantiles import CentresAndSpreads

# None where the families serve a task themselves.
TRANSLATIONS: dict[type[Task], type[Translated] | None] = {
    Regression: None,
    Classification: None,
    TimeToEvent: Hazards,
    Quantiles: CentresAndSpreads,
}
