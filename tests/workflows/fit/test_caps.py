"""A target that piles up at its greatest value."""

import numpy as np
import polars as pl
import pytest

import glassfit


@pytest.mark.parametrize("family", ["linear", "additive"])
@pytest.mark.parametrize("shift", [-20, 20])
def test_no_prediction_passes_a_cap_and_an_ordinary_greatest_value_is_none(family, shift):
    rng = np.random.default_rng(0)
    a, b = rng.uniform(0, 5, (2, 400))
    y, corner = rng.normal(a + b + shift, 0.2), pl.DataFrame({"a": [5.0], "b": [5.0]})

    def at_the_corner(target):
        table = pl.DataFrame({"a": a, "b": b, "y": target})[(a + b < 9).nonzero()[0]]
        model = glassfit.fit(table, "y", models=family, pairs=0, folds=2)
        return model.predict(corner)["prediction"].item() - shift

    assert at_the_corner(y.clip(None, 7 + shift)) == 7
    assert at_the_corner(y) == pytest.approx(10, abs=0.2)
