"""A weighted mean of whole models' predictions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims, FiniteFloats, Ge
from glassfit.model.expressions.tree import Expr, apply
from glassfit.model.fitted_model import FittedModel
from glassfit.model.terms.term import Term
from glassfit.model.terms.view import NoView


@stored("weighted-mean")
@dataclass(frozen=True, eq=False)
class WeightedMean(Term):
    members: Annotated[tuple[FittedModel, ...], Dims("members")]
    weights: Annotated[FiniteFloats, Dims("members"), Ge(0)]

    kind = "opaque"
    readable = False

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for member in self.members for name in member.columns))

    @property
    def holds_rows(self) -> bool:
        return any(member.holds_rows for member in self.members)

    def at(self, *inputs: Expr) -> Expr:
        weighted = zip(self.members, self.weights.tolist(), strict=True)
        return apply("add", *(one.prediction(one.scores) * weight for one, weight in weighted))

    def view(self) -> NoView:
        return NoView()

    def with_models(self, change: Callable[[FittedModel], FittedModel]) -> Self:
        return replace(self, members=tuple(map(change, self.members)))

    def description(self) -> dict[str, Any]:
        return {}
