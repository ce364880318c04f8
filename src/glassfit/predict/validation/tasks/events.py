"""How models of a time to an event are validated and compared."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.remedies import option
from glassfit.model.expressions.evaluator import on_values
from glassfit.model.expressions.tree import constant
from glassfit.model.tasks.event import TimeToEvent, follow_up
from glassfit.model.tasks.task import Task
from glassfit.predict.validation.tasks.validator import GivenPredictions, Outcomes, Plain, Validator
from glassfit.selection import event_scores
from glassfit.selection.dataset import Dataset
from glassfit.stats.survival import hazard_spent
from glassfit.tables.table import Column, match


def _posed(task: Task) -> TimeToEvent:
    assert isinstance(task, TimeToEvent)
    return task


class EventValidator(Validator):
    def outcomes(self, rows: Dataset, predicted: Floats) -> Outcomes:
        """A row is expected to have as many events as its cumulative hazard when it was last seen.

        That holds however the censoring differs from one segment to another. It does not hold in
        bands of that hazard, which an early event makes small: those go by the risk at the horizon.
        """
        task, (times, happened) = _posed(rows.task), follow_up(rows.y)
        before, after, own = event_scores.cumulative_hazards(rows, predicted)
        happened &= times <= task.cuts[-1]
        # An event is known only to lie in its piece, if times are tied, so it takes its mean there.
        expected = np.where(happened, before + hazard_spent(after - before), own)
        subject, risk = "the share that had the event", predicted[:, task.shown]
        return Outcomes(happened.astype(float), expected, subject, foreseen=risk)

    def plain(self, rows: Dataset, predicted: Floats) -> Plain:
        task = _posed(rows.task)
        return Plain(predicted[:, task.shown], task.subject(task.shown), "the hazard")

    def losses(
        self, rows: Dataset, predicted: Floats, threshold: float | None
    ) -> dict[str, Floats]:
        value, slopes = event_scores.concordance_parts(rows, predicted)
        return {
            "survival_loss": event_scores.log_losses(rows, predicted),
            "concordance": value + slopes * rows.weights.sum(),
            "brier": event_scores.brier_losses(rows, predicted),
        }

    def shared(self, tasks: Sequence[Task]) -> Task:
        """That with the shortest follow-up, so that no model is judged past its own."""
        first, last = _posed(tasks[0]), _posed(tasks[-1])
        if not match(first.status.name, [last.status.name]) or first.marks[0] != last.marks[0]:
            raise GlassfitError(f"The models' events differ: {first.event}, and {last.event}.")
        return min(first, last, key=lambda task: task.cuts[::-1])

    def aligned(self, task: Task, own: Task, predicted: Floats) -> Floats:
        risks = (_posed(own).risk_by(time, constant(predicted)) for time in _posed(task).cuts)
        return np.hstack([on_values(risk, len(predicted)) for risk in risks])

    def given(self, rows: Dataset, values: pl.Series, column: Column) -> GivenPredictions:
        """Nothing says by when a column's risk is, or which way it runs, so it only ranks."""
        if column.kind != "number":
            raise GlassfitError(
                f'{option.against} needs a score of risk, but "{column.name}" was read as '
                f"{column.kind}."
            )
        ranks = values.rank().to_numpy() / (values.count() + 1)
        risks, known = np.tile(ranks[:, None], rows.task.width), np.flatnonzero(np.isfinite(ranks))
        falls = event_scores.concordance_parts(rows.take(known), risks[known])[0] < 0.5
        reading = (
            f"a score that {'falls' if falls else 'rises'} with the risk, so only the order of the "
            "rows is compared"
        )
        risks = 1 - risks if falls else risks
        return GivenPredictions(risks, ("concordance",), reading, has_levels=False, decides=False)
