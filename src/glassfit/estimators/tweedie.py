"""Poisson, gamma and Tweedie regression: the mean is μ = exp(b + x·β), and the variance is φ·μᵖ.

    minimise  Σ w·deviance(y, μ) / 2W  +  α·‖β‖² / 2

tweedie_loss.py has the gradient and Hessian, and tweedie_solver.py the method and the certificate.
"""

from dataclasses import dataclass, field
from math import isfinite
from typing import Annotated, Any, Self

import numpy as np
from sklearn.metrics import d2_tweedie_score

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import GlassfitError, warn
from glassfit.core.parameters import COUNT, NOT_NEGATIVE, among, check_parameters, number
from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims, NonNegativeInt, OneOf, StoredAs
from glassfit.estimators.regressor import LinearRegressor
from glassfit.learners.linear.design import Design
from glassfit.learners.linear.glm.tweedie_loss import GlmObjective
from glassfit.learners.linear.glm.tweedie_solver import LEAST_TOL, certify, minimise, sampled_start
from glassfit.learners.linear.least_squares.scatter import check_finite
from glassfit.model.certificates import GlmCertificate
from glassfit.numerics.blocks import Block, Rows
from glassfit.numerics.inputs import feature_names, training_rows
from glassfit.numerics.threads import one_blas_thread
from glassfit.optimize.convergence import ConvergenceWarning
from glassfit.stats.distributions import Distribution, IdentityLinked, Tweedie


@stored("tweedie-regression")
@dataclass(eq=False, repr=False, kw_only=True)
class TweedieRegressor(LinearRegressor):
    """A generalised linear model whose variance is in proportion to a power of its mean.

    Parameters
    ----------
    power : 0 is normal, 1 Poisson, 2 gamma and 3 inverse Gaussian; between 1 and 2, amounts that
        are often exactly 0
    link : "log", "identity", or "auto" for the identity up to a power of 0 and the log above it
    alpha, fit_intercept : the penalty on ‖`coef_`‖²/2, 0 or more, and whether there is an intercept
    tol, max_iter : the norm of the gradient at which to stop, and the most Newton steps
    warm_start : whether `fit` starts from the last coefficients
    solver, verbose : accepted from scikit-learn; the optimum is the same

    Attributes
    ----------
    coef_, intercept_, n_iter_ : on the link's scale, and the number of steps
    link_ : "log" or "identity"
    certificate_ : GlmCertificate

    Examples
    --------
    >>> model = TweedieRegressor(power=1.5, alpha=0).fit([[0], [0], [1], [1]], [0, 4, 3, 9])
    >>> model.predict([[0], [1]]).round(2)
    array([2., 6.])
    """

    power: float = 0.0
    link: str = "auto"
    alpha: float = 1.0
    fit_intercept: bool = True
    solver: str = "lbfgs"
    max_iter: int = 100
    tol: float = 1e-10
    warm_start: bool = False
    verbose: int = 0

    coef_: Annotated[Floats, Dims("features")] = field(init=False)
    intercept_: float = field(init=False)
    link_: Annotated[Any, StoredAs(Annotated[str, OneOf("log", "identity")])] = field(init=False)
    n_iter_: NonNegativeInt = field(init=False)
    certificate_: GlmCertificate = field(init=False)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        distribution = self._distribution()
        log_link = distribution.link_name == "log"
        rows = training_rows(self, X, y, sample_weight, y_numeric=True, ensure_all_finite=False)
        with one_blas_thread():
            weight, mean, size = _targets(rows, self.power, log_link)
            design = Design.of(rows, self.alpha * weight, bool(self.fit_intercept))
            # The sizes of the loss and of its gradient, so that `tol` is free of y's units.
            level = size ** (2 - self.power)
            unit = level if log_link else level / size
            ridge = design.ridge(self.alpha)
            objective = GlmObjective(distribution, design.rows(rows), ridge, 100 * level)
            start = self._start(design, objective, np.log(mean) if log_link else mean, unit)
            small = max(self.tol, LEAST_TOL) * unit
            point, self.n_iter_ = minimise(objective, start, small, self.max_iter)
            self.certificate_, remedy = certify(objective, point, unit, self.tol)
        self.coef_, intercept = design.coefficients(point.x)
        self.intercept_, self.link_ = float(intercept), distribution.link_name
        if not self.certificate_.proved:
            warn(f"{self.certificate_.claim} {remedy}", ConvergenceWarning)
        if self.alpha == 0:
            design.warn_of_undetermined(feature_names(self), "alpha")
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """D², the share of the deviance that the model explains."""
        predicted = self.predict(X)
        return float(d2_tweedie_score(y, predicted, sample_weight=sample_weight, power=self.power))

    def _distribution(self) -> Distribution:
        check_parameters(
            self,
            power=number(isfinite, "a finite number"),
            link=among(["auto", "identity", "log"]),
            alpha=NOT_NEGATIVE,
            solver=among(["auto", "lbfgs", "newton-cholesky", "newton-cg"]),
            max_iter=COUNT,
            tol=NOT_NEGATIVE,
        )
        if self.link == "log" or (self.link == "auto" and self.power > 0):
            return Tweedie(self.power)
        return IdentityLinked(Tweedie(self.power)) if self.power else Distribution()

    def _start(self, design: Design, objective: GlmObjective, level: float, unit: float) -> Floats:
        if self.warm_start and np.shape(getattr(self, "coef_", [])) == design.centre.shape:
            last = design.coordinates(self.coef_[None], np.array([self.intercept_]))[0]
            if np.isfinite(objective(last).value):
                return np.asarray(last)
        null = np.append(np.zeros(design.basis.shape[-1]), [level] * design.intercept)
        return sampled_start(objective, null, unit)

    def _mean(self, scores: Floats) -> Floats:
        return np.exp(scores) if self.link_ == "log" else scores

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = number(lambda power: power > 0, "").holds(self.power)
        return tags


