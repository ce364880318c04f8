"""Kernel density estimation, against scikit-learn's exact tree sum and SciPy's direct one."""

import numpy as np

import glassfit
from benchmarks.case import Case, Peer

BANDWIDTH = 0.25  # about Scott's


def cloud(rows=50_000, queries=10_000):
    random = np.random.default_rng(0)
    return random.normal(size=(rows, 4)), random.normal(size=(queries, 4))


def ours(X, queries):
    return glassfit.KernelDensity(bandwidth=BANDWIDTH).fit(X).score_samples(queries)


def scikit_learn(X, queries):
    from sklearn.neighbors import KernelDensity

    return KernelDensity(bandwidth=BANDWIDTH).fit(X).score_samples(queries)


def brute_force(X, queries):
    from scipy.spatial.distance import cdist
    from scipy.special import logsumexp

    sums = [
        logsumexp(cdist(block, X, "sqeuclidean") / (-2 * BANDWIDTH**2), axis=1)
        for block in np.array_split(queries, len(queries) // 20)
    ]
    return np.concatenate(sums) - np.log(len(X) * (2 * np.pi * BANDWIDTH**2) ** (X.shape[1] / 2))


CASES = [
    Case(
        name="density",
        title="kernel density, 50,000 × 4, 10,000 queries",
        data=cloud,
        ours=ours,
        peers=(
            # Its own log densities are up to 2e-4 from brute force's here.
            Peer("scikit-learn", scikit_learn, tolerance=1e-3, target=5),
            Peer("SciPy, brute force", brute_force, tolerance=1e-9),
        ),
        difference=lambda ours, theirs: float(np.abs(ours - theirs).max()),
    )
]
