"""The perceptron, which runs only when it is named."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from glassfit.features.encoder import Encoder
from glassfit.linear.perceptron.estimator import Perceptron
from glassfit.numerics.arrays import Floats
from glassfit.selection.families.linear import rule_of
from glassfit.selection.families.weighted_sum import WeightedSum, features
from glassfit.selection.family import Family, Training, Unsuited
from glassfit.selection.problem import Problem
from glassfit.storage import stored


@stored("threshold-rule")
@dataclass(frozen=True, kw_only=True)
class Threshold(WeightedSum):
    """A perceptron has no probabilities, so its answer gets the share it was right in training."""

    confidence: float

    def predict(self, encoder: Encoder, X: Floats) -> Floats:
        sums = self.sums(encoder, X)
        n_classes = max(2, sums.shape[1])
        answers = sums[:, 0] >= 0 if n_classes == 2 else sums.argmax(axis=1)
        doubt = (1 - self.confidence) / (n_classes - 1)
        return np.where(answers[:, None] == np.arange(n_classes), self.confidence, doubt)


class Perceptrons(Family):
    name = "perceptron"

    def by_default(self, problem: Problem) -> bool:
        return False

    def fit(self, training: Training, params: dict[str, Any]) -> Threshold:
        problem, encoder = training.problem, training.encoder
        if not problem.n_classes:
            raise Unsuited("it predicts classes, not numbers")
        X = features(encoder, None, training.X)
        estimator = Perceptron(random_state=problem.seed).fit(X, problem.y, problem.w)
        scores = X @ estimator.coef_.T + estimator.intercept_
        answers = scores[:, 0] >= 0 if problem.n_classes == 2 else scores.argmax(axis=1)
        share = (problem.weights @ (answers == problem.y) + 1) / (problem.weights.sum() + 2)
        confidence = max(share, 1.01 / problem.n_classes)
        return Threshold(**vars(rule_of(estimator, None, classes=True)), confidence=confidence)
