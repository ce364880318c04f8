"""Kernel density estimation: a kernel on every row, and their weighted mean as the density.

    p(x) = Σᵢ wᵢ Πⱼ N(xⱼ | rowᵢⱼ, hⱼ²)

mixture.py sums it, bandwidth.py chooses h, and denoising.py climbs it. kernels.py has the
other shapes and metrics.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import compress
from typing import Annotated, Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import Certificate, GlassfitError, quoted, warn
from glassfit.core.parameters import among, check_parameters, count
from glassfit.core.storage import stored
from glassfit.core.storage.marks import (
    REQUIRED,
    Dims,
    FeatureCount,
    FeatureNames,
    FiniteFloats,
    Ge,
    Gt,
    NonNegativeInt,
)
from glassfit.learners.unsupervised import bandwidth as rules
from glassfit.learners.unsupervised.denoising import climb
from glassfit.learners.unsupervised.kernels import EUCLIDEAN, GAUSSIAN, KERNELS, NORMS, Kernel
from glassfit.learners.unsupervised.mixture import Mixture
from glassfit.numerics.inputs import feature_names, query_rows, row_weights

RULES = ("loo", "scott", "silverman")


@stored("density-certificate")
@dataclass(frozen=True)
class DensityCertificate(Certificate):
    """After a leave-one-out search: the mean log density of the rows that were left out in turn."""

    log_likelihood: Annotated[float | None, REQUIRED] = None
    rows_scored: Annotated[NonNegativeInt, REQUIRED] = 0


@stored("kernel-density")
@dataclass(eq=False, repr=False, kw_only=True)
class KernelDensity(BaseEstimator):
    """A kernel density estimate, summed exactly.

    Parameters
    ----------
    bandwidth : "loo", "scott", "silverman", a number, or one number for each column
        The Gaussian's standard deviation, or another kernel's radius. A rule gives each column a
        multiple of its own spread; "loo" takes the multiple with the highest leave-one-out
        likelihood. Numbers are in the columns' units, and are taken as they are.
    kernel : "gaussian", "tophat", "epanechnikov", "exponential", "linear" or "cosine"
        A rule gives any kernel the variance that it would give the Gaussian.
    atol, rtol : float
        The error that scikit-learn's estimator may make. Exact sums meet any such bound.
    metric : "euclidean", "manhattan" or "chebyshev"
        The distance of which the kernel is a function. The density integrates to 1 under each.
    algorithm, leaf_size, breadth_first, metric_params
        Accepted from scikit-learn. No tree is built, and `metric_params` must be empty.

    Attributes
    ----------
    bandwidth_ : one number for each column
    rows_, weights_ : the rows of positive weight, and their weights scaled to add up to 1
    certificate_ : DensityCertificate

    Examples
    --------
    >>> np.exp(KernelDensity(bandwidth=1).fit([[0], [2]]).score_samples([[1]])).round(3)
    array([0.242])
    """

    bandwidth: Any = "loo"
    kernel: str = "gaussian"
    atol: float = 0
    rtol: float = 0
    algorithm: str = "auto"
    leaf_size: int = 40
    breadth_first: bool = True
    metric: str = "euclidean"
    metric_params: Any = None

    n_features_in_: FeatureCount = field(init=False)
    feature_names_in_: FeatureNames = field(init=False)
    rows_: Annotated[FiniteFloats, Dims("rows", "features")] = field(init=False)
    weights_: Annotated[FiniteFloats, Dims("rows"), Gt(0)] = field(init=False)
    bandwidth_: Annotated[Floats, Dims("features"), Ge(0)] = field(init=False)
    certificate_: DensityCertificate = field(init=False)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Keep the rows and settle the bandwidth. A weight of 2 counts a row twice."""
        kernel, metric = among(["gaussian", *KERNELS]), among(NORMS)
        check_parameters(self, kernel=kernel, metric=metric, metric_params=among([None, {}]))
        X = validate_data(self, X, dtype=np.float64)
        weights = row_weights(1.0 if sample_weight is None else sample_weight, len(X))
        assert weights is not None
        shares = weights / weights.sum()
        self.rows_, self.weights_ = np.ascontiguousarray(X[shares > 0]), shares[shares > 0]
        if isinstance(self.bandwidth, str):
            self.bandwidth_, self.certificate_ = self._by_rule(rules.effective_rows(weights))
        else:
            self.bandwidth_ = self._per_column(self.bandwidth, "bandwidth", zero_allowed=False)
            self.certificate_ = self._exact_sum("as given")
        if not self.certificate_.proved:
            warn(self.certificate_.claim)
        return self

    def score_samples(self, X: Any) -> Floats:
        """The natural logarithm of the density at each row."""
        points = self._points(X)
        if kernel := self._kernel():
            return kernel.log_density(points, self.rows_, self.weights_, self.bandwidth_)
        return self._mixture().log_density(points)

    def score(self, X: Any, y: Any = None) -> float:
        """The total log-likelihood of the rows."""
        return float(self.score_samples(X).sum())

    def sample(self, n_samples: int = 1, random_state: Any = None) -> Floats:
        """Draw rows from the density."""
        check_is_fitted(self)
        count(0).check("n_samples", n_samples)
        random = check_random_state(random_state)
        picks = random.choice(len(self.rows_), size=n_samples, p=self.weights_)
        if kernel := self._kernel():
            offsets = kernel.draw(random, n_samples, self.n_features_in_)
            return np.asarray(self.rows_[picks] + offsets * self.bandwidth_)
        drawn: Floats = random.normal(self.rows_[picks], self.bandwidth_)
        return drawn

    def denoise(self, X: Any, noise: Any) -> Floats:
        """The most probable clean rows (a local maximum), given that X has Gaussian noise.

        `noise` is its standard deviation, in the columns' units: one number, or one per column.
        """
        return deque(self._climb(X, noise), maxlen=1).pop()

    def denoise_steps(self, X: Any, noise: Any) -> Floats:
        """The climb, with shape (steps, rows, columns): first X, and last `denoise(X, noise)`."""
        return np.stack(list(self._climb(X, noise)))

    def _climb(self, X: Any, noise: Any) -> Iterator[Floats]:
        points = self._points(X)
        among(["gaussian"])._replace(wanted="'gaussian' to denoise").check("kernel", self.kernel)
        if self._kernel():
            raise GlassfitError(f"metric is {self.metric!r}, but must be 'euclidean' to denoise.")
        return climb(self._mixture(), points, self._per_column(noise, "noise", zero_allowed=True))

    def _points(self, X: Any) -> Floats:
        points: Floats = query_rows(self, X, accept_sparse=False, dtype=np.float64)
        return points

    def _is_consistent(self) -> bool:
        return bool(among(NORMS).holds(self.metric) and abs(self.weights_.sum() - 1) < 1e-6)

    def _kernel(self) -> Kernel | None:
        """None for the Euclidean Gaussian, which `Mixture` sums faster."""
        if self.kernel == "gaussian" and NORMS[self.metric] is EUCLIDEAN:
            return None
        return KERNELS.get(self.kernel, GAUSSIAN)._replace(norm=NORMS[self.metric])

    def _mixture(self) -> Mixture:
        return Mixture(self.rows_, self.weights_, self.bandwidth_)

    def _per_column(self, value: Any, name: str, *, zero_allowed: bool) -> Floats:
        refusal = GlassfitError(
            f"{name} is {value!r}. Give a {'non-negative' if zero_allowed else 'positive'} number, "
            f"or one for each of the {self.n_features_in_} columns."
        )
        try:
            values = np.broadcast_to(np.asarray(value, dtype=np.float64), self.n_features_in_)
        except (TypeError, ValueError) as error:
            raise refusal from error
        if not np.all(np.isfinite(values) & (values >= 0 if zero_allowed else values > 0)):
            raise refusal
        return values.copy()

    def _by_rule(self, n: float) -> tuple[Floats, DensityCertificate]:
        among(RULES).check("bandwidth", self.bandwidth)
        spread = rules.spreads(self.rows_, self.weights_, n)
        varies = spread > 0
        if self.bandwidth == "loo" and varies.any():
            search = rules.search_factor(self.rows_[:, varies], self.weights_, spread[varies])
            factor, certificate = search.factor, _searched(search)
        else:
            factor = rules.rule_factor(self.bandwidth, n, int(varies.sum()))
            certificate = self._exact_sum(f"by {self.bandwidth.title()}'s rule")
        if kernel := self._kernel():
            factor /= kernel.spread(len(spread))
            if certificate.proved:
                certificate = self._exact_sum(f"matched to a Gaussian's by {self.bandwidth!r}")
        if not varies.all():
            certificate = _without_spread(list(compress(feature_names(self), ~varies)))
        return np.where(varies, factor * spread, 1.0), certificate

    def _exact_sum(self, how: str) -> DensityCertificate:
        shapes = f"{self.kernel} kernels" if self._kernel() else "Gaussians"
        return DensityCertificate(
            True,
            f"The density is the exact weighted mean of {len(self.rows_):,} {shapes}, so it "
            f"integrates to 1; the bandwidth is {how}, and was not compared with others.",
        )


def _searched(search: rules.BandwidthSearch) -> DensityCertificate:
    claim = (
        f"The bandwidth has a higher leave-one-out likelihood, over {search.rows_scored:,} rows, "
        f"than one {rules.MARGIN:g} times wider or narrower."
        if search.is_peak
        else "The leave-one-out likelihood has no peak, as when rows come in near copies; "
        'pass bandwidth="scott" or a number.'
    )
    return DensityCertificate(search.is_peak, claim, search.log_likelihood, search.rows_scored)


def _without_spread(names: list[str]) -> DensityCertificate:
    return DensityCertificate(
        False,
        f"There is no spread in {quoted(names)} for the bandwidth to follow, so it is 1 there; "
        "drop constant columns, or give the bandwidth as a number.",
    )
