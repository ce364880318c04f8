"""Ridge regression: minimise Σ w·(y − b − x·β)² + α‖β‖², with β in the user's units."""

from typing import Any

from glassfit.linear.checks import check_amount
from glassfit.linear.least_squares.ordinary import LinearRegression
from glassfit.storage import stored


@stored("ridge")
class Ridge(LinearRegression):
    """Least squares with a penalty on the slopes, solved to the last digit.

    `stderr_` and `predict_interval` cover the estimates' variance, but not the penalty's bias.
    `copy_X` and `random_state` are accepted from scikit-learn and change nothing.
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        solver: str = "auto",
        max_iter: int | None = None,
        tol: float = 1e-12,
        trace: bool = False,
        copy_X: bool = True,
        random_state: Any = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.trace = trace
        self.copy_X = copy_X
        self.random_state = random_state

    def _alpha(self) -> float:
        check_amount("alpha", self.alpha)
        return float(self.alpha)
