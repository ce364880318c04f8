"""Projection pursuit: the weights of a few indexes, refined together with their curves.

With t = Z·W, the score is a short cosine series in each column, a longer one in each index, and a
product of series in each two indexes. It is linear in all its coefficients but W, so each step of
Gauss and Newton eliminates those (variable projection), and leaves a quadratic in the weights.

Each series has a prior variance, set by the evidence. Without that, a product could stand in for a
change of weights, and the rows would not determine them.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, islice
from typing import Self

import numpy as np

from glassfit.core.arrays import Array, Floats, Ints, Mask, Singles
from glassfit.learners.additive.quadratic import Quadratic
from glassfit.learners.additive.sample import WorkingSample
from glassfit.numerics.cholesky import inverse_root
from glassfit.optimize.lbfgs import lbfgs
from glassfit.optimize.line_search import Point

OWN_WAVES, INDEX_WAVES = 6, 22  # with the line and the hyperbola that follow the cosines
PAIR_WAVES = np.array([(m, n) for m in range(4) for n in range(4) if (m + 1) * (n + 1) <= 8]).T
DECAY = 1.5  # the power of a wave's frequency by which its prior deviation falls
SQUASH = 1.5  # standard deviations, past which the waves grow longer
FARTHEST = 5.0  # and past which nothing changes
STEP_DEVIATION = 0.3  # of a standardised weight in one step, which damps Gauss and Newton's
GAUGE = 1e3  # how much more firmly an index's variance is held than the rows hold any weight
STEPS, STEPS_AMONG_CLASSES = 4, 12  # of which the preconditioner knows only the mean curvature
# A variance changes by at most this factor in a step, and stays within these bounds.
MOST_CHANGE, VARIANCES = 30.0, (1e-7, 100.0)

Series = tuple[int, ...]  # of no index for a column's own, of one index, or of two


def waves(t: Singles, count: int) -> tuple[Singles, Singles]:
    """Return functions of each column, and their derivatives, as columns × functions × rows.

    They are cosines of the squashed column, and then a line and a hyperbola for its tails.
    """
    x = t.T[:, None]
    root, m = np.sqrt(x * x + SQUASH**2), np.arange(1, count - 1, dtype=np.float32)[:, None]
    angle, size = m * (np.pi / 2) * (1 + x / root), m**-DECAY
    slopes = -size * m * (np.pi / 2 * SQUASH**2) / root**3 * np.sin(angle)
    inside, held = np.abs(x) < FARTHEST, x.clip(-FARTHEST, FARTHEST)
    values = size * np.cos(angle), held, np.sqrt(held * held + SQUASH**2) - SQUASH
    return np.concatenate(values, axis=1), np.concatenate(
        [slopes, inside, inside * x / root], axis=1
    )


def _own_basis(Z: Floats) -> Singles:
    """Return a constant, and then each column's series, as functions × rows."""
    return np.vstack([np.full(len(Z), 10, np.float32), *waves(Z.astype(np.float32), OWN_WAVES)[0]])


