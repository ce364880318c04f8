"""What a model keeps of its training rows: summaries, by which to explain and compare new rows."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints
from glassfit.core.storage import stored
from glassfit.core.storage.marks import (
    INCREASING,
    REQUIRED,
    Before,
    Dims,
    FiniteFloat,
    FiniteFloats,
    Ge,
    Le,
    NonNegativeInt,
)
from glassfit.model.expressions.evaluator import as_numbers
from glassfit.model.expressions.text import normalized, occurrences

Cell = FiniteFloat | str | None  # of a made-up row; a date is in days since 1970


@dataclass(frozen=True, eq=False)
class ColumnSummary(ABC):
    """One column, as the share of rows in each of a few cells. The last cell is a blank."""

    column: str
    shares: Floats
    # `design_effect`: how many rows say as much as one would, were they not in groups or time.
    design_effect: Annotated[FiniteFloat, Ge(1)]

    @abstractmethod
    def shares_in(self, values: pl.Series) -> Floats:
        """The same shares, for other rows."""

    @abstractmethod
    def quantiles(self, at: Floats) -> pl.Series:
        """Values of the column; for evenly spread `at`, in about its training shares."""

    @property
    def usual(self) -> Cell:
        """Its median or commonest level, or a blank if that is more usual."""
        return None

    def series(self, cells: Sequence[Cell]) -> pl.Series:
        """Return these cells as the column of a table."""
        return pl.Series(self.column, cells, dtype=pl.String)

    def _cells_at(self, at: Floats) -> Ints:
        ends = self.shares.cumsum()
        return np.asarray(np.searchsorted(ends[:-1], at * ends[-1], side="right"))


KEPT_SLOTS = 4096  # in a longer table, the rows that fall in these are a random sample


@stored("number-summary")
@dataclass(frozen=True, eq=False)
class NumberSummary(ColumnSummary):
    """Numbers or dates, in cells of about equal shares."""

    edges: Annotated[FiniteFloats, Dims("edges"), INCREASING, Before("shares")]
    centres: Annotated[FiniteFloats, Dims("edges+1"), Before("shares")]  # each cell's mean
    median: float  # NaN if every row was blank
    dated: bool
    shares: Annotated[FiniteFloats, Dims("edges+2"), Ge(0), Le(1)]

    def cells(self, values: pl.Series) -> Ints:
        x = as_numbers(values)
        return np.where(np.isnan(x), len(self.centres), np.searchsorted(self.edges, x))

    def shares_in(self, values: pl.Series) -> Floats:
        return np.bincount(self.cells(values), minlength=len(self.shares)) / len(values)

    def quantiles(self, at: Floats) -> pl.Series:
        return self.typed(np.append(self.centres, np.nan)[self._cells_at(at)])

    def share_of(self, value: float) -> float:
        """Return the share of the rows in a cell that holds only this value, if there is one."""
        return float(self.shares[:-1][self.centres == value].sum())

    def typed(self, x: Floats) -> pl.Series:
        values = pl.Series(self.column, x, nan_to_null=True)
        if not self.dated:
            return values
        return ((values * 86400).round().cast(pl.Int64) * 10**6).cast(pl.Datetime("us"))

    @property
    def usual(self) -> Cell:
        return None if self.shares[-1] > 0.5 or np.isnan(self.median) else float(self.median)

    def series(self, cells: Sequence[Cell]) -> pl.Series:
        return self.typed(np.array(cells, dtype=float))


@stored("level-summary")
@dataclass(frozen=True, eq=False)
class LevelSummary(ColumnSummary):
    """A cell for each level, the commonest first, and then one for all else."""

    levels: Annotated[tuple[str, ...], Dims("levels"), Before("shares")]
    shares: Annotated[FiniteFloats, Dims("levels+2"), Ge(0), Le(1)]

    def cells(self, values: pl.Series) -> Ints:
        places = values.cast(pl.Enum(self.levels), strict=False).to_physical().to_numpy()
        unnamed = len(self.levels) + values.is_null().to_numpy()
        return np.where(np.isnan(places), unnamed, places).astype(np.int64)

    def shares_in(self, values: pl.Series) -> Floats:
        return np.bincount(self.cells(values), minlength=len(self.shares)) / len(values)

    def quantiles(self, at: Floats) -> pl.Series:
        labels = pl.Series(self.column, [*self.levels, "(other)", None], dtype=pl.String)
        return labels[self._cells_at(at)]

    @property
    def usual(self) -> Cell:
        return self.levels[0] if self.levels and self.shares[0] >= self.shares[-1] else None

    def _is_consistent(self) -> bool:
        return len(set(self.levels)) == len(self.levels)


@stored("word-summary")
@dataclass(frozen=True, eq=False)
class WordSummary(ColumnSummary):
    """A cell for each common word or option. A row may be in several."""

    separator: Annotated[str, Before("shares")]
    phrases: Annotated[tuple[str, ...], Dims("phrases"), Before("shares")]
    shares: Annotated[FiniteFloats, Dims("phrases+1"), Ge(0), Le(1)]

    def shares_in(self, values: pl.Series) -> Floats:
        _, which = occurrences(normalized(values, self.separator), self.phrases)
        counts = np.bincount(which, minlength=len(self.phrases))
        return np.append(counts / len(values), values.null_count() / len(values))

    def quantiles(self, at: Floats) -> pl.Series:
        return pl.Series(self.column, [None] * len(at), dtype=pl.String)

    def _is_consistent(self) -> bool:
        return len(set(self.phrases) - {""}) == len(self.phrases) > 0


@stored("waterfall")
@dataclass(frozen=True, eq=False)
class Waterfall:
    """How a made-up row gets from the base to its own, on the link's scale."""

    explained: NonNegativeInt | None  # the class
    base: float
    # `labels`: the largest contributions, and then any others as one.
    labels: Annotated[tuple[str, ...], Dims("steps")]
    steps: Annotated[Floats, Dims("steps")]
    reason: str  # the largest, in words
    # `actual`: the target or its class, in an older file that shows a real row.
    actual: Annotated[float | None, REQUIRED] = None


