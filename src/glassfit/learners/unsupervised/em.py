"""Expectation-maximisation for a mixture: one pass over the rows for each step.

E: rᵢₖ is the probability that row i came from component k.
M: wₖ = Σᵢ rᵢₖ / n, and μₖ and Σₖ are the mean and covariance of the rows, weighted by rᵢₖ.

The likelihood has no maximum as it stands: it grows without end as a component closes in on one
row. So it is maximised among covariances Σₖ ⪰ diag(floor). In units of the floor, that M step
raises each eigenvalue that is below 1 to 1, and leaves any other covariance exactly as it is.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import Certificate, counted
from glassfit.core.storage import stored
from glassfit.learners.unsupervised.components import Components, Expectation
from glassfit.numerics.blocks import ArrayRows, Block, Rows
from glassfit.numerics.jit import kernel

SHAPES = ("full", "tied", "diag", "spherical")
MOST_COPIES = 0.05  # the share of the rows past which more copies of one don't raise the floor
CONSTANT_FLOOR = 1e-6  # a constant column has no scale of its own
NEGLIGIBLE = 1e-13  # of a component's mean share
ROUNDING = 1e-12  # of a variance: enough to keep a matrix positive definite in float64


class Moments(NamedTuple):
    """Sums over rows, weighted by each component's share, of differences from its present mean."""

    log_likelihood: float
    sizes: Floats
    offsets: Floats
    squares: Floats
    levels: tuple[Floats, ...]


class EMRun(NamedTuple):
    components: Components
    log_likelihoods: list[float]  # the mean over the rows, before each step
    change: float  # between the last two
    converged: bool


@dataclass(frozen=True)
class EM:
    shape: str
    floor: Floats | None = None  # each column's least variance
    ridge: float = 0.0  # added to every variance
    pooled_rows: float = 0.0  # each covariance gets so many rows' worth of all components' average

    @property
    def is_diagonal(self) -> bool:
        return self.shape in ("diag", "spherical")

    def run(
        self, rows: Rows, start: Components, tol: float, max_iter: int, last: float = -np.inf
    ) -> EMRun:
        """Step until the mean log-likelihood changes by less than `tol`."""
        components, change = start, np.inf
        path: list[float] = []
        while len(path) < max_iter and not abs(change) < tol:
            sums = rows.reduce(partial(_moments, components), block_rows=components.block_rows)
            components = self.maximised(components.means, sums)
            path.append(sums.log_likelihood / rows.n_rows)
            change, last = path[-1] - last, path[-1]
        return EMRun(components, path, change, abs(change) < tol)

    def start(self, X: Floats, shares: Floats, codes: Any = None, counts: Any = ()) -> Components:
        """From rows without blank numbers, shared out as given. `counts` are numbers of levels."""
        centre = X.mean(axis=0)
        means = centre + shares.T @ (X - centre) / np.maximum(shares.sum(axis=0), 1e-100)[:, None]

        def moments(block: Block) -> Moments:
            own = shares[block.start : block.start + len(block.X)].T.copy()
            given = Expectation(np.zeros(1), own, block.X.T.copy() - means[:, :, None], [])
            return _summed(given, block.y, counts, self.is_diagonal)

        return self.maximised(means, ArrayRows.of(X, codes).reduce(moments, block_rows=512))

    def maximised(self, means: Floats, sums: Moments) -> Components:
        sizes = sums.sizes + 1e-100  # a component that has no rows stays where it is
        weights, shifts = sizes / sizes.sum(), sums.offsets / sizes[:, None]
        moved = shifts**2 if self.is_diagonal else shifts[:, :, None] * shifts[:, None, :]
        rows = sizes.reshape(-1, *[1] * (moved.ndim - 1))
        own = sums.squares / rows - moved
        pooled = (rows * own).sum(axis=0, keepdims=True) / sizes.sum()
        own += (pooled - own) * (self.pooled_rows / (rows + self.pooled_rows))
        covariances = self._held(pooled if self.shape == "tied" else own)
        levels = tuple(map(_level_probabilities, sums.levels))
        return Components(weights, means + shifts, np.broadcast_to(covariances, own.shape), levels)

    def _held(self, covariances: Floats) -> Floats:
        floor, identity = self.floor, np.eye(covariances.shape[1])
        if self.is_diagonal:
            if self.shape == "spherical":
                covariances = covariances.mean(axis=1, keepdims=True)
                floor = None if floor is None else floor.mean(keepdims=True)
            return np.maximum(covariances + self.ridge, 0 if floor is None else floor)
        covariances = (covariances + covariances.mT) / 2 + self.ridge * identity
        if floor is None:
            return covariances
        unit = np.outer(np.sqrt(floor), np.sqrt(floor))
        values, vectors = np.linalg.eigh(covariances / unit)
        lacking = vectors * np.sqrt(np.maximum(1 - values, 0))[:, None, :]
        return np.asarray((covariances + lacking @ lacking.mT * unit) * (1 + ROUNDING * identity))

    def parameters(self, components: Components) -> int:
        """How many free numbers the mixture has."""
        k, p = components.means.shape
        matrix = p * (p + 1) // 2
        spread = {"full": k * matrix, "tied": matrix, "diag": k * p, "spherical": k}[self.shape]
        return int(k - 1 + k * p + spread + sum(table.size - k for table in components.levels))


