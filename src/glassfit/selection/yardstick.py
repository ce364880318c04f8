"""scikit-learn's gradient boosting on the same folds: what a model that can't be read would score.

It is a yardstick only, and is never chosen or saved.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from glassfit.diagnostics import Certificate
from glassfit.features.encoder import Encoder
from glassfit.numerics.arrays import Floats
from glassfit.selection.family import Family, Training, Unsuited
from glassfit.selection.splits import stopping_rows

FEWEST_ROWS = 50  # its leaves hold 20 rows each, so with fewer it can hardly split
MOST_CLASSES = 50  # it grows a forest for each

_OPENMP = ThreadpoolController().select(user_api="openmp")


@dataclass(frozen=True)
class _Trees:
    estimator: Any
    unit: float  # of the target: its gradients are float32
    certificate = Certificate(False, "Nothing is claimed for the yardstick.")

    def predict(self, encoder: Encoder, X: Floats) -> Floats:
        with _OPENMP.limit(limits=1):
            predict = getattr(self.estimator, "predict_proba", self.estimator.predict)
            return np.asarray(predict(X) * self.unit)


class Boosting(Family):
    name = "gradient boosting"

    def fit(self, training: Training, params: dict[str, Any]) -> _Trees:
        # Slow to import, and `predict` has no use for it.
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        problem, X = training.problem, training.X
        if problem.n_classes > MOST_CLASSES:
            raise Unsuited(f"too slow with more than {MOST_CLASSES} classes")
        learn, judge = stopping_rows(problem, 0.1)
        if problem.n_classes:  # a class seen only late is needed for learning
            unmet = ~np.isin(problem.y[judge], problem.y[learn])
            learn, judge = np.append(learn, judge[unmet]), judge[~unmet]
        unit = 1 if problem.n_classes else float(problem.y.std()) or 1
        y = problem.y / unit
        kind = (
            HistGradientBoostingClassifier if problem.n_classes else HistGradientBoostingRegressor
        )
        estimator = kind(early_stopping=True, random_state=problem.seed)
        with _OPENMP.limit(limits=1):  # the folds already run side by side
            estimator.fit(
                *(X[learn], y[learn], problem.take(learn).w),
                X_val=X[judge],
                y_val=y[judge],
                sample_weight_val=problem.take(judge).w,
            )
        return _Trees(estimator, unit)
