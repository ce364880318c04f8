"""What a table's series share: their seasons, their calendar and their days of closing.

The long series are averaged into one, in logs, whose noise is so much less that its calendar shows
more plainly. Each series then takes those patterns at a strength of its own. The average is
surveyed anew at several cut-offs, so that a backtest borrows nothing from after its origin.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Floats, Mask
from glassfit.workflows.forecast.methods.history import History
from glassfit.workflows.forecast.methods.seasons import decomposed
from glassfit.workflows.forecast.structure.closures import closures_of
from glassfit.workflows.forecast.structure.survey import FEW_ZEROS, Loan, surveyed

MOST_LENDERS, CUT_OFFS = 100, 24
FEWEST_FOR_LONG = 3  # lenders, from which a long series gains by them too
AGREEMENT = 0.75  # the most that a pattern's strength may differ between series, to be shared
LEAST_SPREAD, LONE_SPREAD = 0.1, 0.4  # of that strength: at best, and with one lender
OWN_CYCLES = {"year": 3, "week": 12, "day": 12}  # after which a series needs no season but its own
CLOSED = 0.8  # the share of the series that are 0, when all count as closed


class Patterns(NamedTuple):
    loans: list[Loan]
    closed: Mask
    lenders: int
    noise: float = 0.0  # a typical lender's change in one step, in the log and less the patterns


@dataclass(frozen=True, eq=False)
class Pool:
    first: int  # the calendar's number for the first step of each pattern
    cut_offs: list[int]
    patterns: list[Patterns]

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, frame: History, lenders: Sequence[History]) -> "Pool":
        """`frame` spans all the series and their horizon. Its own values are not read."""
        n = len(frame.y)
        values = np.full((len(lenders), n), np.nan)
        for row, one in zip(values, lenders, strict=True):
            start = max(frame.first - one.first, 0)
            row[one.first + start - frame.first :][: len(one.y[start:])] = one.y[start:]
        apart = max(n // (2 * CUT_OFFS), 1)
        cuts = list(range(n, n // 2, -apart))[::-1]
        windows = (frame.window(0, cut, n + frame.horizon - cut) for cut in cuts)
        patterns = [_patterns(window, values[:, : len(window.y)]) for window in windows]
        return cls(frame.first, [frame.first + cut for cut in cuts], patterns)

    def offer(self, history: History) -> tuple[list[Loan], Mask | None]:
        """Return what a series may borrow, of all that was known at the end of its history."""
        if (known := self._known_to(history)) is None:
            return [], None
        loans, closed, lenders, _ = known
        own = slice(start := history.first - self.first, start + len(history.y) + history.horizon)
        span = history.seen[-1] - history.seen[0] + 1
        new = span < 2 * (history.steps_in_year or 0)
        helped = new or (lenders >= FEWEST_FOR_LONG and history.zeros <= FEW_ZEROS)
        seasons = [s for s in history.seasons if s.name != "year" or history.years is None]
        unsure = any(span < OWN_CYCLES[s.name] * s.period for s in seasons)
        wanted = {"season": unsure, "year": helped, "events": helped}
        lent = [loan._replace(effect=loan.effect[own]) for loan in loans if wanted[loan.part]]
        return lent, closed[own] if new else None

    def noise_for(self, history: History) -> float:
        """Return the lenders' noise if they have run twice as long as this series, and else 0."""
        known = self._known_to(history)
        return known.noise if known and history.first - self.first >= len(history.y) else 0.0

    def _known_to(self, history: History) -> Patterns | None:
        known = bisect_right(self.cut_offs, history.first + len(history.y)) - 1
        if known < 0 or history.first < self.first or history.y[history.seen].min() < 0:
            return None
        return self.patterns[known]


def lenders_among(histories: Sequence[History]) -> list[History]:
    """The longest series that are mostly above 0, and of those the largest, as the least noisy."""
    lengths = [np.count_nonzero(one.y > 0) if np.nanmin(one.y) >= 0 else 0 for one in histories]
    long = [
        one
        for one, length in zip(histories, lengths, strict=True)
        if length > max(lengths) / 2 and not one.is_intermittent and one.seasons_seen(1.5)
    ]
    return sorted(long, key=lambda one: -np.nanmean(one.y))[:MOST_LENDERS]


def _patterns(frame: History, values: Floats) -> Patterns:
    values = values[(values > 0).any(axis=1)]
    nothing = Patterns([], np.zeros(len(frame.y) + frame.horizon, bool), 0)
    if not len(values):
        return nothing
    logs = np.log(np.where(values > 0, values, np.nan))
    mean = _average(logs)
    shut = (values == 0).sum(axis=0) > CLOSED * (~np.isnan(values)).sum(axis=0)
    history = frame.with_values(np.where(shut, 0, np.exp(mean)))
    closures = closures_of(history)
    y = np.where(shut | closures.closed[: len(mean)], np.nan, history.y)
    if closures.end is not None or np.isnan(y).all():
        return nothing
    survey = surveyed(frame.with_values(y), logged=True)
    plain = np.log(survey.removed(y))
    season = decomposed(plain, frame.with_values(plain)).total
    parts = [
        Loan("season", season, 0, {}),
        Loan("year", survey.yearly, 0, {}),
        Loan("events", survey.calendar, 0, survey.events),
    ]
    parts = [part for part in parts if part.effect.any()]
    spreads = _spreads(logs - np.where(np.isnan(plain), np.nan, mean), [p.effect for p in parts])
    doubts = np.sqrt(spreads**2 + LEAST_SPREAD**2 + LONE_SPREAD**2 / len(values))
    loans = [
        part._replace(spread=float(doubt))
        for part, spread, doubt in zip(parts, spreads, doubts, strict=True)
        if spread < AGREEMENT
    ]
    for start, stop in closures.pauses:  # which are over, and were not every series' own
        closures.closed[start:stop] = False
    shared = sum(loan.effect[: len(mean)] for loan in loans)
    return Patterns(loans, closures.closed, len(values), _noise(logs - shared))


def _noise(logs: Floats) -> float:
    changes = [np.diff(row[~np.isnan(row)]) for row in logs]
    sizes = [np.sqrt(np.mean(own**2)) for own in changes if len(own)]
    return float(np.median(sizes)) if sizes else 0.0


def _average(logs: Floats) -> Floats:
    """Fit a size for each series and a value for each step, as series come and go."""
    known = ~np.isnan(logs)
    filled, mean = np.where(known, logs, 0), np.zeros(logs.shape[1])
    for _ in range(3):
        sizes = ((filled - mean) * known).sum(axis=1) / known.sum(axis=1)
        own = (filled - sizes[:, None]) * known
        mean = own.sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    return np.where(known.any(axis=0), mean, np.nan)


def _spreads(departures: Floats, effects: list[Floats]) -> Floats:
    """Return how much each effect's strength differs, from the series' departures from the mean."""
    n, known = departures.shape[1], ~np.isnan(departures)
    X = np.column_stack([np.ones(n), np.arange(n) / n, *(effect[:n] for effect in effects)])
    width = X.shape[1]
    grams = (known @ (X[:, :, None] * X[:, None, :]).reshape(n, -1)).reshape(-1, width, width)
    sums = np.where(known, departures, 0) @ X
    strengths = np.linalg.solve(grams + 1e-6 * np.eye(width), sums[:, :, None])[:, 2:, 0]
    return np.asarray(np.median(np.abs(strengths), axis=0) / 0.675)
