"""The losses under which a basis is fitted: least squares for amounts, and logistic for classes."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import Certificate
from glassfit.learners.linear.glm.logistic_fit import fit_logistic
from glassfit.learners.linear.glm.logistic_path import logistic_steps, unpenalised
from glassfit.learners.linear.least_squares.fit import fit_least_squares
from glassfit.learners.linear.least_squares.paths import ridge_path
from glassfit.model.fitted_model import Inference
from glassfit.model.tasks.classification import Classification
from glassfit.model.tasks.regression import Regression
from glassfit.model.tasks.task import Task
from glassfit.numerics.blocks import ArrayRows, Rows
from glassfit.selection.family import Fold, Setting, setting

ALPHAS = (0.0, 0.001, 0.01, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1e3, 3e3, 1e4)
CS = (0.001, 0.01, 0.1, 0.3, 1.0, 3.0, 10.0, 100.0, 1000.0)
LARGE = 1e5  # cells from which a logistic path ends once its score worsens
MOST_PLAIN_WEIGHTS = 200  # for logistic regression without a penalty
Solved = tuple[Floats, Floats, Certificate, Inference]  # after the coefficients and intercepts
Path = Iterator[tuple[Setting, Floats]]


@dataclass(frozen=True)
class LinearLoss:
    solve: Callable[[Rows, dict[str, Any], list[str]], Solved]
    # Every penalty, on the first so many columns for each setting.
    prefixes: Callable[[Fold, ArrayRows, Floats, dict[Setting, int]], Path]
    # The fit without a penalty, where that is not among the prefixes.
    plain: Callable[[Fold, Rows, Floats], Path]
    highest_degree: int
    knot_counts: tuple[int, ...]
    most_terms: int  # that are fitted in about a second
    most_kept_cells: float  # past which the basis is expanded anew in each pass over the rows


def _least_squares(rows: Rows, params: dict[str, Any], names: list[str]) -> Solved:
    fit = fit_least_squares(rows, params.get("alpha", 0.0), names)
    inference = Inference(fit.stderr[:, 0], fit.noise.df, fit.noise.statistics(0))
    return fit.values[1:].T, fit.values[0], fit.certificate, inference


def _logistic(rows: Rows, params: dict[str, Any], names: list[str]) -> Solved:
    fit = fit_logistic(rows, params.get("C", math.inf), names)
    stderr = None if fit.likelihood.stderr is None else fit.likelihood.stderr.ravel()
    inference = Inference(stderr, math.inf, fit.likelihood.statistics())
    return fit.coef, fit.intercept, fit.certificate, inference


def _ridges(fold: Fold, rows: Rows, queries: Floats, widths: dict[Setting, int]) -> Path:
    alphas: Sequence[float] = ALPHAS if rows.n_features < rows.n_rows else ALPHAS[1:]
    coef, intercept = ridge_path(rows, alphas, list(widths.values()))
    for point, predictions in zip(widths, coef @ queries.T + intercept[..., None], strict=True):
        for alpha, predicted in zip(alphas, predictions, strict=True):
            yield point + (setting(alpha=alpha) if alpha else ()), predicted


def _logistic_prefixes(
    fold: Fold, rows: ArrayRows, queries: Floats, widths: dict[Setting, int]
) -> Path:
    for point, width in widths.items():
        first = ArrayRows.of(np.ascontiguousarray(rows.data.X[:, :width]), *rows.data[1:3])
        yield from _logistics(fold, first, queries[:, :width], point)


def _logistics(fold: Fold, rows: ArrayRows, queries: Floats, point: Setting) -> Path:
    """Weak penalties cost the most, so on a large table they are tried only while they help."""
    if rows.n_features > rows.n_rows:  # penalised weights lie in the span of the rows
        span = np.linalg.qr(rows.data.X.T).Q
        rows, queries = ArrayRows.of(rows.data.X @ span, *rows.data[1:3]), queries @ span
    n_classes = fold.dataset.n_classes
    large, least = rows.n_rows * rows.n_features * (n_classes - 1) > LARGE, np.inf
    for C, (coef, intercept) in zip(CS, logistic_steps(rows, n_classes, CS), strict=False):
        probabilities = fold.probabilities(queries @ coef.T + intercept)
        yield point + setting(C=C), probabilities
        loss = fold.log_loss(probabilities)
        if large and loss > 1.005 * least:
            return
        least = min(least, loss)


def _plain(fold: Fold, rows: Rows, queries: Floats) -> Path:
    """Logistic regression without a penalty, where that has an optimum."""
    n_classes = fold.dataset.n_classes
    few = rows.n_features * (n_classes - 1) <= min(MOST_PLAIN_WEIGHTS, rows.n_rows / 2)
    if few and not _a_level_lacks_a_class(fold) and (fit := unpenalised(rows, n_classes)):
        coef, intercept = fit
        yield setting(), fold.probabilities(queries @ coef.T + intercept)


def _a_level_lacks_a_class(fold: Fold) -> bool:
    """Then that level's weight has no optimum, which a solver would take many steps to show."""
    indicators, classes = fold.X[:, fold.encoder.indicators], np.eye(fold.dataset.n_classes)
    return bool(
        (classes[fold.dataset.y].T @ np.abs(indicators) == 0).any(where=indicators.min(axis=0) >= 0)
    )


LOSSES: dict[type[Task], LinearLoss] = {
    # Least squares passes over its rows only once or twice, so it need not keep many of them.
    Regression: LinearLoss(
        *(_least_squares, _ridges, lambda *_: iter(())),
        highest_degree=9,
        knot_counts=(3, 5, 8, 12, 20),
        most_terms=500,
        most_kept_cells=4e6,
    ),
    Classification: LinearLoss(
        *(_logistic, _logistic_prefixes, _plain),
        highest_degree=4,
        knot_counts=(3, 6),
        most_terms=200,
        most_kept_cells=math.inf,
    ),
}