@stored("group-summary")
@dataclass(frozen=True, eq=False)
class GroupSummary:
    """What the training rows show of a column, or of columns that act together."""

    columns: Annotated[tuple[str, ...], Dims("columns")]
    # `importance`: the standard deviation of their terms' sum, with the few furthest rows held in.
    importance: float
    # `points`: values and codes of a number that many rows have; for several columns, the usual
    # cells of the rows that they move furthest down, and furthest up.
    points: tuple[Annotated[tuple[Cell, ...], Dims("columns")], ...] = ()


@stored("prediction-bands")
@dataclass(frozen=True, eq=False)
class PredictionBands:
    """How the training rows' predictions were spread, which later ones are compared with."""

    edges: Annotated[FiniteFloats, Dims("edges"), INCREASING]
    rows: Annotated[Ints, Dims("edges+1"), Ge(1)]


@stored("profile")
@dataclass(frozen=True, eq=False)
class Profile:
    # `rows`: that the summaries count; 0 if they are guesses, which nothing is compared with.
    rows: NonNegativeInt
    columns: tuple[NumberSummary | LevelSummary | WordSummary, ...]  # those that the model reads
    # `means`: of each of a `Decomposition`'s parts, for each output.
    means: Annotated[Floats, Dims("*", "outputs")]
    mean_prediction: Annotated[Floats, Dims("*")]  # for each class, or one
    waterfalls: Annotated[tuple[Waterfall, ...], REQUIRED] = ()
    # These recognise the training rows, as checks/training_rows.py says.
    checksum: Annotated[str, REQUIRED] = ""
    slots: NonNegativeInt = 0
    tallies: Annotated[Ints | None, Dims("*")] = None
    sketch: Annotated[tuple[NonNegativeInt, ...], REQUIRED] = ()
    typical: tuple[Cell, ...] = ()  # the typical row: a cell for each of `columns`
    groups: tuple[GroupSummary, ...] = ()  # of a readable model
    predictions: PredictionBands | None = None

    def _is_consistent(self) -> bool:
        named = {summary.column: summary for summary in self.columns}
        rows = [(group.columns, point) for group in self.groups for point in group.points]
        rows += [(tuple(named), self.typical)] if self.typical else []
        tallied = self.tallies is None or len(self.tallies) == min(self.slots, KEPT_SLOTS)
        return tallied and all(
            len(names) == len(cells)
            and all(
                name in named
                and (
                    cell is None or isinstance(cell, str) != isinstance(named[name], NumberSummary)
                )
                for name, cell in zip(names, cells, strict=True)
            )
            for names, cells in rows
        )
