"""Choose a model on some rows, and assess that choice on others."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from glassfit.core.arrays import Array, Floats, Ints
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.progress import progress
from glassfit.core.remedies import option
from glassfit.model.fitted_model import FittedModel
from glassfit.model.horizon import Horizon
from glassfit.numerics.executor import Executor
from glassfit.numerics.threads import parallel_map
from glassfit.selection.assessment import COVERAGE_LEVEL
from glassfit.selection.dataset import Dataset
from glassfit.selection.metrics import Metric
from glassfit.selection.pipeline import ModelSpec, Preparation, fit_spec, quietly_fitted
from glassfit.selection.search import Search, SearchPlan
from glassfit.selection.splits import Split, folds, holdout
from glassfit.selection.validation import Mapper, Validation
from glassfit.workflows.fit.intervals import learn_intervals

T = TypeVar("T")

FOLDS, FEWEST_FOLDS = 5, 2
ENOUGH_ROWS, ENOUGH_OTHERS = 1000, 100  # to compare on; and of those, not of the commonest value
AMPLE_ROWS = 1600  # where intervals are learned from their errors, or the best score is sought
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
        found = learn_intervals(held_out, self.search.chosen.predictions, model)
        if found is None:
            return ()
        return found.bounds(model, self.unseen.frame, self.predicted, COVERAGE_LEVEL, self.horizon)

    @property
    def horizon(self) -> Horizon | None:
        seen = self.search.validation.dataset
        if seen.time_column is None or seen.times is None or self.unseen.times is None:
            return None
        last = float(seen.times.max())
        return Horizon(seen.time_column, last, max(float(self.unseen.times.max()) - last, 0.0))


@dataclass(frozen=True)
class Splitting:
    """How the user asked for the rows to be divided."""

    test_size: float | None
    validation_size: float | None
    folds: int | None
    out_of_fold: object  # if given, every row needs a prediction
    prefer: str = "simple"

    def is_nested(self, dataset: Dataset) -> bool:
        few_groups = dataset.groups is not None and len(np.unique(dataset.groups)) < GROUPS_TO_SPARE
        return self.test_size is None and (len(dataset) < ROWS_TO_SPARE or few_groups)

    def for_test(self, rows: Dataset) -> list[Split]:
        if self.is_nested(rows):
            return folds(rows, FOLDS)
        split = holdout(rows, self.test_size or TEST_SIZE)
        if self.test_size and (lack := _lack(rows.take(split.train))) and not _lack(rows):
            raise GlassfitError(
                f"{option.test_size} leaves too few {lack} to learn from. Lower it."
            )
        return [split]

    def trainings(self, dataset: Dataset, tested_elsewhere: bool) -> list[Ints]:
        """Every set of rows that `study` and the refit will compare or assess a model by."""
        light, searched = (
            replace(dataset, frame=pl.DataFrame({"y": dataset.y})),
            [np.arange(len(dataset))],
        )
        searched += [] if tested_elsewhere else [split.train for split in self.for_test(light)]
        inner = (
            rows[split.train]
            for rows in searched
            for split in chain(*self.for_validation(light.take(rows)))
        )
        return [*searched, *inner]

    def for_validation(self, rows: Dataset) -> tuple[list[Split], list[Split]]:
        """Return the folds that every family runs on, and those kept for a choice in doubt."""
        if self.validation_size:
            return [holdout(rows, self.validation_size)], []
        # A handful of rows are left out one at a time, so that no shuffle decides the choice.
        splits = folds(rows, self.folds or (len(rows) if len(rows) <= 2 * FOLDS else FOLDS))
        best = self.prefer == "best"  # whose choice is never put to the spare folds
        most = 0 if self.folds or self.out_of_fold else FEWEST_FOLDS if best else len(splits)
        enough = AMPLE_ROWS if best or rows.task.has_intervals else ENOUGH_ROWS
        counts = range(FEWEST_FOLDS, min(most, len(splits)) + 1)
        count = next((k for k in counts if _are_enough(rows, splits[:k], enough)), len(splits))
        return splits[:count], splits[count:]


def _are_enough(rows: Dataset, splits: list[Split], enough: int) -> bool:
    """Whether these folds alone tell the families apart, so that the others can be spared."""
    held = np.concatenate([split.test for split in splits])
    judged = rows.y[held]
    units = len(judged) if rows.groups is None else len(np.unique(rows.groups[held]))
    if rows.times is not None or units < enough:
        return False
    return bool(len(judged) - np.unique(judged, return_counts=True)[1].max() >= ENOUGH_OTHERS)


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

    @cached_property
    def predicted(self) -> Floats:
        """For `unseen`."""
        return np.concatenate([trial.predicted for trial in self.trials])

    def horizon(self, last: float) -> Horizon | None:
        """The longest that was tested, from the refit's `last` time."""
        tested = filter(None, (trial.horizon for trial in self.trials))
        longest = max(tested, key=lambda horizon: horizon.ahead, default=None)
        return longest and replace(longest, last=float(last))


