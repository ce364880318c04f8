"""How models of quantiles are validated and compared."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.remedies import option
from glassfit.model.tasks.quantiles import Quantiles
from glassfit.model.tasks.task import Task
from glassfit.predict.validation.tasks.validator import GivenPredictions, Outcomes, Plain, Validator
from glassfit.selection.assessment import Scores
from glassfit.selection.assessment.quantiles import coverage_bands
from glassfit.selection.dataset import Dataset
from glassfit.selection.quantile_scores import covered
from glassfit.tables.table import Column


def _posed(task: Task) -> Quantiles:
    assert isinstance(task, Quantiles)
    return task


class Coverages(Validator):
    has_lift = False

    def outcomes(self, rows: Dataset, predicted: Floats) -> Outcomes:
        """The highest quantile stands for all."""
        task = _posed(rows.task)
        k = task.places[-1]
        under, level = covered(rows, predicted)[:, k], np.full(len(rows), task.levels[k])
        return Outcomes(under, level, f"the share under {task.subject(k)}", are_shares=True)

    def plain(self, rows: Dataset, predicted: Floats) -> Plain:
        task = _posed(rows.task)
        subject = task.subject(task.places[-1])
        return Plain(predicted[:, task.places[-1]], subject, subject)

    def statistics(
        self, rows: Dataset, predicted: Floats, threshold: float | None, scores: Scores
    ) -> Scores:
        """The coverages among the scores already say how the actual compares with the expected."""
        return {}

    def curves(self, rows: Dataset, predicted: Floats) -> dict[str, Floats]:
        bands = coverage_bands(rows, predicted)
        return {"coverage": bands} if len(bands) > 1 else {}

    def shared(self, tasks: Sequence[Task]) -> Task:
        first, last = _posed(tasks[0]), _posed(tasks[-1])
        if not (both := tuple(level for level in first.asked if level in last.asked)):
            raise GlassfitError(
                f"The models share no quantile: one has {first.description}, and the other "
                f"{last.description}."
            )
        return replace(first, asked=both)

    def aligned(self, task: Task, own: Task, predicted: Floats) -> Floats:
        return predicted[:, [_posed(own).levels.index(level) for level in _posed(task).levels]]

    def given(self, rows: Dataset, values: pl.Series, column: Column) -> GivenPredictions:
        task = _posed(rows.task)
        if column.kind != "number" or task.width > 1:
            raise GlassfitError(
                f"{option.against} takes one column of numbers, so it needs a model of one "
                f'quantile and that quantile in "{column.name}". This one has {task.description}.'
            )
        return GivenPredictions(values.to_numpy()[:, None], task.metrics[:1], task.subject(0))
