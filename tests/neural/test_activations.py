import math

import numpy as np
import pytest

from glassfit import GlassfitError
from glassfit.neural import ACTIVATIONS
from glassfit.neural.activations import activation_named

AT_MINUS_ONE_ZERO_TWO = {
    "identity": [-1, 0, 2],
    "step": [0, 1, 1],
    "logistic": [1 / (1 + math.e), 0.5, 1 / (1 + math.e**-2)],
    "tanh": [math.tanh(-1), 0, math.tanh(2)],
    "arctan": [-math.pi / 4, 0, math.atan(2)],
    "relu": [0, 0, 2],
    "prelu": [-0.25, 0, 2],
    "elu": [1 / math.e - 1, 0, 2],
    "softplus": [math.log(1 + 1 / math.e), math.log(2), math.log(1 + math.e**2)],
}
each = pytest.mark.parametrize("g", ACTIVATIONS.values(), ids=list(ACTIVATIONS))


def test_the_nine_follow_their_formulas():
    assert list(ACTIVATIONS) == list(AT_MINUS_ONE_ZERO_TWO)
    for name, values in AT_MINUS_ONE_ZERO_TWO.items():
        assert ACTIVATIONS[name]([-1, 0, 2]) == pytest.approx(values), name


@each
def test_derivative_matches_finite_differences(g):
    x = np.linspace(-5, 5, 40)
    assert g.derivative(x) == pytest.approx((g(x + 1e-6) - g(x - 1e-6)) / 2e-6, abs=1e-8)


@each
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_far_inputs_do_not_overflow_and_keep_their_type(g, dtype):
    x = np.array([-1e30, -1000, 0, 1000, 1e30], dtype=dtype)
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        for result in g(x), g.derivative(x):
            assert np.isfinite(result).all()
            assert result.dtype == dtype


def test_a_corner_takes_the_slope_on_its_right():
    assert [ACTIVATIONS[name].derivative(0) for name in ("relu", "prelu", "elu")] == [1, 1, 1]


def test_alpha_sets_the_negative_side():
    assert ACTIVATIONS["prelu"](-2, alpha=0.1) == pytest.approx(-0.2)
    elu = ACTIVATIONS["elu"]
    assert elu.derivative(-1, 3) == pytest.approx(elu(-1, 3) + 3)


def test_a_mistyped_name_gets_a_suggestion():
    with pytest.raises(GlassfitError, match='Did you mean "relu"'):
        activation_named("ReLU")
