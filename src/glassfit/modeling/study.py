"""Choose a model on some rows, and assess that choice on others."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glassfit.diagnostics import GlassfitError, collect_warnings
from glassfit.modeling.assessment import COVERAGE_LEVEL
from glassfit.modeling.intervals import Intervals
from glassfit.modeling.options import FitOptions
from glassfit.numerics.arrays import Array, Floats, Ints
from glassfit.numerics.threads import parallel_map
from glassfit.progress import progress
from glassfit.selection.families import BASELINE
from glassfit.selection.metrics import METRICS, Metric, metrics_for
from glassfit.selection.predictor import Predictor, Preparation, Recipe, fit_recipe
from glassfit.selection.problem import Problem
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
    predictor: Predictor
    unseen: Problem

    @cached_property
    def predicted(self) -> Floats:
        return self.predictor.predict(self.unseen.frame)

    def baseline(self) -> Floats:
        recipe = Recipe(BASELINE, Preparation(), {})
        return fit_recipe(recipe, self.search.validation.problem).predict(self.unseen.frame)

    def bounds(self) -> tuple[Floats, Floats]:
        encoder, judged = self.predictor.encoder, self.search.validation.judged
        intervals = Intervals.learn(judged, self.search.chosen.predictions, encoder)
        X = encoder.transform(self.unseen.frame)
        return intervals.bounds(encoder, X, self.predicted, COVERAGE_LEVEL)


class Honest(NamedTuple):
    """Predictions for rows of the table, each from a model that did not learn from that row."""

    rows: Ints
    predictions: Floats
    part: Array  # "fold 1", "fold 2", … or "test"


@dataclass(frozen=True)
class Study:
    search: Search  # the one whose choice is shipped
    trials: list[Trial]
    unseen: Problem  # the trials' rows, in turn
    honest: Honest
    nested: bool


def study(
    problem: Problem, test: Problem | None, options: FitOptions, plan: Plan, mapper: Mapper
) -> Study:
    """Test rows are set aside before anything is learned; a small table is tested fold by fold."""

    def search(rows: Problem, plan: Plan = plan) -> Search:
        share = options.validation_size
        splits = (
            [holdout(rows, share)] if share else folds(rows, options.folds or _default_folds(rows))
        )
        running = Search(Validation(rows, splits, _metric(problem, options), mapper), plan)
        with progress("Comparing models", len(plan.families(rows))) as advance:
            running.run(advance)
        return running

    if test is None and options.test_size is None and _too_small(problem):
        return _nested(problem, search)
    if test is not None:
        trial = _trial(search(problem), test)
        return Study(trial.search, [trial], test, _out_of_fold(trial.search), nested=False)
    split = holdout(problem, options.test_size or TEST_SIZE)
    if len(split.learn) < 3:
        raise GlassfitError("--test-size leaves too few rows to learn from. Lower it.")
    trial = _trial(search(problem.take(split.learn)), problem.take(split.judge))
    folded = _out_of_fold(trial.search)
    honest = Honest(
        np.append(split.learn[folded.rows], split.judge),
        np.concatenate([folded.predictions, trial.predicted]),
        np.append(folded.part, ["test"] * len(split.judge)),
    )
    return Study(trial.search, [trial], trial.unseen, honest, nested=False)


def _default_folds(rows: Problem) -> int:
    """A handful of rows are left out one at a time, so that no shuffle decides the choice."""
    return len(rows) if len(rows) <= 2 * FOLDS else FOLDS


def _too_small(problem: Problem) -> bool:
    few_groups = problem.groups is not None and len(np.unique(problem.groups)) < GROUPS_TO_SPARE
    return len(problem) < ROWS_TO_SPARE or few_groups


def _nested(problem: Problem, search: Callable[..., Search]) -> Study:
    """The whole search is run again without each fold, so the score covers the choice too."""
    main, outer = search(problem), folds(problem, FOLDS)
    plan = replace(main.plan, models=tuple(f.name for f in main.ran()), deadline=math.inf)

    def run(split: Split) -> Trial:
        return _trial(search(problem.take(split.learn), plan), problem.take(split.judge))

    with progress("Assessing the choice", None):
        trials = parallel_map(run, outer)
    honest = _pooled(outer, np.concatenate([trial.predicted for trial in trials]))
    return Study(main, trials, problem.take(honest.rows), honest, nested=True)


def _trial(search: Search, unseen: Problem) -> Trial:
    with collect_warnings():
        return Trial(search, fit_recipe(search.chosen.recipe, search.validation.problem), unseen)


def _out_of_fold(search: Search) -> Honest:
    return _pooled(search.validation.splits, search.chosen.predictions)


def _pooled(splits: list[Split], predictions: Floats) -> Honest:
    names = [f"fold {number}" for number in range(1, len(splits) + 1)]
    part = np.repeat(names, [len(split.judge) for split in splits])
    return Honest(np.concatenate([split.judge for split in splits]), predictions, part)


def _metric(problem: Problem, options: FitOptions) -> Metric:
    suitable = metrics_for(problem)
    if problem.n_classes and "perceptron" in (options.models or ()):
        suitable, reason = (METRICS["accuracy"],), "a perceptron gives no probabilities"
    else:
        reason = f"this is {'classification' if problem.n_classes else 'regression'}"
    if options.metric is not None and METRICS[options.metric] not in suitable:
        names = ", ".join(metric.name for metric in suitable)
        raise GlassfitError(f"--metric {options.metric} won't do, since {reason}. Use {names}.")
    return METRICS[options.metric] if options.metric else suitable[0]
