"""The distributions whose whole likelihood is known, and the criteria that follow from one.

A row has a precision `weight`, by which its variance is divided, and stands for `count` identical
observations. The conventions are R's, so a variance or a shape that is estimated is a parameter.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import special

from glassfit.core.arrays import Floats
from glassfit.stats.distributions import Binomial, Distribution, NegativeBinomial, Tweedie


def aic(log_likelihood: float, parameters: float) -> float:
    """Return Akaike's information criterion, of which lower is better."""
    return float(2 * parameters - 2 * log_likelihood)


def bic(log_likelihood: float, parameters: float, observations: float) -> float:
    """Return the Bayesian information criterion, of which lower is better."""
    return float(np.log(observations) * parameters - 2 * log_likelihood)


def criteria(log_likelihood: float, parameters: float, observations: float) -> dict[str, float]:
    """Return the likelihood and both criteria, under the names that the results give them."""
    return {
        "log_likelihood": log_likelihood,
        "aic": aic(log_likelihood, parameters),
        "bic": bic(log_likelihood, parameters, observations),
    }


@np.errstate(divide="ignore", invalid="ignore")  # an exact fit, or a constant target
def least_squares_statistics(
    rss: float, tss: float, observations: int, coefficients: float, log_weight: float, centred: bool
) -> dict[str, float]:
    """Return σ, R² and the criteria of a linear model with Gaussian noise.

    `log_weight` is the sum of the logs of the observations' weights. `centred` says whether `tss`
    is measured from the mean, which costs a degree of freedom, or from 0.
    """
    n, squares = observations, np.float64(rss)
    df = n - coefficients if n > coefficients else np.nan
    log_likelihood = float(log_weight - n * (np.log(2 * np.pi * squares / n) + 1)) / 2
    return {
        "sigma": float(np.sqrt(squares / df)),
        "r2": float(1 - squares / tss),
        "adjusted_r2": float(1 - squares / tss * (n - centred) / df),
        **criteria(log_likelihood, coefficients + 1, n),
    }


class FullDistribution(Distribution, ABC):
    """A distribution of which more is known than its mean and its variance."""

    name: ClassVar[str]
    title: ClassVar[str]  # of a regression that assumes it

    @abstractmethod
    def cdf(self, y: Floats, eta: Floats, dispersion: Floats) -> tuple[Floats, Floats]:
        """Return the chance of less than y, and that of at most y."""


class GaussianLikelihood(FullDistribution):
    """Its likelihood needs only sums of squares: see `least_squares_statistics`."""

    name, title = "gaussian", "linear regression"

    def cdf(self, y: Floats, eta: Floats, dispersion: Floats) -> tuple[Floats, Floats]:
        below = special.ndtr((y - eta) / np.sqrt(dispersion))
        return below, below


class IteratedLikelihood(FullDistribution):
    """A likelihood that has its maximum in no closed form."""

    more_parameters: ClassVar[int] = 0  # that the criteria count, beside the coefficients

    def start(self, y: Floats) -> Floats:
        """Return a finite η near each row's own, from which a fit can set out."""
        return np.log(y + 0.1)

    @abstractmethod
    def log_likelihood(self, y: Floats, eta: Floats, weights: Floats, counts: Floats) -> float: ...


class BinomialLikelihood(Binomial, IteratedLikelihood):
    """y is 0 or 1; or the share of successes, in as many trials as the row's weight."""

    name, title = "binomial", "logistic regression"

    def start(self, y: Floats) -> Floats:
        return 2 * y - 1

    def log_likelihood(self, y: Floats, eta: Floats, weights: Floats, counts: Floats) -> float:
        ways = -special.betaln(weights * y + 1, weights * (1 - y) + 1) - np.log1p(weights)
        return float(counts @ (ways - weights * self.loss(y, eta)))

    def cdf(self, y: Floats, eta: Floats, dispersion: Floats) -> tuple[Floats, Floats]:
        trials = 1 if np.isin(y, (0, 1)).all() else 1 / dispersion
        won, lost, failure = trials * y, trials * (1 - y), self.mean(-eta)
        below = np.where(y > 0, special.betainc(lost + 1, won, failure), 0)
        return below, np.where(y < 1, special.betainc(lost, won + 1, failure), 1)


@dataclass(frozen=True)
class PoissonLikelihood(Tweedie, IteratedLikelihood):
    power: float = 1

    name, title = "poisson", "Poisson regression"
    dispersed = False

    def log_likelihood(self, y: Floats, eta: Floats, weights: Floats, counts: Floats) -> float:
        return -float((weights * counts) @ (self.loss(y, eta) + special.gammaln(y + 1)))

    def cdf(self, y: Floats, eta: Floats, dispersion: Floats) -> tuple[Floats, Floats]:
        mean = self.mean(eta)
        return np.where(y > 0, special.gammaincc(y, mean), 0), special.gammaincc(y + 1, mean)


class NegativeBinomialLikelihood(NegativeBinomial, IteratedLikelihood):
    name, title = "negative-binomial", "negative binomial regression"
    more_parameters = 1

    def log_likelihood(self, y: Floats, eta: Floats, weights: Floats, counts: Floats) -> float:
        ways = -special.betaln(self.theta, y + 1) - np.log(self.theta + y)
        return float((weights * counts) @ (ways - y * np.log(self.theta) - self.loss(y, eta)))

    def theta_score(self, y: Floats, eta: Floats) -> Floats:
        """Return the derivative of each row's log-likelihood by θ."""
        mean, theta = self.mean(eta), self.theta
        rise = special.digamma(y + theta) - special.digamma(theta)
        return np.asarray(rise - np.log1p(mean / theta) + (mean - y) / (mean + theta))

    def cdf(self, y: Floats, eta: Floats, dispersion: Floats) -> tuple[Floats, Floats]:
        share = self.theta / (self.theta + self.mean(eta))
        below = np.where(y > 0, special.betainc(self.theta, y, share), 0)
        return below, special.betainc(self.theta, y + 1, share)


@dataclass(frozen=True)
class GammaLikelihood(Tweedie, IteratedLikelihood):
    power: float = 2

    name, title = "gamma", "gamma regression with a log link"
    more_parameters = 1

    def start(self, y: Floats) -> Floats:
        return np.log(y)

    @np.errstate(all="ignore")  # an exact fit
    def log_likelihood(self, y: Floats, eta: Floats, weights: Floats, counts: Floats) -> float:
        """Return it at R's estimate of the shape: the rows' weight over their deviance."""
        w = weights * counts
        shape = w.sum() / (w @ self.deviance_at(y, eta))
        scaled = shape * y / self.mean(eta)
        return float(w @ (shape * np.log(scaled) - scaled - np.log(y) - special.gammaln(shape)))

    def cdf(self, y: Floats, eta: Floats, dispersion: Floats) -> tuple[Floats, Floats]:
        below = special.gammainc(1 / dispersion, y / self.mean(eta) / dispersion)
        return below, below


LIKELIHOODS: dict[str, FullDistribution] = {
    one.name: one
    for one in (
        GaussianLikelihood(),
        BinomialLikelihood(),
        PoissonLikelihood(),
        NegativeBinomialLikelihood(1.0),
        GammaLikelihood(),
    )
}
