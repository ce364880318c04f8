"""A table as read: typed columns, the cells as they were typed, and what the reader noticed."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Literal

import polars as pl

from glassfit.core.diagnostics import Finding, GlassfitError, quoted, shortened, suggestion
from glassfit.core.parameters import AfterComma
from glassfit.core.storage import stored
from glassfit.core.storage.marks import (
    REQUIRED,
    FiniteFloat,
    NonNegativeFloat,
    NonNegativeInt,
    OneOf,
)
from glassfit.tables.options import Kind
from glassfit.tables.spellings.dates import DAY_FIRST, MONTH_FIRST
from glassfit.tables.spellings.marks import MARKS

_ORDERS = {DAY_FIRST: "day first", MONTH_FIRST: "month first"}
_MEANINGS = {
    "months": "months",
    "duration": "durations",
    "codes": "codes, digit for digit",
    "choices": 'several options in a cell, parted by "{}"',
}
USUAL_LAST_YEAR = 2069

# A time with a zone becomes UTC, or is read as written: the training times had zones, or had none.
Clock = Literal["utc", "local", "plain"]


@stored("column")
@dataclass(frozen=True)
class Column:
    """What was settled about a column, so that a later file is read the same way."""

    name: str
    kind: Kind
    # `levels`: a category's spellings, the most frequent first.
    levels: Annotated[tuple[str, ...], REQUIRED] = ()
    # `decimal`: the decimal mark, if the numbers showed one.
    decimal: Annotated[str | None, OneOf(".", ","), REQUIRED] = None
    # `thousands`: "." or ",", if the numbers were grouped by it.
    thousands: Annotated[str | None, OneOf(".", ","), REQUIRED] = None
    # `largest`: in magnitude, which tells 0.25 from 25 when 25% comes later.
    largest: Annotated[NonNegativeFloat | None, REQUIRED] = None
    # `units`: what stood beside the numbers, such as "$" or "%".
    units: Annotated[tuple[str, ...], REQUIRED] = ()
    # `date_format`: as given, or else one that shows the order of day and month.
    date_format: Annotated[str | None, REQUIRED] = None
    # `missing`: what stood for missing, and the codes given for it.
    missing: Annotated[tuple[str, ...], REQUIRED] = ()
    # `place`: in a file with no header: column i of n, from 0.
    place: Annotated[tuple[NonNegativeInt, NonNegativeInt] | None, REQUIRED] = None
    # The defaults below are how a model is read that was saved without these fields.
    meaning: Literal["months", "duration", "codes", "choices"] | None = None
    marks: tuple[str, ...] = ()  # the keys in `spellings.marks.MARKS` of those that it had
    span: tuple[FiniteFloat, FiniteFloat] | None = None  # the least and the greatest number
    separator: str | None = None  # between a cell's choices, or between day and month
    clock: Clock = "utc"
    last_year: int = USUAL_LAST_YEAR  # the latest that a year of two digits can mean
    zone: str | None = None  # of local times, if they all had the same: "Asia/Tokyo" or "+09:00"
    header: str | None = field(default=None, compare=False)  # as typed, if `name` is tidied

    @property
    def description(self) -> str:
        """How the column was read, in one line."""
        parts = [
            self.meaning and _MEANINGS[self.meaning].format(self.separator),
            self.levels and _levels(self.levels),
            self.decimal == "," and "decimal comma",
            self.thousands and f'"{self.thousands}" between thousands',
            self.units and f"in {quoted(self.units)}",
            *(MARKS[name].reading for name in self.marks if name in MARKS),
            self.clock == "local" and "local times, as written",
            self.date_format and _ORDERS.get(self.date_format, f"written as {self.date_format}"),
            self.missing and f"{quoted(self.missing)} as missing",
        ]
        return "; ".join(part for part in parts if part)


def _levels(levels: tuple[str, ...]) -> str:
    shown = quoted((shortened(level, 20) for level in levels[:3]), most=3)
    return shown if len(levels) <= 3 else f"{len(levels):,} levels, such as {shown}"


@dataclass(frozen=True, eq=False)
class Table:
    """In `frame` a number is a finite Float64, a date a Datetime, and all else a String."""

    name: str
    frame: pl.DataFrame
    as_typed: pl.DataFrame | Callable[[], pl.DataFrame]  # `cells`, or how to get them
    columns: dict[str, Column]
    findings: tuple[Finding, ...]
    lines: pl.Series  # each row's number in the file, as its user sees it
    cautions: tuple[pl.Series, ...] = ()  # each has a text for the rows whose reading is in doubt
    # Some of a tall frame's categories again, as Categorical, whose rows need no more hashing.
    coded: tuple[pl.Series, ...] = ()

    @cached_property
    def cells(self) -> pl.DataFrame:
        """The same rows, as they were typed."""
        return self.as_typed() if callable(self.as_typed) else self.as_typed

    def resolve(self, name: str) -> str:
        """The column that a user means by `name`."""
        return resolve(name, self.columns, self.name)

    def resolve_all(self, names: Iterable[str]) -> list[str]:
        return resolve_all(names, self.columns, self.name)


def match(name: str, names: Collection[str]) -> str | None:
    """`name` itself, or else the only one of `names` that differs from it in spacing and case."""
    if name in names:
        return name
    alike = [other for other in names if folded(other) == folded(name)]
    return alike[0] if len(alike) == 1 else None


def resolve(name: str, names: Collection[str], table: str) -> str:
    """The column that `match` finds, or else the only one whose name ends in these words."""
    if (found := match(name, names) or _ending_in(name, names)) is None:
        raise GlassfitError(f'{table} has no column "{name}". {suggestion(str(name), names)}')
    return found


def _ending_in(part: str, names: Collection[str]) -> str | None:
    """`height` for `Before height`, as a header of two rows is joined."""
    endings = {name: [name[space.end() :] for space in re.finditer(" ", name)] for name in names}
    found = [name for name in names if folded(part) in map(folded, [name, *endings[name]])]
    return found[0] if len(found) == 1 else None


def resolve_all(given: Iterable[str], names: Collection[str], table: str) -> list[str]:
    """Names that were split at commas are joined again, where that gives a column's name."""
    rest, found = list(given), []
    most = 1 + max((name.count(",") for name in names), default=0)
    while rest:
        size = next((n for n in range(min(most, len(rest)), 1, -1) if _join(rest[:n], names)), 1)
        found.append(resolve(", ".join(map(str, rest[:size])), names, table))
        del rest[:size]
    return found


def _join(pieces: list[str], names: Collection[str]) -> bool:
    was_one = all(isinstance(piece, AfterComma) for piece in pieces[1:])
    return was_one and match(", ".join(pieces), names) is not None


def folded(name: str) -> str:
    return re.sub(r"[\s_]", "", unicodedata.normalize("NFKC", str(name))).casefold()
