"""Polynomials of several features, in a basis that stays well conditioned.

Raw powers of x = 2000, …, 2024 are nearly parallel. So each feature gets the polynomials that are
orthonormal on its own training values, which follow from P₀ = 1 by

    Pₖ₊₁(x) = ((x − centreₖ)·Pₖ(x) − couplingₖ·Pₖ₋₁(x))·scaleₖ,

and the term with exponents (a, b, …) is Pₐ(x₀)·P_b(x₁)·…. The terms span what the monomials span.
"""

import math
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from itertools import combinations_with_replacement
from operator import imul
from typing import Annotated, Self

import numpy as np

from glassfit.core.arrays import Floats, Ints, Mask
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.parameters import count
from glassfit.core.storage import stored
from glassfit.core.storage.marks import Before, Dims, Ge, Le
from glassfit.numerics.blocks import Block, Rows
from glassfit.numerics.doubles import Doubles, polynomial_terms
from glassfit.numerics.quantiles import extremes

MOST_TERMS = 10_000


def graded_exponents(n_features: int, degree: int) -> Ints:
    """Every monomial but the constant, by rising degree: x₀, x₁, x₀², x₀x₁, x₁², …"""
    count(0).check("degree", degree)
    if (terms := math.comb(n_features + degree, degree) - 1) > MOST_TERMS:
        raise GlassfitError(
            f"Degree {degree} in {n_features:,} features makes more than {MOST_TERMS:,} terms. "
            "Lower the degree, or use fewer features."
        )
    exponents = [
        np.bincount(factors, minlength=n_features)
        for total in range(1, degree + 1)
        for factors in combinations_with_replacement(range(n_features), total)
    ]
    return np.array(exponents, dtype=np.int64).reshape(terms, n_features)


def _polynomials(recurrence: Floats, X: Floats) -> list[Floats]:
    """P₀, P₁, … of each column."""
    values = [np.zeros_like(X), np.ones_like(X)]
    for centre, coupling, scale in recurrence:
        values.append(((X - centre) * values[-1] - coupling * values[-2]) * scale)
    return values[1:]


def _stieltjes_sums(
    recurrence: Floats, origin: Floats, block: Block
) -> tuple[float, Floats, Floats]:
    """Σ w, Σ w·P² and Σ w·P²·(x − origin) for the last polynomial P."""
    w = block.weights
    squares = _polynomials(recurrence, block.X)[-1] ** 2
    return w.sum(), np.dot(w, squares), np.dot(w, squares * (block.X - origin))


def _orthonormal(rows: Rows, degree: int, values: list[Floats]) -> Floats:
    """Stieltjes's procedure: each pass normalises one polynomial and finds the next centre."""
    origin, last = np.array([[v[0], v[-1]] for v in values]).T
    counts = np.array([len(v) for v in values])
    span = np.where(counts > 1, last - origin, 1)
    recurrence = np.zeros((degree + 1, 3, rows.n_features))
    for k in range(degree + 1):
        weight, square, moment = rows.reduce(partial(_stieltjes_sums, recurrence[:k], origin))
        exists = (counts > k) & (square > 0)
        square = np.where(exists, square, weight)
        norm = np.sqrt(square / weight)
        recurrence[k] = origin + moment / square, span * norm * (k > 0), 1 / span
        if k:
            recurrence[k - 1, 2] *= exists / norm
    return recurrence[:degree]


