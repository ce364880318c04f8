"""The perceptron, which runs only when it is named."""

from typing import Any, ClassVar

import numpy as np

from glassfit.learners.linear.classes import Classes, tally
from glassfit.learners.linear.perceptron.solver import PerceptronSolver, PerceptronState
from glassfit.model.fitted_model import FittedModel
from glassfit.model.links import Threshold
from glassfit.numerics.blocks import ArrayRows
from glassfit.numerics.threads import one_blas_thread
from glassfit.selection.dataset import Dataset
from glassfit.selection.families.bases import as_terms, features
from glassfit.selection.family import Family, Training


class Perceptrons(Family):
    name = "perceptron"
    titles: ClassVar = {"classification": "a perceptron"}

    def by_default(self, dataset: Dataset) -> bool:
        return False

    def fit(self, training: Training, params: dict[str, Any]) -> FittedModel:
        dataset, encoder = training.dataset, training.encoder
        rows = ArrayRows.of(features(encoder, None, training.X), dataset.y, dataset.w)
        classes, solver = Classes.of(*tally(rows)), PerceptronSolver()
        data = classes.encode(rows.data)
        with one_blas_thread():
            start = PerceptronState.at_zero(data, len(classes.labels), True, solver.textbook)
            fit = solver.solve(start, data, np.random.RandomState(dataset.seed))
            certificate = solver.certify(fit, data)
        right = dataset.weights @ ~fit.wrong(data)
        share = float(right + 1) / (dataset.weights.sum() + 2)
        link = Threshold(dataset.n_classes, max(share, 1.01 / dataset.n_classes))
        return training.model(as_terms(encoder, fit.coef), certificate, fit.intercept, link=link)
