"""A table as read: typed columns, the cells as they were typed, and what the reader noticed."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass

import polars as pl

from glassfit.diagnostics import Finding, GlassfitError, quoted, suggestion
from glassfit.storage import stored
from glassfit.tables.cells import shortened
from glassfit.tables.options import Kind
from glassfit.tables.spellings.dates import DAY_FIRST, MONTH_FIRST

_ORDERS = {DAY_FIRST: "day first", MONTH_FIRST: "month first"}


@stored("column")
@dataclass(frozen=True)
class Column:
    """What was settled about a column, so that a later file is read the same way."""

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()  # a category's spellings, the most frequent first
    decimal: str | None = None  # the decimal mark, if the numbers showed one
    thousands: str | None = None  # "." or ",", if the numbers were grouped by it
    largest: float | None = None  # in magnitude, which tells 0.25 from 25 when 25% comes later
    units: tuple[str, ...] = ()  # what stood beside the numbers, such as "$" or "%"
    date_format: str | None = None  # as given, or else one that shows the order of day and month
    missing: tuple[str, ...] = ()  # what stood for missing, and the codes given for it
    place: tuple[int, int] | None = None  # in a file with no header: column i of n, from 0

    @property
    def description(self) -> str:
        """How the column was read, in one line."""
        parts = [
            self.levels and _levels(self.levels),
            self.decimal == "," and "decimal comma",
            self.thousands and f'"{self.thousands}" between thousands',
            self.units and f"in {quoted(self.units)}",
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
    cells: pl.DataFrame  # the same rows, as they were typed
    columns: dict[str, Column]
    findings: tuple[Finding, ...]
    lines: pl.Series  # each row's number in the file, as its user sees it

    def resolve(self, name: str) -> str:
        """The column that a user means by `name`."""
        return resolve(name, self.columns, self.name)


def match(name: str, names: Collection[str]) -> str | None:
    """`name` itself, or else the only one of `names` that differs from it in spacing and case."""
    if name in names:
        return name
    alike = [other for other in names if folded(other) == folded(name)]
    return alike[0] if len(alike) == 1 else None


def resolve(name: str, names: Collection[str], table: str) -> str:
    if (found := match(name, names)) is None:
        raise GlassfitError(f'{table} has no column "{name}". {suggestion(str(name), names)}')
    return found


def folded(name: str) -> str:
    return re.sub(r"[\s_]", "", unicodedata.normalize("NFKC", str(name))).casefold()
