"""Poisson regression without a penalty, on the columns of the logistic case."""

import numpy as np

from benchmarks.case import Case, Peer
from benchmarks.cases.logistic import COLUMNS, ROWS, correlated


def counts():
    rng, (X, _) = np.random.default_rng(1), correlated()
    return X, rng.poisson(np.exp(X @ rng.normal(0, 0.1, COLUMNS) + 0.5)).astype(np.float64)


def ours(X, y):
    from glassfit import PoissonRegressor

    return PoissonRegressor(alpha=0, tol=1e-8).fit(X, y).coef_


def newton_cholesky(X, y):
    from sklearn.linear_model import PoissonRegressor

    return PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-8).fit(X, y).coef_


def glum(X, y):
    from glum import GeneralizedLinearRegressor

    return GeneralizedLinearRegressor(family="poisson", alpha=0, gradient_tol=1e-8).fit(X, y).coef_


CASES = [
    Case(
        "poisson",
        "Poisson regression, 500,000 × 50 correlated",
        counts,
        ours,
        (
            Peer("scikit-learn `newton-cholesky`", newton_cholesky, tolerance=1e-6),
            Peer("glum", glum, tolerance=1e-6, target=2),
        ),
        flops=ROWS * COLUMNS**2,  # one Hessian
        bytes_read=8 * ROWS * COLUMNS,
    )
]
