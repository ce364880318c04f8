"""The classical learners come back whole from a model file, in their odd states too."""

from dataclasses import is_dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal, assert_equal
from scipy import sparse
from sklearn.base import BaseEstimator

import glassfit as g
from glassfit.core.diagnostics import collect_warnings

RANDOM = np.random.default_rng(0)
X, WIDE = RANDOM.normal(size=(30, 3)), RANDOM.normal(size=(5, 12))
Y = X @ [1, 2, 3] + RANDOM.normal(size=30)
TWO, THREE, WEIGHTS = RANDOM.random(30) < 0.5, np.arange(30) % 3, np.arange(30.0) % 4
FEW_VALUED = np.column_stack([np.ones(30), TWO, THREE])
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])

ROWS = {
    "frame": FRAME,
    "float32": X.astype(np.float32),
    "sparse": sparse.csr_array(X),
    "constant": np.ones((30, 3)),
    "few-valued": FEW_VALUED,
}
AMOUNTS = {"column": Y[:, None], "several": np.column_stack([Y, THREE]), "zero": 0 * Y}
LABELS = {
    "bool": TWO,
    "separated": X[:, 0] > 0,
    "text": np.array(["a", "é", "c"])[THREE],
    "object": np.array(["a", "b", "c"], dtype=object)[THREE],
    "big-endian": THREE.astype(">i4"),
}
REGRESSORS = {
    "linear": g.LinearRegression,
    "descent": lambda: g.LinearRegression(solver="gd", max_iter=3, trace=True),
    "ridge": lambda: g.Ridge(fit_intercept=False),
    "ridge-cv": lambda: g.RidgeCV(np.array([1, 10])),
    "polynomial": lambda: g.PolynomialRegression(3),
    "through-origin": lambda: g.PolynomialRegression(fit_intercept=False),
    "degree-0": lambda: g.PolynomialRegression(0),
    "spline": g.SplineRegression,
    "knn": lambda: g.KNeighborsRegressor(metric="cosine", weights=None),
}
CLASSIFIERS = {
    "logistic": lambda: g.LogisticRegression(trace=True),
    "penalised": lambda: g.LogisticRegression(1, fit_intercept=False, class_weight="balanced"),
    "perceptron": lambda: g.Perceptron(max_iter=2, trace=True, random_state=seeded()),
    "textbook": lambda: g.Perceptron(max_iter=2, textbook=True, fit_intercept=False, average=True),
    "voting": g.KNeighborsClassifier,
}
OTHERS = {
    "exponential": lambda: g.CurveRegression(trace=True),
    "s-curve": lambda: g.CurveRegression("logistic", 1),
    "kmeans": lambda: g.KMeans(3, init=X[:3], trace=True),
}


def seeded():
    return np.random.RandomState(0)


def fits(models, inputs):
    return {
        f"{model}-{name}": lambda make=make, data=data: make().fit(*data)
        for model, make in models.items()
        for name, data in inputs.items()
    }


def bowl(x0, **options):
    return g.optimize.gradient_descent(lambda x: np.sum(x * x), lambda x: 2 * x, x0, **options)


STATES = {
    **fits(REGRESSORS | OTHERS, {name: (rows, Y) for name, rows in ROWS.items()}),
    **fits(REGRESSORS, {name: (X, y) for name, y in AMOUNTS.items()} | {"wide": (WIDE, Y[:5])}),
    **fits(CLASSIFIERS, {name: (rows, THREE) for name, rows in ROWS.items()}),
    **fits(CLASSIFIERS, {name: (X, y) for name, y in LABELS.items()}),
    **fits(OTHERS, {"zero": (X, 0 * Y), "weighted": (X, Y, WEIGHTS)}),
    **fits({"density": g.KernelDensity}, {"frame": (FRAME,), "few-valued": (FEW_VALUED,)}),
    "one-row": lambda: g.LinearRegression().fit(X[:1], Y[:1]),
    "wide-weighted": lambda: g.Ridge().fit(WIDE, Y[:5], WEIGHTS[:5]),
    "bandwidths": lambda: g.KernelDensity(bandwidth=np.ones(3)).fit(X, None, WEIGHTS),
    "class-weights": lambda: g.LogisticRegression(class_weight={0: 2}).fit(X, THREE, WEIGHTS),
    "too-few-neighbours": lambda: g.KNeighborsClassifier().fit(X[:1], [1]),
    "perceptron-parts": lambda: g.Perceptron(trace=True).partial_fit(X, THREE, [0, 1, 2, 3]),
    "kmeans-parts": lambda: g.KMeans(2, trace=True, random_state=0).fit(X).partial_fit(X[:4]),
    "set-output": lambda: g.KMeans(2, random_state=0).set_output(transform="pandas").fit(X),
    "trace-turned-off": lambda: (
        g.Perceptron(max_iter=1, trace=True)
        .fit(X, THREE)
        .set_params(trace=False)
        .fit(X[:, :2], TWO)
    ),
    "descent-of-a-number": lambda: bowl(3, step=0.25, trace=True),
    "descent-of-a-matrix": lambda: bowl(X, max_iter=0, trace=True),
}


def contents(value):
    """Nested plain values, with each array's type and shape."""
    if isinstance(value, BaseEstimator) or is_dataclass(value):
        cached = [n for n, item in vars(type(value)).items() if isinstance(item, cached_property)]
        return type(value), {n: contents(v) for n, v in vars(value).items() if n not in cached}
    if isinstance(value, np.random.RandomState):
        return value.get_state()
    if isinstance(value, np.ndarray):
        return value.dtype.name, value.shape, value.tolist()
    if isinstance(value, list | tuple):
        return type(value), [contents(item) for item in value]
    return value


@pytest.mark.parametrize("name", STATES)
def test_every_attribute_comes_back(name, reopened):
    with collect_warnings():
        model = STATES[name]()
    assert_equal(contents(reopened(model)), contents(model))


def test_a_reopened_model_keeps_its_output_setting(reopened):
    model = STATES["set-output"]()
    pd.testing.assert_frame_equal(reopened(model).transform(X), model.transform(X))


@pytest.mark.parametrize("make", [CLASSIFIERS["logistic"], CLASSIFIERS["perceptron"]])
def test_a_fit_without_a_trace_drops_the_earlier_one(make):
    with collect_warnings():
        model = make().fit(X, THREE).set_params(trace=False).fit(X, TWO)
    assert not hasattr(model, "trace_")


def test_a_perceptron_does_not_go_on_with_weights_of_another_width(reopened):
    model = g.Perceptron(fit_intercept=False).partial_fit(X, TWO, [False, True])
    copy = reopened(model.set_params(fit_intercept=True))
    assert_array_equal(copy.predict(X), model.predict(X))
    with pytest.raises(g.GlassfitError, match="fit_intercept has changed"):
        copy.partial_fit(X, TWO)
