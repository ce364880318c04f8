"""k-means from a given start to its fixed point."""

from functools import partial

from sklearn.datasets import make_blobs

import glassfit
from benchmarks.case import Case, Peer

K = 64


def rows(n_rows=300_000):
    return (make_blobs(n_rows, 32, centers=K, cluster_std=4, random_state=0)[0],)


def ours(X):
    return glassfit.KMeans(K, init=X[:K]).fit(X).inertia_


def sklearn_kmeans(algorithm, X):
    from sklearn.cluster import KMeans

    return KMeans(K, init=X[:K], tol=0, max_iter=1000, algorithm=algorithm).fit(X).inertia_


CASES = [
    Case(
        "kmeans",
        f"k-means from the same start, 300,000 × 32, k = {K}",
        rows,
        ours,
        tuple(
            Peer(f"scikit-learn {algorithm}", partial(sklearn_kmeans, algorithm), 1e-10, target=2)
            for algorithm in ("lloyd", "elkan")
        ),
    )
]
