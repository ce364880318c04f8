"""Least squares read as a model with Gaussian noise: standard errors, intervals and influence.

A row of weight w has noise of variance σ²/w, and a row of weight 0 does not count.
"""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from glassfit.linear.least_squares.scatter import Scatter
from glassfit.linear.summary import critical_value
from glassfit.numerics.arrays import Floats
from glassfit.numerics.blocks import Block, Rows
from glassfit.stats.likelihoods import least_squares_statistics
from glassfit.storage import stored

LEAST_SLACK = 1e-10  # of 1 − h. Below it, a row's error is a ratio of two rounding errors


@stored("least-squares-noise")
@dataclass(frozen=True, eq=False)
class Noise:
    """What a fit leaves unexplained, and how much that shakes the fit. Sums are per target."""

    origin: Floats
    offset: Floats  # the mean row is origin + offset
    root: Floats  # the slopes' covariance is σ²·root·rootᵀ
    at_mean: float  # the variance of the prediction for the mean row, over σ²; 0 if no intercept
    rss: Floats
    tss: Floats
    count: int
    parameters: float  # the trace of the hat matrix: the rank, or less under a penalty
    log_weight: float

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
        """Of the interval for a new row of weight 1: rows × targets."""
        variance = 1 + (self.whitened(X) ** 2).sum(axis=1)
        return critical_value(level, self.df) * np.outer(np.sqrt(variance), self.sigma)

    def statistics(self, target: int, penalised: bool = False) -> dict[str, float]:
        sums = self.rss[target], self.tss[target]
        figures = least_squares_statistics(
            *sums, self.count, self.parameters, self.log_weight, centred=self.at_mean > 0
        )
        if penalised:
            figures = {name: figures[name] for name in ("sigma", "r2")}
        return {"rows": self.count, "df_residual": float(self.count - self.parameters)} | figures


@dataclass(frozen=True, eq=False)
class Influence:
    """One entry per training row. A row of leverage 1 cannot be left out, and gets NaN."""

    leverage: Floats  # how far its own target pulls its prediction, from 0 to 1
    cooks_distance: Floats  # how far all predictions move when it is left out
    loo_residuals: Floats  # its residual under the fit to the other rows


def _left_out(hat: Noise, block: Block) -> tuple[Floats, Floats, Floats, Floats]:
    """For a block of terms and residuals: weights, whitened rows, leverage, and r/(1 − h)."""
    w = block.weights
    whitened = hat.whitened(block.X)
    leverage = (w * (whitened**2).sum(axis=1)).clip(max=1)
    rest = np.where(leverage < 1 - LEAST_SLACK, 1 - leverage, np.nan)
    return w, whitened, leverage, block.y / rest[:, None]


@np.errstate(divide="ignore", invalid="ignore")  # an exact fit
def _block_influence(hat: Noise, noise: Noise, block: Block) -> list[tuple[Floats, ...]]:
    w, _, leverage, left_out = _left_out(hat, block)
    cooks = (w * leverage)[:, None] * (left_out / noise.sigma) ** 2 / noise.parameters
    return [(leverage, cooks, left_out)]


def influence(residuals: Rows, hat: Noise, noise: Noise) -> list[Floats]:
    """`Influence`'s fields. `hat` holds the root of (XᵀX + αI)⁻¹ itself."""
    parts = residuals.reduce(partial(_block_influence, hat, noise))
    return [np.concatenate(field) for field in zip(*parts, strict=True)]


def _block_meat(noise: Noise, target: int, block: Block) -> Floats:
    w, whitened, _, left_out = _left_out(noise, block)
    scores = whitened * (w * left_out[:, target])[:, None]
    return np.asarray(np.dot(scores.T, scores))


def hc3_errors(residuals: Rows, noise: Noise, factor: Floats, target: int) -> Floats:
    """The sandwich F·M·Fᵀ, with M from leave-one-out residuals: valid for unequal variances."""
    meat = residuals.reduce(partial(_block_meat, noise, target))
    errors: Floats = np.sqrt(((factor @ meat) * factor).sum(axis=1))
    return errors
