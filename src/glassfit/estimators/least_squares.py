"""The estimator that linear, ridge, polynomial and spline regression share: they differ in φ(x)."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from glassfit.core.arrays import Floats, Ints, Mask
from glassfit.core.diagnostics import Certificate, GlassfitError, GlassfitWarning, counted, warn
from glassfit.core.parameters import among, count
from glassfit.core.storage.marks import (
    INCREASING,
    Dims,
    FeatureCount,
    FeatureNames,
    Ge,
    Le,
    Lt,
    NonNegativeInt,
    OneOf,
    PerTarget,
)
from glassfit.learners.linear.least_squares import inference
from glassfit.learners.linear.least_squares.fit import REMEDY, LeastSquaresFit
from glassfit.learners.linear.least_squares.inference import Influence, Noise
from glassfit.learners.linear.least_squares.positive import solve_positive
from glassfit.learners.linear.least_squares.solver import Problem, Solution
from glassfit.learners.linear.summary import PENALISED, Summary
from glassfit.numerics.blocks import ArrayRows, Block, Rows, transformed
from glassfit.numerics.doubles import Doubles
from glassfit.numerics.inputs import (
    feature_names,
    over_partitions,
    query_rows,
    same_length,
    training_rows,
)
from glassfit.optimize.convergence import ConvergenceWarning


class LeastSquares(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """A subclass sets `fit_intercept`, and overrides the hooks in which it differs."""

    fit_intercept: bool
    _flattens_one_target = False  # whether y of one column gives `coef_` of one dimension

    n_features_in_: FeatureCount
    feature_names_in_: FeatureNames
    coef_: Annotated[Floats, Dims("terms")] | Annotated[Floats, Dims("targets", "terms")]
    intercept_: PerTarget
    stderr_: Annotated[Floats, Dims("terms")] | Annotated[Floats, Dims("targets", "terms")]
    intercept_stderr_: PerTarget
    _remainder: Annotated[Floats, Dims("targets")]
    dependent_: Annotated[Ints, Dims("*"), Ge(0), Lt("terms"), INCREASING]
    rank_: Annotated[NonNegativeInt, Le("terms")]
    n_iter_: NonNegativeInt
    _noise: Noise
    certificate_: Annotated[Certificate, OneOf("least-squares-certificate", "gap-certificate")]

    def _alpha(self) -> Floats | float:
        """The penalty, or one for each target."""
        return 0.0

    def _positive(self) -> bool:
        return False

    def _learn(self, rows: Rows) -> None:
        """Check the parameters, and learn the basis."""

    def _terms(self, X: Floats) -> Floats:
        """φ(x), row by row."""
        return X

    def _names(self) -> list[str]:
        """One for each entry of `coef_`."""
        return feature_names(self)

    def _problem(self, rows: Rows) -> Problem:
        return Problem.of(rows, float(np.min(self._alpha())), centred=bool(self.fit_intercept))

    def _solve(self, problem: Problem) -> Solution:
        if np.ndim(alphas := self._alpha()):
            return problem.solve_each(np.asarray(alphas), self._reported)
        return problem.solve(self._reported)

    def _reported(self, theta: Doubles) -> Doubles:
        """From the weights of (1, φ) to `intercept_` and `coef_`, column by column."""
        return theta

    def _undetermined(self, problem: Problem) -> Mask:
        """For `intercept_`, then each entry of `coef_`."""
        return problem.inverse.undetermined

    def _sizes(self, problem: Problem) -> Floats:
        """The norms of what `intercept_` and each entry of `coef_` multiply."""
        return problem.sizes

    def _theta(self) -> Floats:
        """The weights of (1, φ), a column per target."""
        return _stacked(self.intercept_, self.coef_)

    def _remedy(self) -> str:
        """Return the advice for a fit that was not proved."""
        return REMEDY

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        # The first pass finds NaN for free, where validation would read X once more.
        checks = {"multi_output": True, "y_numeric": True, "ensure_all_finite": False}
        rows = training_rows(self, X, y, sample_weight, **checks)
        self._learn(rows)
        problem = self._problem(rows)
        if np.size(self._alpha()) not in (1, problem.scatter.n_targets):
            raise GlassfitError(
                f"alpha has {np.size(self._alpha())} penalties, but y has "
                f"{counted(problem.scatter.n_targets, 'target')}. Give one, or one for each."
            )
        if self._positive():
            solution, certificate = solve_positive(problem, self._alpha())
            self._keep(problem, solution)
            self.certificate_: Certificate = certificate
        else:
            self._keep(problem, self._solve(problem))
        if not self.certificate_.proved:
            category = GlassfitWarning if len(self.dependent_) else ConvergenceWarning
            warn(f"{self.certificate_.claim} {self._remedy()}", category)
        return self

    def _keep(self, problem: Problem, solution: Solution) -> None:
        terms = self._names(), self._reported, self._undetermined(problem), self._sizes(problem)
        fit, scatter = LeastSquaresFit.of(problem, solution, *terms), problem.scatter
        values, stderr, self.dependent_, self._noise, self.certificate_ = fit
        self.rank_, self.n_iter_ = problem.inverse.rank, solution.passes
        if self._positive() or np.ndim(self._alpha()):  # no one hat matrix gives these fits
            unknown, stderr = np.full_like(fit.noise.root, np.nan), np.full_like(stderr, np.nan)
            self._noise = replace(fit.noise, root=unknown, parameters=np.nan)
        if scatter.flat_target:
            values, stderr = values[:, 0], stderr[:, 0]
        self.intercept_, self.coef_ = values[0], values[1:].T.copy()
        self.intercept_stderr_, self.stderr_ = stderr[0], stderr[1:].T.copy()
        if self._flattens_one_target and scatter.n_targets == 1:
            self.coef_, self.stderr_ = self.coef_.ravel(), self.stderr_.ravel()
        # Far from 0, b + x·β cancels, so predictions start from the exact value at the mean row.
        level = (solution.theta * np.append(1, self._noise.origin)[:, None]).sum()
        self._remainder = (level - self._level(self._theta())).hi

    def _level(self, theta: Floats) -> Floats:
        level: Floats = theta[0] + (self._noise.origin[:, None] * theta[1:]).sum(axis=0)
        return level

    def _fitted(self, terms: Floats) -> Floats:
        theta = self._theta()
        return (terms - self._noise.origin) @ theta[1:] + (self._level(theta) + self._remainder)

    def _each_row(self, function: Callable[[Floats], Floats], X: Any) -> Floats:
        rows = self._design(ArrayRows.of(query_rows(self, X)))
        return self._shaped(np.concatenate(rows.reduce(lambda block: [function(block.X)])))

    def _design(self, rows: Rows) -> Rows:
        return rows.map(partial(transformed, self._terms), len(self._noise.origin))

    def _shaped(self, per_target: Floats) -> Floats:
        return per_target[:, 0] if np.ndim(self.coef_) == 1 else per_target

    @over_partitions
    def predict(self, X: Any) -> Floats:
        return self._each_row(self._fitted, X)

    def predict_interval(self, X: Any, level: float = 0.95) -> tuple[Floats, Floats]:
        """Lower and upper limits that hold a new row's target with probability `level`."""
        self._require_hat("An interval")
        middle, half = self.predict(X), self._half_width(X, level=level)
        return middle - half, middle + half

    def _require_hat(self, purpose: str) -> None:
        check_is_fitted(self)
        if np.isnan(self._noise.parameters):
            raise GlassfitError(f"{purpose} needs a fit with one alpha, and with positive=False.")

    @over_partitions
    def _half_width(self, X: Any, *, level: float) -> Floats:
        return self._each_row(partial(self._noise.half_width, level=level), X)

    def summary(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        level: float = 0.95,
        cov_type: str = "nonrobust",
        target: int = 0,
    ) -> Summary:
        """The coefficient table. `cov_type="HC3"` needs the training rows again."""
        self._require_hat("A summary")
        among(["nonrobust", "HC3"]).check("cov_type", cov_type)
        noise, penalised, robust = self._noise, bool(self._alpha() > 0), cov_type == "HC3"
        count(0, len(noise.rss) - 1).check("target", target)
        stderr = _stacked(self.intercept_stderr_, self.stderr_)[:, target]
        notes = [self.certificate_.claim, *[PENALISED] * penalised]
        if robust and not penalised:
            problem, residuals = self._revisit(X, y, sample_weight)
            hat = Noise.of(problem.scatter, problem.inverse.root, noise.rss)
            whole = self._reported(Doubles.of(problem.factor)).hi
            stderr = inference.hc3_errors(residuals, hat, whole, target) + 0 * stderr
            notes.append("Standard errors are HC3, which allows the rows unequal variances.")
        shown = slice(0 if self.fit_intercept else 1, None)
        return Summary(
            title=type(self).__name__ + f", target {target}" * (len(noise.rss) > 1),
            names=("intercept", *self._names())[shown],
            estimates=_stacked(self.intercept_, self.coef_)[shown, target],
            stderr=None if penalised else stderr[shown],
            df=noise.df,
            level=level,
            statistics=noise.statistics(target, penalised),
            notes=tuple(notes),
        )

    def influence(self, X: Any, y: Any, sample_weight: Any = None) -> Influence:
        """Leverage, Cook's distance and exact leave-one-out residuals of the training rows."""
        self._require_hat("Influence")
        problem, residuals = self._revisit(X, y, sample_weight)
        hat = Noise.of(problem.scatter, problem.inverse.root, self._noise.rss)
        leverage, *rest = inference.influence(residuals, hat, self._noise)
        return Influence(leverage, *map(self._shaped, rest))

    def _revisit(self, X: Any, y: Any, sample_weight: Any) -> tuple[Problem, Rows]:
        """The training problem, which a model doesn't keep, and its terms with residuals."""
        refusal = GlassfitError("This needs the X, y and sample_weight that `fit` was given.")
        check_is_fitted(self)
        if not same_length(X, y):
            raise refusal
        checks = {"multi_output": True, "y_numeric": True}
        rows = training_rows(self, X, y, sample_weight, reset=False, **checks)
        problem = self._problem(rows)
        if not self._noise.came_from(problem.scatter):
            raise refusal
        return problem, self._design(rows).map(self._with_residuals)

    def _with_residuals(self, block: Block) -> Block:
        return block._replace(y=block.y.reshape(len(block.X), -1) - self._fitted(block.X))

    def _is_consistent(self) -> bool:
        noise, targets = self._noise, np.shape(self.intercept_)
        flattened = self._flattens_one_target and targets == (1,) and self.coef_.ndim == 1
        width, columns = noise.root.shape
        wide = noise.count - 1 <= columns < width == self.rank_  # see `Inverse._wide`
        return (
            self._terms(np.empty((0, self.n_features_in_))).shape[1] == width
            and self.stderr_.shape == self.coef_.shape
            and np.shape(self.intercept_stderr_) == targets
            and (flattened or self.coef_.shape[:-1] == targets)
            and self._theta().shape == (1 + width, len(noise.rss))
            and self._remainder.shape == noise.rss.shape == (targets or (1,))
            and (columns == self.rank_ or wide)
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _stacked(intercept: Floats, coef: Floats) -> Floats:
    return np.vstack([intercept, np.atleast_2d(coef).T])
