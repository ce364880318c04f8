"""How predicted probabilities of classes are validated and compared."""

from collections.abc import Sequence
from dataclasses import astuple, replace

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints, Mask
from glassfit.core.diagnostics import GlassfitError, quoted, shortened
from glassfit.core.disclosure import FEWEST_ROWS
from glassfit.core.remedies import option
from glassfit.model.adverse import worse_class
from glassfit.model.report import Score
from glassfit.model.tasks.classification import Classification
from glassfit.model.tasks.task import Task
from glassfit.predict.validation.calibration import calibration
from glassfit.predict.validation.intervals import UNKNOWN, mean_of, share_of
from glassfit.predict.validation.ranking import (
    concordance,
    cumulative_curve,
    gini,
    kolmogorov_smirnov,
    net_benefits,
)
from glassfit.predict.validation.sampling import Sampling
from glassfit.predict.validation.tasks.validator import GivenPredictions, Outcomes, Validator
from glassfit.selection.assessment import Scores
from glassfit.selection.dataset import Dataset
from glassfit.selection.metrics import METRICS, row_losses
from glassfit.stats.distributions import DISTRIBUTIONS
from glassfit.tables.cells import as_text
from glassfit.tables.table import Column


class ClassValidator(Validator):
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
        losses = {
            "log_loss": row_losses(METRICS["log_loss"], rows, predicted),
            "brier": _squared_errors(rows, predicted),
            "accuracy": (self.answers(rows.task, predicted, threshold) == rows.y).astype(float),
        }
        present = np.unique(rows.y)
        if len(present) > 1:
            areas = [_area(rows, predicted[:, k], k) for k in present[rows.n_classes == 2 :]]
            losses["auc"] = np.mean(areas, axis=0)
        return losses

    def statistics(
        self, rows: Dataset, predicted: Floats, threshold: float | None, scores: Scores
    ) -> Scores:
        sampling, (actual, stated, *_) = Sampling.of(rows), self.outcomes(rows, predicted)
        found = super().statistics(rows, predicted, threshold, scores)
        squares = _squared_errors(rows, predicted)
        found["brier"] = mean_of(sampling, squares, squares)
        if rows.task.positive is not None:
            passed = self.answers(rows.task, predicted, threshold) != rows.task.positive
            found["specificity"] = _rate(rows, passed, among=actual == 0)
        if rows.task.positive is not None and np.ptp(actual):
            if rows.n_classes == 2:
                found["gini"] = Score(*(2 * area - 1 for area in astuple(scores["auc"])))
            else:
                found["gini"] = gini(sampling, stated, actual, 1 - actual)
            found["ks"] = kolmogorov_smirnov(sampling, stated, actual)
        return found | calibration(sampling, actual, stated, DISTRIBUTIONS["binomial"])

    def curves(self, rows: Dataset, predicted: Floats) -> dict[str, Floats]:
        (actual, stated, *_), w = self.outcomes(rows, predicted), rows.weights
        if rows.task.positive is None or not np.ptp(actual):
            return {}
        return {
            "roc": cumulative_curve(-stated, w * (1 - actual), w * actual),
            "decision": net_benefits(Sampling.of(rows), stated, actual),
        }

    def rates(self, rows: Dataset, predicted: Floats, threshold: float | None) -> Scores:
        task, everyone = rows.task, np.ones(len(rows), dtype=bool)
        answers, found = self.answers(task, predicted, threshold), {}
        if task.width == 2:
            found["approval_rate"] = _rate(rows, answers != worse_class(task), everyone)
        found["error_rate"] = _rate(rows, answers != rows.y, everyone)
        if task.positive is not None:
            flagged, is_case = answers == task.positive, rows.y == task.positive
            found["false_positive_rate"] = _rate(rows, flagged, among=~is_case)
            found["false_negative_rate"] = _rate(rows, ~flagged, among=is_case)
        return found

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

    def given(self, rows: Dataset, values: pl.Series, column: Column) -> GivenPredictions:
        """The column may hold answers or, for two classes, probabilities or any score."""
        task, known = rows.task, values.drop_nulls()
        if as_text(known).is_in(task.classes).all():
            places = as_text(values).replace_strict(task.classes, range(task.width), default=None)
            codes = places.cast(pl.Float64).to_numpy()[:, None]
            certain = np.where(np.isnan(codes), np.nan, codes == np.arange(task.width))
            return GivenPredictions(certain, ("accuracy",), "answers", has_levels=False)
        if column.kind != "number" or task.width > 2:
            also = ", or a probability or score" if task.width == 2 else ""
            raise GlassfitError(
                f"{option.against} needs a column that holds one of the classes "
                f'{quoted(task.classes)}{also}, and "{column.name}" does not.'
            )
        return _scored(rows, values.to_numpy() / (100 if "%" in column.units else 1))


def _squared_errors(rows: Dataset, predicted: Floats) -> Floats:
    """Brier's: for the one probability of two classes, and summed over those of many."""
    errors = ((predicted - (rows.y[:, None] == np.arange(rows.n_classes))) ** 2).sum(axis=1)
    return np.asarray(errors / 2 if rows.n_classes == 2 else errors)


def _rate(rows: Dataset, hit: Mask, among: Mask) -> Score:
    """A rate among a handful of rows would tell of each."""
    if among.sum() < FEWEST_ROWS:
        return UNKNOWN
    return share_of(Sampling.of(rows.take(np.flatnonzero(among))), hit[among].astype(float))


def _area(rows: Dataset, scores: Floats, k: int) -> Floats:
    is_case = (rows.y == k).astype(float)
    return concordance(scores, is_case, 1 - is_case, rows.weights / rows.weights.sum())


def _scored(rows: Dataset, values: Floats) -> GivenPredictions:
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
        return GivenPredictions(predicted, ("auc",), reading, has_levels=False, decides=False)
    # A probability that was rounded to 0 or 1 has no finite log loss.
    metrics = ("log_loss", "brier", "auc", "accuracy")[bool(low == 0 or high == 1) :]
    return GivenPredictions(predicted, metrics, f'the probability of "{name}"')
