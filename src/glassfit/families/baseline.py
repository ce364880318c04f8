"""Models that ignore the features. Any other model must beat them to be worth reading."""

from functools import partial
from operator import itemgetter
from typing import Any, ClassVar

import numpy as np

from glassfit.diagnostics import Certificate
from glassfit.model.fitted_model import FittedModel
from glassfit.model.tasks.task import Task
from glassfit.numerics.arrays import Floats
from glassfit.numerics.blocks import Block
from glassfit.selection.dataset import Dataset
from glassfit.selection.family import Family, Setting, Training, Unsuited, setting


class Baseline(Family):
    name = "baseline"
    titles: ClassVar = {
        "regression": "the baseline, which always answers the mean",
        "classification": "the baseline, the class shares",
    }
    reads_features = False
    streams = True

    def fit(self, training: Training, params: dict[str, Any]) -> FittedModel:
        rows, task = training.rows(itemgetter(np.s_[:, :0])), training.dataset.task
        totals, weight = rows.reduce(partial(_totals, task))
        claim = f"Every prediction is the {task.baseline} of {rows.n_rows:,} training rows."
        return training.model([], Certificate(True, claim), totals / weight)


def _totals(task: Task, block: Block) -> tuple[Floats, float]:
    return task.totals(block.y, block.weights), block.weights.sum()


class Recent(Family):
    """Tomorrow will be like the last few periods."""

    name = "recent"
    titles: ClassVar = {
        "regression": "the mean of the latest rows",
        "classification": "the class shares of the latest rows",
    }
    words: ClassVar = {"periods": "last {}"}
    reads_features = False

    def by_default(self, dataset: Dataset) -> bool:
        return dataset.times is not None

    def settings(self, training: Training) -> list[Setting]:
        if training.dataset.times is None:
            raise Unsuited("it needs --time")
        count = len(np.unique(training.dataset.times))
        return [setting(periods=n) for n in (1, 3, 7, 14, 28, 90) if n <= count]

    def fit(self, training: Training, params: dict[str, Any]) -> FittedModel:
        dataset, times = training.dataset, training.dataset.moments
        recent = dataset.take(np.flatnonzero(times >= np.unique(times)[-params["periods"] :][0]))
        value = recent.average()
        if dataset.n_classes:  # one row's worth of the overall shares keeps every class possible
            value = (len(recent) * value + dataset.average()) / (len(recent) + 1)
        claim = f"Every prediction is the average of the latest {len(recent):,} training rows."
        return training.model([], Certificate(True, claim), value)
