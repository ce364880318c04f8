"""Ridge regression: minimise Σ w·(y − b − x·β)² + α‖β‖², with β in the user's units."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from glassfit.core.arrays import Floats
from glassfit.core.parameters import NOT_NEGATIVE
from glassfit.core.storage import stored
from glassfit.estimators.ordinary import LinearRegression
from glassfit.estimators.regressor import each


@stored("ridge")
class Ridge(LinearRegression):
    """Least squares with a penalty on the slopes, solved to the last digit.

    Parameters
    ----------
    alpha : the penalty on ‖`coef_`‖², 0 or more; or one for each target
    fit_intercept, positive, solver, max_iter, tol, trace : as in `LinearRegression`
    copy_X, random_state : accepted from scikit-learn, and change nothing

    Attributes
    ----------
    coef_, intercept_, rank_, dependent_, n_iter_, certificate_ : as in `LinearRegression`
    stderr_, intercept_stderr_ : like `predict_interval`, they cover variance but not bias

    Examples
    --------
    >>> Ridge(alpha=5).fit([[0], [1], [2], [3]], [1, 3, 4, 8]).coef_.round(2)
    array([1.1])
    """

    _flattens_one_target = True

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        solver: str = "auto",
        max_iter: int | None = None,
        tol: float = 1e-12,
        trace: bool = False,
        copy_X: bool = True,
        random_state: Any = None,
        positive: bool = False,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.trace = trace
        self.copy_X = copy_X
        self.random_state = random_state
        self.positive = positive

    @property
    def solver_(self) -> str:
        """The name that was given, or for "auto" that of scikit-learn's direct method."""
        check_is_fitted(self)
        return "cholesky" if self.solver == "auto" else self.solver

    def _alpha(self) -> Floats | float:
        (NOT_NEGATIVE | each(NOT_NEGATIVE)).check("alpha", self.alpha)
        alphas = np.asarray(self.alpha, dtype=np.float64)
        return alphas if alphas.size > 1 else float(alphas.item())
