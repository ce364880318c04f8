import numpy as np
import pytest

from glassfit import GlassfitError, GlassfitWarning, MLPRegressor
from glassfit.neural import ElmanNetwork


def echo(sequences, steps, delay=5):
    X = np.random.default_rng(steps).choice([-1.0, 1.0], size=(sequences, steps))
    return X, np.pad(X, [(0, 0), (delay, 0)])[:, :steps]


def test_it_echoes_five_steps_later_where_an_mlp_cannot():
    (X, y), (X_longer, y_longer) = echo(200, 20), echo(50, 60)
    assert ElmanNetwork(random_state=0).fit(X, y).score(X_longer, y_longer) > 0.98
    with pytest.warns(GlassfitWarning, match="no better than a constant"):
        mlp = MLPRegressor(random_state=0).fit(X.reshape(-1, 1), y.ravel())
    assert mlp.score(X_longer.reshape(-1, 1), y_longer.ravel()) < 0.02


def test_one_target_for_the_end_of_each_sequence():
    X, y = echo(600, 8)
    model = ElmanNetwork(random_state=0).fit(X[:500], 1000 * y[:500, -1])
    assert model.predict(X[500:]) == pytest.approx(1000 * y[500:, -1], abs=250)


def test_several_features_and_outputs():
    X = np.random.default_rng(0).normal(size=(60, 6, 3))
    y = X.cumsum(axis=1)[..., :2]
    model = ElmanNetwork(random_state=0).fit(X, y)
    assert model.predict(X).shape == y.shape
    assert model.score(X, y) > 0.98


@pytest.mark.filterwarnings("ignore::glassfit.GlassfitWarning")
def test_a_long_gradient_is_clipped():
    one_step = {"solver": "sgd", "momentum": 0, "max_iter": 1, "batch_size": 20}
    model = ElmanNetwork(max_gradient_norm=0.05, trace=True, random_state=0, **one_step)
    before, after = model.fit(*echo(20, 20)).trace_
    moved = np.linalg.norm(after.flat() - before.flat())
    assert moved == pytest.approx(0.05 * model.learning_rate_init, rel=0.01)


def test_wrong_shapes_are_named():
    X, y = echo(20, 8, delay=1)
    with pytest.raises(GlassfitError, match=r"need \(20, 8\)"):
        ElmanNetwork().fit(X, y[:, 1:])
    with pytest.raises(GlassfitError, match="sequences, steps"):
        ElmanNetwork().fit(X[0], y[0])
    with pytest.raises(GlassfitError, match="2 features per step"):
        ElmanNetwork(random_state=0).fit(X, y).predict(X.reshape(20, 4, 2))
