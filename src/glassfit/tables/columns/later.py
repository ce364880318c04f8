"""A later file's cell that has two readings, such as 8.302: which one is meant, and how surely."""

from typing import NamedTuple

import polars as pl

from glassfit.tables.table import Column


class ChosenReading(NamedTuple):
    values: pl.Series
    rivals: pl.Series  # the other reading, of the cells that deserve a caution


class Rivals(NamedTuple):
    """Each distinct cell's reading if nothing speaks against it, and its other one."""

    usual: pl.Series
    other: pl.Series

    def chosen(
        self,
        fits: tuple[pl.Series, pl.Series] | None,
        shown: pl.Series | None,
        trusted: pl.Series | bool,
    ) -> ChosenReading:
        """The training range decides, where only one reading `fits` it; or else the reading that
        the file's other cells have `shown`. A `trusted` cell is written as in training, and keeps
        its usual reading unless the file contradicts that.

        A cell is in doubt if nothing decides, or if other rows make it mean something else than it
        would alone.
        """
        usual, other = pl.lit(self.usual), pl.lit(self.other)
        sure = pl.lit(trusted)
        by_file = usual if shown is None else pl.lit(shown).fill_null(usual)
        by_range = pl.lit(False) if fits is None else pl.lit(fits[0] != fits[1]).fill_null(False)
        fitting = usual if fits is None else pl.when(fits[0]).then(usual).otherwise(other)
        as_trained = sure & (by_file == usual)
        value = pl.when(as_trained).then(usual).when(by_range).then(fitting).otherwise(by_file)
        unproved = ~by_range if shown is None else value != by_file
        alone = pl.when(by_range).then(fitting).otherwise(usual)
        doubted = (usual != other) & ~as_trained & (sure | unproved | (value != alone))
        rival = pl.when(doubted).then(pl.when(value == usual).then(other).otherwise(usual))
        return ChosenReading(*pl.select(value=value.fill_null(usual).fill_null(other), rival=rival))

    def fitting(self, column: Column, below: float, above: float) -> tuple[pl.Series, pl.Series]:
        """Which readings are, in magnitude, within these factors of the training range."""
        largest = column.largest or 0
        low, high = column.span or (0, largest)
        least = 0 if low <= 0 <= high else min(abs(low), abs(high))
        usual, other = (part.abs().is_between(least / below, largest * above) for part in self)
        return usual, other
