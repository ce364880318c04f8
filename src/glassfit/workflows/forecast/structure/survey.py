"""A series' calendar and regimes, as effects that the methods can take out and put back."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from glassfit.core.arrays import Floats, Ints, Mask
from glassfit.workflows.forecast.methods.history import History
from glassfit.workflows.forecast.structure.events import EventSearch
from glassfit.workflows.forecast.structure.level import LevelFit
from glassfit.workflows.forecast.structure.search import CalendarTerm, StructureSearch
from glassfit.workflows.forecast.times.almanac import weekday

HARMONICS = 10
FEWEST_SLOTS = 14
FEW_ZEROS = 0.2  # of the values, with which effects can still be factors
LONGEST_INDEXED = 26  # slots in a season, for each to have a column
LONGEST_SHOCK = 2.0  # in years
WAVE, OWN_WAVE = 0.5, 0.3  # a first wave's likely size in deviations, and its share beside a loan
USUAL_GROWTH = 0.15  # of the log, in a year
PLAIN_MARGIN = 3.0  # in log likelihood, by which amounts must fit better than factors


class Regime(NamedTuple):
    """A step, a step in one weekday, or a shock that lasted until `stop`."""

    kind: Literal["step", "weekday", "shock"]
    start: int
    stop: int
    size: float


class Loan(NamedTuple):
    """A pattern of the table's other series: a change in the log, up to the horizon."""

    part: Literal["season", "year", "events"]
    effect: Floats
    spread: float  # how much its strength differs between series
    events: dict[str, Ints]


@dataclass(frozen=True, eq=False)
class SeriesSurvey:
    """Effects run to the horizon. They are changes in the log if `logged`, and else amounts."""

    logged: bool
    yearly: Floats
    calendar: Floats  # of the events
    season: Floats  # only a borrowed one: the methods find a series' own
    former: Floats  # how the past differed from the present, before each step
    events: dict[str, Ints] = field(default_factory=dict)  # each one's slots in the almanac
    regimes: list[Regime] = field(default_factory=list)
    borrowed: tuple[str, ...] = ()

    @classmethod
    def empty(cls, history: History, *, logged: bool = False) -> "SeriesSurvey":
        nothing = np.zeros(len(history.y) + history.horizon)
        return cls(logged, nothing, nothing, nothing, nothing)

    @property
    def total(self) -> Floats:
        return self.yearly + self.calendar + self.season + self.former

    @property
    def shocked(self) -> Mask:
        marks = np.zeros(len(self.former), bool)
        for kind, start, stop, _ in self.regimes:
            marks[start:stop] |= kind == "shock"
        return marks

    def doubt(self, history: History) -> float:
        """Return the deviation that a step adds while it is young, as it may yet prove to pass."""
        steps = [regime for regime in self.regimes if regime.kind == "step"]
        if not steps:
            return 0.0
        age = history.slots[len(history.y) - 1] - history.slots[steps[-1].start] + 1
        return float(abs(steps[-1].size) * min(_settled(history) / age, 1) ** 2 / 2)

    def removed(self, y: Floats) -> Floats:
        """Return the values as they would be on a plain day of the present regime."""
        total = self.total[: len(y)]
        return np.where(
            self.shocked[: len(y)], np.nan, y / np.exp(total) if self.logged else y - total
        )

    def lent(self, loan: Loan, strength: float) -> "SeriesSurvey":
        name = {"season": "season", "year": "yearly", "events": "calendar"}[loan.part]
        events = loan.events | self.events
        changed = {name: getattr(self, name) + strength * loan.effect}
        return replace(self, events=events, borrowed=(*self.borrowed, loan.part), **changed)


def surveyed(history: History, loans: Sequence[Loan] = (), *, logged: bool = False) -> SeriesSurvey:
    """Effects are factors where the values allow it, unless amounts fit clearly better."""
    y = (
        history.y / np.exp(sum(loan.effect for loan in loans))[: len(history.y)]
        if loans
        else history.y
    )
    values = _by_slot(history, y)
    known = values[~np.isnan(values)]
    positive = bool(np.nanmin(y) >= 0 and np.count_nonzero(known == 0) <= FEW_ZEROS * len(known))
    if len(known) < FEWEST_SLOTS or not np.ptp(known) or (loans and not positive):
        survey = SeriesSurvey.empty(history, logged=True)
        for loan in loans:
            survey = survey.lent(loan, 1.0)
        return survey
    search = _search(history, _log(values) if positive else values, loans)
    fit = search.run()
    if (
        all(term.role in ("trend", "season", "driver") for term in search.terms)
        and not search.shocks
    ):
        return SeriesSurvey.empty(history)
    if positive and not (loans or logged) and _is_better_plain(search, fit):
        search, positive = _search(history, values, loans), False
        fit = search.run()
    fit = search.with_weekdays(fit) if positive else fit
    return _told(history, search, search.shrunk(fit), loans, logged=positive)


def _settled(history: History) -> int:
    return 7 if history.daily else 3


def _log(values: Floats) -> Floats:
    """A zero among small counts is taken for half of the least other value."""
    return np.asarray(np.log(np.maximum(values, values[values > 0].min() / 2)))


