"""A curve of one variable: values at knots, or an exponential or logistic formula."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.core.storage import stored
from glassfit.core.storage.marks import INCREASING, REQUIRED, Dims, FiniteFloats, OneOf
from glassfit.model.expressions.tree import Expr, apply, case, interpolated, logistic, step
from glassfit.model.features.variable import ScalarVariable, Variable
from glassfit.model.terms.support import Support, between
from glassfit.model.terms.term import Term, plain
from glassfit.model.terms.view import CurveView, FormulaView, NumericAxis
from glassfit.numerics import curve_shapes


@stored("curve")
@dataclass(frozen=True, eq=False)
class Curve(Term):
    """Joined by straight lines or, where there are `slopes`, by the cubics that have them."""

    variable: ScalarVariable
    knots: Annotated[FiniteFloats, Dims("knots"), INCREASING]
    values: Annotated[FiniteFloats, Dims("knots", "outputs")]
    slopes: Annotated[FiniteFloats | None, Dims("knots", "outputs")]
    ends: Annotated[str, OneOf("flat", "straight")]  # "flat", or "straight"
    # `blank`: for a variable that leaves blanks as they are.
    blank: Annotated[FiniteFloats | None, Dims("outputs"), REQUIRED] = None
    stderr: Annotated[Floats | None, Dims("knots", "outputs"), REQUIRED] = None  # of `values`
    # `shares`: of the training rows, about each knot.
    shares: Annotated[FiniteFloats | None, Dims("knots"), REQUIRED] = None
    support: Support | None = None

    per_output = ("values", "slopes", "blank")
    note = "Each number adds a smooth curve, shown among the effects, to these terms."
    written_out = False

    @property
    def inputs(self) -> Sequence[Variable]:
        return [self.variable]

    @property
    def kind(self) -> str:
        return "index" if len(self.columns) > 1 else "curve"

    @property
    def n_numbers(self) -> int:
        return super().n_numbers + len(self.knots) + len(self.columns) - 1

    @property
    def continued(self) -> bool:
        return self.ends == "straight"

    def at(self, *inputs: Expr) -> Expr:
        if self.blank is None:
            return interpolated(inputs[0], self.knots, self.values, self.slopes)
        known = interpolated(inputs[0].filled(self.knots[0]), self.knots, self.values, self.slopes)
        return case(apply("isnan", inputs[0]), self.blank, known)

    def view(self) -> CurveView:
        view = CurveView(
            axis=NumericAxis.of(self.variable, self.knots),
            values=self.values,
            stderr=self.stderr,
            support=self.shares,
            joined_by="lines" if self.slopes is None else "cubics",
            continued=self.continued,
            blank=self.blank,
        )
        if self.support is None:
            return view
        (places,), stderr = self.support.knots, self.support.stderr
        finer = replace(
            view,
            axis=replace(view.axis, knots=places),
            values=between(self.values, self.knots, places),
            stderr=None if stderr is None else stderr[:, None],
            support=self.support.shares,
        )
        return replace(view, finer=finer)

    def description(self) -> dict[str, Any]:
        own, drawn = super().description() | {"ends": self.ends}, self.view().drawn
        if self.support and drawn.stderr is not None:  # between the knots, the band is no line
            own["band"] = {"at": drawn.axis.knots.tolist(), "stderr": plain(drawn.stderr)}
        return own | self.variable.description()

    def _is_consistent(self) -> bool:
        if self.support is None:
            return len(self.knots) >= 2
        own = [*self.support.knots, *([] if self.support.stderr is None else [self.support.stderr])]
        sizes = {len(values) for values in (*own, self.support.shares)}
        return len(self.knots) >= 2 and len(self.support.knots) == 1 == len(sizes) <= min(sizes)


@stored("growth")
@dataclass(frozen=True, eq=False)
class Growth(Term):
    """It is a whole model: its own level stands in for the intercept."""

    variable: ScalarVariable
    curve: curve_shapes.ParametricCurve

    kind = "curve"

    @property
    def inputs(self) -> Sequence[Variable]:
        return [self.variable]

    @property
    def n_estimated(self) -> int:
        return len(self.curve.names) - 1

    def at(self, *inputs: Expr) -> Expr:
        curve, (level, amplitude, rate, *shift) = self.curve, map(float, self.curve.values)
        if shift:
            u = (inputs[0] - curve.centre) / curve.radius
            return logistic(u * rate + shift[0]) * amplitude + level
        end, rate = curve.centre + (curve.radius if rate > 0 else -curve.radius), rate or -1e-100
        z = step("exponent", (inputs[0] - end) / curve.radius * rate)
        expm1 = apply("tanh", z / 2) * (apply("exp", z) + 1)  # exp(z) − 1, which keeps its digits
        return expm1 / rate * amplitude + level

    def view(self) -> FormulaView:
        return FormulaView(self.inputs, self.at)

    @property
    def closed_form(self) -> tuple[str, dict[str, float]]:
        with np.errstate(all="ignore"):  # a parameter may have no finite value
            parameters = dict(zip(self.curve.names, self.curve.parameters().tolist(), strict=True))
            return self.curve.equation(self.variable.labels[0]), parameters

    def description(self) -> dict[str, Any]:
        formula, parameters = self.closed_form
        return super().description() | {"formula": formula, "parameters": parameters}
