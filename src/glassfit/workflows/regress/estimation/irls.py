"""Maximum likelihood by iteratively reweighted least squares, which is Newton's method.

With each row's score s and curvature c at the linear predictor η = offset + (1, x)·θ,

    θ ← θ + argmin_δ Σ w·c·(s/c − (1, x)·δ)²,

and δ is halved until the deviance does not rise. For the Gaussian family one step is exact.

Where no maximum exists, the gain of a step falls to nothing while some rows' η keeps moving.
Those rows are separated, and the coefficients that the others leave open have no finite estimate.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.optimize import brentq

from glassfit.core.arrays import Floats, Mask
from glassfit.core.diagnostics import Certificate
from glassfit.learners.linear.least_squares.certificate import certify
from glassfit.numerics.doubles import Doubles
from glassfit.numerics.threads import check_interrupt
from glassfit.stats.distributions import FARTHEST_SCORE, Derivatives
from glassfit.stats.likelihoods import (
    FullDistribution,
    GaussianLikelihood,
    IteratedLikelihood,
    NegativeBinomialLikelihood,
    PoissonLikelihood,
)
from glassfit.workflows.regress.estimation.predictors import Predictors, solve

MOST_STEPS = 100
SETTLED = 1e-9  # a step that moves no row's η further is the last
NO_GAIN = 1e-10  # in the deviance, for rows of average weight
STILL_MOVING = 1e-3
LOG_THETA = np.log([1e-8, 1e6])  # past the upper end, counts are Poisson's to six digits


@dataclass(frozen=True, eq=False)
class Observations:
    predictors: Predictors
    y: Floats
    offset: Floats
    weights: Floats  # precisions: a row's variance is its family's over this
    counts: Floats  # how many identical observations each row stands for
    absorbed: int = 0  # how many more coefficients there are, whose columns are not written out

    @property
    def parameters(self) -> int:
        return self.predictors.parameters + self.absorbed

    @cached_property
    def w(self) -> Floats:
        return self.weights * self.counts

    @cached_property
    def n(self) -> int:
        return int(self.counts.sum())

    @property
    def df(self) -> int:
        return self.n - self.parameters


@dataclass(frozen=True, eq=False)
class Separation:
    rows: Mask
    undetermined: Mask  # of the coefficients
    direction: Floats  # in which the likelihood keeps rising


@dataclass(frozen=True, eq=False)
class GlmFit:
    family: FullDistribution
    theta: Floats
    eta: Floats
    score: Floats  # of each row; for the Gaussian family its residual, with every digit
    certificate: Certificate
    separation: Separation | None = field(default=None)

    @property
    def undetermined(self) -> Mask:
        return self.separation.undetermined if self.separation else np.zeros(len(self.theta), bool)


class Solver(Protocol):
    """Weighted least squares on a design. Coefficients begin with the intercept."""

    def least_squares(self, data: Observations) -> GlmFit:
        """Return the Gaussian fit, with its certificate."""

    def regressed(self, target: Floats, w: Floats) -> tuple[Floats, Floats]:
        """Return the coefficients of a weighted regression, and its fitted values."""

    def undetermined(self, rows: Mask, w: Floats) -> Mask:
        """Return which coefficients these rows leave open."""


@dataclass(frozen=True)
class ExactSolver:
    """For a design whose columns are all written out."""

    predictors: Predictors

    def least_squares(self, data: Observations) -> GlmFit:
        target = data.y - data.offset
        problem = self.predictors.problem(target, data.w)
        solution = solve(problem)
        theta, certificate = certify(problem, solution, solution.theta.hi, problem.sizes, [])
        residuals = (Doubles.of(target) - self.predictors.exact_times(solution.theta)[:, 0]).hi
        residuals *= solution.rss[0] > 0  # or else they are the solver's own rounding
        return GlmFit(GaussianLikelihood(), theta[:, 0], data.y - residuals, residuals, certificate)

    def regressed(self, target: Floats, w: Floats) -> tuple[Floats, Floats]:
        problem = self.predictors.problem(target, w)
        theta = solve(problem).theta
        return theta.hi[:, 0], self.predictors.times(theta, problem)[:, 0]

    def undetermined(self, rows: Mask, w: Floats) -> Mask:
        return self.predictors.rows(rows).problem(0 * w[rows], w[rows]).inverse.undetermined.copy()


def maximise(family: FullDistribution, data: Observations, solver: Solver) -> GlmFit:
    if not isinstance(family, IteratedLikelihood):
        return solver.least_squares(data)
    if isinstance(family, NegativeBinomialLikelihood):
        return _negative_binomial(data, solver)
    return _newton(family, data, solver, *_first_step(family, data, solver))


def derivatives_at(family: FullDistribution, y: Floats, eta: Floats) -> Derivatives:
    """Return them with η held within bounds, so that no row's weight is 0 or infinite."""
    return family.derivatives(y, eta.clip(-FARTHEST_SCORE, FARTHEST_SCORE))


