"""Distances by name. Cosine is searched as Euclidean: for unit rows, 1 − a·b = |a − b|² / 2."""

from typing import Any

import numpy as np
from scipy import sparse

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.parameters import Allowed, among, number

METRICS = {
    "euclidean": "euclidean",
    "manhattan": "manhattan",
    "cosine": "cosine",
    "l2": "euclidean",
    "l1": "manhattan",
    "cityblock": "manhattan",
}
BOOLEAN = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
PAIRWISE = (
    *("braycurtis", "canberra", "chebyshev", "correlation", "hamming", "haversine", "mahalanobis"),
    *("minkowski", "nan_euclidean", "precomputed", "seuclidean", "sqeuclidean", *BOOLEAN),
)
MOST_DENSE_CELLS = 500_000_000
_FUNCTION = Allowed(lambda metric: callable(metric) or hasattr(metric, "pairwise"), "a function")


def resolved(metric: Any, p: Any, options: dict[str, Any] | None) -> tuple[Any, dict[str, Any]]:
    """scikit-learn's `metric`, `p` and `metric_params` as one name or function, and its options."""
    (among([*METRICS, *PAIRWISE]) | _FUNCTION).check("metric", metric)
    options = dict(options or {})
    if metric != "minkowski":
        return METRICS.get(metric, metric) if isinstance(metric, str) else metric, options
    number(lambda p: p > 0, "above 0").check("p", p := options.pop("p", p))
    named = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}
    if p in named and options.get("w") is None:
        return named[p], {name: value for name, value in options.items() if name != "w"}
    return metric, {**options, "p": p}


def metric_named(metric: Any, p: Any = 2) -> str:
    """Which distance scikit-learn's `metric` and `p` stand for."""
    among([*METRICS, "minkowski"]).check("metric", metric)
    if metric != "minkowski":
        return METRICS[metric]
    among([1, 2])._replace(wanted="1 (Manhattan) or 2 (Euclidean)").check("p", p)
    return METRICS[f"l{int(p)}"]


def dense(X: Any) -> Floats:
    if not sparse.issparse(X):
        return np.asarray(X, dtype=np.float64)
    if X.shape[0] * X.shape[1] > MOST_DENSE_CELLS:
        raise GlassfitError(
            f"Neighbours are searched in dense rows, and {X.shape[0]:,} × {X.shape[1]:,} is more "
            f"than {MOST_DENSE_CELLS:,} cells. Reduce the columns first, with TruncatedSVD, say."
        )
    return dense(X.toarray())


def embed(X: Floats, metric: str, *, queries: bool) -> Floats:
    """The rows as they are searched."""
    if metric != "cosine":
        return X
    # A row of zeros is at right angles to everything. It gets an axis of its own: one for the
    # training rows, another for the queries.
    largest = np.abs(X).max(axis=1, keepdims=True)
    zero = largest == 0
    rows: Floats = np.hstack([X / (largest + zero), zero & queries, zero & (not queries)])
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return rows


def from_embedded(distances: Floats, metric: str) -> Floats:
    return distances**2 / 2 if metric == "cosine" else distances


def tie_tolerance(metric: str, n_features: int) -> tuple[float, float]:
    """How far rounding can part two equal distances: relatively, and absolutely.

    Without it the order of the columns, which is the order of a sum, would break ties.
    """
    rounding = (n_features + 32) * 2.0**-52
    return rounding, rounding if metric == "cosine" else 0.0
