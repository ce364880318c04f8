import numpy as np
import pytest
from numpy.testing import assert_allclose

from glassfit import GlassfitError, Perceptron
from glassfit.core.diagnostics import collect_warnings

rng = np.random.default_rng(0)
X = rng.normal(size=(80, 4))
Y = X[:, 0] + rng.normal(size=80) > 0


@pytest.mark.parametrize("early", [False, True])
@pytest.mark.parametrize("y", [Y, Y + 1 * (X[:, 1] > 0)])
def test_tol_ends_a_run_that_gains_nothing(y, early):
    assert 5 < Perceptron(tol=1e-3, early_stopping=early).fit(X, y).n_iter_ < 60
    assert Perceptron(tol=1e9, early_stopping=early, n_iter_no_change=3).fit(X, y).n_iter_ == 4


@pytest.mark.parametrize(("penalty", "ratio"), [("l2", 0), ("l1", 1), ("elasticnet", 0.15)])
def test_a_penalty_shrinks_the_slopes_at_every_visit(penalty, ratio):
    w, b = np.zeros(4), 0.0
    for x, sign in [*zip(X, 2 * Y - 1, strict=True)] * 3:
        w = np.sign(w) * np.maximum(np.abs(w) * (1 - 0.02 * (1 - ratio)) - 0.02 * ratio, 0)
        if (w @ x + b >= 0) != (sign > 0):
            w, b = w + sign * x, b + sign
    model = Perceptron(penalty=penalty, alpha=0.02, textbook=True, pocket=False, max_iter=3)
    with collect_warnings():
        model.fit(X, Y)
    assert_allclose([*model.coef_[0], *model.intercept_], [*w, b])
    with pytest.raises(GlassfitError, match="drop average and trace"):
        model.set_params(trace=True).fit(X, Y)


def test_a_warm_start_goes_on_where_the_last_fit_ended():
    with collect_warnings():
        twice = Perceptron(max_iter=2, pocket=False, warm_start=True).fit(X, Y).fit(X, Y)
        assert_allclose(twice.coef_, Perceptron(max_iter=4, pocket=False).fit(X, Y).coef_)
