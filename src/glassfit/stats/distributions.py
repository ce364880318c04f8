"""The distributions of a target, each under its usual link.

A row's score η gives its mean μ = link⁻¹(η), and its variance is φ·V(μ) for a dispersion φ. Its
loss is half its deviance, up to a constant. Targets and scores are rows × outputs, or for one
output they may be flat.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.special import entr, kl_div, logit, xlogy

from glassfit.core.arrays import Array, Floats

FARTHEST_SCORE = 200  # under a log link, so that no power of a mean overflows


class Derivatives(NamedTuple):
    """Each row's loss, and what Newton's method needs of it as a function of η."""

    loss: Floats
    gradient: Floats
    observed: Floats  # the second derivative
    expected: Floats  # its mean over the targets, which is Fisher's information


class Distribution:
    """As it stands, the Gaussian with the identity link."""

    link_name: ClassVar[str] = "identity"
    dispersed: ClassVar[bool] = True  # whether φ is estimated; otherwise it is 1
    varying_curvature: ClassVar[bool] = False
    of_labels: ClassVar[bool] = False  # whether the target is a class, and not an amount

    @property
    def admits_zero(self) -> bool:
        return True

    @property
    def convex(self) -> bool:
        """Whether the loss is convex in η, whatever the target."""
        return True

    def mean(self, eta: Floats) -> Floats:
        return eta

    def link(self, mean: Floats) -> Floats:
        return mean

    def slope(self, eta: Floats) -> Floats:
        """Return the mean's derivative by η."""
        return np.ones_like(eta)

    def rise(self, eta: Floats, move: Floats) -> Floats:
        """Return μ(η + move) − μ(η), with all its digits however small the move."""
        return move

    def variance(self, mean: Floats) -> Floats:
        """Return V(μ)."""
        return np.ones_like(mean)

    def deviance(self, y: Floats, mean: Floats) -> Floats:
        """Return each row's deviance, which is 0 where the mean is the target."""
        return (y - mean) ** 2

    def deviance_at(self, y: Floats, eta: Floats) -> Floats:
        """Return the same from the scores, which stay apart where their means round to one."""
        return self.deviance(y, self.mean(eta))

    def loss(self, y: Floats, eta: Floats) -> Floats:
        return (y - eta) ** 2 / 2

    def derivatives(self, y: Floats, eta: Floats) -> Derivatives:
        """Return them with every digit, for the solvers that certify an optimum."""
        ones = np.ones_like(eta)
        return Derivatives(self.loss(y, eta), self.gradient(y, eta), ones, ones)

    def gradient(self, y: Floats, mean: Floats) -> Floats:
        """Return the loss's derivative by η."""
        return mean - y

    def curvature(self, mean: Floats) -> Floats:
        """Return the diagonal of the loss's expected second derivative by η."""
        return self.variance(mean)

    def hessian_times(self, mean: Floats, w: Floats) -> Callable[[Array], Array]:
        """Return what multiplies a move in η by all of that derivative, weighted, in float32."""
        return partial(np.multiply, (w * self.curvature(mean)).astype(np.float32))


class LogLinked(Distribution):
    """What the distributions with a log link share."""

    link_name = "log"
    varying_curvature = True

    def mean(self, eta: Floats) -> Floats:
        return np.asarray(np.exp(eta.clip(-FARTHEST_SCORE, FARTHEST_SCORE)))

    def link(self, mean: Floats) -> Floats:
        return np.log(np.maximum(mean, 1e-12))

    def slope(self, eta: Floats) -> Floats:
        return self.mean(eta)

    def rise(self, eta: Floats, move: Floats) -> Floats:
        return np.asarray(self.mean(eta) * np.expm1(move))


