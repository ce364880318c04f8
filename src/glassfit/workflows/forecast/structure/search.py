"""The search for what moves a series' level, slot by slot: events, steps and passing shocks.

Each round fits the local level model and takes up what is most plainly missing from it. What recurs
comes first, so a payday is never taken for an outlier, nor the fall after Christmas for a step.
Terms enter on loose evidence, as a shock can hide its own edges, and are pruned at the end.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.workflows.forecast.structure.events import CAP, Event, EventSearch, places
from glassfit.workflows.forecast.structure.level import LevelFit, solved
from glassfit.workflows.forecast.times.almanac import weekday

ROUNDS, MOST_STEPS, MOST_JUMPS = 24, 8, 6
WILD = 4.0  # in standard deviations, past which a value counts for less
STEP_TRIED, STEP_KEPT, WEEKDAY_CHANGE = 4.0, 5.0, 6.0  # t statistics
DEEP = 6.0  # in standard deviations
LARGE_FACTOR, UNEVEN = 0.3, 0.5  # in the log, and the likely share of the season that it undoes
RECOVERED = 0.15  # of a shock's depth
WAVE_CAUTION = 2.0  # how many times the power of chance a yearly wave must have
SEASON_SHOWN = 6.0  # the same for the strongest wave, or there is no yearly season at all
RUSH = 0.04  # in years, the time in which a rush grows by the factor e
FINEST = 1e-4  # of the values' spread: noise is taken to be at least this

Role = Literal[
    "trend",
    "season",
    "wave",
    "driver",
    "shared",
    "event",
    "uneven",
    "jump",
    "rush",
    "step",
    "weekday",
]


class CalendarTerm(NamedTuple):
    """A step's column is 1 *before* its slot, so that the present needs no correction."""

    role: Role
    column: Floats  # up to the horizon
    needed: float = 0.0  # the t statistic that keeps it
    at: int = 0  # the slot of a step
    event: Event | None = None
    prior_sd: float = np.inf


