"""Numbers that are no measurements: a code such as -999, or zeros far from the rest of a column.

A model reads such a column twice: as a number that is blank at its codes, and as which code it is.
So a code has an effect of its own, and bends no curve.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints
from glassfit.core.storage import stored
from glassfit.core.storage.marks import FiniteFloat
from glassfit.model.expressions.tree import Expr, apply, case, constant, numbers, step
from glassfit.model.features.codes import spelled
from glassfit.model.features.variable import Caution, Variable

CodesByColumn = Mapping[str, tuple[float, ...]]

VAST = 1e30  # as the largest float is, which maps and sensors write for no data
FEWEST_REPEATS = 2  # a value that occurs once is a wild cell at most
MANY_VALUES = 10  # with fewer, a column may be a scale that -1 or 0 is a step of
FAR = 3  # standard deviations of the other values, between them and a code
MEASURED = "any other number"

_CODE = re.compile(r"-?(9+[6-9](\.9+)?|7{2,}|8{2,})|-[1-9]0{2,}|-[1-9]")


def codes_in(column: pl.Series, zeros: bool = True) -> tuple[float, ...]:
    """Return the repeated values at a column's ends that look like codes and stand apart."""
    ends = (column.min(), column.max()) if column.dtype.is_numeric() else ()
    if not any(isinstance(end, float) and (end == 0 or _looks_coded(end)) for end in ends):
        return ()
    values, counts = np.unique(column.drop_nulls().to_numpy(), return_counts=True)
    first, end = _run(values, counts), len(values) - _run(values[::-1], counts[::-1])
    first = min(first, end)
    # The innermost that fails is a measurement, and those beyond it are then judged against it too.
    while True:
        rest = values[first:end], counts[first:end]
        if first and not _stands_apart(values[first - 1], counts[first - 1], *rest):
            first -= 1
        elif end < len(values) and not _stands_apart(values[end], counts[end], *rest):
            end += 1
        else:
            break
    if zeros and _zeros_stand_apart(*rest):
        first += 1
    return tuple((np.r_[values[:first], values[end:]] + 0.0).tolist())


def _looks_coded(value: float) -> bool:
    return abs(value) >= VAST or bool(_CODE.fullmatch(f"{value:.10g}"))


def _run(values: Floats, counts: Ints) -> int:
    """Count the leading values that might be codes."""
    others = (i for i, x in enumerate(values) if counts[i] < FEWEST_REPEATS or not _looks_coded(x))
    return next(others, len(values))


def _stands_apart(code: float, count: int, rest: Floats, counts: Ints) -> bool:
    if len(rest) < 2:
        return False
    if abs(code) >= VAST:
        return bool(np.abs(rest).max() < 1e-10 * abs(code))
    gap = np.abs(rest - code).min()
    with np.errstate(all="ignore"):  # a spread that overflows leaves nothing far
        if abs(code) > 9 and gap > FAR * rest.repeat(counts).std():
            return True
    if not code < 0 <= rest[0]:
        return False
    if _zeros_stand_apart(rest, counts):
        return True
    if len(rest) < MANY_VALUES:  # -9 beside answers of 1 to 5, but not -1 beside 0 and 1
        return bool(gap > FAR * np.diff(rest).max() and rest[-1] <= -code)
    return bool(code < -9 or count > 3 * counts[:3].max() or gap > 5 * (rest[1] - rest[0]))


def _zeros_stand_apart(values: Floats, counts: Ints) -> bool:
    """Nearly all other values are further from zero than their quartiles are from each other."""
    if len(values) <= MANY_VALUES or values[0] != 0 or counts[0] < FEWEST_REPEATS:
        return False
    shares = counts[1:].cumsum() / counts[1:].sum()
    lowest, lower, upper = values[1:][np.searchsorted(shares, [0.01, 0.25, 0.75])]
    spread = upper - lower
    pace = np.median(np.diff(values[1:5]))  # on a log scale the first steps are all wide
    return bool(lowest > spread and values[1] > max(spread / 2, FAR * pace))


def codes_by_column(
    frame: pl.DataFrame, keep_zeros: Sequence[str] = ()
) -> dict[str, tuple[float, ...]]:
    found = {column.name: codes_in(column, column.name not in keep_zeros) for column in frame}
    return {name: codes for name, codes in found.items() if codes}


def listed(codes: Sequence[float]) -> str:
    return " or ".join(map(spelled, codes))


def blanked(column: pl.Series, codes: Sequence[float]) -> pl.Series:
    return column.set(column.is_in(list(codes)).fill_null(False), None) if codes else column


def without_codes(frame: pl.DataFrame, codes: CodesByColumn) -> pl.DataFrame:
    """Return the frame with a blank for each code."""
    if not codes:
        return frame
    return pl.DataFrame([blanked(column, codes.get(column.name, ())) for column in frame])


def _is_code(column: str, code: float) -> Expr:
    """1 or 0. It compares without subtracting, since a code may be the largest float."""
    x = numbers(column)
    equal = case(x < code, 0, case(constant(code) < x, 0, 1))
    return step(f"{column} is {spelled(code)}", case(apply("isnan", x), 0, equal))


def measured(column: str, codes: Sequence[float]) -> Expr:
    """Return the column's numbers, with NaN for a code as for a blank."""
    if not codes:
        return numbers(column)
    coded = apply("add", *(_is_code(column, code) for code in codes))
    return case(constant(0) < coded, np.nan, numbers(column))


@stored("coded")
@dataclass(frozen=True, eq=False)
class Coded(Variable):
    """An indicator of one code."""

    code: FiniteFloat

    @property
    def labels(self) -> list[str]:
        return [f"{self.column} is {spelled(self.code)}"]

    def formula(self) -> Expr:
        return _is_code(self.column, self.code)


@stored("which-code")
@dataclass(frozen=True)
class WhichCode:
    """Its levels are the `spelled` codes, and then one for all other numbers."""

    column: str
    codes: tuple[FiniteFloat, ...]

    @property
    def label(self) -> str:
        return f"{self.column}: code"

    @property
    def levels(self) -> tuple[str, ...]:
        return (*map(spelled, self.codes), MEASURED)

    def place(self, levels: tuple[str, ...]) -> Expr:
        *coded, other = (levels.index(n) if n in levels else len(levels) + 1 for n in self.levels)
        place = case(apply("isnan", numbers(self.column)), len(levels), other)
        for code, own in zip(self.codes, coded, strict=True):
            place = case(constant(0) < _is_code(self.column, code), own, place)
        return place

    def cautions(self, seen: tuple[str, ...]) -> list[Caution]:
        return []
