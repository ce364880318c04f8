"""The rows that a model is fitted to, and how noisy they are.

The dispersion is the sandwich estimate in one number: φ = Σ (w·g)² / Σ w·h, with g and h each
row's gradient and curvature. It serves unequal weights, overdispersion and heavy tails alike, and
no target is clipped, so that what is estimated stays a mean.
"""

from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.stats.distributions import Distribution, Tweedie

LEAST_DISPERSION = 1e-10  # of a target that is scaled to a spread of 1
ORDINARY = 20  # times the median row's information, up to which a row is one row
LEAST_SPARE = 0.1  # of the rows, that count as left over to measure the noise by


@dataclass
class WorkingSample:
    X: Floats
    y: Floats  # rows × outputs
    w: Floats  # rows × 1
    offset: Floats
    distribution: Distribution
    dispersion: float = 1.0
    alike: Ints | None = None  # for weighted classes: a number that rows with equal columns share

    def __post_init__(self) -> None:
        self.assume(self.distribution)

    def assume(self, distribution: Distribution) -> None:
        """Set the distribution, and with it each row's weight in the likelihood.

        The offset is the log of an exposure. A total's variance is in proportion to that, whatever
        the power of the mean, just as if its rate were fitted with the exposure as its weight.
        """
        power = distribution.power if isinstance(distribution, Tweedie) else 1
        self.distribution, self.prior_weights = distribution, self.w
        if power != 1 and self.offset.any():
            self.prior_weights = self.w * np.exp((power - 1) * self.offset)

    def take(self, rows: Ints) -> "WorkingSample":
        some: dict[str, Any] = {name: vars(self)[name][rows] for name in ("X", "y", "w", "offset")}
        taken = replace(self, **some, alike=None if self.alike is None else self.alike[rows])
        taken.prior_weights = self.prior_weights[rows]
        return taken

    def beside(self, offset: Floats, X: Floats | None = None) -> "WorkingSample":
        """Return the same rows, weighted as they are, with more of their scores taken as known."""
        other = copy(self)
        other.offset, other.X = offset, self.X if X is None else X
        return other

    def loss_scale(self, eta: Floats) -> float:
        """Return the log probability that the whole loss stands for: 1% of it is a hundredth.

        The loss is the log loss, the RMSE or, where amounts may be 0, the deviance.
        """
        distribution = self.distribution
        if not distribution.dispersed:
            return self.misfit(eta)
        deviance = float(np.vdot(self.precision, distribution.deviance_at(self.y, eta)))
        return deviance / (2 if isinstance(distribution, Tweedie) and (self.y == 0).any() else 1)

    def curvature(self, eta: Floats) -> Floats:
        """Return the loss's curvature in each row. Of many classes, one direction is flat."""
        each = self.precision * self.distribution.curvature(self.distribution.mean(eta))
        return np.asarray(each.sum(axis=1) / max(eta.shape[1] - 1, 1))

    def sizes(self, mean: Floats) -> Floats:
        """Return how many ordinary rows each one is worth, as a fleet is worth many policies."""
        size = self.prior_weights[:, 0]
        if self.distribution.link_name == "log":
            size = size * self.distribution.curvature(mean)[:, 0]
        if size.max() <= ORDINARY * size.min():
            return np.ones(len(size))
        typical = max(float(np.median(size[size > 0])), 1e-300)
        return np.asarray(np.maximum(size / (ORDINARY * typical), 1))

    @property
    def precision(self) -> Floats:
        """What multiplies each row's loss."""
        return self.prior_weights / self.dispersion

    def misfit(self, eta: Floats) -> float:
        """Return minus the log likelihood of these scores, up to a constant."""
        return float(np.vdot(self.precision, self.distribution.loss(self.y, eta)))

    def weigh_noise(self, eta: Floats, edf: float) -> None:
        """Estimate the dispersion, given a fit that used so many degrees of freedom."""
        mean = self.distribution.mean(eta)
        gradient = self.distribution.gradient(self.y, mean)
        scores = self.prior_weights * gradient
        if self.distribution.dispersed:
            # A huge row is fitted all but exactly, so it says no more of the noise than another.
            say = 1 / self.sizes(mean)[:, None]
            curvature = np.vdot(say * self.prior_weights, self.distribution.curvature(mean))
            found = np.vdot(say * scores, scores) / curvature * _inflation(len(mean), edf)
            self.dispersion = max(float(found), LEAST_DISPERSION)
        elif self.alike is not None:
            # A weight may count independent cases, or only say that one case matters more. In a
            # tally, the scores of rows with equal columns offset each other; otherwise they don't.
            sums = np.array([np.bincount(self.alike, own) for own in scores.T])
            together = np.vdot(sums, sums) * _inflation(sums.shape[1], edf / len(sums))
            as_cases = max(np.vdot(scores, gradient), LEAST_DISPERSION)
            self.dispersion = max(
                float(np.minimum(together, np.vdot(scores, scores)) / as_cases), 1
            )


def _inflation(rows: int, edf: float) -> float:
    return rows / max(rows - edf, LEAST_SPARE * rows)
