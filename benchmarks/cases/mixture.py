"""A Gaussian mixture: ten steps of EM from one start, and a whole fit from each library's own."""

import warnings
from functools import partial

import numpy as np
from sklearn.datasets import make_blobs

import glassfit
from benchmarks.case import Case, Peer

K, P = 10, 20


def rows(n_rows=200_000):
    return (make_blobs(n_rows, P, centers=K, cluster_std=5, random_state=0)[0],)


def steps(kind, X):
    start = {"weights_init": np.full(K, 1 / K), "precisions_init": np.tile(np.eye(P), (K, 1, 1))}
    with warnings.catch_warnings(action="ignore"):
        return kind()(K, means_init=X[:K], tol=0, max_iter=10, **start).fit(X).lower_bound_


def whole(kind, X):
    return kind()(K, random_state=0).fit(X).lower_bound_


def ours():
    return glassfit.GaussianMixture


def theirs():
    from sklearn.mixture import GaussianMixture

    return GaussianMixture


CASES = [
    Case(
        name,
        f"Gaussian mixture, {what}, 200,000 × {P}, {K} full components",
        rows,
        partial(fit, ours),
        (Peer("scikit-learn", partial(fit, theirs), tolerance, target=3),),
    )
    for name, what, fit, tolerance in [
        ("mixture-steps", "10 steps from the same start", steps, 1e-8),
        ("mixture", "the default fit", whole, 1e-5),
    ]
]
