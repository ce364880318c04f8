"""Least squares to the last digit: minimise Σ w·(y − b − x·β)² + α‖β‖² over θ = (b, β).

One pass gives an approximate inverse F·Fᵀ of the normal equations, from the Gram matrix if its
conditioning allows and otherwise by QR. Iterative refinement does the rest: each further pass
computes in double-double

    g = Σ w·r·(1, x) − α·(0, β),   where r = y − (1, x)·θ,

and refines θ ← θ + F·Fᵀg. The step's length ‖Fᵀg‖ is the distance of the fitted values from the
optimum, and that distance times the norm of F's row j bounds the error of θⱼ.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from glassfit.core.arrays import Floats, row_norms
from glassfit.learners.linear.least_squares.inverse import EPSILON, Inverse, factor
from glassfit.learners.linear.least_squares.scatter import Scatter, checked_scatter
from glassfit.numerics.blocks import Block, Rows
from glassfit.numerics.doubles import Doubles, residual_sums

GRAM_CONDITION = 300  # up to this, a Gram matrix gives standard errors to ten digits
DOUBLES_ERROR = 1e-29  # a generous bound on the relative error of a sum in double-double
MOST_PASSES = 20

Expansion = Callable[[Floats], Doubles]
Report = Callable[[Doubles], Doubles]  # a linear map from θ to the coefficients that the user reads


def _block_sums(expansion: Expansion | None, theta: Doubles, block: Block) -> tuple[Doubles, ...]:
    X, y = block.X, np.reshape(block.y, (len(block.X), -1))
    w = block.weights
    if expansion is None:
        return tuple(residual_sums(X, y[:, k], w, theta[:, k]) for k in range(y.shape[1]))
    # A double-double column is two float columns that share a coefficient.
    terms, own = expansion(X), np.arange(1, len(theta.hi))
    halves = block._replace(X=np.hstack([terms.hi, terms.lo]))
    results = _block_sums(None, theta[np.r_[0, own, own]], halves)
    for sums in results:
        sums[own] += sums[own + len(own)]
    return tuple(sums[np.r_[0, own, -1]] for sums in results)


def _rounded(expansion: Expansion, block: Block) -> Block:
    return block._replace(X=expansion(block.X).hi)


@dataclass(frozen=True)
class Solution:
    theta: Doubles  # (1 + features) × targets
    distance: Floats  # per target: a bound on how far the fitted values are from the optimum
    errors: Floats  # the bounds that follow for the reported coefficients
    rss: Floats  # per target: Σ w·r²
    passes: int


@dataclass(frozen=True)
class Problem:
    """Rows with their approximate inverse. `expansion` turns X into terms that a float rounds."""

    rows: Rows
    alpha: float
    scatter: Scatter
    inverse: Inverse
    expansion: Expansion | None

    @classmethod
    def of(
        cls,
        rows: Rows,
        alpha: float,
        *,
        centred: bool,
        expansion: Expansion | None = None,
        try_gram: bool = True,
    ) -> Self:
        design = rows
        if expansion is not None:
            width = expansion(np.empty((0, rows.n_features))).hi.shape[1]
            design = rows.map(partial(_rounded, expansion), width)
            rows = replace(rows, n_features=max(width, rows.n_features))  # for the size of blocks
        if try_gram and design.n_rows > design.n_features:
            scatter = Scatter.of(design, centred=centred, squared=True)
            if scatter.in_range and scatter.norms.all():
                inverse = Inverse.of(scatter, alpha)
                if inverse.rank == design.n_features and inverse.condition < GRAM_CONDITION:
                    return cls(rows, alpha, scatter, inverse, expansion)
        scatter = checked_scatter(design, centred=centred)
        return cls(rows, alpha, scatter, Inverse.of(scatter, alpha), expansion)

    def under(self, alpha: float) -> Self:
        """Return the problem under a larger penalty, which is better conditioned: no new pass."""
        return replace(self, alpha=alpha, inverse=Inverse.of(self.scatter, alpha))

    @cached_property
    def _mean(self) -> Doubles:
        """The mean of each column, as a column vector."""
        return (Doubles.of(self.scatter.origin) + self.scatter.offset)[:, None]

    @cached_property
    def factor(self) -> Floats:
        return factor(self.scatter, self.inverse.root)

    @property
    def sizes(self) -> Floats:
        """The norms of the column of ones and of each term."""
        scatter = self.scatter
        return np.append(np.sqrt(scatter.weight), scatter.sizes[: scatter.n_features])

    def through(self, level: Doubles, beta: Floats) -> Doubles:
        """The θ with slopes β whose value at the mean row is `level`."""
        theta = Doubles.of(np.vstack([level.hi, beta]))
        theta[0] = level - (self._mean[: len(beta)] * beta).sum()
        return theta

    def through_mean(self, beta: Floats) -> Doubles:
        return self.through(self._mean[len(beta) :, 0], beta)

    def step(self, theta: Doubles) -> tuple[Doubles, Floats, Floats]:
        """One pass: the step from θ to the optimum, its length, and Σ w·r² at θ."""
        block_rows = None if self.expansion or self.rows.steps else self.rows.long_block_rows
        parts = self.rows.reduce(partial(_block_sums, self.expansion, theta), block_rows=block_rows)
        sums = Doubles(np.array([p.hi for p in parts]).T, np.array([p.lo for p in parts]).T)
        root, head = self.inverse.root, self.factor[0, 0]
        slopes = sums[1:-1] - self._mean[: len(root)] * sums[0] - theta[1:] * self.alpha
        whitened = np.vstack([head * sums.hi[0], root.T @ slopes.hi])
        beyond = self.inverse.beyond(slopes.hi)
        move = root @ whitened[1:] + self.inverse.rest * beyond
        length = row_norms(np.vstack([whitened, beyond]).T)
        return self.through(Doubles.of(head * whitened[0]), move), length, sums.hi[-1]

    def noise(self, theta: Doubles, rss: Floats) -> Floats:
        """How much of a step's length may be the rounding of double-double itself."""
        sizes = self.sizes
        magnified = 1 + sizes[1:] @ (row_norms(self.inverse.root) + self.inverse.rest)
        return DOUBLES_ERROR * (sizes @ np.abs(theta.hi) + magnified * np.sqrt(rss))

    def reach(self, report: Report) -> Floats:
        """The most that each reported coefficient moves when the fitted values move by 1."""
        reach = row_norms(report(Doubles.of(self.factor)).hi)
        if self.inverse.rest:
            reach[0] += self.inverse.rest * np.linalg.norm(self.scatter.mean[: len(reach) - 1])
            reach[1:] += self.inverse.rest
        return reach[:, None]

    def solve(self, report: Report) -> Solution:
        """Iterative refinement, until `report(θ)` has all its digits, or stops gaining any."""
        root, share, reach = self.inverse.root, self.inverse.error, self.reach(report)
        theta = self.through_mean(root @ (root.T @ self.scatter.cross))
        previous, passes, done = np.full(theta.hi.shape[1], np.inf), 0, False
        while not done and passes < MOST_PASSES:
            step, length, rss = self.step(theta)
            theta, noise, passes = theta + step, self.noise(theta, rss), passes + 1
            stalled, previous = length > np.maximum(previous / 2, noise), length
            distance = np.where(stalled, 10, 2 * share) * length + noise
            exact = (reach * distance <= EPSILON * np.abs(report(theta).hi)).all(axis=0)
            done = bool((exact | stalled | (distance <= 2 * noise)).all())
        rss = rss - length**2  # what the last step gained
        resolved = rss > 4 * share * length**2 + noise**2
        return Solution(theta, distance, reach * distance, np.where(resolved, rss, 0), passes)

    def solve_each(self, alphas: Floats, report: Report) -> Solution:
        """Solve with a penalty for each target, none of them below this problem's."""
        whole = self.solve(report)
        for alpha in np.unique(alphas[alphas > self.alpha]):
            part, own = self.under(alpha).solve(report), alphas == alpha
            whole.theta[:, own], whole.errors[:, own] = part.theta[:, own], part.errors[:, own]
            whole.distance[own], whole.rss[own] = part.distance[own], part.rss[own]
        return whole

    def assess(self, theta: Doubles, passes: int) -> Solution:
        """How good a θ from another method is."""
        _, length, rss = self.step(theta)
        distance = 2 * length + self.noise(theta, rss)
        return Solution(theta, distance, self.reach(lambda same: same) * distance, rss, passes)
