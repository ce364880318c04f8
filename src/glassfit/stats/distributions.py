"""The distributions of a target, each under its usual link.

A row's score η gives its mean μ = link⁻¹(η), and its variance is φ·V(μ) for a dispersion φ. Its
loss is half its deviance, up to a constant. Targets and scores are rows × outputs, or for one
output they may be flat.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
from scipy.special import expit, kl_div, logit

from glassfit.numerics.arrays import Array, Floats

FARTHEST_SCORE = 200  # under a log link, so that no power of a mean overflows


class Distribution:
    """As it stands, the Gaussian with the identity link."""

    link_name: ClassVar[str] = "identity"
    dispersed: ClassVar[bool] = True  # whether φ is estimated; otherwise it is 1
    varying_curvature: ClassVar[bool] = False

    def mean(self, eta: Floats) -> Floats:
        return eta

    def link(self, mean: Floats) -> Floats:
        return mean

    def variance(self, mean: Floats) -> Floats:
        """Return V(μ)."""
        return np.ones_like(mean)

    def deviance(self, y: Floats, mean: Floats) -> Floats:
        """Return each row's deviance, which is 0 where the mean is the target."""
        return (y - mean) ** 2

    def loss(self, y: Floats, eta: Floats) -> Floats:
        return (y - eta) ** 2 / 2

    def gradient(self, y: Floats, mean: Floats) -> Floats:
        """Return the loss's derivative by η."""
        return mean - y

    def curvature(self, mean: Floats) -> Floats:
        """Return the diagonal of the loss's expected second derivative by η."""
        return self.variance(mean)

    def hessian_times(self, mean: Floats, w: Floats) -> Callable[[Array], Array]:
        """Return what multiplies a move in η by all of that derivative, weighted, in float32."""
        return partial(np.multiply, (w * self.curvature(mean)).astype(np.float32))


@dataclass(frozen=True)
class Tweedie(Distribution):
    """A log link, and V(μ) = μ^power: Poisson's at 1, and the gamma's at 2."""

    power: float

    link_name = "log"
    varying_curvature = True

    def mean(self, eta: Floats) -> Floats:
        return np.asarray(np.exp(eta.clip(-FARTHEST_SCORE, FARTHEST_SCORE)))

    def link(self, mean: Floats) -> Floats:
        return np.log(np.maximum(mean, 1e-12))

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
        def integral(k: float) -> Floats:
            return np.exp(k * eta.clip(-FARTHEST_SCORE, FARTHEST_SCORE)) / k if k else eta

        return integral(2 - self.power) - y * integral(1 - self.power)

    def gradient(self, y: Floats, mean: Floats) -> Floats:
        return (mean - y) * mean ** (1 - self.power)

    def curvature(self, mean: Floats) -> Floats:
        return mean ** (2 - self.power)


class Shares(Distribution):
    """A logit link, for amounts from 0 to 1."""

    link_name = "logit"
    varying_curvature = True

    def mean(self, eta: Floats) -> Floats:
        return np.asarray(expit(eta))

    def link(self, mean: Floats) -> Floats:
        return np.asarray(logit(mean.clip(1e-12, 1 - 1e-12)))

    def variance(self, mean: Floats) -> Floats:
        return np.maximum(mean * (1 - mean), 1e-12)

    def deviance(self, y: Floats, mean: Floats) -> Floats:
        return np.asarray(2 * (kl_div(y, mean) + kl_div(1 - y, 1 - mean)))

    def loss(self, y: Floats, eta: Floats) -> Floats:
        return np.asarray(np.logaddexp(0, eta) - y * eta)


class Binomial(Shares):
    dispersed = False


class Multinomial(Binomial):
    """The target is one-hot, and every class has a score."""

    link_name = "softmax"

    def mean(self, eta: Floats) -> Floats:
        odds = np.exp(eta - eta.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def link(self, mean: Floats) -> Floats:
        return np.asarray(np.log(mean) - np.log(mean).mean())

    def deviance(self, y: Floats, mean: Floats) -> Floats:
        return np.asarray(2 * kl_div(y, mean).sum(axis=1, keepdims=True))

    def loss(self, y: Floats, eta: Floats) -> Floats:
        below = eta - eta.max(axis=1, keepdims=True)
        return np.asarray(np.log(np.exp(below).sum(axis=1)) - np.vecdot(y, below))[:, None]

    def hessian_times(self, mean: Floats, w: Floats) -> Callable[[Array], Array]:
        # Smaller chances would turn denormal, and arithmetic on those is far slower.
        p = np.where(mean < 1e-15, 0, mean).astype(np.float32)
        weighted = p * w.astype(np.float32)
        return lambda move: weighted * (move - np.vecdot(p, move)[:, None])


DISTRIBUTIONS: dict[str, Distribution] = {
    "gaussian": Distribution(),
    "poisson": Tweedie(1),
    "tweedie": Tweedie(1.5),  # until its power is estimated
    "gamma": Tweedie(2),
    "shares": Shares(),
    "binomial": Binomial(),
    "multinomial": Multinomial(),
}
