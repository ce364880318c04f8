"""Least squares, and the choice of a ridge penalty."""

import numpy as np

from benchmarks.case import Case, Peer, relative_difference
from glassfit import LinearRegression, RidgeCV

ALPHAS = np.geomspace(1e-2, 1e5, 50)


def correlated(n_rows, n_features, noise):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_features))
    X += rng.standard_normal((n_rows, 1)) + rng.uniform(-5, 5, n_features)
    return X, 3 + X @ rng.standard_normal(n_features) + noise * rng.standard_normal(n_rows)


def weights(model):
    return np.append(model.intercept_, model.coef_)


def sklearn_fit(X, y):
    from sklearn.linear_model import LinearRegression

    return weights(LinearRegression().fit(X, y))


def intelex_fit(X, y):
    from sklearnex.linear_model import LinearRegression

    return weights(LinearRegression().fit(X, y))


def choose_penalty(X, y):
    model = RidgeCV(alphas=ALPHAS).fit(X, y)
    return model.alpha_, weights(model)


def sklearn_choose_penalty(X, y):
    from sklearn.linear_model import RidgeCV

    model = RidgeCV(alphas=ALPHAS).fit(X, y)
    return model.alpha_, weights(model)


CASES = [
    Case(
        name="least-squares",
        title="least squares, 1,000,000 × 50",
        data=lambda: correlated(1_000_000, 50, noise=1),
        ours=lambda X, y: weights(LinearRegression().fit(X, y)),
        peers=(
            Peer("scikit-learn-intelex", intelex_fit, tolerance=1e-8, target=1.5),
            Peer("scikit-learn", sklearn_fit, tolerance=1e-10, target=12),
        ),
        flops=1e6 * 52**2,
        bytes_read=2 * 8 * 1e6 * 51,  # the Gram matrix, then one refinement
    ),
    Case(
        name="ridge-penalties",
        title="choose among 50 ridge penalties, 200,000 × 50",
        data=lambda: correlated(200_000, 50, noise=20),
        ours=choose_penalty,
        peers=(Peer("scikit-learn", sklearn_choose_penalty, tolerance=1e-8, target=15),),
        difference=lambda ours, theirs: max(map(relative_difference, ours, theirs)),
        flops=2e5 * (52**2 + 3 * 2 * 50**2),
        bytes_read=3 * 8 * 2e5 * 51,
    ),
]
