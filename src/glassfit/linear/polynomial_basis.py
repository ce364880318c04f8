"""Polynomials of several features, in a basis that stays well conditioned.

Raw powers of x = 2000, …, 2024 are nearly parallel. So each feature gets the polynomials that are
orthonormal on its own training values, which follow from P₀ = 1 by

    Pₖ₊₁(x) = ((x − centreₖ)·Pₖ(x) − couplingₖ·Pₖ₋₁(x))·scaleₖ,

and the term with exponents (a, b, …) is Pₐ(x₀)·P_b(x₁)·…. The terms span what the monomials span.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from itertools import combinations_with_replacement
from operator import mul
from typing import Any, Self

import numpy as np

from glassfit.diagnostics import GlassfitError
from glassfit.linear.checks import check_count
from glassfit.numerics.arrays import Floats, Ints
from glassfit.numerics.blocks import Block, Rows
from glassfit.numerics.doubles import Doubles
from glassfit.numerics.quantiles import extremes
from glassfit.storage import stored

MOST_TERMS = 10_000


def graded_exponents(n_features: int, degree: int) -> Ints:
    """Every monomial but the constant, by rising degree: x₀, x₁, x₀², x₀x₁, x₁², …"""
    check_count("degree", degree, least=0)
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


def _polynomials(recurrence: Floats, x: Any, one: Any) -> list[Any]:
    """P₀, P₁, … at x, in float64 or in `Doubles`."""
    values = [one * 0.0, one]
    for centre, coupling, scale in recurrence:
        values.append(((x - centre) * values[-1] - values[-2] * coupling) * scale)
    return values[1:]


def _moments(recurrence: Floats, origin: Floats, block: Block) -> tuple[float, Floats, Floats]:
    """Σ w, Σ w·P² and Σ w·P²·(x − origin) for the last polynomial P."""
    w = np.ones(len(block.X)) if block.w is None else block.w
    squares = _polynomials(recurrence, block.X, np.ones_like(block.X))[-1] ** 2
    return w.sum(), w @ squares, w @ (squares * (block.X - origin))


def _orthonormal(rows: Rows, degree: int, values: list[Floats]) -> Floats:
    """Stieltjes's procedure: each pass normalises one polynomial and finds the next centre."""
    origin, last = np.array([[v[0], v[-1]] for v in values]).T
    counts = np.array([len(v) for v in values])
    span = np.where(counts > 1, last - origin, 1)
    recurrence = np.zeros((degree + 1, 3, rows.n_features))
    for k in range(degree + 1):
        weight, square, moment = rows.reduce(partial(_moments, recurrence[:k], origin))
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

    exponents: Ints  # terms × features
    recurrence: Floats  # degree × (centre, coupling, scale) × features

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

    @property
    def width(self) -> int:
        return len(self.exponents)

    def transform(self, X: Floats) -> Floats:
        X = np.asarray(X, dtype=np.float64)
        table = np.hstack(_polynomials(self.recurrence, X, np.ones_like(X)))
        terms: Floats = self._terms(partial(table.take, axis=1))
        return terms

    def transform_exactly(self, X: Floats) -> Doubles:
        values = _polynomials(self.recurrence, Doubles.of(X), Doubles.of(np.ones_like(X)))
        table = Doubles(np.hstack([v.hi for v in values]), np.hstack([v.lo for v in values]))
        terms: Doubles = self._terms(lambda columns: table[:, columns])
        return terms

    def _terms(self, columns: Callable[[Ints], Any]) -> Any:
        return reduce(mul, map(columns, self._factors))

    @cached_property
    def _factors(self) -> Ints:
        """Each term's factors, as columns of the table of every Pₖ(xⱼ); P₀ fills the gaps."""
        n_features = self.exponents.shape[1]
        columns = self.exponents * n_features + np.arange(n_features)
        most = np.count_nonzero(self.exponents, axis=1).max(initial=1)
        return np.sort(columns, axis=1)[:, -most:].T

    def to_monomials(self, intercept: float, coef: Floats) -> tuple[float, Floats]:
        """The same polynomial as a constant and the multipliers of x to the `exponents`."""
        theta = self.expand(Doubles.of(np.append(intercept, coef)[:, None])).hi[:, 0]
        return float(theta[0]), theta[1:]

    def expand(self, theta: Doubles) -> Doubles:
        """`to_monomials` for each column of θ = (intercept, coef), one feature at a time."""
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
