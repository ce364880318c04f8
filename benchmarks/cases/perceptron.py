"""The perceptron on rows that no hyperplane separates, so that every pass is made."""

import warnings

import numpy as np

from benchmarks.case import Case, Peer

ROWS, COLUMNS, PASSES = 200_000, 50, 20


def noisy(n_rows=ROWS):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, COLUMNS))
    return X, (X @ rng.standard_normal(COLUMNS) + rng.standard_normal(n_rows) > 0).astype(np.int64)


def _accuracy(model, X, y):
    """Runs that visit the rows in different orders agree only in how well they classify."""
    with warnings.catch_warnings(action="ignore"):  # both say that they reached max_iter
        return model.fit(X, y).score(X[:10_000], y[:10_000])


def ours(X, y):
    from glassfit import Perceptron

    return _accuracy(Perceptron(max_iter=PASSES), X, y)


def scikit_learn(X, y):
    from sklearn.linear_model import Perceptron

    return _accuracy(Perceptron(max_iter=PASSES, tol=None), X, y)


CASES = [
    Case(
        "perceptron",
        "perceptron, 200,000 × 50, 20 passes",
        noisy,
        ours,
        (Peer("scikit-learn", scikit_learn, tolerance=0.03, target=2),),
        bytes_read=8 * ROWS * COLUMNS * PASSES,
    )
]
