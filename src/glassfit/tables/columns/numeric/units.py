"""A later file's numbers in the model's unit. 25% is read as 25, but is often kept as 0.25."""

import polars as pl

from glassfit.core.diagnostics import quoted
from glassfit.tables import percents
from glassfit.tables.cells import nulled
from glassfit.tables.columns.entries import Entries, Typed
from glassfit.tables.columns.later import Rivals
from glassfit.tables.table import Column, match

_REMEDY = "Write them as the training table did, with or without the % sign."


def in_settled_units(entries: Entries, typed: Typed, settled: Column) -> Typed:
    now, then = typed.column.units, settled.units
    if not typed.values.count() or settled.largest is None:
        return typed
    if now and then and not set(now) <= set(then):
        return _noted(
            entries, typed, f"as they stand, though they are in {quoted(now)}, not {quoted(then)}"
        )
    if then == percents.PERCENT:
        return _as_percentages(entries, typed, settled)
    return _as_fractions(entries, typed, settled) if now == percents.PERCENT and not then else typed


def _as_percentages(entries: Entries, typed: Typed, settled: Column) -> Typed:
    """Each row is read alone, as in the exports. Only a % that is typed or shown is no guess."""
    values, shown = typed.values, _shown_as_percent(entries)
    sizes, scaled = values.abs(), pl.Series(percents.in_percent(values.to_numpy()))
    bare, largest = ~_has_sign(entries) & ~shown, percents.largest_fraction(settled)
    formats_unknown = entries.context.cells.percents is None
    bound = largest if formats_unknown else percents.fractions_below(settled)
    is_fraction = ((shown | (bare & (sizes < bound))) & scaled.is_finite()).fill_null(False)
    read = scaled.zip_with(is_fraction, values)
    may_be_one = (sizes <= largest) | (sizes < min(1, percents.unlike_training_below(settled)))
    in_doubt = (bare & may_be_one & (sizes > 0)).fill_null(False)
    rivals = nulled(values.zip_with(is_fraction, scaled), ~in_doubt)
    result = entries.doubting(typed._replace(values=read), rivals, _REMEDY)
    changed = (read != values).any()
    return _noted(entries, result, "as fractions: 0.25 is 25%") if changed else result


def _shown_as_percent(entries: Entries) -> pl.Series:
    cells = entries.context.cells
    lines = cells.percents or {}
    name = match(entries.name, cells.frame.columns)
    return cells.lines.is_in(lines.get(name or "", []))


def _as_fractions(entries: Entries, typed: Typed, settled: Column) -> Typed:
    values, largest = typed.values, settled.largest or 0
    scaled = (values / 100).zip_with(_has_sign(entries), values)
    rivals = Rivals(scaled, values) if largest <= 5 else Rivals(values, scaled)
    choice = rivals.chosen(rivals.fitting(settled, 10, 1.25), None, trusted=largest <= 2)
    result = entries.doubting(typed._replace(values=choice.values), choice.rivals, _REMEDY)
    changed = (choice.values != values).any()
    return _noted(entries, result, "as fractions: 25% is 0.25") if changed else result


def _has_sign(entries: Entries) -> pl.Series:
    return entries.spread(entries.matching("[%％]")).fill_null(False)


def _noted(entries: Entries, typed: Typed, reading: str) -> Typed:
    return typed.noting("other_units", f"The numbers of {entries.place} are read {reading}.")
