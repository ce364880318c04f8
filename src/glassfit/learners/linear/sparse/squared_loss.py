"""Half the weighted mean of squared residuals, with the intercept centred away.

With many rows and few columns, one pass gives the Gram matrix, and no round reads the rows again.
Otherwise the columns are kept, and only a working set's products are ever formed.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import GlassfitError
from glassfit.learners.linear.least_squares.scatter import LARGEST, Scatter, check_finite
from glassfit.learners.linear.sparse.factored import HessianFactor
from glassfit.learners.linear.sparse.penalty import Dual, State
from glassfit.numerics.blocks import ArrayRows, Block, Rows

MOST_GRAM_COLUMNS = 500
ROUNDING = 1e-14  # of a sum of products, relative to the product of the norms


class SquaredLoss(ABC):
    is_quadratic, is_sparse = True, False
    mean: Floats  # of each column and then of y, or 0 without an intercept
    norms: Floats
    variance: float  # of y about that mean

    @abstractmethod
    def _residuals(self, beta: Floats) -> tuple[Floats, float]:
        """Return the residuals' mean product with each column, and their mean square."""

    @abstractmethod
    def hessian(self, state: State, rows: Ints, columns: Ints) -> Floats: ...

    def factor(self, state: State, members: Ints) -> HessianFactor:
        raise TypeError("Only sparse columns are kept as a factor.")

    def at(self, beta: Floats) -> State:
        descent, square = self._residuals(beta)
        with_target = square + float(beta @ descent)
        rounding = ROUNDING * (self.variance**0.5 + self.norms @ np.abs(beta)) * self.norms
        dual = Dual(descent, rounding, lambda s: s * with_target - s * s * square / 2)
        return State(beta, square / 2, descent, dual)

    def intercept(self, coef: Floats) -> Floats:
        return np.asarray(self.mean[-1] - coef @ self.mean[:-1])


@dataclass(eq=False)
class Gram(SquaredLoss):
    matrix: Floats  # the mean products of the centred (X, y)
    mean: Floats
    weight: float

    def __post_init__(self) -> None:
        self.norms = np.sqrt(self.matrix.diagonal()[:-1].clip(0))
        self.norms[self.norms <= ROUNDING * np.abs(self.mean[:-1])] = 0
        self.variance = max(float(self.matrix[-1, -1]), 0.0)

    @classmethod
    def of_each_target(cls, rows: Rows, centred: bool) -> Iterator[Self]:
        scatter = Scatter.of(rows, centred=centred, squared=True)
        if not scatter.in_range:
            refuse_extremes(rows)
        for target in range(rows.n_features, len(scatter.matrix)):
            kept = np.r_[: rows.n_features, target]
            matrix = scatter.matrix[np.ix_(kept, kept)] / scatter.weight
            yield cls(matrix, scatter.mean[kept], scatter.weight)

    def merged(self, other: "Gram") -> "Gram":
        share, apart = other.weight / (self.weight + other.weight), other.mean - self.mean
        matrix = (1 - share) * (self.matrix + share * np.outer(apart, apart)) + share * other.matrix
        return Gram(matrix, self.mean + share * apart, self.weight + other.weight)

    def errors(self, coef: Floats, intercept: Floats) -> Floats:
        """The mean squared error on these rows, of each row of `coef`."""
        both = np.column_stack([-coef, np.ones(len(coef))])
        spread = np.vecdot(both @ self.matrix, both).clip(0)
        return np.asarray(spread + (both @ self.mean - intercept) ** 2)

    def _residuals(self, beta: Floats) -> tuple[Floats, float]:
        products = self.matrix[-1] - np.dot(beta, self.matrix[:-1])
        return products[:-1] * (self.norms > 0), max(products[-1] - beta @ products[:-1], 0.0)

    def hessian(self, state: State, rows: Ints, columns: Ints) -> Floats:
        return self.matrix[rows].take(columns, axis=1)


class Columns(SquaredLoss):
    """Each column times √w is a row of `A`. Sparse ones are centred only through `shift`."""

    @np.errstate(all="ignore")  # what is not finite is reported at the end
    def __init__(self, data: Block, centred: bool) -> None:
        shares = data.weights / data.weights.sum()
        self.root = np.sqrt(shares)
        self.mean = np.append(shares @ data.X, shares @ data.y) * centred
        self.target = self.root * (data.y - self.mean[-1])
        self.variance = float(self.target @ self.target)
        self.A: Any
        self.is_sparse = sparse.issparse(data.X)
        if self.is_sparse:
            self.A = sparse.csr_array(data.X.T @ sparse.diags_array(self.root))
            self.shift, squares = self.mean[:-1], self.A.power(2).sum(axis=1)
        else:
            self.A = np.subtract(data.X.T, self.mean[:-1, None], order="C")
            self.A *= self.root
            self.shift, squares = 0 * self.mean[:-1], np.vecdot(self.A, self.A)
        if not np.max(np.append(squares, self.variance)) < LARGEST**2:
            refuse_extremes(ArrayRows.of(*data[:3]))
        centred_squares = squares - self.shift**2
        noise = ROUNDING * self.shift**2 + (ROUNDING * self.mean[:-1]) ** 2
        self.norms = np.sqrt(np.where(centred_squares > noise, centred_squares, 0))

    @cached_property
    def _varies(self) -> Floats:
        return (self.norms > 0).astype(np.float64)

    def _residuals(self, beta: Floats) -> tuple[Floats, float]:
        used = np.flatnonzero(beta)
        residuals = self.target - beta[used] @ self.A[used] + (self.shift @ beta) * self.root
        products = self.A.dot(residuals) - self.shift * (self.root @ residuals)
        return products * self._varies, float(residuals @ residuals)

    def hessian(self, state: State, rows: Ints, columns: Ints) -> Floats:
        first = self.A[rows]
        products = first @ (first if rows is columns else self.A[columns]).T
        if not self.is_sparse:
            return np.asarray(products)
        return np.asarray(products.toarray() - np.outer(self.shift[rows], self.shift[columns]))

    def factor(self, state: State, members: Ints) -> HessianFactor:
        return HessianFactor.of_difference(self.A[members], self.shift[members, None])


def suits_gram(X: Any) -> bool:
    return not sparse.issparse(X) and X.shape[1] <= min(X.shape[0], MOST_GRAM_COLUMNS)


def squared_losses(rows: Rows, centred: bool) -> Iterator[SquaredLoss]:
    """One for each target."""
    if not isinstance(rows, ArrayRows) or rows.steps or suits_gram(rows.data.X):
        return Gram.of_each_target(rows, centred)
    targets = np.asarray(rows.data.y, dtype=np.float64).reshape(rows.n_rows, -1).T
    return (Columns(rows.data._replace(y=y), centred) for y in targets)


def refuse_extremes(rows: Rows) -> None:
    check_finite(rows)
    raise GlassfitError("X or y has a column that is too extreme to square. Change its units.")
