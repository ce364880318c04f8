"""Models that ignore the features. Any other model must beat them to be worth reading."""

from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any, ClassVar

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import Certificate
from glassfit.model.features.numbers import Exposure
from glassfit.model.fitted_model import FittedModel
from glassfit.model.links import Log
from glassfit.model.tasks.task import Task
from glassfit.model.terms.line import Line
from glassfit.numerics.blocks import ArrayRows, Block, Rows
from glassfit.selection.dataset import Dataset
from glassfit.selection.family import (
    AllRows,
    Family,
    ModelForm,
    Setting,
    Training,
    Unsuited,
    setting,
)


class Baseline(Family):
    name = "baseline"
    titles: ClassVar = {
        "regression": "the baseline, which always answers the mean",
        "classification": "the baseline, the class shares",
    }
    form = ModelForm.REFERENCE
    accepts = ("exposure",)

    def streams_on(self, dataset: Dataset) -> bool:
        return True

    def title(self, dataset: Dataset) -> str:
        return "the baseline, one flat rate" if dataset.exposure else super().title(dataset)

    def fit(self, training: Training, params: dict[str, Any]) -> FittedModel:
        dataset, task = training.dataset, training.dataset.task
        if dataset.exposure:
            rows = ArrayRows.of(dataset.exposures[:, None], dataset.y, dataset.w)
            return _flat_rate(training, dataset.exposure, rows)
        every = training.rows(itemgetter(np.s_[:, :0]))
        totals, weight = every.reduce(partial(_totals, task))
        claim = f"Every prediction is the {task.baseline} of {every.n_rows:,} training rows."
        return training.model([], Certificate(True, claim), totals / weight)

    def fit_all(self, training: Training, params: dict[str, Any], rows: AllRows) -> FittedModel:
        if (exposure := training.dataset.exposure) is None:
            return super().fit_all(training, params, rows)
        return _flat_rate(training, exposure, rows.held(partial(_only, exposure), 1))


def _flat_rate(training: Training, exposure: str, rows: Rows) -> FittedModel:
    """`rows` have the exposure as their one column."""
    total, exposed = rows.reduce(_rate_totals)
    claim = f'Every prediction is "{exposure}" times the rate of {rows.n_rows:,} training rows.'
    offset = Exposure.learn(training.dataset.frame[exposure])
    intercept = np.log(max(total / exposed, np.finfo(float).tiny))
    model = training.model([Line(offset, np.ones(1))], Certificate(True, claim), intercept)
    return replace(model, variables=(offset,), link=Log())


def _only(column: str, frame: pl.DataFrame) -> Floats:
    return frame[column].to_numpy()[:, None]


def _rate_totals(block: Block) -> tuple[float, float]:
    return float(block.weights @ block.y), float(block.weights @ block.X[:, 0])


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
    form = ModelForm.REFERENCE

    def by_default(self, dataset: Dataset) -> bool:
        return dataset.times is not None

    def settings(self, training: Training) -> list[Setting]:
        if training.dataset.times is None:
            raise Unsuited("it needs a time column")
        count = len(np.unique(training.dataset.times))
        return [setting(periods=n) for n in (1, 3, 7, 14, 28, 90) if n <= count]

    def fit(self, training: Training, params: dict[str, Any]) -> FittedModel:
        dataset, times = training.dataset, training.dataset.known_times
        recent = dataset.take(np.flatnonzero(times >= np.unique(times)[-params["periods"] :][0]))
        value, rows = recent.average(), dataset.task.prior_rows
        value = value + (dataset.average() - value) * rows / (len(recent) + rows)
        claim = f"Every prediction is the average of the latest {len(recent):,} training rows."
        return training.model([], Certificate(True, claim), value)
