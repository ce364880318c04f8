"""Why a series is 0: it had not begun, it has ended, or it was closed.

Zeros that a driver, a weekday, a date or a time of year accounts for will come again, and say
nothing of the level. Each account must make the zeros far likelier than the series' other zeros do,
so the chance zeros of a slow seller are left as they are.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc, betaln

from glassfit.core.arrays import Floats, Ints, Mask
from glassfit.workflows.forecast.methods.history import History
from glassfit.workflows.forecast.structure.events import Candidates, trailing_zeros
from glassfit.workflows.forecast.times.calendars import Season

CHANCE = 0.02  # of finding a closed weekday, hour or month where there is none
EVENT_CHANCE = 0.3  # the same for a date, where a false closure costs no more than a missed one
MOSTLY = 0.8  # of a weekday's values: the rest are special openings
RARE = 0.05  # of the values: so few zeros among large values are lapses
MOST_PAUSES = 3  # with more, stopping and starting is the series' nature
SAME_TIME_OF_YEAR = 0.06  # in years


class Phase(NamedTuple):
    season: str
    step: int  # the latest at which it was closed, by which it can be named


@dataclass(eq=False)
class Closures:
    closed: Mask  # up to the horizon
    launch: int = 0  # the first step after the opening zeros
    end: int | None = None  # the first of the closing zeros
    pauses: list[tuple[int, int]] = field(default_factory=list)
    reasons: list[str | Phase] = field(default_factory=list)  # for those that will come again
    lapses: Ints = field(default_factory=lambda: np.empty(0, np.int64))  # lone zeros


def closures_of(history: History, shared: Mask | None = None) -> Closures:
    """`shared` are the steps at which the table's other series close."""
    y, n = history.y, len(history.y)
    found = Closures(np.zeros(n + history.horizon, bool))
    if history.zeros == 1:
        return found
    if history.zeros:
        _by_drivers(history, found)
        _by_spells(history, found)
        for season in history.seasons:
            _by_phases(history, season, found)
        if history.almanac and _zero_is_far(y[_open(history, found)]):
            _by_events(history, found)
    if shared is not None and (shared[n:] & ~found.closed[n:]).any():
        _like_the_others(history, shared, found)
    steps = _open(history, found)
    if 0 < len(zeros := steps[y[steps] == 0]) <= RARE * len(steps) and _zero_is_far(y[steps]):
        found.lapses = zeros
    return found


def _open(history: History, found: Closures) -> Ints:
    """Return the steps whose values nothing has yet accounted for."""
    return history.seen[~found.closed[history.seen]]


def _rate(zero: Mask) -> float:
    return (np.count_nonzero(zero) + 0.5) / (len(zero) + 1)


