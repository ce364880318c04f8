"""The distributions of a response, each as a function of the linear predictor η.

With ℓ a row's log-likelihood at unit dispersion, the score is ∂ℓ/∂η and the curvature −∂²ℓ/∂η².
The curvature at y = μ is Fisher's information, from which R's `glm` takes its standard errors.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import special

from glassfit.numerics.arrays import Floats

FARTHEST = 300  # |η| is held within this, so that no weight is 0 or infinite


class Family(ABC):
    """As it stands, with the log link."""

    name: ClassVar[str]
    title: ClassVar[str]
    free_dispersion: ClassVar[bool] = False  # whether the residuals give it, or else it is 1
    more_parameters: ClassVar[int] = 0  # that AIC counts, beside the coefficients

    def start(self, y: Floats) -> Floats:
        return np.log(y + 0.1)

    def mean(self, eta: Floats) -> Floats:
        return np.asarray(np.exp(eta.clip(-FARTHEST, FARTHEST)))

    def slope(self, eta: Floats) -> Floats:
        """∂μ/∂η."""
        return self.mean(eta)

    def rise(self, eta: Floats, move: Floats) -> Floats:
        """μ(η + move) − μ(η), with all its digits however small the move."""
        return np.asarray(self.mean(eta) * np.expm1(move))

    def information(self, eta: Floats) -> Floats:
        return self.curvature(self.mean(eta), eta)

    @abstractmethod
    def score(self, y: Floats, eta: Floats) -> Floats: ...

    @abstractmethod
    def curvature(self, y: Floats, eta: Floats) -> Floats: ...

    @abstractmethod
    def deviance(self, y: Floats, eta: Floats) -> Floats:
        """Of each row."""

    @abstractmethod
    def log_likelihood(self, y: Floats, eta: Floats, weights: Floats, counts: Floats) -> float: ...

    @abstractmethod
    def cdf(self, y: Floats, eta: Floats, dispersion: Floats) -> tuple[Floats, Floats]:
        """The chance of less than y, and of at most y."""


class Gaussian(Family):
    name, title = "gaussian", "linear regression"
    free_dispersion, more_parameters = True, 1

    def mean(self, eta: Floats) -> Floats:
        return eta

    def slope(self, eta: Floats) -> Floats:
        return np.ones_like(eta)

    def rise(self, eta: Floats, move: Floats) -> Floats:
        return move

    def score(self, y: Floats, eta: Floats) -> Floats:
        return y - eta

    def curvature(self, y: Floats, eta: Floats) -> Floats:
        return np.ones_like(eta)

    def deviance(self, y: Floats, eta: Floats) -> Floats:
        return (y - eta) ** 2

    @np.errstate(divide="ignore")  # an exact fit
    def log_likelihood(self, y: Floats, eta: Floats, weights: Floats, counts: Floats) -> float:
        n, rss = counts.sum(), (weights * counts) @ self.deviance(y, eta)
        return float(counts @ np.log(weights) - n * (np.log(2 * np.pi * rss / n) + 1)) / 2

    def cdf(self, y: Floats, eta: Floats, dispersion: Floats) -> tuple[Floats, Floats]:
        below = special.ndtr((y - eta) / np.sqrt(dispersion))
        return below, below


class Binomial(Family):
    """y is 0 or 1; or the share of successes, in as many trials as the row's weight."""

    name, title = "binomial", "logistic regression"

    def start(self, y: Floats) -> Floats:
        return 2 * y - 1

    def mean(self, eta: Floats) -> Floats:
        return np.asarray(special.expit(eta.clip(-FARTHEST, FARTHEST)))

    def slope(self, eta: Floats) -> Floats:
        return self.mean(eta) * self.mean(-eta)

    def rise(self, eta: Floats, move: Floats) -> Floats:
        near = self.mean(eta) * self.mean(-eta - move) * np.expm1(move.clip(-1, 1))
        return np.where(np.abs(move) < 1, near, self.mean(eta + move) - self.mean(eta))

    def score(self, y: Floats, eta: Floats) -> Floats:
        return y * self.mean(-eta) - (1 - y) * self.mean(eta)  # 1 − μ would cancel

    def curvature(self, y: Floats, eta: Floats) -> Floats:
        return self.slope(eta)

    def deviance(self, y: Floats, eta: Floats) -> Floats:
        return np.asarray(2 * (_log_loss(y, eta) - special.entr(y) - special.entr(1 - y)))

    def log_likelihood(self, y: Floats, eta: Floats, weights: Floats, counts: Floats) -> float:
        ways = -special.betaln(weights * y + 1, weights * (1 - y) + 1) - np.log1p(weights)
        return float(counts @ (ways - weights * _log_loss(y, eta)))

    def cdf(self, y: Floats, eta: Floats, dispersion: Floats) -> tuple[Floats, Floats]:
        trials = 1 if np.isin(y, (0, 1)).all() else 1 / dispersion
        won, lost, failure = trials * y, trials * (1 - y), self.mean(-eta)
        below = np.where(y > 0, special.betainc(lost + 1, won, failure), 0)
        return below, np.where(y < 1, special.betainc(lost, won + 1, failure), 1)


