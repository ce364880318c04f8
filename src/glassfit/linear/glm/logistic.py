"""Logistic regression: P(class k | x) ∝ exp(b_k + β_k·x), by maximum likelihood.

    minimise  Σ w·(−log P(y | x))  +  ‖β‖² / 2C

The default, C = ∞, is no penalty. logistic_loss.py has the gradient and Hessian, logistic_solver.py
the methods, and logistic_certificate.py the proof that there is an optimum and the fit is at it.
"""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import log_softmax, softmax
from sklearn.utils.validation import check_is_fitted

from glassfit.diagnostics import GlassfitError, quoted, warn
from glassfit.linear.classifier import Classes, ClassWeight, LinearClassifier
from glassfit.linear.design import Design
from glassfit.linear.glm.logistic_certificate import certify
from glassfit.linear.glm.logistic_inference import Likelihood, LogisticInfluence, Uncertainty
from glassfit.linear.glm.logistic_loss import Objective, reported
from glassfit.linear.glm.logistic_solver import minimise, null_model
from glassfit.linear.summary import PENALISED, Summary
from glassfit.numerics.arrays import Floats
from glassfit.numerics.blocks import Rows
from glassfit.numerics.inputs import feature_names, over_partitions, same_length, training_rows
from glassfit.numerics.threads import one_blas_thread
from glassfit.parameters import COUNT, NOT_NEGATIVE, among, check_parameters, number
from glassfit.storage import stored

SOLVERS = ("auto", "newton-cholesky", "lbfgs", "gd")
MOST_HESSIAN_WEIGHTS = 4096  # past this, standard errors and the proof of an optimum are not tried


@stored("logistic-trace")
@dataclass(frozen=True)
class LogisticTrace:
    """The start and each step, in the user's units. `loss` is the objective per unit of weight."""

    coef: Floats
    intercept: Floats
    loss: Floats


@stored("logistic-regression")
@dataclass(eq=False, repr=False)
class LogisticRegression(LinearClassifier):
    """Binary and multinomial logistic regression, with no penalty unless `C` is finite.

    Parameters
    ----------
    C : the inverse of the penalty on ‖coef_‖²/2
    fit_intercept : bool, default True
    class_weight : None, "balanced", or a dict from each class to the factor on its rows
    solver : "auto", "newton-cholesky", "lbfgs" or "gd"
    tol, max_iter : the norm of the gradient at which to stop, and the most steps
    random_state : accepted from scikit-learn, and changes nothing
    trace : whether `trace_` keeps the `coef`, `intercept` and `loss` of each step

    Attributes
    ----------
    classes_, n_iter_ : the sorted labels, and an array of one item: the number of steps
    coef_, intercept_ : a row for each class, or for two classes one row, for the second
    certificate_ : LogisticCertificate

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
    tol: float = 1e-10
    max_iter: int = 10_000
    random_state: Any = None
    trace: bool = False

    _stored_as: ClassVar = {"likelihood": "_likelihood"}

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        C = number(lambda C: C > 0, "above 0, or inf for no penalty")
        check_parameters(self, C=C, solver=among(SOLVERS), tol=NOT_NEGATIVE, max_iter=COUNT)
        # The objective's first pass finds NaN for free, where validation would read X once more.
        rows = training_rows(self, X, y, sample_weight, ensure_all_finite=False)
        with one_blas_thread():
            classes = Classes.of(rows, self.class_weight)
            rows, design, objective = self._pose(rows, classes)
            null = null_model(objective, self.fit_intercept)
            point, steps, trace = minimise(
                objective, null, self.solver, self.tol, self.max_iter, self.trace
            )
            if math.isinf(self.C) and point.hessian is None and null.size <= MOST_HESSIAN_WEIGHTS:
                point = objective(point.x, hessian=True)
            names = feature_names(self)
            certificate, remedy = certify(rows, names, design.intercept, objective, point, self.tol)
            inferable = certificate.proved and math.isinf(self.C)
            self._likelihood = Likelihood.at(design, objective, point, inferable)
        self.classes_, self.certificate_ = classes.labels, certificate
        self.coef_, self.intercept_ = design.coefficients(reported(point.x))
        self.n_iter_ = np.array([steps])
        self.__dict__.pop("trace_", None)
        if self.trace:
            coef, intercept = design.coefficients(np.array([reported(x) for x, _ in trace]))
            self.trace_ = LogisticTrace(coef, intercept, np.array([loss for _, loss in trace]))
        if not certificate.proved:
            warn(f"{certificate.claim} {remedy}")
        if math.isinf(self.C) and (loose := [names[j - 1] for j in design.undetermined if j]):
            warn(
                f"Constant or dependent columns leave the coefficients of {quoted(loose)} "
                "undetermined, so the smallest that fit are given. Drop a column, or set C."
            )
        return self

    def _pose(self, rows: Rows, classes: Classes) -> tuple[Rows, Design, Objective]:
        rows = rows.map(classes.encode)
        design = Design.of(rows, 1 / self.C, bool(self.fit_intercept))
        ridge = design.ridge(1 / (self.C * classes.totals.sum()))
        return rows, design, Objective(design.rows(rows), classes.totals, ridge)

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
        notes = [self.certificate_.claim, *[PENALISED] * math.isfinite(self.C)]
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
            why = f"C is {self.C}." if math.isfinite(self.C) else self.certificate_.claim
            raise GlassfitError(f"Influence needs an unpenalised fit at its optimum. {why}")
        return self._revisit(X, y, sample_weight).influence()

    def _contrasts(self) -> Floats:
        """Each later class's intercept and coefficients against the first class."""
        both = np.column_stack([self.intercept_, self.coef_])
        return both if len(both) == 1 else both[1:] - both[0]

    def _revisit(self, X: Any, y: Any, sample_weight: Any) -> Uncertainty:
        """The fit on its training rows, which a model doesn't keep."""
        refusal = GlassfitError("This needs the X, y and sample_weight that `fit` was given.")
        if not same_length(X, y):
            raise refusal
        rows = training_rows(self, X, y, sample_weight, reset=False)
        classes = Classes.of(rows, self.class_weight)
        if not np.array_equal(classes.labels, self.classes_):
            raise refusal
        _, design, objective = self._pose(rows, classes)
        contrasts = self._contrasts()
        point = objective(design.coordinates(contrasts[:, 1:], contrasts[:, 0]), hessian=True)
        log_likelihood = -point.value * classes.totals.sum()
        if not math.isclose(log_likelihood, self._likelihood.log_likelihood, rel_tol=1e-7):
            raise refusal
        return Uncertainty.at(design, objective, point)
