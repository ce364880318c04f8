"""Training and validation error, against a model's complexity and against the number of rows."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.model.report import ErrorCurve
from glassfit.numerics.executor import Executor
from glassfit.numerics.threads import time_limit
from glassfit.selection.dataset import Dataset
from glassfit.selection.family import BREAKDOWNS, Family, Unsuited
from glassfit.selection.metrics import Metric
from glassfit.selection.pipeline import PROBE_ROWS, ModelSpec, quietly_fitted
from glassfit.selection.search import Search
from glassfit.selection.splits import Split

SHARES, SHARES_IN_A_RACE = (1 / 3, 1 / 9), (1 / 4, 1 / 16)
ENOUGH_TEST_ROWS = 150


def complexity_curve(search: Search, family: Family) -> ErrorCurve | None:
    """Along the family's knob, with all else as in its model on the leaderboard."""
    used = {
        name for tried in search.tried if tried.spec.family is family for name in tried.spec.params
    }
    if (knob := next((name for name in family.knobs if name in used), None)) is None:
        return None
    listed = search.listed(family).spec
    points = [
        (spec.params[knob], training, value)
        for spec, value, training in search.tried
        if knob in spec.params
        and spec == replace(listed, params=listed.params | {knob: spec.params[knob]})
    ]
    return (
        ErrorCurve(family.name, knob, family.knobs[knob], *np.array(points, float).T)
        if len(points) > 1
        else None
    )


@contextmanager
def learning_curve(search: Search, executor: Executor) -> Iterator[Callable[[], ErrorCurve | None]]:
    """Start to fit the chosen model to ever fewer rows, and yield what gives their scores."""
    validation, shares = search.validation, SHARES_IN_A_RACE if search.races else SHARES
    splits = validation.splits[-math.ceil(ENOUGH_TEST_ROWS / len(validation.splits[-1].test)) :]
    at = partial(_point, validation.dataset, validation.metric, search.chosen.spec, splits)

    def curve() -> ErrorCurve | None:
        with search.optional("learning curve"):
            return _joined(search, splits, np.array([point() for point in reversed(points)]))
        return None

    with ExitStack() as stack:
        with time_limit(search.plan.deadline - time.monotonic()):
            points = [stack.enter_context(executor.meanwhile(partial(at, one))) for one in shares]
        yield curve


def _joined(search: Search, splits: list[Split], points: Floats) -> ErrorCurve | None:
    """Return the curve, which ends at the leaderboard's score.

    The smaller fits run on as few folds as give a steady score. Those may be easier or harder than
    the rest, by a factor that the chosen model's own predictions give, and which is taken out.
    """
    validation, chosen = search.validation, search.chosen
    metric, spec = validation.metric, chosen.spec
    last = np.arange(len(validation.rows))[-sum(len(split.test) for split in splits) :]
    score = metric(validation.held_out.take(last), chosen.predictions[last])
    if (on_these := metric.shortfall(score)) > 0:
        factor = metric.shortfall(chosen.value) / on_these
        points[:, 2] = [metric.shortfall(factor * metric.shortfall(v)) for v in points[:, 2]]
    rows = round(float(np.mean([len(split.train) for split in splits])))
    points = np.vstack([points, [rows, chosen.training_value, chosen.value]])
    points = points[np.isfinite(points).all(axis=1)]
    return (
        ErrorCurve(spec.family.name, "rows", "training rows", *points.T)
        if len(points) > 1
        else None
    )


def _point(
    dataset: Dataset, metric: Metric, spec: ModelSpec, splits: list[Split], share: float
) -> tuple[float, ...]:
    """Rows, training score and validation score; NaN where the model needs more rows."""
    scores, predicted = [], []
    for split in splits:
        train, test = map(dataset.take, split)
        count = round(share * len(train))
        train = train.take(
            train.some_rows(count) if train.times is None else np.argsort(-train.times)[:count]
        )
        if count < 3:
            return (np.nan,) * 3
        try:
            model = quietly_fitted(spec, train)
        except (Unsuited, *BREAKDOWNS):
            return (np.nan,) * 3
        probe = train.take(train.some_rows(PROBE_ROWS))
        scores.append([count, metric(probe, model.predict(probe.frame))])
        predicted.append(model.predict(test.frame))
    rows, training = np.mean(scores, axis=0)
    judged = dataset.take(np.concatenate([split.test for split in splits]))
    return round(rows), training, metric(judged, np.concatenate(predicted))
