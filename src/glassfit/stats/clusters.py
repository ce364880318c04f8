"""Errors that allow dependence within clusters, with tests that hold their level.

The conventional sandwich is too small where a few clusters decide an estimate, and far less certain
than G − 1 degrees of freedom claim. That happens with few clusters, few treated ones, or unequal
sizes. How often its test would reject a true hypothesis follows from the design, for independent
rows and for clusters that have shocks of their own. It is kept where neither is too often.

Bell and McCaffrey's CR2 is unbiased for independent rows. Its tests have Satterthwaite's degrees of
freedom, or for several estimates those of Pustejovsky and Tipton's (2018) approximate Hotelling
test. Under shocks a large cluster hides more of its error than those allow for, so they are then
lowered until the test holds its level.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special
from scipy.optimize import brentq

from glassfit.core.arrays import Floats, Ints
from glassfit.numerics.threads import check_interrupt
from glassfit.stats.cluster_scores import ClusterDirections
from glassfit.stats.covariance import NO_TEST, Covariance, Meat, WaldTest

LEVEL = 0.05
LARGEST_SIZE = 0.07  # how often a conventional 5% test may reject a true hypothesis, and be kept
SLIGHT_LEVERAGE = 0.02  # with no cluster's above this, the fit hides no cluster's error
SHOCK = 1.0  # a cluster's variance over a row's own: an intraclass correlation of one half
FEWEST_DF = 0.25  # t's critical value is then over 40,000, which no estimate reaches


@dataclass(frozen=True, eq=False)
class BiasReduced(Covariance):
    """CR2, with which each test has degrees of freedom of its own. `df` is the most there are."""

    directions: ClusterDirections

    @classmethod
    def of(cls, factor: Floats, directions: ClusterDirections) -> Self:
        meat = directions.meat(directions.unbiased_gains)
        plain = Covariance.sandwich(factor, meat, len(directions.starts) - 1)
        return cls(factor, plain.root, plain.df, plain.unmeasured, directions)

    def df_of(self, gradients: Floats, unseen: float = 0) -> float:
        """Return those of t, or of F's denominator.

        `unseen` is what coordinates that the factor lacks add to one estimate's variance, under
        shocks. They must have no residuals, as is so for the means of groups within clusters.
        """
        whitened, directions = gradients @ self.factor, self.directions
        gains, shaken = directions.unbiased_gains, directions.most_shaken(whitened)
        df = directions.moments(whitened, gains)[1] - len(gradients) + 1
        most = directions.moments(shaken[None], gains)[1] if len(gradients) > 1 else df
        multiple = unseen / np.sum(whitened**2) if unseen else 0
        return df * self._share_under_shocks(shaken, most, multiple)

    def _share_under_shocks(self, whitened: Floats, most: float, unseen: float) -> float:
        """Return the share of Satterthwaite's `most` degrees of freedom that an estimate keeps."""
        gains = self.directions.unbiased_gains
        null = self.directions.null_distribution(whitened, gains, SHOCK, unseen)

        def excess(df: float) -> float:
            return null.beyond(special.stdtrit(df, 1 - LEVEL / 2)) - LEVEL

        if excess(most) <= 1e-9:
            return 1.0
        held = FEWEST_DF if excess(FEWEST_DF) > 0 else brentq(excess, FEWEST_DF, most, rtol=1e-9)
        return float(held / most)

    def wald(self, theta: Floats, gradients: Floats) -> WaldTest:
        if np.isnan(statistic := self._chi_square(theta, gradients)):
            return NO_TEST
        return _hotelling(statistic, len(gradients), self.df_of(gradients))


@dataclass(frozen=True, eq=False)
class Conventional(Covariance):
    """The sandwich of R's `vcovCL`, which knows how far its own tests can be trusted."""

    directions: ClusterDirections
    gain: Floats  # by which each direction's score is multiplied

    @classmethod
    def of(cls, factor: Floats, directions: ClusterDirections, gain: Floats, df: float) -> Self:
        plain = Covariance.sandwich(factor, directions.meat(gain), df)
        return cls(factor, plain.root, df, plain.unmeasured, directions, gain)

    @cached_property
    def bias_reduced(self) -> BiasReduced:
        return BiasReduced.of(self.factor, self.directions)

    def liberal_coefficients(self) -> Iterator[tuple[int, float]]:
        """Yield the place and the size of each coefficient whose test rejects too often."""
        for j in np.flatnonzero(self.measures() & self.factor.any(axis=1)).tolist():
            check_interrupt()
            if (size := self._size(self.factor[j])) > LARGEST_SIZE:
                yield j, size

    def wald(self, theta: Floats, gradients: Floats) -> WaldTest:
        """A test of several coefficients needs more clusters than one of each, and may be CR2's."""
        several = len(gradients) > 1 and self.measures(gradients).all()
        if several and self._joint_size(gradients @ self.factor) > LARGEST_SIZE:
            return self.bias_reduced.wald(theta, gradients)
        return super().wald(theta, gradients)

    def _size(self, whitened: Floats) -> float:
        """Return how often the 5% test of an estimate that is truly 0 would reject, at worst."""
        critical = special.stdtrit(self.df, 1 - LEVEL / 2)
        nulls = (self.directions.null_distribution(whitened, self.gain, s) for s in (0, SHOCK))
        return max(null.beyond(critical) for null in nulls)

    def _joint_size(self, whitened: Floats) -> float:
        """Return about the same for several estimates, by Hotelling's distribution."""
        moments = self.directions.moments(whitened, self.gain)
        independent = _hotelling_size(len(whitened), self.df, *moments)
        return max(independent, self._size(self.directions.most_shaken(whitened)))


