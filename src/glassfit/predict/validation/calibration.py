"""Whether predictions are right in level and in spread: regress the outcome on them.

On the link's scale, the slope should be 1; it is less where predictions are too extreme. The
intercept, with the slope held at 1, should be 0; it is more where predictions are too low.
"""

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.model.report import Score
from glassfit.predict.validation.intervals import UNKNOWN
from glassfit.predict.validation.sampling import Sampling
from glassfit.stats.distributions import Distribution

MOST_STEPS = 50


@np.errstate(all="ignore")  # a prediction may overflow, and outcomes may be separated
def calibration(
    sampling: Sampling,
    actual: Floats,
    expected: Floats,
    law: Distribution,
    exposures: Floats | float = 1.0,
) -> dict[str, Score]:
    """`law` has its canonical link. The errors are a sandwich, so its variance need not hold."""
    eta = law.link(expected)
    rate = law.link(expected / exposures)  # the part that follows the exposure was not learned
    centred, ones = rate - sampling.mean(rate), np.ones_like(eta)
    spread = np.sqrt(sampling.mean(centred**2))
    slope = UNKNOWN
    if spread > 1e-9 * np.abs(eta).max():
        extra = _last_coefficient(sampling, actual, eta, np.c_[ones, centred / spread], law)
        slope = Score(*(float(1 + x / spread) for x in (extra.value, extra.lower, extra.upper)))
    intercept = _last_coefficient(sampling, actual, eta, ones[:, None], law)
    return {"calibration_slope": slope, "calibration_intercept": intercept}


def _last_coefficient(
    sampling: Sampling, y: Floats, eta: Floats, X: Floats, law: Distribution
) -> Score:
    """Newton's method from the offset `eta`, halving a step until it does not raise the loss."""
    coefficients, size = np.zeros(X.shape[1]), 1 + np.abs(eta).max()
    for _ in range(MOST_STEPS):
        loss, gradient, curvature, _ = law.derivatives(y, eta)
        hessian, before = X.T @ (X * (sampling.shares * curvature)[:, None]), sampling.mean(loss)
        if not (np.isfinite(hessian).all() and np.linalg.det(hessian / hessian.max()) > 1e-14):
            break
        influence = -np.linalg.solve(hessian, X.T * gradient)
        step = influence @ sampling.shares
        if np.abs(step).max() <= 1e-8 * size:
            return sampling.error(influence[-1]).around(coefficients[-1] + step[-1])
        for _ in range(MOST_STEPS):
            if sampling.mean(law.loss(y, eta + X @ step)) <= before + 1e-12 * abs(before):
                break
            step /= 2
        coefficients, eta = coefficients + step, eta + X @ step
    return UNKNOWN
