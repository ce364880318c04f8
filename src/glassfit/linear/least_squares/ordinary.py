"""Linear regression: minimise Σ w·(y − b − x·β)².

The default solver reaches the last digit (see solver.py). `solver="gd"` is gradient descent on the
standardised columns, z ← z − ∇f(z)/L with L = 2‖X‖₂², from z = 0.
"""

from dataclasses import dataclass

import numpy as np

from glassfit.diagnostics import GlassfitError, collect_warnings
from glassfit.linear.least_squares.base import LeastSquares
from glassfit.linear.least_squares.solver import Problem, Solution
from glassfit.numerics.arrays import Floats
from glassfit.numerics.blocks import Rows
from glassfit.optimize import Descent, DescentCertificate, gradient_descent
from glassfit.parameters import COUNT, NONE, NOT_NEGATIVE, among, check_parameters
from glassfit.storage import stored

# scikit-learn's solvers for Ridge all aim at the solution that "auto" finds.
SOLVERS = ["auto", "gd", "cholesky", "svd", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"]


@stored("least-squares-trace")
@dataclass(frozen=True, eq=False)
class Trace:
    """Gradient descent step by step, the start first, in the user's units."""

    loss: Floats  # the objective
    intercept: Floats
    coef: Floats
    distance: float  # from the first iterate to the last, as `certificate.bound` takes it
    certificate: DescentCertificate


def _descend(problem: Problem, max_iter: int, tol: float, trace: bool) -> tuple[Descent, Floats]:
    """The descent in z, and each column's β/z. As ‖Xβ − y‖ = ‖Rβ − r‖, no step reads the rows."""
    scatter, alpha, width = problem.scatter, problem.alpha, problem.scatter.n_features
    used = problem.inverse.root.any(axis=1)
    units = np.divide(1, np.hypot(scatter.norms[:width], alpha**0.5), np.zeros(width), where=used)
    R, r = scatter.matrix[:, :width] * units, scatter.matrix[:, width:]
    penalty = alpha * units[:, None] ** 2
    lipschitz = 2 * float(np.linalg.norm(R, 2) ** 2 + penalty.max())
    with collect_warnings():  # the fit's own certificate says whether it stopped short
        descent = gradient_descent(
            lambda z: float(np.sum((R @ z - r) ** 2) + np.sum(penalty * z * z)),
            lambda z: 2 * (R.T @ (R @ z - r) + penalty * z),
            np.zeros((width, r.shape[1])),
            lipschitz=lipschitz or 1,
            max_iter=max_iter,
            tol=tol,
            trace=trace,
        )
    return descent, units[:, None]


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
        descent, units = _descend(problem, self.max_iter or 100_000, self.tol, self.trace)
        if descent.trace is not None:
            self.trace_ = _trace(problem, descent, descent.trace * units)
        return problem.assess(problem.through_mean(descent.x * units), len(descent.values) - 1)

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


def _trace(problem: Problem, descent: Descent, betas: Floats) -> Trace:
    mean, width = problem.scatter.mean, betas.shape[1]
    intercept, coef = mean[width:] - mean[:width] @ betas, betas.transpose(0, 2, 1)
    if problem.scatter.flat_target:
        intercept, coef = intercept[:, 0], coef[:, 0]
    distance = float(np.linalg.norm(descent.x))
    return Trace(descent.values, intercept, coef, distance, descent.certificate)
