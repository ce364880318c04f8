"""Projection pursuit: the weights of a few indexes, refined together with their curves.

With t = Z·W, the score is a short cosine series in each column, a longer one in each index, and a
product of series in each two indexes. It is linear in all its coefficients but W, so each step of
Gauss and Newton eliminates those (variable projection), and leaves a quadratic in the weights.
"""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from glassfit.core.arrays import Floats, Ints, Mask, Singles
from glassfit.learners.additive.quadratic import Quadratic
from glassfit.learners.additive.sample import WorkingSample

OWN_WAVES, INDEX_WAVES = 4, 10
PAIR_WAVES = np.array([(m, n) for m in range(4) for n in range(4) if (m + 1) * (n + 1) <= 8]).T
DECAY = 1.5  # the power of a wave's frequency by which its prior deviation falls
SQUASH = 1.5  # standard deviations, past which the waves grow longer
STEP_DEVIATION = 0.3  # of a standardised weight in one step, which damps Gauss and Newton's
GAUGE = 1e3  # how much more firmly an index's variance is held than the rows hold any weight


def waves(t: Singles, count: int) -> tuple[Singles, Singles]:
    """Return cosines of each squashed column, and their derivatives: columns × waves × rows."""
    root = np.sqrt(t * t + SQUASH**2).T[:, None]
    m = np.arange(1, count + 1, dtype=np.float32)[:, None]
    angle, size = m * (np.pi / 2) * (1 + t.T[:, None] / root), m**-DECAY
    return size * np.cos(angle), -size * m * (np.pi / 2 * SQUASH**2) / root**3 * np.sin(angle)


@dataclass(frozen=True)
class Pursuit:
    sample: WorkingSample  # whose X has the standardised columns that an index may take
    own: Singles  # the basis that needs no index, as functions × rows
    W: Floats  # columns × indexes
    coef: Floats
    eta: Floats

    @classmethod
    def start(cls, sample: WorkingSample, columns: Ints, W: Floats) -> Self:
        """`columns` are those that have a curve of their own."""
        own = cls.own_basis(sample.X, columns)
        return cls(sample, own, W, np.zeros((0, 1)), sample.offset * np.ones_like(sample.y)).moved(
            W
        )

    @staticmethod
    def own_basis(X: Floats, columns: Ints) -> Singles:
        Z = X[:, columns].astype(np.float32)
        curves = waves(Z, OWN_WAVES)[0].reshape(-1, len(Z))
        return np.vstack([np.full(len(Z), 10, np.float32), Z.T.clip(-4, 4), curves])

    def _basis(self, W: Floats) -> tuple[Singles, Singles, Singles]:
        """Return the whole basis, and the indexes' waves and their derivatives."""
        values, slopes = waves((self.sample.X @ W).astype(np.float32), INDEX_WAVES)
        pairs = (a[PAIR_WAVES[0]] * b[PAIR_WAVES[1]] for a, b in combinations(values, 2))
        return np.vstack([self.own, *values, *pairs]), values, slopes

    def _objective(self, coef: Floats, eta: Floats) -> float:
        return self.sample.misfit(eta) + float(np.vdot(coef, coef)) / 2 / self._variance

    @property
    def _variance(self) -> float:
        return 1.0 if self.sample.distribution.dispersed else 4.0

    @property
    def objective(self) -> float:
        return self._objective(self.coef, self.eta)

    def _working(self, eta: Floats) -> tuple[Singles, Singles]:
        """Return the root of each row's curvature, which all outputs share, and its scores."""
        sample, distribution = self.sample, self.sample.distribution
        scores = -sample.precision * distribution.gradient(sample.y, distribution.mean(eta))
        return np.sqrt(sample.curvature(eta)).astype(np.float32), scores.astype(np.float32)

    def _factor(self, weighted: Singles) -> tuple[Floats, bool]:
        gram = (weighted @ weighted.T).astype(np.float64)
        gram.flat[:: len(gram) + 1] = gram.diagonal() * (1 + 1e-4) + 1 / self._variance
        return cho_factor(gram, lower=True, check_finite=False)[0], True

    def moved(self, W: Floats, steps: int = 3) -> Self:
        """Return it at other weights, with the coefficients fitted again from the same scores."""
        W = W / (self.sample.X @ W).std(axis=0)
        A, (root, scores) = self._basis(W)[0], self._working(self.eta)
        factor, offset = self._factor(A * root), self.sample.offset
        # The first step starts from the old scores, which this basis may not be able to give.
        working = root[:, None] ** 2 * (self.eta - offset).astype(np.float32)
        exact = not self.sample.distribution.varying_curvature
        coef = cho_solve(factor, A @ (working + scores * exact), check_finite=False)
        eta = A.T @ coef.astype(np.float32) + offset
        for _ in range(0 if exact else steps):
            pull = A @ self._working(eta)[1] - coef / self._variance
            step = cho_solve(factor, pull, check_finite=False)
            move, before = A.T @ step.astype(np.float32), self._objective(coef, eta)
            for t in 0.5 ** np.arange(8):
                if self._objective(coef + t * step, eta + t * move) < before:
                    coef, eta = coef + t * step, eta + t * move
                    break
        return replace(self, W=W, coef=coef, eta=eta)

    def quadratic(self, free: Mask) -> Quadratic:
        """Return the loss's approximation in the `free` weights, taken index by index."""
        (A, values, slopes), (root, scores) = self._basis(self.W), self._working(self.eta)
        weighted, (index, column) = A * root, np.nonzero(free.T)
        factor, Z = self._factor(weighted), self.sample.X.T.astype(np.float32)
        pull = cho_solve(factor, A @ scores - self.coef / self._variance, check_finite=False)
        hessian, slope = np.zeros((len(index), len(index))), np.zeros(len(index))
        for output, coef in enumerate(self.coef.T.astype(np.float32)):
            J = self._index_slopes(coef, values, slopes)[index] * Z[column]
            slope += J @ scores[:, output]
            J *= root
            cross = (weighted @ J.T).astype(np.float64)
            hessian += J @ J.T - cross.T @ cho_solve(factor, cross, check_finite=False)
            slope -= cross.T @ pull[:, output]
        along = (Z @ (Z.T @ self.W) / Z.shape[1])[column, index]
        hessian += (
            GAUGE * hessian.diagonal().max() * np.outer(along, along) * (index[:, None] == index)
        )
        hessian.flat[:: len(hessian) + 1] += STEP_DEVIATION**-2
        covariance = np.asarray(np.linalg.inv(hessian), np.float64)
        return Quadratic(self.W[column, index] + covariance @ slope, covariance)

    def _index_slopes(self, coef: Singles, values: Singles, slopes: Singles) -> Singles:
        """Return the derivative of one output's score by each index."""
        count, (m, n) = len(values), PAIR_WAVES
        curves, pairs = np.split(coef[len(self.own) :], [count * INDEX_WAVES])
        found = np.einsum("km,kmr->kr", curves.reshape(count, -1), slopes)
        for (a, b), own in zip(
            combinations(range(count), 2), pairs.reshape(-1, len(m)), strict=True
        ):
            found[a] += own @ (slopes[a, m] * values[b, n])
            found[b] += own @ (values[a, m] * slopes[b, n])
        return np.asarray(found)

    def misfit_of(self, other: WorkingSample, columns: Ints) -> Floats:
        """Return the loss of each of some other rows."""
        A = replace(self, sample=other, own=self.own_basis(other.X, columns))._basis(self.W)[0]
        eta = A.T @ self.coef.astype(np.float32) + other.offset
        return np.asarray((other.precision * other.distribution.loss(other.y, eta)).sum(axis=1))
