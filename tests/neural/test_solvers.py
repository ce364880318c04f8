import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning

from glassfit import MLPClassifier, MLPRegressor, Ridge
from glassfit.core.diagnostics import collect_warnings
from glassfit.neural.training.dense import Step, update

rng = np.random.default_rng(0)
X = rng.normal(size=(120, 3))
X = (X - X.mean(axis=0)) / X.std(axis=0)
Y = X[:, 0] * X[:, 1] + X[:, 2]


def test_lbfgs_without_a_hidden_layer_is_ridge():
    model = MLPRegressor((), solver="lbfgs", alpha=30, tol=1e-6, random_state=0).fit(X, Y)
    assert_allclose(model.predict(X), Ridge(30).fit(X, Y).predict(X), atol=2e-3)


def test_lbfgs_fits_a_product_unless_it_is_cut_short():
    model = MLPRegressor((12,), "tanh", solver="lbfgs", random_state=0)
    assert model.fit(X, Y).score(X, Y) > 0.999
    assert not hasattr(model, "partial_fit")
    with pytest.warns(ConvergenceWarning):
        assert model.set_params(max_fun=5).fit(X, Y).n_iter_ <= 5


@pytest.mark.parametrize("adam", [True, False])
def test_the_update_follows_its_constants(adam):
    step = Step(adam, 0.5, 0.0, 0.0, 1, nesterov=False, beta_1=0.5, beta_2=0.8, epsilon=0.1)
    state, theta, first, second = np.zeros((4, 1), np.float32), 0.0, 0.0, 0.0
    for t, g in enumerate([1.0, -3.0, 2.0], 1):
        update(step, state, np.array([g], np.float32), 1, 0.1, t)
        first, second = 0.5 * first + (0.5 if adam else 1) * g, 0.8 * second + 0.2 * g * g
        gain = (1 - 0.8**t) ** 0.5 / (1 - 0.5**t) / (second**0.5 + 0.1) if adam else 1
        theta -= 0.1 * gain * first
    assert state[0, 0] == pytest.approx(theta, rel=1e-5)


@pytest.mark.parametrize("name", ["beta_1", "beta_2", "epsilon", "power_t"])
def test_each_constant_reaches_the_training(name):
    options = {"max_iter": 3, "learning_rate": "invscaling", "random_state": 0}
    with collect_warnings():
        usual, changed = (MLPRegressor((4,), **options, **o).fit(X, Y) for o in ({}, {name: 0.1}))
    assert usual.loss_ != changed.loss_


@pytest.mark.parametrize(("make", "y"), [(MLPRegressor, Y), (MLPClassifier, Y > 0)])
def test_scikit_learns_fitted_attributes(make, y, reopened):
    model = make((8,), early_stopping=True, random_state=0)
    model = reopened(model.fit(X[:90], y[:90], X_val=X[90:], y_val=y[90:]))
    kept = model.validation_scores_[model.certificate_.best_epoch - 1]
    assert kept == pytest.approx(model.score(X[90:], y[90:]), abs=1e-5)
    assert (model.t_, model.n_layers_, model.n_outputs_) == (90 * model.n_iter_, 3, 1)


def test_partial_fit_is_stable_at_a_rate_that_suits_scikit_learns_sgd():
    digits, y = (part[:200] for part in load_digits(n_class=3, return_X_y=True))
    model = MLPClassifier(solver="sgd", learning_rate_init=0.2, random_state=1)
    for _ in range(40):
        model.partial_fit(digits, y, classes=[0, 1, 2])
    assert model.score(digits, y) > 0.95
