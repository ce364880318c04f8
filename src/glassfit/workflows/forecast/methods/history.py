"""What a method is given, and what it gives back."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Floats, Ints

LEAST_YEARS = 1.5  # from which a smooth yearly season can be told from the trend


class Season(NamedTuple):
    """A cycle of the calendar. A step's `phase` comes from its date, so gaps don't shift it."""

    name: str  # of one cycle: "day", "week" or "year"
    period: int
    phase: Ints


@dataclass(frozen=True, eq=False)
class History:
    """The values up to an origin, and what is known in advance, which runs on to the horizon."""

    y: Floats  # NaN in a gap
    horizon: int
    seasons: tuple[Season, ...]  # shortest first, each a whole number of the one before
    years: Floats | None  # each step's date in years, where steps are shorter than months
    drivers: Floats  # steps × columns

    def window(self, start: int, origin: int, horizon: int) -> "History":
        """The values from `start` up to `origin`. Later ones are not in it, so none can leak."""
        known = slice(start, origin + horizon)
        seasons = tuple(Season(s.name, s.period, s.phase[known]) for s in self.seasons)
        years = None if self.years is None else self.years[known]
        return History(self.y[start:origin], horizon, seasons, years, self.drivers[known])

    @cached_property
    def seen(self) -> Ints:
        """The steps that have a value."""
        return np.flatnonzero(~np.isnan(self.y))

    @cached_property
    def steps_ahead(self) -> Ints:
        """How far each forecast lies past the last value."""
        return np.arange(len(self.y), len(self.y) + self.horizon) - int(self.seen[-1])

    @property
    def zeros(self) -> float:
        """The share of the values that are zero."""
        return np.count_nonzero(self.y == 0) / len(self.seen)

    @property
    def is_intermittent(self) -> bool:
        """Mostly 0, so that the values which stand out are all that there is to learn from."""
        return self.zeros > 0.5

    def seasons_seen(self, cycles: float) -> tuple[Season, ...]:
        return tuple(s for s in self.seasons if len(self.seen) >= cycles * s.period)

    @property
    def shows_years(self) -> bool:
        if self.years is None or len(self.seen) < len(self.y) / 2:
            return False
        return bool(self.years[len(self.y) - 1] - self.years[0] >= LEAST_YEARS)


class MethodForecast(NamedTuple):
    """A method's forecast, the standard deviation that its own theory gives, and its settings."""

    mean: Floats
    sd: Floats
    settings: str = ""
