"""Training and validation error, against a model's complexity and against the number of rows."""

from dataclasses import replace
from functools import partial

import numpy as np

from glassfit.diagnostics import collect_warnings
from glassfit.model.report import ErrorCurve
from glassfit.numerics.threads import parallel_map
from glassfit.selection.family import BREAKDOWNS, Family, Unsuited
from glassfit.selection.pipeline import PROBE_ROWS, ModelSpec, fit_spec
from glassfit.selection.search import Search
from glassfit.selection.splits import Split
from glassfit.selection.validation import Validation

SHARES = (1, 1 / 2, 1 / 4, 1 / 8)
ENOUGH_TEST_ROWS = 150


def complexity_curve(search: Search, family: Family) -> ErrorCurve | None:
    """Along the family's knob, with all else as in its best model."""
    used = {
        name for tried in search.tried if tried.spec.family is family for name in tried.spec.params
    }
    if (knob := next((name for name in family.knobs if name in used), None)) is None:
        return None
    best = search.best(family).spec
    fixed = best.params | family.drawn_with
    points = [
        (spec.params[knob], training, value)
        for spec, value, training in search.tried
        if knob in spec.params and spec == replace(best, params=fixed | {knob: spec.params[knob]})
    ]
    return (
        ErrorCurve(family.name, knob, family.knobs[knob], *np.array(points, float).T)
        if len(points) > 1
        else None
    )


def learning_curve(validation: Validation, spec: ModelSpec) -> ErrorCurve | None:
    """The chosen model fitted to ever fewer rows, on as many folds as give a steady score."""
    count = -(-ENOUGH_TEST_ROWS // len(validation.splits[-1].test))
    splits = validation.splits[-count:]
    points = np.array(parallel_map(partial(_point, validation, spec, splits), SHARES))[::-1]
    points = points[np.isfinite(points).all(axis=1)]
    return (
        ErrorCurve(spec.family.name, "rows", "training rows", *points.T)
        if len(points) > 1
        else None
    )


def _point(
    validation: Validation, spec: ModelSpec, splits: list[Split], share: float
) -> tuple[float, ...]:
    """Rows, training score and validation score; NaN where the model needs more rows."""
    scores = []
    for split in splits:
        train, test = map(validation.dataset.take, split)
        count = round(share * len(train))
        train = train.take(
            train.some_rows(count) if train.times is None else np.argsort(-train.times)[:count]
        )
        if count < 3:
            return (np.nan,) * 3
        try:
            with collect_warnings():
                model = fit_spec(spec, train)
        except (Unsuited, *BREAKDOWNS):
            return (np.nan,) * 3
        parts = (train.take(train.some_rows(PROBE_ROWS)), test)
        scores.append([count, *(validation.metric(p, model.predict(p.frame)) for p in parts)])
    rows, training, unseen = np.mean(scores, axis=0)
    return round(rows), training, unseen
