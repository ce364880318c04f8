"""Exponential and logistic curves of a single number."""

from contextlib import suppress
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np

from glassfit.diagnostics import Certificate, GlassfitError
from glassfit.features.encoder import Encoder
from glassfit.linear.curves.curve import CurveRegression
from glassfit.numerics.arrays import Floats
from glassfit.selection.family import Family, Fold, Setting, Training, Unsuited, setting
from glassfit.selection.problem import Problem
from glassfit.storage import stored

FORMS = ("exponential", "logistic")
FEWEST_ROWS = 10


@stored("curve-rule")
@dataclass(frozen=True)
class CurveRule:
    curve: CurveRegression

    @property
    def certificate(self) -> Certificate:
        return self.curve.certificate_

    def predict(self, encoder: Encoder, X: Floats) -> Floats:
        return np.asarray(self.curve.predict(X[:, encoder.numbers]))


class Curve(Family):
    name = "curve"
    streams = True

    def by_default(self, problem: Problem) -> bool:
        one_number = problem.frame.width == 1 and problem.frame.dtypes[0].is_numeric()
        return one_number and not problem.n_classes

    def obstacle(self, problem: Problem) -> str | None:
        return f"it needs {FEWEST_ROWS} rows" if len(problem) < FEWEST_ROWS else None

    def rank(self, params: dict[str, Any]) -> tuple[int, ...]:
        return (FORMS.index(params["form"]),)

    def path(self, fold: Fold) -> dict[Setting, Floats]:
        path = {}
        for form in FORMS:
            with suppress(GlassfitError):  # one form may suit rows that the other cannot fit
                rule = self.fit(fold, {"form": form})
                path[setting(form=form)] = rule.predict(fold.encoder, fold.queries)
        return path

    def fit(self, training: Training, params: dict[str, Any]) -> CurveRule:
        rows = training.rows(itemgetter(np.s_[:, training.encoder.numbers]))
        if training.problem.n_classes or rows.n_features != 1:
            raise Unsuited("it predicts a number from exactly one number column")
        return CurveRule(CurveRegression(params["form"]).fit(rows, None))
