"""Linear regression: minimise Σ w·(y − b − x·β)².

In linear/least_squares/, solver.py has the default method and descent.py has `solver="gd"`.
"""

from dataclasses import dataclass, field
from typing import Annotated

import numpy as np

from glassfit.core.diagnostics import GlassfitError
from glassfit.core.parameters import COUNT, NONE, NOT_NEGATIVE, among, check_parameters
from glassfit.core.storage import stored
from glassfit.core.storage.marks import OPTIONAL
from glassfit.estimators.least_squares import LeastSquares
from glassfit.learners.linear.least_squares.descent import LeastSquaresTrace, descend
from glassfit.learners.linear.least_squares.solver import Problem, Solution
from glassfit.numerics.blocks import Rows

# scikit-learn's solvers for Ridge all aim at the solution that "auto" finds.
SOLVERS = ["auto", "gd", "cholesky", "svd", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"]


@stored("linear-regression")
@dataclass(eq=False, repr=False, kw_only=True)
class LinearRegression(LeastSquares):
    """Ordinary least squares, with standard errors and a count of its correct digits.

    Parameters
    ----------
    fit_intercept, positive : whether there is an intercept, and whether no slope may be below 0
    solver : "auto", or "gd" for gradient descent. scikit-learn's names mean "auto".
    max_iter, tol : the most steps of "gd" (None is 100,000), and its gradient's relative fall
    trace : whether "gd" keeps each step in `trace_`
    copy_X, n_jobs : accepted from scikit-learn. X is never written to, and every core is used.

    Attributes
    ----------
    coef_, intercept_ : one row of slopes, and one intercept, for each target
    stderr_, intercept_stderr_ : their standard errors; NaN where the data does not determine one
    rank_, dependent_ : the centred columns' rank, and the positions of constant or dependent ones
    n_iter_ : the passes of iterative refinement, or the steps of descent
    certificate_ : LeastSquaresCertificate, or with `positive` GapCertificate

    Examples
    --------
    >>> model = LinearRegression().fit([[0], [1], [2], [3]], [1, 3, 4, 8])
    >>> print(model.coef_.round(2), model.stderr_.round(2))
    [2.2] [0.42]
    """

    fit_intercept: bool = True
    solver: str = "auto"
    max_iter: int | None = None
    tol: float = 1e-12
    trace: bool = False
    copy_X: bool = True
    n_jobs: int | None = None
    positive: bool = False

    trace_: Annotated[LeastSquaresTrace, OPTIONAL] = field(init=False)

    def _positive(self) -> bool:
        return bool(self.positive)

    def _learn(self, rows: Rows) -> None:
        check_parameters(self, solver=among(SOLVERS), tol=NOT_NEGATIVE, max_iter=NONE | COUNT)
        if self.solver == "gd" and (self.positive or np.ndim(self._alpha())):
            raise GlassfitError('solver="gd" takes one alpha, and positive=False. Use "auto".')
        self.__dict__.pop("trace_", None)

    def _problem(self, rows: Rows) -> Problem:
        centred, alpha = bool(self.fit_intercept), float(np.min(self._alpha()))
        return Problem.of(rows, alpha, centred=centred, try_gram=self.solver != "gd")

    def _solve(self, problem: Problem) -> Solution:
        if self.solver != "gd":
            return super()._solve(problem)
        solution, trace = descend(problem, self.max_iter or 100_000, self.tol, self.trace)
        if trace:
            self.trace_ = trace
        return solution

    def _remedy(self) -> str:
        if self.solver != "gd" or len(self.dependent_):
            return super()._remedy()
        return 'Raise max_iter, lower tol, or use solver="auto".'

    def _is_consistent(self) -> bool:
        trace, targets = getattr(self, "trace_", None), np.shape(self.intercept_)
        shapes = (*targets, self.coef_.shape[-1]), targets
        return super()._is_consistent() and (
            trace is None or (trace.coef.shape[1:], trace.intercept.shape[1:]) == shapes
        )
