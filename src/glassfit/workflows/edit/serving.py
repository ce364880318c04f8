"""Given terms as a family for any task."""

from dataclasses import dataclass, replace
from typing import Any

from glassfit.model.fitted_model import FittedModel
from glassfit.selection.dataset import Dataset
from glassfit.selection.families.additive.given import GivenTerms
from glassfit.selection.families.translated.family import Translated
from glassfit.selection.family import Family, Training


@dataclass(frozen=True, eq=False)
class TranslatedTerms(Family):
    """A family that fits derived rows, held to given terms and to the settings that it had."""

    family: Translated
    params: dict[str, Any]

    name = "additive"
    accepts = ("text",)

    def title(self, dataset: Dataset) -> str:
        return f"{self.family.title(dataset)}, with the terms of an earlier one"

    def fit(self, training: Training, params: dict[str, Any]) -> FittedModel:
        return self.family.fit(training, self.params)


def given_in(family: Family) -> GivenTerms:
    given = family.family.inner if isinstance(family, TranslatedTerms) else family
    assert isinstance(given, GivenTerms)
    return given


def with_given(family: Family, given: GivenTerms) -> Family:
    """Return the given terms as a family for the task that this one serves."""
    if not isinstance(family, TranslatedTerms):
        return given
    return replace(family, family=replace(family.family, inner=given))
