"""Logistic regression: P(class k | x) ∝ exp(b_k + β_k·x), by maximum likelihood.

    minimise  Σ w·(−log P(y | x))  +  (ρ·‖β‖₁ + (1 − ρ)·‖β‖² / 2) / C

The default, C = ∞, is no penalty. In linear/glm/, logistic_fit.py is the outline of the fit.
With ρ = `l1_ratio` above 0 the objective has corners, and logistic_l1.py takes over.
"""

import math
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Annotated, Any, Self

import numpy as np
from scipy.special import log_softmax, softmax
from sklearn.callback import CallbackSupportMixin, with_callbacks
from sklearn.utils.validation import check_is_fitted

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import GlassfitError, quoted, warn
from glassfit.core.parameters import (
    FRACTION,
    NONE,
    NOT_NEGATIVE,
    among,
    check_parameters,
    count,
    number,
)
from glassfit.core.storage import stored
from glassfit.core.storage.marks import OPTIONAL, Dims, Ge, SharedDims, StoredAs
from glassfit.estimators.classifier import LinearClassifier
from glassfit.estimators.logistic_callbacks import Listeners
from glassfit.learners.linear.classes import Classes, ClassWeight
from glassfit.learners.linear.design import Design
from glassfit.learners.linear.glm.logistic_fit import (
    MOST_STEPS,
    TOL,
    LogisticFit,
    LogisticProblem,
    LogisticTrace,
)
from glassfit.learners.linear.glm.logistic_inference import (
    Likelihood,
    LogisticInfluence,
    Uncertainty,
)
from glassfit.learners.linear.glm.logistic_l1 import SparseFit, fit_sparse, log_loss
from glassfit.learners.linear.glm.logistic_loss import LogisticObjective, reported
from glassfit.learners.linear.glm.logistic_solver import null_model
from glassfit.learners.linear.summary import PENALISED, Summary
from glassfit.model.certificates import GapCertificate, LogisticCertificate
from glassfit.numerics.blocks import Rows
from glassfit.numerics.inputs import feature_names, over_partitions, same_length, training_rows
from glassfit.numerics.threads import one_blas_thread
from glassfit.optimize.convergence import ConvergenceWarning
from glassfit.optimize.line_search import Point

SOLVERS = ("auto", "newton-cholesky", "lbfgs", "gd")
OTHER_SOLVERS = ("liblinear", "newton-cg", "sag", "saga")  # scikit-learn's, which mean "auto"
PENALTIES = ("auto", "l1", "l2", "elasticnet", None, "deprecated")  # the last means "auto"


