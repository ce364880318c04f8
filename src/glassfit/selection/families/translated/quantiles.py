"""Quantiles from two additive models: of the target, and of the size of that one's errors.

The errors are those on rows that a model did not learn from. A quantile of them, each divided by
its own row's spread, is the multiple of the spread that is added to the centre.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import Certificate, collect_warnings
from glassfit.model.certificates import AdditiveCertificate
from glassfit.model.features.numbers import skewness
from glassfit.model.fitted_model import FittedModel
from glassfit.model.tasks.quantiles import SPREAD, CentreAndSpread, Quantiles
from glassfit.model.tasks.regression import Regression
from glassfit.model.terms.routed import to_output
from glassfit.selection.dataset import Dataset
from glassfit.selection.families.additive.family import Additive
from glassfit.selection.families.translated.family import Translated
from glassfit.selection.family import Setting, Training, setting
from glassfit.selection.splits import folds, splittable

SCALES = {"plain": np.positive, "log": np.log, "root": np.sqrt}
SKEWED = 0.5  # the skewness from which another scale is tried
FOLDS = 3
LEAST_ERROR = 0.02  # of the mean error, added to each, since a gamma amount is above 0
FEWEST_ERRORS = 30  # that a spread is learned from


@dataclass(frozen=True, eq=False)
class CentresAndSpreads(Translated):
    scales: tuple[str, ...] = ("plain",)  # to try

    titles: ClassVar = {"quantiles": "an additive model of the centre and the spread"}
    words: ClassVar = {"scale": "{} scale"}
    baseline_title = "the baseline, the same quantiles for every row"

    @classmethod
    def around(cls, inner: Additive, dataset: Dataset, least: float) -> Self:
        """A quantile of a log is the log of the quantile, so the scale needs no correction."""
        if least >= 0 and skewness(dataset.y[:, None])[0] > SKEWED:
            return cls(inner, ("plain", "log" if least > 0 else "root"))
        return cls(inner)

    def settings(self, training: Training) -> list[Setting]:
        return [setting(scale=scale) for scale in self.scales] if self.inner else [setting()]

    def rank(self, params: dict[str, Any]) -> tuple[int, ...]:
        return (int(params.get("scale") == "root"),)  # whose terms are the hardest to read

    def fit(self, training: Training, params: dict[str, Any]) -> FittedModel:
        rows, task = training.dataset, training.dataset.task
        assert isinstance(task, Quantiles)
        if self.inner is None:
            claim = f"Every prediction is the quantiles of {len(rows):,} training rows."
            middle, *ends = _quantiles(rows.y, rows.weights, (0.5, *task.levels))
            link = CentreAndSpread("plain", np.array(ends) - middle)
            return training.model([], Certificate(True, claim), [middle, 0.0], link=link)
        scale = params.get("scale", "plain")
        scaled = replace(rows, y=SCALES[scale](rows.y), task=Regression(task.column))
        centre = self.fit_derived(training, scaled, "gaussian")
        judged, errors = self._errors(training, scaled)
        spread = self._spread(training, scaled.take(judged), errors)
        sizes = spread.predict(rows.frame[judged]) if spread else np.abs(errors).mean() or 1.0
        link = CentreAndSpread(scale, _quantiles(errors / sizes, rows.weights[judged], task.levels))
        return _joined(centre, spread, float(np.log(np.mean(sizes))), link)

    def _errors(self, training: Training, rows: Dataset) -> tuple[Ints, Floats]:
        """Return some rows, and the errors on them of centres that did not learn from them.

        Those learned from fewer rows, and so err a little more. That makes up for a spread that
        is fitted to the very errors that it then divides.
        """
        splits = folds(splittable(rows), FOLDS)
        with collect_warnings():
            models = [self.fit_derived(training, rows.take(s.train), "gaussian") for s in splits]
        judged = np.concatenate([split.test for split in splits])
        pairs = zip(models, splits, strict=True)
        unseen = np.concatenate([model.predict(rows.frame[split.test]) for model, split in pairs])
        return judged, rows.y[judged] - unseen

    def _spread(self, training: Training, rows: Dataset, errors: Floats) -> FittedModel | None:
        """It has no pairs, and no column with a direction, so that every quantile keeps that."""
        assert self.inner is not None
        sizes, shape = np.abs(errors), self.inner.shape
        rows = replace(rows, y=sizes + LEAST_ERROR * sizes.mean()).without([*shape.directions])
        if len(rows) < FEWEST_ERRORS or not rows.frame.width or not sizes.any():
            return None
        plain = replace(self, inner=replace(self.inner, shape=replace(shape, pairs=0)))
        return plain.fit_derived(training, rows, "gamma")


def _quantiles(values: Floats, w: Floats, levels: tuple[float, ...]) -> Floats:
    """The k-th of n values has a new one below it with the chance k / (n + 1)."""
    order = np.argsort(values)
    places = (w[order].cumsum() - w[order] / 2 + w.mean() / 2) / (w.sum() + w.mean())
    return np.asarray(np.interp(levels, places, values[order]))


def _joined(
    centre: FittedModel, spread: FittedModel | None, log_spread: float, link: CentreAndSpread
) -> FittedModel:
    """`log_spread` serves if there is no model of the spread."""
    first = [to_output(term, 0, 2) for term in centre.terms]
    second = [to_output(term, 1, 2, SPREAD) for term in spread.terms] if spread else []
    certificate = centre.certificate
    if spread and isinstance(certificate, AdditiveCertificate):
        own = spread.certificate
        assert isinstance(own, AdditiveCertificate)
        titles = {old.title: new.title for old, new in zip(spread.terms, second, strict=True)}
        edf = {titles[title]: edf for title, edf in own.degrees_of_freedom.items()}
        certificate = replace(
            certificate,
            proved=certificate.proved and own.proved,
            claim=f"The centre: {certificate.claim} The spread: {own.claim}",
            degrees_of_freedom=certificate.degrees_of_freedom | edf,
        )
    intercept = np.append(centre.intercept, spread.intercept if spread else log_spread)
    terms = (*first, *second)
    return replace(centre, intercept=intercept, terms=terms, link=link, certificate=certificate)
