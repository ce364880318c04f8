"""The additive model beside gradient boosting, at two sizes, to show how time grows with rows."""

from functools import partial

import numpy as np

from benchmarks.case import Case, Peer

COLUMNS, TEST_ROWS = 20, 20_000


def friedman(n_rows):
    """Friedman's first function of five columns, ten weak waves, and five useless columns."""
    rng = np.random.default_rng(0)
    X = rng.random((n_rows + TEST_ROWS, COLUMNS))
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + X[:, 3:5] @ [10, 5]
    y += np.sin(X[:, 5:15] * np.arange(2, 12)).sum(axis=1) / 2 + rng.standard_normal(len(X))
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


def held_out_error(model, X, y, X_test, y_test):
    return np.sqrt(np.mean((model.fit(X, y).predict(X_test) - y_test) ** 2))


def ours(*data):
    from glassfit import AdditiveRegressor

    return held_out_error(AdditiveRegressor(), *data)


def catboost(*data):
    from catboost import CatBoostRegressor

    return held_out_error(CatBoostRegressor(verbose=False, allow_writing_files=False), *data)


CASES = [
    Case(
        name,
        f"additive model, {n_rows:,} × {COLUMNS}",
        partial(friedman, n_rows),
        ours,
        (Peer("CatBoost", catboost, tolerance=0.05, target=target),),
        bytes_read=8 * n_rows * COLUMNS,
    )
    for name, n_rows, target in [("additive-quarter", 250_000, None), ("additive", 1_000_000, 3)]
]
