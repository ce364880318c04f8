"""Regression about a level that wanders: the local level model, by Kalman's filter.

    z(t) = level(t) + x(t)·β + noise,      level(t) = level(t − 1) + change

The noise has the variance 1 − α and the change α², so the filter settles into exponential smoothing
by α, with errors of variance 1. Filtering each column as z is filtered turns the model into least
squares. One pass backwards then gives the t statistic of a lone value, and of a step, at every t
(de Jong and Penzer, 1998).
"""

from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from glassfit.core.arrays import Floats
from glassfit.numerics.jit import kernel

ALPHAS = np.array([0.03, 0.06, 0.1, 0.17, 0.27, 0.4, 0.55, 0.75, 0.95])
FEW_VALUES = 300  # up to which the tests allow for what the columns have taken up
WEAK = 1e-7  # a prior's precision, that only keeps columns apart which repeat each other


def solved(gram: Floats, precisions: Floats) -> tuple[Floats, Floats]:
    """Return β, and R such that RᵀR is its covariance. The last column of `gram` is z's."""
    system = gram[:-1, :-1].copy()
    system.flat[:: len(system) + 1] += precisions + WEAK * (1e-3 + 1e-3 * system.diagonal())
    root = dtrtri(dpotrf(system, lower=True)[0], lower=True)[0]
    return root.T @ (root @ gram[:-1, -1]), root


class LevelFit:
    """`A` holds the columns and then z, which is NaN in a gap. `extra` adds to a value's noise."""

    def __init__(self, A: Floats, extra: Floats, alpha: float, precisions: Floats) -> None:
        self.A, self.extra, self.alpha = A, extra, alpha
        self.white, self.weights, self.gains = _filtered(A, extra, alpha)
        self.gram = self.white.T @ self.white
        self.beta, self.root = solved(self.gram, precisions)
        self._mix = np.append(-self.beta, 1)
        self.errors = self.white @ self._mix  # of one step, in units of their deviation

    @cached_property
    def residuals(self) -> Floats:
        return np.asarray(self.A @ self._mix)

    @cached_property
    def _sizes(self) -> tuple[Floats, float]:
        """The errors of the values that count in full, and the share of freedom left to them."""
        sizes = np.sort(np.abs(self.errors[(self.weights > 0) & (self.extra == 0)]))
        return sizes, max(1 - len(self.beta) / max(len(sizes), 1), 0.2)

    @property
    def sd(self) -> float:
        sizes, free = self._sizes
        return float(np.sqrt(sizes @ sizes / (free * max(len(sizes), 1))))

    @property
    def robust_sd(self) -> float:
        """From the 60% quantile, which is 0.84 for a standard normal."""
        sizes, free = self._sizes
        return float(sizes[len(sizes) * 3 // 5] / 0.84 / np.sqrt(free)) if len(sizes) else 0.0

    @property
    def misfit(self) -> float:
        """The errors' negative log likelihood under Student's t with 4 degrees of freedom."""
        known = self.weights > 0
        sizes = np.abs(self.errors[known] / self.weights[known])
        scale = np.median(sizes) / 0.74 + 1e-9 * sizes.max()
        return float(len(sizes) * np.log(scale) + 2.5 * np.log1p((sizes / scale) ** 2 / 4).sum())

    def likeliest_alpha(self) -> float:
        return float(ALPHAS[_deviances(self.residuals, self.extra, ALPHAS).argmin()])

    def diagnosed(self) -> tuple[Floats, Floats, Floats]:
        """Return each value's surprise, the evidence of a step up to it, and the smoothed level.

        The first two are in units of the errors' deviation, and all are NaN in a gap.
        """
        errors = self.errors[:, None]
        if len(errors) <= FEW_VALUES:
            errors = np.column_stack([errors, self.white[:, :-1] @ self.root.T])
        surprises, steps, noise = _smoothed(
            errors, self.weights, self.gains, self.extra, self.alpha
        )
        return surprises, steps, self.residuals - noise


@kernel()
def _filtered(A: Floats, extra: Floats, alpha: float) -> tuple[Floats, Floats, Floats]:
    """Return each column's errors over their deviation, 1 over that deviation, and the gains."""
    n, width = A.shape
    white, weights, gains = np.zeros((n, width)), np.zeros(n), np.zeros(n)
    levels, doubt = np.zeros(width), np.inf
    for t in range(n):
        if not np.isnan(A[t, width - 1]):
            noise = 1 - alpha + extra[t]
            weight = weights[t] = 1 / np.sqrt(doubt + noise)
            gain = gains[t] = 1 - noise * weight * weight
            for j in range(width):
                error = A[t, j] - levels[j]
                white[t, j] = weight * error
                levels[j] += gain * error
            doubt = gain * noise
        doubt += alpha * alpha
    return white, weights, gains


@kernel()
def _deviances(z: Floats, extra: Floats, alphas: Floats) -> Floats:
    deviances = np.zeros(len(alphas))
    for a in range(len(alphas)):
        alpha, level, doubt = alphas[a], 0.0, np.inf
        squares, product, count = 1e-300, 1.0, 0
        for t in range(len(z)):
            if not np.isnan(z[t]):
                noise = 1 - alpha + extra[t]
                precision, error = 1 / (doubt + noise), z[t] - level
                if precision > 0:
                    squares += precision * error * error
                    product *= precision
                    count += 1
                if not 1e-100 < product < 1e100:
                    deviances[a] -= np.log(product)
                    product = 1.0
                level += (1 - noise * precision) * error
                doubt = (1 - noise * precision) * noise
            doubt += alpha * alpha
        deviances[a] += count * np.log(squares) - np.log(product)
    return deviances


@kernel()
def _smoothed(
    errors: Floats, weights: Floats, gains: Floats, extra: Floats, alpha: float
) -> tuple[Floats, Floats, Floats]:
    """Columns of `errors` after the first span the regression, and lessen the tests' variances."""
    n, width = errors.shape
    surprises, steps, noise = np.full(n, np.nan), np.full(n, np.nan), np.full(n, np.nan)
    later, information = np.zeros(width), 0.0
    for t in range(n - 1, -1, -1):
        if not gains[t]:
            continue
        lone = whole = weights[t] ** 2 + gains[t] ** 2 * information
        step = information = weights[t] ** 2 + (1 - gains[t]) ** 2 * information
        score = 0.0
        for j in range(width):
            own = weights[t] * errors[t, j] - gains[t] * later[j]
            later[j] += own
            if j:
                lone, step = lone - own * own, step - later[j] ** 2
            else:
                score = own
        noise[t] = (1 - alpha + extra[t]) * score
        # A value that counts for less is still measured against the usual noise.
        usual = max(1 / lone - extra[t], 1 - alpha)
        surprises[t] = score / lone / np.sqrt(usual) if lone > 1e-4 * whole else 0.0
        steps[t] = later[0] / np.sqrt(step) if step > 1e-4 * information else 0.0
    return surprises, steps, noise
