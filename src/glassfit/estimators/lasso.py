"""The lasso and the elastic net: with ρ = `l1_ratio`, and W the total weight,

    minimise  Σ w·(y − b − x·β)² / 2W  +  α·ρ·‖β‖₁  +  α·(1 − ρ)·‖β‖² / 2

solver.py has the method, and penalty.py the duality gap that certifies the result.
"""

from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, field
from typing import Annotated, Any, Self

import numpy as np
from scipy import sparse

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import warn
from glassfit.core.parameters import COUNT, FRACTION, NOT_NEGATIVE, among, check_parameters
from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims, NonNegativeInt, PerTarget, StoredAs
from glassfit.estimators.regressor import LinearRegressor
from glassfit.learners.linear.sparse.penalty import Penalty
from glassfit.learners.linear.sparse.solver import LEAST_TOL, Solver, SparseSolution, certify
from glassfit.learners.linear.sparse.squared_loss import SquaredLoss, squared_losses
from glassfit.model.certificates import GapCertificate
from glassfit.numerics.inputs import training_rows
from glassfit.numerics.threads import one_blas_thread
from glassfit.optimize.convergence import ConvergenceWarning

POLISHING_ROUNDS = 4


def lasso_path(
    loss: SquaredLoss, penalties: Iterable[Penalty], tol: float, max_iter: int
) -> Iterator[SparseSolution]:
    """The fit under each penalty, strongest first, each starting from the one before."""
    solver = Solver(loss, np.zeros(len(loss.norms)))
    return (solver.solve(penalty, allowed_gap(loss, tol), max_iter) for penalty in penalties)


def allowed_gap(loss: SquaredLoss, tol: float) -> float:
    return max(tol, LEAST_TOL) * loss.variance


@dataclass(eq=False, repr=False, kw_only=True)
class PenalisedRegressor(LinearRegressor):
    """The parameters and the final fit, for a penalty that is given or cross-validated."""

    fit_intercept: bool = True
    positive: bool = False
    tol: float = 1e-4
    max_iter: int = 1000
    copy_X: bool = True
    selection: str = "cyclic"
    random_state: Any = None

    coef_: Annotated[Floats, Dims("features")] | Annotated[Floats, Dims("targets", "features")] = (
        field(init=False)
    )
    intercept_: PerTarget = field(init=False)
    dual_gap_: PerTarget = field(init=False)
    n_iter_: Annotated[
        Any, StoredAs(NonNegativeInt | Annotated[list[NonNegativeInt], Dims("targets")])
    ] = field(init=False)
    certificate_: GapCertificate = field(init=False)

    def _check_parameters(self) -> None:
        selection = among(["cyclic", "random"])
        check_parameters(self, tol=NOT_NEGATIVE, max_iter=COUNT, selection=selection)

    def _penalty(self, alpha: float, l1_ratio: float) -> Penalty:
        return Penalty.of(alpha, l1_ratio, np.ones(self.n_features_in_), self.positive)

    def _solve(self, loss: SquaredLoss, penalty: Penalty, start: Floats) -> SparseSolution:
        """Once the gap is within `tol`, the exact optimum is seldom more than a round away."""
        solver = Solver(loss, (start.clip(0) if self.positive else start) * (loss.norms > 0))
        rough = solver.solve(penalty, allowed_gap(loss, self.tol), self.max_iter)
        spare = min(POLISHING_ROUNDS, self.max_iter - rough.rounds)
        exact = solver.solve(penalty, allowed_gap(loss, 0), spare)
        best = exact if exact.gap <= rough.gap else rough
        # From 0, finding that nothing need move is the first round.
        return best._replace(rounds=max(rough.rounds + exact.rounds, int(not start.any())))

    def _fit(self, losses: Iterable[SquaredLoss], penalty: Penalty, starts: Floats) -> None:
        """A fit for each target. The certificate is that of the one that is furthest from `tol`."""
        fits = []
        with one_blas_thread():
            for k, loss in enumerate(losses):
                state, gap, rounds = self._solve(loss, penalty, starts[k % len(starts)])
                level, allowed = loss.intercept(state.beta), allowed_gap(loss, self.tol)
                fits.append((state.beta, level, gap, rounds, allowed))
        coef, intercept, gaps, n_iter, limits = map(np.array, zip(*fits, strict=True))
        worst, one = np.argmax(gaps - limits), len(fits) == 1
        self.coef_, self.intercept_ = (coef[0], intercept[0]) if one else (coef, intercept)
        self.dual_gap_: Any = gaps[0] if one else gaps
        self.n_iter_: Any = int(n_iter[0]) if one else n_iter.tolist()
        self.certificate_ = certify(gaps[worst], limits[worst], coef)
        if not self.certificate_.proved:
            warn(f"{self.certificate_.claim} Raise max_iter or tol.", ConvergenceWarning)

    @property
    def sparse_coef_(self) -> Any:
        return sparse.csr_matrix(np.atleast_2d(self.coef_))

    def _is_consistent(self) -> bool:
        return bool(np.shape(self.intercept_) == np.shape(self.dual_gap_) == self.coef_.shape[:-1])


