import numpy as np
import pytest
from sklearn.datasets import load_diabetes, load_digits, make_moons
from sklearn.linear_model import Ridge

from glassfit import GlassfitError, MLPClassifier, MLPRegressor
from glassfit.neural.training.dense import UNITS

LINE = np.linspace(0, 10, 120)[:, None]
SQUARE = [[0, 0], [0, 1], [1, 0], [1, 1]]


@pytest.mark.parametrize("rows", [7, 40, 400])
@pytest.mark.parametrize(("unit", "offset"), [(0.001, 0), (1, 300_000), (300_000, 0)])
def test_the_targets_units_do_not_matter(rows, unit, offset):
    x = np.linspace(0, 10, rows)[:, None]
    model = MLPRegressor(random_state=0).fit(x, offset + unit * (3 * x[:, 0] + 7))
    assert model.score(LINE, offset + unit * (3 * LINE[:, 0] + 7)) > 0.99


def test_the_inputs_units_do_not_matter():
    plain, timestamps = LINE, 1.75e12 + 1000 * LINE
    fits = [
        MLPRegressor(random_state=0).fit(x, LINE[:, 0] ** 2).predict(x) for x in (plain, timestamps)
    ]
    assert fits[0] == pytest.approx(fits[1], abs=0.1)


def test_a_constant_target_is_predicted_exactly():
    assert np.all(
        MLPRegressor(random_state=0).fit(LINE, np.full(120, 0.001)).predict(LINE) == 0.001
    )


@pytest.mark.parametrize("activation", [name for name in UNITS if name != "identity"])
def test_every_bent_activation_separates_two_moons(activation):
    X, y = make_moons(1000, noise=0.1, random_state=0)
    assert MLPClassifier((32,), activation, random_state=0).fit(X, y).score(X, y) > 0.98


@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_xor_is_learned(solver):
    labels = ["off", "on", "on", "off"]
    model = MLPClassifier(solver=solver, random_state=0).fit(SQUARE, labels)
    assert list(model.predict(SQUARE)) == labels


def test_defaults_neither_overfit_noise_nor_underfit_digits():
    X, y = load_diabetes(return_X_y=True)
    assert MLPRegressor(random_state=0).fit(X[:330], y[:330]).score(X[330:], y[330:]) > 0.45
    X, y = load_digits(return_X_y=True)
    assert MLPClassifier(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.95


def test_thousands_of_alike_inputs_do_not_overshoot():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 1)) + 0.1 * rng.normal(size=(300, 3000))
    assert MLPRegressor(random_state=0).partial_fit(X, X[:, 0]).score(X, X[:, 0]) > 0.5


def test_no_hidden_layer_is_weighted_ridge_regression():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(60, 3)) * [1, 10, 100] + 5, np.linspace(0.2, 1.8, 60)
    y = X @ [3, -0.2, 0.01] + rng.normal(size=60)
    spread = np.sqrt(np.cov(X.T, aweights=weights, ddof=0).diagonal())
    ridge = Ridge(alpha=20).fit(X / spread, y, weights)
    model = MLPRegressor((), solver="sgd", alpha=20, batch_size=60, tol=0, random_state=0)
    model.set_params(learning_rate_init=0.05, n_iter_no_change=100).fit(X, y, weights)
    assert model.coefs_[0][:, 0] == pytest.approx(ridge.coef_ / spread, rel=1e-3)
    assert model.intercepts_[0][0] == pytest.approx(ridge.intercept_, rel=1e-3)


def test_coefs_and_intercepts_reproduce_the_predictions():
    X, Y = 50 + 3 * LINE, np.hstack([1000 * LINE**2, -LINE])
    model = MLPRegressor((6,), random_state=0, tol=1e-3).fit(X, Y)
    (W, V), (b, c) = model.coefs_, model.intercepts_
    assert np.maximum(X @ W + b, 0) @ V + c == pytest.approx(model.predict(X))


def test_prelu_learns_its_slope():
    x = LINE - 5
    model = MLPRegressor((1,), "prelu", learning_rate_init=0.02, random_state=0)
    model.fit(x, np.abs(x[:, 0]))
    assert model.network_.alphas == pytest.approx([-1], abs=0.1)


def test_row_weights_set_the_probabilities():
    model = MLPClassifier(random_state=0).fit([[0], [0], [1], [1]], [0, 1, 0, 1], [1, 3, 9, 1])
    assert model.predict_proba([[0], [1]])[:, 1] == pytest.approx([0.75, 0.1], abs=0.01)


def test_ordinal_coding_cuts_one_unit_into_the_classes():
    grades = np.array(list("abcd"))[np.arange(120) // 30]
    model = MLPClassifier(output_coding="ordinal", random_state=0).fit(LINE, grades)
    position = np.rint(model.network_(LINE)).clip(0, 3).astype(int)
    assert position.shape == (120, 1)
    assert np.array_equal(model.predict(LINE), model.classes_[position[:, 0]])
    assert model.score(LINE, grades) > 0.93
    assert model.predict_proba(LINE).sum(axis=1) == pytest.approx(1)


def test_partial_fit_learns_a_stream_that_starts_with_one_row():
    model, rng = (
        MLPRegressor(random_state=0).partial_fit([[2.0]], [600_000]),
        np.random.default_rng(0),
    )
    for x in rng.uniform(0, 10, (60, 20, 1)):
        model.partial_fit(x, 300_000 * x[:, 0])
    assert model.score(LINE, 300_000 * LINE[:, 0]) > 0.99
    assert model.n_iter_ == 61


def test_partial_fit_resumes_exactly_after_a_file_and_a_failure(reopened):
    X, y = make_moons(50, random_state=0)
    model = MLPClassifier(random_state=0).partial_fit(X[y == 0], y[y == 0], classes=[0, 1])
    copy = reopened(model).set_params(learning_rate_init=1e5)
    with pytest.raises(GlassfitError, match="diverged"):
        copy.partial_fit(X, y)
    copy.set_params(learning_rate_init="auto").partial_fit(X, y)
    assert np.array_equal(copy.predict_proba(X), model.partial_fit(X, y).predict_proba(X))


def test_partial_fit_holds_to_its_classes():
    with pytest.raises(GlassfitError, match="classes must be passed"):
        MLPClassifier().partial_fit(SQUARE, list("abba"))
    model = MLPClassifier().partial_fit(SQUARE, list("abba"), classes=["a", "b"])
    with pytest.raises(GlassfitError, match='no class "c"'):
        model.partial_fit(SQUARE, list("abca"))
    with pytest.raises(GlassfitError, match="must stay"):
        model.partial_fit(SQUARE, list("abba"), classes=["a", "b", "c"])


def test_warm_start_goes_on_from_the_weights():
    model = MLPRegressor(warm_start=True, random_state=0).fit(LINE, LINE[:, 0])
    epochs = model.n_iter_
    curve = model.fit(LINE, LINE[:, 0]).loss_curve_
    assert curve[epochs] < curve[0] / 10
