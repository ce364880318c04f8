"""Models that ignore the features. Any other model must beat them to be worth reading."""

from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from glassfit.diagnostics import Certificate
from glassfit.features.encoder import Encoder
from glassfit.numerics.arrays import Array, Floats
from glassfit.numerics.blocks import Block
from glassfit.selection.family import Family, Setting, Training, Unsuited, setting
from glassfit.selection.problem import Problem
from glassfit.storage import stored


@stored("constant-rule")
@dataclass(frozen=True)
class Constant:
    value: Floats  # a mean, or each class's share
    certificate: Certificate

    def predict(self, encoder: Encoder, X: Floats) -> Floats:
        return np.full((len(X), *np.shape(self.value)), self.value)


def average(rows: Problem) -> Floats:
    if rows.n_classes:
        return np.asarray(np.bincount(rows.y, rows.weights, rows.n_classes) / rows.weights.sum())
    return np.asarray(np.average(rows.y, weights=rows.w))


class Baseline(Family):
    name = "baseline"
    reads_features = False
    streams = True

    def fit(self, training: Training, params: dict[str, Any]) -> Constant:
        rows, n_classes = training.rows(itemgetter(np.s_[:, :0])), training.problem.n_classes
        sums, weight = rows.reduce(partial(_sums, n_classes))
        what = "class shares" if n_classes else "mean"
        claim = f"Every prediction is the {what} of {rows.n_rows:,} training rows."
        return Constant(np.asarray(sums / weight), Certificate(True, claim))


def _sums(n_classes: int, block: Block) -> tuple[Array, float]:
    w = block.weights
    return np.bincount(block.y, w, n_classes) if n_classes else (w * block.y).sum(), w.sum()


class Recent(Family):
    """Tomorrow will be like the last few periods."""

    name = "recent"
    reads_features = False

    def by_default(self, problem: Problem) -> bool:
        return problem.times is not None

    def settings(self, training: Training) -> list[Setting]:
        if training.problem.times is None:
            raise Unsuited("it needs --time")
        count = len(np.unique(training.problem.times))
        return [setting(periods=n) for n in (1, 3, 7, 14, 28, 90) if n <= count]

    def fit(self, training: Training, params: dict[str, Any]) -> Constant:
        problem, times = training.problem, training.problem.moments
        recent = problem.take(np.flatnonzero(times >= np.unique(times)[-params["periods"] :][0]))
        value = average(recent)
        if problem.n_classes:  # one row's worth of the overall shares keeps every class possible
            value = (len(recent) * value + average(problem)) / (len(recent) + 1)
        claim = f"Every prediction is the average of the latest {len(recent):,} training rows."
        return Constant(value, Certificate(True, claim))
