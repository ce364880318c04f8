"""What all the trained networks owe their users."""

import pickle
import threading
from concurrent.futures import CancelledError

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks

from glassfit import ConvNetClassifier, GlassfitError, MLPClassifier, MLPRegressor
from glassfit.neural import ElmanNetwork
from glassfit.numerics import threads

pytestmark = pytest.mark.filterwarnings("ignore::glassfit.GlassfitWarning")

X = np.random.default_rng(0).normal(size=(256, 16))
Y = np.digitize(X[:, 0] + X[:, -1], [-0.5, 0.5])
SHORT = {"max_iter": 2, "random_state": 0}
each = pytest.mark.parametrize(
    "model",
    [
        MLPRegressor((8,), "prelu", dropout=0.2, **SHORT),
        MLPClassifier((8,), output_coding="ordinal", trace=True, **SHORT),
        MLPClassifier((300, 300), batch_size=200, dropout=0.1, **SHORT),  # large enough for shards
        ConvNetClassifier(batch_size=64, **SHORT),
        ElmanNetwork(**SHORT),
    ],
    ids=["prelu", "ordinal", "wide", "convolutional", "recurrent"],
)


def outputs(model):
    return getattr(model, "predict_proba", model.predict)(X)


def weights_are_not_repeats(estimator):
    reason = "repeating a row changes the batches"
    return {f"check_sample_weight_equivalence_on_{x}_data": reason for x in ("dense", "sparse")}


@parametrize_with_checks(
    [MLPRegressor(max_iter=30), MLPClassifier(max_iter=30), ConvNetClassifier((8,), (32,))],
    expected_failed_checks=weights_are_not_repeats,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@each
def test_a_seed_fixes_the_result_on_any_number_of_threads(model, monkeypatch):
    results = []
    for count in "1", "2":
        monkeypatch.setenv("OMP_NUM_THREADS", count)
        results.append(outputs(clone(model).fit(X, Y)))
    results += threads.parallel_map(lambda copy: outputs(copy.fit(X, Y)), clone([model, model]))
    assert all(np.array_equal(result, results[0]) for result in results)
    other = clone(model).set_params(random_state=1).fit(X, Y)
    assert not np.array_equal(outputs(other), results[0])


@each
def test_files_and_pickles_predict_the_same(model, reopened):
    model = clone(model).fit(X, Y)
    for copy in reopened(model), pickle.loads(pickle.dumps(model)):
        assert np.array_equal(outputs(copy), outputs(model))
        assert (copy.certificate_, copy.get_params()) == (model.certificate_, model.get_params())


@each
def test_rows_of_no_weight_change_nothing(model):
    junk = np.vstack([X, 1e9 * X[:9]]), np.r_[Y, Y[-9:]], np.r_[np.ones(len(Y)), np.zeros(9)]
    assert np.array_equal(outputs(clone(model).fit(*junk)), outputs(clone(model).fit(X, Y)))


@each
def test_divergence_is_reported_and_leaves_no_model(model):
    model = clone(model).fit(X, Y).set_params(solver="sgd", learning_rate_init=1e4)
    with pytest.raises(GlassfitError, match=r"diverged.*learning_rate_init"):
        model.fit(X, Y)
    with pytest.raises(NotFittedError):
        model.predict(X)


@each
def test_a_fit_in_a_worker_stops_when_asked(model, monkeypatch):
    stop = threading.Event()

    def ask_after_an_epoch(line, flush):
        assert not stop.is_set()
        stop.set()

    monkeypatch.setattr("builtins.print", ask_after_an_epoch)
    token = threads._stop.set(stop)
    try:
        with pytest.raises(CancelledError):
            clone(model).set_params(verbose=True).fit(X, Y)
    finally:
        threads._stop.reset(token)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (MLPRegressor(activation="step"), "derivative is 0"),
        (MLPRegressor(activation="tahn"), 'Did you mean "tanh"'),
        (MLPRegressor(solver="newton"), "'adam', 'sgd' or 'lbfgs'"),
        (MLPRegressor(loss="huber"), "must be 'squared_error'"),
        (MLPRegressor((8, 0)), "hidden_layer_sizes"),
        (MLPRegressor(dropout=1), "dropout"),
        (MLPRegressor(alpha=np.nan), "alpha"),
        (MLPRegressor(batch_size="all"), "batch_size"),
        (MLPRegressor(early_stopping=True, validation_fraction=0), "X_val"),
        (MLPClassifier(output_coding="binary"), "'one_hot' or 'ordinal'"),
        (ConvNetClassifier(kernel_size=4), "odd"),
        (ConvNetClassifier(image_shape=16), "height, width"),
        (ElmanNetwork(max_gradient_norm=0), "above 0"),
    ],
)
def test_bad_settings_are_named(model, message):
    with pytest.raises(GlassfitError, match=message):
        model.fit(X, Y)
