"""Three made-up rows for the report to walk through, each typical of many training rows."""

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import counted
from glassfit.core.disclosure import FEWEST_ROWS
from glassfit.model.profile import Waterfall
from glassfit.model.schema import Schema, cells_of
from glassfit.predict.contributions import Explainer
from glassfit.predict.reasons import Reasons, largest
from glassfit.predict.typical import UsualValues, as_frame

PLACES = (0.1, 0.5, 0.9)  # among the rows, in order of their predictions
BAND = 0.2  # of the rows, about each of those places
MOST_STEPS = 7


def waterfalls(
    schema: Schema, explainer: Explainer, usual: UsualValues, predicted: Floats
) -> tuple[Waterfall, ...]:
    order = explainer.scale.order(predicted)
    size = max(int(BAND * len(order)), FEWEST_ROWS)
    starts = (np.array(PLACES) * len(order) - size / 2).astype(int).clip(0, len(order) - size)
    bands = [order[start : start + size] for start in starts]
    columns = explainer.profile.columns
    frame = as_frame(columns, [usual(band, [one.column for one in columns]) for band in bands])
    unread = (column for column in schema.features if column.name not in frame)
    frame = frame.hstack([cells_of(column, [None] * len(bands)) for column in unread])
    found = explainer.grouped(explainer(frame, explainer.model.predict(frame)))
    reasons = Reasons(explainer, schema.features)

    def waterfall(row: int, ranked: Ints) -> Waterfall:
        named = MOST_STEPS - (len(ranked) > MOST_STEPS)
        shown, others, only = ranked[:named], ranked[named:], np.array([row])
        labels = [reasons.facts(frame, found, part, only, compared=False)[0] for part in shown]
        steps = found.values[row, shown]
        if len(others):
            labels.append(counted(len(others), "smaller part"))
            steps = np.append(steps, found.values[row, others].sum())
        reason = reasons.sentences(frame, found, shown[0], only)[0] if len(shown) else ""
        explained = int(found.classes[row])
        return Waterfall(explained, float(found.base[row]), tuple(labels), steps, reason)

    ranks = largest(found, len(explainer.groups))
    return tuple(waterfall(row, ranked[ranked >= 0]) for row, ranked in enumerate(ranks))
