"""`predict` for a few rows at a time, where the cost of getting ready would be most of the cost."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any

import polars as pl

from glassfit.core.parameters import Numbers
from glassfit.model.features.numbers import Amount
from glassfit.model.table_model import TableModel
from glassfit.predict.cautions import cautions_for
from glassfit.predict.prediction import Predictions
from glassfit.predict.typical import typical_row
from glassfit.tables.records import RecordReader, read_records
from glassfit.tables.table import Column, Table, match

MOST_SHAPES = 16  # sets of columns that requests come with, for which the check is kept ready


class Scorer:
    """It keeps nothing of the rows that it has seen, so threads may share it."""

    def __init__(self, fitted: TableModel) -> None:
        self.fitted = fitted
        self._readers = [RecordReader(column) for column in fitted.schema.features]
        self._unneeded = frozenset(fitted.unneeded)
        self._cautions = cautions_for(fitted)
        self._unusual = lru_cache(MOST_SHAPES)(self._unusual_among)

    def _unusual_among(self, names: frozenset[str]) -> pl.Expr:
        found = (one.where for one in self._cautions if names >= {one.column, *one.others})
        return pl.any_horizontal(False, *found).any()

    def __call__(
        self,
        rows: Sequence[Any],
        interval: float | None = None,
        reasons: int | None = None,
        at: Numbers | None = None,
    ) -> list[dict[str, Any]]:
        """The columns that `predict` adds, for each row."""
        self.fitted.task.check_request(interval, None)
        self.fitted.check_interval(interval)
        if not rows:
            return []
        table = self._read(rows)
        unusual = self._unusual(frozenset(table.columns))
        if reasons or at is not None or table.cautions or table.frame.select(unusual).item():
            run = Predictions(self.fitted, interval, reasons=reasons, at=at, no_caution="")
            ((_, added),) = run.of([table])
            return added.to_dicts()
        return [row | {"caution": ""} for row in self._plainly(table, interval).to_dicts()]

    def _read(self, rows: Sequence[Any]) -> Table:
        """Any row may leave out a column that the model has no need of."""
        if not (self._unneeded and all(isinstance(row, dict) for row in rows)):
            return read_records(rows, self._readers)
        keys = {key for row in rows for key in row}
        given = {name for name in self._unneeded if match(name, keys)}
        rows = [row | {name: None for name in given if not match(name, row)} for row in rows]
        absent = self._unneeded - given
        return read_records(rows, [one for one in self._readers if one.column.name not in absent])

    def _plainly(self, table: Table, interval: float | None) -> pl.DataFrame:
        frame = self.fitted.schema.inputs(table) if self._unneeded else table.frame
        predicted, *bounds = self.fitted.predict(frame, interval)
        added = self.fitted.task.added_columns(predicted)
        return added.hstack([*map(pl.Series, ("lower", "upper"), bounds)])

    @cached_property
    def typical(self) -> dict[str, Any]:
        """The typical row, with a cell for each column that moves a prediction or its interval."""
        fitted = self.fitted
        known: dict[str, Any] = {c.name: next(iter(c.levels), None) for c in fitted.schema.features}
        known |= {v.column: v.fill for v in fitted.model.variables if isinstance(v, Amount)}
        known |= typical_row(fitted.model, fitted.profile) if fitted.profile else {}
        idle = self._unneeded - fitted.shaping_intervals
        columns = (column for column in fitted.schema.features if column.name not in idle)
        return {column.name: _written(column, known[column.name]) for column in columns}


def _written(column: Column, value: Any) -> Any:
    """So that it is read back as itself."""
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    if value is not None and column.meaning == "duration":
        minutes, seconds = divmod(round(abs(value) * 3600), 60)
        return f"{'-' if value < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return f"{value:.12g}%" if value is not None and column.units == ("%",) else value
