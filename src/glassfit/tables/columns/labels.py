"""Read a column as labels: categories, ids or free text."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from glassfit.diagnostics import Finding, quoted
from glassfit.tables.cells import nulled
from glassfit.tables.columns import categories, identifiers
from glassfit.tables.columns.entries import Entries, Typed
from glassfit.tables.table import Column

_EXACT_INTEGERS = 2**53


def if_codes(entries: Entries, numbers: Typed, kept: bool) -> Typed:
    """Whole numbers that are ids or codes, as such. Other numbers, as they are."""
    kind = identifiers.kind_of_numbers(entries, numbers.values)
    if kind == "id" and kept:
        too_long = (numbers.column.largest or 0) >= _EXACT_INTEGERS
        kind = "category" if too_long or identifiers.is_zero_padded(entries) else "number"
    if kind == "number":
        return numbers
    entries = replace(entries, more_codes=numbers.column.missing)
    if kind == "id":
        return Typed(Column(entries.name, "id", missing=numbers.column.missing), entries.row_text)
    labels = converted(entries, kind, (), kept)
    if kept:
        return labels
    message = (
        f'"{entries.name}" looks like codes, so it is read as categories. '
        f'For amounts, give --kind "{entries.name}=number".'
    )
    return labels._replace(findings=(Finding("numbers_as_codes", (entries.name,), message),))


def converted(entries: Entries, asked: str | None, gaps: Collection[str], kept: bool) -> Typed:
    """The column as labels of the kind `asked`, or that fits. Other columns have these `gaps`."""
    words = categories.missing_words(entries.text, gaps)
    text = nulled(entries.text, entries.text.is_in(words)) if words else entries.text
    missing = entries.with_codes(pl.Series(words, dtype=pl.String))
    if text.count() == 0 or asked == "empty":
        return Typed(
            Column(entries.name, "empty", missing=missing), entries.spread(text.clear(len(text)))
        )
    declared = kept or entries.cells.dtype in (pl.Categorical, pl.Enum)
    kind = asked or ("category" if declared else identifiers.kind_of_words(entries, text))
    findings = () if asked else _partly_numbers(entries, kind)
    if kind != "category":
        column = Column(entries.name, "id" if kind == "id" else "text", missing=missing)
        return Typed(column, entries.spread(text), findings)
    chosen, levels = categories.merged(text, entries.counts)
    column = Column(entries.name, "category", levels, missing=missing)
    return Typed(column, entries.spread(chosen), (*findings, *_merges(entries.name, text, chosen)))


def _partly_numbers(entries: Entries, kind: str) -> tuple[Finding, ...]:
    """A column that its user may take for numbers is not read as anything else in silence."""
    is_number = entries.text.str.contains(r"^[-+$€£]?[\d.,]*\d%?$").fill_null(False)
    numbers = entries.count(is_number)
    if numbers == 0 or not 0 < entries.count(others := entries.given & ~is_number) <= numbers:
        return ()
    message = (
        f'"{entries.name}" is read as {kind}: beside numbers it has {entries.examples(others, 3)}. '
        f'To read those as missing, give --kind "{entries.name}=number".'
    )
    return (Finding("mixed_column", (entries.name,), message),)


def _merges(name: str, text: pl.Series, chosen: pl.Series) -> tuple[Finding, ...]:
    changed = pl.DataFrame({"text": text, "level": chosen}).filter(text != chosen)
    if changed.is_empty():
        return ()
    pairs = (f'{old}" as "{new}' for old, new in changed.unique().sort("text").iter_rows())
    return (Finding("merged_spellings", (name,), f'In "{name}", read {quoted(pairs, most=4)}.'),)
