import numpy as np
import pytest
from numpy.testing import assert_allclose

from glassfit.core.diagnostics import GlassfitError
from glassfit.learners.linear.design import Design
from glassfit.numerics.blocks import ArrayRows


@pytest.mark.parametrize("intercept", [True, False])
def test_whole_blocks_of_zero_weight_count_for_nothing_but_must_be_finite(intercept):
    X = np.random.default_rng(0).normal(5, 2, (60_000, 2))
    w = np.repeat([0.0, 2.0], [40_000, 20_000])
    design, centre = Design.scaling(ArrayRows.of(X, None, w), 0, intercept), X[w > 0].mean(axis=0)
    assert_allclose(design.centre, centre * intercept, rtol=1e-12)
    assert_allclose(design.basis**-2, np.mean((X[w > 0] - design.centre) ** 2, axis=0), rtol=1e-12)
    X[20_000, 1] = np.inf
    with pytest.raises(GlassfitError, match="Column 1 of X is not finite"):
        Design.scaling(ArrayRows.of(X, None, w), 0, intercept)
