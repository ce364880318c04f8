"""Compare two fits on the table that they learned from, by what each predicted for unseen rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from glassfit.workflows.fit.held_out import HeldOut
from glassfit.workflows.validate.comparison import Contender, ModelComparison

FEWEST_ROWS = 10


def on_held_out(found: ModelComparison, held: Sequence[HeldOut]) -> ModelComparison | None:
    """Return the comparison on the rows that both fits held out, if there are enough."""
    known = [
        own.lines[np.isfinite(own.predicted.reshape(len(own.lines), -1)).all(1)] for own in held
    ]
    kept = np.flatnonzero(np.isin(found.lines, np.intersect1d(known[0], known[1])))
    if len(kept) < FEWEST_ROWS:
        return None
    lines = found.lines[kept]

    def unseen(one: Contender, own: HeldOut) -> Contender:
        assert one.fitted is not None
        predicted = own.predicted[np.searchsorted(own.lines, lines)]
        predicted = found.validator.aligned(found.rows.task, one.fitted.task, predicted)
        return replace(one.take(kept), predicted=predicted, saw_rows=False)

    first, second = map(unseen, found.contenders, held)
    findings = [one for one in found.findings if one.code != "training_rows"]
    rows = found.rows.take(kept)
    return replace(found, rows=rows, lines=lines, contenders=(first, second), findings=findings)
