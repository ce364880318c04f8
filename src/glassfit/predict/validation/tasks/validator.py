"""What a task supplies so that its models can be validated and compared.

Only `outcomes` is needed. With it a task has segments, a double lift and a paired test.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import astuple
from typing import ClassVar, NamedTuple

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.remedies import option
from glassfit.model.report import Score
from glassfit.model.tasks.task import Task
from glassfit.predict.validation.intervals import event_size, mean_of, share_of
from glassfit.predict.validation.sampling import Sampling
from glassfit.selection.assessment import Scores
from glassfit.selection.dataset import Dataset
from glassfit.selection.metrics import METRICS, row_losses
from glassfit.tables.table import Column


class Outcomes(NamedTuple):
    """For each row, what happened and what the model expected. Their means should agree."""

    actual: Floats
    expected: Floats
    subject: str  # what a mean of them is, such as "the mean price"
    are_shares: bool = False  # whether `actual` is 0 or 1, and `expected` its probability
    # What rows are sorted by, where `expected` depends on what happened and so cannot sort them.
    foreseen: Floats | None = None

    def take(self, rows: Ints) -> "Outcomes":
        foreseen = None if self.foreseen is None else self.foreseen[rows]
        return self._replace(
            actual=self.actual[rows], expected=self.expected[rows], foreseen=foreseen
        )

    @property
    def ranked(self) -> Floats:
        """The prediction by which rows may be put in bands. It knows nothing of their outcomes."""
        return self.expected if self.foreseen is None else self.foreseen

    def rates(self, rows: Dataset) -> Floats:
        """Return what is expected per unit of exposure, with no order that rounding alone makes."""
        if rows.exposure is None:
            return self.ranked
        fraction, exponent = np.frexp(self.ranked / rows.exposures)
        return np.asarray(np.ldexp(fraction.round(11), exponent))

    def event_size(self, sampling: Sampling) -> float:
        return event_size(sampling, self.actual, self.actual - self.expected)

    def mean(self, sampling: Sampling, event: float) -> Score:
        """Return the actual mean with its interval. `event` is the whole table's `event_size`."""
        if self.are_shares:
            return share_of(sampling, self.actual)
        return mean_of(sampling, self.actual, self.actual - self.expected, event)


class Plain(NamedTuple):
    values: Floats
    subject: str
    multiplied: str  # what a term multiplies, under a log link


class GivenPredictions(NamedTuple):
    """A column of existing predictions, in the form of a model's. NaN where it has none."""

    predicted: Floats
    metrics: tuple[str, ...]  # by which it can be judged, the best first
    reading: str  # what it was taken for, as the end of a sentence
    has_levels: bool = True  # whether its values are expectations, and not only an order or answers
    decides: bool = True


class Validator(ABC):
    has_lift: ClassVar[bool] = True  # whether all models of some rows have one `actual` outcome

    @abstractmethod
    def outcomes(self, rows: Dataset, predicted: Floats) -> Outcomes: ...

    def plain(self, rows: Dataset, predicted: Floats) -> Plain:
        """Return the number for each row by which two models' predictions are compared."""
        outcomes = self.outcomes(rows, predicted)
        return Plain(outcomes.expected, outcomes.subject, "the mean")

    def losses(
        self, rows: Dataset, predicted: Floats, threshold: float | None
    ) -> dict[str, Floats]:
        """Return by metric, the default first, row values whose weighted mean is the score."""
        name = rows.task.metrics[0]
        return {name: row_losses(METRICS[name], rows, predicted)}

    def statistics(
        self, rows: Dataset, predicted: Floats, threshold: float | None, scores: Scores
    ) -> Scores:
        """Return what a validator asks for beyond the task's own `scores`."""
        sampling, outcomes = Sampling.of(rows), self.outcomes(rows, predicted)
        actual = outcomes.mean(sampling, outcomes.event_size(sampling))
        if outcomes.actual.min() < 0 or not (expected := sampling.mean(outcomes.expected)) > 0:
            return {}
        return {"actual_over_expected": Score(*(x / expected for x in astuple(actual)))}

    def curves(self, rows: Dataset, predicted: Floats) -> dict[str, Floats]:
        """Return curves by name, which `report/validation/figures.py` draws."""
        return {}

    def rates(self, rows: Dataset, predicted: Floats, threshold: float | None) -> Scores:
        """Return the rates of decisions and of errors that groups are compared by."""
        return {}

    def answers(self, task: Task, predicted: Floats, threshold: float | None) -> Ints | None:
        """Return the class that each row is given, if the task decides anything."""
        return None

    def shared(self, tasks: Sequence[Task]) -> Task:
        """Return the task by which models of these tasks are all judged."""
        if any(task.about() != tasks[0].about() for task in tasks):
            raise GlassfitError(f"The models pose {tasks[0].description} in different ways.")
        return tasks[0]

    def aligned(self, task: Task, own: Task, predicted: Floats) -> Floats:
        """Return a model's predictions as the `shared` task has them."""
        return predicted

    def given(self, rows: Dataset, values: pl.Series, column: Column) -> GivenPredictions:
        raise GlassfitError(f"{option.against} cannot serve {rows.task.description}.")
