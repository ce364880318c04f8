"""Each column's job in a model, and how it is read."""

from dataclasses import dataclass
from typing import Annotated, Any

import polars as pl

from glassfit.core.storage import stored
from glassfit.core.storage.marks import REQUIRED, FiniteFloat, SharedDims
from glassfit.model.tasks.task import Task
from glassfit.tables.table import Column, Table

_TYPES: dict[str, pl.DataType] = {"number": pl.Float64(), "date": pl.Datetime("us")}


def cells_of(column: Column, values: list[Any]) -> pl.Series:
    """Return these values with the type that a table gives such a column."""
    return pl.Series(column.name, values, _TYPES.get(column.kind, pl.String))


@stored("schema")
@dataclass(frozen=True)
class Schema:
    task: Annotated[Task, SharedDims("classes")]
    features: tuple[Column, ...]
    weight: Column | None
    group: Column | None
    time: Column | None
    count: Annotated[Column | None, REQUIRED] = None  # how many cases a row stands for
    # `exposure`: a feature, which the target is in proportion to.
    exposure: Annotated[Column | None, REQUIRED] = None
    # By feature, the values that are no measurements, such as -999.
    codes: dict[str, tuple[FiniteFloat, ...]] | None = None

    @property
    def optional(self) -> list[Column]:
        """Columns that a table to be scored may have, but need not."""
        jobs = (self.weight, self.group, self.time, self.count)
        return list(dict.fromkeys(c for c in jobs if c is not None and c not in self.features))

    @property
    def labelled_columns(self) -> list[Column]:
        return [*self.features, self.task.column, *self.task.companions, *self.optional]

    def inputs(self, table: Table) -> pl.DataFrame:
        """Return the features. One that the table was allowed to lack is blank."""
        frame = table.frame
        return pl.DataFrame(
            [
                frame[c.name] if c.name in table.columns else cells_of(c, []).clear(frame.height)
                for c in self.features
            ]
        )
