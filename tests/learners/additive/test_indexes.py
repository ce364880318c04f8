"""Indexes against a known truth."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from glassfit import AdditiveClassifier, AdditiveRegressor


def indexes_of(model):
    return [term for term in model.terms_.values() if term["kind"] == "index"]


def weights_of(index, first):
    weights = dict(zip(index["columns"], index["weights"], strict=True))
    return {name: weight / weights[first] for name, weight in weights.items()}


def minutes(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pl.DataFrame({name: rng.normal(200, 50, rows) for name in ("day", "eve", "night", "idle")})
    bill = (X["day"] + 0.5 * X["eve"] + 0.25 * X["night"]).to_numpy()
    return X, (bill - 350) / 57, rng


@pytest.mark.parametrize("family", ["gaussian", "poisson", "gamma", "tweedie", "two", "three"])
def test_a_weighted_sum_is_found_under_every_distribution(family):
    X, t, rng = minutes(4000)
    score = 1.5 * np.sin(1.5 * t)
    targets = {
        "gaussian": rng.normal(score, 0.5),
        "poisson": rng.poisson(np.exp(score)),
        "gamma": rng.gamma(4, np.exp(score) / 4),
        "tweedie": rng.gamma(2 * rng.poisson(np.exp(score)), 1),
        "two": rng.random(len(t)) < expit(2 * score),
        "three": np.digitize(3 * score + rng.logistic(size=len(t)), [-2, 2]),
    }
    model = AdditiveClassifier() if family in ("two", "three") else AdditiveRegressor(family=family)
    (index,) = indexes_of(model.fit(X, targets[family]))
    assert weights_of(index, "day") == pytest.approx(
        {"day": 1, "eve": 0.5, "night": 0.25}, abs=0.06
    )
    assert len(model.terms_) <= 2


def test_a_ratio_is_written_as_one():
    rng = np.random.default_rng(0)
    height = rng.normal(1.7, 0.12, 5000)
    X = pl.DataFrame(
        {"weight": rng.lognormal(4.3, 0.2, 5000), "height": height, "age": rng.random(5000)}
    )
    truth = np.abs(X["weight"].to_numpy() / height**2 - 24) / 4
    model = AdditiveRegressor().fit(X, rng.normal(truth, 0.3))
    assert list(model.terms_) == ["(weight / height²)"]
    (index,) = indexes_of(model)
    assert (index["weights"], index["power_law"]) == ([1, -2], True)
    assert np.std(model.predict(X) - truth) < 0.03


def test_its_description_is_enough_to_work_a_prediction_by_hand():
    X, t, rng = minutes(2000)
    X = X.with_columns(X["night"].scatter(range(0, 2000, 50), None))
    model = AdditiveRegressor(max_terms=1).fit(X, rng.normal(np.sin(2 * t), 0.2))
    (index,) = model.terms_.values()
    own = zip(index["columns"], index["weights"], index["fills"], strict=True)
    total = sum(weight * X[name].fill_null(fill) for name, weight, fill in own)
    by_hand = model.intercept_ + np.interp(total, index["knots"], index["values"])
    assert_allclose(model.predict(X), by_hand, atol=1e-9)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("pairs", [None, 0])
def test_additive_data_gets_no_index(seed, pairs):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(300 * 2 ** (seed % 4), 6)) + rng.normal(
        size=(300 * 2 ** (seed % 4), 1)
    ) * (seed % 2)
    y = rng.normal(X[:, 0] + X[:, 1] / 2 + np.sin(2 * X[:, 2]) + X[:, 3] ** 2 / 3)
    assert indexes_of(AdditiveRegressor(pairs=pairs, indexes=4).fit(X, y)) == []


def test_a_product_stays_a_pair():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 3))
    model = AdditiveRegressor().fit(X, rng.normal(X[:, 0] * X[:, 1], 0.3))
    assert "x0 × x1" in model.terms_
    assert indexes_of(model) == []


@pytest.mark.parametrize("options", [{"indexes": 0}, {"pairs": 0}, {"pairs": 3}])
def test_none_is_sought_where_the_user_limits_them(options):
    X, t, rng = minutes(1000)
    model = AdditiveRegressor(**options).fit(X, rng.normal(np.sin(2 * t), 0.2))
    assert all(len(term["columns"]) <= 2 for term in model.terms_.values())
    assert indexes_of(model) == []


def test_a_monotone_column_stays_monotone():
    X, t, rng = minutes(2000)
    model = AdditiveRegressor(increasing="night").fit(X, rng.normal(np.sin(2 * t), 0.2))
    assert indexes_of(model)
    steps = [model.predict(X.with_columns(night=pl.lit(float(v)))) for v in range(0, 400, 20)]
    assert (np.diff(steps, axis=0) >= -1e-12).all()


def test_the_passes_over_all_rows_fit_an_index_too(monkeypatch):
    monkeypatch.setattr("glassfit.selection.families.additive.model._sample_rows", lambda _: 1500)
    X, t, rng = minutes(12_000)
    model = AdditiveRegressor().fit(X, rng.normal(np.sin(2 * t), 0.5))
    assert "On 12,000 rows" in model.certificate_.claim
    assert len(indexes_of(model)) == 1
    assert np.std(model.predict(X) - np.sin(2 * t)) < 0.08
