"""Score every setting of one family by its pooled out-of-fold predictions."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from glassfit.diagnostics import collect_warnings
from glassfit.numerics.arrays import Floats, Ints
from glassfit.numerics.threads import parallel_map
from glassfit.selection.family import Family, Fold, Setting, Unsuited
from glassfit.selection.metrics import Metric, resampled_weights
from glassfit.selection.predictor import PROBE_ROWS, Preparation, Recipe, TargetCoding, prepare
from glassfit.selection.problem import Problem
from glassfit.selection.splits import Split

Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]


@dataclass(frozen=True, eq=False)
class Candidate:
    recipe: Recipe
    predictions: Floats  # for `Validation.judged`
    value: float
    training_value: float


@dataclass(frozen=True)
class _FoldResult:
    path: Mapping[Setting, Floats]  # for the judged rows, then for the probe of training rows
    coding: TargetCoding
    probe: Problem
    probe_rows: Ints

    def decoded(self, setting: Setting) -> list[Floats]:
        """Predictions for the judged rows, and for the probe."""
        raw, n_probe = self.path[setting], len(self.probe)
        coding = self.coding.calibrated(self.probe, raw[-n_probe:])
        return np.split(coding.decode(raw), [len(raw) - n_probe])


def _run_fold(
    family: Family, preparation: Preparation, problem: Problem, split: Split
) -> _FoldResult:
    training, coding = prepare(problem.take(split.learn), preparation)
    if training.problem.n_classes == 1 and family.reads_features:
        raise Unsuited("the rows to learn from are all of one class")
    probe = training.problem.some_rows(PROBE_ROWS)
    queries = np.vstack([training.encoder.transform(problem.frame[split.judge]), training.X[probe]])
    fold = Fold(**vars(training), queries=queries, answers=coding.encode(problem.y[split.judge]))
    with collect_warnings():  # a fold's fit speaks through its score; the final fit's are shown
        path = family.path(fold)
    return _FoldResult(path, coding, training.problem.take(probe), split.learn[probe])


@dataclass(frozen=True)
class Validation:
    """The folds and the metric that all families are compared on."""

    problem: Problem
    splits: list[Split]
    metric: Metric
    mapper: Mapper = parallel_map  # where the folds run

    @cached_property
    def rows(self) -> Ints:
        return np.concatenate([split.judge for split in self.splits])

    @cached_property
    def judged(self) -> Problem:
        return self.problem.take(self.rows)

    @cached_property
    def _weightings(self) -> Floats:
        return resampled_weights(self.judged)

    def loss(self, candidate: Candidate) -> float:
        return self.metric.sign * candidate.value

    def replicates(self, candidate: Candidate) -> Floats:
        """The candidate's score on each bootstrap sample, the same samples for all."""
        return self.metric.under(self._weightings, self.judged, candidate.predictions)

    def candidates(self, family: Family, preparation: Preparation) -> Iterator[Candidate]:
        """The settings that every fold reached, and whose score is a number."""
        run = partial(_run_fold, family, preparation, self.problem)
        results: list[_FoldResult] = self.mapper(run, self.splits)
        probe = self.problem.take(np.concatenate([result.probe_rows for result in results]))
        for setting in results[0].path:
            if not all(setting in result.path for result in results):
                continue
            parts = zip(*(result.decoded(setting) for result in results), strict=True)
            predictions, fitted = map(np.concatenate, parts)
            value = self.metric(self.judged, predictions)
            if np.isfinite(value) and np.isfinite(predictions).all():
                recipe = Recipe(family, preparation, dict(setting))
                yield Candidate(recipe, predictions, value, self.metric(probe, fitted))
