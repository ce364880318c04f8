"""Logistic regression: one large fit, and a path of penalties with many classes."""

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax

from benchmarks.case import Case, Peer

ROWS, COLUMNS = 500_000, 50
CS = np.logspace(-3, 1, 5)


def correlated(n_rows=ROWS):
    """Neighbouring columns correlate at 0.9."""
    rng = np.random.default_rng(0)
    apart = np.abs(np.subtract.outer(np.arange(COLUMNS), np.arange(COLUMNS)))
    X = rng.standard_normal((n_rows, COLUMNS)) @ np.linalg.cholesky(0.9**apart).T
    chance = expit(X @ rng.normal(0, 0.3, COLUMNS) + 0.5)
    return X, (rng.random(n_rows) < chance).astype(np.int64)


def ours(X, y):
    from glassfit import LogisticRegression

    return LogisticRegression().fit(X, y).coef_[0]


def newton_cholesky(X, y):
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-8).fit(X, y).coef_[0]


def glum(X, y):
    from glum import GeneralizedLinearRegressor

    return GeneralizedLinearRegressor(family="binomial", alpha=0, gradient_tol=1e-8).fit(X, y).coef_


def many_classes(n_rows=13_000):
    """26 overlapping clusters in 16 dimensions, with all products of two: 152 columns."""
    rng = np.random.default_rng(0)
    y = rng.integers(26, size=n_rows)
    X = rng.standard_normal((26, 16))[y] + rng.standard_normal((n_rows, 16))
    first, second = np.triu_indices(16)
    X = np.hstack([X, X[:, first] * X[:, second]])
    return (X - X.mean(axis=0)) / X.std(axis=0), y


def our_path(X, y):
    from glassfit.learners.linear.glm.logistic_path import logistic_steps
    from glassfit.numerics.blocks import ArrayRows

    steps = logistic_steps(ArrayRows.of(X, y), 26, CS)
    return np.array([softmax(X[:1000] @ coef.T + intercept, axis=1) for coef, intercept in steps])


def warm_started(X, y):
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(warm_start=True, tol=1e-6, max_iter=10_000)
    return np.array([model.set_params(C=C).fit(X, y).predict_proba(X[:1000]) for C in CS])


def phrases(n_rows=100_000, width=50_000, each=30):
    """A few phrases are common, and most are rare."""
    rng = np.random.default_rng(0)
    places = (width ** rng.random(n_rows * each)).astype(int) - 1
    rows = np.repeat(np.arange(n_rows), each)
    X = sparse.csr_array((np.full(len(rows), each**-0.5), (rows, places)), (n_rows, width))
    score = X @ rng.normal(0, 2, width)
    return X, (rng.random(n_rows) < expit(score - score.mean())).astype(np.int64)


def our_sparse(X, y):
    from glassfit import LogisticRegression

    return LogisticRegression(C=1).fit(X, y).coef_[0]


def their_sparse(X, y):
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(tol=1e-10, max_iter=10_000).fit(X, y).coef_[0]


CASES = [
    Case(
        "logistic",
        "logistic regression, 500,000 × 50 correlated",
        correlated,
        ours,
        (
            Peer("scikit-learn `newton-cholesky`", newton_cholesky, tolerance=1e-7, target=5),
            Peer("glum", glum, tolerance=1e-7, target=5),
        ),
        flops=ROWS * COLUMNS**2,  # one Hessian
        bytes_read=8 * ROWS * COLUMNS,
    ),
    Case(
        "logistic-sparse",
        "logistic regression, sparse 100,000 × 50,000",
        phrases,
        our_sparse,
        (Peer("scikit-learn `lbfgs`, `tol=1e-10`", their_sparse, tolerance=1e-3),),
    ),
    Case(
        "logistic-path",
        "5 logistic penalties, 13,000 × 152, 26 classes",
        many_classes,
        our_path,
        (Peer("scikit-learn `lbfgs`, warm-started", warm_started, tolerance=0.02),),
    ),
]
