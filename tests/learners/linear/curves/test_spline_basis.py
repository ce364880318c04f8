import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import BSpline

from glassfit.learners.linear.curves.spline_basis import SplineBasis
from glassfit.numerics.blocks import ArrayRows


@pytest.mark.parametrize(("values", "n_knots"), [(2, 5), (3, 5), (4, 5), (200, 2), (200, 12)])
def test_the_terms_are_running_sums_of_b_splines(values, n_knots):
    x = np.random.default_rng(0).lognormal(size=(values, 1))
    basis, degree = SplineBasis.learn(ArrayRows.of(x), n_knots), min(values - 1, 3)
    knots = np.pad(basis.knots[0], degree, mode="edge")
    steps = BSpline(knots, np.tri(len(knots) - degree - 1)[:, 1:], degree)
    at = np.linspace(x.min(), x.max(), 300)
    assert_allclose(basis.transform(at[:, None]), steps(at), atol=1e-13)
