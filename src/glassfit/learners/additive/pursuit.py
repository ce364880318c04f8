"""Projection pursuit: the weights of a few indexes, refined together with their curves.

With t = Z·W, the score is a short cosine series in each column, a longer one in each index, and a
product of series in each two indexes. It is linear in all its coefficients but W, so each step of
Gauss and Newton eliminates those (variable projection), and leaves a quadratic in the weights.

Each series has a prior variance, set by the evidence. Without that, a product could stand in for a
change of weights, and the rows would not determine them.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations, islice
from typing import NamedTuple, Self

import numpy as np

from glassfit.core.arrays import Array, Floats, Ints, Mask, Singles
from glassfit.core.caching import unlocked_property
from glassfit.learners.additive.quadratic import Quadratic
from glassfit.learners.additive.sample import WorkingSample
from glassfit.numerics.cholesky import inverse_root
from glassfit.optimize.lbfgs import lbfgs
from glassfit.optimize.line_search import Point

OWN_WAVES, INDEX_WAVES = 6, 22  # with the line and the hyperbola that follow the cosines
PAIR_MODES = 4  # of an index's waves, those that enter products
PAIR_WAVES = np.argwhere(np.outer(*[np.arange(1, PAIR_MODES + 1)] * 2) <= 8).T
DECAY = 1.5  # the power of a wave's frequency by which its prior deviation falls
SQUASH = 1.5  # standard deviations, past which the waves grow longer
FARTHEST = 5.0  # and past which nothing changes
STEP_DEVIATION = 0.3  # of a standardised weight in one step, which damps Gauss and Newton's
GAUGE = 1e3  # how much more firmly an index's variance is held than the rows hold any weight
STEPS = 3  # of descent, in a new basis
AMONG_CLASSES = 3  # times as many, since the preconditioner knows only their mean curvature
# A variance changes by at most this factor in a step, and stays within these bounds.
MOST_CHANGE, VARIANCES = 30.0, (1e-7, 100.0)
STALE = 0.1  # the change in the rows' curvature from which the Gram matrix is summed again
SILENT = 1e-15  # a variance that holds a series at 0

Series = tuple[int, ...]  # of no index for a column's own, of one index, or of two


def _fill_waves(x: Singles, out: Singles) -> None:
    """Write functions of x: cosines of it squashed, then a line and a hyperbola for its tails."""
    m, cosines = _frequencies(len(out)), out[:-2]
    np.multiply(m, (np.pi / 2) * (1 + x / np.sqrt(x * x + SQUASH**2)), out=cosines)
    np.cos(cosines, out=cosines)
    cosines *= m**-DECAY
    held = x.clip(-FARTHEST, FARTHEST, out=out[-2])
    out[-1] = np.sqrt(held * held + SQUASH**2) - SQUASH


def _wave_slopes(x: Singles, count: int) -> Singles:
    """Return the derivatives of those functions."""
    m, root = _frequencies(count), np.sqrt(x * x + SQUASH**2)
    slopes = np.empty((count, len(x)), np.float32)
    sines = np.multiply(m, (np.pi / 2) * (1 + x / root), out=slopes[:-2])
    np.sin(sines, out=sines)
    sines *= -(m ** (1 - DECAY))
    sines *= (np.pi / 2 * SQUASH**2) / (root * root * root)
    slopes[-2] = np.abs(x) < FARTHEST
    slopes[-1] = slopes[-2] * x / root
    return slopes


def _frequencies(count: int) -> Singles:
    return np.arange(1, count - 1, dtype=np.float32)[:, None]


def _own_basis(Z: Floats) -> Singles:
    """Return a constant, and then each column's series, as functions × rows."""
    own = np.full((1 + Z.shape[1] * OWN_WAVES, len(Z)), 10, np.float32)
    for z, out in zip(Z.T, own[1:].reshape(-1, OWN_WAVES, len(Z)), strict=True):
        _fill_waves(z.astype(np.float32), out)
    return own


class _Basis:
    """Every function's value in each row, at some weights."""

    def __init__(self, sample: WorkingSample, own: Singles, W: Floats) -> None:
        self.indexes = (W.T @ sample.X.T).astype(np.float32)
        pairs, rows = list(combinations(range(W.shape[1]), 2)), own.shape[1]
        ends = np.cumsum([len(own), W.shape[1] * INDEX_WAVES, len(pairs) * PAIR_WAVES.shape[1]])
        self.values = np.empty((ends[-1], rows), np.float32)
        self.values[: len(own)] = own
        self.waves = self.values[ends[0] : ends[1]].reshape(-1, INDEX_WAVES, rows)
        for index, out in zip(self.indexes, self.waves, strict=True):
            _fill_waves(index, out)
        products = ((a, m, b, n) for a, b in pairs for m, n in PAIR_WAVES.T.tolist())
        for (a, m, b, n), out in zip(products, self.values[ends[1] :], strict=True):
            np.multiply(self.waves[a, m], self.waves[b, n], out=out)

    def scores(self, coef: Floats) -> Singles:
        """Return rows × outputs. BLAS is faster with the rows last."""
        return np.asarray(coef.T.astype(np.float32) @ self.values).T


