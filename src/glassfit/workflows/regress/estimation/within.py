"""Least squares with an effect for each of many groups, whose dummies are never written out.

By the Frisch–Waugh–Lovell theorem, the other columns' coefficients are those of the regression on
their departures from each group's mean. Those departures are orthogonal to the dummies, so no
system is larger than the number of other columns, and nothing iterates between two sets of effects.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.linalg import lapack, solve_triangular

from glassfit.core.arrays import Floats, Ints, Mask
from glassfit.learners.linear.least_squares.inverse import EPSILON
from glassfit.numerics.doubles import Doubles
from glassfit.workflows.regress.estimation.aliasing import NEW_SHARE

LEAST_PIVOT = 1e-10  # of a scaled Gram matrix. Below it, a column may follow from the others
MOST_INFLATION = 1e7  # of a variance. Up to this, a Gram matrix gives errors to eight digits


class WithinColumns(NamedTuple):
    """A design without its intercept: groups, amounts, and the dummies of other categories."""

    groups: Ints  # of each row
    amounts: Doubles
    dummies: Ints  # terms × rows: which dummy is 1, or `width` where none of that term is
    width: int  # of all the dummies

    def among(self, rows: Mask) -> tuple[Ints, "WithinColumns"]:
        """Return the groups that these rows have, and the rows with those groups numbered anew."""
        present = np.bincount(self.groups, rows) > 0
        groups = (present.cumsum() - 1)[self.groups[rows]]
        own = WithinColumns(groups, self.amounts[rows], self.dummies[:, rows], self.width)
        return np.flatnonzero(present), own

    def sums(self, values: Floats) -> Floats:
        """Return Σ value·x over the rows, for the amounts and the dummies as they stand."""
        return np.append(values @ self.amounts.hi, self.dummy_sums(values))

    def dummy_sums(self, values: Floats) -> Floats:
        sums = np.zeros(self.width + 1)
        for codes in self.dummies:
            sums += np.bincount(codes, values, len(sums))
        return sums[:-1]


class WithinInverse(NamedTuple):
    root: Floats  # K, with Kᵀ·Gram·K = I
    null: Floats  # as columns, the combinations that are constant within each group
    inflation: float  # the most by which the other columns enlarge a coefficient's variance


@dataclass(frozen=True, eq=False)
class Within:
    """The columns' departures from their groups' weighted means: the amounts, then the dummies."""

    columns: WithinColumns
    w: Floats
    totals: Floats  # each group's weight
    X: Floats  # the amounts' departures
    centre: Floats  # the amounts' overall means
    between: Floats  # groups × amounts: their means, from that centre
    spreads: Floats  # the amounts' norms about that centre

    @classmethod
    def of(cls, columns: WithinColumns, w: Floats) -> Self:
        groups, (hi, lo) = columns.groups, (columns.amounts.hi, columns.amounts.lo)
        totals, centre = np.bincount(groups, w).astype(np.float64), w @ hi / w.sum()
        X, between = np.empty(hi.shape, order="F"), np.empty((len(totals), len(centre)))
        spreads = np.empty(len(centre))
        for j, middle in enumerate(centre):
            X[:, j], between[:, j] = _departures(hi[:, j] - middle + lo[:, j], groups, w, totals)
            drift = totals @ between[:, j] / totals.sum()
            inner, outer = w @ X[:, j] ** 2, totals @ (between[:, j] - drift) ** 2
            spreads[j] = np.sqrt(inner + outer)
            rounding = 4 * EPSILON * np.sqrt(inner + outer + totals.sum() * middle**2)
            if np.sqrt(inner) <= NEW_SHARE * spreads[j] + rounding:
                X[:, j] = 0
            if spreads[j] <= rounding:
                between[:, j] = spreads[j] = 0
        return cls(columns, w, totals, X, centre, between, spreads)

    @cached_property
    def shares(self) -> Floats:
        """Groups × dummies: their means."""
        return self._tally(self.columns.groups, len(self.totals), self.w) / self.totals[:, None]

    @cached_property
    def norms(self) -> Floats:
        """Each column's, about its overall mean."""
        ones = self.totals @ self.shares
        return np.append(self.spreads, np.sqrt(ones * (1 - ones / self.totals.sum()).clip(0)))

    def departures(self, values: Floats) -> tuple[Floats, Floats]:
        """Return each row's from its group's mean, and those means."""
        return _departures(values, self.columns.groups, self.w, self.totals)

    def means_times(self, slopes: Floats) -> Floats:
        d = len(self.centre)
        return self.between @ slopes[:d] + self.shares @ slopes[d:]

    def times(self, slopes: Floats, rows: Ints | slice = slice(None)) -> Floats:
        d = len(self.centre)
        total = self.X[rows] @ slopes[:d]
        if self.columns.width:
            total -= (self.shares @ slopes[d:])[self.columns.groups[rows]]
            padded = np.concatenate([slopes[d:], np.zeros((1, *slopes.shape[1:]))])
            for codes in self.columns.dummies:
                total += padded[codes[rows]]
        return total

    def each_times(self, slopes: Floats) -> Floats:
        """Return the same for slopes that differ from group to group, as groups × columns."""
        d, (groups, _, dummies, _) = len(self.centre), self.columns
        total = np.vecdot(self.X, slopes[:, :d][groups])
        total -= np.vecdot(self.shares, slopes[:, d:])[groups]
        total += np.pad(slopes[:, d:], ((0, 0), (0, 1)))[groups, dummies].sum(axis=0)
        return np.asarray(total)

    def cross(self, values: Floats) -> Floats:
        """Return Σ value·x over the rows."""
        by_group = np.bincount(self.columns.groups, values)
        dummies = self.columns.dummy_sums(values) - by_group @ self.shares
        return np.append(values @ self.X, dummies)

    def sums(self, s: Floats, classes: Ints | None = None) -> Floats:
        """Return Σ s·x over each group's rows, or over those of each of some other classes."""
        groups = self.columns.groups
        if classes is None:
            classes, means = groups, np.bincount(groups, s)[:, None] * self.shares
        else:
            means = sparse.csr_array((s, (classes, groups))) @ self.shares
        dummies = self._tally(classes, len(means), s) - means
        return np.column_stack([*(np.bincount(classes, s * x) for x in self.X.T), dummies])

    def gram(self, s: Floats, sums: Floats | None = None) -> Floats:
        """Return Σ s·x·xᵀ. It needs the `sums`, which are 0 if s is the rows' own weight."""
        d, width = len(self.centre), self.columns.width
        gram, weighted = np.zeros((d + width, d + width)), self.X * s[:, None]
        gram[:d, :d] = weighted.T @ self.X
        if not width:
            return gram
        for j, values in enumerate(weighted.T):
            gram[j, d:] = gram[d:, j] = self.cross(values)[d:]
        for codes in self.columns.dummies:
            gram[d:, d:] += self._tally(codes, width + 1, s)[:-1]
        scaled = self.shares * np.sqrt(np.bincount(self.columns.groups, s))[:, None]
        gram[d:, d:] -= scaled.T @ scaled
        if sums is not None:
            mixed = sums[:, d:].T @ self.shares
            gram[d:, d:] -= mixed + mixed.T
        return gram

    def squared_lengths(self, root: Floats) -> Floats:
        """Return each row's ‖x·root‖², from a few entries of root·rootᵀ for each row."""
        d, (groups, _, dummies, width) = len(self.centre), self.columns
        own = self.X @ np.transpose(np.linalg.qr(root[:d].T, mode="r"))
        total = np.einsum("ij,ij->i", own, own)
        if not width:
            return np.asarray(total)
        V = np.pad(root @ root[d:].T, ((0, 1), (0, 1)))
        mixed, among = V[:d], V[d:]
        pulls = self.shares @ among[:-1]
        total += np.vecdot(pulls[:, :-1], self.shares)[groups]
        for x, row in zip(self.X.T, mixed, strict=True):
            total += 2 * x * (row[dummies].sum(axis=0) - (self.shares @ row[:-1])[groups])
        for codes in dummies:
            total += among[codes, dummies].sum(axis=0) - 2 * pulls[groups, codes]
        return np.asarray(total.clip(0))

    @cached_property
    def inverse(self) -> WithinInverse | None:
        """It is None where some columns so nearly follow from others that digits would be lost."""
        gram, d = self.gram(self.w), len(self.centre)
        if not len(gram):
            return WithinInverse(gram, gram, 1.0)
        if not np.isfinite(gram).all():
            return None
        # A dummy's entry is a difference, whose rounding goes with the dummy's whole size.
        scales = np.sqrt(np.append(gram.diagonal()[:d], self.totals @ self.shares))
        scales[scales == 0] = 1
        scaled = gram / scales / scales[:, None]
        R, order, rank, _ = lapack.dpstrf(scaled, tol=LEAST_PIVOT)
        rank *= bool(scaled.diagonal().max() > LEAST_PIVOT)  # LAPACK takes any first pivot
        kept, others = np.split(order - 1, [rank])
        root, null = np.zeros((len(gram), rank)), np.zeros((len(gram), len(others)))
        root[kept] = solve_triangular(R[:rank, :rank], np.eye(rank))
        null[others, np.arange(len(others))] = 1
        null -= root @ (root.T @ scaled[:, others])
        inflation = float(np.vecdot(root, root).max(initial=1))
        found = WithinInverse(root / scales[:, None], null / scales[:, None], inflation)
        return found if inflation <= MOST_INFLATION and self._vanishes(found.null) else None

    def _vanishes(self, null: Floats) -> bool:
        """Ask the rows, which tell a near copy from a copy where the Gram matrix cannot."""
        if not null.size:
            return True
        left = self.times(null @ np.random.default_rng(0).uniform(1, 2, null.shape[1]))
        return bool(self.w @ left**2 <= NEW_SHARE**2 * null.shape[1])

    def _tally(self, classes: Ints, count: int, s: Floats) -> Floats:
        """Return classes × dummies: Σ s over the rows that have both."""
        dummies, slots = self.columns.dummies, self.columns.width + 1
        cells = (classes * slots + dummies).ravel()
        sums = np.bincount(cells, np.broadcast_to(s, dummies.shape).ravel(), count * slots)
        return np.asarray(sums.reshape(count, slots)[:, :-1], dtype=np.float64)


def _departures(values: Floats, groups: Ints, w: Floats, totals: Floats) -> tuple[Floats, Floats]:
    """Centre twice, so that a large mean leaves none of its rounding in the departures."""
    means = np.zeros(len(totals))
    for _ in range(2):
        step = np.bincount(groups, w * values) / totals
        values, means = values - step[groups], means + step
    return values, means
