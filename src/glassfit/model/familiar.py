"""What the training rows covered, beyond each column's range and levels."""

from dataclasses import dataclass
from math import comb
from typing import Literal, Self

import numpy as np
import polars as pl

from glassfit.core.storage import stored
from glassfit.core.storage.marks import FiniteFloat, NonNegativeInt
from glassfit.model.features.dates import WEEKDAYS
from glassfit.model.features.variable import FEW_MISSING, Caution

USUALLY_BLANK = 0.1  # of the training rows: a blank as common as this is nothing to remark on
CHANCE = 0.001  # that some days, hours or months are absent only because the rows are few
WIDE_GAP = 1 / 3  # of a column's range
EITHER_SIDE = 0.05  # of the rows, or the far side of a gap is only a tail
FEWEST_VALUES = 20  # with fewer, as in doses or ratings, it is usual to ask about one between

Part = Literal["weekday", "month", "hour"]
# For each: the places in its cycle, the days that rows must span to go round it, and the
# period whose rows count as one observation.
_CYCLES: dict[Part, tuple[int, int, str]] = {
    "weekday": (7, 14, "1d"),
    "month": (12, 365, "1d"),
    "hour": (24, 2, "1h"),
}


@stored("partial-cycle")
@dataclass(frozen=True)
class PartialCycle:
    """The only weekdays, months or hours that a date column had, numbered as in ISO 8601."""

    column: str
    part: Part
    seen: tuple[NonNegativeInt, ...]

    @classmethod
    def learn(cls, dates: pl.Series, part: Part) -> Self | None:
        places, days, step = _CYCLES[part]
        periods = dates.drop_nulls().dt.truncate(step).unique().sort()
        if periods.is_empty() or (periods[-1] - periods[0]).days < days:
            return None
        seen = getattr(periods.dt, part)().unique().sort().to_list()
        by_chance = comb(places, len(seen)) * (len(seen) / places) ** len(periods)
        timeless = part == "hour" and len(seen) == 1  # the column holds days, not times
        return None if by_chance > CHANCE or timeless else cls(dates.name, part, tuple(seen))

    def caution(self) -> Caution:
        date = pl.col(self.column).dt
        place = getattr(date, self.part)()
        when = {
            "weekday": "on a " + place.replace_strict(range(1, 8), WEEKDAYS, default=None),
            "month": "in " + date.strftime("%B"),
            "hour": "in the hour from " + date.strftime("%H:00"),
        }[self.part]
        text = pl.lit(f"{self.column} is ") + when + pl.lit(", which training did not have")
        return Caution("unseen_time", self.column, ~place.is_in(list(self.seen)), text)


@stored("empty-range")
@dataclass(frozen=True)
class EmptyRange:
    """No training row had a number between `low` and `high`, though many lay on either side."""

    column: str
    low: FiniteFloat
    high: FiniteFloat

    @classmethod
    def learn(cls, numbers: pl.Series) -> Self | None:
        values = np.sort(numbers.drop_nulls().to_numpy())
        if len(values) < FEW_MISSING / EITHER_SIDE:
            return None
        steps, margin = np.diff(values / 2), int(EITHER_SIDE * len(values))  # halves can't overflow
        at = margin + int(steps[margin:-margin].argmax())
        if steps[at] <= WIDE_GAP * steps.sum() or np.count_nonzero(steps) < FEWEST_VALUES:
            return None
        # A row just past the last one on its side is as familiar as that one.
        room = steps[at] / 5
        return cls(numbers.name, float(values[at] + room), float(values[at + 1] - room))

    def caution(self) -> Caution:
        inside = pl.col(self.column).is_between(self.low, self.high)
        text = f"{self.column} lies in a wide gap between the training values"
        return Caution("in_a_gap", self.column, inside, pl.lit(text))


@stored("familiar")
@dataclass(frozen=True)
class Familiar:
    often_blank: tuple[str, ...]
    holes: tuple[PartialCycle | EmptyRange, ...]

    @classmethod
    def learn(cls, frame: pl.DataFrame, measured: pl.DataFrame) -> Self:
        """`measured` has the columns that the model reads, with a blank for each code."""
        usual = max(FEW_MISSING, USUALLY_BLANK * frame.height)
        holes: list[PartialCycle | EmptyRange | None] = []
        for column in measured:
            if column.dtype.is_temporal():
                holes += [PartialCycle.learn(column, part) for part in _CYCLES]
            elif column.dtype.is_numeric():
                holes.append(EmptyRange.learn(column))
        often_blank = tuple(column.name for column in frame if column.null_count() >= usual)
        return cls(often_blank, tuple(filter(None, holes)))

    def adjusted(self, cautions: list[Caution]) -> list[Caution]:
        """Return a model's cautions without those for usual blanks, and with those for holes."""
        usual = {("imputed", name) for name in self.often_blank}
        kept = [caution for caution in cautions if (caution.code, caution.column) not in usual]
        return [*kept, *(hole.caution() for hole in self.holes)]
