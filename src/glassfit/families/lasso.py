"""The lasso: a linear or logistic regression that leaves out columns that don't earn a place."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from glassfit.families.bases import as_terms, features, in_user_units
from glassfit.features.encoder import Encoder
from glassfit.linear.sparse.log_loss import LogLoss
from glassfit.linear.sparse.penalty import Penalty
from glassfit.linear.sparse.solver import Solver, certify
from glassfit.linear.sparse.squared_loss import squared_losses
from glassfit.model.fitted_model import FittedModel
from glassfit.numerics.arrays import Floats
from glassfit.numerics.blocks import ArrayRows, Block
from glassfit.numerics.threads import one_blas_thread
from glassfit.selection.dataset import Dataset
from glassfit.selection.family import Family, Fold, ModelForm, Setting, Training, setting

# On standardised numbers, in units of the target's spread: the least correlation that counts.
ALPHAS = (0.5, 0.3, 0.2, 0.14, 0.1, 0.07, 0.05, 0.03, 0.02, 0.01, 0.005, 0.002, 0.001)
PATH_TOL, TOL, MOST_ROUNDS = 1e-5, 1e-10, 200
MOST_CLASS_WORK = 2e7  # rows × weights², of a table with rows to spare


class Lassos(Family):
    name = "lasso"
    titles: ClassVar = {
        "regression": "a lasso regression",
        "classification": "a lasso logistic regression",
    }
    words: ClassVar = {"alpha": "alpha = {:g}"}
    knobs: ClassVar = {"alpha": "lasso alpha (less is more complex)"}
    tries = ("log_target", "log_inputs")
    form = ModelForm.SHRUNKEN_TERMS

    def by_default(self, dataset: Dataset) -> bool:
        """Classes cost a Hessian a step. With many rows for each weight, `linear` does as well."""
        weights = dataset.frame.width * (dataset.n_classes if dataset.n_classes > 2 else 1)
        cheap = not dataset.n_classes or len(dataset) * weights**2 <= MOST_CLASS_WORK
        return cheap or len(dataset) < 20 * dataset.frame.width

    def rank(self, params: dict[str, Any]) -> tuple[int, ...]:
        """A stronger penalty leaves fewer terms."""
        return (sum(alpha > params["alpha"] for alpha in ALPHAS),)

    def path(self, fold: Fold) -> dict[Setting, Floats]:
        return dict(_path(fold))

    def fit(self, training: Training, params: dict[str, Any]) -> FittedModel:
        problem, encoder = _LassoProblem(training), training.encoder
        with one_blas_thread():
            coef, intercept, gap = problem.solve(params["alpha"], TOL)
        certificate = certify(gap, TOL * problem.spread**2, coef)
        coef, intercept = in_user_units(encoder, coef, intercept)
        terms = filter(None, (term.without_zeros() for term in as_terms(encoder, coef)))
        return training.model(terms, certificate, intercept, link=training.dataset.task.link)


class _LassoProblem:
    """The rows' loss, under one penalty after another."""

    def __init__(self, training: Training) -> None:
        dataset = training.dataset
        data = Block(_standard(training.encoder, training.X), dataset.y, dataset.w)
        self.loss: Any
        if dataset.n_classes:
            self.loss, self.spread = LogLoss(data, dataset.n_classes, intercept=True), 1.0
            self.solver = Solver(self.loss, self.loss.null_model())
        else:
            self.loss = next(squared_losses(ArrayRows.of(*data[:3]), centred=True))
            self.spread = self.loss.variance**0.5
            self.solver = Solver(self.loss, np.zeros(data.X.shape[1]))

    def solve(self, alpha: float, tol: float) -> tuple[Floats, Floats, float]:
        """Coefficients and intercepts, a row for each output, and the duality gap."""
        if isinstance(self.loss, LogLoss):
            state, gap, _ = self.solver.solve(self.loss.penalty(alpha, 1), tol, MOST_ROUNDS)
            return *self.loss.coefficients(state.beta), gap
        penalty = Penalty.of(alpha * self.spread, 1, np.ones(len(self.loss.norms)))
        state, gap, _ = self.solver.solve(penalty, tol * self.spread**2, MOST_ROUNDS)
        return state.beta[None], self.loss.intercept(state.beta[None]), gap


def _standard(encoder: Encoder, X: Floats) -> Floats:
    return features(encoder, None, encoder.standardize(X))


def _path(fold: Fold) -> Iterator[tuple[Setting, Floats]]:
    """Weak penalties cost the most, so for classes they are tried only while they help."""
    problem, queries = _LassoProblem(fold), _standard(fold.encoder, fold.queries)
    least = np.inf
    for alpha in ALPHAS:
        coef, intercept, _ = problem.solve(alpha, PATH_TOL if fold.dataset.n_classes else TOL)
        scores = queries @ coef.T + intercept
        if not fold.dataset.n_classes:
            yield setting(alpha=alpha), scores[:, 0]
            continue
        chances = fold.probabilities(scores)
        yield setting(alpha=alpha), chances
        loss = fold.log_loss(chances)
        if loss > 1.25 * least and np.count_nonzero(coef) > 50:
            return
        least = min(least, loss)
