"""Choose a model on some rows, and assess that choice on others."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glassfit.diagnostics import GlassfitError, collect_warnings
from glassfit.fitting.intervals import learn_intervals
from glassfit.model.fitted_model import FittedModel
from glassfit.numerics.arrays import Array, Floats, Ints
from glassfit.numerics.threads import parallel_map
from glassfit.progress import progress
from glassfit.selection.assessment import COVERAGE_LEVEL
from glassfit.selection.dataset import Dataset
from glassfit.selection.metrics import Metric
from glassfit.selection.pipeline import ModelSpec, Preparation, fit_spec
from glassfit.selection.search import Plan, Search
from glassfit.selection.splits import Split, folds, holdout
from glassfit.selection.validation import Mapper, Validation

FOLDS = 5
TEST_SIZE = 0.2
ROWS_TO_SPARE = 100  # with fewer, a test score would be mostly luck
GROUPS_TO_SPARE = 10


@dataclass(frozen=True)
class Trial:
    """The model that a search chose, fitted to that search's rows, and rows it has not seen."""

    search: Search
    model: FittedModel
    unseen: Dataset

    @cached_property
    def predicted(self) -> Floats:
        return self.model.predict(self.unseen.frame)

    def baseline(self) -> Floats:
        spec = ModelSpec(self.search.plan.baseline, Preparation(), {})
        return fit_spec(spec, self.search.validation.dataset).predict(self.unseen.frame)

    def bounds(self) -> Sequence[Floats]:
        held_out, model = self.search.validation.held_out, self.model
        found = learn_intervals(held_out, self.search.chosen.predictions, model.variables)
        return (
            found.bounds(model, self.unseen.frame, self.predicted, COVERAGE_LEVEL) if found else ()
        )


@dataclass(frozen=True)
class Splitting:
    """How the user asked for the rows to be divided."""

    test_size: float | None
    validation_size: float | None
    folds: int | None

    def for_validation(self, rows: Dataset) -> list[Split]:
        if self.validation_size:
            return [holdout(rows, self.validation_size)]
        # A handful of rows are left out one at a time, so that no shuffle decides the choice.
        return folds(rows, self.folds or (len(rows) if len(rows) <= 2 * FOLDS else FOLDS))


class OutOfFoldPredictions(NamedTuple):
    """Predictions for rows of the table, each from a model that did not learn from that row."""

    rows: Ints
    predictions: Floats
    part: Array  # "fold 1", "fold 2", … or "test"


@dataclass(frozen=True)
class Study:
    search: Search  # the one whose choice is shipped
    trials: list[Trial]
    unseen: Dataset  # the trials' rows, in turn
    out_of_fold: OutOfFoldPredictions
    nested: bool


def study(
    dataset: Dataset,
    test: Dataset | None,
    splitting: Splitting,
    metric: Metric,
    plan: Plan,
    mapper: Mapper,
) -> Study:
    """Test rows are set aside before anything is learned; a small table is tested fold by fold."""

    def search(rows: Dataset, plan: Plan = plan) -> Search:
        running = Search(Validation(rows, splitting.for_validation(rows), metric, mapper), plan)
        with progress("Comparing models", len(plan.families_for(rows)), running) as advance:
            running.run(advance)
        return running

    if test is None and splitting.test_size is None and _too_small(dataset):
        return _nested(dataset, search)
    if test is not None:
        trial = _trial(search(dataset), test)
        return Study(trial.search, [trial], test, _out_of_fold(trial.search), nested=False)
    split = holdout(dataset, splitting.test_size or TEST_SIZE)
    if len(split.train) < 3:
        raise GlassfitError("--test-size leaves too few rows to learn from. Lower it.")
    trial = _trial(search(dataset.take(split.train)), dataset.take(split.test))
    folded = _out_of_fold(trial.search)
    out_of_fold = OutOfFoldPredictions(
        np.append(split.train[folded.rows], split.test),
        np.concatenate([folded.predictions, trial.predicted]),
        np.append(folded.part, ["test"] * len(split.test)),
    )
    return Study(trial.search, [trial], trial.unseen, out_of_fold, nested=False)


def _too_small(dataset: Dataset) -> bool:
    few_groups = dataset.groups is not None and len(np.unique(dataset.groups)) < GROUPS_TO_SPARE
    return len(dataset) < ROWS_TO_SPARE or few_groups


def _nested(dataset: Dataset, search: Callable[..., Search]) -> Study:
    """The whole search is run again without each fold, so the score covers the choice too."""
    main, outer = search(dataset), folds(dataset, FOLDS)
    plan = replace(main.plan, families=main.ran(), named=True, deadline=math.inf)

    def run(split: Split) -> Trial:
        return _trial(search(dataset.take(split.train), plan), dataset.take(split.test))

    with progress("Assessing the choice", None):
        trials = parallel_map(run, outer)
    out_of_fold = _pooled(outer, np.concatenate([trial.predicted for trial in trials]))
    return Study(main, trials, dataset.take(out_of_fold.rows), out_of_fold, nested=True)


def _trial(search: Search, unseen: Dataset) -> Trial:
    with collect_warnings():
        return Trial(search, fit_spec(search.chosen.spec, search.validation.dataset), unseen)


def _out_of_fold(search: Search) -> OutOfFoldPredictions:
    return _pooled(search.validation.splits, search.chosen.predictions)


def _pooled(splits: list[Split], predictions: Floats) -> OutOfFoldPredictions:
    names = [f"fold {number}" for number in range(1, len(splits) + 1)]
    part = np.repeat(names, [len(split.test) for split in splits])
    return OutOfFoldPredictions(np.concatenate([split.test for split in splits]), predictions, part)
