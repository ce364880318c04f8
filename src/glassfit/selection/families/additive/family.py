"""A curve for each number, a value for each level, a weight for each word, and a few pairs."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import polars as pl

from glassfit.core.diagnostics import GlassfitError
from glassfit.model.fitted_model import FittedModel
from glassfit.model.tasks.classification import Classification
from glassfit.model.tasks.regression import Regression
from glassfit.numerics.blocks import Block
from glassfit.selection.dataset import Dataset
from glassfit.selection.families.additive.distributions import likelier
from glassfit.selection.families.additive.model import AllRowsAs, Shape, fit_additive
from glassfit.selection.family import AllRows, Setting, Training, setting
from glassfit.selection.pipeline import Preparation
from glassfit.selection.search import AdaptiveFamily, Search
from glassfit.selection.validation import Candidate
from glassfit.tables.spellings.lists import separator_of

FEWEST_ROWS = 30


@dataclass(frozen=True, eq=False)
class Additive(AdaptiveFamily):
    shape: Shape = field(default_factory=Shape)
    distributions: tuple[str, ...] = ("gaussian",)  # to try, for amounts

    name = "additive"
    titles: ClassVar = dict.fromkeys(["regression", "classification"], "an additive model")
    words: ClassVar = {"family": "{}"}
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
        """The likelier distribution stands for the family.

        Pairs take most of the time, so a race first compares the two without them, and only if
        that leaves doubt do both get pairs.
        """
        validation, only = search.validation, []
        if len(self.distributions) == 1 or search.plan.prefer == "best":
            return validation.candidates(self, preparation)
        if search.races and self.shape.pairs != 0:
            quick = replace(self, shape=replace(self.shape, pairs=0))
            found, sure = likelier(validation, [*validation.candidates(quick, preparation)])
            only = [setting(**one.spec.params) for one in found if sure]
        return iter(likelier(validation, [*validation.candidates(self, preparation, only)])[0])

    def fit(self, training: Training, params: dict[str, Any]) -> FittedModel:
        return self._fit(training, training.dataset, params, None)

    def fit_all(self, training: Training, params: dict[str, Any], rows: AllRows) -> FittedModel:
        return self._fit(training, training.dataset, params, rows.held)

    def _fit(
        self, training: Training, rows: Dataset, params: dict[str, Any], more: AllRowsAs | None
    ) -> FittedModel:
        if rows.n_classes == 1:
            raise GlassfitError("The rows to learn from are all of one class.")
        by_classes = {0: params.get("family", "gaussian"), 2: "binomial"}
        distribution = by_classes.get(rows.n_classes, "multinomial")
        shape = replace(
            self.shape,
            texts=rows.texts,
            time=rows.time_column,
            codes=rows.codes,
            shareable=rows.shareable,
        )
        target = Block(np.empty(0), rows.y, rows.w)
        model = fit_additive(rows.frame, target, distribution, shape, rows.seed, more)
        fitted = training.model(model.terms, model.certificate, model.intercept, link=model.link)
        own = {variable.column for variable in model.variables}
        others = (variable for variable in fitted.variables if variable.column not in own)
        return replace(fitted, variables=(*others, *model.variables))