def study(
    dataset: Dataset,
    test: Dataset | None,
    splitting: Splitting,
    metric: Metric,
    plan: SearchPlan,
    mapper: Mapper,
    executor: Executor,
    refit: Callable[[ModelSpec], T],
) -> tuple[Study, T]:
    """Test rows are set aside before anything is learned; a small table is tested fold by fold.

    The choice is handed to `refit`, which runs while the model to be tested is fitted.
    """

    def search(rows: Dataset, plan: SearchPlan = plan) -> Search:
        splits, spare = splitting.for_validation(rows)
        validation = Validation(rows, splits, metric, mapper, spare)
        validation.check_metric()
        running = Search(validation, plan)
        with progress("Comparing models", len(plan.families_for(rows)), running) as advance:
            running.run(advance)
        return running

    if test is None and splitting.is_nested(dataset):
        nested = _nested(dataset, splitting.for_test(dataset), search)
        return nested, refit(nested.search.chosen.spec)

    def tested(rows: Dataset, unseen: Dataset) -> tuple[Trial, T]:
        spec = (done := search(rows)).chosen.spec
        with executor.meanwhile(partial(quietly_fitted, spec, rows)) as model:
            final = refit(spec)
            return Trial(done, model(), unseen), final

    if test is not None:
        trial, final = tested(dataset, test)
        return Study(trial.search, [trial], test, _out_of_fold(trial.search), nested=False), final
    (split,) = splitting.for_test(dataset)
    trial, final = tested(dataset.take(split.train), dataset.take(split.test))
    folded = _out_of_fold(trial.search)
    out_of_fold = OutOfFoldPredictions(
        np.append(split.train[folded.rows], split.test),
        np.concatenate([folded.predictions, trial.predicted]),
        np.append(folded.part, ["test"] * len(split.test)),
    )
    return Study(trial.search, [trial], trial.unseen, out_of_fold, nested=False), final


def _lack(rows: Dataset) -> str | None:
    """What there are too few of to compare models."""
    if len(rows) < 3:
        return "rows"
    if np.count_nonzero(rows.task.among(rows.y)[1]) == 1:
        return "classes"
    ties = {"groups": rows.groups, "times": rows.times}
    return next((name for name, x in ties.items() if x is not None and np.ptp(x) == 0), None)


def _nested(dataset: Dataset, outer: list[Split], search: Callable[..., Search]) -> Study:
    """The whole search is run again without each fold, so the score covers the choice too."""
    main = search(dataset)
    contenders = [*filter(main.plan.may_ship, main.ran())]
    plan = replace(main.plan, families=contenders, named=True, deadline=math.inf)

    def run(split: Split) -> Trial:
        done = search(rows := dataset.take(split.train), plan)
        return Trial(done, quietly_fitted(done.chosen.spec, rows), dataset.take(split.test))

    with progress("Assessing the choice", None):
        trials = parallel_map(run, outer)
    out_of_fold = _pooled(outer, np.concatenate([trial.predicted for trial in trials]))
    return Study(main, trials, dataset.take(out_of_fold.rows), out_of_fold, nested=True)


def _out_of_fold(search: Search) -> OutOfFoldPredictions:
    return _pooled(search.validation.splits, search.chosen.predictions)


def _pooled(splits: list[Split], predictions: Floats) -> OutOfFoldPredictions:
    names = [f"fold {number}" for number in range(1, len(splits) + 1)]
    part = np.repeat(names, [len(split.test) for split in splits])
    return OutOfFoldPredictions(np.concatenate([split.test for split in splits]), predictions, part)
