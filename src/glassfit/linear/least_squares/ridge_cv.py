"""Ridge regression whose penalty has the least leave-one-out error, found without refitting.

Leaving a row out divides its residual by 1 − h, where h is its leverage. Let W·Wᵀ invert XᵀX + α₀I
for the least penalty α₀, and W = B·Vᵀ where B has orthogonal columns of lengths s. Then

    (XᵀX + αI)⁻¹ = B·(1 + (α − α₀)·s²)⁻¹·Bᵀ,

so one pass over X·B gives every row's residual and leverage under every α.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial

import numpy as np

from glassfit.diagnostics import GlassfitError, warn
from glassfit.linear.least_squares.base import LeastSquares
from glassfit.linear.least_squares.inference import LEAST_SLACK
from glassfit.linear.least_squares.scatter import Scatter
from glassfit.linear.least_squares.solver import Problem
from glassfit.numerics.arrays import Floats
from glassfit.numerics.blocks import Block, Rows
from glassfit.numerics.jit import kernel, readonly
from glassfit.numerics.threads import blas_threads_for
from glassfit.parameters import Allowed
from glassfit.storage import stored


@stored("ridge-cv")
@dataclass(eq=False, repr=False)
class RidgeCV(LeastSquares):
    """`Ridge` at the penalty with the least exact leave-one-out error.

    Parameters
    ----------
    alphas : the penalties to try, all above 0
    fit_intercept : bool, default True

    Attributes
    ----------
    alpha_, best_score_ : the penalty, which all targets share, and minus its mean squared error
    coef_, intercept_, stderr_, intercept_stderr_, certificate_ : as in `Ridge`

    Examples
    --------
    >>> RidgeCV([0.1, 10, 1000]).fit([[0], [1], [2], [3]], [1, 3, 4, 8]).alpha_
    0.1
    """

    alphas: Sequence[float] | Floats = (0.1, 1.0, 10.0)
    _: KW_ONLY
    fit_intercept: bool = True

    def _alpha(self) -> float:
        return self.alpha_

    def _problem(self, rows: Rows) -> Problem:
        Allowed(_are_positive, "finite numbers above 0").check("alphas", self.alphas)
        alphas = np.ravel(self.alphas)
        least = Problem.of(rows, float(alphas.min()), centred=bool(self.fit_intercept))
        errors = leave_one_out_errors(least, alphas)
        if (unknown := ~np.isfinite(errors)).all():
            raise GlassfitError(
                "No penalty can be scored, as 1 sample or more is fitted exactly under each. "
                "Give larger alphas, or more rows."
            )
        if unknown.any():
            warn(
                f"Penalties up to {alphas[unknown].max():g} were passed over: they fit a row so "
                "exactly that its leave-one-out error is lost in rounding."
            )
        self.alpha_, self.best_score_ = float(alphas[errors.argmin()]), -float(errors.min())
        return least.under(self.alpha_)


def _are_positive(given: Sequence[float]) -> bool:
    alphas = np.ravel(given)
    numbers = alphas.dtype.kind in "iuf" and alphas.size > 0
    return bool(numbers and (np.isfinite(alphas) & (alphas > 0)).all())


def leave_one_out_errors(least: Problem, alphas: Floats) -> Floats:
    """For each α, the mean of w·r², where r is a row's residual under the fit to the others."""
    rows, scatter, root = least.rows, least.scatter, least.inverse.root
    with blas_threads_for(len(root)):
        _, lengths, turn = np.linalg.svd(root, full_matrices=False)
    basis, gains = root @ turn.T, 1 / (1 + np.outer(lengths**2, alphas - least.alpha))
    slopes = (scatter.cross.T @ basis)[:, :, None] * gains
    totals = rows.reduce(partial(_left_out, scatter, basis, slopes, gains), block_rows=1024)
    return totals / (rows.n_rows * len(slopes))


def _left_out(
    scatter: Scatter, basis: Floats, slopes: Floats, gains: Floats, block: Block
) -> Floats:
    """`slopes` is targets × basis × penalties."""
    w = readonly(block.weights)
    x_mean, y_mean = np.split(scatter.mean, [scatter.n_features])
    Z, targets = (block.X - x_mean) @ basis, block.y.reshape(len(w), -1) - y_mean
    reach, errors = Z**2 @ gains, np.zeros(gains.shape[1])
    for y, own in zip(targets.T, slopes, strict=True):
        _add_errors(readonly(y), w, Z @ own, reach, scatter.centred / scatter.weight, errors)
    return errors


@kernel()
def _add_errors(
    y: Floats, w: Floats, fitted: Floats, reach: Floats, intercept_reach: float, errors: Floats
) -> None:
    for i in range(len(y)):
        for k in range(len(errors)):
            slack = 1 - w[i] * (reach[i, k] + intercept_reach)
            error = w[i] * ((y[i] - fitted[i, k]) / slack) ** 2
            errors[k] += error if slack > LEAST_SLACK else np.inf
