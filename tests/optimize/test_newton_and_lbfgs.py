from itertools import islice

import numpy as np
import pytest

from glassfit.optimize.lbfgs import lbfgs
from glassfit.optimize.line_search import Point, line_search
from glassfit.optimize.newton import damped_cholesky, newton


def cone(x):
    """√(1 + x²): from |x| > 1, whole Newton steps run away."""
    root = np.sqrt(1 + x * x)
    return Point(x, root.sum(), x / root, np.diag(root**-3))


@pytest.mark.parametrize("method", [newton, lambda f, start: lbfgs(f, start, lambda _: np.copy)])
def test_the_minimum_is_reached_from_afar_and_past_the_rounding_of_the_value(method):
    points = list(islice(method(cone, cone(np.array([30.0, -4.0, 0.5]))), 60))
    assert np.abs(points[-1].x).max() < 1e-12
    assert (np.diff([point.value for point in points]) < 1e-12).all()


def test_no_step_is_taken_uphill():
    assert line_search(cone, cone(np.ones(1)), np.ones(1)) is None


def test_a_singular_matrix_is_factored():
    R = damped_cholesky(np.ones((3, 3)))
    np.testing.assert_allclose(R.T @ R, 1)
    assert R.diagonal().min() > 0
