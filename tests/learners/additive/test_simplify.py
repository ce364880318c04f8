"""Terms are as simple as their truth allows."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from glassfit import AdditiveRegressor
from glassfit.learners.additive import fit
from glassfit.learners.additive.simplify import roundest


def digits(x):
    return len(f"{abs(x):.12e}".split("e")[0].replace(".", "").rstrip("0"))


def test_a_line_has_two_knots_and_a_curve_a_few_round_ones():
    rng = np.random.default_rng(0)
    X = pl.DataFrame({"age": rng.uniform(18, 83, 3000), "income": rng.uniform(9e3, 2e5, 3000)})
    truth = (X["age"] / 20 + np.sin(X["income"] / 4e4)).to_numpy()
    model = AdditiveRegressor().fit(X, rng.normal(truth))
    line, curve = model.terms_["age"], model.terms_["income"]
    assert len(line["knots"]) == 2
    assert len(curve["knots"]) <= 12
    assert max(map(digits, line["knots"] + curve["knots"])) <= 3
    assert np.std(model.predict(X) - truth) < 0.07


@pytest.mark.parametrize("seed", range(3))
def test_no_prediction_changes_materially(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    a, b, c = rng.lognormal(size=(3, 2000))
    X = pl.DataFrame({"a": a, "b": b, "c": c, "town": rng.integers(0, 20, 2000).astype(str)})
    y = rng.normal(np.log(a) + (b > 2) * np.tanh(c) + np.sin(X["town"].cast(int).to_numpy()))
    simple = AdditiveRegressor().fit(X, y).predict(X)
    monkeypatch.setattr(fit, "simplified", lambda *arguments: arguments[-1])
    change = simple - AdditiveRegressor().fit(X, y).predict(X)
    assert 0 < np.std(change) < 0.06  # beside a noise of 1
    assert np.abs(change).max() < 0.75


def test_levels_with_the_same_effect_get_one_value():
    rng = np.random.default_rng(0)
    town = rng.integers(0, 12, 6000)
    X = pl.DataFrame({"town": [f"town {n:02}" for n in town]})
    values = AdditiveRegressor().fit(X, rng.normal(town % 3)).terms_["town"]["values"]
    assert len(set(values)) == 3
    assert_allclose(values, np.arange(12) % 3 - 1, atol=0.07)


def test_levels_that_differ_stay_apart():
    rng = np.random.default_rng(0)
    town = rng.integers(0, 12, 6000)
    X = pl.DataFrame({"town": town.astype(str)})
    assert len(set(AdditiveRegressor().fit(X, rng.normal(town)).terms_["town"]["values"])) == 12


@pytest.mark.parametrize("names", [("latitude", "longitude"), ("Pickup Lat", "pickup_lng")])
def test_two_coordinates_are_one_map(names):
    rng = np.random.default_rng(0)
    north, east, size = rng.uniform(50, 55, 4000), rng.uniform(-3, 1, 4000), rng.random(4000)
    truth = north / 2 + 3 * np.exp(-((north - 52) ** 2) - (east + 1) ** 2) + size
    X = pl.DataFrame({names[0]: north, names[1]: east, "size": size})
    model = AdditiveRegressor().fit(X, rng.normal(truth, 0.3))
    assert list(model.terms_) == ["size", f"{names[1]} × {names[0]}"]
    assert model.terms_[f"{names[1]} × {names[0]}"]["map"]
    assert np.std(model.predict(X) - truth) < 0.1


@pytest.mark.parametrize(
    ("x", "low", "high", "expected"),
    [(37.3, 36, 41, 40), (0.1234, 0.12, 0.13, 0.12), (-4.4, -4.6, -4.3, -4.5), (0.3, -1, 1, 0)],
)
def test_the_roundest_number_in_a_range(x, low, high, expected):
    assert roundest(x, low, high) == expected