class _Weighted(NamedTuple):
    """A basis under each row's curvature, at a dispersion of 1."""

    root: Singles  # of the curvature
    values: Singles  # times that root
    gram: Singles

    @classmethod
    def of(cls, basis: _Basis, sample: WorkingSample, eta: Floats) -> Self:
        root = np.sqrt(sample.curvature(eta) * sample.dispersion).astype(np.float32)
        values = basis.values if (root == 1).all() else basis.values * root
        return cls(root, values, values @ values.T)


@dataclass(frozen=True, eq=False)
class Pursuit:
    """The Gram matrix is most of the work, so it is kept until the weights or curvature move."""

    sample: WorkingSample  # whose X has the standardised columns that an index may take
    own: Singles  # the basis of those that have a curve of their own, which come first
    W: Floats  # columns × indexes
    basis: _Basis
    weighted: _Weighted
    variances: Floats  # of each series, after the constant's
    coef: Floats
    eta: Floats

    @classmethod
    def start(cls, sample: WorkingSample, columns: int, W: Floats) -> Self:
        count, variance = W.shape[1], 1.0 if sample.distribution.dispersed else 4.0
        variances = np.full(1 + columns + count * (count + 1) // 2, variance)
        eta, own = sample.offset * np.ones_like(sample.y), _own_basis(sample.X[:, :columns])
        return cls._at(sample, own, W, variances, eta)

    @classmethod
    def _at(
        cls, sample: WorkingSample, own: Singles, W: Floats, variances: Floats, eta: Floats
    ) -> Self:
        W = W / (W.T @ sample.X.T).std(axis=1)
        basis = _Basis(sample, own, W)
        weighted = _Weighted.of(basis, sample, eta)
        return cls(sample, own, W, basis, weighted, variances, np.zeros((0, 1)), eta)._refitted()

    @property
    def _columns(self) -> int:
        return len(self.own) // OWN_WAVES

    @property
    def _series(self) -> list[Series]:
        indexes = range(self.W.shape[1])
        return [*[()] * (1 + self._columns), *zip(indexes), *combinations(indexes, 2)]

    @unlocked_property
    def _group(self) -> Ints:
        """The series of each coefficient."""
        sizes = [OWN_WAVES, INDEX_WAVES, PAIR_WAVES.shape[1]]
        counts = [1, *(sizes[len(series)] for series in self._series[1:])]
        return np.repeat(np.arange(len(counts)), counts)

    @unlocked_property
    def _precision(self) -> Floats:
        return np.asarray(1 / self.variances[self._group, None])

    @unlocked_property
    def _half(self) -> Floats:
        """The root of the coefficients' covariance."""
        gram, scale = self.weighted.gram, 1 / self.sample.dispersion
        # The sums are in float32, whose rounding must not make the matrix indefinite.
        diagonal = gram.diagonal() * (scale * (1 + 1e-4)) + self._precision[:, 0]
        return inverse_root(gram, scale, diagonal, rough=True).astype(np.float64)

    def _solve(self, b: Array) -> Floats:
        return np.asarray(self._half @ (self._half.T @ b))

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
        return self._at(self.sample, self.own, W, self.variances, self.eta)

    def silenced(self, index: int) -> Self:
        """Return it with the series of an index held at 0, and the others fitted again."""
        own = [index in series for series in self._series]
        return replace(self, variances=np.where(own, SILENT, self.variances))._refitted()

    def without(self, index: int) -> Self:
        variances = self.variances[[index not in series for series in self._series]]
        W = np.delete(self.W, index, axis=1)
        return self._at(self.sample, self.own, W, variances, self.eta)

    def _refitted(self) -> Self:
        """The first step starts from the old scores, which this basis may not be able to give."""
        sample = self.sample
        curvature = self.weighted.root[:, None] ** 2 / sample.dispersion
        working = (curvature * (self.eta - sample.offset)).astype(np.float32)
        if not sample.distribution.varying_curvature:
            working += self._scores(self.eta)
        return self._descended(self._solve(self.basis.values @ working), STEPS)

    def _descended(self, coef: Floats, steps: int) -> Self:
        """Return it at these coefficients or, if the loss is no quadratic, some steps on."""

        def at(coef: Floats) -> Point:
            eta = self.basis.scores(coef) + self.sample.offset
            slope = self._precision * coef - self.basis.values @ self._scores(eta)
            return Point(coef, self._objective(coef, eta), slope)

        if self.sample.distribution.varying_curvature:
            points = lbfgs(at, at(coef), lambda _: self._solve)
            *_, last = islice(points, 1 + steps * (1 if coef.shape[1] == 1 else AMONG_CLASSES))
            coef = last.x
        fitted = replace(self, coef=coef, eta=self.basis.scores(coef) + self.sample.offset)
        vars(fitted).update(_half=self._half, _group=self._group, _precision=self._precision)
        return fitted

    @unlocked_property
    def edf(self) -> Floats:
        """Each series' effective degrees of freedom."""
        used = 1 - self._precision[:, 0] * np.vecdot(self._half, self._half)
        return np.asarray(np.bincount(self._group, used) * max(self.coef.shape[1] - 1, 1))

    def reweighed(self) -> Self:
        """Return it after MacKay's update of the variances and of the sample's noise."""
        self.sample.weigh_noise(self.eta, self.edf.sum())
        wanted = np.bincount(self._group, (self.coef**2).sum(axis=1)) / self.edf.clip(1e-9)
        wanted = wanted.clip(self.variances / MOST_CHANGE, self.variances * MOST_CHANGE)
        other = replace(self, variances=np.append(self.variances[0], wanted[1:].clip(*VARIANCES)))
        if not self.sample.distribution.varying_curvature:
            return other._refitted()
        now, then = self.sample.curvature(self.eta) * self.sample.dispersion, self.weighted.root**2
        if np.abs(now - then).sum() <= STALE * now.sum():
            return other._descended(self.coef, 1)
        weighted = _Weighted.of(self.basis, self.sample, self.eta)
        return replace(other, weighted=weighted)._refitted()

    def quadratic(self, free: Mask) -> Quadratic:
        """Return the loss's approximation in the `free` weights, taken index by index."""
        (index, column), (root, weighted, _), half = np.nonzero(free.T), self.weighted, self._half
        Z, scores = self.sample.X.T.astype(np.float32, order="C"), self._scores(self.eta)
        pull = half.T @ (self.basis.values @ scores - self._precision * self.coef)
        hessian, slope = np.zeros((len(index), len(index))), np.zeros(len(index))
        for output, by_index in enumerate(self._index_slopes()):
            J = Z[column]
            J *= by_index[index]
            slope += J @ scores[:, output]
            J *= root
            cross = half.T @ (weighted @ J.T) / self.sample.dispersion
            hessian += J @ J.T / self.sample.dispersion - cross.T @ cross
            slope -= cross.T @ pull[:, output]
        along = (Z @ self.basis.indexes.T / Z.shape[1]).astype(np.float64)[column, index]
        gauge = np.outer(along, along) * (index[:, None] == index)
        hessian += GAUGE * max(hessian.diagonal().max(), 1) * gauge
        hessian.flat[:: len(hessian) + 1] += STEP_DEVIATION**-2
        covariance = np.asarray(np.linalg.inv(hessian), np.float64)
        return Quadratic(self.W[column, index] + covariance @ slope, covariance)

    def _index_slopes(self) -> Singles:
        """Return the derivative of each output's score by each index, in each row."""
        values, outputs = self.basis.waves, self.coef.shape[1]
        slopes = [_wave_slopes(index, INDEX_WAVES) for index in self.basis.indexes]
        coef = self.coef.T[:, len(self.own) :].astype(np.float32)
        curves, pairs = np.split(coef, [len(values) * INDEX_WAVES], axis=1)
        found = np.stack([*map(np.matmul, np.split(curves, len(values), axis=1), slopes)], axis=1)
        table, low = np.zeros((outputs, PAIR_MODES, PAIR_MODES), np.float32), slice(PAIR_MODES)
        for place, (a, b) in enumerate(combinations(range(len(values)), 2)):
            table[:, *PAIR_WAVES] = pairs.reshape(outputs, -1, PAIR_WAVES.shape[1])[:, place]
            found[:, a] += np.einsum("omr,mr->or", table @ values[b, low], slopes[a][low])
            found[:, b] += np.einsum("omr,mr->or", table.mT @ values[a, low], slopes[b][low])
        return found

    def judge(self, other: WorkingSample) -> Callable[["Pursuit"], Floats]:
        """Return what gives the loss of each of some other rows, for any fit at these weights."""
        basis = _Basis(other, _own_basis(other.X[:, : self._columns]), self.W)

        def losses(fit: Pursuit) -> Floats:
            eta = basis.scores(fit.coef) + other.offset
            return np.asarray((other.precision * other.distribution.loss(other.y, eta)).sum(axis=1))

        return losses
