"""What a task supplies so that its models can be validated and compared.

A task needs a line in `VALIDATORS`, and of a `Validator` only `outcomes`. The rest adds to that.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import GlassfitError, quoted, shortened
from glassfit.core.remedies import option
from glassfit.model.tasks.classification import Classification
from glassfit.model.tasks.regression import Regression
from glassfit.model.tasks.task import Task
from glassfit.predict.validation.ranking import concordance
from glassfit.predict.validation.sampling import Sampling
from glassfit.selection.dataset import Dataset
from glassfit.selection.metrics import METRICS, row_losses
from glassfit.tables.cells import as_text
from glassfit.tables.table import Column


class Outcomes(NamedTuple):
    """For each row, what happened and what the model expected. Their means should agree."""

    actual: Floats
    expected: Floats
    subject: str  # what a mean of them is, such as "the mean price"
    are_shares: bool = False  # whether `actual` is 0 or 1, and `expected` its probability


class Given(NamedTuple):
    """A column of existing predictions, in the form of a model's. NaN where it has none."""

    predicted: Floats
    metrics: tuple[str, ...]  # by which it can be judged, the best first
    reading: str  # what it was taken for, as the end of a sentence
    has_levels: bool = True  # whether its values are expectations, and not only an order or answers
    decides: bool = True


class Validator(ABC):
    @abstractmethod
    def outcomes(self, rows: Dataset, predicted: Floats) -> Outcomes: ...

    def losses(
        self, rows: Dataset, predicted: Floats, threshold: float | None
    ) -> dict[str, Floats]:
        """Return by metric, the default first, row values whose weighted mean is the score."""
        name = rows.task.metrics[0]
        return {name: row_losses(METRICS[name], rows, predicted)}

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

    def given(self, rows: Dataset, values: pl.Series, column: Column) -> Given:
        raise GlassfitError(f"{option.against} cannot serve {rows.task.description}.")


class Amounts(Validator):
    def outcomes(self, rows: Dataset, predicted: Floats) -> Outcomes:
        return Outcomes(rows.y.astype(float), predicted, f"the mean {shortened(rows.task.target)}")

    def losses(
        self, rows: Dataset, predicted: Floats, threshold: float | None
    ) -> dict[str, Floats]:
        names = (name for name in ("deviance", "mse", "mae") if name in rows.task.metrics)
        return {name: row_losses(METRICS[name], rows, predicted) for name in names}

    def shared(self, tasks: Sequence[Task]) -> Task:
        """A deviance if either has one, and of two the one that admits more targets."""
        return min(tasks, key=lambda task: task.about().get("judged_by", {}).get("power", np.inf))

    def given(self, rows: Dataset, values: pl.Series, column: Column) -> Given:
        if column.kind != "number":
            raise GlassfitError(
                f'{option.against} needs predictions of "{rows.task.target}", which are numbers, '
                f'but "{column.name}" was read as {column.kind}.'
            )
        predicted = values.to_numpy()
        impossible = ((predicted <= 0) & (rows.y > 0)).any()  # and so of infinite deviance
        metrics = ("mse", "mae") if impossible else ("deviance", "mse", "mae")
        return Given(predicted, metrics, f'predictions of "{rows.task.target}"')


class Classes(Validator):
    def outcomes(self, rows: Dataset, predicted: Floats) -> Outcomes:
        """The positive class if there is one, and otherwise whichever each row is given."""
        task = rows.task
        if task.positive is None:
            claimed, subject = predicted.argmax(axis=1), "the share of right answers"
        else:
            claimed = np.full(len(rows), task.positive)
            subject = f'the share of "{shortened(task.classes[task.positive])}"'
        stated = predicted[np.arange(len(rows)), claimed]
        return Outcomes((rows.y == claimed).astype(float), stated, subject, are_shares=True)

    def losses(
        self, rows: Dataset, predicted: Floats, threshold: float | None
    ) -> dict[str, Floats]:
        errors = ((predicted - (rows.y[:, None] == np.arange(rows.n_classes))) ** 2).sum(axis=1)
        losses = {
            "log_loss": row_losses(METRICS["log_loss"], rows, predicted),
            "brier": errors / 2 if rows.n_classes == 2 else errors,
            "accuracy": (self.answers(rows.task, predicted, threshold) == rows.y).astype(float),
        }
        present = np.unique(rows.y)
        if len(present) > 1:
            areas = [_area(rows, predicted[:, k], k) for k in present[rows.n_classes == 2 :]]
            losses["auc"] = np.mean(areas, axis=0)
        return losses

    def answers(self, task: Task, predicted: Floats, threshold: float | None) -> Ints:
        assert isinstance(task, Classification)
        return task.decide(predicted, threshold)

    def shared(self, tasks: Sequence[Task]) -> Task:
        first, last = tasks[0], tasks[-1]
        if set(first.classes) != set(last.classes):
            raise GlassfitError(
                f"The models know different classes: {quoted(first.classes)}, against "
                f"{quoted(last.classes)}. Fit both on tables that have the same."
            )
        if first.positive is None and last.positive is not None:
            return replace(first, positive=first.classes.index(last.classes[last.positive]))
        return first

    def aligned(self, task: Task, own: Task, predicted: Floats) -> Floats:
        return predicted[:, [own.classes.index(name) for name in task.classes]]

    def given(self, rows: Dataset, values: pl.Series, column: Column) -> Given:
        """The column may hold answers or, for two classes, probabilities or any score."""
        task, known = rows.task, values.drop_nulls()
        if as_text(known).is_in(task.classes).all():
            places = as_text(values).replace_strict(task.classes, range(task.width), default=None)
            codes = places.cast(pl.Float64).to_numpy()[:, None]
            certain = np.where(np.isnan(codes), np.nan, codes == np.arange(task.width))
            return Given(certain, ("accuracy",), "answers", has_levels=False)
        if column.kind != "number" or task.width > 2:
            also = ", or a probability or score" if task.width == 2 else ""
            raise GlassfitError(
                f"{option.against} needs a column that holds one of the classes "
                f'{quoted(task.classes)}{also}, and "{column.name}" does not.'
            )
        return _scored(rows, values.to_numpy() / (100 if "%" in column.units else 1))


def _area(rows: Dataset, scores: Floats, k: int) -> Floats:
    is_case = (rows.y == k).astype(float)
    return concordance(scores, is_case, 1 - is_case, rows.weights / rows.weights.sum())


def _scored(rows: Dataset, values: Floats) -> Given:
    """Nothing says which class a column speaks for, so it is the one that it ranks higher."""
    known, k = np.flatnonzero(np.isfinite(values)), rows.task.positive or 0
    some = rows.take(known)
    if len(known) and Sampling.of(some).mean(_area(some, values[known], k)) < 0.5:
        k = 1 - k
    name, low, high = shortened(rows.task.classes[k]), np.nanmin(values), np.nanmax(values)
    if is_probability := bool(low >= 0 and high <= 1):
        stated = values
    else:
        stated = (values - low) / (high - low or 1)
    predicted = np.column_stack([1 - stated, stated] if k else [stated, 1 - stated])
    if not is_probability:
        reading = f'a score that rises with "{name}", so only the order of the rows is compared'
        return Given(predicted, ("auc",), reading, has_levels=False, decides=False)
    # A probability that was rounded to 0 or 1 has no finite log loss.
    metrics = ("log_loss", "brier", "auc", "accuracy")[bool(low == 0 or high == 1) :]
    return Given(predicted, metrics, f'the probability of "{name}"')


VALIDATORS: dict[type[Task], Validator] = {Regression: Amounts(), Classification: Classes()}
