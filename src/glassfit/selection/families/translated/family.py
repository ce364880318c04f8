"""A family of additive models of the mean, made to serve another task."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from glassfit.model.fitted_model import FittedModel
from glassfit.selection.dataset import Dataset
from glassfit.selection.families.additive.family import Additive
from glassfit.selection.family import Family, ModelForm, Training


@dataclass(frozen=True, eq=False)
class Translated(Family):
    """Without an `inner` family it has no terms, and is the task's baseline."""

    inner: Additive | None = None

    baseline_title: ClassVar[str]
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

    @abstractmethod
    def fit(self, training: Training, params: dict[str, Any]) -> FittedModel: ...

    def fit_derived(self, training: Training, rows: Dataset, distribution: str) -> FittedModel:
        """Fit the inner family to rows that were derived from those of `training`."""
        assert self.inner is not None
        inner = replace(self.inner, shape=replace(self.inner.shape, exposure=rows.exposure))
        return inner.fit(replace(training, dataset=rows), {"family": distribution})
