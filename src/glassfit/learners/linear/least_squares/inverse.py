"""The inverse of XᵀX + αI as W·Wᵀ, found in standardised units so that the user's don't matter."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from glassfit.core.arrays import Floats, Mask, row_norms
from glassfit.learners.linear.least_squares.scatter import MOST_COLUMNS, Scatter

EPSILON = float(np.finfo(np.float64).eps)
SUM_ERROR = 1e-13  # a generous bound on the relative error of a scatter and its decomposition
RANK_TOLERANCE = 1e-12  # a singular value below this share of the largest counts as zero
GRAM_RESOLUTION = 2e-7  # the same for a Gram matrix, which resolves only half the digits


@dataclass(frozen=True)
class Inverse:
    """Where columns are dependent, this is the pseudo-inverse, which gives the minimum norm."""

    root: Floats  # W: features × rank
    condition: float  # of the standardised columns, in the directions that were kept
    error: float  # a bound on the share of a solution's error that a refinement leaves
    undetermined: Mask  # for the intercept, then each feature
    rest: float = 0  # W's value in every direction that `root` leaves out: see `_wide`

    @classmethod
    def of(cls, scatter: Scatter, alpha: float, width: int | None = None) -> Self:
        """Return the inverse for the first `width` features, or for all."""
        width = scatter.n_features if width is None else width
        if alpha and len(scatter.matrix) < width:
            wide = cls._wide(scatter, alpha, width)
            if wide.error < 1e-2 or width > MOST_COLUMNS:
                return wide
        norms, sizes = scatter.norms[:width], scatter.sizes[:width]
        varies = norms > EPSILON * sizes
        columns = np.flatnonzero(varies | (alpha > 0))
        scale = np.hypot(norms[columns], np.sqrt(alpha))
        values, vectors = scatter.spectrum(columns, scale, alpha)

        # Celsius and kelvin differ by the rounding of their inputs, which an offset magnifies.
        rounding = EPSILON * np.linalg.norm(vectors.T * (sizes[columns] / scale), axis=1)
        tolerance = GRAM_RESOLUTION if scatter.squared else RANK_TOLERANCE
        kept = values > np.maximum(tolerance * values.max(initial=0), rounding * (alpha == 0))
        values, vectors = values[kept], vectors[:, kept]

        root = np.zeros((width, len(values)))
        root[columns] = vectors / values / scale[:, None]
        condition = float(values.max() / values.min()) if len(values) else 1.0
        undetermined = np.ones(1 + width, dtype=bool)
        undetermined[1 + columns] = (vectors**2).sum(axis=1) < 1 - 1e-12
        mean = scatter.mean[:width]
        lost = _outside(vectors, mean[columns] / scale * undetermined[1 + columns])
        undetermined[0] = lost or np.delete(mean, columns).any()
        return cls(root, condition, SUM_ERROR * condition ** (1 + scatter.squared), undetermined)

    @classmethod
    def _wide(cls, scatter: Scatter, alpha: float, width: int) -> Self:
        """With fewer rows than columns, only the penalty acts outside the span of the rows."""
        values, vectors = scatter.spectrum(np.arange(width), np.ones(width))
        values, rest = np.hypot(values, np.sqrt(alpha)), alpha**-0.5
        condition, undetermined = (
            float(max(values * rest, default=1)),
            np.zeros(1 + width, dtype=bool),
        )
        return cls(vectors / values, condition, SUM_ERROR * condition**2, undetermined, rest)

    @property
    def rank(self) -> int:
        return len(self.root if self.rest else self.root.T)

    def beyond(self, gradient: Floats) -> Floats:
        """The part of Wᵀ·gradient that `root` leaves out."""
        if not self.rest:
            return np.zeros_like(gradient)
        vectors: Floats = self.root / row_norms(self.root.T)
        return self.rest * (gradient - vectors @ (vectors.T @ gradient))


def factor(scatter: Scatter, root: Floats) -> Floats:
    """W with a first row and column for the intercept, which are zero if there is none."""
    whole = np.zeros(np.add(root.shape, 1))
    whole[0, 0] = scatter.centred / np.sqrt(scatter.weight)
    whole[0, 1:], whole[1:, 1:] = -scatter.mean[: len(root)] @ root, root
    return whole


def _outside(vectors: Floats, direction: Floats) -> bool:
    """Whether `direction` leaves the span of the orthonormal `vectors` by more than rounding."""
    rest = direction - vectors @ (vectors.T @ direction)
    return bool(np.linalg.norm(rest) > 1e-6 * np.linalg.norm(direction) + EPSILON)
