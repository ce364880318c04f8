"""A family of additive models of the mean, made to serve another task."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import polars as pl

from glassfit.core.arrays import Floats
from glassfit.model.fitted_model import FittedModel
from glassfit.selection.dataset import Dataset
from glassfit.selection.families.additive.family import Additive
from glassfit.selection.family import (
    Family,
    Fold,
    ModelForm,
    Setting,
    Size,
    SizedPath,
    Training,
    setting,
)
from glassfit.selection.pipeline import Preparation
from glassfit.selection.search import AdaptiveFamily, Search
from glassfit.selection.sizing import sized_choices, with_reductions
from glassfit.selection.validation import Candidate


class Submodel(NamedTuple):
    """One of the models of the mean that a task's model is made of, and the rows for it."""

    role: str
    rows: Dataset
    distribution: str
    shape: Mapping[str, Any]  # where it differs from the `Shape` that the user asked for


class BySize(NamedTuple):
    """The predictions and size under each limit on the terms, or 0 for none."""

    models: dict[int, tuple[Floats, Size]]
    settled: dict[str, Any]  # as a `SizedPath` has it


@dataclass(frozen=True, eq=False)
class Translated(AdaptiveFamily):
    """Without an `inner` family it has no terms, and is the task's baseline."""

    inner: Additive | None = None

    baseline_title: ClassVar[str]
    fewest_terms: ClassVar[int] = 1  # that a model is reduced to, unless the user asks
    accepts = ("text",)

    @classmethod
    def around(cls, inner: Additive, dataset: Dataset, least: float) -> Self:
        """`least` is the least target of all the rows, or −inf if it may not be transformed."""
        return cls(inner)

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.inner.name if self.inner else "baseline"

    @property
    def form(self) -> ModelForm:  # type: ignore[override]
        return self.inner.form if self.inner else ModelForm.REFERENCE

    def title(self, dataset: Dataset) -> str:
        return super().title(dataset) if self.inner else self.baseline_title

    def obstacle(self, dataset: Dataset) -> str | None:
        return self.inner.obstacle(dataset) if self.inner else None

    def candidates(self, search: Search, preparation: Preparation) -> Iterator[Candidate]:
        found = [*search.validation.candidates(self, preparation)]
        if self.inner is None or not any("max_terms" in one.spec.params for one in found):
            return iter(found)  # its terms are none, or were given
        most = self.inner.shape.max_terms
        return iter(sized_choices(search, with_reductions(found), most, self.fewest_terms))

    def path(self, fold: Fold) -> Mapping[Setting, Floats]:
        if self.inner is None:
            return super().path(fold)
        path = SizedPath()
        for asked in fold.only or self.settings(fold):
            params = dict(asked)
            models, path.settled[asked] = self.knowing(params).by_size(fold, params)
            for most, (predicted, size) in models.items():
                point = setting(**params | ({"max_terms": most} if most else {}))
                path[point], path.sizes[point] = predicted, size
        return path

    @abstractmethod
    def by_size(self, fold: Fold, params: dict[str, Any]) -> BySize: ...

    def knowing(self, params: Mapping[str, Any]) -> Self:
        """Return the family whose fits are told what earlier ones settled."""
        return replace(self, inner=self.inner and self.inner.knowing(params))

    def family_for(self, part: Submodel) -> Family:
        assert self.inner is not None
        return replace(self.inner, shape=replace(self.inner.shape, **part.shape))

    def fit_part(self, training: Training, part: Submodel, most: int | None = None) -> FittedModel:
        params = {"family": part.distribution} | ({"max_terms": most} if most else {})
        return self.family_for(part).fit(replace(training, dataset=part.rows), params)

    def path_of_part(
        self, fold: Fold, part: Submodel, queries: pl.DataFrame, most: int | None = None
    ) -> BySize:
        """Return the means of the queries."""
        only = [setting(family=part.distribution, **({"max_terms": most} if most else {}))]
        derived = replace(fold, dataset=part.rows, query_frame=queries, only=only)
        path = self.family_for(part).path(derived)
        assert isinstance(path, SizedPath)
        models = {dict(at).get("max_terms", 0): (path[at], path.sizes[at]) for at in path}
        return BySize(models, path.settled.get(only[0], {}))
