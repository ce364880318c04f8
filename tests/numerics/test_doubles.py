from fractions import Fraction

import numpy as np
import pytest

from glassfit.numerics.doubles import Doubles, residual_sums

rng = np.random.default_rng(0)
fractions = np.vectorize(Fraction, otypes=[object])


def exact(value):
    return fractions(value.hi) + fractions(value.lo)


def random(*shape):
    return Doubles.of(rng.normal(size=shape)) * rng.normal(size=shape)


def test_arithmetic_keeps_thirty_digits():
    a, b = random(50, 2), random(50, 2)
    expected = ((exact(a) - exact(b)) * exact(a) + 3).sum(axis=0)
    assert np.abs(exact(((a - b) * a + 3).sum()) / expected - 1).max() < 1e-30


@pytest.mark.parametrize("n_rows", [1, 64, 150])
def test_residual_sums_survive_cancellation(n_rows):
    X, theta, w = rng.normal(size=(n_rows, 3)), random(4), rng.uniform(size=n_rows)
    y = theta.hi[0] + X @ theta.hi[1:]
    design = fractions(np.c_[np.ones(n_rows), X])
    r = fractions(y) - design @ exact(theta)
    expected = (fractions(w) * r) @ np.column_stack([design, r])
    assert np.abs(exact(residual_sums(X, y, w, theta)) / expected - 1).max() < 1e-12
