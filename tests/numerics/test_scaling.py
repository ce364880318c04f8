import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from glassfit.numerics.scaling import Scaling


@given(st.integers(2, 3000), st.integers(-200, 200), st.sampled_from([0, 1e6]))
def test_merged_blocks_give_the_weighted_moments_in_any_units(rows, exponent, offset):
    rng, unit = np.random.default_rng(rows), 10.0**exponent
    X, weights = np.sort(rng.normal(size=(rows, 2)), axis=0), rng.uniform(0.1, 2, rows)
    mean = np.average(X, axis=0, weights=weights)
    spread = np.sqrt(np.average((X - mean) ** 2, axis=0, weights=weights))
    measured = (X + offset) * unit
    standard = Scaling.of(measured, weights).singles(measured)
    assert standard == pytest.approx((X - mean) / spread, abs=1e-5)


def test_a_constant_column_becomes_zero():
    X = np.tile([0.1, 0, 1.75e12], (3000, 1))
    assert not Scaling.of(X, np.linspace(1, 2, 3000)).singles(X).any()
