"""The covariance of many levels' coefficients, without a matrix of levels by levels.

In whitened coordinates an absorbed level's coefficient has one coordinate to itself, its group's
mean, and shares a few with all other coefficients. No row is in two groups, so for independent rows
the covariance is a diagonal plus a matrix of low rank.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy
from scipy.linalg import solve, solve_triangular

from glassfit.core.arrays import Floats, Mask
from glassfit.stats.covariance import SINGULAR, UNMEASURED_SHARE, Covariance, WaldTest

SLIGHT = 1e-6  # of the usual variance: a test does not divide by a level's own that is smaller
MOST_SLIGHT = 1000
MOST_DIRECT_WORK, MOST_STEPS = 1e9, 200  # levels × shared coordinates², past which a test iterates


@dataclass(frozen=True, eq=False)
class LevelCovariance(Covariance):
    """`factor`, `root` and `unmeasured` are over the shared coordinates."""

    own: Floats  # each coefficient's loading on its own coordinate, or 0 if it has none
    variances: Floats  # of those coordinates
    cross: Floats | None  # their covariances with the shared ones; None for classic errors
    shared: Floats  # the covariance of the shared ones
    lone: Mask  # the levels of one observation, whose own coordinate has no residual
    lost: Floats  # each coefficient's loading on each other direction that has none

    def stderr(self, gradients: Floats | None = None) -> Floats:
        return self._stderr if gradients is None else self._errors(gradients)

    @cached_property
    def _stderr(self) -> Floats:
        return self._errors(None)

    def _errors(self, gradients: Floats | None) -> Floats:
        squares = None if gradients is None else gradients**2
        total = super().stderr(gradients) ** 2 + _of(squares, self.own**2 * self.variances)
        if self.cross is not None:
            cross = _of(gradients, self.own[:, None] * self.cross)
            total += 2 * np.vecdot(cross, _of(gradients, self.factor))
        return np.asarray(np.sqrt(total.clip(0)))

    def measures(self, gradients: Floats | None = None) -> Mask:
        squares = None if gradients is None else gradients**2
        shared, lost = _of(gradients, self.factor), _of(gradients, self.lost)
        whole = np.vecdot(shared, shared) + _of(squares, self.own**2)
        missing = np.vecdot(lost, lost) + _of(squares, self.own**2 * self.lone)
        return np.asarray(~(missing > UNMEASURED_SHARE * whole))

    def wald_of(self, theta: Floats, tested: Mask) -> WaldTest:
        return self._test(self._joint_chi_square(theta, tested), int(tested.sum()))

    def wald_beyond(self, theta: Floats, tested: Mask, allowed: Floats) -> WaldTest:
        """Measure them from one that has no coordinate of its own, which keeps the structure."""
        pivot = int(np.abs(allowed * (self.own == 0)).argmax())
        shares = allowed / allowed[pivot]
        factor, root, lost = (
            matrix - np.outer(shares, matrix[pivot])
            for matrix in (self.factor, self.root, self.lost)
        )
        others = tested & (np.arange(len(tested)) != pivot)
        differences = replace(self, factor=factor, root=root, lost=lost)
        return differences.wald_of(theta - shares * theta[pivot], others)

    def _joint_chi_square(self, theta: Floats, tested: Mask) -> float:
        levels, others = tested & (self.own > 0), tested & (self.own == 0)
        usual = np.append(self.variances[self.own > 0], self.shared.diagonal()).mean()
        if not (usual > 0 and self.measures()[tested].all()):
            return np.nan
        # First make the others independent under classic errors, of each other and of the levels.
        basis, upper = np.linalg.qr(self.factor[others].T)
        rest = solve_triangular(upper.T, theta[others], lower=True)
        own = self.own[levels]
        loadings = self.factor[levels] / own[:, None]
        values = theta[levels] / own - loadings @ (basis @ rest)
        if loadings.size * len(basis) > MOST_DIRECT_WORK:
            found = self._iterated(levels, loadings, basis, np.append(values, rest), usual)
            if found is not None:
                return found
        loadings -= loadings @ basis @ basis.T
        if self.cross is None:  # by Woodbury's identity, this is what a ridge regression leaves
            gram = np.eye(len(basis)) + loadings.T @ loadings
            ridge = (
                solve(gram, values @ loadings, assume_a="pos") if len(own) else np.zeros(len(gram))
            )
            left = np.concatenate([values - loadings @ ridge, ridge, rest])
            return float(left @ left / usual)
        if np.sum(self.variances[levels] <= SINGULAR * usual) > len(basis):
            return np.nan
        return _inverse_form(
            np.append(values, rest) / np.sqrt(usual),
            np.append(self.variances[levels], np.zeros(len(rest))) / usual,
            np.vstack([loadings, basis.T]),
            np.vstack([self.cross[levels], 0 * basis.T]) / usual,
            self.shared / usual,
        )

    def _iterated(
        self, levels: Mask, loadings: Floats, basis: Floats, t: Floats, usual: float
    ) -> float | None:
        """Return the same by conjugate gradients, which settle unless it is nearly singular."""
        count, cross = len(loadings), None if self.cross is None else self.cross[levels]
        variances = self.variances[levels]

        def apart(v: Floats) -> Floats:
            return np.asarray(v - basis @ (v @ basis))

        def times(v: Floats) -> Floats:
            first = v[:count]
            loaded = apart(first @ loadings) + basis @ v[count:]
            pull, own = self.shared @ loaded, variances * first
            if cross is not None:
                pull, own = pull + first @ cross, own + cross @ loaded
            return np.append(own + loadings @ apart(pull), pull @ basis)

        scales = np.append(variances.clip(SLIGHT * usual), np.full(len(t) - count, usual))
        solvers, shape = scipy.sparse.linalg, (len(t), len(t))
        matrix, guess = (solvers.LinearOperator(shape, f) for f in (times, lambda v: v / scales))
        solved, unsettled = solvers.cg(matrix, t, rtol=1e-9, maxiter=MOST_STEPS, M=guess)
        return None if unsettled else float(t @ solved)


def _of(gradients: Floats | None, values: Floats) -> Floats:
    return values if gradients is None else gradients @ values


def _inverse_form(t: Floats, diagonal: Floats, L: Floats, C: Floats, B: Floats) -> float:
    """Return tᵀ·(diagonal + C·Lᵀ + L·Cᵀ + L·B·Lᵀ)⁻¹·t, or NaN if that has no inverse.

    Once scaled, the matrix is the identity outside the span of L, C and the slight entries.
    """
    slight = np.argsort(diagonal)[: min(np.sum(diagonal < SLIGHT), 2 * len(B) + MOST_SLIGHT)]
    scales = np.sqrt(diagonal)
    scales[slight] = 1
    t, L, C = t / scales, L / scales[:, None], (C + L @ B / 2) / scales[:, None]
    E, outside = 1.0 * (np.arange(len(t))[:, None] == slight), 0.0
    if len(t) > 2 * len(B) + len(slight):
        R = np.asarray(np.linalg.qr(np.column_stack([L, C, E, t]), mode="r"))
        L, C, E = np.hsplit(R[:-1, :-1], [len(B), 2 * len(B)])
        t, outside = R[:-1, -1], R[-1, -1] ** 2
    mixed = C @ L.T
    inside = np.eye(len(t)) + mixed + mixed.T + E * (diagonal[slight] - 1) @ E.T
    values, vectors = np.linalg.eigh(inside)
    if not values[0] > SINGULAR * values[-1]:
        return np.nan
    return float(outside + np.sum((t @ vectors) ** 2 / values))
