import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss

from glassfit import GlassfitError, MLPClassifier, MLPRegressor, PoissonRegressor

rng = np.random.default_rng(0)
X = rng.normal(size=(150, 3))
LABELS = (X + rng.normal(size=X.shape) > 0.3).astype(int)
COUNTS = rng.poisson(np.exp(1 + X[:, 0] / 2))
EXACT = {"solver": "lbfgs", "alpha": 0, "tol": 1e-6, "random_state": 0}


def test_each_label_gets_the_chance_that_it_would_get_alone(reopened):
    model = MLPClassifier((), **EXACT).fit(X, LABELS)
    alone = [MLPClassifier((), **EXACT).fit(X, y).predict_proba(X)[:, 1] for y in LABELS.T]
    assert_allclose(model.predict_proba(X).T, alone, atol=2e-3)
    assert_allclose(model.certificate_.loss, sum(map(log_loss, LABELS.T, alone)), rtol=1e-4)
    for copy in (model, reopened(model)):
        assert_array_equal(copy.predict(X), model.predict_proba(X) > 0.5)
    assert model.fit(X, LABELS[:, 0]).predict(X).shape == (150,)


def test_labels_keep_their_columns():
    model = MLPClassifier().partial_fit(X, LABELS, classes=[0, 1, 2])
    for y, why in [(LABELS[:, 0], "needs 3"), (LABELS[:, :2], "needs 3"), (2 * LABELS, "0 and 1")]:
        with pytest.raises(GlassfitError, match=why):
            model.partial_fit(X, y)


@pytest.mark.parametrize("unit", [1, 1e6])
def test_the_poisson_loss_without_a_hidden_layer_is_poisson_regression(unit, reopened):
    glm = PoissonRegressor(alpha=0).fit(X, unit * COUNTS)
    model = MLPRegressor((), loss="poisson", **EXACT).fit(X, unit * COUNTS)
    assert_allclose(model.intercepts_[0], glm.intercept_, atol=2e-3)
    for copy in (model, reopened(model)):
        assert_allclose(copy.predict(X), glm.predict(X), rtol=5e-3)
    explained = 1 - model.certificate_.loss / model.certificate_.constant_loss
    assert_allclose(explained, glm.score(X, unit * COUNTS), atol=1e-4)


def test_the_poisson_loss_refuses_negative_counts_and_a_change_of_loss():
    model = MLPRegressor(loss="poisson").partial_fit(X, COUNTS)
    with pytest.raises(GlassfitError, match="0 or more"):
        model.partial_fit(X, COUNTS - 1)
    with pytest.raises(GlassfitError, match="loss has changed"):
        model.set_params(loss="squared_error").partial_fit(X, COUNTS)
