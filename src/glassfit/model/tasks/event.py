"""Predicting when an event happens, from times that may be censored on the right.

A row's target is its time, with a minus sign if it was censored. A prediction is the risk of the
event by each of the task's `cuts`, between which the hazard is constant.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Never, Self

import numpy as np
import polars as pl

from glassfit.core.arrays import Array, Floats, Ints, Mask
from glassfit.core.diagnostics import Finding, GlassfitError, quoted, shortened
from glassfit.core.formatting import exactly, significant
from glassfit.core.remedies import option
from glassfit.core.storage import stored
from glassfit.core.storage.marks import (
    INCREASING,
    REQUIRED,
    UNSAVED,
    Dims,
    FiniteFloats,
    Ge,
    Gt,
    NonNegativeInt,
)
from glassfit.model.expressions.tree import Expr, apply, constant, pick, step
from glassfit.model.fitted_model import FittedModel
from glassfit.model.links import Link
from glassfit.model.scale import LinkScale, Moved, shares_of_change
from glassfit.model.tasks.task import Task, chances
from glassfit.model.wording import listed, spoken
from glassfit.tables.table import Column, Table

LARGEST_SCORE = 50  # any hazard is certain long before this, and none overflows
LEAST_SURVIVAL = 1e-16  # below which a risk rounds to 1
_UNIT_OF_TIME = re.compile(r"(?<![a-z])(second|minute|hour|day|week|month|quarter|year)s(?![a-z])")


def follow_up(y: Array) -> tuple[Floats, Mask]:
    """Return each row's time, and whether it ended in the event."""
    return np.abs(y), ~np.signbit(y)


@stored("hazard")
@dataclass(frozen=True, eq=False)
class Hazard(Link):
    """The first score is the log of the relative hazard. Any other adds to it in one period."""

    # `baseline`: the cumulative hazard that each period has added by each of the task's cuts.
    baseline: Annotated[FiniteFloats, Dims("*", "*"), Ge(0)]

    name = "log"
    gives_row = True

    @property
    def by_period(self) -> Floats:
        """The matrix from the scores to the log of each period's relative hazard."""
        periods = len(self.baseline)
        return np.vstack([np.ones(periods), np.eye(periods)]) if periods > 1 else np.eye(1)

    def inverse(self, scores: Expr) -> Expr:
        relative = apply("exp", (scores @ self.by_period).clip(None, LARGEST_SCORE))
        cumulative = step("relative hazard", relative) @ self.baseline
        return constant(1) - apply("exp", cumulative * -1)

    def width(self, outputs: int) -> int:
        return len(self.baseline.T) * (outputs == len(self.by_period))

    def gauge(self, intercept: Floats) -> Floats:
        return self.by_period

    def _is_consistent(self) -> bool:
        return self.baseline.size > 0 and bool((np.diff(self.baseline) >= 0).all())


