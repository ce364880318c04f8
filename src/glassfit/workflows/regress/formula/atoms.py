"""The things that a term multiplies: calculated amounts, and factors."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import GlassfitError, suggestion
from glassfit.core.remedies import option
from glassfit.model.expressions.evaluator import Evaluator
from glassfit.model.features.calculated import OrthogonalPolynomial
from glassfit.model.features.categories import Category, Indicators
from glassfit.model.features.codes import Codes, spelled
from glassfit.model.features.variable import Variable
from glassfit.tables.coding import CodedColumn
from glassfit.tables.table import match
from glassfit.workflows.regress.formula.arithmetic import Arithmetic, values_of
from glassfit.workflows.regress.formula.syntax import LOGICAL, Node
from glassfit.workflows.regress.formula.terms import FACTORS

HIGHEST_DEGREE = 20


@dataclass(frozen=True, eq=False)
class Numeric:
    """One column of the design, or a polynomial's several."""

    label: str
    variables: tuple[Variable, ...]

    @property
    def names(self) -> list[str]:
        many = range(1, len(self.variables) + 1)
        return [f"{self.label}[{k}]" for k in many] if len(many) > 1 else [self.label]

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.variables[0].expression.columns)


@dataclass(frozen=True, eq=False)
class Factor:
    label: str
    indicators: Indicators
    reference: int
    observed: Ints  # the level of each row that is used

    @property
    def levels(self) -> tuple[str, ...]:
        return self.indicators.levels

    @cached_property
    def names(self) -> list[str]:
        return [f"{self.label}[{level}]" for level in self.levels]

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.indicators.column,)

    def codes(self, frame: pl.DataFrame) -> Ints:
        return Evaluator(frame)(self.indicators.source.place(self.levels))[:, 0].astype(np.int64)


Atom = Numeric | Factor


def levels_of(column: pl.Series) -> tuple[str, ...]:
    """Return the levels in sorted order, which is by size if all are numbers."""
    return _in_order(column.unique().sort())[0]


def _in_order(distinct: pl.Series) -> tuple[tuple[str, ...], Ints]:
    """Return the levels of these sorted values, and each value's place among them."""
    if distinct.dtype != pl.String:
        return tuple(map(spelled, distinct)), np.arange(len(distinct))
    sizes = distinct.cast(pl.Float64, strict=False)
    order = np.arange(len(distinct)) if sizes.has_nulls() else sizes.arg_sort().to_numpy()
    return tuple(distinct[order].to_list()), np.argsort(order)


def reference_of(column: pl.Series, levels: tuple[str, ...], asked: Mapping[str, str]) -> int:
    if (level := asked.get(column.name)) is None:
        return 0
    if column.dtype != pl.String:
        number = pl.Series([level]).cast(pl.Float64, strict=False).item()
        level = level if number is None else spelled(number)
    if (found := match(level, levels)) is None:
        raise GlassfitError(
            f'"{column.name}" has no level "{level}" in the rows that are used. '
            f"{suggestion(level, levels)}"
        )
    return levels.index(found)


@dataclass(frozen=True)
class Atoms:
    arithmetic: Arithmetic  # over the rows that are used
    counts: Floats  # of those rows
    whole: pl.DataFrame  # the rows before any was dropped
    whole_counts: Floats
    references: Mapping[str, str]
    coded: Callable[[str], CodedColumn]  # a column of the rows that are used

    def of(self, node: Node) -> Atom:
        if node.kind == "call" and node.text in FACTORS:
            if len(node.args) != 1 or node.args[0].kind != "name":
                raise node.mistake(
                    f"{node.text}() takes one column. To choose its reference level, give "
                    f"{option.reference}."
                )
            return self._factor(node, node.args[0].text)
        if node.kind == "call" and node.text == "poly":
            return Numeric(node.label, self._polynomial(node))
        if node.kind == "name" and self.arithmetic.frame[node.text].dtype == pl.String:
            return self._factor(node, node.text)
        return Numeric(node.label, (self.arithmetic.variable(node),))

    def _factor(self, node: Node, name: str) -> Factor:
        column = self.arithmetic.frame[name]
        if column.dtype.is_temporal():
            raise node.mistake(
                f'"{name}" holds dates. Read them as levels: {option.kinds({name: "category"})}'
            )
        distinct, codes = self.coded(name)
        levels, places = _in_order(distinct)
        if len(levels) < 2:
            raise node.mistake(
                f'"{name}" is "{levels[0]}" in every row that is used, so there is nothing to '
                "compare. Take it out of the formula."
            )
        source = Category(name) if column.dtype == pl.String else Codes(name)
        reference = reference_of(column, levels, self.references)
        observed = places[codes]
        shares = np.bincount(observed, self.counts) / self.counts.sum()
        indicators = Indicators(name, source, levels, False, (), shares)
        return Factor(node.label, indicators, reference, observed)

    def _polynomial(self, node: Node) -> tuple[Variable, ...]:
        degree, raw = _polynomial_settings(node)
        x = self.arithmetic.variable(node.args[0])
        if np.unique(values_of(x, self.arithmetic.frame).hi).size <= degree:
            raise node.mistake(f"Degree {degree} needs more than {degree} distinct values.")
        if raw:
            powers = [self.arithmetic.operation(node, "power", k + 1.0, x) for k in range(degree)]
            return tuple(
                replace(power, label=f"{node.args[0].label}^{k}")  # type: ignore[type-var, misc]
                for k, power in enumerate(powers, 1)
            )
        # As in R, rows that other columns' blanks will drop still shape the basis.
        known = np.all([self.whole[c].is_not_null().to_numpy() for c in x.expression.columns], 0)
        values = values_of(x, self.whole).hi
        known &= np.isfinite(values)
        centres, norms = _stieltjes(values[known], self.whole_counts[known], degree)
        return tuple(
            OrthogonalPolynomial(x.column, f"{node.label}[{k}]", x, centres[:k], norms[: k + 1])
            for k in range(1, degree + 1)
        )


def _polynomial_settings(node: Node) -> tuple[int, bool]:
    given: dict[str, str] = {}
    for place, arg in enumerate(node.args[1:]):
        name = arg.args[0].text if arg.kind == "=" else "" if place else "degree"
        given[name] = (arg.args[1] if arg.kind == "=" else arg).label
    degree, raw = given.pop("degree", ""), given.pop("raw", "FALSE")
    if given or raw not in LOGICAL or degree not in map(str, range(1, HIGHEST_DEGREE + 1)):
        raise node.mistake(
            f"Write poly(x, 3) or poly(x, 3, raw = TRUE), with a degree from 1 to {HIGHEST_DEGREE}."
        )
    return int(degree), LOGICAL[raw]


def _stieltjes(x: Floats, w: Floats, degree: int) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """The recurrence of the polynomials that are orthonormal over these values."""
    centres, norms = [], [float(np.sqrt(w.sum()))]
    before, last = np.zeros(len(x)), np.full(len(x), 1 / norms[0])
    for _ in range(degree):
        centres.append(float(w @ (x * last**2)))
        raised = (x - centres[-1]) * last - norms[-1] * before
        norms.append(float(np.sqrt(w @ raised**2)))
        before, last = last, raised / norms[-1]
    return tuple(centres), tuple(norms)
