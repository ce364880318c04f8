"""How sure a fit is: the covariance of its coefficients, Wald's tests, and each row's influence.

In whitened coordinates the bread of the sandwich is the identity, so a covariance is F·M·Fᵀ. M is
φ·I for classic errors, and otherwise a sum of squared scores, scaled as R's sandwich scales it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from glassfit.linear.least_squares.inference import LEAST_SLACK
from glassfit.linear.least_squares.inverse import row_norms
from glassfit.numerics.arrays import Floats, Ints
from glassfit.regression.estimation.irls import Fit, Observations, derivatives_at
from glassfit.regression.estimation.predictors import Whitened
from glassfit.stats.likelihoods import GaussianLikelihood


@dataclass(frozen=True, eq=False)
class Influence:
    """A row's figures are those of one of the observations that it stands for."""

    data: Observations
    fit: Fit

    @cached_property
    def information(self) -> Floats:
        return derivatives_at(self.fit.family, self.data.y, self.fit.eta).expected

    @cached_property
    def whitened(self) -> Whitened:
        predictors, w = self.data.predictors, self.data.w * self.information
        return predictors.whitened(predictors.problem(np.zeros(len(w)), w), w)

    @cached_property
    def leverage(self) -> Floats:
        lengths = np.einsum("ij,ij->i", self.whitened.Z, self.whitened.Z)
        return np.asarray((self.data.weights * self.information * lengths).clip(max=1))

    @cached_property
    def slack(self) -> Floats:
        """1 − leverage; NaN for a row that has a coefficient to itself."""
        return np.where(self.leverage < 1 - LEAST_SLACK, 1 - self.leverage, np.nan)

    @cached_property
    def pearson(self) -> Floats:
        return np.asarray(self.fit.score * np.sqrt(self.data.weights / self.information))

    @cached_property
    def pearson_dispersion(self) -> float:
        return float(self.data.counts @ self.pearson**2 / self.data.df)

    @property
    def dispersion(self) -> float:
        return self.pearson_dispersion if self.fit.family.dispersed else 1.0

    @cached_property
    def standardized(self) -> Floats:
        with np.errstate(invalid="ignore"):  # an exact fit
            return np.asarray(self.pearson / np.sqrt(self.dispersion * self.slack))

    @cached_property
    def cooks_distance(self) -> Floats:
        return self.standardized**2 * self.leverage / self.slack / self.data.predictors.parameters

    @property
    def left_out(self) -> Floats:
        """Each row's η under the fit to the others: exact if Gaussian, or else by one step."""
        pull = self.fit.score / self.information * self.leverage / self.slack
        return np.asarray(self.fit.eta - np.nan_to_num(pull))

    def theta_without(self, row: int) -> Floats:
        """Likewise for the coefficients."""
        (Z, F), pull = self.whitened, self.data.weights[row] * self.fit.score[row] / self.slack[row]
        return np.asarray(self.fit.theta - F @ Z[row] * pull)


@dataclass(frozen=True, eq=False)
class Covariance:
    """root·rootᵀ."""

    root: Floats
    df: float  # of the t distribution; infinite for z

    def stderr(self, gradients: Floats | None = None) -> Floats:
        """Of the coefficients, or by the delta method of what has these gradients."""
        return row_norms(self.root if gradients is None else gradients @ self.root)

    def wald(self, theta: Floats, places: Ints) -> tuple[float, float]:
        """F, or χ² if `df` is infinite, and its p-value. NaN if the covariance is singular."""
        k, errors = len(places), self.stderr()[places]
        if not (errors > 0).all():
            return np.nan, np.nan
        vectors, values, _ = np.linalg.svd(self.root[places] / errors[:, None], full_matrices=False)
        if len(values) < k or values[-1] < 1e-12 * values[0]:
            return np.nan, np.nan
        chi2 = float(np.sum((vectors.T @ (theta[places] / errors) / values) ** 2))
        if np.isinf(self.df):
            return chi2, float(special.chdtrc(k, chi2))
        return chi2 / k, float(special.fdtrc(k, self.df, chi2 / k))


def classic(influence: Influence) -> Covariance:
    df = influence.data.df if influence.fit.family.dispersed else np.inf
    return Covariance(influence.whitened.F * np.sqrt(influence.dispersion), df)


def robust(influence: Influence, kind: str) -> Covariance:
    """`vcovHC`, for "hc1" or "hc3"."""
    data = influence.data
    inflation = 1 / influence.slack if kind == "hc3" else np.sqrt(data.n / data.df)
    sizes = np.sqrt(data.counts) * data.weights * influence.fit.score * inflation
    return _sandwich(influence, influence.whitened.Z * sizes[:, None], data.df)


def clustered(influence: Influence, clusters: Ints, hc1: bool) -> Covariance:
    """`vcovCL`, whose default is HC1 for a linear model and HC0 for the others."""
    data, groups = influence.data, int(clusters.max()) + 1
    sizes = data.w * influence.fit.score
    sums = np.column_stack([np.bincount(clusters, z * sizes) for z in influence.whitened.Z.T])
    inflation = groups / (groups - 1)
    if hc1 or isinstance(influence.fit.family, GaussianLikelihood):
        inflation *= (data.n - 1) / data.df
    return _sandwich(influence, sums * np.sqrt(inflation), groups - 1)


def _sandwich(influence: Influence, scores: Floats, df: int) -> Covariance:
    """As in lmtest's `coeftest`, only a linear model's tests use t."""
    root = influence.whitened.F @ np.transpose(np.linalg.qr(scores, mode="r"))
    return Covariance(root, df if isinstance(influence.fit.family, GaussianLikelihood) else np.inf)
