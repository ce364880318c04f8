"""A fit that absorbs a category, told in the coefficients that its dummies would have had.

The whitened coordinates are each group's mean response, and the whitened slopes within groups. The
mean of the reference level enters many coefficients, and so does that of an aliased level: these
*shared* groups go with the slopes. Any other group's mean enters its own coefficient alone.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from glassfit.core.arrays import Floats, Ints, row_norms
from glassfit.learners.linear.least_squares.certificate import SOLVED, certain_digits
from glassfit.learners.linear.least_squares.inverse import EPSILON
from glassfit.model.certificates import LeastSquaresCertificate
from glassfit.stats.clusters import SLIGHT_LEVERAGE
from glassfit.stats.covariance import Covariance, Meat
from glassfit.stats.influence import Hat
from glassfit.stats.likelihoods import GaussianLikelihood
from glassfit.workflows.regress.estimation.aliasing import USED_SHARE
from glassfit.workflows.regress.estimation.inference import RowInfluence
from glassfit.workflows.regress.estimation.irls import GlmFit, Observations
from glassfit.workflows.regress.estimation.level_covariance import LevelCovariance
from glassfit.workflows.regress.estimation.predictors import Whitened
from glassfit.workflows.regress.estimation.within import Within

PASSES = 3  # each gains eight digits or more, and the last measures what is left


class AbsorbedLayout(NamedTuple):
    """Places in the whole design."""

    levels: Ints  # of each group's coefficient. The reference level has the intercept's, 0
    others: Ints  # of the amounts and the other dummies


@dataclass(frozen=True, eq=False)
class Absorption:
    """The coefficients are factor·(shared coordinates) + own·(a level's own coordinate)."""

    within: Within
    root: Floats  # whitens the columns within groups
    inflation: float
    places: Ints  # of the coefficients that are not aliased
    aliases: dict[int, list[int]]
    shared: Ints  # groups
    free: Ints  # the other groups
    owners: Ints  # for each of those, the position of its coefficient
    factor: Floats

    @classmethod
    def of(cls, within: Within, layout: AbsorbedLayout) -> Self | None:
        """Return None where this way would lose digits that the exact solver keeps."""
        if (inverse := within.inverse) is None:
            return None
        totals, size = within.totals, len(layout.levels) + len(layout.others)

        def coefficients(effects: Floats, slopes: Floats) -> Floats:
            theta, base = np.empty((size, slopes.shape[1])), effects[layout.levels.argmin()]
            theta[layout.levels], theta[layout.others] = effects - base, slopes
            theta[0] = base - within.centre @ slopes[: len(within.centre)]
            return theta

        norms = np.empty(size)
        norms[layout.levels] = np.sqrt(totals * (1 - totals / totals.sum()))
        norms[layout.others] = np.where(within.norms > 0, within.norms, 1)
        null = coefficients(-within.means_times(inverse.null), inverse.null)
        aliased, relations = _latest_left_out(null.T, norms)
        aliases = {
            int(j): [k for k in np.flatnonzero(relation).tolist() if k not in (0, j)]
            for j, relation in zip(aliased, relations, strict=True)
        }
        is_shared = np.isin(layout.levels, [0, *aliased])
        shared, free = np.flatnonzero(is_shared), np.flatnonzero(~is_shared)
        means = (np.arange(len(totals))[:, None] == shared) / np.sqrt(totals[shared])
        effects = np.hstack([means, -within.means_times(inverse.root)])
        factor = coefficients(effects, np.pad(inverse.root, ((0, 0), (len(shared), 0))))
        places = np.setdiff1d(np.arange(size), aliased)
        if aliases:
            factor = (factor - relations.T @ factor[aliased])[places]
        owners = np.searchsorted(places, layout.levels[free])
        root, inflation = inverse.root, inverse.inflation
        return cls(within, root, inflation, places, aliases, shared, free, owners, factor)

    @cached_property
    def own(self) -> Floats:
        return self.by_coefficient(self.within.totals**-0.5)

    def by_coefficient(self, values: Floats) -> Floats:
        """Give each free group's values to its coefficient, and 0 to the other coefficients."""
        found = np.zeros((len(self.places), *values.shape[1:]))
        found[self.owners] = values[self.free]
        return found

    def coefficients(self, means: Floats, whitened: Floats) -> Floats:
        """Return those that give these means of the groups, and these whitened slopes."""
        shared = means[self.shared] * np.sqrt(self.within.totals[self.shared])
        return self.factor @ np.append(shared, whitened) + self.by_coefficient(means)

    def shared_coordinates(self, rows: Ints | slice) -> Floats:
        groups, totals = self.within.columns.groups[rows], self.within.totals
        means = (groups[:, None] == self.shared) / np.sqrt(totals[self.shared])
        return np.hstack([means, self.within.times(self.root, rows)])

    def fit(self, data: Observations) -> GlmFit:
        within, w, target = self.within, data.w, data.y - data.offset
        departures, means = within.departures(target)
        residuals, whitened = departures, np.zeros(self.root.shape[1])
        for _ in range(PASSES):
            step = within.cross(w * residuals) @ self.root
            whitened = whitened + step
            slopes = self.root @ whitened
            residuals = departures - within.times(slopes)
        theta, left = self.coefficients(means, whitened), np.sqrt(w @ residuals**2)
        # What rounding may leave: in each row's residual, and in the sums over the rows.
        in_rows = 8 * EPSILON * (np.sqrt(w @ target**2) + within.norms @ np.abs(slopes))
        in_sums = 8 * EPSILON * np.sqrt(len(w) * (len(step) + 1) * self.inflation) * left
        distance = 2 * np.linalg.norm(step) + in_rows + in_sums
        digits = certain_digits(theta, distance * np.hypot(row_norms(self.factor), self.own))
        spread = np.sqrt(w @ (target - np.average(target, weights=w)) ** 2)
        proved = bool(np.linalg.norm(step) <= SOLVED * spread + in_rows)
        claim = "This is the one least-squares solution, " + (
            f"with at least {int(digits)} correct digits in every coefficient."
            if digits >= 2
            else "though a coefficient is too near 0 for its digits to be certain."
        )
        if not proved:
            claim = "The fit stopped short of the least-squares solution."
        condition = float(np.sqrt(self.inflation))
        certificate = LeastSquaresCertificate(proved, claim, len(theta) - 1, condition, digits)
        residuals = residuals * (left > in_rows)
        return GlmFit(GaussianLikelihood(), theta, data.y - residuals, residuals, certificate)


def _latest_left_out(null: Floats, norms: Floats) -> tuple[Ints, Floats]:
    """Return the places that the earlier ones determine, in order, and the relation of each.

    The rows of `null` span the coefficients that change no fitted value. Elimination from the last
    place leaves each with 1 at a place where it ends, and where all the others have 0.
    """
    rows, ends = np.ascontiguousarray(null * norms), np.zeros(len(null), dtype=np.int64)

    def tidy(which: Ints) -> None:
        for k in which:
            rows[k] /= np.abs(rows[k, 1:]).max()
            rows[k, 1:][np.abs(rows[k, 1:]) <= USED_SHARE] = 0
            ends[k] = np.flatnonzero(rows[k])[-1]

    tidy(waiting := np.arange(len(rows)))
    while len(waiting):
        place = ends[waiting].max()
        pivot = waiting[np.abs(rows[waiting, place]).argmax()]
        others = np.setdiff1d(np.flatnonzero(rows[:, place]), pivot)
        rows[others] -= np.outer(rows[others, place] / rows[pivot, place], rows[pivot])
        rows[others, place] = 0
        tidy(others)
        waiting = waiting[waiting != pivot]
    relations, order = rows / norms, np.argsort(ends)
    return ends[order], (relations / relations[np.arange(len(rows)), ends, None])[order]


@dataclass(frozen=True, eq=False)
class AbsorbedInfluence(RowInfluence):
    absorption: Absorption

    @cached_property
    def whitened(self) -> Whitened:
        """The shared coordinates alone, which suffice for clusters that hold whole groups.

        Such a cluster has no residual in its groups' means. The coefficients that depend on a
        free group's mean depend on a shared one's too, and so are known to have no error.
        """
        return Whitened(self.absorption.shared_coordinates(slice(None)), self.absorption.factor)

    @cached_property
    def hat(self) -> Hat:
        """Only the length of each row's whitened vector is kept, which is all that it needs."""
        within = self.absorption.within
        squares = within.squared_lengths(self.absorption.root)
        squares += 1 / within.totals[within.columns.groups]
        return Hat.of(np.sqrt(squares)[:, None], self.data.weights)

    def theta_without(self, row: int) -> Floats:
        absorption, within = self.absorption, self.absorption.within
        means = (np.arange(len(within.totals)) == within.columns.groups[row]) / within.totals
        pull = absorption.coefficients(means, within.times(absorption.root, np.array([row]))[0])
        return np.asarray(self.fit.theta - pull * self.hat.left_out(self.weighted_score)[row])

    def whitened_sums(self, values: Floats, classes: Ints) -> Floats:
        within, root = self.absorption.within, self.absorption.root
        parts = (values * (classes == k) for k in range(classes.max() + 1))
        return np.array([_whitened_sum(within, root, part) for part in parts])

    def explained(self, target: Floats) -> tuple[float, int]:
        within, root, data = self.absorption.within, self.absorption.root, self.data
        scale = data.weights[0]
        if np.ptp(data.weights):
            unweighted = Within.of(within.columns, data.counts)
            if unweighted.inverse is None:
                return 0.0, 0
            within, root, scale = unweighted, unweighted.inverse.root, 1.0
        sums = _whitened_sum(within, root, within.w * target)
        return float(sums @ sums / scale), len(sums) - 1

    def classic(self) -> Covariance:
        factor, own, dispersion = self.absorption.factor, self.absorption.own, self.dispersion
        return LevelCovariance(
            **vars(Covariance.classic(factor, dispersion, self.data.df)),
            own=own,
            variances=np.full(len(own), dispersion),
            cross=None,
            shared=dispersion * np.eye(factor.shape[1]),
            lone=np.zeros(len(own), dtype=bool),
            lost=np.empty((len(own), 0)),
        )

    def robust(self, kind: str) -> Covariance:
        absorption, data, alone = self.absorption, self.data, self.hat.alone
        within, root, shared = absorption.within, absorption.root, absorption.shared
        groups, totals = within.columns.groups, within.totals
        score = self.hat.left_out(self.weighted_score) if kind == "hc3" else self.weighted_score
        s = (
            np.where(alone, 0, score) ** 2
            * data.counts
            * (1 if kind == "hc3" else data.n / data.df)
        )
        variances, sums = np.bincount(groups, s) / totals, within.sums(s)
        cross = sums @ root / np.sqrt(totals)[:, None]
        slopes = root.T @ within.gram(s, sums) @ root
        squares = np.block([[np.diag(variances[shared]), cross[shared]], [cross[shared].T, slopes]])

        # A free group's only row determines its own coordinate and no other.
        lone = (np.bincount(groups) == 1) & (np.bincount(groups, alone) == 1)
        lone[shared] = False
        rows = np.flatnonzero(alone & ~lone[groups])
        roots = np.sqrt(data.weights[rows])
        directions = absorption.shared_coordinates(rows) * roots[:, None]
        private = (np.arange(len(totals))[:, None] == groups[rows]) * roots / totals[:, None]
        meat = Meat(squares, list(directions))
        return LevelCovariance(
            **vars(Covariance.sandwich(absorption.factor, meat, data.df)),
            own=absorption.own,
            variances=absorption.by_coefficient(variances),
            cross=absorption.by_coefficient(np.pad(cross, ((0, 0), (len(shared), 0)))),
            shared=squares,
            lone=absorption.by_coefficient(1.0 * lone) > 0,
            lost=absorption.factor @ directions.T + absorption.by_coefficient(private),
        )

    def _conventional(self, codes: Ints, gain: float, df: float) -> Covariance:
        """Only a cluster's leverage on the slopes can put a test in doubt."""
        absorption, within, data = self.absorption, self.absorption.within, self.data
        groups, shared = within.columns.groups, len(absorption.shared)
        on_slopes = data.counts * self.leverage - data.w / within.totals[groups]
        if np.bincount(codes, on_slopes).max() > SLIGHT_LEVERAGE:
            return super()._conventional(codes, gain, df)
        homes = np.empty(len(within.totals), dtype=np.int64)
        homes[groups] = codes
        scores = np.zeros((codes.max() + 1, absorption.factor.shape[1]))
        by_group = gain * within.sums(data.w * self.fit.score) @ absorption.root
        np.add.at(scores[:, shared:], homes, by_group)
        meat = Meat(scores.T @ scores, list(np.eye(shared, scores.shape[1])))
        return Covariance.sandwich(absorption.factor, meat, df)


def _whitened_sum(within: Within, root: Floats, values: Floats) -> Floats:
    """Return Σ value·z over the rows, in all the whitened coordinates."""
    means = np.bincount(within.columns.groups, values) / np.sqrt(within.totals)
    return np.append(means, within.cross(values) @ root)
