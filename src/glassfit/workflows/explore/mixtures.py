"""Mixtures of a table's rows, with more and more components for as long as that pays."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.core.progress import progress
from glassfit.learners.unsupervised.components import Components
from glassfit.learners.unsupervised.em import EM, EMRun
from glassfit.learners.unsupervised.kmeans import kmeans, labels_of
from glassfit.numerics.blocks import ArrayRows
from glassfit.numerics.threads import one_blas_thread
from glassfit.stats.likelihoods import bic
from glassfit.workflows.explore.layout import CodedRows, ColumnCoding

# Each start runs for so many steps, more where rows are few. Then only the likeliest goes on.
SCOUTING_STEPS, SCOUTED_ROWS = (6, 25), 8_000
TOLERANCE, MOST_STEPS = 1e-4, 100
PATIENCE = 3  # so many more components without a lower BIC end the search
MOST_CORRELATED = 50  # with more number columns, covariances are diagonal


@dataclass(frozen=True)
class Fitted:
    em: EM
    run: EMRun
    bic: float

    @property
    def components(self) -> Components:
        return self.run.components

    @property
    def size(self) -> int:
        return len(self.components.weights)


def in_standard_units(layout: ColumnCoding, rows: CodedRows) -> CodedRows:
    """As a mixture reads them: a level that is unseen says no more than a blank."""
    return CodedRows(layout.standardized(rows.numbers), np.maximum(rows.codes, -1))


class Mixtures:
    """Fits to these rows, in standard units. Their categories count only `with_levels`."""

    def __init__(
        self, layout: ColumnCoding, rows: CodedRows, seed: int, with_levels: bool = True
    ) -> None:
        self.given, self.seed = in_standard_units(layout, rows), seed
        self.filled = np.where(np.isnan(self.given.numbers), 0.0, self.given.numbers)
        self.counts = layout.level_counts if with_levels else layout.level_counts[:0]
        self.points = layout.points(rows) if with_levels else self.filled
        self.rows = ArrayRows.of(*self.given)
        self._cuts: dict[int, list[Floats]] = {}

    def search(self, floor: Floats, most: int, pooled_rows: float) -> list[Fitted]:
        """Every fit that was tried, of each shape, with the lowest BIC first."""
        fits, shapes = [], self._shapes(floor)
        with progress("Fitting mixtures", len(shapes)) as advance:
            for shape in shapes:
                fits += self._growing(EM(shape, floor, pooled_rows=pooled_rows), most)
                advance(1)
        return sorted(fits, key=lambda fit: fit.bic)

    def of_size(self, floor: Floats, size: int, pooled_rows: float) -> Fitted:
        shapes = self._shapes(floor)
        fits = (self.fit(EM(shape, floor, pooled_rows=pooled_rows), size) for shape in shapes)
        return min(fits, key=lambda fit: fit.bic)

    def fit(self, em: EM, size: int, more: Iterable[Floats] = ()) -> Fitted:
        """Fit a mixture, starting from cuts by k-means and from `more` ways to share the rows."""
        with one_blas_thread():
            shares = [*self._cut(size), *more]
            starts = (em.start(self.filled, own, self.given.codes, self.counts) for own in shares)
            steps = int(np.clip(SCOUTED_ROWS // self.rows.n_rows, *SCOUTING_STEPS))
            scouts = [em.run(self.rows, start, TOLERANCE, steps) for start in starts]
            best = max(scouts, key=lambda run: run.log_likelihoods[-1])
            run = em.run(self.rows, best.components, TOLERANCE, MOST_STEPS)
        n = self.rows.n_rows
        return Fitted(em, run, bic(n * run.log_likelihoods[-1], em.parameters(run.components), n))

    def refined(self, em: EM, shares: Floats) -> Components:
        start = em.start(self.filled, shares, self.given.codes, self.counts)
        return em.run(self.rows, start, TOLERANCE, MOST_STEPS).components

    def shares(self, components: Components) -> Floats:
        return components.posterior(*self.given)[1]

    def _shapes(self, floor: Floats) -> list[str]:
        if len(floor) == 1:
            return ["tied", "full"]
        return ["tied", "diag", "full"] if 0 < len(floor) <= MOST_CORRELATED else ["diag"]

    def _growing(self, em: EM, most: int) -> list[Fitted]:
        """Fit mixtures of 1, 2, …, 12 components, and then go on in longer strides."""
        fits = [self.fit(em, 1)]
        while (size := fits[-1].size + max(fits[-1].size // 6, 1)) <= most:
            halved = self._halved(fits[-1].components) if size == fits[-1].size + 1 else ()
            fits.append(self.fit(em, size, halved))
            if np.argmin([fit.bic for fit in fits]) < len(fits) - PATIENCE:
                break
        return fits

    def _cut(self, size: int) -> list[Floats]:
        """As the rows lie, and with their correlations taken out: that parts long groups."""
        if size not in self._cuts:
            runs = [kmeans(X, size, self.seed, starts=3, max_iter=20) for X in self._views]
            self._cuts[size] = [
                np.eye(size)[labels_of(ArrayRows.of(X), run.centers)]
                for X, run in zip(self._views, runs, strict=True)
            ]
        return self._cuts[size]

    @cached_property
    def _views(self) -> list[Floats]:
        if not 1 < self.filled.shape[1] <= MOST_CORRELATED:
            return [self.points]
        axes, lengths, _ = np.linalg.svd(
            self.filled - self.filled.mean(axis=0), full_matrices=False
        )
        return [self.points, axes[:, lengths >= 1e-6 * lengths[0]]]

    def _halved(self, smaller: Components) -> Iterator[Floats]:
        """Each of the two largest components, cut across its longest axis."""
        shares = self.shares(smaller)
        for k in np.argsort(-smaller.weights, kind="stable")[:2]:
            own = shares[:, k]
            centred = self.points - own @ self.points / own.sum()
            axis = centred[(own * np.square(centred).sum(axis=1)).argmax()]
            for _ in range(10):  # the power method
                axis = (own * (centred @ axis)) @ centred
                axis /= max(np.linalg.norm(axis), 1e-300)
            beyond = own * (centred @ axis > 0)
            yield np.c_[shares - np.outer(beyond, np.arange(shares.shape[1]) == k), beyond]
