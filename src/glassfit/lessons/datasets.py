"""The lessons' own data. Each function's body is shown to the reader as the code that makes it."""

import inspect
from collections.abc import Callable
from textwrap import dedent

import numpy as np

from glassfit.core.arrays import Array
from glassfit.lessons.sample import LessonData

Data = tuple[Array, Array]


def body(function: Callable[[], object]) -> str:
    """A function's source, without its first line and its closing `return`."""
    return dedent("".join(inspect.getsourcelines(function)[0][1:-1])).rstrip()


def _sample(make: Callable[[], Data], features: list[str], target: str, story: str) -> LessonData:
    return LessonData(*make(), tuple(features), target, story, body(make))


def _houses() -> Data:
    X = np.array([[45.0], [60], [61], [70], [74], [80], [90]])
    y = np.array([800.0, 1200, 1400, 1600, 1750, 2100, 2000])
    return X, y


def _wave() -> Data:
    X = np.linspace(0, 6, 30)[:, None]
    y = np.sin(X[:, 0]) + np.random.default_rng(2).normal(0, 0.3, 30)
    return X, y


def _iris() -> Data:
    from sklearn.datasets import load_iris

    iris = load_iris()
    X, y = iris.data[:, :2], iris.target_names[iris.target]
    return X, y


def _separable_iris() -> Data:
    from sklearn.datasets import load_iris

    iris = load_iris()
    X, y = iris.data[:100, :2], iris.target_names[iris.target[:100]]
    return X, y


def _overlapping_iris() -> Data:
    from sklearn.datasets import load_iris

    iris = load_iris()
    X, y = iris.data[:100, :1], iris.target_names[iris.target[:100]]
    return X, y


def _xor() -> Data:
    X = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])
    y = np.array(["false", "true", "true", "false"])
    return X, y


def _moons() -> Data:
    from sklearn.datasets import make_moons

    X, moon = make_moons(200, noise=0.15, random_state=0)
    y = np.where(moon, "lower", "upper")
    return X, y


def _blobs() -> Data:
    from sklearn.datasets import make_blobs

    X, y = make_blobs(300, centers=[[0, 0], [6, 1], [3, 6]], random_state=0)
    return X, y


def _rentals() -> Data:
    random = np.random.default_rng(0)
    X = np.c_[random.uniform(0, 35, 300), random.uniform(20, 100, 300)].round(1)
    warmth, damp = 300 - 0.6 * (X[:, 0] - 23) ** 2, 160 / (1 + np.exp((78 - X[:, 1]) / 4))
    y = np.round(250 + warmth - damp + random.normal(0, 30, 300))
    return X, y


def _diabetes() -> Data:
    from sklearn.datasets import load_diabetes

    X, y = load_diabetes(return_X_y=True, scaled=False)
    return X, y


def _streaks() -> Data:
    random = np.random.default_rng(0)
    means = np.repeat([[0, 0], [2, -2.5], [6, 0.5]], 100, axis=0)
    shapes = np.repeat([[[2, 1.2], [0, 0.7]], [[1.7, 0.7], [0, 0.7]], [[0.7, 0], [0, 1.4]]], 100, 0)
    X = means + np.einsum("ni,nij->nj", random.normal(size=(300, 2)), shapes)
    y = np.repeat([0, 1, 2], 100)
    return X, y


_SEPALS = ["sepal length", "sepal width"]
_IRISES = "irises measured by Edgar Anderson, as published by R. A. Fisher in 1936."

HOUSES = _sample(_houses, ["size"], "price", "The sizes and prices of seven houses.")
WAVE = _sample(_wave, ["x"], "y", "30 made-up points: a sine wave, plus noise.")
IRIS = _sample(_iris, _SEPALS, "species", f"The sepals of 150 {_IRISES}")
SEPARABLE_IRIS = _sample(_separable_iris, _SEPALS, "species", f"The sepals of 100 {_IRISES}")
OVERLAPPING_IRIS = _sample(
    _overlapping_iris, _SEPALS[:1], "species", f"The sepals of 100 {_IRISES}"
)
XOR = _sample(_xor, ["x₁", "x₂"], "XOR", "The truth table of exclusive or.")
MOONS = _sample(_moons, ["x₁", "x₂"], "moon", "200 made-up points on two interlocking arcs.")
BLOBS = _sample(_blobs, ["x₁", "x₂"], "", "300 made-up points, scattered round three places.")
STREAKS = _sample(_streaks, ["x₁", "x₂"], "", "300 made-up points, in three streaks that overlap.")
RENTALS = _sample(
    _rentals, ["temperature", "humidity"], "rentals", "300 made-up days at a bicycle hire shop."
)
DIABETES = _sample(
    _diabetes,
    ["age", "sex", "BMI", "pressure", *(f"serum {k}" for k in range(1, 7))],
    "progression",
    "442 diabetes patients, and how far the disease had gone a year later, as published by Efron, "
    "Hastie, Johnstone and Tibshirani in 2004.",
)
