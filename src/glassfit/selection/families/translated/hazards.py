"""An additive model of the log hazard, as a Poisson model of a row for each period at risk.

Time is a column, so a pair with it is an effect that changes over time. Exposure is counted in the
cumulative hazard of all rows together, on which clock the baseline is nearly flat. So a few periods
are enough. Of very many derived rows without an event, a sample takes on the others' exposure. The
baseline is then estimated afresh on the task's finer pieces, given the terms.
"""

from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import Certificate, counted
from glassfit.model.expressions.evaluator import Evaluator
from glassfit.model.fitted_model import FittedModel
from glassfit.model.tasks.event import LARGEST_SCORE, Hazard, TimeToEvent, follow_up
from glassfit.model.tasks.regression import Regression
from glassfit.model.terms.routed import TimeVarying, to_output
from glassfit.model.terms.term import Term
from glassfit.selection.dataset import Dataset
from glassfit.selection.families.additive.family import Additive
from glassfit.selection.families.translated.family import BySize, Submodel, Translated
from glassfit.selection.families.translated.recounting import recounted
from glassfit.selection.family import Fold, Training, Unsuited
from glassfit.selection.rare_levels import had_by_enough
from glassfit.stats.baseline_hazard import PieceData, smooth_hazards
from glassfit.stats.survival import RiskSets, hazard_spent

PERIODS = {5: 30, 10: 1000}  # up to so many, if each then has so many events
MOST_QUIET_ROWS = 150_000  # derived rows without an event, past which a sample stands for them


