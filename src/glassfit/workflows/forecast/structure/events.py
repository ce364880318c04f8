"""Which of the almanac's events show in a series.

An event's evidence is the sum of its slots' surprises over the root of their number. Each surprise
is capped first, so one wild value is not enough: what counts is that it comes again.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Floats, Ints, Mask
from glassfit.numerics.jit import kernel
from glassfit.workflows.forecast.times.almanac import DATE, HOLIDAY, NEAR_EVENT, Almanac, Events

CAP = 3.5  # in standard deviations
MARGIN = 0.65  # over the largest of so many rivals' chance scores
FURTHEST = 6  # slots from an event, to which its effect may reach
MOST_AT_ONCE = 40


class Event(NamedTuple):
    number: int  # in the almanac
    shift: int  # in slots
    needed: float  # the evidence that it took
    gain: float  # the squares that it explains, less the cost of naming it


class Candidates(NamedTuple):
    events: Ints
    shifts: Ints
    rivals: Ints

    @staticmethod
    @lru_cache(maxsize=32)
    def of(almanac: Almanac) -> "Candidates":
        """Every event, and the slots on each side of a holiday."""
        rivals = almanac.events.rivals
        holidays = np.flatnonzero(rivals == HOLIDAY)
        return Candidates(
            np.r_[np.arange(len(rivals)), holidays, holidays],
            np.repeat([0, -1, 1], [len(rivals), len(holidays), len(holidays)]),
            np.r_[rivals, np.full(2 * len(holidays), NEAR_EVENT)],
        )

    @property
    def holidays(self) -> Mask:
        return np.asarray(self.rivals == HOLIDAY)

    def beside(self, event: Event) -> "Candidates":
        """Add the next slot outwards, as the days after a payday may share in it."""
        outwards = [event.shift + int(np.sign(event.shift))] if event.shift else [-1, 1]
        shifts = [shift for shift in outwards if abs(shift) <= FURTHEST]
        added = [event.number] * len(shifts), shifts, [2 * NEAR_EVENT] * len(shifts)
        return Candidates(
            *(np.append(a, np.array(b, np.int64)) for a, b in zip(self, added, strict=True))
        )


def evidence_needed(rivals: Ints) -> Floats:
    return np.asarray(np.sqrt(2 * np.log(rivals)) + MARGIN)


def places(almanac: Almanac, event: Event, first: int, count: int) -> Ints:
    """Return where an event falls among `count` slots from the slot `first`."""
    at = almanac.events.slots_of(event.number) + (event.shift - first)
    return at[(at >= 0) & (at < count)]


class EventSearch:
    """Finds events one after another, in the surprises that the earlier ones leave."""

    def __init__(self, almanac: Almanac, first: int, *, sparse: bool) -> None:
        self.almanac, self.first = almanac, first
        self.candidates = Candidates.of(almanac)
        self.tried: set[tuple[int, int]] = set()
        self.jumps: set[tuple[int, int]] = set()
        # Among zeros any two sales are a surprise, so an event must recur often.
        self.fewest, self.extra = (6, 3.0) if sparse else (1, 0.0)

    def found_in(self, surprises: Floats, least_gain: float) -> list[Event]:
        """Return the new events that gain so much, and take their effects out of `surprises`."""
        found: list[Event] = []
        while len(found) < MOST_AT_ONCE and (event := self._best(surprises, self.candidates)):
            if event.gain < least_gain:
                break
            at = places(self.almanac, event, self.first, len(surprises))
            surprises[at] -= np.nanmean(surprises[at])
            self.tried.add((event.number, event.shift))
            self.candidates = self.candidates.beside(event)
            found.append(event)
        return found

    def yearly_jump(self, jumps: Floats) -> Event | None:
        """Return a date on which the level moves every year, as it falls after Christmas."""
        dates = np.flatnonzero(self.almanac.events.rivals == DATE)
        return self._best(jumps, Candidates(dates, 0 * dates, np.full(len(dates), DATE)), jump=True)

    def _best(self, surprises: Floats, among: Candidates, *, jump: bool = False) -> Event | None:
        events, needed = self.almanac.events, evidence_needed(among.rivals) + self.extra
        scores, counts, fits = _scores(surprises, self.first, *events[2:], *among[:2])
        passing = np.flatnonzero(
            (scores > needed) & (counts >= np.maximum(self.fewest, 1 + (among.shifts != 0)))
        )
        gains = fits**2 - needed**2
        for at in passing[np.argsort(-gains[passing], kind="stable")]:
            event = Event(int(among.events[at]), int(among.shifts[at]), needed[at], gains[at])
            if (event.number, event.shift) not in (self.jumps if jump else self.tried):
                return event
        return None


def trailing_zeros(
    zero: Floats, first: int, events: Events, among: Candidates
) -> tuple[Ints, Ints]:
    """Return how many of each candidate's latest slots are zero, and how many it has."""
    return _trailing(zero, first, events.starts, events.slots, among.events, among.shifts)


@kernel()
def _scores(
    surprises: Floats, first: int, starts: Ints, slots: Ints, events: Ints, shifts: Ints
) -> tuple[Floats, Ints, Floats]:
    """Return each candidate's capped score, its number of slots, and its score without a cap."""
    scores, fits = np.zeros(len(events)), np.zeros(len(events))
    counts = np.zeros(len(events), np.int64)
    for c in range(len(events)):
        capped = whole = 0.0
        for i in range(starts[events[c]], starts[events[c] + 1]):
            t = slots[i] + shifts[c] - first
            if 0 <= t < len(surprises) and not np.isnan(surprises[t]):
                capped += min(max(surprises[t], -CAP), CAP)
                whole += surprises[t]
                counts[c] += 1
        if counts[c]:
            scores[c], fits[c] = abs(capped) / np.sqrt(counts[c]), whole / np.sqrt(counts[c])
    return scores, counts, fits


@kernel()
def _trailing(
    zero: Floats, first: int, starts: Ints, slots: Ints, events: Ints, shifts: Ints
) -> tuple[Ints, Ints]:
    runs, counts = np.zeros(len(events), np.int64), np.zeros(len(events), np.int64)
    for c in range(len(events)):
        for i in range(starts[events[c]], starts[events[c] + 1]):
            t = slots[i] + shifts[c] - first
            if 0 <= t < len(zero) and not np.isnan(zero[t]):
                runs[c] = runs[c] + 1 if zero[t] else 0
                counts[c] += 1
    return runs, counts
