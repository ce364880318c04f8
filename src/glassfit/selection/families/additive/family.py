"""A curve for each number, a value for each level, a weight for each word, and a few pairs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import GlassfitError
from glassfit.model.fitted_model import FittedModel
from glassfit.model.tasks.classification import Classification
from glassfit.model.tasks.regression import Regression
from glassfit.numerics.blocks import Block
from glassfit.selection.dataset import Dataset
from glassfit.selection.families.additive.distributions import likelier
from glassfit.selection.families.additive.model import AdditivePath, Shape
from glassfit.selection.families.additive.structure import AllRowsAs
from glassfit.selection.family import AllRows, Fold, Setting, SizedPath, Training, setting
from glassfit.selection.pipeline import Preparation
from glassfit.selection.search import AdaptiveFamily, Search
from glassfit.selection.sizing import Reductions, sized_choices, with_reductions
from glassfit.selection.validation import Candidate
from glassfit.tables.spellings.lists import separator_of

FEWEST_ROWS = 30


@dataclass(frozen=True, eq=False)
class Additive(AdaptiveFamily):
    shape: Shape = field(default_factory=Shape)
    distributions: tuple[str, ...] = ("gaussian",)  # to try, for amounts
    reduces: bool = True  # whether its path goes on from the whole model to smaller ones

    name = "additive"
    titles: ClassVar = dict.fromkeys(["regression", "classification"], "an additive model")
    words: ClassVar = {"family": "{}", "max_terms": "terms ≤ {}", "indexes_help": ""}
    accepts = ("text", "exposure")

    def obstacle(self, dataset: Dataset) -> str | None:
        few = len(dataset) < FEWEST_ROWS and not dataset.texts
        return f"it needs {FEWEST_ROWS} rows, unless it is asked for by name" if few else None

    def streams_on(self, dataset: Dataset) -> bool:
        """Words and options are learned from rows in memory."""
        categories = (column for column in dataset.frame if column.dtype == pl.String)
        return not (dataset.texts or any(map(separator_of, categories)))

    def settings(self, training: Training) -> list[Setting]:
        amounts = [setting(family=name) for name in self.distributions]
        return training.dataset.task.pick({Regression: amounts, Classification: [setting()]})

    def candidates(self, search: Search, preparation: Preparation) -> Iterator[Candidate]:
        """Return the smallest model near the best, or else the one of the size that was asked."""
        return iter(sized_choices(search, self._likelier(search), self.shape.max_terms))

    def _likelier(self, search: Search) -> Reductions:
        """Return the whole model under the likelier distribution, and its reductions.

        Pairs take most of the time, so a race first compares the two without them, and only if
        that leaves doubt do both get pairs.
        """
        validation, only, plainly = search.validation, [], Preparation()
        choosing = len(self.distributions) > 1 and search.plan.prefer != "best"
        if choosing and search.races and self.shape.pairs != 0:
            quick = replace(self, shape=replace(self.shape, pairs=0, indexes=0), reduces=False)
            found, sure = likelier(validation, [*validation.candidates(quick, plainly)])
            only = [setting(**one.spec.params) for one in found if sure]
        wholes = with_reductions([*validation.candidates(self, plainly, only)])
        chosen = likelier(validation, [*wholes])[0] if choosing else wholes
        return {whole: wholes[whole] for whole in chosen}

    def path(self, fold: Fold) -> Mapping[Setting, Floats]:
        """A setting without a number of terms is followed by each smaller size."""
        path = SizedPath()
        for point in fold.only or self.settings(fold):
            models = self._models(fold.dataset, params := dict(point), None)
            predict, sizes = models.predictor(fold.query_frame), [params.get("max_terms")]
            sizes += models.fitting.ladder if self.reduces and sizes == [None] else []
            predicted = None
            for size in sizes:
                if size and size < len(models.fitting.terms):
                    models.fitting.reduce_to(size)
                    predicted = None
                predicted = predict() if predicted is None else predicted
                own = setting(**params | ({"max_terms": size} if size else {}))
                path[own], path.sizes[own] = predicted, models.size
            if models.fitting.sought_indexes:
                path.settled[point] = {"indexes_help": bool(models.fitting.indexes)}
        return path

    def knowing(self, params: Mapping[str, Any]) -> Self:
        """Return the family whose fits are told what earlier ones settled."""
        known = params.get("indexes_help", self.shape.indexes_help)
        return replace(self, shape=replace(self.shape, indexes_help=known))

    def fit(self, training: Training, params: dict[str, Any]) -> FittedModel:
        return self._fit(training, params, None)

    def fit_all(self, training: Training, params: dict[str, Any], rows: AllRows) -> FittedModel:
        return self._fit(training, params, rows.held)

    def _fit(
        self, training: Training, params: dict[str, Any], more: AllRowsAs | None
    ) -> FittedModel:
        models = self._models(training.dataset, params, more)
        if size := params.get("max_terms", self.shape.max_terms):
            models.fitting.reduce_to(size)
        model = models.model()
        fitted = training.model(model.terms, model.certificate, model.intercept, link=model.link)
        own = {variable.column for variable in model.variables}
        others = (variable for variable in fitted.variables if variable.column not in own)
        return replace(fitted, variables=(*others, *model.variables))

    def _models(
        self, rows: Dataset, params: dict[str, Any], more: AllRowsAs | None
    ) -> AdditivePath:
        if rows.n_classes == 1:
            raise GlassfitError("The rows to learn from are all of one class.")
        by_classes = {0: params.get("family", "gaussian"), 2: "binomial"}
        distribution = by_classes.get(rows.n_classes, "multinomial")
        shape = replace(
            self.knowing(params).shape,
            texts=rows.texts,
            time=rows.time_column,
            codes=rows.codes,
            shareable=rows.shareable,
        )
        target = Block(np.empty(0), rows.y, rows.w)
        return AdditivePath(rows.frame, target, distribution, shape, rows.seed, more)
