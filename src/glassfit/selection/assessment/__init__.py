"""Measure predictions against rows that the model has not seen."""

from collections.abc import Sequence
from typing import Protocol

from glassfit.core.arrays import Floats
from glassfit.core.arrays import Mask as Mask
from glassfit.core.disclosure import FEWEST_ROWS as FEWEST_ROWS
from glassfit.core.disclosure import on_a_grid as on_a_grid
from glassfit.model.decision import Decision as Decision
from glassfit.model.report import Assessment, Score
from glassfit.model.report import Band as Band
from glassfit.model.report import ListSize as ListSize
from glassfit.model.tasks.classification import Classification
from glassfit.model.tasks.event import TimeToEvent
from glassfit.model.tasks.quantiles import Quantiles
from glassfit.model.tasks.regression import Regression
from glassfit.model.tasks.task import Task
from glassfit.selection.assessment import amounts, classes, events, quantiles
from glassfit.selection.confidence import for_auc as for_auc
from glassfit.selection.confidence import including as including
from glassfit.selection.confidence import percentile, studentised
from glassfit.selection.confidence import wilson as wilson
from glassfit.selection.dataset import Dataset
from glassfit.selection.metrics import metrics_for, resampled_weights

COVERAGE_LEVEL = 0.9
Scores = dict[str, Score]


class Assessor(Protocol):
    """What a task measures beyond its metrics. Each is a module of this package."""

    def more_scores(
        self, rows: Dataset, predicted: Floats, W: Floats, found: Scores, threshold: float | None
    ) -> Scores:
        """Return further scores, and better intervals for those that were `found`."""

    def assessment(
        self,
        rows: Dataset,
        predicted: Floats,
        bounds: Sequence[Floats],
        found: Scores,
        threshold: float | None,
    ) -> Assessment: ...


ASSESSORS: dict[type[Task], Assessor] = {
    Regression: amounts,
    Classification: classes,
    TimeToEvent: events,
    Quantiles: quantiles,
}


def scores(rows: Dataset, predicted: Floats, threshold: float | None = None) -> Scores:
    """Return every score that suits the task, with its 95% bootstrap interval."""
    return _scores(rows, predicted, resampled_weights(rows), threshold)


def scores_of_each(rows: Dataset, *predictions: Floats) -> list[Scores]:
    """Return the same for several models, from one set of bootstrap samples."""
    W = resampled_weights(rows)
    return [_scores(rows, predicted, W, None) for predicted in predictions]


def _scores(rows: Dataset, predicted: Floats, W: Floats, threshold: float | None) -> Scores:
    found = {one.name: percentile(one.under(W, rows, predicted)) for one in metrics_for(rows)}
    found |= studentised(found, W, rows, predicted)
    return found | rows.task.pick(ASSESSORS).more_scores(rows, predicted, W, found, threshold)


def assess(
    rows: Dataset, predicted: Floats, bounds: Sequence[Floats], threshold: float | None = None
) -> Assessment:
    """`bounds` is the lower and the upper limits at COVERAGE_LEVEL, if the task has intervals."""
    found = scores(rows, predicted, threshold)
    return rows.task.pick(ASSESSORS).assessment(rows, predicted, bounds, found, threshold)


def assess_beside(
    rows: Dataset, predicted: Floats, bounds: Sequence[Floats], baseline: Floats
) -> tuple[Assessment, Scores]:
    """Return the same, and the scores of the baseline's predictions."""
    found, others = scores_of_each(rows, predicted, baseline)
    return rows.task.pick(ASSESSORS).assessment(rows, predicted, bounds, found, None), others