def _by_slot(history: History, y: Floats) -> Floats:
    """A day's value is the mean of its hours, corrected for any hours that it lacks."""
    slots, seen = history.slots[: len(y)] - history.slots[0], history.seen
    counts = np.bincount(slots[seen], minlength=slots[-1] + 1)
    means = np.bincount(slots[seen], y[seen], len(counts)) / counts
    if counts.max() == 1 or not history.seasons:
        return means
    phase = history.seasons[0].phase[seen]
    usual = (np.bincount(phase, y[seen]) / np.bincount(phase))[phase]
    expected = np.bincount(slots[seen], usual, len(counts)) / counts
    means[counts < np.median(counts[counts > 0]) / 2] = np.nan
    if y[seen].min() >= 0 and usual.any():
        return np.asarray(means / expected * usual.mean())
    return np.asarray(means - expected + usual.mean())


def _search(history: History, z: Floats, loans: Sequence[Loan]) -> StructureSearch:
    slots = history.slots - history.slots[0]
    count, first, seen = int(slots[-1]) + 1, int(history.slots[0]), np.flatnonzero(~np.isnan(z))
    steps_in_slot = np.maximum(np.bincount(slots), 1)

    def by_slot(column: Floats) -> Floats:
        return np.asarray(np.bincount(slots, column) / steps_in_slot)

    year = history.steps_in_year and history.steps_in_year * count / len(slots)
    # In less than a year a trend can pass for a borrowed season, and in three a trend with a step
    # down can pass for an earlier step up. The prior settles both for the lesser trend.
    growth = USUAL_GROWTH * len(z) / year if loans and year and len(z) < year else np.ptp(z[seen])
    terms = [CalendarTerm("trend", (np.arange(count) - len(z)) / len(z), prior_sd=growth)]
    terms += [CalendarTerm("shared", by_slot(loan.effect), prior_sd=loan.spread) for loan in loans]
    waves = history.shows_years
    if waves:
        assert history.years is not None
        year = 365.2425 if history.daily else year
        assert year is not None
        harmonics = _waves(round(year, 4), 1 << count.bit_length())
        # A prior that favours slow waves keeps them from taking a lockdown for a season.
        size = (
            WAVE * z[seen].std() * (OWN_WAVE if any(loan.part == "year" for loan in loans) else 1)
        )
        terms += [
            CalendarTerm("wave", w[:count], prior_sd=size / (1 + k // 2))
            for k, w in enumerate(harmonics)
        ]
    if not any(loan.part == "season" for loan in loans):
        phase = weekday(first + np.arange(count)) if history.daily else None
        for season in () if history.daily or waves else history.seasons_seen(2):
            phase = season.phase if season.period <= LONGEST_INDEXED else phase
        if phase is not None:
            terms += [
                CalendarTerm("season", 1.0 * (phase == at)) for at in np.unique(phase[seen])[1:]
            ]
    for column in history.drivers.T:
        if spread := (own := by_slot(column))[seen].std():
            terms.append(CalendarTerm("driver", (own - own[seen].mean()) / spread))
    sparse = history.is_intermittent and bool(2 * np.count_nonzero(z == 0) > len(seen))
    almanac = history.almanac
    has_events = almanac is not None and len(almanac.events.names) > 0
    return StructureSearch(
        z,
        terms,
        EventSearch(almanac, first, sparse=sparse) if almanac and has_events else None,
        settled=_settled(history),
        longest_shock=int(min(LONGEST_SHOCK * (year or np.inf), len(z) / 2)),
        first_day=first if history.daily else None,
        sparse=sparse,
    )


@lru_cache(maxsize=16)
def _waves(year: float, count: int) -> Floats:
    """A sine and a cosine for one cycle a year, for two, and so on."""
    cycles = np.arange(1, min(HARMONICS, int(year / 4)) + 1)
    angles = 2 * np.pi * np.outer(cycles, np.arange(count) / year)
    return np.stack([np.sin(angles), np.cos(angles)], axis=1).reshape(-1, count)


def _is_better_plain(search: StructureSearch, fit: LevelFit) -> bool:
    """Compare the likelihoods of the same terms on the two scales."""
    plain = copy(search)
    plain.z = np.exp(search.z)
    plain.alpha = plain.fitted().likeliest_alpha()
    return bool(fit.misfit + search.z[fit.weights > 0].sum() > plain.fitted().misfit + PLAIN_MARGIN)


def _told(
    history: History, search: StructureSearch, beta: Floats, loans: Sequence[Loan], *, logged: bool
) -> SeriesSurvey:
    """Turn the search's slots back into steps."""
    slots = history.slots - history.slots[0]

    def step(slot: int) -> int:
        return int(np.searchsorted(slots, slot))

    regimes = [
        Regime("shock", step(start), step(stop), size) for start, stop, size in search.shocks
    ]
    events, strengths = {}, []
    for term, size in zip(search.terms, beta.tolist(), strict=True):
        if term.role in ("step", "weekday"):
            regimes.append(Regime(term.role, step(term.at), step(term.at), -size))
        elif term.role == "event" and term.event and history.almanac:
            number, shift = term.event[:2]
            events[history.almanac.name(number, shift)] = (
                history.almanac.events.slots_of(number) + shift
            )
        elif term.role == "shared":
            strengths.append(1 + size)
    survey = SeriesSurvey(
        logged,
        yearly=search.effect(beta, "wave", "jump", "rush")[slots],
        calendar=search.effect(beta, "event", "uneven")[slots],
        season=np.zeros(len(slots)),
        former=search.effect(beta, "step", "weekday")[slots],
        events=events,
        regimes=sorted(regimes, key=lambda regime: regime.start),
    )
    for loan, strength in zip(loans, strengths, strict=True):
        survey = survey.lent(loan, strength)
    return survey
