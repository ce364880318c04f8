"""How risks of an event are assessed: against Kaplan–Meier estimates, in groups by risk."""

from collections.abc import Sequence

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.model.report import Assessment, Score
from glassfit.model.tasks.event import TimeToEvent, follow_up
from glassfit.selection.dataset import Dataset
from glassfit.stats.survival import RiskSets

CURVE_GROUPS, CALIBRATION_GROUPS = 4, 10
ROWS_PER_GROUP, EVENTS_PER_GROUP = 40, 10  # on average
FEWEST_DRAWN = 20  # rows, of which a curve shows no single one


def more_scores(
    rows: Dataset, predicted: Floats, W: Floats, found: dict[str, Score], threshold: float | None
) -> dict[str, Score]:
    return {}


def assessment(
    rows: Dataset,
    predicted: Floats,
    bounds: Sequence[Floats],
    found: dict[str, Score],
    threshold: float | None,
) -> Assessment:
    task, nothing = rows.task, np.zeros(0)
    assert isinstance(task, TimeToEvent)
    if len(rows) < FEWEST_DRAWN:
        return Assessment(len(rows), found, nothing, nothing)
    risk, at = predicted[:, task.shown], task.shown
    curves = [risk_curves(rows, predicted, some) for some in _groups(rows, risk, CURVE_GROUPS)]
    points = [
        [*risk_curves(rows, predicted, some)[:2, at + 1], len(some)]
        for some in _groups(rows, risk, CALIBRATION_GROUPS)
    ]
    return Assessment(
        len(rows), found, nothing, nothing, calibration=np.array(points), curves=np.array(curves)
    )


def risk_curves(rows: Dataset, predicted: Floats, some: Ints) -> Floats:
    """Return some rows' mean risk, their Kaplan–Meier risk and how many are still followed.

    Each is given at time 0 and at each cut.
    """
    assert isinstance(rows.task, TimeToEvent)
    (times, happened), w, cuts = follow_up(rows.y[some]), rows.weights[some], rows.task.cuts
    observed = RiskSets.of(times, happened, w).risk_by(np.array(cuts))
    followed = len(some) - np.searchsorted(np.sort(times), cuts)
    at_cuts = [np.average(predicted[some], axis=0, weights=w), observed, followed]
    return np.column_stack([[0, 0, len(some)], at_cuts])


def _groups(rows: Dataset, risk: Floats, most: int) -> list[Ints]:
    """Return the rows in groups of rising risk. Rows of equal risk stay together."""
    events = int(follow_up(rows.y)[1].sum())
    count = np.clip(min(len(rows) // ROWS_PER_GROUP, events // EVENTS_PER_GROUP), 1, most)
    order = np.argsort(risk, kind="stable")
    ends = [0]
    for end in np.searchsorted(risk[order], risk[order[np.arange(1, count) * len(rows) // count]]):
        ends += [int(end)] if min(end - ends[-1], len(rows) - end) >= FEWEST_DRAWN else []
    return np.split(order, ends[1:])
