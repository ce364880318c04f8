"""A design matrix, and the weighted least squares that every fit here is made of."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import solve_triangular

from glassfit.core.arrays import Floats, Ints, Mask
from glassfit.learners.linear.least_squares.solver import Problem, Solution
from glassfit.numerics.blocks import ArrayRows
from glassfit.numerics.doubles import Doubles

MOST_CELLS = 200_000_000  # of a design that is written out
PLAIN_CONDITION = 1e4  # up to this, float64 keeps twelve digits of a product with the matrix


class Whitened(NamedTuple):
    """Z = (1, X)·F, with ZᵀWZ = I. So (XᵀWX)⁻¹ = F·Fᵀ, and a row's leverage is w·‖z‖²."""

    Z: Floats
    F: Floats


def _halves(X: Floats) -> Doubles:
    return Doubles(*np.hsplit(X, 2))


def solve(problem: Problem) -> Solution:
    return problem.solve(lambda theta: theta)


@dataclass(frozen=True, eq=False)
class Predictors:
    """Coefficients begin with the intercept, which is 0 if there is none."""

    X: Doubles
    intercept: bool

    @property
    def parameters(self) -> int:
        return int(self.intercept + self.X.hi.shape[1])

    @cached_property
    def _is_plain(self) -> bool:
        return not self.X.lo.any()

    @cached_property
    def _packed(self) -> Floats:
        X = self.X.hi if self._is_plain else np.hstack([self.X.hi, self.X.lo])
        return np.ascontiguousarray(X)

    def columns(self, kept: Ints) -> Self:
        whole = len(kept) == self.X.hi.shape[1]
        return self if whole else type(self)(self.X[:, kept], self.intercept)

    def rows(self, kept: Mask) -> Self:
        return type(self)(self.X[kept], self.intercept)

    def problem(self, y: Floats, w: Floats) -> Problem:
        expansion = None if self._is_plain else _halves
        rows = ArrayRows.of(self._packed, y, w)
        return Problem.of(rows, 0, centred=self.intercept, expansion=expansion)

    def exact_times(self, theta: Doubles) -> Doubles:
        """(1, X)·θ in double-double, for a θ with a column for each product."""
        total = Doubles.of(np.zeros((len(self.X.hi), 1))) + theta[:1]
        for j in range(self.X.hi.shape[1]):
            if theta.hi[j + 1].any():
                total = total + self.X[:, j : j + 1] * theta[j + 1 : j + 2]
        return total

    def times(self, theta: Doubles, problem: Problem) -> Floats:
        """The same, as cheaply as the problem's conditioning allows."""
        if problem.inverse.condition > PLAIN_CONDITION:
            return self.exact_times(theta).hi
        origin = problem.scatter.origin[:-1]
        level = (theta * np.append(1, origin)[:, None]).sum().hi
        centred = self.X.hi - origin if self._is_plain else self.X.hi - origin + self.X.lo
        return np.asarray(centred @ theta.hi[1:] + level)

    def whitened(self, problem: Problem, w: Floats) -> Whitened:
        """The solver's F leaves ZᵀWZ near I, so correcting it by Cholesky loses no digit."""
        F = problem.factor[:, 0 if self.intercept else 1 :]
        Z = self.times(Doubles.of(F), problem)
        lower = np.linalg.cholesky(np.dot(Z.T * w, Z))
        correction = solve_triangular(lower, np.eye(len(lower)), lower=True).T
        return Whitened(Z @ correction, F @ correction)
