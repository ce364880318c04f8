"""A finished least-squares fit: its coefficients, their standard errors and its certificate."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from glassfit.core.arrays import Floats, Ints, Mask, row_norms
from glassfit.core.diagnostics import warn
from glassfit.learners.linear.least_squares.certificate import certify
from glassfit.learners.linear.least_squares.inference import Noise, centred_tss
from glassfit.learners.linear.least_squares.inverse import factor
from glassfit.learners.linear.least_squares.solver import Problem, Report, Solution
from glassfit.model.certificates import LeastSquaresCertificate
from glassfit.numerics.blocks import Rows
from glassfit.numerics.doubles import Doubles

REMEDY = "Use fewer columns or terms, or add a penalty."


class LeastSquaresFit(NamedTuple):
    values: Floats  # the intercept and then the slopes, with a column for each target
    stderr: Floats  # of each value
    dependent: Ints  # the slopes that the rows do not determine
    noise: Noise
    certificate: LeastSquaresCertificate

    @classmethod
    def of(
        cls,
        problem: Problem,
        solution: Solution,
        names: list[str],
        report: Report,
        undetermined: Mask,
        sizes: Floats,
    ) -> Self:
        """`names`, `undetermined` and `sizes` describe the coefficients that `report` gives."""
        dependent, values = np.flatnonzero(undetermined[1:]), report(solution.theta).hi
        loose = [names[j] for j in dependent]
        values, certificate = certify(problem, solution, values, sizes, loose)
        noise = Noise.of(problem.scatter, problem.inverse.root, solution.rss, problem.alpha)
        noise = replace(noise, centred_tss=centred_tss(problem))
        spread = row_norms(report(Doubles.of(factor(problem.scatter, noise.root))).hi)
        stderr = np.outer(np.where(undetermined, np.nan, spread), noise.sigma)
        return cls(values, stderr, dependent, noise, certificate)


def fit_least_squares(rows: Rows, alpha: float, names: list[str]) -> LeastSquaresFit:
    """Fit an intercept and a slope for each column, under the ridge penalty `alpha`."""
    problem = Problem.of(rows, alpha, centred=True)
    solution, undetermined = problem.solve(_unchanged), problem.inverse.undetermined
    fit = LeastSquaresFit.of(problem, solution, names, _unchanged, undetermined, problem.sizes)
    if not fit.certificate.proved:
        warn(f"{fit.certificate.claim} {REMEDY}")
    return fit


def _unchanged(theta: Doubles) -> Doubles:
    return theta
