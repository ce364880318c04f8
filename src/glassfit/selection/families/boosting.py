"""scikit-learn's gradient boosting on the same folds: what a model that can't be read would score.

It is a yardstick only, and is never chosen or saved. scikit-learn is imported when it first runs.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import Certificate
from glassfit.model.expressions.tree import Expr, numbers, opaque
from glassfit.model.fitted_model import FittedModel
from glassfit.model.tasks.classification import Classification
from glassfit.model.tasks.deviance import DevianceRegression
from glassfit.model.tasks.regression import Regression
from glassfit.model.tasks.task import Task
from glassfit.model.terms.term import Opaque
from glassfit.selection.dataset import Dataset
from glassfit.selection.family import Family, ModelForm, Training, Unsuited
from glassfit.selection.splits import Split, stopping_rows

FEWEST_ROWS = 50  # its leaves hold 20 rows each, so with fewer it can hardly split
MOST_CLASSES = 50  # it grows a forest for each
LEAF_ROWS, PRIOR_CLAIMS = 20, 5


@cache
def _openmp() -> Any:
    """Call this only once scikit-learn is imported, which loads the library."""
    return ThreadpoolController().select(user_api="openmp")


@dataclass(frozen=True, eq=False)
class _Trees(Opaque):
    estimator: Any
    unit: float  # of the target: its gradients are float32
    exposure: str | None

    def of_matrix(self, X: Expr) -> Expr:
        rate = opaque(self._predict, X) * self.unit
        return rate * numbers(self.exposure) if self.exposure else rate

    def _predict(self, X: Floats) -> Floats:
        with _openmp().limit(limits=1):
            return np.asarray(getattr(self.estimator, "predict_proba", self.estimator.predict)(X))


class Boosting(Family):
    name = "gradient boosting"
    form = ModelForm.OPAQUE
    accepts = ("exposure",)

    def check(self, dataset: Dataset) -> None:
        """Import scikit-learn before the folds start, since on their threads that takes longer."""
        super().check(dataset)
        if len(dataset) < FEWEST_ROWS:
            raise Unsuited(f"it needs {FEWEST_ROWS} rows")
        import sklearn.ensemble  # noqa: F401

    def fit(self, training: Training, params: dict[str, Any]) -> FittedModel:
        dataset, X = training.dataset, training.X
        (train, test), strata = stopping_rows(dataset, 0.1), dataset.strata
        unmet = ~np.isin(strata[test], strata[train])  # a class seen only late must be learned
        split = Split(np.append(train, test[unmet]), test[~unmet])
        kind, unit, (train, test) = dataset.task.pick(_BOOSTERS)(dataset, split)
        y, w = dataset.y / dataset.exposures / unit, dataset.w
        if dataset.exposure:  # it learns the rate, and a row weighs by its exposure
            w = dataset.weights * dataset.exposures
        estimator = kind(early_stopping=True, random_state=dataset.seed)
        with _openmp().limit(limits=1):  # the folds already run side by side
            estimator.fit(
                *(X[train], y[train], None if w is None else w[train]),
                X_val=X[test],
                y_val=y[test],
                sample_weight_val=None if w is None else w[test],
            )
        claim = Certificate(False, "Nothing is claimed for the yardstick.")
        trees = _Trees(training.encoder.variables, estimator, unit, dataset.exposure)
        return training.model([trees], claim)


class _Booster(NamedTuple):
    kind: Any  # the estimator's class, with the loss nearest to the task's
    unit: float  # to give the target in
    split: Split  # of the rows to learn from and to stop by


def _for_classes(dataset: Dataset, split: Split) -> _Booster:
    from sklearn.ensemble import HistGradientBoostingClassifier

    if dataset.n_classes > MOST_CLASSES:
        raise Unsuited(f"too slow with more than {MOST_CLASSES} classes")
    return _Booster(HistGradientBoostingClassifier, 1, split)


def _for_amounts(dataset: Dataset, split: Split, **settings: Any) -> _Booster:
    from sklearn.ensemble import HistGradientBoostingRegressor

    kind = partial(HistGradientBoostingRegressor, **settings)
    return _Booster(kind, float(dataset.y.std()) or 1, split)


def _for_a_deviance(dataset: Dataset, split: Split) -> _Booster:
    assert isinstance(dataset.task, DevianceRegression)
    y, power, (train, test) = dataset.y, dataset.task.power, split
    if not y[test].any():  # scikit-learn cannot stop by rows that are all 0
        lent = train[np.flatnonzero(y[train])[-1:]]
        split = Split(np.setdiff1d(train, lent), np.append(test, lent))
    if not y[split.train].any():
        raise Unsuited("too few of its rows are above 0")
    if not 0 < power < 2:
        return _for_amounts(dataset, split, loss="gamma" if power == 2 else "squared_error")
    # Where claims are rare, a leaf of a few rows has a wild rate. So leaves are sized by the rows
    # that are not 0, and are drawn toward no change by a few claims of the usual size.
    leaf = max(min(round(LEAF_ROWS / np.mean(y > 0)), len(y) // 20), LEAF_ROWS)
    settings = {"loss": "poisson", "min_samples_leaf": leaf, "l2_regularization": PRIOR_CLAIMS}
    return _for_amounts(dataset, split, **settings)._replace(unit=float(y @ y / y.sum()))


_BOOSTERS: dict[type[Task], Callable[[Dataset, Split], _Booster]] = {
    Regression: _for_amounts,
    DevianceRegression: _for_a_deviance,
    Classification: _for_classes,
}
