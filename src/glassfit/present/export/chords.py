"""`LinkScale.linearised` as expressions, for the tasks whose models have several scores.

Each gives the weights on the scores under which a row's `move` from the scores `start` adds up to
the change in one column of its prediction.
"""

from collections.abc import Callable

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.model.expressions.tree import Expr, apply, case, constant, pick, step
from glassfit.model.table_model import TableModel
from glassfit.model.tasks.classification import Classification
from glassfit.model.tasks.event import Hazard, TimeToEvent
from glassfit.model.tasks.quantiles import CentreAndSpread, Quantiles
from glassfit.model.tasks.task import Task

NEAR = 1e-5  # closer than this, a chord's slope loses digits, and the mean of its ends has them all


def _logarithmic_mean(before: Expr, after: Expr, gap: Expr) -> Expr:
    """Return (b − a) / (log b − log a), given that difference of logs."""
    near = gap * gap < NEAR**2
    return case(near, (before + after) / 2, (after - before) / case(near, 1, gap))


def _shares_of_change(before: Floats, move: Expr) -> Expr:
    """Sato and Vartia's weights, by which the moves add up to the change in log Σ exp."""
    before, ones = before - np.logaddexp.reduce(before), np.ones((len(before), 1))
    after = step("moved", move + before)
    top = step("highest", apply("maximum", *(pick(after, [k]) for k in range(len(before)))))
    after = step("log share", after - top - apply("log", apply("exp", after - top) @ ones))
    shares, gap = step("share", apply("exp", after)), step("log change", after - before)
    means = step("mean share", _logarithmic_mean(constant(np.exp(before)), shares, gap))
    return means / step("mean shares", means @ ones)


def _of_classes(fitted: TableModel, start: Floats, move: Expr, column: int) -> Expr:
    own = np.flatnonzero(fitted.model.class_rows) == column
    others = np.flatnonzero(~own)
    rest = _shares_of_change(start[others], pick(move, others)) @ np.eye(len(start))[others]
    return constant(own * 1.0) - rest


def _of_hazards(fitted: TableModel, start: Floats, move: Expr, column: int) -> Expr:
    link = fitted.model.link
    assert isinstance(link, Hazard)
    added = link.baseline[:, column]
    by_period = link.by_period[:, added > 0]
    before = start @ by_period + np.log(added[added > 0])
    return _shares_of_change(before, move @ by_period) @ by_period.T


def _of_quantiles(fitted: TableModel, start: Floats, move: Expr, column: int) -> Expr:
    link = fitted.model.link
    assert isinstance(link, CentreAndSpread)
    reach, widening = link.multiples[column] * np.exp(start[1]), pick(move, [1])
    factor = step("spread factor", apply("exp", widening))
    slope = step("spread weight", _logarithmic_mean(constant(1), factor, widening) * reach)
    weights = slope * [0, 1] + [1, 0]
    if link.scale != "root":
        return weights
    before, change = start[0] + reach, step("root change", pick(move, [0]) + slope * widening)
    first, last = max(before, 0), step("root", (change + before).clip(0, None))
    still = change * change < 1e-18
    return weights * case(still, 1, (last - first) / case(still, 1, change)) * (last + first)


WEIGHTS: dict[type[Task], Callable[[TableModel, Floats, Expr, int], Expr]] = {
    Classification: _of_classes,
    TimeToEvent: _of_hazards,
    Quantiles: _of_quantiles,
}
