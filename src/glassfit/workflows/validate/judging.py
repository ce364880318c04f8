"""The task by which a finished model is scored."""

from dataclasses import replace

from glassfit.model.table_model import TableModel
from glassfit.model.tasks.deviance import POWERS, DevianceRegression

# A negative binomial's mean is judged as a Poisson's, whose deviance needs no dispersion.
_POWERS = {"negative-binomial": POWERS["poisson"], **POWERS}


def as_judged(fitted: TableModel) -> TableModel:
    """A model of counts or of gamma amounts from `regress` gets its deviance, as one from `fit`."""
    specified = fitted.report.specification
    if specified is None or not (power := _POWERS.get(specified.family)):
        return fitted
    task = DevianceRegression(fitted.task.column, power=power)
    return replace(fitted, schema=replace(fitted.schema, task=task))
