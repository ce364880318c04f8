"""What a method is given, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Floats, Ints, Mask
from glassfit.workflows.forecast.times.almanac import Almanac
from glassfit.workflows.forecast.times.calendars import Season

LEAST_YEARS = 1.5  # from which a smooth yearly season can be told from the trend


@dataclass(frozen=True, eq=False)
class History:
    """The values up to an origin, and what is known in advance, which runs on to the horizon."""

    y: Floats  # NaN in a gap
    horizon: int
    seasons: tuple[Season, ...]  # shortest first, each a whole number of the one before
    years: Floats | None  # each step's date in years, where steps are shorter than months
    drivers: Floats  # steps × columns
    first: int = 0  # the calendar's number for y[0]
    almanac: Almanac | None = None
    switches: Mapping[str, Mask] = field(default_factory=dict)  # where a driver has some one value

    def window(self, start: int, origin: int, horizon: int) -> "History":
        """The values from `start` up to `origin`. Later ones are not in it, so none can leak."""
        known = slice(start, origin + horizon)
        return History(
            self.y[start:origin],
            horizon,
            tuple(Season(s.name, s.period, s.phase[known]) for s in self.seasons),
            None if self.years is None else self.years[known],
            self.drivers[known],
            self.first + start,
            self.almanac,
            {name: on[known] for name, on in self.switches.items()},
        )

    def with_values(self, y: Floats) -> "History":
        return replace(self, y=y)

    @cached_property
    def seen(self) -> Ints:
        """The steps that have a value."""
        return np.flatnonzero(~np.isnan(self.y))

    @cached_property
    def steps_ahead(self) -> Ints:
        """How far each forecast lies past the last value."""
        return np.arange(len(self.y), len(self.y) + self.horizon) - int(self.seen[-1])

    @cached_property
    def slots(self) -> Ints:
        """Each step's slot in the almanac, up to the horizon."""
        steps = self.first + np.arange(len(self.y) + self.horizon)
        return self.almanac.slots(steps) if self.almanac else steps

    @property
    def daily(self) -> bool:
        """Whether the slots are days."""
        return self.almanac is not None and self.almanac.daily

    @property
    def zeros(self) -> float:
        """The share of the values that are zero."""
        return np.count_nonzero(self.y == 0) / len(self.seen)

    @property
    def is_intermittent(self) -> bool:
        """Mostly 0, so that the values which stand out are all that there is to learn from."""
        return self.zeros > 0.5

    @property
    def steps_in_year(self) -> float | None:
        if self.years is not None:
            return float((len(self.years) - 1) / (self.years[-1] - self.years[0]))
        return next((s.period for s in self.seasons if s.name == "year"), None)

    def seasons_seen(self, cycles: float) -> tuple[Season, ...]:
        """Steps of closing have no value, so a cycle counts though many of its steps lack one."""
        span = min(int(self.seen[-1] - self.seen[0]) + 1, 3 * len(self.seen))
        return tuple(s for s in self.seasons if span >= cycles * s.period)

    @property
    def shows_years(self) -> bool:
        if self.years is None or len(self.seen) < len(self.y) / 3:
            return False
        return bool(self.years[self.seen[-1]] - self.years[self.seen[0]] >= LEAST_YEARS)


class MethodForecast(NamedTuple):
    """A method's forecast, the standard deviation that its own theory gives, and its settings."""

    mean: Floats
    sd: Floats
    settings: str = ""