@stored("time-to-event")
@dataclass(frozen=True, kw_only=True)
class TimeToEvent(Task):
    classes: Annotated[tuple[Never, ...], Dims("classes"), REQUIRED] = ()
    positive: Annotated[None, REQUIRED] = None
    status: Column
    # `marks`: the status of an event, and then that of a censored row if training had one.
    marks: tuple[str, ...]
    # `cuts`: the ends of the pieces of time. The last is that of the follow-up.
    cuts: Annotated[tuple[Annotated[float, Gt(0)], ...], Dims("*")]
    horizon_at: NonNegativeInt  # the place of the cut at which risks are told and scored
    times: Annotated[tuple[float, ...], UNSAVED] = ()  # by which `predict` is asked for risks

    name = "event"
    metrics: ClassVar[tuple[str, ...]] = ("survival_loss", "concordance", "brier")
    headline: ClassVar[tuple[str, ...]] = ("concordance", "brier", "survival_loss")
    baseline = "risk over time"
    gives_chances = has_times = True

    @property
    def horizon(self) -> float:
        return self.cuts[self.horizon_at]

    @property
    def event(self) -> str:
        """What marks the event, such as "status is 1"."""
        return f"{shortened(self.status.name)} is {shortened(self.marks[0])}"

    def when(self, time: float) -> str:
        """Such as "4 years", if the cells or the heading give the unit, and else "time 4"."""
        if (told := spoken(time, self.column)) != spoken(time):
            return told
        units = _UNIT_OF_TIME.findall(self.target.casefold())
        return f"{told} {units[0]}{'s' * (time != 1)}" if len(units) == 1 else f"time {told}"

    @property
    def description(self) -> str:
        return f"time until the event, where {self.event}"

    @property
    def width(self) -> int:
        return len(self.cuts)

    @property
    def shown(self) -> int:
        return self.horizon_at

    @property
    def names(self) -> tuple[str, ...]:
        return self.marks

    @property
    def companions(self) -> tuple[Column, ...]:
        return (self.status,)

    def scale(self, model: FittedModel) -> LinkScale:
        return HazardScale(model, self)

    def encode(self, values: pl.Series) -> pl.Series:
        return values

    def completed(self, y: pl.Series, table: Table) -> pl.Series:
        if len(lines := table.lines.filter(y < 0)):
            raise GlassfitError(
                f'"{self.target}" is negative in row {lines[0]}, and a time to an event cannot be. '
                f"Correct it or, if it is a code for missing, name it in {option.missing}."
            )
        status = table.frame[self.status.name]
        known = pl.Series(self.marks).cast(status.dtype)
        if len(known) > 1 and len(odd := status.filter(~status.is_in(known.implode())).unique()):
            raise GlassfitError(
                f'"{status.name}" has {quoted(odd.cast(pl.String).sort())}, but a status is '
                f'"{self.marks[0]}" for an event and "{self.marks[1]}" for a censored row.'
            )
        happened: pl.Series = status == known[0]
        return y.abs() * (2.0 * happened.cast(pl.Float64) - 1)

    def strata(self, y: Array) -> Ints:
        return follow_up(y)[1].astype(np.int64)

    def amounts(self, y: Array) -> list[Floats]:
        return []

    def measured(self, y: Array) -> list[Floats]:
        return [follow_up(y)[0]]

    def indicators(self, y: Array) -> Floats:
        """The martingale residuals of the plain guess, by which the log-rank test goes."""
        from glassfit.stats.survival import RiskSets  # which predicting does without

        times, happened = follow_up(y)
        sets = RiskSets.of(times, happened, np.ones(len(y)))
        cumulative = np.cumsum(sets.events / sets.at_risk)[np.searchsorted(sets.times, times)]
        return np.asarray(happened - cumulative)[:, None]

    def as_series(self, y: Array) -> pl.Series:
        return pl.Series(self.indicators(y)[:, 0])

    def chance_among(self, y: Array) -> Callable[[list[int]], float]:
        """No level of a handful of rows is named, however early their events."""
        return lambda some: 1.0

    def check_request(self, interval: float | None, threshold: float | None) -> None:
        for asked, value in ((option.interval, interval), (option.threshold, threshold)):
            if value is not None:
                raise GlassfitError(
                    f"{asked} is not for a time to an event. For the risks by some times, give "
                    f"those in {option.at}."
                )

    def at(self, times: Sequence[float]) -> Self:
        if wrong := [time for time in times if not 0 <= time < np.inf]:
            raise GlassfitError(f"{option.at} takes times of 0 or more, not {wrong[0]:g}.")
        return replace(self, times=tuple(dict.fromkeys(abs(float(time)) for time in times)))

    @property
    def caution(self) -> Finding | None:
        if not (late := [_heading(time) for time in self.times if time > self.cuts[-1]]):
            return None
        message = (
            f"The follow-up ends at {self.when(self.cuts[-1])}, so for {', '.join(late)} the last "
            "hazard is taken to go on, which is untested"
        )
        return Finding("past_follow_up", (self.target,), message)

    def results(self, predicted: Expr) -> dict[str, Expr]:
        risks = {_heading(t): self.risk_by(t, predicted) for t in self.times or [self.horizon]}
        return {"prediction": pick(predicted, [self.horizon_at]), **risks}

    @property
    def legend(self) -> dict[str, str]:
        times = {"prediction": self.horizon} | {
            _heading(t): t for t in self.times or [self.horizon]
        }
        return {
            name: f"the risk of the event ({self.event}) by {self.when(time)}"
            + ", which is past the follow-up" * (time > self.cuts[-1])
            for name, time in times.items()
        }

    def census(self, y: Array) -> tuple[int, ...]:
        events = int(follow_up(y)[1].sum())
        return events, len(y) - events

    def told_census(self, counts: Sequence[int], rows: int) -> str:
        (events, censored), total = counts, sum(counts)
        among = f"{total:,} rows" if total == rows else f"a sample of {total:,} rows"
        return (
            f"Of {among}, {events:,} had the event ({self.event}), and {censored:,} "
            f"({censored / total:.1%}) {'was' if censored == 1 else 'were'} censored."
        )

    def risk_by(self, time: float, predicted: Expr) -> Expr:
        """The cumulative hazard is straight between two cuts, and goes on so past the last."""
        if time in self.cuts:
            return pick(predicted, [self.cuts.index(time)])
        piece = min(int(np.searchsorted(self.cuts, time)), self.width - 1)
        start = self.cuts[piece - 1] if piece else 0.0
        along = (time - start) / (self.cuts[piece] - start)
        before, after = (
            pick(predicted, [k]) if k >= 0 else constant(0) for k in (piece - 1, piece)
        )
        logs = [apply("log", (constant(1) - x).clip(LEAST_SURVIVAL, None)) for x in (before, after)]
        risk = constant(1) - apply("exp", logs[0] + (logs[1] - logs[0]) * along)
        # Rounding must not make a risk fall as time grows.
        return risk.clip(before, after) if along < 1 else risk.clip(after, None)

    def why_constant(self, y: Array) -> str:
        return "no row that models are compared on outlasts the event of another"

    def subject(self, column: int) -> str:
        return f"the risk of the event by {self.when(self.cuts[column])}"

    def spoken(self, predicted: Floats) -> list[str]:
        return chances(predicted)

    def usual_miss(self, predicted: Floats, baseline: Mapping[str, float]) -> float:
        return float(predicted.max())

    def shift(self, old: Floats, new: Floats) -> str:
        return (
            f"In all, {self.subject(self.shown)} is {new[self.shown]:.1%} on average, against "
            f"{old[self.shown]:.1%} in training."
        )

    @property
    def in_time(self) -> str:
        return "when the follow-up starts"

    @property
    def definition(self) -> str:
        return (
            f"Risks and the Brier score are by {self.when(self.horizon)}. The concordance compares "
            "that risk with the order of the events over the whole follow-up. The model's own "
            f"follow-up ends at {self.when(self.cuts[-1])}."
        )

    def comparable(self, metric: str) -> str:
        """The log loss falls as the follow-up gets shorter, whatever the model."""
        return "concordance" if metric == "survival_loss" else metric

    def findings(self, y: Array) -> list[Finding]:
        times, happened = follow_up(y)
        if not happened.any():
            lack = f"No row has the event, where {self.event}, so there is no concordance."
        elif times.max() < self.horizon and not happened[times == times.max()].all():
            lack = f"No row was followed to {self.when(self.horizon)}, so there is no Brier score."
        else:
            return []
        return [Finding("short_follow_up", (self.target,), lack)]

    def about(self) -> dict[str, Any]:
        event = {"column": self.status.name, "value": self.marks[0]}
        return super().about() | {"event": event, "horizon": self.horizon, "end": self.cuts[-1]}

    def _is_consistent(self) -> bool:
        ordered = INCREASING.holds(self.cuts, {}) and np.isfinite(self.cuts).all()
        return bool(ordered) and self.horizon_at < self.width and 1 <= len(self.marks) <= 2


