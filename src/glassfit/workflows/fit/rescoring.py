"""Second scores, for when a check doubts that the test asked what the user will ask.

They are measured without a leak, on groups that the model has not met, and on later rows.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import Finding, collect_warnings
from glassfit.core.formatting import amount
from glassfit.core.remedies import option
from glassfit.model.expressions.evaluator import as_numbers
from glassfit.model.fitted_model import FittedModel
from glassfit.model.report import Score, SecondScore, Settled
from glassfit.selection.assessment import scores
from glassfit.selection.dataset import Dataset
from glassfit.selection.family import BREAKDOWNS, Unsuited
from glassfit.selection.pipeline import ModelSpec, fit_spec, quietly_fitted
from glassfit.selection.splits import holdout
from glassfit.selection.validation import Validation
from glassfit.tables.table import Table
from glassfit.workflows.checks.leaks import find_leaks, leak_finding
from glassfit.workflows.checks.people import people
from glassfit.workflows.checks.repeats import grouping
from glassfit.workflows.checks.table import time_order
from glassfit.workflows.fit.intervals import NewGroups
from glassfit.workflows.fit.sampling import Sample
from glassfit.workflows.fit.study import Study
from glassfit.workflows.fit.withholding import listed_levels

GROUP_FOLDS = 3  # each costs a fit, and leaves two thirds of the groups to learn from
LATER_SHARE = 0.2
FEWEST_LATER = 30  # rows, on which a good score is more than luck
WORSE = 1.1  # times the test's loss: a second score within this tells the same story

Restudy = Callable[[Sequence[str]], Study]


class Rescored(NamedTuple):
    finding: Finding
    second: SecondScore | None = None


def second_scores(
    table: Table, sample: Sample, study: Study, final: FittedModel, restudy: Restudy
) -> tuple[list[Rescored], NewGroups | None]:
    """Run the checks that doubt the test itself, and for each that fires a harder test."""
    dataset, schema, found = sample.dataset, sample.scan.schema, []
    if leaking := find_leaks(dataset):
        found.append(without_leak(study, leaking, restudy))
    if not (schema.time or schema.group) and (time := time_order(dataset.frame)):
        found.append(on_later_rows(study, dataset, time))
    taken = {*dataset.texts, *(job.name for job in (schema.group, schema.time) if job)}
    free = [column for column in dataset.frame if column.name not in taken]
    target = dataset.task.as_series(dataset.y)
    who = people(table, (column.name for column in free))
    listed = listed_levels(final, dataset.frame, dataset.shareable)
    found += map(Rescored, listed)
    small = (name for one in listed for name in one.columns if name not in taken)
    name = grouping(free, dataset.frame, target, who) or next(small, None)
    if schema.count or name is None or (as_new := as_new_groups(study, name)) is None:
        return found, None
    found.append(on_new_groups(study, name, as_new, read=name in final.columns))
    return found, NewGroups(name, study.predicted, as_new)


def without_leak(study: Study, names: Sequence[str], restudy: Restudy) -> Rescored:
    """Run the whole search again on the same rows, since another family may now be the best."""
    rows, metric = study.unseen, study.search.validation.metric
    with suppress(Unsuited, *BREAKDOWNS):
        if len(names) == rows.frame.width:
            predicted = np.concatenate([trial.baseline() for trial in study.trials])
            lacking = "Without them, which leaves a plain guess"
        else:
            again = restudy(names)
            rows, predicted = again.unseen, again.predicted
            lacking = f"Without {'it' if len(names) == 1 else 'them'}"
        found = scores(rows, predicted)
        beside = f"{lacking}, {metric.label} is {_against(study, found)}."
        finding = leak_finding(names, rows.task.target, beside)
        return Rescored(finding, SecondScore("without_leak", tuple(names), found))
    return Rescored(leak_finding(names, rows.task.target))


def as_new_groups(study: Study, name: str) -> Floats | None:
    """Predict each test row by the chosen model, fitted without any row of that row's group."""
    predicted = []
    with suppress(Unsuited, *BREAKDOWNS):
        for trial in study.trials:
            spec, validation = trial.search.chosen.spec, trial.search.validation
            predicted.append(_across_groups(spec, validation, trial.unseen, name))
        return np.concatenate(predicted)
    return None