@dataclass(frozen=True, eq=False)
class EvenlySpread(Covariance):
    """`vcovCL`'s, where no cluster has more than a slight share in any one estimate.

    Their own effects absorb the clusters' shocks, so every single test holds. A test of many
    estimates may still lack clusters. Its moments then follow, to within that slight share, from
    two numbers for each cluster, and the clusters need not be decomposed.
    """

    gain: float
    largest: Floats  # each cluster's largest share in any one estimate
    leverages: Callable[[Floats], Floats]  # each cluster's, on these orthonormal directions

    def wald(self, theta: Floats, gradients: Floats) -> WaldTest:
        k, chi_square = len(gradients), self._chi_square(theta, gradients)
        usual = self._test(chi_square, k)
        if k == 1 or np.isnan(usual.statistic):
            return usual
        traces = self.leverages(np.linalg.qr((gradients @ self.factor).T)[0])
        squares = float(traces @ np.minimum(self.largest, traces))  # at least Σ tr(Γ_gg²)
        mean = self.gain**2 * (1 - squares / k)
        wishart = k * (k + 1) / (float(traces @ traces) + squares)
        if _hotelling_size(k, self.df, mean, wishart) <= LARGEST_SIZE:
            return usual
        return _hotelling(mean * chi_square, k, wishart - k + 1)


def _hotelling(chi_square: float, k: int, df: float) -> WaldTest:
    """Test k estimates by an unbiased covariance. `df` is that of F's denominator."""
    if not df > 0:
        return NO_TEST
    statistic = chi_square * df / (df + k - 1) / k
    return WaldTest(statistic, df, float(special.fdtrc(k, df, statistic)))


def _hotelling_size(k: int, claimed: float, mean: float, wishart: float) -> float:
    """Return how often a test that claims so many degrees of freedom rejects, by its moments."""
    if not (df := wishart - k + 1) > 0:
        return 1.0
    if np.isinf(claimed):
        critical = special.chdtri(k, LEVEL) / k
    else:
        critical = special.fdtri(k, claimed, 1 - LEVEL)
    return float(special.fdtrc(k, df, critical * mean * df / wishart))


@dataclass(frozen=True, eq=False)
class ClusteredRows:
    """A fit's rows, each multiplied by the root of its weight in the information."""

    design: Floats  # whitened
    residuals: Floats  # Pearson's
    shocks: Floats  # how far a shock to its cluster moves each row; 1 for an average observation
    clusters: Ints
    # The share of each cluster's error variance that columns outside the design leave.
    shown: Floats | float = 1.0

    def conventional(self, factor: Floats, gain: float, df: float) -> Covariance:
        """Return `vcovCL`'s covariance: as a `Conventional`, wherever a test could be in doubt."""
        design, clusters = self.design, self.clusters
        if np.bincount(clusters, np.vecdot(design, design)).max() > SLIGHT_LEVERAGE:
            shrinkage = np.broadcast_to(np.sqrt(self.shown), clusters.max() + 1)
            restored = self.residuals / shrinkage[clusters]
            directions = ClusterDirections.of(design, restored, self.shocks, clusters)
            return Conventional.of(factor, directions, gain * shrinkage[directions.clusters], df)
        scores = gain * np.array([np.bincount(clusters, z * self.residuals) for z in design.T])
        return Covariance.sandwich(factor, Meat(scores @ scores.T, []), df)


def holding_its_level(covariance: Covariance) -> Covariance:
    """Return a conventional covariance if each coefficient's test holds its level, or else CR2."""
    if isinstance(covariance, Conventional) and any(covariance.liberal_coefficients()):
        return covariance.bias_reduced
    return covariance
