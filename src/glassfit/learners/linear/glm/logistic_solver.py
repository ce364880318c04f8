"""Minimise the logistic objective: by Newton's method, L-BFGS or plain gradient descent."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import collect_warnings
from glassfit.learners.linear.glm.logistic_loss import LogisticObjective
from glassfit.numerics.blocks import Block
from glassfit.numerics.gram import gram
from glassfit.optimize import gradient_descent
from glassfit.optimize.lbfgs import lbfgs
from glassfit.optimize.line_search import Point
from glassfit.optimize.newton import newton

MOST_NEWTON_WEIGHTS = 600  # past this, L-BFGS converges in the time of a few Hessians
SAMPLE_ROWS_PER_WEIGHT = 1000  # which gives a Hessian that is right to a few percent
SAMPLED_STEPS, SAMPLED_SLOPE = 3, 1e-4  # from where the Hessian is that of all rows
ROUGH_SLOPE = 1e-7  # below it the next point may be the last, whose Hessian must be exact
PATIENCE = 30  # steps without progress, after which only rounding error is left

Trace = list[tuple[Floats, float]]  # θ and the objective's value, from the start on


def null_model(objective: LogisticObjective, intercept: bool) -> Floats:
    """The best θ that uses no feature."""
    theta = np.zeros(objective.shape)
    if intercept:
        theta[:, -1] = np.log(objective.totals[1:] / objective.totals[0])
    return theta


def iterates(objective: LogisticObjective, start: Floats, use_newton: bool) -> Iterator[Point]:
    if not use_newton:
        return lbfgs(objective, objective(start), objective.preconditioner)
    evaluate = partial(objective, hessian=True)
    return newton(evaluate, evaluate(start))


def minimise(
    objective: LogisticObjective,
    null: Floats,
    solver: str,
    tol: float,
    max_iter: int,
    keep: bool,
    watch: Callable[[Iterator[Point]], Iterator[Point]] = iter,
) -> tuple[Point, int, Trace]:
    """The last point, the number of steps to it, and every iterate if `keep`."""
    if solver == "gd" and max_iter:
        return _descend(objective, tol, max_iter, keep)
    use_newton = solver == "newton-cholesky" or (
        solver == "auto" and null.size <= MOST_NEWTON_WEIGHTS
    )
    if use_newton and max_iter:
        points = _newton_from_sample(objective, null)
    else:
        points = iterates(objective, null, use_newton=False)
    points = watch(islice(_until(points, tol, objective.penalised), max_iter + 1))
    trace: Trace = []
    for steps, point in enumerate(points):  # noqa: B007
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
        if slope <= tol * np.clip(point.value, tol, 1) or vanished or idle == PATIENCE:
            return


def _newton_from_sample(objective: LogisticObjective, null: Floats) -> Iterator[Point]:
    """On many rows a subsample gives the start, and the Hessian for the first few steps. The next
    step has a rough Hessian of all rows. Only an exact one is handed on with its point.
    """
    thinning = objective.rows.n_rows // (SAMPLE_ROWS_PER_WEIGHT * max(null.size, 10))
    if thinning < 4:
        return iterates(objective, null, use_newton=True)
    # A subsample may be separated though the whole is not, so it gets a slight penalty.
    ridge = objective.ridge + 0.1 * thinning / objective.rows.n_rows
    sample = LogisticObjective(
        objective.rows.thin(thinning), objective.totals / thinning, ridge, rough=True
    )
    *_, guess = islice(_until(iterates(sample, null, use_newton=True), 1e-2, penalised=True), 20)
    slopes: list[float] = []
    rough: list[Point] = []

    def evaluate(theta: Floats) -> Point:
        if len(slopes) <= SAMPLED_STEPS and min(slopes, default=1) >= SAMPLED_SLOPE:
            point = objective(theta)
        elif not rough and min(slopes) > ROUGH_SLOPE:
            rough.append(point := replace(objective, rough=True)(theta, hessian=True))
        else:
            point = objective(theta, hessian=True)
        slopes.append(float(np.linalg.norm(point.gradient)))
        return point

    start = evaluate(guess.x)
    if start.value > np.log(len(objective.totals)):  # worse than θ = 0: the sample misled
        return iterates(objective, null, use_newton=True)
    points = newton(evaluate, start, guess.hessian)
    return (p._replace(hessian=None) if rough and p is rough[0] else p for p in points)


def lipschitz(objective: LogisticObjective) -> float:
    """L for the gradient: the loss curves by at most 1/4, or past two classes 1/2, along a row."""
    spread = np.linalg.eigvalsh(objective.rows.reduce(_gram))[-1] / objective.totals.sum()
    return float(spread / (4 if len(objective.totals) == 2 else 2) + objective.ridge.max())


def _gram(block: Block) -> Floats:
    return gram(block.X, block.weights)


def _descend(
    objective: LogisticObjective, tol: float, max_iter: int, keep: bool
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
