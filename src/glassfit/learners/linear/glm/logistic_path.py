"""Logistic regression under a series of penalties, each fit starting from those before it."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.learners.linear.design import Design
from glassfit.learners.linear.glm.logistic_certificate import has_optimum
from glassfit.learners.linear.glm.logistic_loss import LogisticObjective, reported
from glassfit.learners.linear.glm.logistic_solver import iterates, minimise, null_model
from glassfit.numerics.blocks import Block, Rows
from glassfit.numerics.threads import one_blas_thread

MOST_NEWTON_WEIGHTS = 100
MOST_STEPS = 500
GAIN = 3e-5  # a fit ends once its latest steps lower the objective by less than this share


def logistic_steps(
    rows: Rows, n_classes: int, Cs: Iterable[float]
) -> Iterator[tuple[Floats, Floats]]:
    """`coef_` and `intercept_` of `LogisticRegression(C)` for each finite C, in ascending order.

    `rows.y` holds class codes, all of which occur. Each fit is made only when it is asked for.
    """
    Cs = list(Cs)
    totals = rows.reduce(partial(_class_totals, n_classes))
    design = Design.scaling(rows, 1 / Cs[-1], intercept=True)
    rows = design.rows(rows.map(_integer_codes))
    fits: list[tuple[float, Floats]] = []
    for C in Cs:
        objective = LogisticObjective(
            rows, totals, design.ridge(1 / (C * totals.sum())), rough=True
        )
        with one_blas_thread():
            theta = _solve(objective, _predict(fits, C) if fits else null_model(objective, True))
        fits = [*fits[-1:], (C, theta)]
        yield design.coefficients(reported(theta))


def unpenalised(rows: Rows, n_classes: int) -> tuple[Floats, Floats] | None:
    """The path's end, C = ∞, if it plainly exists. No time goes on finding out why it doesn't."""
    design = Design.of(rows, 0, intercept=True)
    totals = rows.reduce(partial(_class_totals, n_classes))
    objective = LogisticObjective(design.rows(rows.map(_integer_codes)), totals, design.ridge(0))
    with one_blas_thread():
        point, _, _ = minimise(objective, null_model(objective, True), "auto", 1e-10, 25, False)
        return design.coefficients(reported(point.x)) if has_optimum(objective, point) else None


def _integer_codes(block: Block) -> Block:
    return block._replace(y=block.y.astype(np.int64))


def _class_totals(n_classes: int, block: Block) -> Floats:
    return np.bincount(_integer_codes(block).y, block.w, n_classes).astype(np.float64)


def _predict(fits: list[tuple[float, Floats]], C: float) -> Floats:
    """Go on along the line through the last two fits, against log C, by at most as far again."""
    (older_C, older), (last_C, last) = fits[0], fits[-1]
    ahead, behind = np.log(C / last_C), np.log(last_C / older_C)
    return last + (last - older) * min(ahead / behind, 1) if behind > 0 else last


def _solve(objective: LogisticObjective, start: Floats) -> Floats:
    use_newton = start.size <= MOST_NEWTON_WEIGHTS
    values: deque[float] = deque(maxlen=2 if use_newton else 4)
    for point in islice(iterates(objective, start, use_newton), MOST_STEPS):
        values.append(point.value)
        if len(values) == values.maxlen and values[0] - point.value <= GAIN * point.value:
            break
    return point.x