def least_variances(X: Floats) -> Floats:
    """A floor from the data's own resolution: step² / 2π, at which the density peaks at 1 / step.

    A column's step is the usual distance between its values. If some row comes m times, it is the
    distance that m values usually span, so that a spike on the copies explains them no better.
    """
    copies = np.unique(X, axis=0, return_counts=True)[1].max() if X.size else 1
    floor = np.full(X.shape[1], CONSTANT_FLOOR)
    for j, column in enumerate(X.T):
        values = np.sort(column[~np.isnan(column)])
        apart = max(min(copies, int(MOST_COPIES * len(values))), 1)
        if len(steps := (spans := values[apart:] - values[:-apart])[spans > 0]):
            floor[j] = np.quantile(steps, 0.5, method="lower") ** 2 / (2 * np.pi)
    return floor


def _moments(components: Components, block: Block) -> Moments:
    counts = [table.shape[1] for table in components.levels]
    return _summed(components.expect(block), block.y, counts, components.is_diagonal)


def _summed(found: Expectation, codes: Ints, counts: list[int], diagonal: bool) -> Moments:
    shares, differences = found.shares, found.differences
    if diagonal:
        squares = (np.square(differences) @ shares[:, :, None])[:, :, 0]
    else:
        squares = _scatter(differences, shares)
    k, p = differences.shape[:2]
    for rows, columns, covariances, _ in found.blanks:  # a blank varies about its expected value
        if diagonal:
            variances = np.diagonal(covariances, axis1=2, axis2=3)
            squares += _tally(columns.ravel(), variances * shares[:, rows, None], p)
        else:
            cells = columns[:, :, None] * p + columns[:, None, :]
            spread = _tally(cells.ravel(), covariances * shares[:, rows, None, None], p * p)
            squares += spread.reshape(k, p, p)
    levels = tuple(_tally(codes[:, j] + 1, shares, n + 1)[:, 1:] for j, n in enumerate(counts))
    offsets = (differences @ shares[:, :, None])[:, :, 0]
    return Moments(float(found.log_density.sum()), shares.sum(axis=1), offsets, squares, levels)


@kernel(fastmath={"contract", "reassoc"})
def _scatter(differences: Floats, shares: Floats) -> Floats:
    """Σ r·d·dᵀ for each component: one triangle, 2 × 4 sums at once."""
    components, p, n = differences.shape
    sums, a, b = np.empty((components, p, p)), np.empty(n), np.empty(n)
    few, few_shares = np.empty((p, n)), np.empty(n)
    for k in range(components):
        count = _gather(differences[k], shares[k], few, few_shares)
        d, r = (few, few_shares) if count < n else (differences[k], shares[k])
        for j in range(p - 1, -1, -2):
            h = max(j - 1, 0)
            d0, d1 = d[j], d[h]
            for row in range(count):
                a[row], b[row] = r[row] * d0[row], r[row] * d1[row]
            for i in range(0, j + 1, 4):
                d0, d1, d2, d3 = d[i], d[min(i + 1, j)], d[min(i + 2, j)], d[min(i + 3, j)]
                s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = 0.0
                for row in range(count):
                    x0, x1, x2, x3, u, v = d0[row], d1[row], d2[row], d3[row], a[row], b[row]
                    s0, s1, s2, s3 = s0 + u * x0, s1 + u * x1, s2 + u * x2, s3 + u * x3
                    t0, t1, t2, t3 = t0 + v * x0, t1 + v * x1, t2 + v * x2, t3 + v * x3
                for step, (s, t) in enumerate(((s0, t0), (s1, t1), (s2, t2), (s3, t3))):
                    column = min(i + step, j)
                    sums[k, j, column] = sums[k, column, j] = s
                    sums[k, h, column] = sums[k, column, h] = t
    return sums


@kernel()
def _gather(differences: Floats, shares: Floats, few: Floats, few_shares: Floats) -> int:
    """Copy out the rows that have a say, and count them. If most have, count all and copy none."""
    kept, count, least = np.empty(len(shares), np.uint64), 0, NEGLIGIBLE * shares.mean()
    for row in range(len(shares)):
        kept[count], few_shares[count] = row, shares[row]
        count += shares[row] > least
    if 2 * count > len(shares):
        return len(shares)
    for j in range(len(differences)):
        for row in range(count):
            few[j, row] = differences[j, kept[row]]
    return count


def _tally(bins: Ints, weights: Floats, count: int) -> Floats:
    return np.array([np.bincount(bins, own.ravel(), count) for own in weights])


def _level_probabilities(counts: Floats) -> Floats:
    """With one more row, shared like the whole table's, so that no level is ever impossible."""
    overall = counts.sum(axis=0) + 1
    counts = counts + overall / overall.sum()
    return np.asarray(counts / counts.sum(axis=1, keepdims=True))


@stored("mixture-certificate")
@dataclass(frozen=True)
class MixtureCertificate(Certificate):
    """`change` is that of the mean log-likelihood between the last two steps."""

    change: float


def certify(run: EMRun, remedy: str = "") -> MixtureCertificate:
    steps = counted(len(run.log_likelihoods), "step")
    claim = (
        f"EM settled after {steps}: the mean log-likelihood last changed by {abs(run.change):.2g}. "
        "Another start may find a likelier mixture."
        if run.converged
        else f"EM had not settled after {steps}. {remedy}".rstrip()
    )
    return MixtureCertificate(bool(run.converged), claim, float(run.change))
