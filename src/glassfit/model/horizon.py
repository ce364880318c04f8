"""How far past its last training row a model was tested."""

from dataclasses import dataclass

import polars as pl

from glassfit.core.storage import stored
from glassfit.core.storage.marks import FiniteFloat, NonNegativeFloat
from glassfit.model.features.dates import from_epoch_days
from glassfit.tables.table import Column


@stored("horizon")
@dataclass(frozen=True)
class Horizon:
    """In the time column's own unit, or in days."""

    column: str
    last: FiniteFloat
    ahead: NonNegativeFloat

    def suits(self, time: Column | None) -> bool:
        if time is None or time.name != self.column:
            return False
        return time.kind == "number" or (self.last > -1e6 and self.last + self.ahead < 3e6)

    def discounted(self, frame: pl.DataFrame) -> pl.DataFrame:
        """With later times moved back by the horizon, but not past `last`. What is then still
        outside the training range is untested.
        """
        if (time := frame.get_column(self.column, default=None)) is None:
            return frame
        if time.dtype.is_temporal():
            last = from_epoch_days(self.last)
            moved = (time - (from_epoch_days(self.last + self.ahead) - last)).clip(last)
            return frame.with_columns(moved.zip_with(time > last, time).cast(time.dtype))
        return frame.with_columns(
            (time - self.ahead).clip(self.last).zip_with(time > self.last, time)
        )
