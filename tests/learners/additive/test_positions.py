import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import PchipInterpolator

from glassfit.learners.additive.positions import _pchip


@pytest.mark.parametrize("count", [2, 3, 4, 9])
@pytest.mark.parametrize("seed", range(5))
def test_ranks_are_smoothed_by_the_monotone_cubic(count, seed):
    x, y = np.random.default_rng(seed).lognormal(0, 2, (2, count)).cumsum(axis=1)
    at = np.union1d(x, np.linspace(x[0], x[-1], 200))
    assert_allclose(_pchip(x, y, at), PchipInterpolator(x, y)(at), rtol=1e-12)
