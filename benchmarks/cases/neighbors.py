"""Exact neighbour searches, building the index included, and the choice of k."""

from functools import partial

import numpy as np
import polars as pl
from sklearn.model_selection import KFold

import glassfit
from benchmarks.case import Case, Peer
from glassfit.learners.neighbors.votes import Voters
from glassfit.numerics.threads import parallel_map, thread_count
from glassfit.selection.families import knn

K = 10
KS = range(1, 51)
FOLDS = KFold(5, shuffle=True, random_state=0)


def rows_and_queries(n_rows, n_features, n_queries):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n_rows, n_features)), rng.normal(size=(n_queries, n_features))


def our_search(X, queries):
    return glassfit.KNeighborsRegressor(K).fit(X, X[:, 0]).kneighbors(queries)[0]


def sklearn_search(X, queries):
    from sklearn.neighbors import NearestNeighbors

    return NearestNeighbors(n_neighbors=K, n_jobs=thread_count()).fit(X).kneighbors(queries)[0]


def intelex_search(X, queries):
    from sklearnex.neighbors import NearestNeighbors

    return NearestNeighbors(n_neighbors=K).fit(X).kneighbors(queries)[0]


def faiss_search(X, queries):
    import faiss

    index = faiss.IndexFlatL2(X.shape[1])
    index.add(X.astype(np.float32))
    return np.sqrt(index.search(queries.astype(np.float32), K)[0])


def tree_search(X, queries):
    from scipy.spatial import cKDTree

    return cKDTree(X).query(queries, K, workers=thread_count())[0]


def search_case(n_rows, n_features, n_queries, *peers, scanned=True):
    return Case(
        f"neighbors-{n_features}",
        f"{K} neighbours, {n_rows:,} × {n_features}, {n_queries:,} queries",
        partial(rows_and_queries, n_rows, n_features, n_queries),
        our_search,
        peers,
        flops=2 * n_rows * n_features * n_queries * scanned,
        precision="float32",
    )


def table(n_rows=10_000):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 20))
    return X, X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=n_rows)


def our_path(X, y):
    def errors(fold):
        train, test = fold
        path = Voters.of(X[train], y[train]).path(X[test], KS, ["uniform"])
        return np.square(path[0, :, :, 0] - y[test]).mean(axis=1)

    return np.mean(parallel_map(errors, FOLDS.split(X)), axis=0)


def grid_search(X, y):
    from sklearn.model_selection import GridSearchCV
    from sklearn.neighbors import KNeighborsRegressor

    options = {"scoring": "neg_mean_squared_error", "cv": FOLDS, "refit": False}
    search = GridSearchCV(KNeighborsRegressor(), {"n_neighbors": KS}, **options)
    return -search.fit(X, y).cv_results_["mean_test_score"]


def labelled_table():
    X, y = table()
    return X, np.array(["low", "middle", "high"])[np.digitize(y, [-0.5, 0.5])]


def our_fit(X, y):
    """The whole of `fit`, with its test, its effects and its contributions."""
    model = glassfit.fit(pl.DataFrame(X).with_columns(y=y), "y", models=["knn"], folds=5)
    return model.result["leaderboard"][0]["value"]


def search_as_fit_does(X, y):
    """The same ks and weightings, on as many rows and folds, and the refit."""
    from sklearn.model_selection import GridSearchCV, train_test_split
    from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

    X, _, y, _ = train_test_split(X, y, test_size=0.2, random_state=0)
    learner, scoring = KNeighborsClassifier(), "neg_log_loss"
    if y.dtype == np.float64:
        learner, scoring = KNeighborsRegressor(), "neg_root_mean_squared_error"
    grid = {"n_neighbors": knn.KS, "weights": ["uniform", "distance"]}
    return -GridSearchCV(learner, grid, scoring=scoring, cv=FOLDS).fit(X, y).best_score_


def fit_case(name, what, data):
    title = f"`fit --models knn`, 10,000 × 20, {what}"
    peer = Peer("GridSearchCV", search_as_fit_does, 0.05, target=5)  # its folds hold other rows
    return Case(f"neighbors-fit-{name}", title, data, our_fit, (peer,))


CASES = [
    search_case(
        100_000,
        64,
        10_000,
        Peer("faiss, float32", faiss_search, 1e-5, target=2),
        Peer("scikit-learn", sklearn_search, 1e-12, target=4),
        Peer("scikit-learn-intelex", intelex_search, 1e-12),
    ),
    search_case(
        50_000,
        12,
        10_000,
        Peer("faiss, float32", faiss_search, 1e-5, target=2.5),
        Peer("scikit-learn", sklearn_search, 1e-12),
        Peer("scikit-learn-intelex", intelex_search, 1e-12),
    ),
    search_case(
        200_000,
        3,
        50_000,
        Peer("SciPy cKDTree", tree_search, 1e-12, target=0.9),
        Peer("scikit-learn", sklearn_search, 1e-12),
        scanned=False,
    ),
    Case(
        "neighbors-path",
        "the path for k in 1..50, 5 folds, 10,000 × 20",
        table,
        our_path,
        (Peer("GridSearchCV", grid_search, 1e-12, target=50),),
        flops=5 * 2 * 8_000 * 2_000 * 20,
        precision="float32",
    ),
    fit_case("amounts", "an amount", table),
    fit_case("classes", "three classes", labelled_table),
]
