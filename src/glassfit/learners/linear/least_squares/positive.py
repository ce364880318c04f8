"""Least squares with no slope below 0, which is the elastic net's problem without its L1 part."""

from dataclasses import replace

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.learners.linear.least_squares.solver import Problem, Solution
from glassfit.learners.linear.sparse.penalty import Penalty
from glassfit.learners.linear.sparse.solver import Solver, certify
from glassfit.learners.linear.sparse.squared_loss import squared_losses
from glassfit.model.certificates import GapCertificate
from glassfit.numerics.threads import one_blas_thread

AIM, TOL = 1e-15, 1e-10  # for the duality gap, as shares of y's variance
MOST_ROUNDS = 1000


def solve_positive(problem: Problem, alphas: Floats | float) -> tuple[Solution, GapCertificate]:
    """The certificate is that of the target that is furthest from its optimum."""
    scatter, fits, limits = problem.scatter, [], []
    losses, ones = squared_losses(problem.rows, scatter.centred), np.ones(scatter.n_features)
    with one_blas_thread():
        for loss, alpha in zip(losses, np.broadcast_to(alphas, scatter.n_targets), strict=True):
            penalty = Penalty.of(alpha / scatter.weight, 0, ones, positive=True)
            fits.append(Solver(loss, 0 * ones).solve(penalty, AIM * loss.variance, MOST_ROUNDS))
            limits.append(TOL * loss.variance)
    beta, gaps = np.column_stack([fit.state.beta for fit in fits]), [fit.gap for fit in fits]
    worst = int(np.argmax(np.subtract(gaps, limits)))
    solution = problem.assess(problem.through_mean(beta), max(1, *(fit.rounds for fit in fits)))
    # Its errors are distances from the optimum without the constraint, which is not the aim.
    exact = replace(solution, distance=0 * solution.distance, errors=0 * solution.errors)
    return exact, certify(gaps[worst], limits[worst], beta)