@stored("polynomial-basis")
@dataclass(frozen=True, eq=False)
class PolynomialBasis:
    """Terms by rising degree, so that a lower degree's basis is a prefix of a higher's."""

    exponents: Annotated[Ints, Dims("terms", "features"), Ge(0), Le("degree")]  # terms × features
    # `recurrence`: degree × (centre, coupling, scale) × features.
    recurrence: Annotated[Floats, Dims("degree", 3, "features"), Before("exponents")]

    @classmethod
    def learn(cls, rows: Rows, degree: int) -> Self:
        """A feature with k distinct values gets powers below k, since higher ones add nothing."""
        exponents = graded_exponents(rows.n_features, degree)
        values = extremes(rows, degree + 1)
        useful = (exponents < [len(v) for v in values]).all(axis=1)
        return cls(exponents[useful], _orthonormal(rows, degree, values))

    @classmethod
    def through_origin(cls, rows: Rows, degree: int) -> Self:
        """Scaled powers, for a model without an intercept, which centring would bring back."""
        exponents = graded_exponents(rows.n_features, degree)
        recurrence = np.zeros((degree, 3, rows.n_features))
        recurrence[:, 2] = [1 / (np.abs(v).max() or 1) for v in extremes(rows, 1)]
        return cls(exponents, recurrence)

    def _is_consistent(self) -> bool:
        every = graded_exponents(self.exponents.shape[1], len(self.recurrence))
        return np.array_equal(self.exponents, every[self.has(every)])

    def has(self, exponents: Ints) -> Mask:
        """Which of these monomials are among the terms: a 0/1 column's square is not."""
        return np.asarray((exponents <= self.exponents.max(axis=0, initial=0)).all(axis=1))

    @property
    def width(self) -> int:
        return len(self.exponents)

    def transform(self, X: Floats) -> Floats:
        table = np.hstack(_polynomials(self.recurrence, np.asarray(X, dtype=np.float64)))
        terms: Floats = reduce(imul, (table.take(columns, axis=1) for columns in self._factors))
        return terms

    def transform_exactly(self, X: Floats) -> Doubles:
        return polynomial_terms(X, self.recurrence, self._factors)

    @property
    def typical(self) -> Floats:
        """About how far each feature's values lie from 0."""
        centres, _, scales = self.recurrence[:1].sum(axis=0)
        spreads = np.divide(1, scales, np.zeros_like(scales), where=scales > 0)
        return np.asarray(spreads + np.abs(centres))

    @property
    def decades(self) -> float:
        """About how many powers of ten from 1 the ordinary coefficients of a term may lie."""
        centres, _, scales = self.recurrence.transpose(1, 0, 2)
        ratios = np.where(scales > 0, scales, 1), 1 + np.abs(centres) * scales
        return float(np.abs(np.log10(ratios)).sum(axis=1).max())

    @cached_property
    def _factors(self) -> Ints:
        """Each term's factors, as columns of the table of every Pₖ(xⱼ); P₀ fills the gaps."""
        n_features = self.exponents.shape[1]
        columns = self.exponents * n_features + np.arange(n_features)
        most = np.count_nonzero(self.exponents, axis=1).max(initial=1)
        return np.sort(columns, axis=1)[:, -most:].T

    def expand(self, theta: Doubles) -> Doubles:
        """Convert each column of θ = (intercept, coef) to the coefficients of monomials."""
        exponents = np.vstack([np.zeros(self.exponents.shape[1], dtype=np.int64), self.exponents])
        position = {term.tobytes(): t for t, term in enumerate(exponents)}
        theta, powers = theta + 0.0, self._powers()
        for feature, own in enumerate(exponents.T):
            # Rising order: a term is expanded before higher ones add to its place.
            for k in range(1, own.max() + 1):
                terms = np.flatnonzero(own == k)
                source, lowered = theta[terms], exponents[terms]
                theta[terms] = source * powers[k][k, feature]
                for power in range(k):
                    lowered[:, feature] = power
                    if powers[k].hi[power, feature]:
                        places = [position[term.tobytes()] for term in lowered]
                        theta[places] += source * powers[k][power, feature]
        return theta

    def _powers(self) -> list[Doubles]:
        """Item k holds Pₖ's ordinary coefficients, as powers × features."""
        degree, _, n_features = self.recurrence.shape
        one = np.zeros((degree + 1, n_features))
        one[0] = 1
        values = [Doubles.of(0 * one), Doubles.of(one)]
        for centre, coupling, scale in self.recurrence:
            times_x = values[-1][np.arange(-1, degree)]
            values.append((times_x - values[-1] * centre - values[-2] * coupling) * scale)
        return values[1:]
