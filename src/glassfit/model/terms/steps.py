"""A number cut into bands, with one value for each: a characteristic of a scorecard or a tariff."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.core.storage import stored
from glassfit.core.storage.marks import INCREASING, Dims, FiniteFloat, FiniteFloats
from glassfit.model.expressions.tree import Expr, apply, case, constant
from glassfit.model.features.variable import ScalarVariable, Variable
from glassfit.model.terms.term import Term
from glassfit.model.terms.view import CurveView, NumericAxis

LONGEST_CHAIN = 12  # of tests in a row; more bands are halved first, as engines limit nesting


@stored("bands")
@dataclass(frozen=True, eq=False)
class Steps(Term):
    """Each value holds from its knot up to the next. The first also holds below its knot."""

    variable: ScalarVariable
    knots: Annotated[FiniteFloats, Dims("bands"), INCREASING]
    values: Annotated[FiniteFloats, Dims("bands", "outputs")]
    blank: Annotated[FiniteFloats, Dims("outputs")]
    stderr: Annotated[Floats | None, Dims("bands", "outputs")] = None  # of `values`
    # `shares`: of the training rows, in each band.
    shares: Annotated[FiniteFloats | None, Dims("bands")] = None
    end: FiniteFloat | None = None  # a round number, up to which the last band is drawn

    per_output = ("values", "blank")
    note = "Each number adds the value of the band that it falls in."
    written_out = False

    @property
    def inputs(self) -> Sequence[Variable]:
        return [self.variable]

    @property
    def kind(self) -> str:
        return "index" if len(self.columns) > 1 else "steps"

    @property
    def n_numbers(self) -> int:
        return super().n_numbers + len(self.cuts) + len(self.columns) - 1

    @property
    def cuts(self) -> Floats:
        """Where each band but the first begins."""
        return self.knots[1:]

    def at(self, *inputs: Expr) -> Expr:
        return case(apply("isnan", inputs[0]), self.blank, _band(inputs[0], self.cuts, self.values))

    def numbered(self) -> Self:
        """Return it with each band's place as its value. A blank comes last."""
        places = np.arange(len(self.knots) + 1.0)[:, None]
        return replace(self, values=places[:-1], blank=places[-1], stderr=None)

    def view(self) -> CurveView:
        view = CurveView(
            axis=NumericAxis.of(self.variable, self.knots),
            values=self.values,
            stderr=self.stderr,
            support=self.shares,
            joined_by="steps",
            blank=self.blank,
        )
        if self.end is None or self.end <= self.knots[-1]:
            return view
        nodes = np.append(np.arange(len(self.knots)), -1)
        finer = replace(
            view,
            axis=replace(view.axis, knots=np.append(self.knots, self.end)),
            values=self.values[nodes],
            stderr=None if self.stderr is None else self.stderr[nodes],
            support=np.append(view.shares[:-1], [view.shares[-1] / 2] * 2),
        )
        return replace(view, finer=finer)

    def description(self) -> dict[str, Any]:
        return super().description() | {"cuts": self.cuts.tolist()} | self.variable.description()

    def _is_consistent(self) -> bool:
        return len(self.knots) >= 1


def _band(x: Expr, cuts: Floats, values: Floats) -> Expr:
    if not len(cuts):
        return constant(values[0])
    at = len(cuts) // 2 if len(cuts) > LONGEST_CHAIN else 0
    below, above = _band(x, cuts[:at], values[: at + 1]), _band(x, cuts[at + 1 :], values[at + 1 :])
    return case(x < np.float64(cuts[at]), below, above)
