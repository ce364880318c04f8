"""`explain --json`'s terms are the model: a reader that knows only them predicts the same."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import CubicHermiteSpline

import glassfit

rng = np.random.default_rng(0)
A, B, NOISE = rng.uniform(10, 20, 400), rng.normal(size=400), rng.normal(size=400)
CITY = rng.choice(["Oslo", "Rome", "Lima"], 400)
TABLE = pl.DataFrame({"a": A, "b": B, "city": CITY}).with_columns(
    y=5 * np.sin(A) + A * B + 2 * (CITY == "Rome") + NOISE
)


def value_of(term):
    column = TABLE[term["columns"][0]].to_numpy()
    if term["kind"] == "line":
        return term["coefficient"] * column
    if term["kind"] == "levels":
        return np.array([term["values"][term["levels"].index(level)] for level in column])
    if term["kind"] == "curve":
        return CubicHermiteSpline(term["knots"], term["values"], term["slopes"])(column)
    powers = {"1": 1} | {
        name + mark: TABLE[name].to_numpy() ** power
        for name in term["columns"]
        for power, mark in enumerate(["", *"²³⁴⁵⁶⁷⁸⁹"], 1)
    }
    return sum(
        coefficient * np.prod([powers[factor] for factor in product.split(" × ")], axis=0)
        for product, coefficient in term["coefficients"].items()
    )


@pytest.mark.parametrize("family", ["linear", "polynomial", "spline"])
def test_the_terms_add_up_to_the_prediction_and_are_ranked_by_their_spread(family):
    model = glassfit.fit(TABLE, "y", models=family, transform="none")
    told = json.loads(json.dumps(model.explanation))
    values = [value_of(term) for term in told["terms"]]
    assert_allclose(told["intercept"] + sum(values), model.predict(TABLE)["prediction"], atol=1e-4)
    spreads = np.std(values, axis=1)
    assert_allclose([term["importance"] for term in told["terms"]], spreads, rtol=1e-4)
    assert list(spreads) == sorted(spreads, reverse=True)


@pytest.mark.parametrize("positive", ["False", "True"])
def test_with_two_classes_they_are_the_positive_one_s_log_odds(positive):
    table = TABLE.with_columns(y=np.where(B + NOISE > 0, "True", "False"))
    model = glassfit.fit(table, "y", models="linear", positive=positive, transform="none")
    p, told = model.predict(table)[f"probability_{positive}"].to_numpy(), model.explanation
    assert_allclose(told["intercept"] + sum(map(value_of, told["terms"])), np.log(p / (1 - p)))


@pytest.mark.parametrize("family", ["knn", "mlp"])
def test_networks_and_neighbours_are_one_opaque_term(family):
    path = Path(__file__).parents[1] / "released" / "format-1" / f"{family}-log.glassfit"
    (term,) = glassfit.load(path).explanation["terms"]
    assert (term["kind"], term["columns"]) == ("opaque", ["size", "city"])
