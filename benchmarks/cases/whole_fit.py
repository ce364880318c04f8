"""All of `glassfit.fit`, against a grid search over the same families and settings.

Ours also scores the yardstick, calibrates intervals, ranks the columns and draws a learning curve.
The peer's networks have the same layers, epochs and number, but no scout and fewer inputs.
"""

from pathlib import Path

import polars as pl

import glassfit
from benchmarks.case import Case, Peer
from glassfit.families.knn import KS
from glassfit.families.linear import ALPHAS
from glassfit.numerics.threads import thread_count

TABLE = Path(__file__).parents[3] / "shared" / "data" / "tables" / "california_housing.csv"
TARGET, CATEGORY = "median_house_value", "ocean_proximity"
COMPARED = ("linear", "knn")  # the families that are the same model on both sides


def ours(table):
    result = glassfit.fit(table, TARGET, transform="none", prefer="best", folds=5).result
    scores = {entry["name"]: entry["value"] for entry in result["leaderboard"]}
    return [scores[name] for name in COMPARED]


def grids():
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.dummy import DummyRegressor
    from sklearn.ensemble import BaggingRegressor
    from sklearn.linear_model import Ridge
    from sklearn.neighbors import KNeighborsRegressor
    from sklearn.neural_network import MLPRegressor
    from sklearn.preprocessing import PolynomialFeatures, SplineTransformer, StandardScaler

    ridge, basis = {"model": [Ridge()], "model__alpha": ALPHAS}, "columns__numbers__basis"
    network = MLPRegressor(hidden_layer_sizes=(128, 128), batch_size=128, max_iter=30, tol=0)
    committee = BaggingRegressor(network, n_estimators=3, bootstrap=False, random_state=0)
    return {
        "baseline": {"model": [DummyRegressor()]},
        "linear": ridge,
        "polynomial": ridge | {basis: [PolynomialFeatures(d, include_bias=False) for d in (2, 3)]},
        "spline": ridge
        | {basis: [SplineTransformer(n, knots="quantile") for n in (3, 5, 8, 12, 20)]},
        "knn": {
            "model": [KNeighborsRegressor()],
            "model__n_neighbors": KS,
            "model__weights": ["uniform", "distance"],
        },
        "mlp": {"model": [TransformedTargetRegressor(committee, transformer=StandardScaler())]},
    }


def grid_search(table):
    import os
    import warnings

    import numpy as np
    from sklearn.base import clone
    from sklearn.compose import ColumnTransformer
    from sklearn.impute import SimpleImputer
    from sklearn.model_selection import GridSearchCV, KFold, ParameterGrid, train_test_split
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    os.environ["PYTHONWARNINGS"] = "ignore"  # singular matrices, and networks that ran their course
    warnings.simplefilter("ignore")
    X, y = table.drop(TARGET), table[TARGET].to_numpy()
    steps = [("fill", SimpleImputer(strategy="median")), ("scale", StandardScaler())]
    numbers = ("numbers", Pipeline([*steps, ("basis", "passthrough")]), X.drop(CATEGORY).columns)
    levels = ("levels", OneHotEncoder(handle_unknown="ignore", sparse_output=False), [CATEGORY])
    families = grids()
    pipeline = Pipeline(
        [
            ("columns", ColumnTransformer([numbers, levels])),
            ("model", families["linear"]["model"][0]),
        ]
    )
    search = GridSearchCV(
        pipeline,
        list(families.values()),
        scoring="neg_mean_squared_error",
        cv=KFold(5, shuffle=True, random_state=0),
        n_jobs=thread_count(),
    )
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
    search.fit(X_train, y_train).score(X_test, y_test)
    clone(search.best_estimator_).fit(X, y)
    names = np.repeat(list(families), [len(ParameterGrid(grid)) for grid in families.values()])
    errors = np.sqrt(-search.cv_results_["mean_test_score"])
    return [np.nanmin(errors[names == name]) for name in COMPARED]


WHOLE_FIT = Case(
    "whole-fit",
    "the whole `fit` on california_housing",
    lambda: (pl.read_csv(TABLE),),
    ours,
    (Peer("GridSearchCV", grid_search, 0.03, target=5),),  # the two sides draw different folds
)
CASES = [WHOLE_FIT] if TABLE.exists() else []