class Periods(NamedTuple):
    """Runs of the task's pieces, with about equal shares of the events."""

    of_piece: Ints
    ends: Floats
    times: Floats  # that stand for them in the column of time
    events: int

    @classmethod
    def of(cls, rows: Dataset) -> "Periods":
        assert isinstance(rows.task, TimeToEvent)
        cuts, (times, happened) = np.array(rows.task.cuts), follow_up(rows.y)
        events = np.bincount(np.searchsorted(cuts, times[happened]), minlength=len(cuts))
        events = events[: len(cuts)]
        count = max(np.clip(events.sum() // each, 1, most) for most, each in PERIODS.items())
        share = (events.cumsum() - events / 2) / max(events.sum(), 1)
        of_piece = np.unique(np.minimum(share * count, count - 1).astype(int), return_inverse=True)[
            1
        ]
        runs = [cuts[of_piece == period] for period in range(of_piece.max() + 1)]
        ends, middles = np.array([(run[-1], run[(len(run) - 1) // 2]) for run in runs]).T
        return cls(of_piece, ends, middles, int(events.sum()))


class Hazards(Translated):
    titles: ClassVar = {"event": "an additive model of the log hazard"}
    words: ClassVar = Additive.words
    baseline_title = "the baseline, one curve of risk for every row"
    # A hazard ratio is read as adjusted for the other columns, and a treatment that few rows had
    # hardly moves the loss. So a model that is quick to read keeps all that the evidence supports.
    fewest_terms = 14

    def fit(self, training: Training, params: dict[str, Any]) -> FittedModel:
        rows, periods = training.dataset, Periods.of(training.dataset)
        if self.inner is None or not periods.events:
            return _plain_guess(training, periods)
        part = _part(rows, periods)
        poisson = self.knowing(params).fit_part(training, part, params.get("max_terms"))
        return hazard_model(poisson, rows, part.rows, periods)

    def by_size(self, fold: Fold, params: dict[str, Any]) -> BySize:
        """To be quick, the baseline is here the plain guess's, times the model's curve of time."""
        rows, periods, queries = fold.dataset, Periods.of(fold.dataset), fold.query_frame
        if not periods.events:
            raise Unsuited("the rows to learn from have no event")
        part, count = _part(rows, periods), len(periods.ends)
        each = queries[np.arange(queries.height).repeat(count)].with_columns(
            pl.Series(rows.task.target, np.tile(periods.times, queries.height)),
            pl.lit(1.0).alias(str(part.rows.exposure)),
        )
        link = _plain_guess(fold, periods).link
        assert isinstance(link, Hazard)
        added = np.diff(link.baseline[0], prepend=0)
        path = self.path_of_part(fold, part, each, params.get("max_terms"))
        for most, (rates, size) in path.models.items():
            hazards = rates.reshape(-1, count)[:, periods.of_piece] * added
            path.models[most] = -np.expm1(-hazards.cumsum(axis=1)), size
        return path


def _plain_guess(training: Training, periods: Periods) -> FittedModel:
    claim = f"Every prediction is the smoothed risk of {len(training.dataset):,} training rows."
    flat = training.model([], Certificate(True, claim), 0.0)
    return _with_baseline(flat, training.dataset, periods)


def _part(rows: Dataset, periods: Periods) -> Submodel:
    derived = rows_at_risk(rows, periods)
    return Submodel(
        "", derived, "poisson", {"exposure": derived.exposure, "baseline": rows.task.target}
    )


def rows_at_risk(rows: Dataset, periods: Periods) -> Dataset:
    """Return a row for each period in which a row was at risk, with 1 if its event came then."""
    (times, happened), time = follow_up(rows.y), rows.task.target
    reached, at_ends = _on_the_clock(rows, periods.ends)
    spent = np.minimum(reached[:, None], at_ends) - np.append(0, at_ends[:-1])
    row, period = np.nonzero(spent > 0)
    y = happened[row] & (np.searchsorted(periods.ends, times[row]) == period)
    chances = np.where(y, 1, min(MOST_QUIET_ROWS / max(int((~y).sum()), 1), 1))
    kept = rows.random().random(len(y)) < chances
    exposures, row, period, y = (x[kept] for x in (spent[row, period] / chances, row, period, y))
    exposure = "exposure"
    while exposure in (*rows.frame.columns, time):
        exposure += "_"
    added = pl.Series(time, periods.times[period]), pl.Series(exposure, exposures)
    derived = rows.take(row)
    return replace(
        derived,
        frame=derived.frame.hstack(list(added)),
        y=y.astype(np.float64),
        task=Regression(rows.task.column),
        exposure=exposure,
        shareable=_shareable(rows),
    )


def _on_the_clock(rows: Dataset, ends: Floats) -> tuple[Floats, Floats]:
    """Return the cumulative hazard of all rows at each row's own end, and at the `ends`.

    An event at a shared time is placed as far into that time's hazard as it is on average.
    """
    times, happened = follow_up(rows.y)
    sets = RiskSets.of(times, happened, rows.weights)
    left = np.maximum(
        sets.at_risk - sets.events, sets.events.min(where=sets.events > 0, initial=1) / 2
    )
    jumps = np.log1p(sets.events / left)
    clock, place = np.append(0, jumps.cumsum()), np.searchsorted(sets.times, times)
    reached = np.where(happened, clock[place] + hazard_spent(jumps[place]), clock[place + 1])
    return reached, clock[np.searchsorted(sets.times, ends, side="right")]


def _shareable(rows: Dataset) -> dict[str, frozenset[str]]:
    """A level or a word of one row must not pass for a common one, once that row is several."""
    found = {}
    for column in (column for column in rows.frame if column.dtype == pl.String):
        common = had_by_enough(column, np.arange(len(rows)), column.name in rows.texts)
        found[column.name] = common.intersection(rows.shareable.get(column.name, common))
    return found


def hazard_model(
    poisson: FittedModel, rows: Dataset, derived: Dataset, periods: Periods
) -> FittedModel:
    """Return the Poisson model of the derived rows as a model of the rows."""
    time, own = rows.task.target, {rows.task.target, derived.exposure}
    kept = [term for term in poisson.terms if not own.issuperset(term.columns)]
    count = len(periods.ends)
    outputs = 1 + count if count > 1 and any(time in term.columns for term in kept) else 1

    def routed(term: Term) -> Term:
        if time in term.columns:
            return TimeVarying(term, np.eye(outputs)[-count:], "", time, periods.times)
        return to_output(recounted(term, rows), 0, outputs)

    claim = (
        f"Each of {len(rows):,} rows was followed through up to {counted(count, 'period')}, which "
        f"gave the rows of a Poisson model. {poisson.certificate.claim} Any curve of "
        f'"{time}" is among those terms, and then gave way to a smooth baseline hazard.'
    )
    model = replace(
        poisson,
        variables=tuple(variable for variable in poisson.variables if variable.column not in own),
        intercept=np.zeros(outputs),
        terms=tuple(map(routed, kept)),
        certificate=replace(poisson.certificate, claim=claim),
    )
    return _with_baseline(model, rows, periods)


def _with_baseline(model: FittedModel, rows: Dataset, periods: Periods) -> FittedModel:
    assert isinstance(rows.task, TimeToEvent)
    cuts, (times, happened) = np.array(rows.task.cuts), follow_up(rows.y)
    of_piece = periods.of_piece * (len(model.intercept) > 1)
    in_period = np.eye(of_piece.max() + 1)[:, of_piece]
    scores = np.vstack([Evaluator(part)(model.scores) for part in model.slices(rows.frame)])
    relative = np.exp(np.minimum(scores @ Hazard(in_period).by_period, LARGEST_SCORE))
    piece, starts = np.searchsorted(cuts, times), np.append(0, cuts[:-1])
    events = np.flatnonzero(happened & (piece < len(cuts)))

    def exposure(k: int) -> float:
        share = np.clip((times - starts[k]) / (cuts[k] - starts[k]), 0, 1)
        return float((rows.weights * share * ~(happened & (piece == k))) @ relative[:, of_piece[k]])

    data = PieceData(
        np.array([exposure(k) for k in range(len(cuts))]),
        piece[events],
        relative[events, of_piece[piece[events]]],
        rows.weights[events],
    )
    return replace(model, link=Hazard((in_period * smooth_hazards(cuts, data)).cumsum(axis=1)))
