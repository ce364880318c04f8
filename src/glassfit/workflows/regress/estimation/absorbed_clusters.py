"""Clustered errors for a fit that absorbs a category, in three ways of rising cost."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from glassfit.core.arrays import Floats, Ints, Mask, row_norms
from glassfit.core.diagnostics import GlassfitError
from glassfit.stats.clusters import SLIGHT_LEVERAGE, ClusteredRows, EvenlySpread
from glassfit.stats.covariance import Covariance, Meat
from glassfit.workflows.regress.estimation.absorbed import AbsorbedInfluence
from glassfit.workflows.regress.estimation.predictors import MOST_CELLS
from glassfit.workflows.regress.estimation.within import Within

FEW_CELLS = 2_000_000  # rows × slopes, up to which every cluster is soon decomposed
POWER_STEPS = 3
STAND_INS = 2  # random directions, by which an estimate is seen to depend on what is partialled out
HEAVY_SHARE, LONE_LEVERAGE = 0.1, 0.99
LEAST_SHOWN = 0.1  # of a cluster's errors, that the fixed effects are taken to leave


def is_nested(groups: Ints, clusters: Ints) -> bool:
    homes = np.empty(groups.max() + 1, dtype=np.int64)
    homes[groups] = clusters
    return bool((homes[groups] == clusters).all())


@dataclass(frozen=True, eq=False)
class AbsorbedClusters:
    influence: AbsorbedInfluence
    codes: Ints  # each row's cluster
    gain: float  # by which `vcovCL` multiplies each score
    df: float

    @property
    def _within(self) -> Within:
        return self.influence.absorption.within

    @property
    def _root(self) -> Floats:
        return self.influence.absorption.root

    @property
    def _shared(self) -> int:
        """How many of the factor's coordinates are means of groups. The slopes' come after."""
        return len(self.influence.absorption.shared)

    def if_evenly_spread(self) -> Covariance | None:
        """For clusters that hold whole groups, if none could put a test in doubt."""
        within, influence = self._within, self.influence
        of_means = within.w / within.totals[within.columns.groups]
        on_slopes = influence.data.counts * influence.leverage - of_means
        if np.bincount(self.codes, on_slopes).max() <= SLIGHT_LEVERAGE:
            return self._sandwich()
        if len(self.codes) * len(self._root) <= FEW_CELLS or on_slopes.max() > SLIGHT_LEVERAGE:
            return None
        if (largest := self._largest_shares()).max() > SLIGHT_LEVERAGE:
            return None
        own = vars(self._sandwich())
        return EvenlySpread(**own, gain=self.gain, largest=largest, leverages=self._leverages)

    def in_full(self) -> Covariance:
        """For clusters that hold whole groups, with the other columns written out."""
        self._check_size(len(self.codes), len(self._root))
        return self.influence.conventional(self.codes, self.gain, self.df)

    def partialled(self, wanted: Mask) -> Covariance:
        """For any clusters, and only these coefficients, by the Frisch–Waugh–Lovell theorem.

        Their directions are written out alone. The rest of the fit hides a share of each cluster's
        errors, which is allowed for by one number a cluster.
        """
        factor, random = self.influence.absorption.factor, np.random.default_rng(0)
        self._check_size(len(self.codes), int(wanted.sum()))
        gradients = factor[wanted, self._shared :]
        basis = _basis_of(gradients[[not self._is_lone(one) for one in gradients]])
        Z = self._within.times(self._root @ basis)
        rows = self.influence.clustered_rows(Z, self.codes)
        whole, whitened = self._leverages_along(Z @ random.normal(size=basis.shape[1]))
        shown = (1 - whole) / (1 - row_norms(whitened @ basis) ** 2).clip(1e-300)
        basis = np.pad(basis, ((self._shared, 0), (0, 0)))
        others = random.normal(size=(len(basis), STAND_INS)) / np.sqrt(STAND_INS)
        others -= basis @ (basis.T @ others)
        # Each stand-in gets a row that determines it alone, so it is known to have no residual.
        more = 0, STAND_INS
        design = np.pad(rows.design, more)
        design[-STAND_INS:, -STAND_INS:] = np.eye(STAND_INS)
        padded = ClusteredRows(
            design,
            np.pad(rows.residuals, more),
            np.pad(rows.shocks, more),
            np.pad(self.codes, more),
            shown.clip(LEAST_SHOWN, 1),
        )
        return padded.conventional(factor @ np.hstack([basis, others]), self.gain, self.df)

    def _is_lone(self, gradient: Floats) -> bool:
        """Whether much of an estimate comes from one cluster, and leaves no residual there."""
        u = self._within.times(self._root @ gradient)
        parts = np.bincount(self.codes, self._within.w * u * u)
        heavy = parts > HEAVY_SHARE * parts.sum()
        return bool(heavy.any() and self._leverages_along(u)[0][heavy].max() > LONE_LEVERAGE)

    def _leverages_along(self, u: Floats) -> tuple[Floats, Floats]:
        """Return each cluster's leverage along its own part of `u`, and that of the slopes alone.

        The second is a whitened vector, whose squared length is the leverage.
        """
        within = self._within
        self._check_size(int(self.codes.max()) + 1, len(self._root))
        lengths = np.sqrt(np.bincount(self.codes, within.w * u * u)).clip(1e-150)
        values = within.w * u / lengths[self.codes]
        whitened = within.sums(values, self.codes) @ self._root
        means = sparse.csr_array((values, (self.codes, within.columns.groups)))
        return row_norms(whitened) ** 2 + means.power(2) @ (1 / within.totals), whitened

    def _check_size(self, rows: int, columns: int) -> None:
        if rows * columns > MOST_CELLS:
            raise GlassfitError(
                f"These clustered tests need {rows:,} by {columns:,} cells written out, and the "
                f"limit is {MOST_CELLS:,}. Use fewer terms, levels or rows."
            )

    @cached_property
    def _members(self) -> sparse.csr_array:
        """Clusters × groups."""
        homes = self.influence.homes(self.codes)
        return sparse.csr_array((np.ones(len(homes)), (homes, np.arange(len(homes)))))

    def _whitened_sums(self, values: Floats) -> Floats:
        return np.asarray(self._members @ self._within.sums(values) @ self._root)

    def _sandwich(self) -> Covariance:
        influence = self.influence
        scores = self.gain * self._whitened_sums(influence.data.w * influence.fit.score)
        squares = np.pad(scores.T @ scores, (self._shared, 0))
        meat = Meat(squares, list(np.eye(self._shared, len(squares))))
        return Covariance.sandwich(influence.absorption.factor, meat, self.df)

    def _largest_shares(self) -> Floats:
        """Return the largest eigenvalue of each cluster's block of the hat matrix within groups.

        The power method runs on all blocks at once. It comes from below, and quickly wherever one
        direction stands out, which is all that matters here.
        """
        shape = self._members.shape[0], self._root.shape[1]
        whitened = np.random.default_rng(0).normal(size=shape)
        for _ in range(POWER_STEPS):
            whitened /= row_norms(whitened).clip(1e-300)[:, None]
            values = self._within.each_times(self._members.T @ (whitened @ self._root.T))
            whitened = self._whitened_sums(self._within.w * values)
        return row_norms(whitened)

    def _leverages(self, directions: Floats) -> Floats:
        """Return each cluster's leverage on some whitened directions among the slopes."""
        squares = self._within.squared_lengths(self._root @ directions[self._shared :])
        return np.asarray(np.bincount(self.codes, self._within.w * squares), np.float64)


def _basis_of(rows: Floats) -> Floats:
    """Return orthonormal columns that span these rows, whatever their sizes."""
    unit = rows / row_norms(rows).clip(1e-300)[:, None]
    _, lengths, directions = np.linalg.svd(unit, full_matrices=False)
    return np.asarray(directions[lengths > 1e-10].T)
