"""The covariance of a fit's coefficients, classic or by the sandwich, and Wald's tests.

Let F·Fᵀ invert the information. In the coordinates that F whitens, the bread of the sandwich is the
identity, so a covariance is F·M·Fᵀ. The meat M is φ·I for classic errors, and otherwise a sum of
squared scores, scaled as R's sandwich package scales it.

A sandwich learns from residuals, and a row or a cluster that determines a coefficient by itself
has none in that direction. What depends on such a direction gets no error, and so no test.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import special
from scipy.linalg import solve_triangular

from glassfit.core.arrays import Floats, Mask, row_norms
from glassfit.stats.influence import Hat

UNMEASURED_SHARE = 1e-8  # of an estimate's variance. Rounding leaves less, and so does nothing else
SINGULAR = 1e-13  # the ratio of eigenvalues below which a covariance has no inverse


class WaldTest(NamedTuple):
    statistic: float  # F, or χ² where `df` is infinite
    df: float  # of the denominator
    p_value: float


NO_TEST = WaldTest(np.nan, np.nan, np.nan)


class Meat(NamedTuple):
    """Blocks of rows add up field by field, so `Rows.reduce` can sum it."""

    squares: Floats
    unmeasured: list[Floats]  # the whitened directions that one row determines

    @classmethod
    def of(cls, hat: Hat, score: Floats, counts: Floats | None, left_out: bool) -> Self:
        """Return HC0's, or with `left_out` HC3's. A row stands for `counts` identical ones."""
        gradients = hat.gradients(hat.left_out(score) if left_out else score)
        gradients[hat.alone] = 0
        if counts is not None:
            gradients *= np.sqrt(counts)[:, None]
        directions = hat.whitened[hat.alone].reshape(-1, gradients.shape[1])
        return cls(
            np.dot(gradients.T, gradients), list(directions / row_norms(directions)[:, None])
        )


@dataclass(frozen=True, eq=False)
class Covariance:
    """It is root·rootᵀ. Each row of `gradients` is that of one estimate by the coefficients."""

    factor: Floats  # F
    root: Floats
    df: float  # of the t distribution; infinite for z
    unmeasured: Floats  # orthonormal whitened directions, as rows, in which there is no residual

    @classmethod
    def classic(cls, factor: Floats, dispersion: float, df: float) -> Self:
        return cls(factor, factor * np.sqrt(dispersion), df, np.empty((0, factor.shape[1])))

    @classmethod
    def sandwich(cls, factor: Floats, meat: Meat, df: float) -> Self:
        squares, unmeasured = meat
        values, vectors = np.linalg.eigh(squares)
        root = factor @ (vectors * np.sqrt(values.clip(0)))
        return cls(factor, root, df, np.reshape(unmeasured, (-1, factor.shape[1])))

    def measures(self, gradients: Floats | None = None) -> Mask:
        """Return whether the residuals can tell the error of each coefficient, or each estimate."""
        whitened = self.factor if gradients is None else gradients @ self.factor
        lost = row_norms(whitened @ self.unmeasured.T)
        return np.asarray(~(lost > np.sqrt(UNMEASURED_SHARE) * row_norms(whitened)))

    def stderr(self, gradients: Floats | None = None) -> Floats:
        """Return the coefficients' errors, or by the delta method those of other estimates."""
        return row_norms(self.root if gradients is None else gradients @ self.root)

    def measured_stderr(self) -> Floats:
        """Return the coefficients' errors, with NaN for those that the residuals cannot tell."""
        return np.where(self.measures(), self.stderr(), np.nan)

    def df_of(self, gradients: Floats) -> float:
        """Return the degrees of freedom with which these estimates' covariance is known."""
        return self.df

    def wald(self, theta: Floats, gradients: Floats) -> WaldTest:
        """Test that gradients·θ is 0 throughout."""
        return self._test(self._chi_square(theta, gradients), len(gradients))

    def wald_of(self, theta: Floats, tested: Mask) -> WaldTest:
        """Test that these coefficients are all 0."""
        if not self.measures()[tested].all():
            return NO_TEST
        return self.wald(theta, 1.0 * (np.flatnonzero(tested)[:, None] == np.arange(len(tested))))

    def wald_beyond(self, theta: Floats, tested: Mask, allowed: Floats) -> WaldTest:
        """Test that these coefficients are some multiple of those that are `allowed`."""
        contrasts = 1.0 * (np.flatnonzero(tested)[:, None] == np.arange(len(tested)))
        shares = allowed[tested]
        pivot = int(np.abs(shares).argmax())
        contrasts -= np.outer(shares / shares[pivot], contrasts[pivot])
        return self.wald(theta, np.delete(contrasts, pivot, 0))

    def _test(self, statistic: float, k: int) -> WaldTest:
        if np.isnan(statistic):
            return NO_TEST
        if np.isinf(self.df):
            return WaldTest(statistic, self.df, float(special.chdtrc(k, statistic)))
        return WaldTest(statistic / k, self.df, float(special.fdtrc(k, self.df, statistic / k)))

    def _chi_square(self, theta: Floats, gradients: Floats) -> float:
        """Return NaN if these estimates' covariance is not measured, or is singular."""
        if not self.measures(gradients).all():
            return np.nan
        # First make the estimates independent under classic errors, so that units don't matter.
        lower = np.transpose(np.linalg.qr((gradients @ self.factor).T, mode="r"))
        both = solve_triangular(lower, gradients @ np.column_stack([theta, self.root]), lower=True)
        values, vectors = np.linalg.eigh(both[:, 1:] @ both[:, 1:].T)
        if not values[0] > SINGULAR * values[-1]:
            return np.nan
        return float(np.sum((both[:, 0] @ vectors) ** 2 / values))
