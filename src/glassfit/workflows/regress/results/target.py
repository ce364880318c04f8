"""What the saved model predicts: the response's own column, wherever the formula can be undone."""

from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Array
from glassfit.model.features.calculated import Operand, Operation
from glassfit.model.features.numbers import Amount
from glassfit.model.features.variable import Variable
from glassfit.model.links import Link, Log, link_of
from glassfit.model.retransformed import Retransformed
from glassfit.model.tasks.classification import Classification
from glassfit.model.tasks.regression import Regression
from glassfit.model.tasks.task import Task
from glassfit.tables.table import Column
from glassfit.workflows.regress.analysis import Analysis
from glassfit.workflows.regress.response import EventResponse


class Target(NamedTuple):
    task: Task
    link: Link
    y: Array
    note: str = ""


def target_of(analysis: Analysis) -> Target:
    response, sample = analysis.response, analysis.sample
    column = sample.table.columns[response.column]
    if isinstance(response, EventResponse):
        task = Classification(column, response.classes, positive=1)
        return Target(task, task.link, response.y.astype(np.int64))
    link = link_of(analysis.fit.family, classes=False)
    assert response.variable is not None
    if isinstance(response.variable, Amount):
        return Target(Regression(column), link, response.y)
    if response.family == "gaussian" and (undone := _undone(analysis, response.variable)):
        note = (
            f"The saved model predicts the mean of {column.name} itself: it undoes "
            f"{response.label}, and allows for the residuals' spread."
        )
        return Target(Regression(column), undone, sample.frame[column.name].to_numpy(), note)
    note = f"The saved model predicts {response.label}, and to evaluate it needs a column so named."
    return Target(Regression(Column(response.label, "number")), link, response.y, note)


def _undone(analysis: Analysis, variable: Variable) -> Link | None:
    """For a·g(c·y + d) + b, with g a log, a square root or nothing. The mean is Duan's."""
    unit, centre, inner = _affine(variable)
    residuals, w = analysis.fit.score / unit, analysis.data.w
    shape, smearing, excess = "line", 1.0, 0.0
    if isinstance(inner, Operation) and inner.op == "log":
        shape, smearing = "exp", float(np.average(np.exp(residuals), weights=w))
    elif isinstance(inner, Operation) and (inner.op, inner.operands[0]) == ("power", 0.5):
        shape, excess = "square", float(np.average(residuals**2, weights=w))
    argument = inner.operands[-1] if isinstance(inner, Operation) and shape != "line" else inner
    slope, shift, column = _affine(argument)
    if not isinstance(column, Amount):
        return None
    if (shape, unit, centre, slope, shift) == ("exp", 1, 0, 1, 0):
        return Log(smearing)
    return Retransformed(shape, centre, unit, smearing / slope, (excess - shift) / slope)


def _affine(variable: Operand) -> tuple[float, float, Operand]:
    """The variable as slope·inner + shift, with as much as possible peeled off."""
    match variable:
        case Operation(op=op, operands=(Variable() as inner, float(c))):
            forms = {"add": (1, c), "subtract": (1, -c), "multiply": (c, 0)}
            forms |= {"divide": (1 / c, 0)} if c else {}
        case Operation(op=op, operands=(float(c), Variable() as inner)):
            forms = {"add": (1, c), "subtract": (-1, c), "multiply": (c, 0)}
        case _:
            return 1.0, 0.0, variable
    if op not in forms:
        return 1.0, 0.0, variable
    (outer, added), (slope, shift, innermost) = forms[op], _affine(inner)
    return outer * slope, outer * shift + added, innermost
