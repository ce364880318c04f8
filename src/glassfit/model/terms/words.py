"""A weight for each word or phrase that a text holds, or for each option chosen in a cell."""

from dataclasses import dataclass
from typing import Annotated, Any

from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims, FiniteFloats, OneOf
from glassfit.model.expressions.tree import Expr, phrases
from glassfit.model.terms.term import Term, plain
from glassfit.model.terms.view import WordsView


@stored("words")
@dataclass(frozen=True, eq=False)
class Words(Term):
    column: str
    separator: Annotated[str, OneOf("", ";", ",", "|")]  # between options; empty for free text
    phrases: Annotated[tuple[str, ...], Dims("phrases")]  # as expressions/text.py looks for them
    weights: Annotated[FiniteFloats, Dims("phrases", "outputs")]
    shares: Annotated[FiniteFloats, Dims("phrases")]  # of the training rows, that hold each

    kind = "words"
    per_output = ("weights",)
    note = "Each word or option that a cell holds adds its weight."
    written_out = False

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    def at(self, *inputs: Expr) -> Expr:
        return phrases(self.column, self.separator, self.phrases, self.weights)

    def view(self) -> WordsView:
        return WordsView(
            column=self.column,
            separator=self.separator,
            phrases=self.phrases,
            values=self.weights,
            support=self.shares,
        )

    def description(self) -> dict[str, Any]:
        return {"words": self.view().labels, "weights": plain(self.weights)}

    def _is_consistent(self) -> bool:
        return len(set(self.phrases) - {""}) == len(self.phrases) > 0
