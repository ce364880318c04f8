"""Least squares read as a model with Gaussian noise: standard errors, intervals and influence.

A row of weight w has noise of variance σ²/w, and a row of weight 0 does not count.
"""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Self

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims, NonNegativeInt
from glassfit.learners.linear.least_squares.scatter import Scatter
from glassfit.learners.linear.least_squares.solver import Problem
from glassfit.learners.linear.summary import critical_value
from glassfit.numerics.blocks import Block, Rows
from glassfit.stats.covariance import Covariance, Meat
from glassfit.stats.influence import Hat
from glassfit.stats.likelihoods import least_squares_statistics

UNSPANNED_SHARE = 1e-9  # of a constant column's squares. Less than this is rounding


@stored("least-squares-noise")
@dataclass(frozen=True, eq=False)
class Noise:
    """What a fit leaves unexplained, and how much that shakes the fit. Sums are per target."""

    origin: Annotated[Floats, Dims("width")]
    offset: Annotated[Floats, Dims("width")]  # the mean row is origin + offset
    root: Annotated[Floats, Dims("width", "*")]  # the slopes' covariance is σ²·root·rootᵀ
    at_mean: float  # the variance of the prediction for the mean row, over σ²; 0 if no intercept
    rss: Annotated[Floats, Dims("targets")]
    tss: Annotated[Floats, Dims("targets")]
    count: NonNegativeInt
    parameters: float  # the trace of the hat matrix: the rank, or less under a penalty
    log_weight: float
    # `centred_tss`: where the columns span an intercept that is not fitted.
    centred_tss: Annotated[Floats | None, Dims("targets")] = None

    @classmethod
    def of(cls, scatter: Scatter, root: Floats, rss: Floats, alpha: float = 0) -> Self:
        """`root` is a square root of P = (XᵀX + αI)⁻¹, and the covariance is P·XᵀX·P."""
        width, parameters = len(root), float(root.shape[1])
        if alpha:
            retained, vectors = np.linalg.eigh(scatter.gram(root))
            root, parameters = root @ (vectors * np.sqrt(retained.clip(0))), float(retained.sum())
        return cls(
            origin=scatter.origin[:width],
            offset=scatter.offset[:width],
            root=root,
            at_mean=scatter.centred / scatter.weight,
            rss=rss,
            tss=scatter.norms[width:] ** 2,
            count=scatter.count,
            parameters=scatter.centred + parameters,
            log_weight=scatter.log_weight,
        )

    def came_from(self, scatter: Scatter) -> bool:
        """Whether these can be the rows that were fitted."""
        width = len(self.origin)
        if (scatter.count, len(scatter.norms)) != (self.count, width + len(self.tss)):
            return False
        moved = np.sqrt(scatter.weight) * (scatter.origin[:width] - self.origin)
        change = np.append(moved, scatter.norms[width:] - np.sqrt(self.tss))
        return bool((np.abs(change) <= 1e-9 * scatter.sizes).all())

    @property
    def df(self) -> float:
        """The residual degrees of freedom; NaN if the fit has used them all."""
        return self.count - self.parameters if self.count > self.parameters else np.nan

    @property
    def sigma(self) -> Floats:
        return np.sqrt(self.rss / self.df)

    def whitened(self, X: Floats) -> Floats:
        """Fᵀ·(1, x) for each row, whose squared norm is its prediction's variance over σ²."""
        head = np.full((len(X), 1), np.sqrt(self.at_mean))
        return np.hstack([head, (X - self.origin - self.offset) @ self.root])

    def half_width(self, X: Floats, level: float) -> Floats:
        """Return half the width of the interval for a new row of weight 1: rows × targets."""
        variance = 1 + (self.whitened(X) ** 2).sum(axis=1)
        return critical_value(level, self.df) * np.outer(np.sqrt(variance), self.sigma)

    def statistics(self, target: int, penalised: bool = False) -> dict[str, float]:
        tss = self.tss if self.centred_tss is None else self.centred_tss
        centred = self.at_mean > 0 or self.centred_tss is not None
        figures = least_squares_statistics(
            self.rss[target], tss[target], self.count, self.parameters, self.log_weight, centred
        )
        if penalised:
            figures = {name: figures[name] for name in ("sigma", "r2")}
        return {"rows": self.count, "df_residual": float(self.count - self.parameters)} | figures


def centred_tss(problem: Problem) -> Floats | None:
    """Return the targets' squares about their means, if the columns give a constant by themselves.

    So they do with a column of ones, or one for each level of a category. R² from 0 would then
    credit the model with the mean.
    """
    scatter, width = problem.scatter, problem.scatter.n_features
    if scatter.centred:
        return None
    spanned = np.sum((scatter.sums[:width] @ problem.inverse.root) ** 2) / scatter.weight
    if abs(1 - spanned) > UNSPANNED_SHARE:
        return None
    squares: Floats = problem.rows.reduce(partial(_squares, scatter.sums[width:] / scatter.weight))
    return squares


def _squares(mean: Floats, block: Block) -> Floats:
    return np.asarray(block.weights @ (block.y.reshape(len(block.X), -1) - mean) ** 2)


@dataclass(frozen=True, eq=False)
class Influence:
    """One entry per training row. A row of leverage 1 cannot be left out, and gets NaN."""

    leverage: Floats  # how far its own target pulls its prediction, from 0 to 1
    cooks_distance: Floats  # how far all predictions move when it is left out
    loo_residuals: Floats  # its residual under the fit to the other rows


def _block_influence(hat: Noise, noise: Noise, block: Block) -> list[tuple[Floats, ...]]:
    """Take a block of terms and residuals, which have a column for each target."""
    rows = Hat.of(hat.whitened(block.X), block.weights)
    cooks = [
        rows.cooks_distance(block.weights * residuals, noise.parameters, sigma**2)
        for residuals, sigma in zip(block.y.T, noise.sigma, strict=True)
    ]
    left_out = [rows.left_out(residuals) for residuals in block.y.T]
    return [(rows.leverage, np.column_stack(cooks), np.column_stack(left_out))]


def influence(residuals: Rows, hat: Noise, noise: Noise) -> list[Floats]:
    """`Influence`'s fields. `hat` holds the root of (XᵀX + αI)⁻¹ itself."""
    parts = residuals.reduce(partial(_block_influence, hat, noise))
    return [np.concatenate(field) for field in zip(*parts, strict=True)]


def _block_meat(noise: Noise, target: int, block: Block) -> Meat:
    rows = Hat.of(noise.whitened(block.X), block.weights)
    return Meat.of(rows, block.weights * block.y[:, target], None, left_out=True)


def hc3_errors(residuals: Rows, noise: Noise, factor: Floats, target: int) -> Floats:
    """Return the sandwich's errors from leave-one-out residuals, which allow unequal variances."""
    meat = residuals.reduce(partial(_block_meat, noise, target))
    return Covariance.sandwich(factor, meat, noise.df).measured_stderr()
