"""Actual against expected, in each segment of the rows."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import special

from glassfit.core.arrays import Floats, Ints
from glassfit.model.report import Score
from glassfit.numerics.threads import parallel_map
from glassfit.predict.validation.banding import ENOUGH_ROWS, Banding
from glassfit.predict.validation.intervals import UNKNOWN
from glassfit.predict.validation.ranking import equal_bands
from glassfit.predict.validation.sampling import LEVEL, Sampling, Z
from glassfit.predict.validation.tasks import VALIDATORS
from glassfit.selection.assessment import scores
from glassfit.selection.dataset import Dataset

SCORED_ROWS = 100_000  # of a segment, as its scores' intervals are bootstrapped
PREDICTION_BANDS = 10


@dataclass(frozen=True)
class Segment:
    """`actual` and `expected` are weighted means over its rows, and `exposure` is one too."""

    value: str
    rows: int
    actual: Score
    expected: float
    exposure: float
    scores: dict[str, Score] = field(default_factory=dict)
    rates: dict[str, Score] = field(default_factory=dict)  # of decisions, and of errors in them
    withheld: bool = False  # whether a file must not name it

    @property
    def too_few(self) -> bool:
        return self.rows < ENOUGH_ROWS

    @property
    def is_off(self) -> bool:
        return self.strays(LEVEL)

    def strays(self, level: float) -> bool:
        """Say whether what was expected lies outside the actual interval, widened to this level."""
        value, widening = self.actual.value, special.ndtri(1 - level / 2) / Z
        end = self.actual.upper if self.expected > value else self.actual.lower
        # A skewed interval is nearer to even on the scale of the square root.
        if min(value, end, self.expected) >= 0:
            gap, reach = (abs(np.sqrt(x) - np.sqrt(value)) for x in (self.expected, end))
        else:
            gap, reach = abs(self.expected - value), abs(end - value)
        return bool(gap > widening * reach and not np.isclose(value, self.expected, 1e-9, 0))


class Breakdown(NamedTuple):
    column: str
    segments: list[Segment]
    ordered: bool


class Segmenter:
    def __init__(self, rows: Dataset, predicted: Floats, threshold: float | None) -> None:
        # Segments are many, and need no features.
        slim = (
            rows.frame[:, [rows.exposure]] if rows.exposure else pl.DataFrame({"y": rows.weights})
        )
        self._rows, self._predicted, self._threshold = (
            replace(rows, frame=slim),
            predicted,
            threshold,
        )
        self._validator = rows.task.pick(VALIDATORS)
        self.outcomes = self._validator.outcomes(rows, predicted)
        self._event = self.outcomes.event_size(Sampling.of(rows))

    @cached_property
    def whole(self) -> Segment:
        return self.of("all", np.arange(len(self._rows)))

    def by(self, column: str, banding: Banding, *, scored: bool = False) -> Breakdown:
        order = np.argsort(banding.places, kind="stable")
        members = np.split(order, np.bincount(banding.places).cumsum()[:-1])
        each = [*zip(banding.names, members, strict=True)]
        if scored:  # their bootstraps take nearly all the time
            found = parallel_map(lambda one: self.of(*one, scored=True), each)
        else:
            found = [self.of(*one) for one in each]
        return Breakdown(column, found, banding.ordered)

    def by_prediction(self) -> Breakdown:
        """Return bands of equal weight or exposure, from the lowest prediction."""
        rows = self._rows
        count = int(np.clip(len(rows) // (2 * ENOUGH_ROWS), 1, PREDICTION_BANDS))
        rates = self.outcomes.rates(rows)
        places = equal_bands(rates, rows.weights * rows.exposures, count)
        names = [str(k + 1) for k in range(places.max() + 1)]
        return self.by("band", Banding(names, places, ordered=True))

    def of(self, name: str, members: Ints, *, scored: bool = False) -> Segment:
        rows, outcomes = self._rows.take(members), self.outcomes.take(members)
        sampling = Sampling.of(rows)
        actual = replace(UNKNOWN, value=sampling.mean(outcomes.actual))
        means = sampling.mean(outcomes.expected), sampling.mean(rows.exposures)
        found = Segment(name, len(rows), actual, *means)
        if found.too_few:
            return found
        found = replace(found, actual=outcomes.mean(sampling, self._event))
        if not scored:
            return found
        predicted, some = self._predicted[members], rows.some_rows(SCORED_ROWS)
        own = scores(rows.take(some), predicted[some], self._threshold)
        return replace(
            found, scores=own, rates=self._validator.rates(rows, predicted, self._threshold)
        )
