"""A grid of values over two columns, joined by straight lines along each number."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Annotated, Any

import numpy as np

from glassfit.core.storage import stored
from glassfit.core.storage.marks import INCREASING, REQUIRED, Dims, FiniteFloats
from glassfit.model.expressions.tree import Expr, apply, case, constant, located, lookup, step
from glassfit.model.features.categories import StoredLabels
from glassfit.model.features.variable import ScalarVariable
from glassfit.model.terms.support import Support, between
from glassfit.model.terms.term import Term, columns_of, plain
from glassfit.model.terms.view import CategoricalAxis, NumericAxis, PairView

Corners = list[tuple[Expr, Expr]]  # the nodes that a row lies between, and its share of each


@stored("knots-axis")
@dataclass(frozen=True, eq=False)
class KnotsAxis:
    """A node for each knot, and then one for a blank. It is level past its ends."""

    variable: ScalarVariable
    knots: Annotated[FiniteFloats, Dims("*"), INCREASING]

    @property
    def columns(self) -> tuple[str, ...]:
        return columns_of([self.variable])

    @property
    def label(self) -> str:
        return self.variable.labels[0]

    @property
    def size(self) -> int:
        return len(self.knots) + 1

    def corners(self) -> Corners:
        x, last = self.variable.expression, len(self.knots)
        blank, (piece, t) = apply("isnan", x), located(x.filled(self.knots[0]), self.knots)
        below, above = (step("node", case(blank, last, node)) for node in (piece, piece + 1))
        return [(below, constant(1) - t), (above, t)]

    def view(self) -> NumericAxis:
        return NumericAxis.of(self.variable, self.knots)

    def description(self) -> dict[str, Any]:
        return {"input": self.label, "knots": self.knots.tolist()} | self.variable.description()

    def _is_consistent(self) -> bool:
        return len(self.knots) >= 2


@stored("levels-axis")
@dataclass(frozen=True, eq=False)
class LevelsAxis:
    """A node for each level, then one for a blank, and one for anything else."""

    source: StoredLabels
    levels: tuple[str, ...]

    @property
    def column(self) -> str:
        return self.source.column

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def label(self) -> str:
        return self.source.label

    @property
    def size(self) -> int:
        return len(self.levels) + 2

    def corners(self) -> Corners:
        return [(step("node", self.source.place(self.levels)), constant(1))]

    def view(self) -> CategoricalAxis:
        return CategoricalAxis.of(self.source, self.levels)

    def description(self) -> dict[str, Any]:
        return {"input": self.label, "levels": list(self.levels)}

    def _is_consistent(self) -> bool:
        return len(set(self.levels)) == len(self.levels)


@stored("surface")
@dataclass(frozen=True, eq=False)
class Surface(Term):
    axes: Annotated[tuple[KnotsAxis | LevelsAxis, ...], Dims(2)]  # two
    # `values`: the first axis's nodes × the second's × outputs.
    values: Annotated[FiniteFloats, Dims("*", "*", "outputs")]
    # `shares`: of the training rows, about each node.
    shares: Annotated[FiniteFloats | None, Dims("*", "*"), REQUIRED] = None
    support: Support | None = None
    is_map: bool = False  # whether its axes are a longitude and then a latitude

    kind = "surface"
    per_output = ("values",)
    note = "Each pair adds a surface over its two columns."
    written_out = False

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for axis in self.axes for name in axis.columns))

    @property
    def title(self) -> str:
        return " × ".join(axis.label for axis in self.axes)

    @property
    def n_numbers(self) -> int:
        """A node that no row is near needs no reading."""
        held = self.values if self.shares is None else self.values[self.shares > 0]
        knots = (len(axis.knots) for axis in self.axes if isinstance(axis, KnotsAxis))
        return held.size + sum(knots) + len(self.columns) - 2

    def at(self, *inputs: Expr) -> Expr:
        table, width = self.values.reshape(-1, self.values.shape[-1]), self.axes[1].size
        corners = product(*(axis.corners() for axis in self.axes))
        return apply("add", *(lookup(i * width + j, table) * (a * b) for (i, a), (j, b) in corners))

    def view(self) -> PairView:
        axes = tuple(axis.view() for axis in self.axes)
        view = PairView(axes=axes, values=self.values, support=self.shares, is_map=self.is_map)
        if self.support is None:
            return view
        values, finer = self.values, list(axes)
        for along, (axis, places) in enumerate(zip(axes, self.support.knots, strict=True)):
            if isinstance(axis, NumericAxis):
                values = between(values, axis.knots, places, along)
                finer[along] = replace(axis, knots=places)
        shares = self.support.shares.reshape(values.shape[:2])
        return replace(view, finer=replace(view, axes=tuple(finer), values=values, support=shares))

    def description(self) -> dict[str, Any]:
        axes = [axis.description() for axis in self.axes]
        return {"axes": axes, "values": plain(self.values), "map": self.is_map}

    def _is_consistent(self) -> bool:
        nodes = tuple(axis.size for axis in self.axes)
        if drawn := self.support:
            own = zip(self.axes, drawn.knots, strict=False)
            sizes = [len(k) + 1 if isinstance(a, KnotsAxis) else a.size for a, k in own]
            if len(drawn.knots) != 2 or min(sizes) < 2 or len(drawn.shares) != np.prod(sizes):
                return False
        return self.values.shape[:2] == nodes and (
            self.shares is None or self.shares.shape == nodes
        )
