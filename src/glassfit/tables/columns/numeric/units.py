"""A later file's numbers in the model's unit. 25% is read as 25, but is often kept as 0.25."""

import polars as pl

from glassfit.diagnostics import quoted
from glassfit.tables.columns.entries import Entries, Typed
from glassfit.tables.columns.later import Rivals
from glassfit.tables.table import Column

_PERCENT = ("%",)
_REMEDY = "Write them as the training table did, with or without the % sign."


def in_settled_units(entries: Entries, typed: Typed, settled: Column) -> Typed:
    now, then = typed.column.units, settled.units
    if typed.column.largest is None or settled.largest is None:
        return typed
    if now and then and not set(now) <= set(then):
        return _noted(
            entries, typed, f"as they stand, though they are in {quoted(now)}, not {quoted(then)}"
        )
    if then == _PERCENT:
        return _as_percentages(entries, typed, settled)
    return _as_fractions(entries, typed, settled) if now == _PERCENT and not then else typed


def _as_percentages(entries: Entries, typed: Typed, settled: Column) -> Typed:
    values, bare = typed.values, ~_has_sign(entries)
    scaled = (values * 100).round_sig_figs(15).zip_with(bare, values)
    in_sheet = entries.context.cells.spreadsheet
    small = (values.abs() < (max(1, (settled.largest or 0) / 20) if in_sheet else 1)).fill_null(
        False
    )
    rivals = Rivals(scaled.zip_with(small, values), values.zip_with(small, scaled))
    shown = _shown(Rivals(values, scaled), settled, below=1.25)
    given = values.filter(bare).drop_nulls()
    if given.n_unique() >= 5 and (20 * given.abs() <= settled.largest).all():
        shown = scaled
    choice = rivals.chosen(rivals.fitting(settled, 1.25, 1.25), shown, trusted=False)
    result = entries.doubting(typed._replace(values=choice.values), choice.rivals, _REMEDY)
    changed = (choice.values != values).any()
    return _noted(entries, result, "as fractions: 0.25 is 25%") if changed else result


def _as_fractions(entries: Entries, typed: Typed, settled: Column) -> Typed:
    values, largest = typed.values, settled.largest or 0
    scaled = (values / 100).zip_with(_has_sign(entries), values)
    rivals = Rivals(scaled, values) if largest <= 5 else Rivals(values, scaled)
    shown = None if largest <= 2 else _shown(rivals, settled, below=10)
    choice = rivals.chosen(rivals.fitting(settled, 10, 1.25), shown, trusted=largest <= 2)
    result = entries.doubting(typed._replace(values=choice.values), choice.rivals, _REMEDY)
    changed = (choice.values != values).any()
    return _noted(entries, result, "as fractions: 25% is 0.25") if changed else result


def _has_sign(entries: Entries) -> pl.Series:
    return entries.spread(entries.matching("[%％]")).fill_null(False)


def _shown(rivals: Rivals, settled: Column, below: float) -> pl.Series | None:
    """The reading on which all the cells agree that fit the training range in one way only."""
    usual, other = rivals.fitting(settled, below, 1.25)
    for_usual, for_other = (usual & ~other).any(), (other & ~usual).any()
    return None if for_usual == for_other else rivals.usual if for_usual else rivals.other


def _noted(entries: Entries, typed: Typed, reading: str) -> Typed:
    return typed.noting("other_units", f"The numbers of {entries.place} are read {reading}.")
