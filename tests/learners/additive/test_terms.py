"""What is planted in a table comes out as the term that says so."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax

from glassfit import AdditiveClassifier, AdditiveRegressor


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def shares_of(x, knots):
    """Rows × knots: how each row is divided between the knots around it."""
    return np.column_stack([np.interp(x, knots, one) for one in np.eye(len(knots))])


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_a_band_covers_the_true_curve_about_95_times_in_100(rng, family):
    """On average along the curve, which is all that a Bayesian band promises."""
    effects, covered = {"x0": lambda x: np.sin(6 * x), "x1": lambda x: 3 * x**2}, []
    for _ in range(30):
        X = rng.random((600, 2))
        score = sum(f(x) for f, x in zip(effects.values(), X.T, strict=True)) - 1
        if family == "gaussian":
            model = AdditiveRegressor(pairs=0).fit(X, rng.normal(score, 0.5))
        else:
            model = AdditiveClassifier(pairs=0).fit(X, rng.random(600) < expit(score))
        for (name, f), x in zip(effects.items(), X.T, strict=True):
            term = model.terms_[name]
            error = term["values"] - (f(np.array(term["knots"])) - f(x).mean())
            covered.append(np.mean(np.abs(error) < 1.96 * np.array(term["stderr"])))
    assert 0.92 < np.mean(covered) < 0.99


def test_a_straight_effect_takes_about_one_degree_of_freedom_and_a_useless_column_none(rng):
    straight, waves, useless = [], [], []
    for _ in range(10):
        X = rng.normal(size=(1000, 6))
        model = AdditiveRegressor().fit(X, rng.normal(X[:, 0] + np.sin(3 * X[:, 1])))
        freedom = dict(model.certificate_.degrees_of_freedom)
        straight.append(freedom.pop("x0"))
        waves.append(freedom.pop("x1"))
        useless += freedom.values()
    assert np.median(straight) == pytest.approx(1, abs=0.1)
    assert np.mean(straight) < 2
    assert min(waves) > 5
    assert len(useless) <= 10  # of 40


def test_a_blank_has_its_own_effect(rng):
    x, town = rng.normal(size=1000), rng.choice(["a", "b", None], 1000)
    blank = rng.random(1000) < 0.2
    y = np.where(blank, 7, x) + [{"a": 0, "b": 1, None: -3}[name] for name in town]
    X = pl.DataFrame({"x": np.where(blank, np.nan, x), "town": town.tolist()})
    model = AdditiveRegressor().fit(X, rng.normal(y, 0.2))
    queries = pl.DataFrame({"x": [0.0, None, 0.0], "town": ["a", "a", None]})
    assert_allclose(model.predict(queries), [0, 7, -3], atol=0.1)


def test_past_the_data_a_model_is_flat(rng):
    X = rng.uniform(-1, 1, (500, 2))
    model = AdditiveRegressor().fit(X, rng.normal(X[:, 0] + X[:, 0] * X[:, 1], 0.1))
    corners = np.array([[1, 1], [1, -1], [-1, 1]])
    assert_allclose(model.predict(corners), [2, 0, -2], atol=0.3)
    assert_array_equal(model.predict(corners * 1e300), model.predict(corners))


def test_thousands_of_levels_are_shrunken_and_none_pooled(rng):
    effects, shop = rng.normal(size=3000), rng.integers(3000, size=9000)
    y, names = rng.normal(effects[shop]), pl.Series("shop", shop).cast(pl.String)
    model = AdditiveRegressor().fit(names.to_frame(), y)
    assert set(model.terms_["shop"]["levels"]) == set(names)
    best = np.bincount(shop, y)[shop] / (np.bincount(shop)[shop] + 1)  # as both variances are 1
    assert_allclose(model.predict(names.to_frame()), best, rtol=0.05, atol=0.05)
    assert model.predict(pl.DataFrame({"shop": ["new"]})) == pytest.approx(0, abs=0.05)


def test_the_day_of_the_month_is_found(rng):
    days = pl.Series("day", [date(2020, 1, 1) + timedelta(days=i) for i in range(900)])
    payday = 2.0 * (days.dt.day() == 25).to_numpy()
    model = AdditiveRegressor().fit(days[:800].to_frame(), rng.normal(payday[:800], 0.3))
    assert_allclose(model.predict(days[800:].to_frame()), payday[800:], atol=0.3)


def test_a_planted_pair_is_found_and_holds_nothing_of_its_columns_own_effects(rng):
    X = rng.random((2000, 5))
    X[:, 3] = (X[:, 3] + X[:, 1]) / 2
    truth, w = 6 * X[:, 1] * X[:, 3] + X[:, 0], rng.uniform(0.5, 2, 2000)
    y = rng.normal(truth, 0.1)
    model = AdditiveRegressor().fit(X, y, w)
    (pair,) = (term for term in model.terms_.values() if term["kind"] == "surface")
    assert pair["columns"] == ["x1", "x3"]
    assert np.std(model.predict(X) - truth) < 0.03
    A, B = (shares_of(X[:, j], a["knots"]) for j, a in zip((1, 3), pair["axes"], strict=True))
    cells = (A.T * w) @ B / w.sum() * np.array(pair["values"])[:-1, :-1]
    assert np.abs(cells).sum() > 0.05
    assert_allclose(np.r_[cells.sum(axis=0), cells.sum(axis=1)], 0, atol=1e-9)
    alone = AdditiveRegressor(pairs=0).fit(X, y)
    assert {term["kind"] for term in alone.terms_.values()} == {"curve"}


@pytest.mark.parametrize("seed", range(5))
def test_a_slope_for_each_group_comes_out_as_straight_lines(seed):
    rng = np.random.default_rng(seed)
    x, kind = rng.uniform(0, 10, 900), rng.choice(["a", "b"], 900)
    X, truth = pl.DataFrame({"kind": kind, "x": x}), x * (kind == "a")
    model = AdditiveRegressor().fit(X, rng.normal(truth, 0.5))
    assert np.std(model.predict(X) - truth) < 0.07
    assert model.certificate_.degrees_of_freedom["kind × x"] < 8
    pair, curve = model.terms_["kind × x"], model.terms_["x"]
    knots = np.array(pair["axes"][1]["knots"])
    assert_allclose(pair["values"][0][:-1], (knots - 5) / 2, atol=0.35)
    assert_allclose(curve["values"], (np.array(curve["knots"]) - 5) / 2, atol=0.35)


def test_pairs_is_the_most_that_are_kept(rng):
    X = rng.normal(size=(600, 4))
    y = rng.normal(2 * X[:, 0] * X[:, 1] + X[:, 2] * X[:, 3], 0.3)
    assert [name for name in AdditiveRegressor(pairs=1).fit(X, y).terms_ if "×" in name] == [
        "x0 × x1"
    ]


@pytest.mark.parametrize("family", ["gaussian", "poisson", "binomial"])
def test_a_direction_holds_at_every_value_of_every_column(rng, family):
    X = rng.uniform(-2, 2, (1500, 4))
    a, b, c, d = X.T
    score = (a + np.sin(4 * a) - b + np.cos(3 * b) + a * c + c * d) / 2
    X[rng.random(X.shape) < 0.05] = np.nan
    asked = {"increasing": [0], "decreasing": ["x1"]}
    if family == "binomial":
        y = np.where(rng.random(1500) < expit(score), "yes", "no")
        model = AdditiveClassifier(**asked).fit(X, y)
    else:
        y = rng.normal(score, 0.3) if family == "gaussian" else rng.poisson(np.exp(score))
        model = AdditiveRegressor(family=family, **asked).fit(X, y)
    for column, sign in [(0, 1), (1, -1)]:
        grid = np.repeat(X[:30], 1001, axis=0)
        grid[:, column] = np.tile(np.linspace(-3, 3, 1001), 30)
        answers = model.predict_proba(grid)[:, 1] if family == "binomial" else model.predict(grid)
        rises = sign * np.diff(answers.reshape(30, -1))
        assert rises.min() >= 0
        assert rises.sum(axis=1).min() > 0.05


def test_a_direction_against_the_data_leaves_the_column_level(rng):
    X = rng.normal(size=(1000, 2))
    model = AdditiveRegressor(decreasing=0).fit(X, rng.normal(X.sum(axis=1), 0.3))
    assert_allclose(model.predict([[-2, 0], [2, 0], [0, 1]]), [0, 0, 1], atol=0.2)


def test_many_classes_get_their_true_probabilities(rng):
    X = rng.uniform(-2, 2, (2000, 2))
    truth = softmax(np.column_stack([X[:, 0], 1 - X[:, 0] ** 2, np.sin(2 * X[:, 1])]), axis=1)
    y = rng.multinomial(1, truth).argmax(axis=1)
    assert np.abs(AdditiveClassifier().fit(X, y).predict_proba(X) - truth).mean() < 0.03