def _heading(time: float) -> str:
    return f"risk_{exactly(time)}"


@dataclass(frozen=True)
class HazardScale(LinkScale):
    """Contributions add up to log(−log(1 − risk)): the log cumulative hazard at the horizon."""

    task: TimeToEvent

    kind = "log"
    limited = False

    @property
    def _link(self) -> Hazard:
        assert isinstance(self.model.link, Hazard)
        return self.model.link

    @property
    def outputs(self) -> list[str]:
        return ["log hazard ratio", *(f"more {period}" for period in self.periods)]

    @property
    def periods(self) -> list[str]:
        task, count = self.task, len(self._link.baseline)
        if count == 1:
            return []
        added = np.diff(self._link.baseline, prepend=0) > 0
        pieces = np.where(added, np.arange(task.width), 0).max(axis=1)
        ends = [task.cuts[piece] for piece in np.maximum.accumulate(pieces)[:-1]]
        inner = (
            f"from {task.when(start) if task.when(start).startswith('time') else spoken(start)} to "
            + task.when(end).removeprefix("time ")
            for start, end in pairwise(ends)
        )
        return [f"up to {task.when(ends[0])}", *inner, f"after {task.when(ends[-1])}"]

    @property
    def viewed(self) -> list[str]:
        return self.outputs[:1]

    @property
    def total(self) -> str:
        return "the log of the hazard ratio"

    @property
    def moved(self) -> Moved:
        return "mean", "the hazard"

    @property
    def outcomes(self) -> tuple[list[str], Floats]:
        return ["log(hazard / baseline hazard)"], np.eye(len(self.model.intercept))[:, :1]

    @property
    def proviso(self) -> str:
        risk = -np.expm1(-self._link.baseline[:, self.task.shown].sum())
        return f"At the baseline hazard, {self.task.subject(self.task.shown)} is {risk:.1%}."

    def by_hand(self, start: Floats) -> str:
        if len(start) > 1:
            return (
                f'A pair with "{self.task.target}" is an effect that changes over time, in steps: '
                f"it has one value {listed(self.periods)}. In each period, the hazard ratio is exp "
                "of the sum of one value from the list under each chart."
            )
        task, hazards = self.task, self._link.baseline[0] * np.exp(start[0])
        by_time = "; ".join(
            f"{spoken(cut)}: {significant(hazard, 5)}"
            for cut, hazard in zip(task.cuts, hazards.tolist(), strict=True)
        )
        return (
            "To work a risk by hand, add one value from the list under each chart. The risk is "
            f"1 − exp(−H × exp(sum)), where H, by {shortened(task.target)}, is {by_time}."
        )

    def explained(self, predicted: Floats, threshold: float | None = None) -> Ints:
        return np.full(len(predicted), self.task.shown)

    def linearised(self, start: Floats, moves: Floats, explained: Ints) -> tuple[Floats, Floats]:
        added, by_period = self._link.baseline[:, self.task.shown], self._link.by_period
        by_period = by_period[:, added > 0]
        before = np.tile(start @ by_period + np.log(added[added > 0]), (len(moves), 1))
        total, shares = shares_of_change(before, moves @ by_period)
        return total, shares @ by_period.T

    def gauged(self, moves: Floats) -> Floats:
        start = self.model.intercept
        return np.asarray(moves @ self.linearised(start, 0 * start[None], np.zeros(1, int))[1].T)

    def name(self, explained: int | None) -> str:
        varying = len(self.model.intercept) > 1
        return f"hazard up to {self.task.when(self.task.horizon)}" if varying else "hazard"

    def of(self, predicted: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(-np.log1p(-predicted)))

    def inverse(self, values: Floats) -> Floats:
        return np.asarray(-np.expm1(-np.exp(np.minimum(values, LARGEST_SCORE))))