def _first_step(
    family: IteratedLikelihood, data: Observations, solver: Solver
) -> tuple[Floats, Floats]:
    """Take the first step from each row's own η, which no θ gives."""
    eta = family.start(data.y)
    _, gradient, curvature, _ = derivatives_at(family, data.y, eta)
    target = eta - data.offset - gradient / curvature
    theta, fitted = solver.regressed(target, data.w * curvature)
    return theta, fitted + data.offset


def _newton(
    family: IteratedLikelihood, data: Observations, solver: Solver, theta: Floats, eta: Floats
) -> GlmFit:
    y, w, separation = data.y, data.w, None
    certificate = Certificate(False, f"The likelihood was still rising after {MOST_STEPS} steps.")
    for _ in range(MOST_STEPS):
        check_interrupt()
        _, gradient, curvature, _ = derivatives_at(family, y, eta)
        # A floor slows no fit down, and keeps a badly missed row's target within range.
        curvature = np.maximum(curvature, 1e-12 * np.abs(gradient))
        step, move = solver.regressed(-gradient / curvature, w * curvature)
        length = _step_length(family, data, eta, move)
        theta, eta = theta + length * step, eta + length * move
        if np.abs(move).max() <= SETTLED:
            certificate = _MAXIMUM
            break
        no_gain = (w * curvature) @ move**2 < NO_GAIN * w.mean()
        if no_gain and (separation := _separation(data, solver, step, move)):
            certificate = _NO_MAXIMUM
            break
    return GlmFit(
        family, theta, eta, -derivatives_at(family, y, eta).gradient, certificate, separation
    )


_MAXIMUM = Certificate(
    True,
    "This is the maximum of the likelihood: the last Newton step moved no row's linear predictor "
    f"by more than {SETTLED:g}.",
)
_NO_MAXIMUM = Certificate(
    False, "The likelihood has no maximum: it keeps rising as some coefficients grow without bound."
)


def _step_length(
    family: IteratedLikelihood, data: Observations, eta: Floats, move: Floats
) -> float:
    # The deviance cannot resolve the gain of a short step, and that one is safe.
    length, before = 1.0, data.w @ family.deviance_at(data.y, eta)
    while length * np.abs(move).max() > 0.01:
        if data.w @ family.deviance_at(data.y, eta + length * move) <= before * (1 + 1e-12):
            break
        length /= 2
    return length


def _separation(
    data: Observations, solver: Solver, step: Floats, move: Floats
) -> Separation | None:
    moving = np.abs(move) > STILL_MOVING
    if not moving.any():
        return None
    undetermined = np.ones(len(step), dtype=bool)
    if not moving.all():
        undetermined = solver.undetermined(~moving, data.w)
    undetermined[0] &= data.predictors.intercept
    return Separation(moving, undetermined, step) if undetermined.any() else None


def _negative_binomial(data: Observations, solver: Solver) -> GlmFit:
    """θ and the coefficients in turn, as in `glm.nb`. With no θ, the Poisson fit is the limit."""
    poisson = fit = maximise(PoissonLikelihood(), data, solver)
    settled = ~fit.separation.rows if fit.separation else np.ones(len(data.y), dtype=bool)
    for _ in range(MOST_STEPS):
        if (family := _best_theta(data, fit.eta)) is None:
            return poisson
        before, fit = fit, _newton(family, data, solver, fit.theta, fit.eta)
        if before is not poisson and np.abs(fit.eta - before.eta)[settled].max(initial=0) < SETTLED:
            return fit
    claim = f"θ and the coefficients were still changing after {MOST_STEPS} rounds."
    return replace(fit, certificate=Certificate(False, claim))


def _best_theta(data: Observations, eta: Floats) -> NegativeBinomialLikelihood | None:
    def score(log_theta: float) -> float:
        family = NegativeBinomialLikelihood(np.exp(log_theta))
        return float(data.w @ family.theta_score(data.y, eta))

    low, high = LOG_THETA + np.array([0, np.log(max(data.y.mean(), 1)) / 2])
    if not score(low) > 0 > score(high):
        return None
    return NegativeBinomialLikelihood(float(np.exp(brentq(score, low, high, xtol=1e-13))))
