"""The lasso and the elastic net at the penalty with the least cross-validated squared error.

Each fold follows one path, from the penalty that leaves no slope downwards. Where a Gram matrix
suits and the folds share out the rows, one pass serves all: a fold's is the sum of the others'.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from sklearn.model_selection import check_cv

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import GlassfitError, warn
from glassfit.core.parameters import COUNT, FRACTION, NOT_NEGATIVE, POSITIVE, check_parameters
from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims, FiniteFloats, Le, NonNegativeFloat
from glassfit.estimators.lasso import PenalisedRegressor, allowed_gap, lasso_path
from glassfit.estimators.regressor import each
from glassfit.learners.linear.design import in_memory
from glassfit.learners.linear.sparse.squared_loss import (
    Gram,
    SquaredLoss,
    squared_losses,
    suits_gram,
)
from glassfit.numerics.blocks import ArrayRows, Block
from glassfit.numerics.inputs import training_rows
from glassfit.numerics.threads import parallel_map
from glassfit.optimize.convergence import ConvergenceWarning


class _PathFold(NamedTuple):
    training: Callable[[], SquaredLoss]  # made only when it is needed, as it may copy the rows
    errors: Callable[[Floats, Floats], Floats]  # on the test rows, of coefficients and intercepts


def _loss(data: Block, centred: bool, rows: Any = slice(None)) -> SquaredLoss:
    return next(squared_losses(ArrayRows.of(*data.take(rows, 0)[:3]), centred))


def _errors(data: Block, rows: Ints, coef: Floats, intercept: Floats) -> Floats:
    test = data.take(rows, 0)
    residuals = test.X @ coef.T + intercept - test.y[:, None]
    return np.asarray(np.average(residuals**2, axis=0, weights=test.w))


def _folds(data: Block, cv: Any, groups: Any, centred: bool) -> tuple[SquaredLoss, list[_PathFold]]:
    """The loss on all the rows, and the folds."""
    every = np.arange(len(data.y))
    pairs = check_cv(cv).split(data.X, data.y, *([] if groups is None else [groups]))
    splits = [(every[train], every[test]) for train, test in pairs]
    weights = data.weights
    if not splits or not all(weights[part].any() for split in splits for part in split):
        raise GlassfitError("Each fold needs training and test rows of some weight. Change cv.")
    if suits_gram(data.X) and len(splits) <= 20 and _share_out(splits, len(every)):
        parts = [_gram(data, centred, test) for _, test in splits]
        others = (partial(reduce, Gram.merged, [b for b in parts if b is not a]) for a in parts)
        return reduce(Gram.merged, parts), list(map(_PathFold, others, (a.errors for a in parts)))
    folds = [
        _PathFold(partial(_loss, data, centred, a), partial(_errors, data, b)) for a, b in splits
    ]
    return _loss(data, centred), folds


def _share_out(splits: list[tuple[Ints, Ints]], n_rows: int) -> bool:
    """Whether each row is tested once, and trains every other fold."""
    groups = [[test for _, test in splits], *splits]
    return all((np.bincount(np.concatenate(g), minlength=n_rows) == 1).all() for g in groups)


def _gram(data: Block, centred: bool, rows: Ints) -> Gram:
    part = data.take(slice(rows[0], rows[-1] + 1) if (np.diff(rows) == 1).all() else rows, 0)
    return next(Gram.of_each_target(ArrayRows.of(*part[:3]), centred))


@stored("elastic-net-cv")
@dataclass(eq=False, repr=False, kw_only=True)
class ElasticNetCV(PenalisedRegressor):
    """`ElasticNet` at the penalty, and the mix, with the least cross-validated squared error.

    Parameters
    ----------
    l1_ratio : the share of the penalty that is on ‖`coef_`‖₁, or a list of shares to try
    alphas, eps : the penalties to try; or how many, from the least that leaves no slope down to
        `eps` times that
    cv : the number of folds (None is 5), a scikit-learn splitter, or pairs of row positions
    fit_intercept, positive, tol, max_iter : as in `ElasticNet`
    precompute, copy_X, selection, random_state, verbose, n_jobs : accepted from scikit-learn

    Attributes
    ----------
    alpha_, l1_ratio_ : the choice
    alphas_, mse_path_ : the penalties tried, and the errors as (ratios ×) penalties × folds
    coef_, intercept_, dual_gap_, n_iter_, certificate_ : of the fit to all the rows

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(40, 100))
    >>> ElasticNetCV(l1_ratio=[0.1, 0.9], alphas=10).fit(X, 3 * X[:, 0]).l1_ratio_
    0.9
    """

    l1_ratio: Any = 0.5
    eps: float = 1e-3
    alphas: Any = 100
    cv: Any = None
    precompute: Any = "auto"
    verbose: int = 0
    n_jobs: int | None = None

    alpha_: NonNegativeFloat = field(init=False)
    l1_ratio_: Annotated[NonNegativeFloat, Le(1)] = field(init=False)
    alphas_: Annotated[FiniteFloats, Dims("*")] | Annotated[FiniteFloats, Dims("*", "*")] = field(
        init=False
    )
    mse_path_: Floats = field(init=False)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """`groups` has a label for each row, for a `cv` such as `GroupKFold`."""
        if groups is not None and (self.cv is None or COUNT.holds(self.cv)):
            raise GlassfitError("groups needs a cv that keeps them whole, such as GroupKFold().")
        self._check_parameters()
        ratio, alphas = FRACTION | each(FRACTION), COUNT | each(NOT_NEGATIVE)
        check_parameters(self, l1_ratio=ratio, alphas=alphas, eps=POSITIVE)
        rows = training_rows(self, X, y, sample_weight, y_numeric=True, ensure_all_finite=False)
        whole, folds = _folds(
            in_memory(rows, "Cross-validation"), self.cv, groups, bool(self.fit_intercept)
        )
        ratios = np.atleast_1d(self.l1_ratio)
        grid = np.array([self._grid(whole, ratio) for ratio in ratios])
        results = parallel_map(partial(self._validate, ratios, grid), folds)
        errors = np.stack([errors for errors, _ in results], axis=-1)
        if short := sum(short for _, short in results):
            message = f"{short:,} of the folds' fits did not converge. Raise max_iter or tol."
            warn(message, ConvergenceWarning)
        best = np.unravel_index(errors.mean(axis=-1).argmin(), grid.shape)
        self.alpha_, self.l1_ratio_ = float(grid[best]), float(ratios[best[0]])
        self.alphas_ = grid if len(grid) > 1 and COUNT.holds(self.alphas) else grid[0]
        self.mse_path_ = np.squeeze(errors)
        self._fit(
            [whole], self._penalty(self.alpha_, self.l1_ratio_), np.zeros((1, rows.n_features))
        )
        return self

    def _is_consistent(self) -> bool:
        ratios, penalties = np.size(self.l1_ratio), self.alphas_.shape[-1]
        leading = tuple(size for size in (ratios, penalties) if size > 1)
        return (
            super()._is_consistent()
            and self.alphas_.shape[:-1] in ((), (ratios,) if ratios > 1 else ())
            and self.mse_path_.shape[: len(leading)] == leading
        )

    def _grid(self, loss: SquaredLoss, l1_ratio: float) -> Floats:
        if not COUNT.holds(self.alphas):
            return np.sort(np.asarray(self.alphas, dtype=np.float64))[::-1]
        if l1_ratio == 0:
            raise GlassfitError("With l1_ratio=0 no penalty leaves every slope at 0. List alphas.")
        descent = loss.at(np.zeros(self.n_features_in_)).descent
        largest = self._penalty(1, 1).pull(descent).max() / l1_ratio
        if largest == 0:
            return np.full(self.alphas, np.finfo(np.float64).resolution)
        return np.geomspace(largest, largest * self.eps, self.alphas)

    def _validate(self, ratios: Floats, grid: Floats, fold: _PathFold) -> tuple[Floats, int]:
        """The test error under each penalty, and how many fits stopped short."""
        loss, errors, short = fold.training(), [], 0
        for ratio, alphas in zip(ratios, grid, strict=True):
            penalties = (self._penalty(alpha, ratio) for alpha in alphas)
            path = lasso_path(loss, penalties, self.tol, self.max_iter)
            coef, gaps = map(
                np.array, zip(*((fit.state.beta, fit.gap) for fit in path), strict=True)
            )
            errors.append(fold.errors(coef, loss.intercept(coef)))
            short += int(np.sum(gaps > allowed_gap(loss, self.tol)))
        return np.array(errors), short


@stored("lasso-cv")
@dataclass(eq=False, repr=False, kw_only=True)
class LassoCV(ElasticNetCV):
    """`Lasso` at the penalty with the least cross-validated squared error.

    Parameters
    ----------
    alphas, eps, cv, fit_intercept, positive, tol, max_iter : as in `ElasticNetCV`
    precompute, copy_X, selection, random_state, verbose, n_jobs : accepted from scikit-learn

    Attributes
    ----------
    alpha_, alphas_, mse_path_ : the choice, those tried, and their errors as penalties × folds
    coef_, intercept_, dual_gap_, n_iter_, certificate_ : of the fit to all the rows

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(40, 100))
    >>> LassoCV().fit(X, 3 * X[:, 0] - X[:, 7]).coef_.nonzero()
    (array([0, 7]),)
    """

    l1_ratio: Any = field(default=1.0, init=False)
