"""Exponential and logistic curves of a single number."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import Certificate, GlassfitError
from glassfit.learners.linear.curves.curve_fit import fit_curve
from glassfit.model.features.encoder import Encoder
from glassfit.model.features.missing_codes import Coded
from glassfit.model.features.variable import design_matrix, varying
from glassfit.model.fitted_model import FittedModel, Inference
from glassfit.model.terms.curve import Growth
from glassfit.model.terms.line import Line
from glassfit.selection.dataset import Dataset
from glassfit.selection.family import Family, Fold, Setting, Training, Unsuited, setting

FORMS = ("exponential", "logistic")
FEWEST_ROWS = 10
_ONE_NUMBER = "it predicts a number from exactly one number column"


class Curves(Family):
    name = "curve"
    titles: ClassVar = {"regression": "a fitted curve"}
    words: ClassVar = {"form": "{}"}

    def by_default(self, dataset: Dataset) -> bool:
        one_number = dataset.frame.width == 1 and dataset.frame.dtypes[0].is_numeric()
        return one_number and self.serves(dataset)

    def check(self, dataset: Dataset) -> None:
        super().check(dataset)
        if sum(dtype.is_numeric() for dtype in dataset.frame.dtypes) > 1:
            raise Unsuited(_ONE_NUMBER)

    def streams_on(self, dataset: Dataset) -> bool:
        return not dataset.codes

    def obstacle(self, dataset: Dataset) -> str | None:
        return f"it needs {FEWEST_ROWS} rows" if len(dataset) < FEWEST_ROWS else None

    def rank(self, params: dict[str, Any]) -> tuple[int, ...]:
        return (FORMS.index(params["form"]),)

    def path(self, fold: Fold) -> dict[Setting, Floats]:
        path = {}
        for form in FORMS:
            with suppress(GlassfitError):  # one form may suit rows that the other cannot fit
                path[setting(form=form)] = self.fit(fold, {"form": form}).predict(fold.query_frame)
        return path

    def fit(self, training: Training, params: dict[str, Any]) -> FittedModel:
        coded = [v for v in training.encoder.variables if isinstance(v, Coded)]
        if coded:
            return self._beside_codes(training, params, coded)
        term, certificate, inference = self._growth(training, params["form"])
        return training.model([term], certificate, inference=inference)

    def _growth(self, training: Training, form: str) -> tuple[Growth, Certificate, Inference]:
        rows = training.rows(partial(np.compress, training.encoder.numbers, axis=1))
        if rows.n_features != 1:
            raise Unsuited(_ONE_NUMBER)
        fit = fit_curve(rows, form)
        term = Growth(varying(training.encoder.variables)[0], fit.path[-1])
        inference = Inference(fit.stderr, fit.noise.df, fit.noise.statistics(0))
        return term, fit.certificate, inference

    def _beside_codes(
        self, training: Training, params: dict[str, Any], coded: list[Coded]
    ) -> FittedModel:
        """Fit the curve to the measured rows. A code's own effect gives its rows their mean."""
        rows = training.dataset
        flags = design_matrix(coded, rows.frame)
        measured = replace(rows.take(np.flatnonzero(~flags.any(axis=1))), codes={})
        own = Training(measured, *Encoder.learn(measured.frame, measured.w))
        growth, certificate, _ = self._growth(own, params["form"])
        curve = own.model([replace(growth, variable=training.encoder.variables[0])], certificate)
        weights = flags.T * rows.weights
        effects = weights @ (rows.y - curve.predict(rows.frame)) / weights.sum(axis=1).clip(1e-300)
        lines = map(Line, coded, effects[:, None])
        return training.model([*curve.terms, *lines], curve.certificate)