@stored("logistic-regression")
@dataclass(eq=False, repr=False)
class LogisticRegression(CallbackSupportMixin, LinearClassifier):
    """Binary and multinomial logistic regression, with no penalty unless `C` is finite.

    Parameters
    ----------
    C : the inverse of the penalty. If one is asked for by `l1_ratio` or `penalty`, inf means 1.
    alpha : in place of `C`, the penalty for each unit of weight: 1 / (C · rows)
    l1_ratio : the share of the penalty that is on ‖`coef_`‖₁; the rest is on ‖`coef_`‖²/2
    penalty : "l1" or "l2" in place of `l1_ratio`, "elasticnet" beside it, or None for no penalty
    fit_intercept : bool, default True
    class_weight : None, "balanced", or a dict from each class to the factor on its rows
    solver : "auto", "newton-cholesky", "lbfgs" or "gd". scikit-learn's others mean "auto".
    tol, max_iter : the gradient's norm, or under L1 the duality gap, to reach; and the most steps
    warm_start : whether `fit` starts from the last coefficients. max_iter=0 keeps them, or gives 0.
    random_state, dual, intercept_scaling, verbose, n_jobs : accepted from scikit-learn
    trace : whether `trace_` keeps the `coef`, `intercept` and `loss` of each step

    Attributes
    ----------
    classes_, n_iter_ : the sorted labels, and an array of one item: the number of steps
    coef_, intercept_ : a row for each class, or for two classes one row, for the second
    certificate_ : LogisticCertificate, or under L1 GapCertificate

    Examples
    --------
    >>> model = LogisticRegression().fit([[0], [0], [0], [1], [1], [1]], [0, 0, 1, 0, 1, 1])
    >>> model.summary().odds_ratios.round(2)
    array([0.5, 4. ])
    """

    C: float = math.inf
    _: KW_ONLY
    fit_intercept: bool = True
    class_weight: ClassWeight = None
    solver: str = "auto"
    tol: float = TOL
    max_iter: int = MOST_STEPS
    random_state: Any = None
    trace: bool = False
    l1_ratio: float | None = 0.0
    penalty: str | None = "auto"
    alpha: float | None = None
    warm_start: bool = False
    dual: bool = False
    intercept_scaling: float = 1
    verbose: int = 0
    n_jobs: int | None = None

    n_iter_: Annotated[Ints, Dims(1), Ge(0)] = field(init=False)
    _likelihood: Annotated[Likelihood, SharedDims("classes", "features")] = field(init=False)
    certificate_: Annotated[Any, StoredAs(LogisticCertificate | GapCertificate)] = field(init=False)
    trace_: Annotated[LogisticTrace, OPTIONAL] = field(init=False)

    @with_callbacks  # type: ignore[untyped-decorator]
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        self._check_parameters()
        # The objective's first pass finds NaN for free, where validation would read X once more.
        rows = training_rows(self, X, y, sample_weight, ensure_all_finite=False)
        self.__dict__.pop("trace_", None)
        given = {"estimator": self, "X": X, "y": y, "metadata": {"sample_weight": sample_weight}}
        context = self._init_callback_context(max_subtasks=None)
        context.call_on_fit_task_begin(**given)
        with one_blas_thread():
            classes = self._classes(rows)
            if self._l1_ratio() > 0 and math.isfinite(self._C(classes.totals)):
                self._fit_sparse(rows, classes)
            else:
                self._fit_smooth(rows, classes, Listeners(context, given))
        context.call_on_fit_task_end(**given, reconstruction_attributes={})
        return self

    def _check_parameters(self) -> None:
        check_parameters(
            self,
            C=number(lambda C: C > 0, "above 0, or inf for no penalty"),
            alpha=NONE | NOT_NEGATIVE,
            l1_ratio=NONE | FRACTION,
            penalty=among(PENALTIES),
            solver=among(SOLVERS + OTHER_SOLVERS),
            tol=NOT_NEGATIVE,
            max_iter=count(0),
        )
        if self.alpha is not None and math.isfinite(self.C):
            raise GlassfitError("C and alpha both set the size of the penalty. Give only one.")
        if self.penalty == "elasticnet" and self.l1_ratio is None:
            raise GlassfitError('penalty="elasticnet" needs an l1_ratio from 0 to 1.')
        if self.solver == "liblinear" and self.intercept_scaling != 1:
            raise GlassfitError(
                "The intercept is never penalised, so leave intercept_scaling at 1."
            )
        if self._l1_ratio() and (self.trace or self.solver == "gd"):
            raise GlassfitError('An L1 penalty has no gradient: use neither trace nor solver="gd".')
        if self.penalty is None and (self.alpha or math.isfinite(self.C)):
            warn("penalty=None overrides C and alpha. Give only one.")
        if self.l1_ratio and self.l1_ratio != self._l1_ratio():
            warn(f"penalty={self.penalty!r} overrides l1_ratio={self.l1_ratio}. Give only one.")

    def _l1_ratio(self) -> float:
        return {"l1": 1.0, "l2": 0.0, None: 0.0}.get(self.penalty, self.l1_ratio or 0.0)

    def _C(self, totals: Floats) -> float:
        """The C that the parameters amount to, for classes of these weights."""
        if self.penalty is None or self.alpha == 0:
            return math.inf
        if self.alpha is not None:
            return 1 / (self.alpha * float(totals.sum()))
        asked = self.penalty in ("l1", "l2", "elasticnet") or self.l1_ratio
        return 1.0 if asked and math.isinf(self.C) else self.C

    def _resumes(self, classes: Classes) -> bool:
        same = np.array_equal(getattr(self, "classes_", []), classes.labels)
        return bool(self.warm_start and same and self.coef_.shape[1] == self.n_features_in_)

    def _fit_sparse(self, rows: Rows, classes: Classes) -> None:
        loss, totals = log_loss(rows, classes, bool(self.fit_intercept)), classes.totals
        penalty = loss.penalty(1 / (self._C(totals) * totals.sum()), self._l1_ratio())
        start = loss.null_model() if self.max_iter else np.zeros_like(loss.null_model())
        if self._resumes(classes):
            start = loss.coordinates(self._dense_coef(), self.intercept_)
        fit = fit_sparse(loss, start, penalty, totals, self.tol, self.max_iter)
        self._keep(classes, fit)
        if not fit.certificate.proved:
            warn(f"{fit.certificate.claim} Raise max_iter or tol.", ConvergenceWarning)

    def _fit_smooth(self, rows: Rows, classes: Classes, listeners: Listeners) -> None:
        problem = self._problem(rows, classes)
        fit = problem.solve(
            self._start(problem.design, problem.objective, classes),
            feature_names(self),
            self.solver if self.solver in SOLVERS else "auto",
            self.tol,
            self.max_iter,
            self.trace,
            partial(listeners.watch, partial(_attributes, problem.design, classes)),
            ConvergenceWarning,
        )
        self._keep(classes, fit)
        if fit.trace:
            self.trace_ = fit.trace

    def _keep(self, classes: Classes, fit: LogisticFit | SparseFit) -> None:
        self.classes_, self.coef_, self.intercept_ = classes.labels, fit.coef, fit.intercept
        self.n_iter_, self._likelihood = np.array([fit.steps]), fit.likelihood
        self.certificate_: Any = fit.certificate

    def _start(self, design: Design, objective: LogisticObjective, classes: Classes) -> Floats:
        null = null_model(objective, self.fit_intercept and self.max_iter > 0)
        if not self._resumes(classes):
            return null
        contrasts = self._contrasts()
        last = design.coordinates(contrasts[:, 1:], contrasts[:, 0])
        return min(last, null, key=lambda theta: objective(theta).value) if self.max_iter else last

    def _problem(self, rows: Rows, classes: Classes) -> LogisticProblem:
        return LogisticProblem.of(rows, classes, self._C(classes.totals), bool(self.fit_intercept))

    @over_partitions
    def predict_proba(self, X: Any) -> Floats:
        return np.asarray(softmax(self._class_scores(X), axis=1))

    @over_partitions
    def predict_log_proba(self, X: Any) -> Floats:
        return np.asarray(log_softmax(self._class_scores(X), axis=1))

    def _class_scores(self, X: Any) -> Floats:
        scores = self.decision_function(X)
        return scores if scores.ndim == 2 else np.column_stack([np.zeros_like(scores), scores])

    def summary(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        level: float = 0.95,
        cov_type: str = "nonrobust",
    ) -> Summary:
        """The coefficient table. `cov_type="HC0"` and `"HC3"` need the training rows again."""
        check_is_fitted(self)
        among(["nonrobust", "HC0", "HC3"]).check("cov_type", cov_type)
        stderr, first = self._likelihood.stderr, int(not self.fit_intercept)
        penalised = math.isfinite(self._C(self._likelihood.totals))
        notes = [self.certificate_.claim, *[PENALISED] * penalised]
        if stderr is not None and self.class_weight is not None:
            notes.append("Class weights distort the likelihood, and all that follows from it.")
        if stderr is not None and cov_type != "nonrobust":
            stderr = self._revisit(X, y, sample_weight).stderr(cov_type)
            notes.append(f"Standard errors are {cov_type}, which allows for a misspecified model.")
        names = ["intercept", *feature_names(self)][first:]
        if len(self.classes_) > 2:
            names = [f"{label}: {name}" for label in self.classes_[1:] for name in names]
        return Summary(
            title=f"Log-odds of {quoted(self.classes_[1:])} against {quoted(self.classes_[:1])}",
            names=tuple(names),
            estimates=self._contrasts()[:, first:].ravel(),
            stderr=None if stderr is None else stderr[:, first:].ravel(),
            level=level,
            log_odds=True,
            statistics=self._likelihood.statistics(),
            notes=tuple(notes),
        )

    def influence(self, X: Any, y: Any = None, sample_weight: Any = None) -> LogisticInfluence:
        """Leverage and Cook's distance of the training rows."""
        check_is_fitted(self)
        if self._likelihood.stderr is None:
            C = self._C(self._likelihood.totals)
            why = f"C is {C}." if math.isfinite(C) else self.certificate_.claim
            raise GlassfitError(f"Influence needs an unpenalised fit at its optimum. {why}")
        return self._revisit(X, y, sample_weight).influence()

    def _contrasts(self) -> Floats:
        """Each later class's intercept and coefficients against the first class."""
        both = np.column_stack([self.intercept_, self._dense_coef()])
        return both if len(both) == 1 else both[1:] - both[0]

    def _revisit(self, X: Any, y: Any, sample_weight: Any) -> Uncertainty:
        """The fit on its training rows, which a model doesn't keep."""
        refusal = GlassfitError("This needs the X, y and sample_weight that `fit` was given.")
        if not same_length(X, y):
            raise refusal
        rows = training_rows(self, X, y, sample_weight, reset=False)
        classes = self._classes(rows)
        if not np.array_equal(classes.labels, self.classes_):
            raise refusal
        problem, contrasts = self._problem(rows, classes), self._contrasts()
        design, objective = problem.design, problem.objective
        point = objective(design.coordinates(contrasts[:, 1:], contrasts[:, 0]), hessian=True)
        log_likelihood = -point.value * classes.totals.sum()
        if not math.isclose(log_likelihood, self._likelihood.log_likelihood, rel_tol=1e-7):
            raise refusal
        return Uncertainty.at(design, objective, point)


def _attributes(design: Design, classes: Classes, point: Point) -> dict[str, Any]:
    """All that a model needs to predict from this point."""
    coef, intercept = design.coefficients(reported(point.x))
    return {"classes_": classes.labels, "coef_": coef, "intercept_": intercept}
