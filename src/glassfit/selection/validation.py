"""Score every setting of one family by its pooled out-of-fold predictions."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import GlassfitError, collect_warnings
from glassfit.core.remedies import option
from glassfit.numerics.processes import Scratch
from glassfit.numerics.threads import parallel_map
from glassfit.selection.dataset import Dataset
from glassfit.selection.family import Family, Fold, Setting, Size, SizedPath, Unsuited, setting
from glassfit.selection.metrics import Metric, resampled_weights, spread
from glassfit.selection.pipeline import PROBE_ROWS, ModelSpec, Preparation, TargetCoding, prepare
from glassfit.selection.splits import Split

MOST_KEPT_CELLS = 2_000_000  # in all the folds of one preparation

Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]


@dataclass(frozen=True, eq=False)
class Candidate:
    spec: ModelSpec
    predictions: Floats  # for `Validation.held_out`
    value: float
    training_value: float
    size: Size | None = None  # of the folds' middle model, if the family's path tells
    settled: dict[str, Any] = field(default_factory=dict)  # what the folds' fits agree on


class Gap(NamedTuple):
    """How much greater one candidate's loss is than another's, with its 95% paired interval."""

    value: float
    stderr: float
    lower: float
    upper: float


@dataclass(frozen=True)
class _FoldResult:
    path: Mapping[Setting, Floats]  # for the held-out rows, then for the probe of training rows
    coding: TargetCoding
    probe: Dataset
    probe_rows: Ints

    def decoded(self, point: Setting) -> list[Floats]:
        """Predictions for the held-out rows, and for the probe."""
        raw, n_probe = self.path[point], len(self.probe)
        coding = self.coding.calibrated(self.probe, raw[-n_probe:])
        return np.split(coding.decode(raw), [len(raw) - n_probe])


class _Prepared(NamedTuple):
    fold: Fold
    coding: TargetCoding
    probe: Dataset  # some of the training rows, without their features
    probe_rows: Ints


@dataclass(frozen=True)
class _Folds:
    """Encodes each fold for a family. Small ones are kept for the next family."""

    dataset: Dataset
    splits: list[Split]
    _kept: dict[tuple[Preparation, int], _Prepared] = field(default_factory=Scratch)

    def run(
        self, family: Family, preparation: Preparation, only: Sequence[Setting], number: int
    ) -> _FoldResult:
        fold, coding, probe, probe_rows = self._kept.get((preparation, number)) or self._new(
            preparation, number
        )
        if fold.dataset.n_classes == 1 and family.form.reads_features:
            raise Unsuited("the rows to learn from are all of one class")
        with collect_warnings():  # a fold's fit speaks through its score; the final fit's are shown
            path = family.path(replace(fold, only=only))
        return _FoldResult(path, coding, probe, probe_rows)

    def _new(self, preparation: Preparation, number: int) -> _Prepared:
        dataset, split = self.dataset, self.splits[number]
        training, coding = prepare(dataset.take(split.train), preparation)
        probe = training.dataset.some_rows(PROBE_ROWS)
        frame = dataset.frame[np.append(split.test, split.train[probe])]
        queries, answers = training.encoder.transform(frame), coding.encode(dataset.y[split.test])
        fold = Fold(**vars(training), query_frame=frame, queries=queries, answers=answers)
        prepared = _Prepared(fold, coding, training.dataset.bare.take(probe), split.train[probe])
        if fold.X.size * len(self.splits) <= MOST_KEPT_CELLS:
            self._kept[preparation, number] = prepared
        return prepared


@dataclass(frozen=True)
class Validation:
    """The folds and the metric that all families are compared on."""

    dataset: Dataset
    splits: list[Split]
    metric: Metric
    mapper: Mapper = parallel_map  # where the folds run
    spare: Sequence[Split] = ()  # the folds that are run only for a choice that is in doubt

    @cached_property
    def rows(self) -> Ints:
        return np.concatenate([split.test for split in self.splits])

    @cached_property
    def held_out(self) -> Dataset:
        return self.dataset.take(self.rows)

    @property
    def share_run(self) -> float:
        """Of the folds of a cross-validation, which a long table does not need in full."""
        in_part = len(self.splits) > 1 and self.dataset.times is None
        return len(self.rows) / len(self.dataset) if in_part else 1.0

    @cached_property
    def _folds(self) -> _Folds:
        return _Folds(self.dataset, self.splits)

    @cached_property
    def _weightings(self) -> Floats:
        return resampled_weights(self.held_out)[1:]

    @cached_property
    def _replicates(self) -> WeakKeyDictionary[Candidate, Floats]:
        return WeakKeyDictionary()

    @cached_property
    def whole(self) -> "Validation":
        """With the spare folds too."""
        return replace(self, splits=[*self.splits, *self.spare], spare=())

    @cached_property
    def _rest(self) -> "Validation":
        return replace(self, splits=[*self.spare], spare=())

    def completed(self, candidate: Candidate) -> Candidate:
        """Return the candidate as scored on the `whole`, by running it on the spare folds."""
        spec = candidate.spec
        for more in self._rest.candidates(spec.family, spec.preparation, [setting(**spec.params)]):
            if more.spec.params == spec.params:
                predictions = np.concatenate([candidate.predictions, more.predictions])
                value = self.metric(self.whole.held_out, predictions)
                return replace(candidate, predictions=predictions, value=value)
        raise Unsuited(f"{spec.family.name} gave no finite score there")

    def check_metric(self) -> None:
        """AUC needs two classes among the judged rows, and R² two values."""
        y, task = self.held_out.y, self.dataset.task
        if self.metric.name not in ("auc", "r2") or np.ptp(y) > 0:
            return
        why = task.why_constant(self.dataset.y)
        raise GlassfitError(
            f"{option.metric(self.metric.name)} has no value here, as {why}. Use {task.metrics[0]}."
        )

    def loss(self, candidate: Candidate) -> float:
        return self.metric.sign * candidate.value

    def replicates(self, candidate: Candidate) -> Floats:
        """The candidate's score on each bootstrap sample, the same samples for all."""
        if candidate not in self._replicates:
            scores = self.metric.under(self._weightings, self.held_out, candidate.predictions)
            self._replicates[candidate] = scores
        return self._replicates[candidate]

    def stderr(self, candidate: Candidate) -> float:
        return spread(self.replicates(candidate))

    def gap(self, one: Candidate, other: Candidate) -> Gap:
        with np.errstate(invalid="ignore"):  # a score may overflow
            gaps = self.metric.sign * (self.replicates(one) - self.replicates(other))
        gaps = gaps[np.isfinite(gaps)]
        ends = np.quantile(gaps, [0.025, 0.975]).tolist() if len(gaps) else [np.nan, np.nan]
        return Gap(self.loss(one) - self.loss(other), spread(gaps), *ends)

    def candidates(
        self, family: Family, preparation: Preparation, only: Sequence[Setting] = ()
    ) -> Iterator[Candidate]:
        """The settings that every fold reached, and whose score is a number."""
        family.check(self.dataset)
        run = partial(self._folds.run, family, preparation, only)
        results: list[_FoldResult] = self.mapper(run, range(len(self.splits)))
        probe = self.dataset.bare.take(np.concatenate([result.probe_rows for result in results]))
        for point in results[0].path:
            if not all(point in result.path for result in results):
                continue
            parts = zip(*(result.decoded(point) for result in results), strict=True)
            predictions, fitted = map(np.concatenate, parts)
            value = self.metric(self.held_out, predictions)
            if np.isfinite(value) and np.isfinite(predictions).all():
                spec = ModelSpec(family, preparation, dict(point))
                paths = [result.path for result in results if isinstance(result.path, SizedPath)]
                size = (
                    sorted(path.sizes[point] for path in paths)[len(paths) // 2] if paths else None
                )
                settled = _agreed([path.settled.get(point, {}) for path in paths])
                yield Candidate(spec, predictions, value, self.metric(probe, fitted), size, settled)


def _agreed(folds: list[dict[str, Any]]) -> dict[str, Any]:
    """Return what at least half of the folds settled, if they all did so alike."""
    voters = [settled for settled in folds if settled]
    alike = all(settled == voters[0] for settled in voters)
    return voters[0] if voters and alike and 2 * len(voters) >= len(folds) else {}
