"""Number columns: as they are, as logs, or as categories."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Annotated, Self

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints, Mask
from glassfit.core.storage import stored
from glassfit.core.storage.marks import (
    INCREASING,
    REQUIRED,
    Dims,
    FiniteFloat,
    FiniteFloats,
    Lt,
    NonNegativeFloat,
    NonNegativeInt,
)
from glassfit.model.expressions.tree import Expr, apply, beside, case, interpolated, numbers
from glassfit.model.features.missing_codes import Coded, CodesByColumn, measured, without_codes
from glassfit.model.features.variable import FEW_MISSING, Caution, Variable, imputed, outside

LOG_OF_NOTHING = -10_000.0  # Its exp is exactly 0, and unlike −∞ it can be added up and exported.


@stored("amount")
@dataclass(frozen=True, eq=False)
class Amount(Variable):
    """A number, or the log of it plus `shift`. A blank or a code becomes `fill`."""

    fill: FiniteFloat
    low: FiniteFloat
    high: FiniteFloat
    # `shift`: the least positive value, in a column that has zeros.
    shift: Annotated[NonNegativeFloat | None, REQUIRED] = None
    codes: tuple[FiniteFloat, ...] = ()

    continuous = True

    @property
    def labels(self) -> list[str]:
        if self.shift is None:
            return [self.column]
        return [f"log({self.column} + {self.shift:g})" if self.shift else f"log({self.column})"]

    def formula(self) -> Expr:
        return self.together([self])

    @classmethod
    def together(cls, variables: Sequence[Self]) -> Expr:
        x = _cells(variables).filled([v.fill for v in variables])
        if not any(wanted := [v.shift is not None for v in variables]):
            return x
        shift, low = np.transpose([(v.shift or 0, v.low) for v in variables])
        # The log's argument is held up, so that a zero or negative query stays finite.
        logs = apply("log", apply("maximum", x + shift, np.abs(low + shift) / 10))
        return logs if all(wanted) else case(apply("less", 0, wanted), logs, x)

    @cached_property
    def range(self) -> tuple[float, float]:
        if self.shift is None:
            return self.low, self.high
        low, high = np.log(np.add([self.low, self.high], self.shift)).tolist()
        return low, high

    def cautions(self) -> list[Caution]:
        beyond = outside(self.column, self.low, self.high)
        if self.codes:
            coded = pl.col(self.column).is_in(list(self.codes))
            beyond = replace(beyond, where=beyond.where & ~coded)
        return [imputed(self.column), beyond]

    def _is_consistent(self) -> bool:
        return self.low <= self.high and (self.shift is None or self.low + self.shift > 0)


def _cells(amounts: Sequence[Amount]) -> Expr:
    """Side by side, with NaN for a code. Columns without codes are read at once, for speed."""
    parts = []
    for coded, run in groupby(amounts, lambda amount: bool(amount.codes)):
        if coded:
            parts += [measured(amount.column, amount.codes) for amount in run]
        else:
            parts.append(numbers(*(amount.column for amount in run)))
    return parts[0] if len(parts) == 1 else beside(parts)


@stored("exposure")
@dataclass(frozen=True, eq=False)
class Exposure(Amount):
    """The log of what a prediction is in proportion to, which holds past the training range too."""

    # Whether an exposure of 0 predicts 0, and a blank or a negative one a blank. Otherwise a blank
    # is `fill`, and what is not above 0 is tiny.
    strict: bool = False

    @classmethod
    def learn(cls, column: pl.Series) -> Self:
        fill, low, high = np.quantile(column.to_numpy(), [0.5, 0, 1]).tolist()
        return cls(column.name, fill, low, high, shift=0.0, strict=True)

    @classmethod
    def together(cls, variables: Sequence[Self]) -> Expr:
        return beside(variable.formula() for variable in variables)

    def formula(self) -> Expr:
        x = numbers(self.column)
        if not self.strict:
            return apply("log", apply("maximum", x.filled([self.fill]), 1e-300))
        return case(x < 0, np.nan, case(x < 1e-300, LOG_OF_NOTHING, apply("log", x)))

    def cautions(self) -> list[Caution]:
        if not self.strict:
            return super().cautions()
        name, beyond = self.column, outside(self.column, self.low, self.high)
        x = pl.col(name)
        fault = pl.when(x < 0).then(pl.lit(f"{name} is negative")).otherwise(imputed(name).text)
        return [
            Caution("no_exposure", name, x.is_null() | (x < 0), fault),
            replace(beyond, where=beyond.where & (x > 0)),
        ]

    @property
    def excess(self) -> Expr:
        """A smaller exposure leaves no more room for error."""
        return self.expression - self.range[1]


@stored("number")
@dataclass(frozen=True, eq=False)
class Number(Variable):
    """As it stands: NaN for a blank or a code."""

    codes: tuple[FiniteFloat, ...] = ()

    @property
    def labels(self) -> list[str]:
        return [self.column]

    def formula(self) -> Expr:
        return measured(self.column, self.codes)


@stored("blank")
@dataclass(frozen=True, eq=False)
class Blank(Variable):
    @property
    def labels(self) -> list[str]:
        return [f"{self.column} is missing"]

    def formula(self) -> Expr:
        return case(apply("isnan", numbers(self.column)), 1, 0)


@stored("whole-numbers")
@dataclass(frozen=True, eq=False)
class WholeNumbers(Variable):
    """A few whole numbers as categories. A value between two of them takes a part of each."""

    values: Annotated[FiniteFloats, Dims("levels"), INCREASING]
    commonest: Annotated[NonNegativeInt, Lt("levels")]

    @classmethod
    def learn(cls, column: pl.Series) -> Self:
        values, counts = np.unique(column.drop_nulls().to_numpy(), return_counts=True)
        return cls(column.name, values, int(counts.argmax()))

    @staticmethod
    def suits(column: pl.Series) -> bool:
        values = column.to_numpy()  # in which a blank is NaN, and so not whole
        whole = bool((values == values.round()).all())
        return whole and 3 <= len(np.unique(values)) <= min(31, len(column) / 10)

    @property
    def amount(self) -> Amount:
        return Amount(self.column, *self.values[[self.commonest, 0, -1]].tolist())

    @property
    def labels(self) -> list[str]:
        return [f"{self.column} = {value:.0f}" for value in self.values]

    @property
    def reference(self) -> int:
        return self.commonest

    def formula(self) -> Expr:
        return interpolated(self.amount.formula(), self.values, np.eye(len(self.values)))

    def cautions(self) -> list[Caution]:
        return self.amount.cautions()


def learn_numbers(frame: pl.DataFrame, log_skewed: bool, codes: CodesByColumn) -> list[Variable]:
    """A blank becomes the median, with a flag if blanks are common. A code always has a flag."""
    values = without_codes(frame, codes).to_numpy()
    blank = np.isnan(values)
    fill = _medians(values, len(values) - blank.sum(axis=0))
    values = np.where(blank, fill, values)
    low, high = values.min(axis=0), values.max(axis=0)
    shift = np.where(low == 0, np.where(values > 0, values, high).min(axis=0), 0.0)
    helps = log_would_help(values, shift) if log_skewed else False
    settled = (part.tolist() for part in (fill, low, high, np.where(helps, shift, np.array(None))))
    # Columns that are blank in the same rows share one flag.
    blank = np.isnan(frame.to_numpy()) if codes else blank
    common = np.flatnonzero(blank.sum(axis=0) >= FEW_MISSING)
    firsts = {blank[:, j].tobytes(): j for j in reversed(common)}
    flags = [Blank(frame.columns[j]) for j in sorted(firsts.values())]
    own = [codes.get(name, ()) for name in frame.columns]
    coded = [Coded(name, code) for name in frame.columns for code in codes.get(name, ())]
    return [*map(Amount, frame.columns, *settled, own), *flags, *coded]


def logged(variables: Iterable[Variable]) -> list[str]:
    return [v.column for v in variables if isinstance(v, Amount) and v.shift is not None]


def skewness(values: Floats) -> Floats:
    """Return the skewness of each column, which is 0 for a constant one."""
    values = values / np.abs(values).max(axis=0, initial=1e-300)  # or its sum may overflow
    centred = values - values.mean(axis=0)
    z = centred / np.maximum(np.abs(centred).max(axis=0), np.finfo(float).tiny)
    return np.asarray((z * z * z).mean(axis=0) / np.maximum((z * z).mean(axis=0), 1e-100) ** 1.5)


def log_would_help(values: Floats, shift: Floats | float = 0.0, skewed: float = 1.0) -> Mask:
    """Which columns are positive and lean to the right, and lean far less as logs."""
    positive = values.min(axis=0) + shift > 0
    before, after = skewness(values), skewness(np.log(np.where(positive, values + shift, 1.0)))
    return np.asarray(positive & (before > skewed) & (np.abs(after) < 0.7 * before))


def _medians(values: Floats, counts: Ints) -> Floats:
    """Of each column's known values, which sort before NaN; 0 where there are none."""
    middle = np.take_along_axis(
        np.sort(values, axis=0), np.array([counts - 1, counts]) // 2, axis=0
    )
    return np.asarray(np.nan_to_num(middle[0] / 2 + middle[1] / 2))
