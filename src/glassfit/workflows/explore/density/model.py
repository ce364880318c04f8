"""A kernel density over a table's numbers and categories together, which can judge any row.

A Gaussian over a category's indicators is a kernel over its levels, up to a constant factor.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, ClassVar, Self

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints
from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims, FiniteFloats, Ge, Gt
from glassfit.learners.unsupervised.mixture import Mixture
from glassfit.workflows.explore.density.kernels import LEAK, equal, robust_bandwidth
from glassfit.workflows.explore.density.oddities import Oddities
from glassfit.workflows.explore.layout import BLANK, UNSEEN, CodedRows, ColumnCoding
from glassfit.workflows.explore.saved import RowModel

EXPLAINED = 0.95  # a new row gets a reason from this unusualness up


@stored("density-model")
@dataclass(frozen=True, eq=False)
class DensityModel(RowModel):
    """A kernel on each of these rows. No row is judged by its own, or by one copy of itself."""

    numbers: Annotated[Floats, Dims("rows", "numbers")]
    codes: Annotated[Ints, Dims("rows", "*"), Ge(-1)]
    bandwidth: Annotated[FiniteFloats, Dims("numbers"), Gt(0)]  # of each number column
    # `reference`: evenly spaced quantiles of the table's log densities.
    reference: Annotated[Floats, Dims("rows")]

    command: ClassVar = "density"
    holds_rows: ClassVar = True

    @classmethod
    def on(cls, layout: ColumnCoding, rows: CodedRows) -> Self:
        bandwidth = robust_bandwidth(layout.filled(rows).numbers, layout.scale)
        return cls(layout, *rows, bandwidth, np.zeros(len(rows.numbers)))

    def ranking(self, log_density: Floats) -> Self:
        """The same, with these as the log densities that a new row's is ranked among."""
        count = len(self.numbers)
        places = (2 * np.arange(count) + 1) * len(log_density) // (2 * count)
        return replace(self, reference=np.sort(log_density)[places])

    def log_density(self, rows: CodedRows) -> Floats:
        own = self.own(rows)
        # An unseen level misses every kernel, and is then as rare as one row among them all.
        miss = self._level_widths**-2 / 2  # its indicators are all 0, which is only half a miss
        unseen = (rows.codes == UNSEEN) @ (miss + np.log(len(self.numbers)))
        points = self.layout.with_indicators(self.completed(rows, own))
        return np.asarray(self._mixture.log_density(points, own) + self._constant - unseen)

    def added(self, frame: pl.DataFrame) -> pl.DataFrame:
        rows = self.layout.encoded(frame)
        log_density = self.log_density(rows)
        denser = 1 - np.searchsorted(self.reference, log_density, "right") / len(self.reference)
        rarest, unseen = log_density <= self.reference[0], (rows.codes == UNSEEN).any(axis=1)
        odd = np.flatnonzero((denser >= EXPLAINED) | rarest | unseen)
        reasons = pl.repeat(None, frame.height, dtype=pl.String, eager=True)
        found = self.oddities.of(frame, odd, self.own(rows.take(odd)))
        reasons.scatter(odd, pl.Series([oddity.reason for oddity in found], dtype=pl.String))
        return pl.DataFrame({"log_density": log_density, "unusualness": denser, "reason": reasons})

    def own(self, rows: CodedRows) -> Ints:
        """Return for each row a kernel that is an exact copy of it, or −1."""
        return np.array([self._places.get(key, -1) for key in _keys(rows)], dtype=np.int64)

    def completed(self, rows: CodedRows, own: Ints) -> CodedRows:
        """A blank is filled from the row most like its own, so it never makes a row unusual."""
        reach = 1e100 * np.minimum(
            self.bandwidth, 1e208
        )  # any further, and a square would overflow
        numbers, codes = np.clip(rows.numbers, -reach, reach), rows.codes.copy()
        some = np.flatnonzero(rows.with_blanks)
        if len(some):
            partial = CodedRows(numbers[some], codes[some])
            nearest = self._rough.nearest(self.layout.with_indicators(partial), own[some])
            donors = self._typical.take(nearest)
            numbers[some] = np.where(np.isnan(partial.numbers), donors.numbers, partial.numbers)
            codes[some] = np.where(partial.codes == BLANK, donors.codes, partial.codes)
        return CodedRows(numbers, codes)

    @cached_property
    def oddities(self) -> Oddities:
        return Oddities(self.layout, self._kernels, self.bandwidth)

    @cached_property
    def _typical(self) -> CodedRows:
        return self.layout.filled(CodedRows(self.numbers, self.codes))

    @cached_property
    def _kernels(self) -> CodedRows:
        return self.completed(CodedRows(self.numbers, self.codes), np.arange(len(self.numbers)))

    @cached_property
    def _rough(self) -> Mixture:
        """With typical values for blanks. A row is the less fit to fill one, the more it has."""
        blanks = np.isnan(self.numbers).sum(axis=1) + (self.codes == BLANK).sum(axis=1)
        weights = np.exp(-np.minimum(5.0 * blanks, 100))
        return self._mixture_on(self._typical, weights / weights.sum())

    @cached_property
    def _mixture(self) -> Mixture:
        return self._mixture_on(self._kernels, equal(len(self.numbers)))

    def _mixture_on(self, rows: CodedRows, weights: Floats) -> Mixture:
        widths = np.r_[self.bandwidth, np.repeat(self._level_widths, self.layout.level_counts)]
        return Mixture(self.layout.with_indicators(rows), weights, widths)

    @cached_property
    def _level_widths(self) -> Floats:
        return np.asarray(
            np.log(np.maximum(self.layout.level_counts - 1, 1) * (1 - LEAK) / LEAK) ** -0.5
        )

    @cached_property
    def _constant(self) -> float:
        counts = self.layout.level_counts
        return float(
            counts @ np.log(np.sqrt(2 * np.pi) * self._level_widths) + len(counts) * np.log1p(-LEAK)
        )

    @cached_property
    def _places(self) -> dict[bytes, int]:
        return {key: place for place, key in enumerate(_keys(CodedRows(self.numbers, self.codes)))}

    def _is_consistent(self) -> bool:
        widths = (len(self.layout.median), len(self.layout.categories))
        fits = (self.numbers.shape[1], self.codes.shape[1]) == widths and len(self.numbers) > 1
        known = fits and (self.codes < self.layout.level_counts).all()
        return bool(known and not np.isinf(self.numbers).any())


def _keys(rows: CodedRows) -> list[bytes]:
    return [row.tobytes() for row in np.nan_to_num(np.hstack(rows), nan=np.inf) + 0.0]
