"""Two sets of predictions for the same rows: which is better, and where they part."""

from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.core.disclosure import FEWEST_ROWS
from glassfit.model.report import Score
from glassfit.predict.validation.ranking import equal_bands
from glassfit.predict.validation.sampling import LEVEL, Sampling, StandardError
from glassfit.predict.validation.tasks.validator import Outcomes
from glassfit.selection.dataset import Dataset
from glassfit.selection.metrics import METRICS

LIFT_BANDS, ROWS_PER_BAND = 10, 20
ROUNDING = 1e-9  # of a score: two that differ by less are the same


class PairedTest(NamedTuple):
    """A t test of the rows' differences. For the AUC that is DeLong's test."""

    metric: str
    values: tuple[float, float]
    difference: Score  # the first's less the second's
    p_value: float
    error: StandardError

    @property
    def leader(self) -> int:
        """Which of the two scored better, by however little."""
        sign = METRICS[self.metric].sign if self.metric in METRICS else 1
        return int(sign * self.difference.value > 0)

    @property
    def better(self) -> int | None:
        return self.leader if self.p_value < LEVEL else None


@np.errstate(all="ignore")  # a loss may overflow
def paired_test(metric: str, sampling: Sampling, first: Floats, second: Floats) -> PairedTest:
    values = sampling.mean(first), sampling.mean(second)
    gaps = np.where(np.abs(first - second) <= ROUNDING * abs(min(values)), 0.0, first - second)
    gap, error = sampling.mean(gaps), sampling.error(gaps)
    return PairedTest(metric, values, error.around(gap), error.p_value(gap), error)


class LiftBand(NamedTuple):
    """Rows on which the models disagree alike. The figures are means per unit of exposure."""

    rows: int
    actual: float
    first: float
    second: float


def double_lift(rows: Dataset, first: Outcomes, second: Outcomes) -> list[LiftBand]:
    """Band the rows by the first prediction over the second, or less it if any is not positive."""
    ours, theirs = first.ranked, second.ranked
    positive = min(ours.min(), theirs.min()) > 0
    exposures, count = rows.weights * rows.exposures, min(LIFT_BANDS, len(rows) // ROWS_PER_BAND)
    band = equal_bands(ours / theirs if positive else ours - theirs, exposures, max(count, 1))
    summed = first.actual, first.expected, second.expected
    sums = [np.bincount(band, rows.weights * values) for values in summed]
    means = (sums / np.bincount(band, exposures)).T.tolist()
    sizes = np.bincount(band).tolist()
    return [LiftBand(n, *own) for n, own in zip(sizes, means, strict=True) if n >= FEWEST_ROWS]
