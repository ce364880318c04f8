import numpy as np
import pytest

from glassfit import Ridge
from glassfit.core.diagnostics import collect_warnings
from glassfit.learners.linear.least_squares.paths import ridge_path
from glassfit.numerics.blocks import ArrayRows

rng = np.random.default_rng(0)
X, Y, W = rng.normal(size=(50, 8)), rng.normal(size=50), rng.uniform(size=50)
DESIGNS = {
    "plain": X,
    "mixed units": (X + 100) * np.logspace(-6, 8, 8),
    "dependent": np.c_[np.full(50, 0.1), np.eye(4)[np.arange(50) % 4], X[:, :2], 3 * X[:, 0]],
    "nearly dependent": np.c_[X[:, :7], X[:, 0] + 1e-5 * X[:, 7]],
    "wide": X[:5],
}


@pytest.mark.parametrize("name", DESIGNS)
def test_the_path_equals_refitting(name):
    X, alphas, widths = DESIGNS[name], [0, 1e-6, 1, 1e3], [0, 1, 5, 8]
    y, w = Y[: len(X)], W[: len(X)]
    coef, intercept = ridge_path(ArrayRows.of(X, y, w), alphas, widths)
    assert intercept[0] == pytest.approx(np.full(4, np.average(y, weights=w)))
    for i, j in np.ndindex(3, 4):
        width, ours = widths[i + 1], coef[i + 1, j]
        with collect_warnings():
            refit = Ridge(alphas[j]).fit(X[:, :width], y, w)
        spread = X.std(axis=0)[:width]
        assert ours[:width] * spread == pytest.approx(refit.coef_ * spread, rel=1e-6, abs=1e-7)
        assert X @ ours + intercept[i + 1, j] == pytest.approx(
            refit.predict(X[:, :width]), abs=1e-6
        )
        assert not ours[width:].any()
