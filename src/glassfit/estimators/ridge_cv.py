"""Ridge regression at the penalty that scores best on rows left out: singly, or fold by fold."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Annotated, Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import GlassfitError, collect_warnings, warn
from glassfit.core.parameters import NOT_NEGATIVE, Allowed, among, check_parameters
from glassfit.core.storage import stored
from glassfit.core.storage.marks import (
    OPTIONAL,
    Dims,
    FiniteFloats,
    Gt,
    NonNegativeFloat,
    PerTarget,
    StoredAs,
)
from glassfit.estimators.least_squares import LeastSquares
from glassfit.estimators.regressor import each
from glassfit.estimators.ridge import Ridge
from glassfit.learners.linear.design import in_memory
from glassfit.learners.linear.least_squares.leave_one_out import (
    leave_one_out_errors,
    leave_one_out_residuals,
)
from glassfit.learners.linear.least_squares.solver import Problem
from glassfit.numerics.blocks import Block, Rows


@stored("ridge-cv")
@dataclass(eq=False, repr=False)
class RidgeCV(LeastSquares):
    """`Ridge` at the penalty with the least exact leave-one-out error, or the best score on folds.

    Parameters
    ----------
    alphas : the penalties to try, all above 0 unless there is a `cv`
    fit_intercept : bool, default True
    cv : None to leave out each row; or the number of folds, a splitter, or pairs of row positions
    scoring : a scikit-learn scorer or its name. None is minus the squared error, or with `cv` R².
    alpha_per_target, store_cv_results : without `cv`, whether each target gets its own penalty, and
        whether `cv_results_` keeps each row's squared error, or with `scoring` its prediction
    gcv_mode : accepted from scikit-learn, whose modes all give the same errors

    Attributes
    ----------
    alpha_, best_score_ : the penalty and its score, or one of each for every target
    coef_, intercept_, stderr_, intercept_stderr_, certificate_ : as in `Ridge`

    Examples
    --------
    >>> RidgeCV([0.1, 10, 1000]).fit([[0], [1], [2], [3]], [1, 3, 4, 8]).alpha_
    0.1
    """

    alphas: Sequence[float] | Floats = (0.1, 1.0, 10.0)
    _: KW_ONLY
    fit_intercept: bool = True
    scoring: Any = None
    cv: Any = None
    gcv_mode: str | None = None
    store_cv_results: bool = False
    alpha_per_target: bool = False

    _flattens_one_target = True

    alpha_: Annotated[
        Any, StoredAs(NonNegativeFloat | Annotated[FiniteFloats, Dims("targets"), Gt(0)])
    ] = field(init=False)
    best_score_: PerTarget = field(init=False)
    cv_results_: Annotated[
        Annotated[Floats, Dims("*", "*")] | Annotated[Floats, Dims("*", "targets", "*")], OPTIONAL
    ] = field(init=False)

    def _alpha(self) -> Floats | float:
        alpha: Floats | float = self.alpha_
        return alpha

    def _learn(self, rows: Rows) -> None:
        positive = Allowed(_are_positive, "finite numbers above 0")
        if self.cv is not None:
            positive |= each(NOT_NEGATIVE)
        check_parameters(self, alphas=positive, gcv_mode=among([None, "auto", "svd", "eigen"]))
        for name in ("store_cv_results", "alpha_per_target"):
            if self.cv is not None and getattr(self, name):
                raise GlassfitError(f"{name}=True needs leave-one-out errors. Set cv=None.")
        self.__dict__.pop("cv_results_", None)

    def _problem(self, rows: Rows) -> Problem:
        alphas = np.ravel(self.alphas).astype(np.float64)
        least = Problem.of(rows, float(alphas.min()), centred=bool(self.fit_intercept))
        if self.cv is None:
            scores = _known(self._leave_one_out(least, alphas), alphas)
        else:
            scores = self._on_folds(in_memory(rows, "Cross-validation"), alphas)[None]
        chosen, best = alphas[scores.argmax(axis=1)], scores.max(axis=1)
        self.alpha_: Any = chosen if len(scores) > 1 else float(chosen[0])
        self.best_score_ = best if len(scores) > 1 else float(best[0])
        return least.under(float(chosen.min()))

    def _leave_one_out(self, least: Problem, alphas: Floats) -> Floats:
        """Each penalty's score: one row of them, or a row for each target."""
        if self.scoring is not None or self.store_cv_results:
            data, residuals = in_memory(least.rows, "This"), leave_one_out_residuals(least, alphas)
            predictions = data.y.reshape(len(residuals), -1, 1) - residuals
        if self.store_cv_results:
            kept = predictions if self.scoring else data.weights[:, None, None] * residuals**2
            self.cv_results_ = kept[:, 0] if least.scatter.flat_target else kept
        if self.scoring is None:
            errors = leave_one_out_errors(least, alphas)
            return -(errors if self.alpha_per_target else errors.mean(axis=0, keepdims=True))
        y, by_alpha = data.y.reshape(len(residuals), -1), np.moveaxis(predictions, 2, 0)
        apart = self.alpha_per_target or y.shape[1] == 1
        targets: Any = range(y.shape[1]) if apart else [slice(None)]
        tests = [[Block(p[:, k], y[:, k], data.w) for p in by_alpha] for k in targets]
        return np.array([[self._score(_Given(), test) for test in row] for row in tests])

    def _on_folds(self, data: Block, alphas: Floats) -> Floats:
        scores = []
        for train, test in check_cv(self.cv).split(data.X, data.y):
            training, models = data.take(train, 0)[:3], (Ridge(alpha) for alpha in alphas)
            with collect_warnings():  # a fold's fit speaks through its score
                fits = [
                    m.set_params(fit_intercept=self.fit_intercept).fit(*training) for m in models
                ]
            scores.append([self._score(fit, data.take(test, 0)) for fit in fits])
        if not scores or np.isnan(scores).any():
            raise GlassfitError("Some fold has no score, as when it tests one row. Change cv.")
        return np.asarray(np.mean(scores, axis=0))

    def _score(self, model: Any, test: Block) -> float:
        if isinstance(model, _Given) and not np.isfinite(test.X).all():
            return -np.inf
        weights = {} if test.w is None else {"sample_weight": test.w}
        return float(check_scoring(model, self.scoring)(model, test.X, test.y, **weights))


class _Given(RegressorMixin, BaseEstimator):
    """Hands a scorer predictions that are already made."""

    def fit(self, X: Floats, y: Floats) -> "_Given":
        return self

    def predict(self, X: Floats) -> Floats:
        return X


def _are_positive(given: Sequence[float]) -> bool:
    alphas = np.ravel(given)
    numbers = alphas.dtype.kind in "iuf" and alphas.size > 0
    return bool(numbers and (np.isfinite(alphas) & (alphas > 0)).all())


def _known(scores: Floats, alphas: Floats) -> Floats:
    if (unknown := ~np.isfinite(scores).all(axis=0)).all():
        raise GlassfitError(
            "No penalty can be scored, as 1 sample or more is fitted exactly under each. "
            "Give larger alphas, or more rows."
        )
    if unknown.any():
        warn(
            f"Penalties up to {alphas[unknown].max():g} were passed over: they fit a row so "
            "exactly that its leave-one-out error is lost in rounding."
        )
    return np.where(unknown, -np.inf, scores)
