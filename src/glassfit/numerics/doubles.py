"""Double-double arithmetic: a number is the unevaluated sum of two floats, good to 31 digits.

It rests on two identities: the rounding error of a sum, and that of a product, is itself a float
that a few more operations give exactly. `longdouble` would not do: it is often plain float64.
Every kernel that uses them is in this file, as a kernel's cache misses changes in other files.
"""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numba.extending import intrinsic, overload, register_jitable

from glassfit.numerics.arrays import Floats, Ints
from glassfit.numerics.jit import kernel, readonly

LANES = 64  # rows that the kernel treats side by side


@register_jitable(fastmath=False)  # type: ignore[untyped-decorator]
def _two_sum(a: Any, b: Any) -> tuple[Any, Any]:
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


@intrinsic  # type: ignore[untyped-decorator]
def _instruction(context: Any, a: Any, b: Any, c: Any) -> Any:
    return a(a, b, c), lambda context, builder, signature, arguments: builder.fma(*arguments)


def _fma(a: float, b: float, c: float) -> float:
    """a·b + c, rounded once. This body runs only under NUMBA_DISABLE_JIT."""
    plain = a * b + c
    return float(Fraction(a) * Fraction(b) + Fraction(c)) if np.isfinite(plain) else plain


@overload(_fma, jit_options={"fastmath": False})
def _compiled_fma(a, b, c):  # type: ignore[no-untyped-def]  # Numba wants the signatures alike
    return lambda a, b, c: _instruction(a, b, c)


@register_jitable(fastmath=False)  # type: ignore[untyped-decorator]
def _add_product(hi: float, lo: float, x: float, b_hi: float, b_lo: float) -> tuple[float, float]:
    """(hi, lo) + x·(b_hi, b_lo)."""
    product = x * b_hi
    total, error = _two_sum(hi, product)
    return total, lo + (error + _fma(x, b_lo, _fma(x, b_hi, -product)))


@register_jitable(fastmath=False)  # type: ignore[untyped-decorator]
def _product(a_hi: float, a_lo: float, b_hi: float, b_lo: float) -> Any:
    return _two_sum(*_add_product(0.0, a_lo * b_hi, a_hi, b_hi, b_lo))


@kernel()
def _multiply(a_hi: Floats, a_lo: Floats, b_hi: Floats, b_lo: Floats, out: Floats) -> None:
    for i in range(len(a_hi)):
        out[0, i], out[1, i] = _product(a_hi[i], a_lo[i], b_hi[i], b_lo[i])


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

    def __mul__(self, other: Any) -> "Doubles":
        other = Doubles.of(other)
        parts = np.broadcast_arrays(self.hi, self.lo, other.hi, other.lo)
        out = np.empty((2, parts[0].size))
        a_hi, a_lo, b_hi, b_lo = (readonly(part).reshape(-1) for part in parts)
        _multiply(a_hi, a_lo, b_hi, b_lo, out)
        return Doubles(*out.reshape(2, *parts[0].shape))

    def sum(self) -> "Doubles":
        """Along the first axis. A running sum's errors all follow from its partial sums."""
        running = np.cumsum(np.concatenate([np.zeros((1, *self.hi.shape[1:])), self.hi]), axis=0)
        errors = _two_sum(running[:-1], self.hi)[1] + self.lo
        return Doubles(*_two_sum(running[-1], errors.sum(axis=0)))


@kernel()
def _residual_sums(
    X: Floats, y: Floats, w: Floats, minus: Floats, tile: Floats, r: Floats, sums: Floats
) -> None:
    """Add w·r·(1, x) and w·r² to `sums`, for r = y + (1, x)·minus. Index 0 is hi, and 1 is lo.

    Rows are transposed into `tile` and summed per lane, which lets every inner loop use SIMD.
    """
    n_rows, width = X.shape
    for first in range(0, n_rows, LANES):
        lanes = min(LANES, n_rows - first)
        rows, targets, weights = X[first:], y[first:], w[first:]
        for i in range(lanes):
            r[0, i], r[1, i] = targets[i], 0.0
            for j in range(width):
                tile[j + 1, i] = rows[i, j]
        for j in range(width + 1):
            b_hi, b_lo = minus[0, j], minus[1, j]
            for i in range(lanes):
                r[0, i], r[1, i] = _add_product(r[0, i], r[1, i], tile[j, i], b_hi, b_lo)
        for i in range(lanes):
            hi, lo = _two_sum(r[0, i], r[1, i])
            r[0, i], r[1, i] = _add_product(0.0, 0.0, weights[i], hi, lo)
            sums[0, width + 1, i] += r[0, i] * hi
        for j in range(width + 1):
            for i in range(lanes):
                sums[0, j, i], sums[1, j, i] = _add_product(
                    sums[0, j, i], sums[1, j, i], tile[j, i], r[0, i], r[1, i]
                )


def residual_sums(X: Floats, y: Floats, w: Floats, theta: Doubles) -> Doubles:
    """Σ w·r, then Σ w·r·x for each column, then Σ w·r², for the residuals r = y − (1, x)·θ."""
    width = X.shape[1]
    sums = np.zeros((2, width + 2, LANES))
    scratch = np.ones((width + 1, LANES)), np.empty((2, LANES))
    minus = -np.array([theta.hi, theta.lo])
    _residual_sums(readonly(X), readonly(y), readonly(w), minus, *scratch, sums)
    return Doubles(sums[0].T, sums[1].T).sum()


@kernel()
def _polynomial_terms(
    X: Floats, recurrence: Floats, factors: Ints, table: Floats, out: Floats
) -> None:
    n_rows, width = X.shape
    for i in range(n_rows):
        for j in range(width):
            hi, lo, last_hi, last_lo = 1.0, 0.0, 0.0, 0.0
            for k in range(len(recurrence)):
                a, b = _two_sum(X[i, j], -recurrence[k, 0, j])
                a, b = _product(a, b, hi, lo)
                a, b = _add_product(a, b, -recurrence[k, 1, j], last_hi, last_lo)
                last_hi, last_lo = hi, lo
                hi, lo = _product(a, b, recurrence[k, 2, j], 0.0)
                table[0, (k + 1) * width + j], table[1, (k + 1) * width + j] = hi, lo
        for t in range(factors.shape[1]):
            hi, lo = table[0, factors[0, t]], table[1, factors[0, t]]
            for f in range(1, len(factors)):
                hi, lo = _product(hi, lo, table[0, factors[f, t]], table[1, factors[f, t]])
            out[0, i, t], out[1, i, t] = hi, lo


def polynomial_terms(X: Floats, recurrence: Floats, factors: Ints) -> Doubles:
    """Products of polynomials Pₖ₊₁ = ((x − a)·Pₖ − b·Pₖ₋₁)·c, with (a, b, c) = recurrence[k, :, j].

    Each column of `factors` makes a term, and names Pₖ of X's column j as k·columns + j.
    """
    table = np.zeros((2, (len(recurrence) + 1) * X.shape[1]))
    table[0] = 1
    out = np.empty((2, len(X), factors.shape[1]))
    _polynomial_terms(readonly(X), readonly(recurrence), factors.copy(), table, out)
    return Doubles(*out)