def _across_groups(spec: ModelSpec, validation: Validation, unseen: Dataset, name: str) -> Floats:
    seen = validation.dataset
    cells = seen.frame[name].clone().append(unseen.frame[name])
    groups = cells.rank("dense").fill_null(0).to_numpy()
    folds = seen.random().permutation(groups.max() + 1)[groups] % GROUP_FOLDS
    learned, judged = np.split(folds, [len(seen)])
    parts = [
        (np.flatnonzero(learned != k), unseen.frame.filter(judged == k)) for k in np.unique(judged)
    ]
    by_fold = np.concatenate(validation.mapper(partial(_predicted, spec, seen), parts))
    return by_fold[np.argsort(np.argsort(judged, kind="stable"))]


def _predicted(spec: ModelSpec, seen: Dataset, part: tuple[Ints, pl.DataFrame]) -> Floats:
    """Fit to some of the rows that were seen, and predict others."""
    return quietly_fitted(spec, seen.take(part[0])).predict(part[1])


def on_new_groups(study: Study, name: str, predicted: Floats, read: bool) -> Rescored:
    """Score what `as_new_groups` gave. A model must `read` the column to spot a new one."""
    found, task = scores(study.unseen, predicted), study.unseen.task
    label, worse = study.search.validation.metric.label, _is_worse(study, found)
    intervals = " A new one gets a wider interval." if read else " Its intervals are for those too."
    wider = intervals if worse and task.has_intervals else ""
    message = (
        f'Rows with the same "{name}" are alike in "{task.target}". For a new one, {label} is '
        f"{_against(study, found)} for one that the model has learned from.{wider}"
    )
    if worse and study.unseen.times is None:
        message += f" To choose a model for new ones, add {option.group(name)}."
    finding = (Finding if worse else Settled)("ungrouped", (name,), message)
    return Rescored(finding, SecondScore("new_groups", (name,), found))


def on_later_rows(study: Study, dataset: Dataset, name: str) -> Rescored:
    """Fit the chosen model to the earlier rows of a table that is in order of this column."""
    told = f'The rows are in order of "{name}", but were shuffled for testing.'
    advice = f"To predict later rows, add {option.time(name)}."
    rows = dataset.take(np.flatnonzero(dataset.frame[name].is_not_null()))
    rows = replace(rows, groups=None, times=as_numbers(rows.frame[name]))
    with suppress(Unsuited, *BREAKDOWNS), collect_warnings():
        earlier, later = map(rows.take, holdout(rows, LATER_SHARE))
        found = scores(later, fit_spec(study.search.chosen.spec, earlier).predict(later.frame))
        message = (
            f"{told} Fitted to the earlier rows and tested on the latest {len(later):,}, "
            f"{study.search.validation.metric.label} is {_against(study, found)}. {advice}"
        )
        doubted = len(later) < FEWEST_LATER or _is_worse(study, found)
        finding = (Finding if doubted else Settled)("time_order", (name,), message)
        return Rescored(finding, SecondScore("later_rows", (name,), found))
    return Rescored(Finding("time_order", (name,), f"{told} That flatters a forecast. {advice}"))


def _both(study: Study, found: dict[str, Score]) -> tuple[float, float]:
    """Return the second score and the test's own."""
    metric = study.search.validation.metric
    return found[metric.name].value, metric(study.unseen, study.predicted)


def _against(study: Study, found: dict[str, Score]) -> str:
    second, first = (amount(value) for value in _both(study, found))
    return f"{second}, against {first}"


def _is_worse(study: Study, found: dict[str, Score]) -> bool:
    second, first = map(study.search.validation.metric.shortfall, _both(study, found))
    return not second <= WORSE * first
