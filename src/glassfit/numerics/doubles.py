"""Double-double arithmetic: a number is the unevaluated sum of two floats, good to 31 digits.

It rests on two identities: the rounding error of a sum, and that of a product, is itself a float
that a few more operations give exactly. `longdouble` would not do: it is often plain float64.
"""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.numerics.jit import worth_compiling


def _two_sum(a: Any, b: Any) -> tuple[Any, Any]:
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


def _halves(a: Floats) -> tuple[Floats, Floats]:
    """Two parts of 26 bits, whose products are exact. Rounding the bits cannot overflow early."""
    high = ((np.asarray(a).view(np.int64) + (1 << 26)) & -(1 << 27)).view(np.float64)
    return high, a - high


def _two_product(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    product, (a1, a2), (b1, b2) = a * b, _halves(a), _halves(b)
    return product, a1 * b1 - product + a1 * b2 + a2 * b1 + a2 * b2


@dataclass(frozen=True)
class Doubles:
    """An array of double-doubles. `hi` alone is the value rounded to float64."""

    hi: Floats
    lo: Floats

    @staticmethod
    def of(value: Any) -> "Doubles":
        if isinstance(value, Doubles):
            return value
        return Doubles(np.array(value, dtype=np.float64), np.zeros(np.shape(value)))

    def __getitem__(self, index: Any) -> "Doubles":
        return Doubles(self.hi[index], self.lo[index])

    def __setitem__(self, index: Any, value: "Doubles") -> None:
        self.hi[index], self.lo[index] = value.hi, value.lo

    def __add__(self, other: Any) -> "Doubles":
        other = Doubles.of(other)
        total, error = _two_sum(self.hi, other.hi)
        return Doubles(*_two_sum(total, error + (self.lo + other.lo)))

    def __sub__(self, other: Any) -> "Doubles":
        other = Doubles.of(other)
        return self + Doubles(-other.hi, -other.lo)

    @np.errstate(all="ignore")  # what is not finite is for the caller to report
    def __mul__(self, other: Any) -> "Doubles":
        other = Doubles.of(other)
        product, error = _two_product(self.hi, other.hi)
        return Doubles(*_two_sum(product, error + (self.hi * other.lo + self.lo * other.hi)))

    def sum(self) -> "Doubles":
        """Along the first axis. A running sum's errors all follow from its partial sums."""
        running = np.cumsum(np.concatenate([np.zeros((1, *self.hi.shape[1:])), self.hi]), axis=0)
        errors = _two_sum(running[:-1], self.hi)[1] + self.lo
        return Doubles(*_two_sum(running[-1], errors.sum(axis=0)))


def residual_sums(X: Floats, y: Floats, w: Floats, theta: Doubles) -> Doubles:
    """Σ w·r, then Σ w·r·x for each column, then Σ w·r², for the residuals r = y − (1, x)·θ."""
    if worth_compiling(len(X) * (X.shape[1] + 3)):  # with the ones, the target and the weight
        from glassfit.numerics.simd import doubles

        return doubles.residual_sums(X, y, w, theta)
    terms = np.column_stack([np.ones(len(X)), X])
    r = Doubles.of(y) - (theta[:, None] * terms.T).sum()
    return ((r * w)[:, None] * np.column_stack([terms, r.hi])).sum()


def polynomial_terms(X: Floats, recurrence: Floats, factors: Ints) -> Doubles:
    """Products of polynomials Pₖ₊₁ = ((x − a)·Pₖ − b·Pₖ₋₁)·c, with (a, b, c) = recurrence[k, :, j].

    Each column of `factors` makes a term, and names Pₖ of X's column j as k·columns + j.
    """
    if worth_compiling(len(X) * factors.size):
        from glassfit.numerics.simd import doubles

        return doubles.polynomial_terms(X, recurrence, factors)
    values = [Doubles.of(np.zeros(X.shape)), Doubles.of(np.ones(X.shape))]
    with np.errstate(all="ignore"):
        for a, b, c in recurrence:
            values.append(((Doubles.of(X) - a) * values[-1] - values[-2] * b) * c)
    table = Doubles(np.hstack([v.hi for v in values[1:]]), np.hstack([v.lo for v in values[1:]]))
    terms = reduce(Doubles.__mul__, (table[:, named] for named in factors))
    return Doubles(np.ascontiguousarray(terms.hi), np.ascontiguousarray(terms.lo))
