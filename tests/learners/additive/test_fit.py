"""The fit holds up under wild values, weights, units, degenerate tables and many rows."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from glassfit import AdditiveClassifier, AdditiveRegressor
from glassfit.learners.additive import fit
from glassfit.learners.additive.axes import Feature, Limits
from glassfit.learners.additive.fit import Fitting
from glassfit.numerics.blocks import ArrayRows, Block
from glassfit.selection.families.additive import model as additive

FAMILIES = ["gaussian", "poisson", "gamma", "tweedie"]


def table(family="gaussian", rows=1000):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (rows, 3))
    score = np.sin(3 * X[:, 0]) + X[:, 1] + X[:, 1] * X[:, 2]
    draw = {
        "gaussian": lambda: rng.normal(score, 0.3),
        "poisson": lambda: rng.poisson(np.exp(score)),
        "gamma": lambda: rng.gamma(2, np.exp(score) / 2),
        "tweedie": lambda: rng.gamma(rng.poisson(np.exp(score / 2)), np.exp(score / 2)),
        "binomial": lambda: rng.random(rows) < expit(2 * score),
        "multinomial": lambda: np.digitize(rng.logistic(2 * score), [-1, 1]),
    }
    return X, draw[family]()


def fitted(family, X, y, w=None, **options):
    """The function from rows to their means, or to the last class's probability."""
    if family in FAMILIES:
        return AdditiveRegressor(family=family, **options).fit(X, y, w).predict
    model = AdditiveClassifier(**options).fit(X, y, w)
    return lambda rows: model.predict_proba(rows)[:, -1]


def distance(found, expected):
    return np.sqrt(np.mean((found - expected) ** 2)) / np.std(expected)


@pytest.mark.parametrize("family", ["gaussian", "gamma"])
@pytest.mark.parametrize("wild", [1e3, 1e12, 1e300])
def test_one_wild_cell_or_target_does_not_bend_the_rest(family, wild):
    X, y = table(family)
    clean, wild_X, wild_y = fitted(family, X, y)(X[1:]), X.copy(), y.copy()
    wild_X[0, 1] = wild_y[0] = wild
    assert distance(fitted(family, wild_X, y)(X[1:]), clean) < 0.05
    assert distance(fitted(family, X, wild_y)(X[1:]), clean) < 0.05


@pytest.mark.parametrize("family", FAMILIES)
def test_the_predictions_add_up_to_the_targets(family):
    X, y = table("gamma")
    y, w = y * np.random.default_rng(1).lognormal(0, 0.7, len(y)), 1 + (X[:, 0] > 0)
    mean = np.average(fitted(family, X, y, w)(X), weights=w)
    assert mean == pytest.approx(np.average(y, weights=w), rel=0.01)


@pytest.mark.parametrize("family", ["gaussian", "poisson", "binomial"])
def test_whole_weights_act_about_like_repeated_rows(family):
    X, y = table(family, 2000)
    X = X.round(1)  # a row that is alone at its values would be learned by heart from its copies
    w = np.where(y > np.mean(y), 2, 1)
    repeated = fitted(family, X.repeat(w, axis=0), y.repeat(w), pairs=0)(X)
    weighted, plain = fitted(family, X, y, w, pairs=0)(X), fitted(family, X, y, pairs=0)(X)
    assert distance(weighted, repeated) < 0.6 * distance(plain, repeated)


def test_a_row_of_no_weight_is_left_out():
    X, y = table()
    w = np.arange(len(y)) % 2
    assert_allclose(fitted("gaussian", X, y, w)(X), fitted("gaussian", X[1::2], y[1::2])(X))


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_unit_of_the_weights_of_amounts_does_not_matter(unit):
    X, y = table()
    y[0], w = 9, 1.5 + X[:, 0]
    assert distance(fitted("gaussian", X, y, w * unit)(X), fitted("gaussian", X, y, w)(X)) < 1e-4


@pytest.mark.parametrize("family", ["gaussian", "poisson", "gamma"])
@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_the_units_of_the_columns_and_the_target_do_not_matter(family, unit):
    X, y = table(family, 400)
    other = X * [unit, 1 / unit, 1] + [0, 0, 1e6]
    assert distance(fitted(family, other, y * unit)(other) / unit, fitted(family, X, y)(X)) < 1e-4


def test_the_origin_of_the_target_does_not_matter():
    X, y = table(rows=400)
    assert distance(fitted("gaussian", X, y + 1e9)(X) - 1e9, fitted("gaussian", X, y)(X)) < 1e-4


def test_columns_that_never_vary_get_no_term():
    X, y = table(rows=300)
    frame = pl.DataFrame({"x": X[:, 0], "one": 1, "blank": np.nan, "word": "a", "none": None})
    assert list(AdditiveRegressor().fit(frame, y).terms_) == ["x"]
    assert_allclose(fitted("gaussian", frame[:, 1:], y)(frame[:, 1:]), y.mean(), atol=1e-3)
    assert_allclose(fitted("binomial", frame[:, 1:], y > 1)(frame[:, 1:]), np.mean(y > 1), 1e-3)


