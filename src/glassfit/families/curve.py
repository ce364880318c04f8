"""Exponential and logistic curves of a single number."""

from contextlib import suppress
from operator import itemgetter
from typing import Any, ClassVar

import numpy as np

from glassfit.diagnostics import GlassfitError
from glassfit.features.variable import varying
from glassfit.linear.curves.curve import CurveRegression
from glassfit.model.fitted_model import FittedModel, Inference
from glassfit.model.terms.curve import Growth
from glassfit.numerics.arrays import Floats
from glassfit.selection.dataset import Dataset
from glassfit.selection.family import Family, Fold, Setting, Training, Unsuited, setting

FORMS = ("exponential", "logistic")
FEWEST_ROWS = 10


class Curves(Family):
    name = "curve"
    titles: ClassVar = {"regression": "a fitted curve"}
    words: ClassVar = {"form": "{}"}
    streams = True

    def by_default(self, dataset: Dataset) -> bool:
        one_number = dataset.frame.width == 1 and dataset.frame.dtypes[0].is_numeric()
        return one_number and not dataset.n_classes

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
        rows = training.rows(itemgetter(np.s_[:, training.encoder.numbers]))
        if training.dataset.n_classes or rows.n_features != 1:
            raise Unsuited("it predicts a number from exactly one number column")
        fitted = CurveRegression(params["form"]).fit(rows, None)
        term, summary = (
            Growth(varying(training.encoder.variables)[0], fitted.curve_),
            fitted.summary(),
        )
        inference = Inference(summary.stderr, summary.df, summary.statistics)
        return training.model([term], fitted.certificate_, inference=inference)
