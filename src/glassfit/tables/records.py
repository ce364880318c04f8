"""Rows as a program or a form sends them, read as a model settled its columns.

A file's bad cell is read as missing, with a finding. Here nobody would see that, so it is refused.
"""

import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import Any

import polars as pl

from glassfit.core.diagnostics import GlassfitError, shortened
from glassfit.tables.cells import as_text, means_no_value, numbered, trimmed
from glassfit.tables.reader import read_as
from glassfit.tables.spellings import levels, numbers
from glassfit.tables.spellings.dates import DAY_FIRST, MONTH_FIRST
from glassfit.tables.table import Column, Table, match

_TYPES: dict[str, Any] = {
    "number": (float, pl.Float64),
    "date": (datetime.fromisoformat, pl.Datetime("us")),
}


class BadRow(GlassfitError):
    """Rows count from 1."""

    def __init__(self, index: int, column: str | None, fault: str) -> None:
        self.row, self.column, self.fault = index + 1, column, fault
        super().__init__(f"Row {self.row} {fault}")


@dataclass(frozen=True)
class RecordReader:
    column: Column

    def read(self, rows: Sequence[dict[str, Any]]) -> tuple[pl.Series, tuple[pl.Series, ...]]:
        """The column's values, and any cautions about how they were read."""
        name = self.column.name
        values = [self._value(index, row) for index, row in enumerate(rows)]
        plain = [value if self._is_settled(value) else None for value in values]
        # What is settled never meets the reader, to which 1.125 beside "2,5" would be 1,125.
        values = [value if own is None else None for value, own in zip(values, plain, strict=True)]
        if all(value is None for value in values):
            return self._as_they_stand(plain), ()
        table = self._as_a_file(values)
        if any(finding.code == "bad_cells" for finding in table.findings):
            text = levels.without(trimmed(as_text(table.cells[name])), self.column.missing)
            bad = table.frame[name].is_null() & ~means_no_value(text).fill_null(True)
            raise self._unreadable(values, bad.arg_max() or 0)
        return self._as_they_stand(plain).fill_null(table.frame[name]), table.cautions

    def _value(self, index: int, row: dict[str, Any]) -> Any:
        name = self.column.name
        if (key := match(name, row)) is None:
            raise BadRow(index, name, f'has no "{name}". If it is not known, send null.')
        if isinstance(value := row[key], list | dict):
            raise BadRow(index, name, f'has several values for "{name}". Send one.')
        if isinstance(value, int | float) and not abs(value) <= sys.float_info.max:
            raise BadRow(index, name, f'has a "{name}" that is not finite. For a blank, send null.')
        return value

    def _is_settled(self, value: Any) -> bool:
        """Whether the reader would give this back as it is, which would take milliseconds."""
        column = self.column
        if column.kind == "number" and not column.meaning and "%" not in column.units:
            return type(value) in (int, float) and value not in self._codes
        if column.kind == "date" and column.date_format in (None, DAY_FIRST, MONTH_FIRST):
            return _is_a_day(value) and value not in column.missing
        return column.kind == "category" and value in self._levels

    def _as_they_stand(self, values: list[Any]) -> pl.Series:
        parse, dtype = _TYPES.get(self.column.kind, (str, pl.String))
        return pl.Series(self.column.name, [v if v is None else parse(v) for v in values], dtype)

    @cached_property
    def _codes(self) -> set[float]:
        return set(numbers.loosely(pl.Series(self.column.missing, dtype=pl.String)))

    @cached_property
    def _levels(self) -> set[str]:
        return set(self.column.levels)

    def _as_a_file(self, values: list[Any]) -> Table:
        try:
            return read_as({self.column.name: values}, [self.column])
        except GlassfitError as error:  # no cell could be read, or one is past the limit
            lengths = [len(str(value)) for value in values]
            raise self._unreadable(values, lengths.index(max(lengths))) from error

    def _unreadable(self, values: list[Any], index: int) -> BadRow:
        name, shown = self.column.name, shortened(values[index])
        fault = f'has "{shown}" for "{name}", which cannot be read as a {self.column.kind}.'
        return BadRow(index, name, fault)


def _is_a_day(value: Any) -> bool:
    """As 2024-01-31. The far past and future are left to the reader, as they may mean "none"."""
    with suppress(TypeError, ValueError):
        day = date.fromisoformat(value)
        return bool(day.isoformat() == value and 1900 < day.year < 2100)
    return False


def read_records(rows: Sequence[Any], readers: Sequence[RecordReader]) -> Table:
    """Keys that no reader wants are passed over, so the table has no `cells`."""
    for index, row in enumerate(rows):
        if not isinstance(row, dict):
            raise BadRow(index, None, "is not an object with a value for each column.")
    found = [reader.read(rows) for reader in readers]
    return Table(
        "The request",
        pl.DataFrame([values for values, _ in found]),
        pl.DataFrame,
        {reader.column.name: reader.column for reader in readers},
        (),
        numbered(len(rows)),
        tuple(caution for _, cautions in found for caution in cautions),
    )
