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
        compare,
        density,
        fit,
        forecast,
        inspect,
        load,
        read_table,
        regress,
        save,
    )
    from glassfit.core.diagnostics import Certificate, Finding, GlassfitError, GlassfitWarning
    from glassfit.estimators.additive import AdditiveClassifier, AdditiveRegressor
    from glassfit.estimators.curve import CurveRegression
    from glassfit.estimators.density import KernelDensity
    from glassfit.estimators.gaussian_mixture import GaussianMixture
    from glassfit.estimators.kmeans import KMeans
    from glassfit.estimators.knn import KNeighborsClassifier, KNeighborsRegressor
    from glassfit.estimators.lasso import ElasticNet, Lasso
    from glassfit.estimators.lasso_cv import ElasticNetCV, LassoCV
    from glassfit.estimators.logistic import LogisticRegression
    from glassfit.estimators.ordinary import LinearRegression
    from glassfit.estimators.perceptron import Perceptron
    from glassfit.estimators.polynomial import PolynomialRegression
    from glassfit.estimators.ridge import Ridge
    from glassfit.estimators.ridge_cv import RidgeCV
    from glassfit.estimators.spline import SplineRegression
    from glassfit.estimators.tweedie import GammaRegressor, PoissonRegressor, TweedieRegressor
    from glassfit.neural.convnet import ConvNetClassifier
    from glassfit.neural.mlp import MLPClassifier, MLPRegressor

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
    "compare",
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
        "compare",
        "density",
        "fit",
        "forecast",
        "inspect",
        "load",
        "read_table",
        "regress",
        "save",
    ],
    "core.diagnostics": ["Certificate", "Finding", "GlassfitError", "GlassfitWarning"],
    "estimators.additive": ["AdditiveClassifier", "AdditiveRegressor"],
    "estimators.curve": ["CurveRegression"],
    "estimators.ordinary": ["LinearRegression"],
    "estimators.logistic": ["LogisticRegression"],
    "estimators.perceptron": ["Perceptron"],
    "estimators.polynomial": ["PolynomialRegression"],
    "estimators.ridge": ["Ridge"],
    "estimators.ridge_cv": ["RidgeCV"],
    "estimators.spline": ["SplineRegression"],
    "estimators.tweedie": ["GammaRegressor", "PoissonRegressor", "TweedieRegressor"],
    "estimators.lasso": ["ElasticNet", "Lasso"],
    "estimators.lasso_cv": ["ElasticNetCV", "LassoCV"],
    "estimators.knn": ["KNeighborsClassifier", "KNeighborsRegressor"],
    "neural.convnet": ["ConvNetClassifier"],
    "neural.mlp": ["MLPClassifier", "MLPRegressor"],
    "estimators.density": ["KernelDensity"],
    "estimators.gaussian_mixture": ["GaussianMixture"],
    "estimators.kmeans": ["KMeans"],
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