@dataclass(frozen=True)
class Tweedie(LogLinked):
    """V(μ) = μᵖ for p = `power`: Poisson's at 1, and the gamma's at 2.

    With a = μ²⁻ᵖ and b = y·μ¹⁻ᵖ, the loss is a/(2 − p) − b/(1 − p), where a power of 0 over 0
    stands for log μ. Its derivatives are a − b and (2 − p)·a − (1 − p)·b.
    """

    power: float

    @property
    def convex(self) -> bool:
        return 1 <= self.power <= 2

    @property
    def admits_zero(self) -> bool:
        return self.power < 2

    def variance(self, mean: Floats) -> Floats:
        return mean**self.power

    def deviance(self, y: Floats, mean: Floats) -> Floats:
        if (p := self.power) == 1:
            return np.asarray(2 * kl_div(y, mean))
        if p == 2:
            return np.asarray(2 * (y / mean - 1 - np.log(y / mean)))
        at_target = y ** (2 - p) / ((1 - p) * (2 - p))
        return np.maximum(2 * (at_target + mean ** (1 - p) * (mean / (2 - p) - y / (1 - p))), 0)

    def loss(self, y: Floats, eta: Floats) -> Floats:
        return self._loss_and_parts(y, eta, eta.clip(-FARTHEST_SCORE, FARTHEST_SCORE))[0]

    def derivatives(self, y: Floats, eta: Floats) -> Derivatives:
        """No score is held back here, so a step too far has an infinite loss."""
        loss, a, b = self._loss_and_parts(y, eta, eta)
        return Derivatives(loss, a - b, (2 - self.power) * a - (1 - self.power) * b, a)

    def _loss_and_parts(
        self, y: Floats, eta: Floats, log_mean: Floats
    ) -> tuple[Floats, Floats, Floats]:
        p = self.power
        a = np.ones_like(eta) if p == 2 else np.exp((2 - p) * log_mean)
        b = y if p == 1 else y * np.exp((1 - p) * log_mean)
        return (eta if p == 2 else a / (2 - p)) - (y * eta if p == 1 else b / (1 - p)), a, b

    def gradient(self, y: Floats, mean: Floats) -> Floats:
        return (mean - y) * mean ** (1 - self.power)

    def curvature(self, mean: Floats) -> Floats:
        return mean ** (2 - self.power)


@dataclass(frozen=True)
class IdentityLinked(Distribution):
    """A distribution whose usual link is the log, with its mean itself as the score."""

    usual: LogLinked

    varying_curvature = True

    @property
    def convex(self) -> bool:
        return False

    def variance(self, mean: Floats) -> Floats:
        return self.usual.variance(mean)

    def deviance(self, y: Floats, mean: Floats) -> Floats:
        return self.usual.deviance(y, mean)

    def loss(self, y: Floats, eta: Floats) -> Floats:
        return self.usual.loss(y, np.log(eta))

    def derivatives(self, y: Floats, eta: Floats) -> Derivatives:
        loss, gradient, observed, expected = self.usual.derivatives(y, np.log(eta))
        return Derivatives(loss, gradient / eta, (observed - gradient) / eta**2, expected / eta**2)

    def gradient(self, y: Floats, mean: Floats) -> Floats:
        return (mean - y) / self.variance(mean)

    def curvature(self, mean: Floats) -> Floats:
        return 1 / self.variance(mean)


@dataclass(frozen=True)
class NegativeBinomial(LogLinked):
    """V(μ) = μ + μ²/θ, for counts that vary more than Poisson's."""

    theta: float

    dispersed = False

    def variance(self, mean: Floats) -> Floats:
        return mean * (1 + mean / self.theta)

    def deviance(self, y: Floats, mean: Floats) -> Floats:
        shrinkage = (y + self.theta) * (np.log1p(y / self.theta) - np.log1p(mean / self.theta))
        return np.asarray(2 * (xlogy(y, y / mean) - shrinkage))

    def loss(self, y: Floats, eta: Floats) -> Floats:
        return np.asarray((y + self.theta) * np.log1p(self.mean(eta) / self.theta) - y * eta)

    def derivatives(self, y: Floats, eta: Floats) -> Derivatives:
        mean = self.mean(eta)
        expected = self.curvature(mean)
        observed = expected * (self.theta + y) / (self.theta + mean)
        return Derivatives(self.loss(y, eta), self.gradient(y, mean), observed, expected)

    def gradient(self, y: Floats, mean: Floats) -> Floats:
        return (mean - y) / (1 + mean / self.theta)

    def curvature(self, mean: Floats) -> Floats:
        return mean / (1 + mean / self.theta)


