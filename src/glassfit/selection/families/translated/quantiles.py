"""Quantiles from two additive models: of the target, and of the size of that one's errors.

The errors are those on rows that a model did not learn from. A quantile of them, each divided by
its own row's spread, is the multiple of the spread that is added to the centre.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import Certificate, collect_warnings
from glassfit.model.certificates import AdditiveCertificate
from glassfit.model.expressions.evaluator import on_values
from glassfit.model.expressions.tree import constant
from glassfit.model.features.numbers import skewness
from glassfit.model.fitted_model import FittedModel
from glassfit.model.tasks.quantiles import SPREAD, CentreAndSpread, Quantiles
from glassfit.model.tasks.regression import Regression
from glassfit.model.terms.routed import to_output
from glassfit.selection.dataset import Dataset
from glassfit.selection.families.additive.family import Additive
from glassfit.selection.families.translated.family import BySize, Submodel, Translated
from glassfit.selection.family import Fold, Setting, Size, Training, setting
from glassfit.selection.pipeline import Preparation
from glassfit.selection.search import Search
from glassfit.selection.splits import folds, splittable
from glassfit.selection.validation import Candidate

SCALES = {"plain": np.positive, "log": np.log, "root": np.sqrt}
SKEWED = 0.5  # the skewness from which another scale is tried
FOLDS = 3
SPREAD_SHARE = 3  # under a limit on the terms, up to one in so many is the spread's
LEAST_ERROR = 0.02  # of the mean error, added to each, since a gamma amount is above 0
ENOUGH_ERRORS = 1000  # from one inner fold, to compare scales and sizes by
WIDEST = 0.995  # the quantile of the training rows' spreads, past which none may go
FEWEST_ERRORS = 30  # that a spread is learned from


@dataclass(frozen=True, eq=False)
class CentresAndSpreads(Translated):
    scales: tuple[str, ...] = ("plain",)  # to try

    titles: ClassVar = {"quantiles": "an additive model of the centre and the spread"}
    words: ClassVar = {"scale": "{} scale", **Additive.words}
    baseline_title = "the baseline, the same quantiles for every row"

    @classmethod
    def around(cls, inner: Additive, dataset: Dataset, least: float) -> Self:
        """A quantile of a log is the log of the quantile, so the scale needs no correction."""
        if least >= 0 and skewness(dataset.y[:, None])[0] > SKEWED:
            return cls(inner, ("plain", "log" if least > 0 else "root"))
        return cls(inner)

    @property
    def most_terms(self) -> int:
        """The user's limit, or 0."""
        return (self.inner.shape.max_terms or 0) if self.inner else 0

    def settings(self, training: Training) -> list[Setting]:
        return [setting(scale=scale) for scale in self.scales] if self.inner else [setting()]

    def candidates(self, search: Search, preparation: Preparation) -> Iterator[Candidate]:
        """Pairs take most of the time, so a race chooses the scale without them."""
        family, validation = self, search.validation
        if self.inner and search.races and len(self.scales) > 1:
            shape = replace(self.inner.shape, pairs=0, indexes=0)
            quick = replace(self, inner=replace(self.inner, shape=shape, reduces=False))
            if found := [*validation.candidates(quick, preparation)]:
                family = replace(
                    self, scales=(min(found, key=validation.loss).spec.params["scale"],)
                )
        for one in Translated.candidates(family, search, preparation):
            yield replace(one, spec=replace(one.spec, family=self))

    def rank(self, params: dict[str, Any]) -> tuple[int, ...]:
        return (int(params.get("scale") == "root"),)  # whose terms are the hardest to read

    def fit(self, training: Training, params: dict[str, Any]) -> FittedModel:
        return self.knowing(params)._fit(training, params)

    def _fit(self, training: Training, params: dict[str, Any]) -> FittedModel:
        rows, task = training.dataset, training.dataset.task
        assert isinstance(task, Quantiles)
        if self.inner is None:
            claim = f"Every prediction is the quantiles of {len(rows):,} training rows."
            middle, *ends = _quantiles(rows.y, rows.weights, (0.5, *task.levels))
            link = CentreAndSpread("plain", np.array(ends) - middle)
            return training.model([], Certificate(True, claim), [middle, 0.0], link=link)
        scale, most = params.get("scale", self.scales[0]), params.get("max_terms", self.most_terms)
        rows, for_centre = _scaled(rows, scale), most - most // SPREAD_SHARE
        judged, errors = self._errors(training, rows, for_centre)
        part = self._spread(rows.take(judged), errors, most // SPREAD_SHARE if most else None)
        spread = part and self.fit_part(training, part)
        if self.most_terms and (left := most - len(spread.terms if spread else ())) > for_centre:
            for_centre, errors = left, self._errors(training, rows, left)[1]
        centre = self.fit_part(training, _centre(rows, for_centre))
        sizes = spread.predict(rows.frame[judged]) if spread else np.abs(errors).mean() or 1.0
        link = CentreAndSpread(scale, _quantiles(errors / sizes, rows.weights[judged], task.levels))
        link = _held(link, sizes) if spread and spread.terms else link
        return _joined(centre, spread, float(np.log(np.mean(sizes))), link)

    def by_size(self, fold: Fold, params: dict[str, Any]) -> BySize:
        """To be quick, the spreads of all sizes are fitted to the errors of the largest centre."""
        task, scale, asked = fold.dataset.task, params["scale"], params.get("max_terms")
        assert isinstance(task, Quantiles)
        rows, limit = _scaled(fold.dataset, scale), asked or self.most_terms
        limit -= limit // SPREAD_SHARE

        def centres(family: Self, some: Dataset, queries: pl.DataFrame) -> BySize:
            return family.path_of_part(fold, _centre(some, limit), queries, asked and limit)

        whole, models = centres(self, rows, fold.query_frame), {}
        told = self.knowing(whole.settled)
        splits = folds(splittable(rows), FOLDS)
        splits = splits[-1:] if len(splits[-1].test) >= ENOUGH_ERRORS else splits
        judged = rows.take(np.concatenate([split.test for split in splits]))
        inner = [centres(told, rows.take(s.train), rows.frame[s.test]).models for s in splits]
        errors = {n: judged.y - np.concatenate([one[n][0] for one in inner]) for n in inner[0]}
        part = self._spread(judged, errors[limit if asked else 0], None)
        queries = pl.concat([judged.frame, fold.query_frame.select(judged.frame.columns)])
        spreads = self.path_of_part(fold, part, queries).models if part else {}
        for count, (means, size) in whole.models.items():
            most = (
                (asked or self.most_terms)
                if count == limit
                else count + count // (SPREAD_SHARE - 1)
            )
            allowed = [n for n in spreads if 0 < n <= most // SPREAD_SHARE or n == most == 0]
            sizes, own = spreads[max(allowed)] if allowed else (np.ones(len(queries)), Size(0, 0))
            known, new = np.split(sizes, [len(judged)])
            link = CentreAndSpread(
                scale, _quantiles(errors[count] / known, judged.weights, task.levels)
            )
            predicted = on_values(
                _held(link, known).inverse(constant(np.c_[means, np.log(new)])), len(new)
            )
            models[most] = predicted, Size(max(size.columns, own.columns), size.parts + own.parts)
        return BySize(models, whole.settled)

    def _errors(self, training: Training, rows: Dataset, most: int) -> tuple[Ints, Floats]:
        """Return some rows, and the errors on them of centres that did not learn from them.

        Those learned from fewer rows, and so err a little more. That makes up for a spread that
        is fitted to the very errors that it then divides.
        """
        splits = folds(splittable(rows), FOLDS)
        with collect_warnings():
            models = [self.fit_part(training, _centre(rows.take(s.train), most)) for s in splits]
        judged = np.concatenate([split.test for split in splits])
        pairs = zip(models, splits, strict=True)
        unseen = np.concatenate([model.predict(rows.frame[split.test]) for model, split in pairs])
        return judged, rows.y[judged] - unseen

    def _spread(self, rows: Dataset, errors: Floats, most: int | None) -> Submodel | None:
        """It has no pairs, and no column with a direction, so that every quantile keeps that."""
        assert self.inner is not None
        sizes, directed = np.abs(errors), [*self.inner.shape.directions]
        rows = replace(rows, y=sizes + LEAST_ERROR * sizes.mean()).without(directed)
        if most == 0 or len(rows) < FEWEST_ERRORS or not rows.frame.width or not sizes.any():
            return None
        return Submodel(SPREAD, rows, "gamma", {"pairs": 0, "indexes": 0, "max_terms": most})


def _held(link: CentreAndSpread, spreads: Floats | float) -> CentreAndSpread:
    """A row that is unusual in many ways would multiply their factors past any that was seen."""
    return replace(link, widest=float(np.log(np.quantile(spreads, WIDEST))))


def _scaled(rows: Dataset, scale: str) -> Dataset:
    return replace(rows, y=SCALES[scale](rows.y), task=Regression(rows.task.column))


def _centre(rows: Dataset, most: int) -> Submodel:
    return Submodel("", rows, "gaussian", {"max_terms": most or None})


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
