"""A formula's left side: its values, checked against the family, and what the terms add up to."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import GlassfitError, quoted
from glassfit.core.remedies import option
from glassfit.model.features.calculated import Operation
from glassfit.model.features.variable import Variable
from glassfit.tables.spellings.levels import answers
from glassfit.workflows.regress.formula.arithmetic import Arithmetic, values_of
from glassfit.workflows.regress.formula.atoms import levels_of, reference_of
from glassfit.workflows.regress.formula.syntax import Node
from glassfit.workflows.regress.formula.terms import FACTORS
from glassfit.workflows.regress.sample import EstimationSample


@dataclass(frozen=True, eq=False)
class Response:
    label: str
    family: str
    y: Floats
    column: str  # the first that it reads
    variable: Variable | None = None  # unless it is an `EventResponse`

    may_overdisperse: ClassVar[bool] = True

    @cached_property
    def unlogged(self) -> str | None:
        """What it is the natural log of, in a linear model."""
        logged = isinstance(self.variable, Operation) and self.variable.op == "log"
        if not (logged and self.family == "gaussian" and self.label.startswith("log(")):
            return None
        return self.label.removeprefix("log(").removesuffix(")")

    @property
    def event(self) -> str:
        return self.label

    @property
    def mean(self) -> str:
        """What the fitted mean is called."""
        return f"mean {self.label}"

    @property
    def is_share_of_trials(self) -> bool:
        return self.family == "binomial"

    @property
    def categories(self) -> set[str]:
        """The columns that it takes as levels, of which one is the reference."""
        return set()

    @property
    def outcome(self) -> str:
        if self.family == "binomial":
            return f"log-odds({self.event})"
        return self.label if self.family == "gaussian" else f"log(mean {self.label})"

    @cached_property
    def ratio(self) -> str | None:
        """What exp(coefficient) is called."""
        named = {"binomial": "odds ratio", "gamma": "ratio", "gaussian": self.unlogged and "ratio"}
        return named.get(self.family, "rate ratio") or None


@dataclass(frozen=True, eq=False)
class EventResponse(Response):
    """One trial in each row, which is 1 where the event happened."""

    classes: tuple[str, ...] = ()  # the reference, and the event

    may_overdisperse = False  # the variance of a single trial follows from its mean

    @property
    def event(self) -> str:
        return f"{self.label} = {self.classes[1]}"

    @property
    def mean(self) -> str:
        return f"the probability of {self.event}"

    @property
    def is_share_of_trials(self) -> bool:
        return False

    @property
    def categories(self) -> set[str]:
        return {self.column}


def response_of(sample: EstimationSample, family: str, arithmetic: Arithmetic) -> Response:
    node = sample.formula.response
    if family == "binomial" and not _is_a_share(node, sample.frame):
        return _two_classes(sample, node)
    if node.kind == "name" and (column := sample.frame[node.text]).dtype != pl.Float64:
        raise node.mistake(_not_numbers(column))
    variable = arithmetic.variable(node)
    y = values_of(variable, sample.frame).hi
    if np.ptp(y) == 0:
        raise node.mistake(f'"{node.label}" is the same in every row, so there is nothing to fit.')
    wrong, needs = {
        "gamma": (y <= 0, "above 0"),
        "binomial": ((y < 0) | (y > 1), "from 0 to 1"),
    }.get(family, (y < 0, "of 0 or more"))
    if family != "gaussian" and wrong.any():
        row = int(wrong.argmax())
        raise GlassfitError(
            f'The {family} family needs a response {needs}, but "{node.label}" is {y[row]:g} in '
            f"row {sample.lines[row]}. Correct such rows, or choose another {option.family}."
        )
    return Response(node.label, family, y, variable.column, variable)


def _is_a_share(node: Node, frame: pl.DataFrame) -> bool:
    if node.kind != "name":
        return node.text not in FACTORS
    column = frame[node.text]
    return column.dtype == pl.Float64 and column.is_between(0, 1, closed="none").any()


def _not_numbers(column: pl.Series) -> str:
    if column.dtype.is_temporal():
        return f'"{column.name}" holds dates. Model a number, such as the days until then.'
    remedy = (
        f"`glassfit inspect` shows why it was not read as numbers, and {option.kinds} overrides "
        "that."
    )
    return f'The response "{column.name}" holds {quoted(levels_of(column), 3)}. ' + (
        f"For two classes, add {option.family('binomial')}." if column.n_unique() == 2 else remedy
    )


def _two_classes(sample: EstimationSample, node: Node) -> Response:
    if node.kind == "call" and node.text in FACTORS and len(node.args) == 1:
        node = node.args[0]
    if node.kind != "name" or sample.frame[node.text].dtype.is_temporal():
        raise node.mistake("The binomial family's response is one column with two values.")
    column = sample.frame[node.text]
    if len(levels := levels_of(column)) != 2:
        raise node.mistake(
            f'The binomial family needs two values, but "{node.text}" has {len(levels):,}: '
            f"{quoted(levels, 3)}. For totals, write I(successes/trials), with "
            f"{option.weight('trials')}."
        )
    if column.name not in sample.references and answers(pl.Series(levels)).to_list() == ["1", "0"]:
        levels = levels[::-1]  # "Yes" sorts before "no", but is the event
    reference = reference_of(column, levels, sample.references)
    classes = levels[reference], levels[1 - reference]
    y = column == pl.Series(classes).cast(column.dtype)[1]
    return EventResponse(
        node.text, "binomial", y.cast(pl.Float64).to_numpy(), node.text, None, classes
    )
