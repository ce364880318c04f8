"""How predictions of an amount are validated and compared."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import GlassfitError, shortened
from glassfit.core.remedies import option
from glassfit.model.tasks.task import Task
from glassfit.predict.validation.calibration import calibration
from glassfit.predict.validation.ranking import (
    cumulative_curve,
    gini,
)
from glassfit.predict.validation.sampling import Sampling
from glassfit.predict.validation.tasks.validator import GivenPredictions, Outcomes, Validator
from glassfit.selection.assessment import Scores
from glassfit.selection.dataset import Dataset
from glassfit.selection.metrics import METRICS, row_losses
from glassfit.stats.distributions import DISTRIBUTIONS
from glassfit.tables.table import Column


class Amounts(Validator):
    def outcomes(self, rows: Dataset, predicted: Floats) -> Outcomes:
        return Outcomes(rows.y.astype(float), predicted, f"the mean {shortened(rows.task.target)}")

    def losses(
        self, rows: Dataset, predicted: Floats, threshold: float | None
    ) -> dict[str, Floats]:
        names = (name for name in ("deviance", "mse", "mae") if name in rows.task.metrics)
        return {name: row_losses(METRICS[name], rows, predicted) for name in names}

    def statistics(
        self, rows: Dataset, predicted: Floats, threshold: float | None, scores: Scores
    ) -> Scores:
        """Amounts that are judged by a deviance are calibrated on the log scale."""
        sampling, outcomes = Sampling.of(rows), self.outcomes(rows, predicted)
        found = super().statistics(rows, predicted, threshold, scores)
        if _has_lorenz_curve(rows):
            found["gini"] = gini(sampling, outcomes.rates(rows), outcomes.actual, rows.exposures)
        logged = is_logged(rows, predicted)
        law, exposures = ("poisson", rows.exposures) if logged else ("gaussian", 1.0)
        return found | calibration(
            sampling, outcomes.actual, predicted, DISTRIBUTIONS[law], exposures
        )

    def curves(self, rows: Dataset, predicted: Floats) -> dict[str, Floats]:
        if not _has_lorenz_curve(rows):
            return {}
        rates, w = self.outcomes(rows, predicted).rates(rows), rows.weights
        return {"lorenz": cumulative_curve(rates, w * rows.exposures, w * rows.y)}

    def shared(self, tasks: Sequence[Task]) -> Task:
        """A deviance if either has one, and of two the one that admits more targets."""
        return min(tasks, key=lambda task: task.about().get("judged_by", {}).get("power", np.inf))

    def given(self, rows: Dataset, values: pl.Series, column: Column) -> GivenPredictions:
        if column.kind != "number":
            raise GlassfitError(
                f'{option.against} needs predictions of "{rows.task.target}", which are numbers, '
                f'but "{column.name}" was read as {column.kind}.'
            )
        predicted = values.to_numpy()
        impossible = ((predicted <= 0) & (rows.y > 0)).any()  # and so of infinite deviance
        metrics = ("mse", "mae") if impossible else ("deviance", "mse", "mae")
        return GivenPredictions(predicted, metrics, f'predictions of "{rows.task.target}"')


def _has_lorenz_curve(rows: Dataset) -> bool:
    return bool(rows.y.min() >= 0 and rows.y.max() > 0)


def is_logged(rows: Dataset, predicted: Floats) -> bool:
    """Say whether amounts are calibrated on the log scale."""
    multiplies = "deviance" in rows.task.metrics or rows.exposure is not None
    return bool(multiplies and _has_lorenz_curve(rows) and predicted.min() > 0)
