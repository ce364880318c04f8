"""How sure a fit is: each row's influence on it, and the covariance of its coefficients."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from glassfit.core.arrays import Floats, Ints
from glassfit.stats.clusters import ClusteredRows
from glassfit.stats.covariance import Covariance, Meat
from glassfit.stats.influence import Hat
from glassfit.stats.likelihoods import GaussianLikelihood
from glassfit.workflows.regress.estimation.irls import GlmFit, Observations, derivatives_at
from glassfit.workflows.regress.estimation.predictors import Whitened

ROUNDING = 1e-8  # a combination of columns that is this close to 1 in every row is the constant


@dataclass(frozen=True, eq=False)
class RowInfluence:
    """A row's figures are those of one of the observations that it stands for."""

    data: Observations
    fit: GlmFit

    @cached_property
    def information(self) -> Floats:
        if self.is_linear:
            return np.ones(len(self.data.y))
        return derivatives_at(self.fit.family, self.data.y, self.fit.eta).expected

    @cached_property
    def whitened(self) -> Whitened:
        predictors, w = self.data.predictors, self.data.w * self.information
        return predictors.whitened(predictors.problem(np.zeros(len(w)), w), w)

    @cached_property
    def hat(self) -> Hat:
        return Hat.of(self.whitened.Z, self.data.weights * self.information)

    @property
    def leverage(self) -> Floats:
        return self.hat.leverage

    @cached_property
    def weighted_score(self) -> Floats:
        return self.data.weights * self.fit.score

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
        squares = self.pearson * self.hat.left_out(self.pearson)
        with np.errstate(invalid="ignore"):  # an exact fit
            return np.asarray(np.sign(self.pearson) * np.sqrt(squares / self.dispersion))

    @cached_property
    def cooks_distance(self) -> Floats:
        parameters = self.data.parameters
        return self.hat.cooks_distance(self.weighted_score, parameters, self.dispersion)

    @property
    def left_out(self) -> Floats:
        """Each row's η under the fit to the others: exact if Gaussian, or else by one step."""
        pull = self.hat.left_out(self.fit.score / self.information) * self.leverage
        return np.asarray(self.fit.eta - np.nan_to_num(pull))

    def theta_without(self, row: int) -> Floats:
        """Return the coefficients as they would be without this row."""
        (Z, F), pull = self.whitened, self.hat.left_out(self.weighted_score)[row]
        return np.asarray(self.fit.theta - F @ Z[row] * pull)

    @property
    def is_linear(self) -> bool:
        return isinstance(self.fit.family, GaussianLikelihood)

    @property
    def constant(self) -> Floats | None:
        """Without an intercept: the coefficients that give 1 in every row, if there are any."""
        Z, F = self.whitened
        whitened = (self.data.w * self.information) @ Z
        if np.abs(Z @ whitened - 1).max() > ROUNDING:
            return None
        sizes = np.append(0, np.abs(self.data.predictors.X.hi).max(axis=0))
        return np.where(np.abs(F @ whitened) * sizes > ROUNDING, F @ whitened, 0)

    def column_sums(self, values: Floats) -> Floats:
        """Return Σ value·(1, x) over the rows."""
        return np.append(values.sum(), values @ self.data.predictors.X.hi)

    def whitened_sums(self, values: Floats, classes: Ints) -> Floats:
        """Return Σ value·z over the rows of each class."""
        spread = sparse.csr_array((values, (classes, np.arange(len(classes)))))
        return np.asarray(spread @ self.whitened.Z)

    def explained(self, target: Floats) -> tuple[float, int]:
        """Return the sum of squares that the terms explain of a centred target, and their rank."""
        Z, counts = self.whitened.Z, self.data.counts
        root = np.sqrt(counts)
        terms = root[:, None] * (Z - counts @ Z / counts.sum())
        slopes, _, rank, _ = np.linalg.lstsq(terms, root * target, rcond=1e-9)
        return float(np.sum((terms @ slopes) ** 2)), int(rank)

    @property
    def classic_df(self) -> float:
        return self.data.df if self.fit.family.dispersed else np.inf

    @property
    def robust_df(self) -> float:
        """As in `coeftest`, only a linear model's tests use t."""
        return self.data.df if self.is_linear else np.inf

    def classic(self) -> Covariance:
        return Covariance.classic(self.whitened.F, self.dispersion, self.classic_df)

    def robust(self, kind: str) -> Covariance:
        """Return `vcovHC`'s "hc1" or "hc3"."""
        data = self.data
        counts = data.counts * (1 if kind == "hc3" else data.n / data.df)
        meat = Meat.of(self.hat, self.weighted_score, counts, left_out=kind == "hc3")
        return Covariance.sandwich(self.whitened.F, meat, self.robust_df)

    def unseen_variance(self, gradient: Floats, codes: Ints) -> float:
        """Return the part of an estimate's variance under shocks to clusters that is not in F."""
        return 0.0

    def conventional(self, codes: Ints, gain: float, df: float) -> Covariance:
        """Return the clustered sandwich, whose scores are multiplied by this gain."""
        Z, F = self.whitened
        return self.clustered_rows(Z, codes).conventional(F, gain, df)

    def clustered_rows(self, Z: Floats, codes: Ints) -> ClusteredRows:
        data = self.data
        roots = np.sqrt(data.w * self.information)
        residuals, shocks = self.pearson * np.sqrt(data.counts), roots / np.linalg.norm(roots)
        return ClusteredRows(Z * roots[:, None], residuals, shocks * np.sqrt(data.n), codes)