@dataclass(frozen=True, eq=False)
class Pursuit:
    sample: WorkingSample  # whose X has the standardised columns that an index may take
    columns: int  # how many of the first of those have a curve of their own
    own: Singles
    W: Floats  # columns × indexes
    variances: Floats  # of each series, after the constant's
    coef: Floats
    eta: Floats

    @classmethod
    def start(cls, sample: WorkingSample, columns: int, W: Floats) -> Self:
        count, variance = W.shape[1], 1.0 if sample.distribution.dispersed else 4.0
        variances = np.full(1 + columns + count * (count + 1) // 2, variance)
        eta, own = sample.offset * np.ones_like(sample.y), _own_basis(sample.X[:, :columns])
        return cls(sample, columns, own, W, variances, np.zeros((0, 1)), eta).moved(W)

    @property
    def _series(self) -> list[Series]:
        indexes = range(self.W.shape[1])
        return [*[()] * (1 + self.columns), *zip(indexes), *combinations(indexes, 2)]

    @cached_property
    def _group(self) -> Ints:
        """The series of each coefficient."""
        sizes = [OWN_WAVES, INDEX_WAVES, PAIR_WAVES.shape[1]]
        counts = [1, *(sizes[len(series)] for series in self._series[1:])]
        return np.repeat(np.arange(len(counts)), counts)

    @property
    def _precision(self) -> Floats:
        return np.asarray(1 / self.variances[self._group, None])

    @cached_property
    def _basis(self) -> tuple[Singles, Singles, Singles]:
        """The whole basis, and the indexes' waves and their derivatives."""
        values, slopes = waves((self.sample.X @ self.W).astype(np.float32), INDEX_WAVES)
        pairs = (a[PAIR_WAVES[0]] * b[PAIR_WAVES[1]] for a, b in combinations(values, 2))
        return np.vstack([self.own, *values, *pairs]), values, slopes

    @cached_property
    def _weighted(self) -> tuple[Singles, Singles, Floats]:
        """The root of each row's curvature, the basis times that, and the covariance's root."""
        root = np.sqrt(self.sample.curvature(self.eta)).astype(np.float32)
        weighted = self._basis[0] * root
        gram = (weighted @ weighted.T).astype(np.float64)
        # The sums are in float32, whose rounding must not make the matrix indefinite.
        gram.flat[:: len(gram) + 1] = gram.diagonal() * (1 + 1e-4) + self._precision[:, 0]
        return root, weighted, inverse_root(gram)

    def _solve(self, b: Array) -> Floats:
        return np.asarray(self._weighted[2] @ (self._weighted[2].T @ b))

    def _scores(self, eta: Floats) -> Singles:
        sample, distribution = self.sample, self.sample.distribution
        gradient = distribution.gradient(sample.y, distribution.mean(eta))
        return (-sample.precision * gradient).astype(np.float32)

    def _objective(self, coef: Floats, eta: Floats) -> float:
        return self.sample.misfit(eta) + float(np.vdot(coef, self._precision * coef)) / 2

    @property
    def objective(self) -> float:
        return self._objective(self.coef, self.eta)

    def moved(self, W: Floats) -> Self:
        """Return it at other weights, with the coefficients fitted again from the same scores."""
        return replace(self, W=W / (self.sample.X @ W).std(axis=0))._fitted()

    def without(self, index: int) -> Self:
        variances = self.variances[[index not in series for series in self._series]]
        return replace(self, W=np.delete(self.W, index, axis=1), variances=variances)._fitted()

    def _fitted(self) -> Self:
        """The first step starts from the old scores, which this basis may not be able to give."""
        A, offset = self._basis[0], self.sample.offset
        exact = not self.sample.distribution.varying_curvature
        working = self._weighted[0][:, None] ** 2 * (self.eta - offset).astype(np.float32)
        coef = self._solve(A @ (working + self._scores(self.eta) if exact else working))

        def at(coef: Floats) -> Point:
            eta = A.T @ coef.astype(np.float32) + offset
            slope = self._precision * coef - A @ self._scores(eta)
            return Point(coef, self._objective(coef, eta), slope)

        if not exact:
            points = lbfgs(at, at(coef), lambda _: self._solve)
            *_, last = islice(points, STEPS if coef.shape[1] == 1 else STEPS_AMONG_CLASSES)
            coef = last.x
        eta = A.T @ coef.astype(np.float32) + offset
        fitted = replace(self, coef=coef, eta=eta)
        vars(fitted).update(_basis=self._basis, _weighted=self._weighted)
        return fitted

    @property
    def edf(self) -> Floats:
        """Each series' effective degrees of freedom."""
        used = 1 - self._precision[:, 0] * (self._weighted[2] ** 2).sum(axis=1)
        return np.asarray(np.bincount(self._group, used) * max(self.coef.shape[1] - 1, 1))

    def reweighed(self) -> Self:
        """Return it after MacKay's update of the variances and of the sample's noise."""
        self.sample.weigh_noise(self.eta, self.edf.sum())
        wanted = np.bincount(self._group, (self.coef**2).sum(axis=1)) / self.edf.clip(1e-9)
        wanted = wanted.clip(self.variances / MOST_CHANGE, self.variances * MOST_CHANGE)
        other = replace(self, variances=np.append(self.variances[0], wanted[1:].clip(*VARIANCES)))
        vars(other).update(_basis=self._basis)
        return other._fitted()

    def quadratic(self, free: Mask) -> Quadratic:
        """Return the loss's approximation in the `free` weights, taken index by index."""
        (index, column), (root, weighted, half) = np.nonzero(free.T), self._weighted
        Z, scores = self.sample.X.T.astype(np.float32), self._scores(self.eta)
        pull = half.T @ (self._basis[0] @ scores - self._precision * self.coef)
        hessian, slope = np.zeros((len(index), len(index))), np.zeros(len(index))
        for output, coef in enumerate(self.coef.T.astype(np.float32)):
            J = self._index_slopes(coef)[index] * Z[column]
            slope += J @ scores[:, output]
            J *= root
            cross = half.T @ (weighted @ J.T)
            hessian += J @ J.T - cross.T @ cross
            slope -= cross.T @ pull[:, output]
        along = (Z @ (Z.T @ self.W) / Z.shape[1])[column, index]
        gauge = np.outer(along, along) * (index[:, None] == index)
        hessian += GAUGE * max(hessian.diagonal().max(), 1) * gauge
        hessian.flat[:: len(hessian) + 1] += STEP_DEVIATION**-2
        covariance = np.asarray(np.linalg.inv(hessian), np.float64)
        return Quadratic(self.W[column, index] + covariance @ slope, covariance)

    def _index_slopes(self, coef: Singles) -> Singles:
        """Return the derivative of one output's score by each index."""
        (_, values, slopes), (m, n) = self._basis, PAIR_WAVES
        curves, pairs = np.split(coef[len(self.own) :], [len(values) * INDEX_WAVES])
        found = np.einsum("km,kmr->kr", curves.reshape(len(values), -1), slopes)
        which = combinations(range(len(values)), 2)
        for (a, b), own in zip(which, pairs.reshape(-1, len(m)), strict=True):
            found[a] += own @ (slopes[a, m] * values[b, n])
            found[b] += own @ (values[a, m] * slopes[b, n])
        return np.asarray(found)

    def losses(self, other: WorkingSample) -> Floats:
        """Return the loss of each of some other rows."""
        there = replace(self, sample=other, own=_own_basis(other.X[:, : self.columns]))
        eta = there._basis[0].T @ self.coef.astype(np.float32) + other.offset
        return np.asarray((other.precision * other.distribution.loss(other.y, eta)).sum(axis=1))
