"""scikit-learn's gradient boosting on the same folds: what a model that can't be read would score.

It is a yardstick only, and is never chosen or saved.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from threadpoolctl import ThreadpoolController

from glassfit.diagnostics import Certificate
from glassfit.expressions.tree import Expr, numbers, opaque
from glassfit.model.fitted_model import FittedModel
from glassfit.model.tasks.deviance import DevianceRegression
from glassfit.model.terms.term import Opaque
from glassfit.numerics.arrays import Floats
from glassfit.selection.dataset import Dataset
from glassfit.selection.family import Family, Training, Unsuited
from glassfit.selection.splits import stopping_rows

FEWEST_ROWS = 50  # its leaves hold 20 rows each, so with fewer it can hardly split
MOST_CLASSES = 50  # it grows a forest for each

_OPENMP = ThreadpoolController().select(user_api="openmp")


@dataclass(frozen=True, eq=False)
class _Trees(Opaque):
    estimator: Any
    unit: float  # of the target: its gradients are float32
    exposure: str | None

    def of_matrix(self, X: Expr) -> Expr:
        rate = opaque(self._predict, X) * self.unit
        return rate * numbers(self.exposure) if self.exposure else rate

    def _predict(self, X: Floats) -> Floats:
        with _OPENMP.limit(limits=1):
            return np.asarray(getattr(self.estimator, "predict_proba", self.estimator.predict)(X))


class Boosting(Family):
    name = "gradient boosting"
    takes_exposure = True

    def by_default(self, dataset: Dataset) -> bool:
        return len(dataset) >= FEWEST_ROWS

    def fit(self, training: Training, params: dict[str, Any]) -> FittedModel:
        dataset, X = training.dataset, training.X
        if dataset.n_classes > MOST_CLASSES:
            raise Unsuited(f"too slow with more than {MOST_CLASSES} classes")
        train, test = stopping_rows(dataset, 0.1)
        if dataset.n_classes:  # a class seen only late is needed for learning
            unmet = ~np.isin(dataset.y[test], dataset.y[train])
            train, test = np.append(train, test[unmet]), test[~unmet]
        y, w, unit, kind = dataset.y, dataset.w, 1.0, HistGradientBoostingClassifier
        if not dataset.n_classes:
            power = dataset.task.power if isinstance(dataset.task, DevianceRegression) else 0
            loss = {0: "squared_error", 2: "gamma"}.get(power, "poisson")
            kind, rates = partial(HistGradientBoostingRegressor, loss=loss), y / dataset.exposures
            y = rates / (unit := float(rates.std()) or 1)
            if loss == "poisson" and not y[train].any():
                raise Unsuited("its rows to learn from are all 0")
        if dataset.exposure:  # it learns the rate, and a row weighs by its exposure
            w = dataset.weights * dataset.exposures
        estimator = kind(early_stopping=True, random_state=dataset.seed)
        with _OPENMP.limit(limits=1):  # the folds already run side by side
            estimator.fit(
                *(X[train], y[train], None if w is None else w[train]),
                X_val=X[test],
                y_val=y[test],
                sample_weight_val=None if w is None else w[test],
            )
        claim = Certificate(False, "Nothing is claimed for the yardstick.")
        trees = _Trees(training.encoder.variables, estimator, unit, dataset.exposure)
        return training.model([trees], claim)