@pytest.mark.parametrize(("family", "value"), [("gaussian", 0), *((f, 7e20) for f in FAMILIES)])
def test_a_constant_target_is_predicted(family, value):
    X, _ = table(rows=50)
    assert_allclose(fitted(family, X, np.full(50, value))(X), value, rtol=1e-9)


@pytest.mark.parametrize(
    ("truth", "error"),
    [
        (lambda a, b: 2 * a - b, 1e-5),
        (lambda a, b: np.sin(3 * a) + b**2, 3e-3),
        (lambda a, b: a * b, 1e-2),
        (lambda a, b: 1.0 * (a > 0), 0.1),
    ],
    ids=["plane", "curves", "product", "step"],
)
def test_a_target_without_noise_is_fitted_closely(truth, error):
    X, _ = table(rows=1200)
    y = truth(X[:, 0], X[:, 1])
    assert (
        distance(
            fitted("gaussian", X[:1000], y[:1000])(X[1000:] * 0.95), truth(*X[1000:, :2].T * 0.95)
        )
        < error
    )


@pytest.mark.parametrize("classes", [2, 4])
def test_perfectly_separated_classes_are_told_apart(classes):
    X, _ = table(rows=400)
    y = np.arange(400) % classes
    X[:, 0] += 3 * y
    model = AdditiveClassifier().fit(X, y)
    assert model.certificate_.proved
    assert_array_equal(model.predict(X), y)
    assert model.predict_proba(X)[range(400), y].mean() > 0.95


@pytest.mark.parametrize("family", [*FAMILIES, "binomial", "multinomial"])
def test_two_to_ten_rows_give_answers_near_their_targets(family):
    X, amounts = table("gamma", 10)
    y = amounts if family in FAMILIES else np.arange(10) % (2 if family == "binomial" else 3)
    for rows in range(2, 11):
        answers = fitted(family, X[:rows], y[:rows])(X)
        assert np.abs(answers - y[:rows].mean()).max() <= 2 * np.ptp(y[:rows])


@pytest.mark.parametrize("family", ["gaussian", "poisson", "gamma", "binomial", "multinomial"])
def test_a_fit_that_is_shaped_on_a_sample_agrees_with_one_on_all_rows(family, monkeypatch):
    X, y = table(family, 8000)
    whole, few = fitted(family, X, y)(X), fitted(family, X[:2000], y[:2000])(X)
    monkeypatch.setattr(additive, "SAMPLE_ROWS", 2000)
    assert distance(fitted(family, X, y)(X), whole) < min(distance(few, whole), 0.1)


@pytest.mark.parametrize("family", ["gaussian", "poisson", "binomial", "multinomial"])
def test_the_passes_over_all_rows_find_the_optimum_that_newtons_method_finds(family, monkeypatch):
    """Every other row counts twice in one, and comes twice in the other."""
    monkeypatch.setattr(fit, "simplified", lambda *arguments: arguments[-1])
    X, y = table(family, 600)
    X, loss = np.pad(X, [(0, 0), (0, 1)]), additive.DISTRIBUTIONS[family]
    w, features = 1 + np.arange(600) % 2, [Feature(j) for j in range(3)]
    w = w / w.mean()
    copies = np.arange(600).repeat(1 + np.arange(600) % 2)
    rows = ArrayRows.of(X[copies], y[copies], np.full(len(copies), w[0]))
    held, passed = (
        Fitting(Block(X, y, w), features, loss, Limits(1, 0)).finished(more)
        for more in (None, rows)
    )
    assert passed.converged
    assert_allclose(passed.intercept, held.intercept, atol=0.01)
    for ours, theirs in zip(passed.tables, held.tables, strict=True):
        assert_allclose(ours.values, theirs.values, atol=0.01)


def test_the_passes_over_all_rows_keep_directions_means_and_rare_levels(monkeypatch):
    monkeypatch.setattr(additive, "SAMPLE_ROWS", 500)
    X, y = table(rows=10_000)
    shop = np.where(np.arange(10_000) < 8, "rare", np.where(X[:, 2] > 0, "a", "b"))
    frame, y = (
        pl.DataFrame({"x": X[:, 0], "shop": shop}),
        y + 3 * (X[:, 2] > 0) + 4 * (shop == "rare"),
    )
    model = AdditiveRegressor(increasing="x").fit(frame, y)
    assert "10,000 rows" in model.certificate_.claim
    assert np.diff(model.terms_["x"]["values"]).min() >= 0
    assert model.predict(frame).mean() == pytest.approx(y.mean(), abs=0.01)
    assert model.predict(frame[:8]).mean() == pytest.approx(y[:8].mean(), abs=0.5)
    assert_array_equal(
        AdditiveRegressor(increasing="x").fit(frame, y).predict(frame), model.predict(frame)
    )