def _log_loss(y: Floats, eta: Floats) -> Floats:
    return np.asarray(y * np.logaddexp(0, -eta) + (1 - y) * np.logaddexp(0, eta))


class Poisson(Family):
    name, title = "poisson", "Poisson regression"

    def score(self, y: Floats, eta: Floats) -> Floats:
        return y - self.mean(eta)

    def curvature(self, y: Floats, eta: Floats) -> Floats:
        return self.mean(eta)

    def deviance(self, y: Floats, eta: Floats) -> Floats:
        return np.asarray(2 * special.kl_div(y, self.mean(eta)))

    def log_likelihood(self, y: Floats, eta: Floats, weights: Floats, counts: Floats) -> float:
        return float((weights * counts) @ (y * eta - self.mean(eta) - special.gammaln(y + 1)))

    def cdf(self, y: Floats, eta: Floats, dispersion: Floats) -> tuple[Floats, Floats]:
        mu = self.mean(eta)
        return np.where(y > 0, special.gammaincc(y, mu), 0), special.gammaincc(y + 1, mu)


@dataclass(frozen=True)
class NegativeBinomial(Family):
    """The variance is μ + μ²/θ."""

    theta: float = 1.0

    name, title = "negative-binomial", "negative binomial regression"
    more_parameters = 1

    def score(self, y: Floats, eta: Floats) -> Floats:
        mu = self.mean(eta)
        return (y - mu) / (1 + mu / self.theta)

    def curvature(self, y: Floats, eta: Floats) -> Floats:
        mu = self.mean(eta)
        return mu * (1 + y / self.theta) / (1 + mu / self.theta) ** 2

    def deviance(self, y: Floats, eta: Floats) -> Floats:
        mu, theta = self.mean(eta), self.theta
        shrinkage = (y + theta) * (np.log1p(y / theta) - np.log1p(mu / theta))
        return np.asarray(2 * (special.xlogy(y, y / mu) - shrinkage))

    def log_likelihood(self, y: Floats, eta: Floats, weights: Floats, counts: Floats) -> float:
        mu, theta = self.mean(eta), self.theta
        ways = -special.betaln(theta, y + 1) - np.log(theta + y)
        each = ways + y * (eta - np.log(theta + mu)) - theta * np.log1p(mu / theta)
        return float((weights * counts) @ each)

    def theta_score(self, y: Floats, eta: Floats) -> Floats:
        """∂ℓ/∂θ."""
        mu, theta = self.mean(eta), self.theta
        rise = special.digamma(y + theta) - special.digamma(theta)
        return np.asarray(rise - np.log1p(mu / theta) + (mu - y) / (mu + theta))

    def cdf(self, y: Floats, eta: Floats, dispersion: Floats) -> tuple[Floats, Floats]:
        share = self.theta / (self.theta + self.mean(eta))
        below = np.where(y > 0, special.betainc(self.theta, y, share), 0)
        return below, special.betainc(self.theta, y + 1, share)


class Gamma(Family):
    name, title = "gamma", "gamma regression with a log link"
    free_dispersion, more_parameters = True, 1

    def start(self, y: Floats) -> Floats:
        return np.log(y)

    def score(self, y: Floats, eta: Floats) -> Floats:
        return y / self.mean(eta) - 1

    def curvature(self, y: Floats, eta: Floats) -> Floats:
        return y / self.mean(eta)

    def deviance(self, y: Floats, eta: Floats) -> Floats:
        gap = (np.log(y) - eta).clip(max=FARTHEST)
        return np.asarray(2 * (np.expm1(gap) - gap))

    @np.errstate(all="ignore")  # an exact fit
    def log_likelihood(self, y: Floats, eta: Floats, weights: Floats, counts: Floats) -> float:
        """At R's estimate of the shape: the rows' weight over their deviance."""
        w = weights * counts
        shape = w.sum() / (w @ self.deviance(y, eta))
        scaled = shape * y / self.mean(eta)
        return float(w @ (shape * np.log(scaled) - scaled - np.log(y) - special.gammaln(shape)))

    def cdf(self, y: Floats, eta: Floats, dispersion: Floats) -> tuple[Floats, Floats]:
        below = special.gammainc(1 / dispersion, y / self.mean(eta) / dispersion)
        return below, below


FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (Gaussian(), Binomial(), Poisson(), NegativeBinomial(), Gamma())
}
