"""The lasso: a linear or logistic regression that leaves out columns that don't earn a place."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.learners.linear.sparse.log_loss import LogLoss
from glassfit.learners.linear.sparse.penalty import Penalty
from glassfit.learners.linear.sparse.solver import Solver, certify
from glassfit.learners.linear.sparse.squared_loss import squared_losses
from glassfit.model.features.encoder import Encoder
from glassfit.model.fitted_model import FittedModel
from glassfit.model.tasks.classification import Classification
from glassfit.model.tasks.regression import Regression
from glassfit.numerics.blocks import ArrayRows, Block
from glassfit.numerics.jit import worth_compiling
from glassfit.numerics.threads import one_blas_thread
from glassfit.selection.dataset import Dataset
from glassfit.selection.families.bases import as_terms, features, in_user_units
from glassfit.selection.family import Family, Fold, ModelForm, Setting, Training, setting

# On standardised numbers, in units of the target's spread: the least correlation that counts.
ALPHAS = (0.5, 0.3, 0.2, 0.14, 0.1, 0.07, 0.05, 0.03, 0.02, 0.01, 0.005, 0.002, 0.001)
PATH_TOL, TOL, MOST_ROUNDS = 1e-5, 1e-10, 200
ROWS_PER_COLUMN = 20  # with fewer, a table is wide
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
        return _problem(dataset).is_worthwhile(dataset)

    def outrun(self, dataset: Dataset) -> str | None:
        wide = len(dataset) < ROWS_PER_COLUMN * dataset.frame.width
        return None if wide else "on so many rows the additive model leaves out idle columns too"

    def rank(self, params: dict[str, Any]) -> tuple[int, ...]:
        """A stronger penalty leaves fewer terms."""
        return (sum(alpha > params["alpha"] for alpha in ALPHAS),)

    def path(self, fold: Fold) -> dict[Setting, Floats]:
        queries = _standard(fold.encoder, fold.queries)
        return dict(_problem(fold.dataset)(fold).path(fold, queries))

    def fit(self, training: Training, params: dict[str, Any]) -> FittedModel:
        problem, encoder = _problem(training.dataset)(training), training.encoder
        with one_blas_thread():
            coef, intercept, gap = problem.solve(params["alpha"], TOL)
        certificate = certify(gap, TOL * problem.spread**2, coef)
        coef, intercept = in_user_units(encoder, coef, intercept)
        terms = filter(None, (term.without_zeros() for term in as_terms(encoder, coef)))
        return training.model(terms, certificate, intercept, link=training.dataset.task.link)


class _LassoProblem(ABC):
    """The rows' loss, under one penalty after another."""

    spread = 1.0  # of the target, in whose units the penalties are

    def __init__(self, training: Training) -> None:
        self.dataset = dataset = training.dataset
        self.data = Block(_standard(training.encoder, training.X), dataset.y, dataset.w)
        self.compiled = worth_compiling(self.data.X.size)

    @staticmethod
    def is_worthwhile(dataset: Dataset) -> bool:
        return True

    @abstractmethod
    def solve(self, alpha: float, tol: float) -> tuple[Floats, Floats, float]:
        """Return coefficients and intercepts, a row for each output, and the duality gap."""

    @abstractmethod
    def path(self, fold: Fold, queries: Floats) -> Iterator[tuple[Setting, Floats]]: ...


class _SquaredLasso(_LassoProblem):
    def __init__(self, training: Training) -> None:
        super().__init__(training)
        self.loss = next(squared_losses(ArrayRows.of(*self.data[:3]), centred=True))
        self.spread = self.loss.variance**0.5
        self.solver = Solver(self.loss, np.zeros(self.data.X.shape[1]), self.compiled)

    def solve(self, alpha: float, tol: float) -> tuple[Floats, Floats, float]:
        penalty = Penalty.of(alpha * self.spread, 1, np.ones(len(self.loss.norms)))
        state, gap, _ = self.solver.solve(penalty, tol * self.spread**2, MOST_ROUNDS)
        return state.beta[None], self.loss.intercept(state.beta[None]), gap

    def path(self, fold: Fold, queries: Floats) -> Iterator[tuple[Setting, Floats]]:
        for alpha in ALPHAS:
            coef, intercept, _ = self.solve(alpha, TOL)
            yield setting(alpha=alpha), (queries @ coef.T + intercept)[:, 0]


class _LogisticLasso(_LassoProblem):
    def __init__(self, training: Training) -> None:
        super().__init__(training)
        self.loss = LogLoss(self.data, self.dataset.n_classes, intercept=True)
        self.solver = Solver(self.loss, self.loss.null_model(), self.compiled)

    @staticmethod
    def is_worthwhile(dataset: Dataset) -> bool:
        """A step costs a Hessian. With many rows for each weight, `linear` does as well."""
        weights = dataset.frame.width * (dataset.n_classes if dataset.n_classes > 2 else 1)
        cheap = len(dataset) * weights**2 <= MOST_CLASS_WORK
        return cheap or len(dataset) < ROWS_PER_COLUMN * dataset.frame.width

    def solve(self, alpha: float, tol: float) -> tuple[Floats, Floats, float]:
        state, gap, _ = self.solver.solve(self.loss.penalty(alpha, 1), tol, MOST_ROUNDS)
        return *self.loss.coefficients(state.beta), gap

    def path(self, fold: Fold, queries: Floats) -> Iterator[tuple[Setting, Floats]]:
        """Weak penalties cost the most, so they are tried only while they help."""
        least = np.inf
        for alpha in ALPHAS:
            coef, intercept, _ = self.solve(alpha, PATH_TOL)
            chances = fold.probabilities(queries @ coef.T + intercept)
            yield setting(alpha=alpha), chances
            loss = fold.log_loss(chances)
            if loss > 1.25 * least and np.count_nonzero(coef) > 50:
                return
            least = min(least, loss)


def _problem(dataset: Dataset) -> type[_LassoProblem]:
    return dataset.task.pick({Regression: _SquaredLasso, Classification: _LogisticLasso})


def _standard(encoder: Encoder, X: Floats) -> Floats:
    return features(encoder, None, encoder.standardize(X))
