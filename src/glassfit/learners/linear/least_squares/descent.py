"""Least squares by gradient descent on the standardised columns.

From z = 0, each step is z ← z − ∇f(z)/L, with L = 2‖X‖₂².
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import collect_warnings
from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims
from glassfit.learners.linear.least_squares.solver import Problem, Solution
from glassfit.optimize import Descent, DescentCertificate, gradient_descent


@stored("least-squares-trace")
@dataclass(frozen=True, eq=False)
class LeastSquaresTrace:
    """Gradient descent step by step, the start first, in the user's units."""

    loss: Annotated[Floats, Dims("steps")]  # the objective
    intercept: Annotated[Floats, Dims("steps")] | Annotated[Floats, Dims("steps", "targets")]
    coef: (
        Annotated[Floats, Dims("steps", "terms")]
        | Annotated[Floats, Dims("steps", "targets", "terms")]
    )
    distance: float  # from the first iterate to the last, as `certificate.bound` takes it
    certificate: DescentCertificate


def descend(
    problem: Problem, max_iter: int, tol: float, trace: bool
) -> tuple[Solution, LeastSquaresTrace | None]:
    """As ‖Xβ − y‖ = ‖Rβ − r‖, no step reads the rows."""
    scatter, alpha, width = problem.scatter, problem.alpha, problem.scatter.n_features
    used = problem.inverse.root.any(axis=1)
    units = np.divide(1, np.hypot(scatter.norms[:width], alpha**0.5), np.zeros(width), where=used)
    R, r = scatter.matrix[:, :width] * units, scatter.matrix[:, width:]
    penalty = alpha * units[:, None] ** 2
    lipschitz = 2 * float(np.linalg.norm(R, 2) ** 2 + penalty.max())
    with collect_warnings():  # the fit's own certificate says whether it stopped short
        descent = gradient_descent(
            lambda z: float(np.sum((R @ z - r) ** 2) + np.sum(penalty * z * z)),
            lambda z: 2 * (R.T @ (R @ z - r) + penalty * z),
            np.zeros((width, r.shape[1])),
            lipschitz=lipschitz or 1,
            max_iter=max_iter,
            tol=tol,
            trace=trace,
        )
    solution = problem.assess(
        problem.through_mean(descent.x * units[:, None]), len(descent.values) - 1
    )
    if descent.trace is None:
        return solution, None
    return solution, _trace(problem, descent, descent.trace * units[:, None])


def _trace(problem: Problem, descent: Descent, betas: Floats) -> LeastSquaresTrace:
    mean, width = problem.scatter.mean, betas.shape[1]
    intercept, coef = mean[width:] - mean[:width] @ betas, betas.transpose(0, 2, 1)
    if problem.scatter.flat_target:
        intercept, coef = intercept[:, 0], coef[:, 0]
    distance = float(np.linalg.norm(descent.x))
    return LeastSquaresTrace(descent.values, intercept, coef, distance, descent.certificate)
