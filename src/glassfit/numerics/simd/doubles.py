"""The double-double work of `numerics.doubles` on many rows. No kernel here may use fastmath."""

from typing import Any

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.numerics.doubles import Doubles
from glassfit.numerics.jit import kernel, readonly
from glassfit.numerics.simd.arithmetic import fma
from glassfit.numerics.simd.tiles import (
    DOUBLES,
    column,
    gather,
    inlined,
    load,
    load_some,
    prefetch,
    store,
    zeros,
)

BATCH = 64  # rows that stay in the first-level cache between their two uses


@inlined
def _two_sum(a: Any, b: Any) -> tuple[Any, Any]:
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


@inlined
def _add_product(hi: Any, lo: Any, x: Any, b_hi: Any, b_lo: Any) -> tuple[Any, Any]:
    """(hi, lo) + x·(b_hi, b_lo). One fma finds what the product and its part in the sum lost."""
    total = hi + x * b_hi
    minus_part = hi - total
    return total, lo + (fma(x, b_lo, hi - (total + minus_part)) + fma(x, b_hi, minus_part))


@inlined
def _product(a_hi: float, a_lo: float, b_hi: float, b_lo: float) -> Any:
    product = a_hi * b_hi
    return _two_sum(product, fma(a_hi, b_hi, -product) + (a_hi * b_lo + a_lo * b_hi))


@kernel()
def _residual_sums(X: Floats, y: Floats, w: Floats, minus: Floats, r: Floats, sums: Floats) -> None:
    """For r = y + (1, x)·minus, add w·r·x to `sums`, and then w·r and w·r², lane by lane.

    In `minus`, `r` and `sums`, row 0 is hi and row 1 is lo.
    """
    p, lows, zero = X.shape[1], sums.shape[1], zeros(X, 1)
    level, squares = lows - 2 * DOUBLES, lows - DOUBLES

    for first in range(0, len(X), BATCH):
        n, level_hi, level_lo, square = min(BATCH, len(X) - first), zero, zero, zero
        for i in range(0, n, DOUBLES):  # a lane for each row
            hi, lo = _two_sum(load_some(y, first + i, n - i), zero + minus[0, 0])
            lo, at = lo + minus[1, 0], (first + i) * p
            for j in range(p):
                x = gather(X, at + j, p, n - i)
                hi, lo = _add_product(hi, lo, x, column(minus, j, (1,)), column(minus, j, (p + 2,)))
                prefetch(X, at + BATCH * p + j * DOUBLES)
            residual, lo = _two_sum(hi, lo)
            weight = load_some(w, first + i, n - i)
            level_hi, level_lo = _add_product(level_hi, level_lo, weight, residual, lo)
            hi, lo = _add_product(zero, zero, weight, residual, lo)
            square = square + hi * residual
            store(r, i, hi)
            store(r, BATCH + i, lo)
        _add_to(sums, level, level_hi, level_lo)
        _add_to(sums, squares, square, zero)
        for j in range(0, p, DOUBLES):  # a lane for each column
            hi, lo = zero, zero
            for i in range(n):
                x = load_some(X, (first + i) * p + j, p - j)
                hi, lo = _add_product(hi, lo, x, column(r, i, (0,)), column(r, i, (BATCH,)))
            _add_to(sums, j, hi, lo)


@inlined
def _add_to(sums: Floats, at: int, hi: Any, lo: Any) -> None:
    below = at + sums.shape[1]
    total, error = _two_sum(load(sums, at, 1), hi)
    total, error = _two_sum(total, error + (load(sums, below, 1) + lo))
    store(sums, at, total)
    store(sums, below, error)


def residual_sums(X: Floats, y: Floats, w: Floats, theta: Doubles) -> Doubles:
    p, minus = X.shape[1], -np.array([theta.hi, theta.lo])
    room = np.zeros((2, (-(-p // DOUBLES) + 2) * DOUBLES))
    _residual_sums(readonly(X), readonly(y), readonly(w), minus, np.empty((2, BATCH)), room)
    ends = Doubles(*room[:, -2 * DOUBLES :].reshape(2, 2, DOUBLES).mT).sum()
    sums = Doubles(*np.empty((2, p + 2)))
    sums[1:-1], sums[:: p + 1] = Doubles(*room[:, :p]), ends
    return sums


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
    table = np.zeros((2, (len(recurrence) + 1) * X.shape[1]))
    table[0] = 1
    out = np.empty((2, len(X), factors.shape[1]))
    _polynomial_terms(readonly(X), readonly(recurrence), factors.copy(), table, out)
    return Doubles(*out)
