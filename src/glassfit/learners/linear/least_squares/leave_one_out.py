"""Every row's residual under the ridge fit to the others, for every penalty, without refitting.

Leaving a row out divides its residual by 1 − h, where h is its leverage. Let W·Wᵀ invert XᵀX + α₀I
for the least penalty α₀, and W = B·Vᵀ where B has orthogonal columns of lengths s. Then

    (XᵀX + αI)⁻¹ = B·(1 + (α − α₀)·s²)⁻¹·Bᵀ,

so one pass over X·B gives every row's residual and leverage under every α. A weight above 1 counts
copies of its row, of which one is left out.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.learners.linear.least_squares.scatter import Scatter
from glassfit.learners.linear.least_squares.solver import Problem
from glassfit.numerics.blocks import Block
from glassfit.numerics.threads import blas_threads_for
from glassfit.stats.influence import LEAST_SLACK

BLOCK_ROWS = 1024

Residuals = Callable[[Block], Floats]


def leave_one_out_errors(least: Problem, alphas: Floats) -> Floats:
    """Targets × penalties: the mean of w·r², over the rows and their copies."""
    sums = partial(_squares, _residuals_of(least, alphas))
    totals, count = least.rows.reduce(sums, block_rows=BLOCK_ROWS)
    return totals / count


def leave_one_out_residuals(least: Problem, alphas: Floats) -> Floats:
    """Rows × targets × penalties. One that is lost in rounding is infinite."""
    residuals = _residuals_of(least, alphas)
    parts = least.rows.reduce(lambda block: [residuals(block)], block_rows=BLOCK_ROWS)
    return np.concatenate(parts, axis=1).transpose(1, 0, 2)


def _residuals_of(least: Problem, alphas: Floats) -> Residuals:
    scatter, root = least.scatter, least.inverse.root
    with blas_threads_for(len(root)):
        _, lengths, turn = np.linalg.svd(root, full_matrices=False)
    basis, gains = root @ turn.T, 1 / (1 + np.outer(lengths**2, alphas - least.alpha))
    slopes = (scatter.cross.T @ basis)[:, :, None] * gains
    return partial(_left_out, scatter, basis, slopes, gains)


def _squares(residuals: Residuals, block: Block) -> tuple[Floats, float]:
    w = block.weights
    return w @ residuals(block) ** 2, float(np.maximum(w, w > 0).sum())


def _left_out(
    scatter: Scatter, basis: Floats, slopes: Floats, gains: Floats, block: Block
) -> Floats:
    """`slopes` is targets × basis × penalties, and the result targets × rows × penalties."""
    w = np.minimum(block.weights, 1)
    x_mean, y_mean = np.split(scatter.mean, [scatter.n_features])
    Z, targets = (block.X - x_mean) @ basis, block.y.reshape(len(w), -1) - y_mean
    residuals: Floats = Z @ slopes
    slack = (Z**2 * -w[:, None]) @ gains
    slack += 1 - w[:, None] * (scatter.centred / scatter.weight)
    np.subtract(targets.T[:, :, None], residuals, out=residuals)
    if (lost := ~(slack > LEAST_SLACK)).any():
        residuals[:, lost], slack[lost] = np.inf, 1
    residuals /= slack
    return residuals
