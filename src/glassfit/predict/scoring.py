"""`predict` for a few rows at a time, where the cost of getting ready would be most of the cost."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import Any

import polars as pl

from glassfit.model.profile import WordSummary
from glassfit.model.table_model import TableModel
from glassfit.predict.cautions import cautions_for
from glassfit.predict.prediction import Predictions
from glassfit.tables.records import RecordReader, read_records
from glassfit.tables.table import Column, Table


class Scorer:
    """It keeps nothing of the rows that it has seen, so threads may share it."""

    def __init__(self, fitted: TableModel) -> None:
        self.fitted = fitted
        self._readers = [RecordReader(column) for column in fitted.schema.features]
        cautions = cautions_for(fitted)
        self._unusual = pl.any_horizontal(False, *(caution.where for caution in cautions)).any()

    def __call__(
        self, rows: Sequence[Any], interval: float | None = None, reasons: int | None = None
    ) -> list[dict[str, Any]]:
        """The columns that `predict` adds, for each row."""
        self.fitted.task.check_request(interval, None)
        if not rows:
            return []
        table = read_records(rows, self._readers)
        if reasons or table.cautions or table.frame.select(self._unusual).item():
            ((_, added),) = Predictions(self.fitted, interval, reasons=reasons).of([table])
            return added.with_columns(pl.last().fill_null("")).to_dicts()
        return [row | {"caution": ""} for row in self._plainly(table, interval).to_dicts()]

    def _plainly(self, table: Table, interval: float | None) -> pl.DataFrame:
        predicted, *bounds = self.fitted.predict(table.frame, interval)
        added = self.fitted.task.added_columns(predicted)
        return added.hstack([*map(pl.Series, ("lower", "upper"), bounds)])

    @cached_property
    def typical(self) -> dict[str, Any]:
        """Medians and commonest levels. A number that no term reads is at its least."""
        summaries = self.fitted.profile.columns if self.fitted.profile else ()
        known = {s.column: s.typical for s in summaries if not isinstance(s, WordSummary)}
        return {
            column.name: _written(column, known.get(column.name, _first(column)))
            for column in self.fitted.schema.features
        }


def _first(column: Column) -> object:
    return next(iter(column.levels or column.span or ()), None)


def _written(column: Column, value: Any) -> Any:
    """So that it is read back as itself."""
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    if value is not None and column.meaning == "duration":
        minutes, seconds = divmod(round(abs(value) * 3600), 60)
        return f"{'-' if value < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return f"{value:.12g}%" if value is not None and column.units == ("%",) else value
