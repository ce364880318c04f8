import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import curve_fit
from scipy.special import expit

from glassfit import CurveRegression, GlassfitWarning

FORMULAS = {
    "exponential": lambda x, a, b, c: a * np.exp(b * x) + c,
    "logistic": lambda x, L, k, x0, c: L * expit(k * (x - x0)) + c,
}
T = np.linspace(0, 10, 40)
NOISE = np.random.default_rng(0).normal(size=40)
CURVES = [
    ("exponential", T, [2, 0.5, -7]),
    ("exponential", T, [-3e5, -0.8, 1e6]),
    ("exponential", T, [500, 0.01, 0.5]),
    ("exponential", np.geomspace(1e-3, 1e3, 40), [4, -30, 1]),
    ("logistic", T, [10, 1.5, 4, 2]),
    ("logistic", T, [1e-4, -3, 8, 1e-4]),
    ("logistic", T, [100, 0.8, 11, 5]),
    ("logistic", 2000 + T, [10, 2, 2003, 1]),
    ("logistic", np.geomspace(1e-2, 1e4, 40), [10, 2, 3, 1]),
]


@pytest.mark.parametrize(("form", "x", "truth"), CURVES)
def test_recovers_an_exact_curve(form, x, truth):
    model = CurveRegression(form).fit(x[:, None], FORMULAS[form](x, *truth))
    assert list(model.params_.values()) == pytest.approx(truth, rel=1e-7)


@pytest.mark.parametrize(("form", "x", "truth"), CURVES)
def test_agrees_with_scipy_started_at_the_truth(form, x, truth):
    y, w = FORMULAS[form](x, *truth), np.linspace(1, 3, 40)
    y += 0.003 * y.std() * NOISE
    model = CurveRegression(form).fit(x[:, None], y, w)
    tight = {"xtol": 1e-14, "ftol": 1e-14, "gtol": None, "method": "trf", "jac": "3-point"}
    params, covariance = curve_fit(FORMULAS[form], x, y, truth, w**-0.5, **tight)
    stderr = np.sqrt(covariance.diagonal())
    assert (np.abs(model.summary().estimates - params) < 1e-3 * stderr).all()
    assert model.summary().stderr == pytest.approx(stderr, rel=1e-3)


@given(st.integers(0, 2**32), st.sampled_from(list(FORMULAS)))
def test_never_fits_worse_than_the_true_curve(seed, form):
    rng = np.random.default_rng(seed)
    x, rate = rng.uniform(0, 10, 60), rng.choice([-1, 1]) * rng.uniform(0.3, 2)
    truth = FORMULAS[form](x, 5, rate, *rng.uniform(2, 8, 1 + (form == "logistic")))
    y = truth + 0.05 * truth.std() * rng.normal(size=60)
    model = CurveRegression(form).fit(x[:, None], y)
    assert np.sum((y - model.predict(x[:, None])) ** 2) <= np.sum((y - truth) ** 2)


def test_intervals_cover_new_rows():
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 5, 10_000)
    y, new = np.exp(x) + rng.normal(size=(2, 10_000))
    lower, upper = CurveRegression().fit(x[:, None], y).predict_interval(x[:, None], 0.9)
    assert np.mean((lower < new) & (new < upper)) == pytest.approx(0.9, abs=0.01)


def test_equations_name_the_column():
    table = pd.DataFrame({"day": T, "year": 2000 + T})
    growth, rise = 2 * np.exp(0.5 * (T - 10)) - 7, 10 * expit(2 * (T - 3)) + 1
    equation = CurveRegression(feature="year").fit(table, growth).equation()
    assert equation == "y = 2·exp(0.5·(year − 2010)) − 7"
    assert CurveRegression().fit(table, 3 * np.exp(-T) + 1).equation() == "y = 3·exp(−1·day) + 1"
    equation = CurveRegression("logistic").fit(table, rise).equation("t", "cases")
    assert equation == "cases = 10 / (1 + exp(−2·(t − 3))) + 1"


@pytest.mark.parametrize(
    ("form", "x", "y", "message"),
    [
        ("exponential", T, 3 * T + 1, "straight line"),
        ("exponential", T, T == 10, "no finite best"),
        ("exponential", T, 0 * T + 0.1, "too few distinct"),
        ("exponential", T > 5, T > 5, "too few distinct"),
        ("logistic", 0 * T, 0 * T + 1, "too few distinct"),
        ("logistic", T, T > 5, "no finite best|too few distinct"),
        ("logistic", T, np.exp(T / 5), "no finite best|too few distinct"),
    ],
)
def test_a_curve_that_the_data_does_not_determine_warns_and_still_predicts(form, x, y, message):
    with pytest.warns(GlassfitWarning, match=message):
        model = CurveRegression(form).fit(1.0 * x[:, None], 1.0 * y)
    assert not model.certificate_.proved
    assert np.isnan(model.summary().stderr).all()
    assert model.predict(1.0 * x[:, None]) == pytest.approx(1.0 * y, abs=1e-3)


def test_the_trace_descends_to_the_fit(reopened):
    y = np.exp(0.3 * T) + NOISE
    model = reopened(CurveRegression(trace=True).fit(T[:, None], y))
    losses = [np.sum((y - curve(T)) ** 2) for curve in model.trace_]
    assert losses[0] > losses[1] > losses[-1] == np.sum((y - model.predict(T[:, None])) ** 2)
