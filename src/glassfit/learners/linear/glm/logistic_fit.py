"""Logistic regression with a ridge penalty or none, from labelled rows to a certified fit."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import GlassfitWarning, warn
from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims
from glassfit.learners.linear.classes import Classes, tally
from glassfit.learners.linear.design import Design
from glassfit.learners.linear.glm.logistic_certificate import certify
from glassfit.learners.linear.glm.logistic_inference import Likelihood
from glassfit.learners.linear.glm.logistic_loss import LogisticObjective, reported
from glassfit.learners.linear.glm.logistic_solver import minimise, null_model
from glassfit.model.certificates import LogisticCertificate
from glassfit.numerics.blocks import Rows
from glassfit.numerics.threads import one_blas_thread
from glassfit.optimize.line_search import Point

TOL, MOST_STEPS = 1e-10, 10_000
MOST_HESSIAN_WEIGHTS = 4096  # past this, standard errors and the proof of an optimum are not tried


@stored("logistic-trace")
@dataclass(frozen=True)
class LogisticTrace:
    """The start and each step, in the user's units. `loss` is the objective per unit of weight."""

    coef: Annotated[Floats, Dims("steps", "scores", "features")]
    intercept: Annotated[Floats, Dims("steps", "scores")]
    loss: Annotated[Floats, Dims("steps")]


class LogisticFit(NamedTuple):
    coef: Floats
    intercept: Floats
    steps: int
    certificate: LogisticCertificate
    likelihood: Likelihood
    trace: LogisticTrace | None


@dataclass(frozen=True)
class LogisticProblem:
    rows: Rows  # in the user's units, with class codes
    design: Design
    objective: LogisticObjective
    C: float

    @classmethod
    def of(cls, rows: Rows, classes: Classes, C: float, intercept: bool) -> Self:
        rows = rows.map(classes.encode)
        design = Design.of(rows, 1 / C, intercept)
        ridge = design.ridge(1 / (C * classes.totals.sum()))
        return cls(rows, design, LogisticObjective(design.rows(rows), classes.totals, ridge), C)

    def solve(
        self,
        start: Floats,
        names: list[str],
        solver: str = "auto",
        tol: float = TOL,
        max_iter: int = MOST_STEPS,
        trace: bool = False,
        watch: Callable[[Iterator[Point]], Iterator[Point]] = iter,
        category: type[GlassfitWarning] = GlassfitWarning,
    ) -> LogisticFit:
        """A fit that is not proved gives a warning of this `category`."""
        design, objective, plain = self.design, self.objective, math.isinf(self.C)
        point, steps, path = minimise(objective, start, solver, tol, max_iter, trace, watch)
        if plain and point.hessian is None and start.size <= MOST_HESSIAN_WEIGHTS:
            point = objective(point.x, hessian=True)
        certificate, remedy = certify(self.rows, names, design.intercept, objective, point, tol)
        likelihood = Likelihood.at(design, objective, point, certificate.proved and plain)
        if not certificate.proved:
            warn(f"{certificate.claim} {remedy}", category)
        if plain:
            design.warn_of_undetermined(names, "C")
        kept = None
        if trace:
            thetas, losses = zip(*((reported(x), loss) for x, loss in path), strict=True)
            kept = LogisticTrace(*design.coefficients(np.array(thetas)), np.array(losses))
        coef, intercept = design.coefficients(reported(point.x))
        return LogisticFit(coef, intercept, steps, certificate, likelihood, kept)


def fit_logistic(rows: Rows, C: float, names: list[str]) -> LogisticFit:
    """Fit an intercept and a slope for each column. With C = ∞ there is no penalty."""
    with one_blas_thread():
        problem = LogisticProblem.of(rows, Classes.of(*tally(rows)), C, intercept=True)
        return problem.solve(null_model(problem.objective, intercept=True), names)
