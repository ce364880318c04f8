"""Which calendar some times follow."""

from collections.abc import Iterator, Sequence

import numpy as np

from glassfit.core.arrays import Array, Floats, Ints, Mask
from glassfit.workflows.forecast.times.calendars import (
    DAY,
    HOUR,
    MINUTE,
    MONDAY,
    WEEK,
    Anchor,
    Calendar,
    Clock,
    Months,
    Numbered,
    Rolled,
    anchored,
    months_of,
)

USUAL_STEPS = (WEEK, DAY, HOUR, *(n * MINUTE for n in (30, 15, 10, 5, 1)), 1)
LEAST_HELD = 0.9  # the share of times that lie on a step, each on its own
LEAST_ADJACENT = 0.1  # the share of them that follow the step before
CHANCE = 0.05
RARE = 0.1  # a weekday or an hour with so small a share of the busiest one's rows is closed


def inferred(series: Sequence[Floats], *, dated: bool) -> Calendar | None:
    """The coarsest calendar that suits these series, each given as its distinct sorted instants."""
    instants = np.concatenate(series)
    within = np.ones(len(instants), bool)
    within[np.cumsum([len(one) for one in series]) - 1] = False
    within = within[:-1]  # which neighbours are of one series
    if not within.any():
        return None
    for calendar in (_dated if dated else _numbered)(instants, within):
        apart = np.diff(calendar.steps(instants))[within]
        held = calendar.holds(instants).mean() - np.mean(apart == 0)
        if held >= LEAST_HELD and np.mean(apart == 1) >= LEAST_ADJACENT:
            return calendar
    return None


def _dated(instants: Floats, within: Mask) -> Iterator[Calendar]:
    gaps = np.diff(instants)[within]
    median = np.median(gaps)
    if median >= 27 * DAY and np.mean(gaps == 4 * WEEK) < LEAST_HELD:
        months = months_of(instants)
        usual = max(int(_commonest(np.diff(months)[within])), 1)
        for every in sorted({usual, *(n for n in (12, 3, 1) if n < usual)}, reverse=True):
            yield Months(every, int(_commonest(months % every)), _anchor(instants, months))
    unit = next((size for size in USUAL_STEPS if 0.9 * size <= median), 1)
    lengths = {int(_commonest(gaps)), unit * int(_commonest(np.rint(gaps / unit)))}
    if np.mean(gaps == _commonest(gaps)) < 0.3:  # times that wobble are near a round step
        lengths.discard(int(_commonest(gaps)))
    lengths |= {size for size in USUAL_STEPS if size <= unit}
    for length in sorted(lengths - {0}, reverse=True):
        yield _with_closures(Clock(length, _offset(instants, length)), instants)


def _numbered(instants: Floats, within: Mask) -> Iterator[Calendar]:
    gaps = np.diff(instants)[within]
    in_years = bool(instants.min() >= 1500 and instants.max() <= 2400)
    for rough in (np.quantile(gaps, 0.5, method="lower"), gaps.min()):
        # Rounded decimals, as in 1949.08 and 1949.17, give the step only on average.
        length = gaps[np.rint(gaps / rough) == 1].mean()
        yearly = np.rint(1 / length)
        if in_years and (1 < yearly < 52 or abs(yearly * length - 1) < 1e-3):
            length = 1 / yearly
        ticks = np.rint((instants - instants[0]) / length)
        yield Numbered(float(length), float(np.median(instants - ticks * length)), in_years)


def _commonest(values: Array) -> float:
    """Return the commonest value, or the least of those that tie."""
    distinct, counts = np.unique(values, return_counts=True)
    return float(distinct[counts.argmax()])


def _anchor(instants: Floats, months: Ints) -> Anchor:
    days = instants // DAY * DAY
    usual = int(_commonest((days - anchored(months, 1)) // DAY)) + 1
    anchors: list[Anchor] = [31, usual, Rolled(31, "backward"), Rolled(1, "forward")]
    if not (anchored(months, usual) == days).all():
        # The third Friday is the 15th, or the first Friday after it.
        own = int(_commonest((days - MONDAY) // DAY % 7))
        one = "".join(str(int(day == own)) for day in range(7))
        anchors += [
            Rolled(31, "backward", one),
            *(Rolled(d, "forward", one) for d in (1, 8, 15, 22)),
        ]
        near = range(max(usual - 2, 2), min(usual + 3, 31))
        anchors += [Rolled(day, way) for day in near for way in ("backward", "forward")]
    return max(anchors, key=lambda anchor: np.sum(anchored(months, anchor) == days))


def _offset(instants: Floats, length: int) -> float:
    """The usual place of a time within its step; of late, as a clock change may have moved it."""
    places = (np.unique(instants)[-30:] - MONDAY) % length
    if np.mean(places == (usual := _commonest(places))) > 0.3:
        return usual
    middle = np.angle(np.exp(2j * np.pi * places / length).sum()) / (2 * np.pi) * length
    grain = next((size for size in (DAY, HOUR, MINUTE) if size < length), 1)
    return float(np.rint(middle / grain) * grain % length)


def _with_closures(clock: Clock, instants: Floats) -> Clock:
    """Without the weekdays and the hours that keep being skipped."""
    if DAY % clock.length or clock.length < MINUTE:
        return clock
    ticks, daily = np.unique(clock.ticks(instants)), DAY // clock.length
    cycle = 7 * daily
    seen = np.bincount(ticks % cycle, minlength=cycle).reshape(7, daily)
    places = np.arange(cycle).reshape(7, daily)
    passed = (ticks[-1] - places) // cycle - (ticks[0] - 1 - places) // cycle

    def skipped(axis: int | tuple[()], passes: int) -> Mask:
        rows, chances = seen.sum(axis, keepdims=True), passed.sum(axis, keepdims=True)
        rate = rows / np.maximum(chances, 1)
        rare = rate <= RARE * rate.max()
        # Among sparse times, an empty place takes more passes to be more than chance.
        missing = 1 - (rows[~rare].sum() + 0.5) / (chances[~rare].sum() + 1)
        return np.asarray(rare & (chances >= passes) & (rate.size * missing**chances < CHANCE))

    closed = skipped(0, 2) | skipped(1, 2 * daily) | skipped((), 4)
    if not seen[5:].any() and passed[5:].all() and seen[:5].any(axis=1).all():
        closed[5:] = True  # one weekend is enough
    opened = tuple(np.flatnonzero(~closed).tolist())
    return Clock(clock.length, clock.offset, cycle, opened) if closed.any() else clock


def at_clock_change(instants: Floats) -> Mask:
    """Which lie in the night to a Sunday in spring or autumn, when clocks are put forth or back."""
    night = (instants - MONDAY + HOUR) % WEEK - 6 * DAY
    month = months_of(instants) % 12 + 1
    return (night >= 0) & (night < 5 * HOUR) & np.isin(month, (3, 4, 9, 10, 11))
