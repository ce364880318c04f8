"""The meanings that a column can have, and which of them each column gets."""

from collections.abc import Sequence
from contextlib import suppress

from glassfit.core.diagnostics import GlassfitError
from glassfit.core.remedies import option
from glassfit.tables.columns.categories import Categories
from glassfit.tables.columns.choices import Choices
from glassfit.tables.columns.converter import Converter, TextConverter
from glassfit.tables.columns.empty import Empty
from glassfit.tables.columns.entries import Declined, Entries, Typed
from glassfit.tables.columns.free_text import FreeText
from glassfit.tables.columns.numeric.codes import Ids, NumberedCodes
from glassfit.tables.columns.numeric.dotted_codes import DottedCodes
from glassfit.tables.columns.numeric.marked import MarkedNumbers
from glassfit.tables.columns.numeric.numbers import Numbers
from glassfit.tables.columns.temporal.clock_times import ClockTimes
from glassfit.tables.columns.temporal.dates import Dates, DeclaredDates
from glassfit.tables.columns.temporal.durations import Durations
from glassfit.tables.columns.temporal.months import MonthsWithYears
from glassfit.tables.columns.temporal.numbered_dates import NumberedDates
from glassfit.tables.columns.temporal.timestamps import Timestamps
from glassfit.tables.distinct import TALL_ROWS, each_column
from glassfit.tables.table import Column

# The first to accept a column gets it, so a special case stands before the general one.
CONVERTERS: list[Converter] = [
    DeclaredDates(),
    DottedCodes(),
    Choices(),
    Timestamps(),
    NumberedDates(),
    Durations(),
    NumberedCodes(),
    ClockTimes(),
    MarkedNumbers(),
    Numbers(),
    MonthsWithYears(),
    Dates(),
    Empty(),
    Ids(),
    FreeText(),
    Categories(),
]
_VALUES = [converter for converter in CONVERTERS if not isinstance(converter, TextConverter)]


def decided(columns: Sequence[Entries]) -> dict[str, Typed]:
    """Labels wait for the other columns, which show whether this file's NA means missing."""
    typed, waiting = {}, []
    if columns and (rows := len(columns[0].cells)) >= TALL_ROWS:
        each_column(_prepare, columns, rows)
    for entries in columns:
        if found := _first(entries, _VALUES):
            found = _as_declared(entries, found)
            typed[entries.name] = found
            entries.context.gaps.update(found.column.missing)
        else:
            waiting.append(entries)
    for entries in waiting:
        found = _first(entries, CONVERTERS)
        assert found, "Categories accepts any column"
        for answer in entries.answers.values():
            if isinstance(answer, Declined) and answer.code:
                message = f'"{entries.name}" is read as {found.column.kind}: {answer.reason}.'
                found = found.noting(answer.code, message)
        typed[entries.name] = found
    return typed


def _as_declared(entries: Entries, found: Typed) -> Typed:
    """Digits in a database's column of text are codes. Dates and times may have no other type."""
    is_amount = found.column.kind == "number" and found.column.meaning is None
    if entries.asked or not is_amount or entries.name not in entries.context.declared_text:
        return found
    labels = _first(entries, [Ids(), Categories()])
    assert labels, "Categories accepts any column"
    message = (
        f'"{entries.name}" is declared as text, so it is not read as numbers. For amounts, give '
        f"{option.kinds({entries.name: 'number'})}."
    )
    return labels.noting("numbers_as_codes", message)


def owner(column: Column) -> Converter:
    return next(converter for converter in CONVERTERS if converter.owns(column))


def _prepare(entries: Entries) -> object:
    """Work that `entries` remembers, and that does not depend on the other columns' gaps."""
    if entries.cells.dtype.is_numeric() or entries.cells.dtype.is_temporal():
        return entries.asked or _first(entries, _VALUES)
    with suppress(GlassfitError):  # it is raised again, unless an earlier meaning takes the column
        return _first(entries, [Numbers(), Dates()]) if not entries.asked else entries.text
    return None


def _first(entries: Entries, converters: Sequence[Converter]) -> Typed | None:
    if entries.asked:
        converter = owner(Column(entries.name, entries.asked))
        return converter.read(entries, None) if converter in converters else None
    answers = (converter.offer(entries) for converter in converters)
    return next((answer for answer in answers if isinstance(answer, Typed)), None)
