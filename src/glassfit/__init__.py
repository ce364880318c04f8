"""glassfit turns a table into a model that you can read and trust.

Names are imported on first use, so that the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"

if TYPE_CHECKING:
    from glassfit.api import (
        Model,
        cluster,
        density,
        fit,
        forecast,
        inspect,
        load,
        read_table,
        regress,
        save,
    )
    from glassfit.diagnostics import Certificate, Finding, GlassfitError, GlassfitWarning
    from glassfit.families.additive.estimators import AdditiveClassifier, AdditiveRegressor
    from glassfit.linear.curves.curve import CurveRegression
    from glassfit.linear.curves.polynomial import PolynomialRegression
    from glassfit.linear.curves.spline import SplineRegression
    from glassfit.linear.glm.logistic import LogisticRegression
    from glassfit.linear.glm.tweedie import GammaRegressor, PoissonRegressor, TweedieRegressor
    from glassfit.linear.least_squares.ordinary import LinearRegression
    from glassfit.linear.least_squares.ridge import Ridge
    from glassfit.linear.least_squares.ridge_cv import RidgeCV
    from glassfit.linear.perceptron.estimator import Perceptron
    from glassfit.linear.sparse.lasso import ElasticNet, Lasso
    from glassfit.linear.sparse.lasso_cv import ElasticNetCV, LassoCV
    from glassfit.neighbors.knn import KNeighborsClassifier, KNeighborsRegressor
    from glassfit.neural.convnet import ConvNetClassifier
    from glassfit.neural.mlp import MLPClassifier, MLPRegressor
    from glassfit.unsupervised.density import KernelDensity
    from glassfit.unsupervised.gaussian_mixture import GaussianMixture
    from glassfit.unsupervised.kmeans import KMeans

__all__ = [
    "AdditiveClassifier",
    "AdditiveRegressor",
    "Certificate",
    "ConvNetClassifier",
    "CurveRegression",
    "ElasticNet",
    "ElasticNetCV",
    "Finding",
    "GammaRegressor",
    "GaussianMixture",
    "GlassfitError",
    "GlassfitWarning",
    "KMeans",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KernelDensity",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticRegression",
    "MLPClassifier",
    "MLPRegressor",
    "Model",
    "Perceptron",
    "PoissonRegressor",
    "PolynomialRegression",
    "Ridge",
    "RidgeCV",
    "SplineRegression",
    "TweedieRegressor",
    "cluster",
    "density",
    "fit",
    "forecast",
    "inspect",
    "load",
    "read_table",
    "regress",
    "save",
]

_HOMES = {
    "api": [
        "Model",
        "cluster",
        "density",
        "fit",
        "forecast",
        "inspect",
        "load",
        "read_table",
        "regress",
        "save",
    ],
    "diagnostics": ["Certificate", "Finding", "GlassfitError", "GlassfitWarning"],
    "families.additive.estimators": ["AdditiveClassifier", "AdditiveRegressor"],
    "linear.curves.curve": ["CurveRegression"],
    "linear.least_squares.ordinary": ["LinearRegression"],
    "linear.glm.logistic": ["LogisticRegression"],
    "linear.perceptron.estimator": ["Perceptron"],
    "linear.curves.polynomial": ["PolynomialRegression"],
    "linear.least_squares.ridge": ["Ridge"],
    "linear.least_squares.ridge_cv": ["RidgeCV"],
    "linear.curves.spline": ["SplineRegression"],
    "linear.glm.tweedie": ["GammaRegressor", "PoissonRegressor", "TweedieRegressor"],
    "linear.sparse.lasso": ["ElasticNet", "Lasso"],
    "linear.sparse.lasso_cv": ["ElasticNetCV", "LassoCV"],
    "neighbors.knn": ["KNeighborsClassifier", "KNeighborsRegressor"],
    "neural.convnet": ["ConvNetClassifier"],
    "neural.mlp": ["MLPClassifier", "MLPRegressor"],
    "unsupervised.density": ["KernelDensity"],
    "unsupervised.gaussian_mixture": ["GaussianMixture"],
    "unsupervised.kmeans": ["KMeans"],
}
_SUBPACKAGES = ["neural", "optimize", "reinforcement"]


def __getattr__(name: str) -> object:
    if name in _SUBPACKAGES:
        return import_module(f"glassfit.{name}")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"glassfit.{home}"), name)
    raise AttributeError(f"module 'glassfit' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBPACKAGES]
