"""What a term shows of itself to charts, sentences and workbooks, which know no term by its type.

A view has axes, a value at each of their nodes for each output, and where they are known, standard
errors and the support: the share of the training rows at each node. An axis of numbers may stand on
any expression, such as a weighted sum of several columns.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.model.expressions.evaluator import on_values
from glassfit.model.expressions.tree import Expr, constant
from glassfit.model.features.categories import Labels
from glassfit.model.features.codes import spelled
from glassfit.model.features.dates import DatePart, Weekday
from glassfit.model.features.missing_codes import MEASURED, WhichCode
from glassfit.model.features.numbers import Number
from glassfit.model.features.variable import Variable

NO_ROWS = 1e-6  # a share that is only rounding
SLICE_POINTS = 21
_CYCLES = {"month": "time of year", "hour": "time of day", "day of month": "day of month"}


@dataclass(frozen=True, eq=False)
class NumericAxis:
    """Increasing knots along an expression. In a pair, a node for a blank follows them."""

    label: str
    expression: Expr
    knots: Floats
    date_part: str = ""  # as in `DatePart`, if the knots are dates or places in a cycle
    codes: tuple[float, ...] = ()  # the numbers that count as a blank
    definition: str = ""  # its formula, where its label is only a name
    stand_ins: tuple[tuple[str, float], ...] = ()  # of an index: what each column's blank counts as

    @classmethod
    def of(cls, variable: Variable, knots: Floats) -> Self:
        part = variable.part if isinstance(variable, DatePart) else ""
        codes = variable.codes if isinstance(variable, Number) else ()
        of_index = variable.definition, tuple(variable.stand_ins.items())
        return cls(variable.labels[0], variable.expression, knots, part, codes, *of_index)

    @property
    def subject(self) -> str:
        """What a sentence calls it."""
        if self.date_part not in _CYCLES:
            return self.label
        return f"the {_CYCLES[self.date_part]} of {next(iter(self.expression.columns))}"


@dataclass(frozen=True, eq=False)
class CategoricalAxis:
    """Named levels. In a pair, a node for a blank follows them, and then one for anything else."""

    label: str
    subject: str  # what a sentence calls it
    levels: tuple[str, ...]
    ordered: bool = False  # whether a chart keeps the levels in this order
    codes: tuple[float, ...] = ()  # of a number, if its levels say which of those a cell is

    @classmethod
    def of(cls, source: Labels, levels: tuple[str, ...]) -> Self:
        if isinstance(source, Weekday):
            return cls(source.label, f"the weekday of {source.column}", levels, ordered=True)
        codes = source.codes if isinstance(source, WhichCode) else ()
        return cls(source.label, source.column, levels, codes=codes)


ViewAxis = NumericAxis | CategoricalAxis


@dataclass(frozen=True, eq=False, kw_only=True)
class Tabulated:
    """What the views have in common that hold a value at each node."""

    values: Floats  # nodes × outputs; for a pair, nodes × nodes × outputs
    stderr: Floats | None = None
    support: Floats | None = None
    finer: Self | None = None

    @property
    def drawn(self) -> Self:
        """The same term at enough nodes to show where the rows lie, for charts and sentences."""
        return self.finer or self

    @property
    def shares(self) -> Floats:
        """The support, or equal shares if the term has not kept it."""
        nodes = self.values.shape[:-1]
        return np.full(nodes, 1 / np.prod(nodes)) if self.support is None else self.support


class CodeValue(NamedTuple):
    """What a column adds at a code such as -999, and the share of the rows that have it."""

    name: str
    value: Floats  # for each output
    share: float


@dataclass(frozen=True, eq=False, kw_only=True)
class CurveView(Tabulated):
    """Values at knots. With "steps", each value holds from its knot up to the next."""

    axis: NumericAxis
    joined_by: Literal["lines", "cubics", "steps"] = "lines"
    continued: bool = False  # whether it goes straight on past its ends, or else stays level
    blank: Floats | None = None
    coded: tuple[CodeValue, ...] = ()  # the codes that have values of their own

    @property
    def blank_share(self) -> float:
        rest = 1 - float(self.shares.sum()) - sum(code.share for code in self.coded)
        return rest if rest > NO_ROWS and self.blank is not None else 0.0

    def with_codes(self, which: "LevelsView") -> Self:
        """Return the column's whole effect: this curve, plus the term for its codes."""
        assert self.blank is not None
        adds = dict(zip(which.axis.levels, which.values, strict=True))
        shares = dict(zip(which.axis.levels, which.shares.tolist(), strict=True))
        return replace(
            self,
            axis=replace(self.axis, codes=()),
            values=self.values + adds.get(MEASURED, which.other),
            finer=None,
            blank=self.blank + which.blank,
            coded=tuple(
                CodeValue(name, self.blank + adds.get(name, which.other), shares.get(name, 0.0))
                for name in map(spelled, which.axis.codes)
            ),
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class LevelsView(Tabulated):
    """A value for each level, one for a blank, and one for any other level."""

    axis: CategoricalAxis
    blank: Floats
    other: Floats
    other_share: float = 0.0

    @property
    def blank_share(self) -> float:
        rest = 1 - float(self.shares.sum()) - self.other_share
        return rest if rest > NO_ROWS else 0.0


@dataclass(frozen=True, eq=False, kw_only=True)
class PairView(Tabulated):
    """A grid over two axes, with straight lines between the knots of a numeric one."""

    axes: tuple[ViewAxis, ...]
    is_map: bool = False  # whether its axes are a longitude and then a latitude


@dataclass(frozen=True, eq=False, kw_only=True)
class WordsView(Tabulated):
    """A value for each phrase. A cell gets the sum over the phrases that it holds."""

    column: str
    separator: str  # between options; empty for free text
    phrases: tuple[str, ...]  # as expressions/text.py looks for them

    @property
    def labels(self) -> list[str]:
        """The phrases as a reader sees them. The start of a word ends in "…"."""
        stems = (p[0] == " " and p[-1] != " " for p in self.phrases)
        bare = (phrase.strip(self.separator or " ") for phrase in self.phrases)
        return [f"{word}…" if stem else word for word, stem in zip(bare, stems, strict=True)]


@dataclass(frozen=True, eq=False)
class FormulaView:
    """A function of some variables that has no table, and so is shown at sampled values."""

    inputs: Sequence[Variable]
    at: Callable[..., Expr]
    exposure: str = ""  # the column, if all that it does is keep predictions in proportion to one

    @cached_property
    def slices(self) -> list[CurveView]:
        """A curve along each input, with any others at the middles of their ranges."""

        def along(varied: Variable) -> CurveView:
            knots = np.linspace(*varied.range, SLICE_POINTS)
            middles = (np.full(SLICE_POINTS, np.mean(v.range)) for v in self.inputs)
            held = (knots if v is varied else x for v, x in zip(self.inputs, middles, strict=True))
            values = on_values(self.at(*(constant(x[:, None]) for x in held)), SLICE_POINTS)
            return CurveView(axis=NumericAxis.of(varied, knots), values=values)

        return list(map(along, self.inputs))


@dataclass(frozen=True)
class NoView:
    """The view of a term that has nothing to draw, such as a network."""


TermView = CurveView | LevelsView | PairView | WordsView | FormulaView | NoView
