"""Minimise a GLM's objective by Newton's method, and say what that proved."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
from scipy.linalg.lapack import dpotrs

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import GlassfitError
from glassfit.learners.linear.design import Design
from glassfit.learners.linear.glm.tweedie_loss import GlmObjective
from glassfit.learners.linear.least_squares.scatter import check_finite
from glassfit.model.certificates import GlmCertificate
from glassfit.numerics.blocks import Block
from glassfit.optimize.lbfgs import lbfgs
from glassfit.optimize.line_search import Point
from glassfit.optimize.newton import damped_cholesky, newton

MOST_NEWTON_WEIGHTS = 1500
LBFGS_STEPS = 20  # count as one of `max_iter`, which is meant for Newton's
SAMPLE_ROWS_PER_WEIGHT = 500
LEAST_TOL = 1e-14


def minimise(objective: GlmObjective, start: Floats, small: float, most: int) -> tuple[Point, int]:
    """The first point whose gradient's norm is `small`, or the last; and the steps to it."""
    stride = 1 if _suits_newton(objective, start) else LBFGS_STEPS
    for steps, point in enumerate(islice(_iterates(objective, start), most * stride + 1)):  # noqa: B007
        if np.linalg.norm(point.gradient) <= small:
            break
    return point, -(-steps // stride)


def _suits_newton(objective: GlmObjective, start: Floats) -> bool:
    """Sparse passes cost next to nothing, but only a Hessian shows a fit without an optimum."""
    quick = objective.ridge.any() and Design.sparse_passes(objective.rows)
    return len(start) <= MOST_NEWTON_WEIGHTS and not quick


def _iterates(objective: GlmObjective, start: Floats) -> Iterator[Point]:
    use_newton = len(start) > 0 and _suits_newton(objective, start)
    evaluate = partial(objective, hessian=use_newton)
    if np.isinf((point := evaluate(start)).value):
        check_finite(objective.rows)
        raise GlassfitError(
            "The deviance is not finite where the fit starts. Change the units of y, or with "
            'link="identity" keep the intercept, so that the first means are above 0.'
        )
    return newton(evaluate, point) if use_newton else lbfgs(evaluate, point, lambda _: np.copy)


def sampled_start(objective: GlmObjective, null: Floats, unit: float) -> Floats:
    """On many rows, return the fit to a subsample, which saves the first few passes."""
    thinning = objective.rows.n_rows // (SAMPLE_ROWS_PER_WEIGHT * max(len(null), 10))
    if thinning < 4 or not (objective.distribution.convex and objective.log_link):
        return null
    # A subsample may have no optimum though the whole has, so it gets a slight penalty.
    ridge = objective.ridge + unit * thinning / objective.rows.n_rows
    sample = replace(objective, rows=objective.rows.thin(thinning), ridge=ridge)
    if np.isinf(sample(null).value):
        return null
    rough = minimise(sample, null, 1e-3 * unit, 20)[0].x
    unseen = replace(objective, rows=objective.rows.thin(thinning + 1))
    return rough if unseen(rough).value < unseen(null).value and _tame(objective, rough) else null


def _tame(objective: GlmObjective, theta: Floats) -> bool:
    """Whether no row outside the sample is thrown so far that Newton's steps would crawl back."""
    return objective.rows.reduce(partial(_largest_score, theta), max) < 30


def _largest_score(theta: Floats, block: Block) -> float:
    return float(np.abs(block.X @ theta)[block.weights > 0].max(initial=0))


def certify(
    objective: GlmObjective, point: Point, unit: float, tol: float
) -> tuple[GlmCertificate, str]:
    """The certificate, and the remedy if it fell short. The gradient is measured in `unit`."""
    slope = float(np.linalg.norm(point.gradient)) / unit
    if not slope <= max(tol, LEAST_TOL):
        claim = f"The fit did not converge: the gradient's norm is {slope:.1e}, above tol={tol:g}."
        return GlmCertificate(False, claim, slope), "Raise max_iter or tol."
    if _runs_away(objective, point):
        claim = (
            f"The gradient's norm is {slope:.1e}, but some means are still falling toward 0, as "
            "when y is 0 throughout a category: there may be no finite estimate."
        )
        return GlmCertificate(False, claim, slope), "Any alpha above 0 gives finite estimates."
    where = "the optimum" if objective.distribution.convex else "a stationary point"
    claim = f"The fit is at {where}: the gradient's norm is {slope:.1e}."
    return GlmCertificate(True, claim, slope), ""


def _runs_away(objective: GlmObjective, point: Point) -> bool:
    """Toward an optimum at infinity the gradient vanishes, but each step moves a log by about 1."""
    if objective.ridge.any() or point.hessian is None or not objective.log_link:
        return False
    step = dpotrs(damped_cholesky(point.hessian), point.gradient)[0]
    return objective.rows.reduce(partial(_largest_score, step), max) > 0.3