@stored("elastic-net")
@dataclass(eq=False, repr=False)
class ElasticNet(PenalisedRegressor):
    """Least squares under a mix of the lasso's penalty and ridge's.

    Parameters
    ----------
    alpha, l1_ratio : the size of the penalty, and the share of it that is on ‖`coef_`‖₁
    fit_intercept, positive : whether there is an intercept, and whether no slope may be below 0
    tol, max_iter : the duality gap to reach, as a share of y's variance, and the most working sets
    warm_start : whether `fit` starts from the last `coef_`
    precompute, copy_X, selection, random_state : accepted from scikit-learn, and change nothing

    Attributes
    ----------
    coef_, intercept_ : the slopes and the intercept, or with several targets a row for each
    dual_gap_, n_iter_ : how far the objective can be above its least, and the working sets used
    certificate_ : GapCertificate

    Examples
    --------
    >>> ElasticNet(0.5).fit([[0, 1], [1, 0], [2, 0], [3, 1]], [1, 3, 5, 7]).coef_.round(2)
    array([1.5, 0. ])
    """

    alpha: float = 1.0
    _: KW_ONLY
    l1_ratio: float = 0.5
    precompute: Any = False
    warm_start: bool = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """The input is checked whatever `check_input` says."""
        self._check_parameters()
        check_parameters(self, alpha=NOT_NEGATIVE, l1_ratio=FRACTION)
        checks = {"multi_output": True, "y_numeric": True, "ensure_all_finite": False}
        rows = training_rows(self, X, y, sample_weight, **checks)
        starts = np.atleast_2d(getattr(self, "coef_", []))
        if not self.warm_start or starts.shape[1] != rows.n_features:
            starts = np.zeros((1, rows.n_features))
        losses = squared_losses(rows, bool(self.fit_intercept))
        self._fit(losses, self._penalty(self.alpha, self.l1_ratio), starts)
        if len(getattr(y, "shape", None) or np.asarray(y).shape) == 2:
            self.intercept_ = np.atleast_1d(self.intercept_)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


@stored("lasso")
@dataclass(eq=False, repr=False)
class Lasso(ElasticNet):
    """Least squares under a penalty on ‖`coef_`‖₁, which sets the weaker slopes to exactly 0.

    Parameters
    ----------
    alpha : the penalty, 0 or more
    fit_intercept, positive, tol, max_iter, warm_start : as in `ElasticNet`
    precompute, copy_X, selection, random_state : accepted from scikit-learn, and change nothing

    Attributes
    ----------
    coef_, intercept_, dual_gap_, n_iter_, certificate_ : as in `ElasticNet`

    Examples
    --------
    >>> Lasso(0.5).fit([[0, 1], [1, 0], [2, 0], [3, 1]], [1, 3, 5, 7]).coef_.round(2)
    array([1.6, 0. ])
    """

    l1_ratio: float = field(default=1.0, init=False)
