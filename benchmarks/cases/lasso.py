"""The lasso: 100 penalties on each of 5 folds, and the refit. The answer is the error curve.

scikit-learn and glassfit stop at the same duality gap. skglm and adelie stop by other rules, whose
tolerances are set for a gap of about that size, and they are handed the same penalties and folds.
"""

from functools import partial

import numpy as np

from benchmarks.case import Case, Peer

TOL, FOLDS = 1e-4, 5


def correlated(n_rows, n_columns):
    """Neighbouring columns correlate at 0.5, and 20 columns are real."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_columns, n_rows))
    for j in range(1, n_columns):
        X[j] = 0.5 * X[j - 1] + 0.75**0.5 * X[j]
    y = rng.normal(size=20) @ X[rng.choice(n_columns, 20, replace=False)]
    return np.ascontiguousarray(X.T), y + 2 * rng.standard_normal(n_rows)


def ours(X, y):
    from glassfit import LassoCV

    return LassoCV(cv=FOLDS, tol=TOL).fit(X, y).mse_path_.mean(axis=1)


def scikit_learn(X, y):
    from sklearn.linear_model import LassoCV

    return LassoCV(cv=FOLDS, tol=TOL, max_iter=100_000).fit(X, y).mse_path_.mean(axis=1)


def cross_validated(path, X, y):
    """`path` takes centred rows and penalties, and gives a column of slopes for each."""
    alphas = np.abs((y - y.mean()) @ X).max() / len(y) * np.geomspace(1, 1e-3, 100)
    errors = np.zeros(len(alphas))
    for test in np.array_split(np.arange(len(y)), FOLDS):
        rows, target = np.delete(X, test, axis=0), np.delete(y, test)
        centre, level = rows.mean(axis=0), target.mean()
        coef = path(np.subtract(rows, centre, order="F"), target - level, alphas)
        errors += np.mean(((X[test] - centre) @ coef + level - y[test, None]) ** 2, axis=0)
    path(np.subtract(X, X.mean(axis=0), order="F"), y - y.mean(), alphas[[errors.argmin()]])
    return errors / FOLDS


def skglm(X, y, alphas):
    from skglm import Lasso

    return Lasso(fit_intercept=False, tol=TOL).path(X, y, alphas)[1]


def adelie(X, y, alphas):
    import adelie

    options = {"intercept": False, "early_exit": False, "progress_bar": False, "tol": 1e-10}
    return adelie.grpnet(X, adelie.glm.gaussian(y), lmda_path=alphas, **options).betas.toarray().T


PEERS = (
    Peer("scikit-learn", scikit_learn, tolerance=0.01, target=5),
    Peer("skglm", partial(cross_validated, skglm), tolerance=0.01, target=1),
    Peer("adelie", partial(cross_validated, adelie), tolerance=0.01, target=1),
)
CASES = [
    Case("lasso-wide", "LassoCV, 500 × 5,000", partial(correlated, 500, 5000), ours, PEERS),
    Case(
        "lasso-tall",
        "LassoCV, 100,000 × 200",
        partial(correlated, 100_000, 200),
        ours,
        PEERS,
        flops=100_000 * 200**2,  # one Gram matrix
        bytes_read=8 * 100_000 * 200,
    ),
]
