"""Each column's job in a model, and how it is read."""

from dataclasses import dataclass
from typing import Annotated

import polars as pl

from glassfit.core.storage import stored
from glassfit.core.storage.marks import REQUIRED, FiniteFloat, SharedDims
from glassfit.model.tasks.task import Task
from glassfit.tables.table import Column, Table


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
        return [*self.features, self.task.column, *self.optional]

    def inputs(self, table: Table) -> pl.DataFrame:
        return pl.DataFrame([table.frame.get_column(column.name) for column in self.features])
