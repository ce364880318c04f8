"""The perceptron, which runs only when it is named."""

from typing import Any, ClassVar

from glassfit.families.bases import as_terms, features
from glassfit.linear.perceptron.estimator import Perceptron
from glassfit.model.fitted_model import FittedModel
from glassfit.model.links import Threshold
from glassfit.selection.dataset import Dataset
from glassfit.selection.family import Family, Training, Unsuited


class Perceptrons(Family):
    name = "perceptron"
    titles: ClassVar = {"classification": "a perceptron"}

    def by_default(self, dataset: Dataset) -> bool:
        return False

    def fit(self, training: Training, params: dict[str, Any]) -> FittedModel:
        dataset, encoder = training.dataset, training.encoder
        if not dataset.n_classes:
            raise Unsuited("it predicts classes, not numbers")
        X = features(encoder, None, training.X)
        estimator = Perceptron(random_state=dataset.seed).fit(X, dataset.y, dataset.w)
        right = dataset.weights @ (estimator.predict(X) == dataset.y)
        share = float(right + 1) / (dataset.weights.sum() + 2)
        link = Threshold(dataset.n_classes, max(share, 1.01 / dataset.n_classes))
        terms = as_terms(encoder, estimator.coef_)
        return training.model(terms, estimator.certificate_, estimator.intercept_, link=link)
