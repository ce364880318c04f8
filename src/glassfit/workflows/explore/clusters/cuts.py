"""Two ways to cut rows into pieces, k-means and a mixture, and the groups that they come to."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glassfit.core.arrays import Floats, Ints, Mask
from glassfit.core.diagnostics import Certificate
from glassfit.core.progress import progress
from glassfit.learners.unsupervised import kmeans_lloyd
from glassfit.learners.unsupervised.components import Components
from glassfit.learners.unsupervised.em import certify, least_variances
from glassfit.learners.unsupervised.kmeans import MOST_PASSES, kmeans, labels_of
from glassfit.numerics.blocks import ArrayRows
from glassfit.workflows.explore.clusters.completion import completed
from glassfit.workflows.explore.clusters.gaps import Dips, Gaps
from glassfit.workflows.explore.clusters.grouping import SMALLEST, Pieces
from glassfit.workflows.explore.layout import CodedRows
from glassfit.workflows.explore.mixtures import Fitted, Mixtures, in_standard_units
from glassfit.workflows.explore.space import FeatureSpace

PIECES = (*range(2, 17), 20, 25, 32)
MOST_JOINED = 12  # components of a mixture whose parts may be joined again
POOLED_ROWS = 1.0  # so that a component on a few rows cannot be as flat as they happen to lie
BORDERS_ONLY = 0.9  # the share of the rows that must stay in their groups
FINAL_TOLERANCE, FINAL_STEPS = 1e-3, 1000  # a tolerance for all rows' log-likelihood together


@dataclass(frozen=True, eq=False)
class SearchRows:
    """The rows that a search sees."""

    space: FeatureSpace
    rows: Ints
    seed: int
    pilot: "SearchRows | None" = None  # a smaller sample, whose mixture fills this one's blanks too

    @cached_property
    def plain_fits(self) -> list[Fitted]:
        """Mixtures of the numbers alone, or of the categories if there are none: the best first."""
        mixtures = self.mixtures(with_levels=not self.space.layout.number_names)
        return mixtures.search(self.floor, min(MOST_JOINED, self.most_pieces), POOLED_ROWS)

    @cached_property
    def complete(self) -> CodedRows:
        """All of the table's rows, with likely values drawn for their blanks."""
        if not self.space.has_blanks:
            return self.space.rows
        if self.pilot:
            return self.pilot.complete
        return completed(self.space, self.plain_fits[0].components, self.seed)

    @cached_property
    def standard(self) -> CodedRows:
        """The sample's complete rows, in standard units."""
        return in_standard_units(self.space.layout, self.complete.take(self.rows))

    @cached_property
    def points(self) -> Floats:
        return self.space.layout.points(self.complete.take(self.rows))

    @cached_property
    def most_pieces(self) -> int:
        return min(len(self.rows) // SMALLEST, self.space.distinct_rows(self.rows))

    @cached_property
    def gaps(self) -> Gaps:
        return Gaps.among(self.standard.numbers, self._known, self.standard.codes + 1, self.seed)

    @cached_property
    def dips(self) -> Gaps:
        """In the numbers alone: any category that goes with a number would make one."""
        none = np.empty((len(self.rows), 0), dtype=np.int64)
        return Dips.among(self.standard.numbers, self._known, none, self.seed)

    @property
    def _known(self) -> Mask:
        return ~np.isnan(self.space.rows.numbers[self.rows])

    @cached_property
    def floor(self) -> Floats:
        return least_variances(self.space.layout.standardized(self.space.rows.numbers[self.rows]))

    def mixtures(self, with_levels: bool, among: Ints | slice = slice(None)) -> Mixtures:
        rows = self.space.rows.take(self.rows[among])
        return Mixtures(self.space.layout, rows, self.seed, with_levels)


@dataclass(frozen=True, eq=False)
class Cut(ABC):
    sample: SearchRows
    joins: bool  # else each piece is a group

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of pieces."""

    @property
    @abstractmethod
    def pieces(self) -> Ints:
        """The piece of each row of the sample."""

    @property
    @abstractmethod
    def parted(self) -> Ints:
        """The group of each piece, once those that nothing keeps apart are joined."""

    @abstractmethod
    def again(self, among: Ints) -> "Cut":
        """A cut of the same kind and size, learned afresh from these rows of the sample."""

    @abstractmethod
    def finished(self) -> tuple[Components, Certificate]:
        """Return the pieces, fitted to all rows, and what that fit proved."""

    @cached_property
    def group(self) -> Ints:
        return self.parted if self.joins else np.arange(self.size)

    @property
    def count(self) -> int:
        return int(self.group.max()) + 1

    def _joined(self, points: Floats, centres: Floats, gaps: Gaps) -> Ints:
        if self.size == 1 or np.bincount(self.pieces).max() < SMALLEST:
            return np.zeros(self.size, dtype=np.int64)
        return Pieces(points, centres, self.pieces, gaps).joined()


@dataclass(frozen=True, eq=False)
class KMeansCut(Cut):
    centres: Floats

    @classmethod
    def tried(cls, sample: SearchRows) -> list["KMeansCut"]:
        """These fits stop short on purpose: only the one that is chosen goes to a fixed point."""
        sizes, cuts = [1, *(k for k in PIECES if k <= sample.most_pieces)], []
        with progress("Looking for gaps", len(sizes)) as advance:
            for k in sizes:
                cuts.append(cls(sample, True, _rough_centres(sample.points, k, sample.seed)))
                advance(1)
        return cuts

    @classmethod
    def plain(cls, sample: SearchRows, size: int) -> "KMeansCut":
        return cls(sample, False, kmeans(sample.points, size, sample.seed).centers)

    @property
    def size(self) -> int:
        return len(self.centres)

    @cached_property
    def pieces(self) -> Ints:
        return labels_of(ArrayRows.of(self.sample.points), self.centres)

    @cached_property
    def parted(self) -> Ints:
        return self._joined(self.sample.points, self.centres, self.sample.gaps)

    def again(self, among: Ints) -> Cut:
        centres = _rough_centres(self.sample.points[among], self.size, self.sample.seed)
        return KMeansCut(self.sample, self.joins, centres)

    def finished(self) -> tuple[Components, Certificate]:
        """Return the cut as equal round Gaussians, of which the likeliest is the nearest."""
        points = self.sample.space.layout.points(self.sample.complete)
        run = kmeans_lloyd.lloyd(
            ArrayRows.of(points),
            self.centres,
            max_iter=MOST_PASSES,
            tol=0,
            in_memory=True,
            trace=False,
        )
        centres, variance = run.centers, max(run.tally.inertia / points.size, 1e-12)
        weights, variances = np.full(self.size, 1 / self.size), np.full(centres.shape, variance)
        return Components(weights, centres, variances), kmeans_lloyd.certify(run, MOST_PASSES)


@dataclass(frozen=True, eq=False)
class MixtureCut(Cut):
    fit: Fitted

    @classmethod
    def tried(cls, sample: SearchRows, most: int) -> list["MixtureCut"]:
        """Return mixtures of all columns, whose components stay apart: the lowest BIC first."""
        most = min(most, sample.most_pieces)
        fits = sample.mixtures(with_levels=True).search(sample.floor, most, POOLED_ROWS)
        return [cls(sample, False, fit) for fit in fits]

    @classmethod
    def plain(cls, sample: SearchRows, size: int) -> "MixtureCut":
        return cls(sample, False, sample.mixtures(True).of_size(sample.floor, size, POOLED_ROWS))

    @property
    def size(self) -> int:
        return self.fit.size

    @cached_property
    def shares(self) -> Floats:
        return self.fit.components.posterior(*self.sample.standard)[1]

    @cached_property
    def pieces(self) -> Ints:
        return np.asarray(self.shares.argmax(axis=1))

    @cached_property
    def parted(self) -> Ints:
        sample, levels = self.sample, bool(self.fit.components.levels)
        points = sample.points if levels else sample.standard.numbers
        centres = self.shares.T @ points / self.shares.sum(axis=0)[:, None]
        return self._joined(points, centres, sample.gaps if levels else sample.dips)

    def again(self, among: Ints) -> Cut:
        mixtures = self.sample.mixtures(bool(self.fit.components.levels), among)
        fit = mixtures.fit(self.fit.em, self.size, [self.shares[among]])
        return MixtureCut(self.sample, self.joins, fit)

    def finished(self) -> tuple[Components, Certificate]:
        space = self.sample.space
        rows = ArrayRows.of(*in_standard_units(space.layout, space.rows))
        tolerance = FINAL_TOLERANCE / len(space) if len(self.sample.rows) == len(space) else 1e-4
        run = self.fit.em.run(rows, self._with_levels(), tolerance, FINAL_STEPS)
        return run.components, certify(run)

    def _with_levels(self) -> Components:
        """Categories that the search left out may settle the borders, but not move the groups."""
        if self.fit.components.levels or not self.sample.space.layout.categories:
            return self.fit.components
        mixtures = self.sample.mixtures(with_levels=True)
        fuller = mixtures.refined(self.fit.em, self.shares)
        pieces = fuller.posterior(*self.sample.standard)[1].argmax(axis=1)
        kept = self.group[pieces] == self.group[self.pieces]
        return fuller if kept.mean() >= BORDERS_ONLY else self.fit.components


def _rough_centres(points: Floats, size: int, seed: int) -> Floats:
    return kmeans(points, size, seed, starts=3, max_iter=30).centers
