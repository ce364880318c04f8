"""How much each row has to do with a fit: its leverage, and what leaving it out would change.

Everything is in whitened coordinates, in which the information of all the rows together is the
identity. A row has one score η, or with several classes k of them. With Z its k × p slice of the
whitened design and W its k × k information, its block of the hat matrix is H = W·Z·Zᵀ. Leaving the
row out enlarges its residuals by (I − H)⁻¹: exactly for least squares, or else by one Newton step.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from glassfit.core.arrays import Floats, Mask

LEAST_SLACK = 1e-10  # of 1 − leverage. Below it, a row's error is a ratio of two rounding errors


@dataclass(frozen=True, eq=False)
class Hat:
    """The diagonal blocks of a hat matrix, for all of a fit's rows or for some of them.

    Residuals and scores are rows × k, or flat where k is 1. A row's score is the derivative of its
    log-likelihood by η. It and the information include the row's precision weight.
    """

    whitened: Floats  # rows × k × p
    information: Floats  # rows × k × k

    @classmethod
    def of(cls, whitened: Floats, information: Floats) -> Self:
        """Return it for a model with one score a row."""
        return cls(whitened[:, None], information[:, None, None])

    @cached_property
    def _variance(self) -> Floats:
        """The covariance of each row's fitted η, at a dispersion of 1."""
        return np.asarray(np.einsum("ikp,ilp->ikl", self.whitened, self.whitened))

    @cached_property
    def _blocks(self) -> Floats:
        return np.asarray(np.einsum("ikl,ilm->ikm", self.information, self._variance))

    @cached_property
    def leverage(self) -> Floats:
        return np.asarray(np.einsum("ikk->i", self._blocks).clip(max=self.whitened.shape[1]))

    @cached_property
    def _enlargement(self) -> Floats:
        """(I − H)⁻¹, which is NaN where that has no inverse."""
        slack = np.eye(self.whitened.shape[1]) - self._blocks
        if slack.shape[1] == 1:  # LAPACK takes many times as long over single numbers
            return 1 / np.where(slack > LEAST_SLACK, slack, np.nan)
        invertible = np.linalg.det(slack) > LEAST_SLACK
        inverse = np.full_like(slack, np.nan)
        inverse[invertible] = np.linalg.inv(slack[invertible])
        return inverse

    @property
    def alone(self) -> Mask:
        """Which rows determine a coefficient by themselves, and so cannot be left out."""
        return np.isnan(self._enlargement[:, 0, 0])

    def left_out(self, residuals: Floats) -> Floats:
        """Return each row's residuals, or its scores, under the fit to the other rows."""
        enlarged = np.einsum("ikl,il->ik", self._enlargement, self._by_row(residuals))
        return np.asarray(enlarged.reshape(residuals.shape))

    @np.errstate(divide="ignore", invalid="ignore")  # an exact fit
    def cooks_distance(self, score: Floats, parameters: float, dispersion: float = 1) -> Floats:
        pull = self._by_row(self.left_out(score))
        moved = np.einsum("ik,ikl,il->i", pull, self._variance, pull)
        return np.asarray(moved / (parameters * dispersion))

    def gradients(self, score: Floats) -> Floats:
        """Return each row's score by the whitened coefficients: rows × p."""
        return np.asarray(np.einsum("ik,ikp->ip", self._by_row(score), self.whitened))

    def _by_row(self, values: Floats) -> Floats:
        return values.reshape(self.whitened.shape[:2])
