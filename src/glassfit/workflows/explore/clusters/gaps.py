"""Is there a gap between two sets of rows, or are they two parts of one cloud?

k-means cuts any cloud into tidy parts, so compactness proves nothing. Here the rows are projected
on the line that best tells the two sets apart. Along it one cloud has one peak, whatever its skew
or correlation, so no stretch in the middle is thinner than both sides. A gap is a stretch at most
half as dense as either side, by more than chance.

A dip is less: groups that overlap, yet have a peak each. The count that shows it may be closer to
chance, so two bell curves fitted along the line must show it too, and fit better than a flat top.

Whole numbers and categories have gaps between their values that mean nothing. So each value is
first spread evenly up to the next. A gap then survives only where several columns change together.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import bdtr

from glassfit.core.arrays import Floats, Ints, Mask
from glassfit.learners.unsupervised.em import EM
from glassfit.numerics.blocks import ArrayRows
from glassfit.workflows.explore.space import principal_components

DEPTH = 0.5  # a gap's density, relative to the thinner side's
DIP_DEPTH, DIP_CHANCE = 0.75, 0.03
CORE = (0.15, 0.85)  # the quantiles between which a side's density is measured
FOLDS = 5
MOST_AXES = 20


@dataclass(frozen=True)
class Gaps:
    numbers: Floats
    codes: Ints
    blur: Floats  # added to each category, once it is reduced to 0 or 1

    @classmethod
    def among(cls, numbers: Floats, known: Mask, codes: Ints, seed: int) -> Self:
        """`known` marks the numbers that the table has, as against those drawn for blanks."""
        random = np.random.default_rng(seed)
        numbers = numbers + random.uniform(-0.5, 0.5, numbers.shape) * _steps(numbers, known)
        if numbers.shape[1] > MOST_AXES:
            numbers = principal_components(numbers, MOST_AXES)[0]
        return cls(numbers, codes, random.uniform(-0.5, 0.5, codes.shape))

    def between(self, first: Ints, second: Ints, chance: float) -> bool:
        """Whether some stretch between them is so thin that one cloud has only this `chance`."""
        rows = np.r_[first, second]
        side = np.arange(len(rows)) >= len(first)
        return self._parted(self._positions(rows, side), side, chance)

    def _parted(self, positions: Floats, side: Mask, chance: float) -> bool:
        return _has_gap(positions, side, chance, DEPTH)

    def _positions(self, rows: Ints, side: Mask) -> Floats:
        """A row is placed by a line drawn without it: in many columns, a line parts any rows."""
        numbers, codes, blur = self.numbers[rows], self.codes[rows], self.blur[rows]
        positions, fold = np.empty(len(rows)), np.arange(len(rows)) % FOLDS
        for known in fold != np.arange(FOLDS)[:, None]:
            X = np.hstack([numbers, blur + _leanings(codes, side, known)])
            positions[~known] = _discriminant(X[known], side[known], X[~known])
        return positions


class Dips(Gaps):
    def _parted(self, positions: Floats, side: Mask, chance: float) -> bool:
        if super()._parted(positions, side, chance):
            return True
        return _has_gap(positions, side, DIP_CHANCE, DIP_DEPTH) and _has_two_peaks(positions, side)


def _steps(numbers: Floats, known: Mask) -> Floats:
    """The distance from each known value to the nearest other one in its column."""
    steps = np.zeros_like(numbers)
    for j, rows in enumerate(known.T):
        values, which = np.unique(numbers[rows, j], return_inverse=True)
        if len(values) > 1:
            apart = np.diff(values)
            steps[rows, j] = np.minimum(np.r_[np.inf, apart], np.r_[apart, np.inf])[which]
    return steps


def _leanings(codes: Ints, side: Mask, known: Mask) -> Mask:
    """Whether each row's level is commoner on the second side, among the known rows."""
    votes = known * np.where(side, 1 / (known & side).sum(), -1 / (known & ~side).sum())
    leanings = [np.bincount(levels, votes)[levels] > 0 for levels in codes.T]
    return np.reshape(leanings, codes.T.shape).T


def _discriminant(X: Floats, side: Mask, others: Floats) -> Floats:
    """Place `others` on Fisher's line for X: 0 at the first side's mean, and 1 at the second's."""
    start, end = X[~side].mean(axis=0), X[side].mean(axis=0)
    within = X - np.where(side[:, None], end, start)
    scatter = within.T @ within
    ridge = np.trace(scatter) / len(X) + 1e-12  # worth as many rows as there are columns
    line = np.linalg.solve(scatter + ridge * np.eye(len(scatter)), end - start)
    return np.asarray((others - start) @ line / max((end - start) @ line, 1e-100))


def _has_gap(positions: Floats, side: Mask, chance: float, depth: float) -> bool:
    cores = np.array([np.quantile(positions[rows], CORE) for rows in (~side, side)])
    if cores[0, 1] >= cores[1, 0]:
        return False
    ordered = np.sort(positions)
    edges = np.linspace(cores[0, 1], cores[1, 0], 11)
    low, high = (edges[ends] for ends in np.triu_indices(len(edges), 2))
    inside = np.searchsorted(ordered, high) - np.searchsorted(ordered, low, side="right")
    thin = np.ones(len(inside), dtype=bool)
    for start, end in cores:
        beside = np.count_nonzero((start < positions) & (positions <= end))
        thin &= inside * (end - start) <= depth * beside * (high - low)
        thin &= bdtr(inside, inside + beside, (high - low) / (high - low + end - start)) < chance
    return bool(thin.any())


def _has_two_peaks(positions: Floats, side: Mask) -> bool:
    X, em = positions[:, None], EM("diag", floor=positions.var(keepdims=True) / 100)
    run = em.run(ArrayRows.of(X), em.start(X, np.eye(2)[side * 1]), 1e-4, 15)
    start, end = run.components.means
    heights = np.exp(run.components.posterior(np.linspace(start, end, 50))[0])
    peaks = np.minimum(np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])[::-1])
    flat = -np.log(np.ptp(positions))
    return bool((heights < DIP_DEPTH * peaks).any() and run.log_likelihoods[-1] > flat)
