"""Logistic regression whose penalty has an L1 part, which linear/sparse/ minimises."""

from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.learners.linear.classes import Classes
from glassfit.learners.linear.design import in_memory
from glassfit.learners.linear.glm.logistic_inference import Likelihood
from glassfit.learners.linear.sparse.log_loss import LogLoss
from glassfit.learners.linear.sparse.penalty import Penalty
from glassfit.learners.linear.sparse.solver import LEAST_TOL, Solver, certify
from glassfit.learners.linear.sparse.squared_loss import refuse_extremes
from glassfit.model.certificates import GapCertificate
from glassfit.numerics.blocks import Rows


class SparseFit(NamedTuple):
    coef: Floats
    intercept: Floats
    steps: int
    certificate: GapCertificate
    likelihood: Likelihood


def log_loss(rows: Rows, classes: Classes, intercept: bool) -> LogLoss:
    with np.errstate(all="ignore"):
        data = classes.encode(in_memory(rows, "An L1 penalty"))
        loss = LogLoss(data, len(classes.labels), intercept)
    if not np.isfinite(loss.norms).all():
        refuse_extremes(rows.map(classes.encode))
    return loss


def fit_sparse(
    loss: LogLoss, start: Floats, penalty: Penalty, totals: Floats, tol: float, max_iter: int
) -> SparseFit:
    tol = max(tol, LEAST_TOL)
    state, gap, rounds = Solver(loss, start).solve(penalty, tol, max_iter)
    coef, intercept = loss.coefficients(state.beta)
    n_parameters = int(np.count_nonzero(state.beta))
    likelihood = Likelihood(totals, -state.loss * float(totals.sum()), n_parameters, None)
    return SparseFit(coef, intercept, rounds, certify(gap, tol, coef), likelihood)
