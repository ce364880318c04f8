"""The typical row: made up, but plausible. Every page that starts from a row starts from it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints, Mask
from glassfit.core.disclosure import (
    FEWEST_ROWS,
    POOLED,
    ROUND_STEPS,
    Shareable,
    round_number,
    round_step,
)
from glassfit.model.expressions.evaluator import Evaluator, as_numbers
from glassfit.model.expressions.tree import apply
from glassfit.model.features.missing_codes import CodesByColumn
from glassfit.model.fitted_model import FittedModel
from glassfit.model.profile import Cell, ColumnSummary, LevelSummary, Profile

NEAR = 0.15  # of the rows: those whose numbers are closest to a value count as having it
SELDOM = 0.2  # of the rows that two values would share by chance: with fewer, they clash
MOST_COMPARED = 100  # earlier columns that a value is checked against
SCATTERED = 0.05  # where no level has this share of the rows, none of them is typical


class UsualValues:
    """Makes up a row that stands for some rows of a frame, and tells of none of them.

    Each column gets its commonest level or its round median, or a blank or a code such as -999 if
    that is more usual. A code plays no part in a median.

    Where hardly any row has that beside the value of an earlier column, as with a median latitude
    and longitude out at sea, it gets what is usual for the rows that have the earlier value.
    """

    def __init__(
        self,
        frame: pl.DataFrame,
        shareable: Shareable,
        texts: Sequence[str],
        codes: CodesByColumn | None = None,
    ) -> None:
        """`texts` are the columns that are read word by word, whose rare cells count as blank."""
        self._columns = {
            column.name: _TypicalLevels(column, shareable, None if column.name in texts else POOLED)
            if column.dtype == pl.String
            else _TypicalNumbers(column, (codes or {}).get(column.name, ()))
            for column in frame
        }

    def __call__(self, rows: Ints, names: Sequence[str]) -> tuple[Cell, ...]:
        cells, near = [], np.zeros((min(len(names), MOST_COMPARED), len(rows)), dtype=bool)
        for j, column in enumerate(self._columns[name] for name in names):
            cell, earlier = column.usual(rows), near[:j]
            own = column.near(rows, cell)
            by_chance = earlier.sum(axis=1) * own.mean()
            met = np.where(by_chance >= 1, earlier[:, own].sum(axis=1) / by_chance.clip(1), 1)
            if met.min(initial=1) < SELDOM and earlier[met.argmin()].sum() >= FEWEST_ROWS:
                cell = column.usual(rows[earlier[met.argmin()]])
                own = column.near(rows, cell)
            near[j : j + 1] = own
            cells.append(cell)
        return tuple(cells)


class _TypicalLevels:
    def __init__(self, column: pl.Series, shareable: Shareable, pooled: str | None) -> None:
        rare = column.to_frame("cell").select(pl.len().over("cell") < FEWEST_ROWS).to_series()
        if column.name in shareable:
            rare |= ~column.is_in(list(shareable[column.name]))
        cells = column.set(rare & column.is_not_null(), pooled)
        self._levels: list[Cell] = [*cells.drop_nulls().unique().sort(), None]
        self._codes = (cells.rank("dense") - 1).fill_null(len(self._levels) - 1).to_numpy()

    def usual(self, rows: Ints) -> Cell:
        return self._levels[np.bincount(self._codes[rows]).argmax()]

    def near(self, rows: Ints, cell: Cell) -> Mask:
        return np.asarray(self._codes[rows] == self._levels.index(cell))


class _TypicalNumbers:
    def __init__(self, column: pl.Series, codes: Sequence[float]) -> None:
        self._x: Floats = as_numbers(column)
        self._codes = codes
        known = self._measured(self._x)
        low, high = np.quantile(known, [0.05, 0.95], method="nearest") if len(known) else (0, 0)
        self._step = round_step(low, high, ROUND_STEPS)

    def _measured(self, values: Floats) -> Floats:
        return np.asarray(values[~(np.isnan(values) | np.isin(values, self._codes))])

    def usual(self, rows: Ints) -> Cell:
        known = self._measured(values := self._x[rows])
        apart = [np.isnan(values).sum(), *((values == code).sum() for code in self._codes)]
        if max(apart) > len(known):
            return [None, *self._codes][int(np.argmax(apart))]
        median = float(np.quantile(known, 0.5, method="lower"))
        if np.count_nonzero(self._x == median) >= FEWEST_ROWS:
            return median
        # Beside a long tail, the column's own step would round the median away.
        return round_number(median, min(self._step, round_step(0, abs(median), 1)))

    def near(self, rows: Ints, cell: Cell) -> Mask:
        if cell is None:
            return np.isnan(self._x[rows])
        gaps = np.nan_to_num(np.abs(self._x[rows] - float(cell)), nan=np.inf)
        return np.asarray(gaps <= np.quantile(gaps, NEAR, method="higher"))


def typical_row(model: FittedModel, profile: Profile) -> dict[str, Any]:
    """Return a value for each column that the model reads, typed as a table's cells are.

    A file that has not kept the row gets each column's own median or commonest level.
    """
    kept, row = profile.typical or [s.usual for s in profile.columns], {}
    for summary, cell in zip(profile.columns, kept, strict=True):
        if isinstance(summary, LevelSummary) and cell is not None:
            scattered = cell not in summary.levels or summary.shares[0] < SCATTERED
            cell = _most_neutral(model, summary) if scattered else cell
        row[summary.column] = summary.series([cell]).item()
    return row


def _most_neutral(model: FittedModel, summary: LevelSummary) -> str | None:
    """Return the level, or else the blank, whose own terms are nearest to their mean."""
    pieces = zip(model.terms, model.parts, strict=True)
    own = [part for term, part in pieces if term.columns == (summary.column,)]
    if not own:
        return next(iter(summary.levels), None)
    cells = summary.series([*summary.levels, POOLED, None])
    values = Evaluator(cells.to_frame())(apply("add", *own))
    gaps = np.abs(values - summary.shares @ values / summary.shares.sum()).max(axis=1)
    return [*summary.levels, None][np.delete(gaps, -2).argmin()]


def as_frame(summaries: Sequence[ColumnSummary], rows: Sequence[Sequence[Cell]]) -> pl.DataFrame:
    """Return made-up rows, each with a cell for each of these columns, as a model reads them."""
    columns = zip(summaries, zip(*rows, strict=True), strict=True)
    return pl.DataFrame([summary.series(cells) for summary, cells in columns])
