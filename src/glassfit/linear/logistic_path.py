"""Logistic regression under a series of penalties, each fit starting from those before it."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice

import numpy as np

from glassfit.linear.design import Design
from glassfit.linear.logistic_loss import Objective, reported
from glassfit.linear.logistic_solver import iterates, null_model
from glassfit.numerics.arrays import Floats
from glassfit.numerics.blocks import Block, Rows
from glassfit.numerics.threads import one_blas_thread

MOST_NEWTON_WEIGHTS = 100
MOST_STEPS = 500
GAIN = 1e-6


def logistic_path(rows: Rows, n_classes: int, Cs: Iterable[float]) -> tuple[Floats, Floats]:
    """`logistic_steps`, stacked: each array's first axis is C's."""
    coef, intercept = zip(*logistic_steps(rows, n_classes, Cs), strict=True)
    return np.array(coef), np.array(intercept)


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
    theta = None
    for C in Cs:
        objective = Objective(rows, totals, design.ridge(1 / (C * totals.sum())))
        with one_blas_thread():
            theta = _solve(objective, null_model(objective, True) if theta is None else theta)
        yield design.coefficients(reported(theta))


def _integer_codes(block: Block) -> Block:
    return block._replace(y=block.y.astype(np.int64))


def _class_totals(n_classes: int, block: Block) -> Floats:
    return np.bincount(_integer_codes(block).y, block.w, n_classes).astype(np.float64)


def _solve(objective: Objective, start: Floats) -> Floats:
    use_newton = len(start) == 1 or start.size <= MOST_NEWTON_WEIGHTS
    values = []
    for point in islice(iterates(objective, start, use_newton), MOST_STEPS):
        values.append(point.value)
        span = 2 if use_newton else 4
        if len(values) >= span and values[-span] - point.value <= GAIN * point.value:
            break
    return point.x