def _target_sums(block: Block) -> Floats:
    y, w = block.y.astype(np.float64), block.weights
    return np.array([w.sum(), w @ y, w @ np.abs(y), np.sum(y < 0), np.sum(y == 0)])


def _targets(rows: Rows, power: float, log_link: bool) -> tuple[float, float, float]:
    """The total weight, and the means of y and of |y|, if y suits the power and the link."""
    weight, total, size, negative, zero = rows.reduce(_target_sums, takes_sparse=not rows.steps)
    if not np.isfinite(size):
        check_finite(rows)
    if wrong := int(negative * (power > 0) + zero * (power >= 2)):
        raise GlassfitError(
            f"y is out of the valid range in {wrong:,} of its rows: with a variance power of "
            f"{power:g} it must be {'above 0' if power >= 2 else '0 or more'}. "
            "Drop those rows, or use a lower power with TweedieRegressor."
        )
    if total <= 0 and (log_link or power != 0):
        raise GlassfitError(f"The mean of y is {total / weight:g}, but this model's is above 0.")
    return weight, total / weight, size / weight or 1.0


@stored("poisson-regression")
@dataclass(eq=False, repr=False, kw_only=True)
class PoissonRegressor(TweedieRegressor):
    """A log-linear model of counts. For a rate, give counts ÷ exposure, weighted by exposure.

    Parameters
    ----------
    alpha, fit_intercept, tol, max_iter, warm_start, solver, verbose : as in `TweedieRegressor`

    Attributes
    ----------
    coef_, intercept_, n_iter_, certificate_ : as in `TweedieRegressor`

    Examples
    --------
    >>> np.exp(PoissonRegressor(alpha=0).fit([[0], [0], [1], [1]], [0, 4, 3, 9]).coef_).round(2)
    array([3.])
    """

    power: float = field(default=1.0, init=False)
    link: str = field(default="log", init=False)


@stored("gamma-regression")
@dataclass(eq=False, repr=False, kw_only=True)
class GammaRegressor(TweedieRegressor):
    """A log-linear model of positive amounts, whose errors are in proportion to their size.

    Parameters
    ----------
    alpha, fit_intercept, tol, max_iter, warm_start, solver, verbose : as in `TweedieRegressor`

    Attributes
    ----------
    coef_, intercept_, n_iter_, certificate_ : as in `TweedieRegressor`

    Examples
    --------
    >>> np.exp(GammaRegressor(alpha=0).fit([[0], [0], [1], [1]], [1, 3, 3, 9]).coef_).round(2)
    array([3.])
    """

    power: float = field(default=2.0, init=False)
    link: str = field(default="log", init=False)
