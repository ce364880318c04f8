"""Minimise the logistic objective: by Newton's method, L-BFGS or plain gradient descent."""

from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import islice

import numpy as np

from glassfit.diagnostics import collect_warnings
from glassfit.linear.logistic_loss import Objective
from glassfit.numerics.arrays import Floats
from glassfit.numerics.blocks import Block
from glassfit.optimize import gradient_descent
from glassfit.optimize.lbfgs import lbfgs
from glassfit.optimize.line_search import Point
from glassfit.optimize.newton import newton

MOST_NEWTON_WEIGHTS = 600  # past this, L-BFGS converges in the time of a few Hessians
THINNING = 8
SAMPLE_ROWS_PER_WEIGHT = 60  # a smaller subsample's solution is no better than none
PATIENCE = 30  # steps without progress, after which only rounding error is left

Trace = list[tuple[Floats, float]]  # θ and the objective's value, from the start on


def null_model(objective: Objective, intercept: bool) -> Floats:
    """The best θ that uses no feature."""
    theta = np.zeros(objective.shape)
    if intercept:
        theta[:, -1] = np.log(objective.totals[1:] / objective.totals[0])
    return theta


def iterates(objective: Objective, start: Floats, use_newton: bool) -> Iterator[Point]:
    if not use_newton:
        return lbfgs(objective, objective(start), objective.preconditioner)
    evaluate = partial(objective, hessian=True)
    return newton(evaluate, evaluate(start))


def minimise(
    objective: Objective, null: Floats, solver: str, tol: float, max_iter: int, keep: bool
) -> tuple[Point, int, Trace]:
    """The last point, the number of steps to it, and every iterate if `keep`."""
    if solver == "gd":
        return _descend(objective, tol, max_iter, keep)
    use_newton = solver == "newton-cholesky" or (
        solver == "auto" and null.size <= MOST_NEWTON_WEIGHTS
    )
    start = _subsample_solution(objective, null) if use_newton else null
    trace: Trace = []
    points = _until(iterates(objective, start, use_newton), tol, objective.ridge.any())
    for steps, point in enumerate(islice(points, max_iter + 1)):  # noqa: B007
        trace += [(point.x, point.value)] * keep
    return point, steps, trace


def _until(points: Iterator[Point], tol: float, penalised: bool) -> Iterator[Point]:
    """Stop at a gradient that is small even beside a small loss, as that of rare events is.

    Separated classes let the loss fall for ever, unless a penalty holds it.
    """
    least_slope, least_value, idle = np.inf, np.inf, 0
    for point in points:
        yield point
        slope = float(np.linalg.norm(point.gradient))
        gained = slope < 0.9 * least_slope or point.value < (1 - 1e-13) * least_value
        idle = 0 if gained else idle + 1
        least_slope, least_value = min(slope, least_slope), min(point.value, least_value)
        vanished = not penalised and max(point.value, slope) <= tol
        if slope <= tol * min(point.value, 1) or vanished or idle == PATIENCE:
            return


def _subsample_solution(objective: Objective, null: Floats) -> Floats:
    """A start that saves most of Newton's passes over all rows."""
    rows = objective.rows
    if rows.n_rows < THINNING * max(SAMPLE_ROWS_PER_WEIGHT * null.size, 1000):
        return null
    # A subsample may be separated though the whole is not, so it gets a slight penalty.
    ridge = objective.ridge + 0.1 * THINNING / rows.n_rows
    sample = Objective(rows.thin(THINNING), objective.totals / THINNING, ridge)
    points = iterates(sample, _subsample_solution(sample, null), use_newton=True)
    *_, last = islice(_until(points, 1e-3, penalised=True), 20)
    # Rows that repeat in step with the thinning, or a few wild ones, can mislead the subsample.
    return last.x if objective(last.x).value < objective(null).value else null


def lipschitz(objective: Objective) -> float:
    """L for the gradient: the loss curves by at most 1/4, or past two classes 1/2, along a row."""
    spread = np.linalg.eigvalsh(objective.rows.reduce(_gram))[-1] / objective.totals.sum()
    return float(spread / (4 if len(objective.totals) == 2 else 2) + objective.ridge.max())


def _gram(block: Block) -> Floats:
    return np.asarray(block.X.T @ (block.X if block.w is None else block.X * block.w[:, None]))


def _descend(
    objective: Objective, tol: float, max_iter: int, keep: bool
) -> tuple[Point, int, Trace]:
    @lru_cache(maxsize=1)  # so that the value and the gradient share a pass
    def at(theta: bytes) -> Point:
        return objective(np.frombuffer(theta).reshape(objective.shape))

    zero = np.zeros(objective.shape)
    with collect_warnings():  # the estimator's own certificate speaks
        descent = gradient_descent(
            lambda theta: at(theta.tobytes()).value,
            lambda theta: at(theta.tobytes()).gradient,
            zero,
            lipschitz=lipschitz(objective),
            max_iter=max_iter,
            tol=tol / max(float(np.linalg.norm(at(zero.tobytes()).gradient)), tol, 1e-300),
            trace=keep,
        )
    trace = [] if descent.trace is None else list(zip(descent.trace, descent.values, strict=True))
    return objective(descent.x), len(descent.values) - 1, trace