class Shares(Distribution):
    """A logit link, for amounts from 0 to 1."""

    link_name = "logit"
    varying_curvature = True

    @np.errstate(over="ignore")
    def mean(self, eta: Floats) -> Floats:
        return np.asarray(1 / (1 + np.exp(-eta)))  # as SciPy's `expit`, in half its time

    def link(self, mean: Floats) -> Floats:
        return np.asarray(logit(mean.clip(1e-12, 1 - 1e-12)))

    def slope(self, eta: Floats) -> Floats:
        return self.mean(eta) * self.mean(-eta)

    def rise(self, eta: Floats, move: Floats) -> Floats:
        near = self.mean(eta) * self.mean(-eta - move) * np.expm1(move.clip(-1, 1))
        return np.where(np.abs(move) < 1, near, self.mean(eta + move) - self.mean(eta))

    def variance(self, mean: Floats) -> Floats:
        return np.maximum(mean * (1 - mean), 1e-12)

    def deviance(self, y: Floats, mean: Floats) -> Floats:
        return np.asarray(2 * (kl_div(y, mean) + kl_div(1 - y, 1 - mean)))

    def deviance_at(self, y: Floats, eta: Floats) -> Floats:
        least = entr(y) + entr(1 - y) if ((y > 0) & (y < 1)).any() else 0
        return np.asarray(2 * (self.loss(y, eta) - least))

    def loss(self, y: Floats, eta: Floats) -> Floats:
        # In this order nothing cancels for a row that is predicted well.
        return np.asarray(np.maximum(eta, 0) - y * eta + np.log1p(np.exp(-np.abs(eta))))

    def derivatives(self, y: Floats, eta: Floats) -> Derivatives:
        success, failure = self.mean(eta), self.mean(-eta)  # 1 − μ would cancel
        curvature = success * failure
        return Derivatives(self.loss(y, eta), (1 - y) * success - y * failure, curvature, curvature)


class Binomial(Shares):
    dispersed = False
    of_labels = True


class Multinomial(Binomial):
    """The target is one-hot, and every class has a score."""

    link_name = "softmax"

    def mean(self, eta: Floats) -> Floats:
        odds = np.exp(_below_top(eta))
        return np.asarray(odds / _row_sums(odds))

    def link(self, mean: Floats) -> Floats:
        return np.asarray(np.log(mean) - np.log(mean).mean())

    def deviance(self, y: Floats, mean: Floats) -> Floats:
        return np.asarray(2 * kl_div(y, mean).sum(axis=1, keepdims=True))

    def deviance_at(self, y: Floats, eta: Floats) -> Floats:
        return np.asarray(2 * (self.loss(y, eta) - entr(y).sum(axis=1, keepdims=True)))

    def loss(self, y: Floats, eta: Floats) -> Floats:
        below = _below_top(eta)
        return np.asarray(np.log(_row_sums(np.exp(below))) - _row_sums(y * below))

    def hessian_times(self, mean: Floats, w: Floats) -> Callable[[Array], Array]:
        # Smaller chances would turn denormal, and arithmetic on those is far slower.
        p = np.where(mean < 1e-15, 0, mean).astype(np.float32)
        weighted = p * w.astype(np.float32)
        return lambda move: weighted * (move - _row_sums(p * move))


def _below_top(eta: Floats) -> Floats:
    """Return each score less its row's greatest. NumPy reduces short rows far more slowly."""
    return np.asarray(eta - np.asfortranarray(eta).max(axis=1, keepdims=True))


def _row_sums(table: Array) -> Array:
    return np.asarray(table @ np.ones((table.shape[1], 1), table.dtype))


DISTRIBUTIONS: dict[str, Distribution] = {
    "gaussian": Distribution(),
    "poisson": Tweedie(1),
    "tweedie": Tweedie(1.5),  # until its power is estimated
    "gamma": Tweedie(2),
    "shares": Shares(),
    "binomial": Binomial(),
    "multinomial": Multinomial(),
}