@dataclass(eq=False)
class StructureSearch:
    z: Floats  # for each slot of the history
    terms: list[CalendarTerm]
    events: EventSearch | None
    settled: int  # how many values after a step show that it lasts
    longest_shock: int
    first_day: int | None  # where slots are days
    sparse: bool  # mostly 0, so that no value is wild and no step can be seen
    alpha: float = 0.17
    shocks: list[tuple[int, int, float]] = field(default_factory=list)  # start, stop and depth

    def __post_init__(self) -> None:
        self.extra = np.zeros(len(self.z))
        self.count = len(self.terms[0].column)
        self.floor = FINEST * float(np.nanmax(self.z) - np.nanmin(self.z)) + 1e-300
        self.noise = float(np.nanstd(np.diff(self.z[~np.isnan(self.z)]))) + self.floor
        self.yearly = any(term.role == "wave" for term in self.terms)

    def fitted(self) -> LevelFit:
        n = len(self.z)
        A = np.array([*(term.column[:n] for term in self.terms), self.z])
        return LevelFit(np.ascontiguousarray(A.T), self.extra, self.alpha, self._precisions())

    def _precisions(self) -> Floats:
        return np.array([(self.noise / term.prior_sd) ** 2 for term in self.terms])

    def run(self) -> LevelFit:
        fit = self.fitted()
        for _ in range(ROUNDS):
            alpha, self.alpha = self.alpha, fit.likeliest_alpha()
            self.noise = max(fit.sd if self.sparse else fit.robust_sd, self.floor)
            if not 0.5 < self.alpha / alpha < 2 or self._extended(fit):
                fit = self.fitted()
            else:
                break
        fit = self._pruned(fit)
        for _ in range(2):  # a shock in stages may show whole only once a part of it is blank
            if not self._found_shocks(fit):
                break
            self.alpha = self.fitted().likeliest_alpha()
            fit = self._pruned(self.fitted())
        return fit

    def _extended(self, fit: LevelFit) -> bool:
        surprises, steps, _ = fit.diagnosed()
        surprises, steps = surprises / self.noise, steps / self.noise
        jump = None if self.sparse else self._yearly_jump(steps)
        if self.events and (
            found := self.events.found_in(surprises, jump.gain if jump else -np.inf)
        ):
            for event in found:
                column = self._marks(event)
                self.extra[column[: len(self.z)] > 0] = 0
                self.terms.append(CalendarTerm("event", column, event.needed - 0.5, event=event))
            return True
        if self.sparse:
            return False
        seen = np.flatnonzero(~np.isnan(self.z))
        inner = seen[1 : len(seen) - self.settled + 1]
        at = int(inner[np.abs(steps[inner]).argmax()]) if len(inner) else 0
        step = abs(steps[at]) if at and self._has("step") < MOST_STEPS else 0.0
        if jump and jump.gain + jump.needed**2 >= step**2:
            self._add_jump(jump)
            return True
        if self._changed_weekday(surprises, step):
            return True
        lone = np.abs(surprises[seen][self.extra[seen] == 0]).max(initial=0)
        if lone <= step and step > STEP_TRIED:
            self._add_step(at)
            self.extra[np.abs(np.arange(len(self.z)) - at) <= self.settled] = 0
            return True
        wild = np.abs(surprises) > np.where(self.extra > 0, WILD - 1, max(step, WILD))
        changed = (wild != (self.extra > 0)).any()
        self.extra = np.where(wild, surprises**2, 0.0)
        return bool(changed)

    def _has(self, role: Role) -> int:
        return sum(term.role == role for term in self.terms)

    def _marks(self, event: Event) -> Floats:
        assert self.events is not None
        column = np.zeros(self.count)
        column[places(self.events.almanac, event, self.events.first, self.count)] = 1
        return column

    def _add_step(self, at: int) -> None:
        # Few values give so rough a deviation that more evidence is needed.
        needed = STEP_KEPT * (1 + 4 / max(int(np.sum(~np.isnan(self.z))) - len(self.terms), 4))
        self.terms.append(
            CalendarTerm("step", (np.arange(self.count) < at).astype(float), needed, at)
        )

    def _yearly_jump(self, steps: Floats) -> Event | None:
        if not (self.events and self.yearly and self._has("jump") < MOST_JUMPS):
            return None
        # A step into a gap is a step at the next value.
        seen = np.flatnonzero(~np.isnan(steps))
        following = seen[np.searchsorted(seen, np.arange(len(steps))).clip(max=len(seen) - 1)]
        near = np.abs(following - np.arange(len(steps))) <= 3
        return self.events.yearly_jump(np.where(near, steps[following], np.nan))

    def _add_jump(self, event: Event) -> None:
        """The column is a saw's tooth, which jumps on the date and falls back through the year."""
        assert self.events is not None
        self.events.jumps.add((event.number, 0))
        dates = self.events.almanac.events.slots_of(event.number) - self.events.first
        gone = np.interp(np.arange(self.count), dates, np.arange(len(dates))) % 1  # of the year
        self.terms.append(CalendarTerm("jump", 0.5 - gone, event.needed - 0.5, event=event))
        for distance in (gone, 1 - gone):  # a rush may build up to the date, or fade from it
            self.terms.append(CalendarTerm("rush", np.exp(-distance / RUSH) - RUSH, CAP))

    def _changed_weekday(self, surprises: Floats, step: float) -> bool:
        """Add a step in one weekday alone, as when weekends fall off."""
        weeks = len(surprises) // 7
        if self.first_day is None or weeks < 8 or self._has("weekday") >= 7:
            return False
        latest = surprises[::-1][: 7 * weeks].reshape(weeks, 7).clip(-CAP, CAP)
        sums, counts = np.nancumsum(latest, axis=0), np.cumsum(~np.isnan(latest), axis=0)
        between = np.maximum(counts * (1 - counts / np.maximum(counts[-1], 1)), 1)
        scores = np.abs(sums - sums[-1] * counts / np.maximum(counts[-1], 1)) / np.sqrt(between)
        scores[(counts < 3) | (counts[-1] - counts < 3)] = 0
        week, day = np.unravel_index(scores.argmax(), scores.shape)
        at = len(surprises) - 1 - int(7 * week + day)
        tried = any(term.role == "weekday" and term.at == at for term in self.terms)
        if tried or scores[week, day] < max(WEEKDAY_CHANGE, step / 2):
            return False
        slots = np.arange(self.count)
        own = weekday(slots) == weekday(at)
        self.extra[own[: len(self.z)]] = 0
        self.terms.append(CalendarTerm("weekday", 1.0 * (own & (slots < at)), WEEKDAY_CHANGE, at))
        return True

    def _pruned(self, fit: LevelFit) -> LevelFit:
        """Drop the term that falls furthest short of its evidence, until none does."""
        needed = np.array([term.needed for term in self.terms])
        if not needed.any():
            return fit
        beta, covariance = fit.beta.copy(), fit.root.T @ fit.root
        variance, kept = max(fit.sd, self.floor) ** 2, np.ones(len(beta), bool)
        while len(tested := np.flatnonzero(kept & (needed > 0))):
            squares = beta[tested] ** 2 / covariance.diagonal()[tested]
            shares = squares / (variance * needed[tested] ** 2)
            if shares.min() >= 1:
                break
            worst = tested[shares.argmin()]
            variance += squares[shares.argmin()] / max(len(self.z) - kept.sum(), 1)
            pull = covariance[worst] / covariance[worst, worst]
            beta, covariance = (
                beta - pull * beta[worst],
                covariance - np.outer(pull, covariance[worst]),
            )
            kept[worst] = False
        if kept.all():
            return fit
        self.terms = [term for term, keep in zip(self.terms, kept, strict=True) if keep]
        return self.fitted()

    def _found_shocks(self, fit: LevelFit) -> bool:
        """Blank each stretch in which the level left its course and came back."""
        if not (self._has("step") or self.extra.any()):
            return False
        seen = np.flatnonzero(~np.isnan(self.z))
        surprises, _, level = fit.diagnosed()
        course = self.effect(fit.beta, "trend", "step")[: len(self.z)]
        path = np.where(self.extra > 0, fit.residuals, level)[seen] + course[seen]
        steps = [(t.at, -b) for t, b in zip(self.terms, fit.beta, strict=True) if t.role == "step"]
        wild = np.where(self.extra > 0, np.sign(surprises), 0)[seen]
        starts = [(int(np.searchsorted(seen, at)), size) for at, size in steps]
        run = min(self.settled - 1, 3)
        for i in np.flatnonzero(wild[1:]) + 1:
            if wild[i - 1] != wild[i] and abs(wild[i : i + run].sum()) == run:
                starts.append((int(i), path[i] - path[i - 1]))
        done, found = 0, []
        for start, size in sorted(starts):
            while start > max(done, 1) and wild[start - 1] == np.sign(size):
                start -= 1
            if start >= max(done, 1) and (
                shock := self._shock(path, seen, wild, start, np.sign(size))
            ):
                found.append((int(seen[start]), int(seen[shock[0]]), shock[1]))
                done = shock[0]
        self.z = self.z.copy()
        for start, stop, _ in found:
            self.z[start:stop] = np.nan
        self.shocks = _joined([*self.shocks, *found])
        for start, stop, _ in self.shocks if found else ():
            self.terms = [t for t in self.terms if t.role != "step" or not start <= t.at <= stop]
            self._add_step(stop)  # as it may not have come back all the way
        return bool(found)

    def _shock(
        self, path: Floats, seen: Ints, wild: Floats, start: int, sign: float
    ) -> tuple[int, float] | None:
        """Return where the level is back on its course, and how far it had strayed."""
        lag = max(len(path) // 10, 1)
        slope = np.median((path[lag:] - path[:-lag]) / (seen[lag:] - seen[:-lag]))
        before = np.flatnonzero(wild[:start] == 0)[-1] if not wild[:start].all() else start - 1
        away = sign * (path[start:] - path[before] - slope * (seen[start:] - seen[before]))
        deepest = np.maximum.accumulate(away)
        sudden = -np.diff(away, prepend=0) > deepest / 2
        back = (away < RECOVERED * deepest) | (sudden & (away < deepest / 3))
        # A lone wild value is no return, and a shock's depth is that of most of its values.
        for length in np.flatnonzero(back & (wild[start:] == 0) & (deepest > 0)).tolist():
            duration = seen[start + length] - seen[start]
            if not length or duration > self.longest_shock:
                return None
            depth = float(np.median(away[:length]))
            if np.median(away[length : length + self.settled]) < depth / 2:
                # Given long enough, a level can wander back from a shallow step by chance.
                plain = sudden[length] or depth > DEEP * self.noise
                brief = duration <= self.longest_shock / 4
                return (start + length, sign * depth) if depth > 0 and (plain or brief) else None
        return None

    def with_weekdays(self, fit: LevelFit) -> LevelFit:
        """Let a large factor vary with the season, as a feast may add as much to a quiet day."""
        season, count = self.effect(fit.beta, "season"), len(self.terms)
        season -= season.mean()
        for term, size in zip(self.terms[:count], fit.beta, strict=True):
            if term.role == "event" and abs(size) > LARGE_FACTOR and season.any():
                self.terms.append(CalendarTerm("uneven", term.column * season, prior_sd=UNEVEN))
                self.extra[term.column[: len(self.z)] > 0] /= WILD**2
        return self.fitted() if len(self.terms) > count else fit

    def effect(self, beta: Floats, *roles: Role) -> Floats:
        total = np.zeros(self.count)
        for term, size in zip(self.terms, beta.tolist(), strict=True):
            if term.role in roles:
                total += size * term.column
        return total

    def shrunk(self, fit: LevelFit) -> Floats:
        """Return β, with each wave and event shrunk by how little it stands out from the noise."""
        roles = np.array([term.role for term in self.terms])
        variance = max(fit.sd, self.floor) ** 2
        power, chance = fit.beta**2, variance * (fit.root**2).sum(axis=0)
        waves = roles == "wave"
        power[waves] = np.repeat(power[waves].reshape(-1, 2).mean(axis=1), 2)
        chance[waves] = WAVE_CAUTION * np.repeat(chance[waves].reshape(-1, 2).mean(axis=1), 2)
        if not (WAVE_CAUTION * power > SEASON_SHOWN * chance)[waves].any() and not self._has(
            "jump"
        ):
            power[waves] = 0
        doubted = waves | (roles == "event")
        precisions = self._precisions()
        precisions[doubted] += (variance / np.maximum(power - chance, 1e-9 * chance))[doubted]
        return np.asarray(solved(fit.gram, precisions)[0] * (~waves | (power > chance)))


def _joined(shocks: list[tuple[int, int, float]]) -> list[tuple[int, int, float]]:
    """Shocks that overlap or continue each other are one, with the depth of the longer."""
    joined: list[tuple[int, int, float]] = []
    for start, stop, depth in sorted(shocks):
        if joined and start < joined[-1][1] + (depth * joined[-1][2] > 0):
            first, last, former = joined.pop()
            start, stop, depth = (
                first,
                max(stop, last),
                former if last - first > stop - start else depth,
            )
        joined.append((start, stop, depth))
    return joined
