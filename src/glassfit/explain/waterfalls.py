"""Three training rows for the report to walk through."""

import numpy as np
import polars as pl

from glassfit.diagnostics import counted
from glassfit.explain.contributions import Explainer
from glassfit.explain.reasons import Reasons, largest
from glassfit.model.profile import Waterfall
from glassfit.model.schema import Schema
from glassfit.numerics.arrays import Array, Floats, Ints

PLACES = (0.1, 0.5, 0.9)  # among the rows, in order of their predictions
MOST_STEPS = 7


def waterfalls(
    schema: Schema, explainer: Explainer, frame: pl.DataFrame, y: Array, predicted: Floats
) -> tuple[Waterfall, ...]:
    order = in_order(explainer, predicted)
    rows = order[(np.array(PLACES) * len(order)).astype(int)]
    frame, reasons = frame[rows], Reasons(explainer, schema.features)
    found = explainer(frame, predicted[rows])

    def waterfall(row: int, ranked: Ints) -> Waterfall:
        named = MOST_STEPS - (len(ranked) > MOST_STEPS)
        shown, others, only = ranked[:named], ranked[named:], np.array([row])
        labels = [reasons.facts(frame, found, part, only, compared=False)[0] for part in shown]
        steps = found.values[row, shown]
        if len(others):
            labels.append(counted(len(others), "smaller part"))
            steps = np.append(steps, found.values[row, others].sum())
        reason = reasons.sentences(frame, found, shown[0], only)[0] if len(shown) else ""
        explained = int(found.classes[row]) if schema.task.classes else None
        base, actual = float(found.base[row]), float(y[rows[row]])
        return Waterfall(explained, base, tuple(labels), steps, reason, actual)

    ranks = largest(found, len(explainer.names))
    return tuple(waterfall(row, ranked[ranked >= 0]) for row, ranked in enumerate(ranks))


def in_order(explainer: Explainer, predicted: Floats) -> Ints:
    """By the prediction; for classes, by the one that is explained and then its probability."""
    if predicted.ndim == 1:
        return np.argsort(predicted, kind="stable")
    classes = explainer.scale.explained(predicted.argmax(axis=1))
    return np.lexsort([predicted[np.arange(len(classes)), classes], classes])