def _zero_is_far(values: Floats) -> bool:
    """Whether 0 lies apart from the other values, as it does not for small counts."""
    others = np.sort(values[values != 0])
    if not len(others):
        return False
    low, middle = others[len(others) // 20], others[len(others) // 2]
    return bool(low > middle / 20 and (low > 3 or (others % 1).any()))


def _runs(zero: Mask) -> tuple[Ints, Ints]:
    edges = np.flatnonzero(np.diff(zero, prepend=False, append=False))
    return edges[::2], edges[1::2]


def _by_drivers(history: History, found: Closures) -> None:
    for name, on in history.switches.items():
        steps = _open(history, found)
        zero, inside = history.y[steps] == 0, on[steps]
        count, zeros = np.count_nonzero(inside), np.count_nonzero(zero & inside)
        mostly = count and zeros >= (1 - RARE) * count and not zero[~inside].all()
        if mostly and bdtrc(zeros - 1, count, _rate(zero[~inside])) < CHANCE:
            found.closed |= on
            found.reasons.append(name)


def _spells(history: History, steps: Ints) -> list[tuple[int, int]]:
    """Return the runs of zeros that are cheaper to describe one by one than as chance."""
    zero = history.y[steps] == 0
    starts, stops = _runs(zero)
    slots = history.slots[steps[stops - 1]] - history.slots[steps[starts]] + 1
    long = (slots >= (7 if history.daily else 3)) | (starts == 0)
    order = np.flatnonzero(long)[np.argsort((starts - stops)[long], kind="stable")]
    lengths = (stops - starts)[order]
    left = np.count_nonzero(zero) - np.r_[0, np.cumsum(lengths)]
    costs = np.r_[0, np.cumsum(np.log(len(steps) * lengths) + 2)]
    taken = np.sort(order[: np.argmax(betaln(left + 1, np.count_nonzero(~zero) + 1) - costs)])
    return [(int(steps[starts[i]]), int(steps[stops[i] - 1]) + 1) for i in taken]


def _by_spells(history: History, found: Closures) -> None:
    steps, n, year = _open(history, found), len(history.y), history.steps_in_year
    spells = _spells(history, steps)
    yearly = _yearly(spells, year, steps) if year else []
    pauses = [(a, b) for a, b in spells if (a, b) not in yearly and steps[0] < a and b <= steps[-1]]
    if len(pauses) > MOST_PAUSES:
        pauses = []
    found.pauses = pauses
    for start, stop in (*pauses, *yearly):
        found.closed[start:stop] = True
    if spells and spells[0][0] == steps[0] and spells[0] not in yearly:
        found.launch = spells[0][1]
        found.closed[: found.launch] = True
    if spells and spells[-1][1] > steps[-1] and spells[-1] not in yearly:
        found.end = spells[-1][0]
        found.closed[found.end :] = True
    elif year and yearly:
        off = np.zeros(n, bool)
        for start, stop in yearly:
            off[start:stop] = True
        ahead = np.arange(n, len(found.closed))
        earlier = np.rint(ahead - year * np.ceil((ahead - n + 1) / year)).astype(np.int64)
        found.closed[n:] |= off[earlier.clip(0, n - 1)]
        found.reasons += ["the same part of every year"] if off[-round(year) :].any() else []


def _yearly(spells: list[tuple[int, int]], year: float, steps: Ints) -> list[tuple[int, int]]:
    """Return the spells that begin and end a year from another. The history may cut one short."""
    slack = max(SAME_TIME_OF_YEAR * year, 1)
    paired = set()
    for at, (start, stop) in enumerate(spells):
        for later in spells[at + 1 :]:
            late_start, late_stop = later[0] - start - year, later[1] - stop - year
            starts = abs(late_start) <= slack or (start == steps[0] and late_start < 0)
            stops = abs(late_stop) <= slack or (later[1] > steps[-1] and late_stop < 0)
            if starts and stops and min(abs(late_start), abs(late_stop)) <= slack:
                paired |= {(start, stop), later}
    return sorted(paired)


def _by_phases(history: History, season: Season, found: Closures) -> None:
    """A weekday, an hour or a month may be closed always, or for one stretch of the history."""
    steps, n = _open(history, found), len(history.y)
    zero, phase = history.y[steps] == 0, season.phase[steps]
    counts, zeros = (np.bincount(own, minlength=season.period) for own in (phase, phase[zero]))
    if not zero.any() or (idle := zeros >= MOSTLY * counts)[phase].all():
        return
    for at in np.flatnonzero(zeros >= 2):
        own, rate = steps[phase == at], _rate(zero[(phase != at) & ~idle[phase]])
        shut = history.y[own] == 0
        always = zeros[at] == counts[at] or (idle[at] and rate < RARE and shut[-3:].any())
        if always and season.period * bdtrc(zeros[at] - 1, counts[at], rate) < CHANCE:
            start, stop = 0, len(found.closed)
        else:
            starts, stops = _runs(shut)
            longest = np.argmax(stops - starts)
            first, last = starts[longest], stops[longest]
            rate = max(rate, _rate(np.r_[shut[:first], shut[last:]]))
            if last - first < 3 or len(steps) * rate ** (last - first) >= CHANCE:
                continue
            start, stop = own[first], own[last] if last < len(own) else len(found.closed)
        found.closed[start:stop] |= season.phase[start:stop] == at
        if stop > n:
            found.reasons.append(Phase(season.name, history.first + int(own[shut][-1])))


def _by_events(history: History, found: Closures) -> None:
    assert history.almanac is not None
    first, candidates = int(history.slots[0]), Candidates.of(history.almanac)
    slots = history.slots - first
    while len(candidates.events):
        steps = _open(history, found)
        counts = np.bincount(slots[steps])
        with np.errstate(invalid="ignore"):
            zero = np.floor(np.bincount(slots[steps], history.y[steps] == 0) / counts)
        runs, seen = trailing_zeros(zero, first, history.almanac.events, candidates)
        rate = (np.nansum(zero) - runs + 0.5) / (np.count_nonzero(counts) - runs + 1)
        chance = np.where((runs > 0) & (3 * runs >= 2 * seen), candidates.rivals * rate**runs, 1)
        # One closed day is enough only for a holiday.
        chance[(runs < 2) & ((candidates.shifts != 0) | ~candidates.holidays)] = 1
        if chance[best := int(chance.argmin())] >= EVENT_CHANCE:
            return
        event, shift = int(candidates.events[best]), int(candidates.shifts[best])
        found.closed |= np.isin(history.slots, history.almanac.events.slots_of(event) + shift)
        found.reasons.append(history.almanac.name(event, shift))


def _like_the_others(history: History, shared: Mask, found: Closures) -> None:
    """A series closes with the others, unless it has sold while they were closed."""
    if not history.y[history.seen[shared[history.seen]]].any():
        found.closed |= shared
        found.reasons.append("the times when the other series close")
