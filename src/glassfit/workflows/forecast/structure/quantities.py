"""What kind of quantity a series is, and so which forecasts of it are impossible.

A running total is modelled by its increases, and a share that comes near its whole by its log odds.
"""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit, logit

from glassfit.core.arrays import Floats, Ints, Mask
from glassfit.tables.table import Column
from glassfit.workflows.forecast.methods.history import History, MethodForecast

FEWEST_RISES, FEWEST_NAMED_RISES = 20, 4  # without a fall, that make a running total
MARGIN = 0.05  # of the whole, added at each end to keep the log odds of 0% and 100% moderate
_TOTAL = r"total|cumul|running|to date|\b(cum|ytd|mtd)\b|so far|odometer|meter"
_SHARE = r"%|percent|\b(pct|share|rate|uptime)\b|proportion|fraction|occupancy|utili[sz]|coverage"
_AMOUNT = r"price|cost|exchange|heart|hourly|growth|change|illion|\b(usd|eur|gbp|per|index|fx)\b"
_SOLD = r"sales|revenue|profit|income|amount"


@dataclass(frozen=True, eq=False)
class Quantity:
    kind: Literal["amount", "count", "share", "running total"] = "amount"
    floor: float = -np.inf
    ceiling: float = np.inf
    whole_numbers: bool = False
    by_odds: bool = False
    restarts: Mask | None = None  # the steps at which a running total begins again from 0

    @classmethod
    def of(
        cls, y: Floats, column: Column, months: Ints | None, extent: Floats, unit: str
    ) -> "Quantity":
        """`months` number the steps up to the horizon. `extent` is the sorted column."""
        values = y[~np.isnan(y)]
        floor, whole = 0.0 if values.min() >= 0 else -np.inf, not (values % 1).any()
        name = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", column.name).lower()
        if extent[0] >= 0 and (ceiling := _whole_of(extent, name, column.units)):
            return cls("share", floor, ceiling, by_odds=bool(values.max() > ceiling / 2))
        if floor == 0 and (restarts := _restarts(y, name, months, unit)) is not None:
            return cls("running total", floor, whole_numbers=whole, restarts=restarts)
        return cls("count" if whole and floor == 0 else "amount", floor, whole_numbers=whole)

    def flows(self, history: History) -> History:
        """A running total's increases, which are unknown after a gap. Any other series as it is."""
        if self.kind != "running total":
            return history
        y = history.y
        flows = np.where(self._restarting(0, len(y)), y, np.diff(y, prepend=np.nan))
        return history.with_values(flows if not np.isnan(flows).all() else y * 0)

    def summed(self, path: MethodForecast, y: Floats) -> MethodForecast:
        """Undo `flows`. A step's own noise adds in squares, and an error in the level in full."""
        if self.kind != "running total":
            return path
        last = int(np.flatnonzero(~np.isnan(y))[-1])
        lost = len(y) - 1 - last  # steps without a value, which rose as the first forecast does
        mean, sd = (np.r_[np.full(lost, part[0]), part] for part in path[:2])
        restarts = self._restarting(last + 1, last + 1 + len(mean))
        noise = np.minimum(sd, np.median(sd[:7]))
        level = np.sqrt(sd**2 - noise**2 + noise**2 / len(y))
        total = _sums(mean, restarts) + y[last] * (np.cumsum(restarts) == 0)
        spread = np.sqrt(_sums(noise**2, restarts) + _sums(level, restarts) ** 2)
        return MethodForecast(total[lost:], spread[lost:], path.settings)

    def unbounded(self, y: Floats) -> Floats:
        return (
            np.asarray(logit((y / self.ceiling + MARGIN) / (1 + 2 * MARGIN))) if self.by_odds else y
        )

    def bounded(self, path: MethodForecast) -> MethodForecast:
        """Undo `unbounded`, and keep the forecast within the limits."""
        mean, sd, settings = path
        if self.by_odds:
            mean = self._share(mean)
            sd = sd * self._slope(mean)
        return MethodForecast(np.minimum(np.maximum(mean, self.floor), self.ceiling), sd, settings)

    def possible(self, y: Floats, values: Floats) -> Floats:
        """Return the nearest values that could follow the history `y`."""
        values = np.clip(values, self.floor, self.ceiling)
        if self.kind != "running total":
            return values
        last = int(np.flatnonzero(~np.isnan(y))[-1])
        whole = np.r_[y[last], np.zeros(len(y) - 1 - last), values]
        parts = np.split(whole, 1 + np.flatnonzero(self._restarting(last + 1, last + len(whole))))
        return np.concatenate([np.maximum.accumulate(part) for part in parts])[-len(values) :]

    def _restarting(self, start: int, stop: int) -> Mask:
        marks = np.zeros(stop - start, bool)
        if self.restarts is not None:
            own = self.restarts[start:stop]
            marks[: len(own)] = own
        return marks

    def _share(self, odds: Floats) -> Floats:
        return np.asarray(self.ceiling * (expit(odds) * (1 + 2 * MARGIN) - MARGIN).clip(0, 1))

    def _slope(self, y: Floats) -> Floats:
        share = y / self.ceiling
        return self.ceiling * (share + MARGIN) * (1 + MARGIN - share) / (1 + 2 * MARGIN)


def _whole_of(values: Floats, name: str, units: tuple[str, ...]) -> float | None:
    """Return 1 or 100 for a share. Numbers up to 100 are common, so those need a sign of it."""
    most = values[-1]
    if "%" in units:
        return 100.0 if most <= 100 else None
    if units or re.search(_AMOUNT, name) or not most:
        return None
    named = bool(re.search(_SHARE, name))
    if most <= 1 and (named or (most > 0.5 and (values % 1).any() and not re.search(_SOLD, name))):
        return 1.0
    return 100.0 if named and most <= 100 else None


def _restarts(y: Floats, name: str, months: Ints | None, unit: str) -> Mask | None:
    """Return where a running total begins again, as each month or year does; None if it is none."""
    seen = np.flatnonzero(~np.isnan(y))
    changes = np.diff(y[seen])
    # From year to year a price or a population may only ever rise, and is no total.
    unnamed = np.inf if unit in ("quarter", "half-year", "year") else FEWEST_RISES
    fewest = FEWEST_NAMED_RISES if re.search(_TOTAL, name) else unnamed
    if np.count_nonzero(changes > 0) < fewest:
        return None
    if not len(falls := np.flatnonzero(changes < 0)):
        return np.zeros(0, bool)
    if months is None or (y[seen[falls + 1]] > y[seen[falls]] / 2).any():
        return None
    opening = months[seen[falls[0] + 1]]
    for length in (1, 3, 12):
        periods = (months - opening) // length
        if np.array_equal(falls, np.flatnonzero(np.diff(periods[seen]))):
            return np.asarray(np.diff(periods, prepend=periods[0]) > 0)
    return None


def _sums(values: Floats, restarts: Mask) -> Floats:
    return np.concatenate([np.cumsum(part) for part in np.split(values, np.flatnonzero(restarts))])
