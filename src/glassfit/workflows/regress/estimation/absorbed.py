"""A fit that absorbs a category, told in the coefficients that its dummies would have had.

The whitened coordinates are each group's mean response, and the whitened slopes within groups. The
mean of the reference level enters many coefficients, and so does that of an aliased level: these
*shared* groups go with the slopes. Any other group's mean enters its own coefficient alone.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from glassfit.core.arrays import Floats, Ints, Mask, row_norms
from glassfit.learners.linear.least_squares.certificate import SOLVED, certain_digits
from glassfit.learners.linear.least_squares.inverse import EPSILON
from glassfit.model.certificates import LeastSquaresCertificate
from glassfit.stats.clusters import SHOCK
from glassfit.stats.covariance import Covariance, Meat
from glassfit.stats.influence import Hat
from glassfit.stats.likelihoods import FullDistribution, GaussianLikelihood
from glassfit.workflows.regress.estimation.aliasing import USED_SHARE
from glassfit.workflows.regress.estimation.inference import RowInfluence
from glassfit.workflows.regress.estimation.irls import GlmFit, Observations, maximise
from glassfit.workflows.regress.estimation.level_covariance import LevelCovariance
from glassfit.workflows.regress.estimation.predictors import Whitened
from glassfit.workflows.regress.estimation.within import Within, WithinInverse

PASSES = 3  # each gains eight digits or more, and the last measures what is left


class IllConditioned(ArithmeticError):
    """Absorbing would lose digits that the exact solver keeps."""


class AbsorbedLayout(NamedTuple):
    """Places in the whole design."""

    levels: Ints  # of each group's coefficient. A reference level has the intercept's, 0
    others: Ints  # of the amounts and the other dummies
    spanning: Ints  # without an intercept: of the dummies that add up to 1, and stand in for it
    size: int

    def coefficients(self, within: Within, effects: Floats, slopes: Floats) -> Floats:
        """Return those of all places, given each group's effect at the amounts' centre."""
        theta, base = np.zeros((self.size, *slopes.shape[1:])), effects[self.levels.argmin()]
        theta[self.levels], theta[self.others] = effects - base, slopes
        theta[0] = base - within.centre @ slopes[: len(within.centre)]
        if len(self.spanning):
            theta[self.spanning] += theta[0]
            theta[0] = 0
        return theta

    def norms(self, within: Within) -> Floats:
        """Return each column's about its mean, or 1 for a column that is constant."""
        totals = within.totals
        norms = np.full(self.size, np.sqrt(totals.sum()))
        norms[self.levels] = np.sqrt(totals * (1 - totals / totals.sum()))
        norms[self.others] = np.where(within.norms > 0, within.norms, 1)
        return norms


def _inverse_of(within: Within) -> WithinInverse:
    if within.inverse is None:
        raise IllConditioned
    return within.inverse


@dataclass(frozen=True, eq=False)
class Absorption:
    """The coefficients are factor·(shared coordinates) + own·(a level's own coordinate)."""

    within: Within
    layout: AbsorbedLayout
    aliased: Ints  # places
    relations: Floats  # for each of those, coefficients that have 1 there and change no fit

    @classmethod
    def of(cls, within: Within, layout: AbsorbedLayout) -> Self:
        null = _inverse_of(within).null
        changes = layout.coefficients(within, -within.means_times(null), null)
        return cls(within, layout, *_latest_left_out(changes.T, layout.norms(within)))

    def weighted(self, w: Floats) -> Self:
        """Return it for other weights of the rows, under which the same columns are aliased."""
        with np.errstate(all="ignore"):  # what overflows has no inverse
            within = Within.of(self.within.columns, w)
            if _inverse_of(within).root.shape != self.root.shape:
                raise IllConditioned
        return replace(self, within=within)

    @property
    def root(self) -> Floats:
        """What whitens the columns within groups."""
        return _inverse_of(self.within).root

    @cached_property
    def places(self) -> Ints:
        """Those of the coefficients that are not aliased."""
        return np.delete(np.arange(self.layout.size), self.aliased)

    @property
    def aliases(self) -> dict[int, list[int]]:
        return {
            int(j): [k for k in np.flatnonzero(relation).tolist() if k not in (0, j)]
            for j, relation in zip(self.aliased, self.relations, strict=True)
        }

    @cached_property
    def shared(self) -> Ints:
        levels = self.layout.levels
        return np.flatnonzero(np.isin(levels, [levels.min(), *self.aliased]))

    @cached_property
    def free(self) -> Ints:
        """The other groups."""
        return np.delete(np.arange(len(self.layout.levels)), self.shared)

    @cached_property
    def owners(self) -> Ints:
        """For each free group, the position of its coefficient."""
        return np.searchsorted(self.places, self.layout.levels[self.free])

    @cached_property
    def factor(self) -> Floats:
        totals, shared = self.within.totals, self.shared
        means = (np.arange(len(totals))[:, None] == shared) / np.sqrt(totals[shared])
        return self.coefficients(
            np.pad(means, ((0, 0), (0, self.root.shape[1]))),
            np.pad(self.root, ((0, 0), (len(shared), 0))),
        )

    @cached_property
    def own(self) -> Floats:
        return self.by_coefficient(self.within.totals**-0.5)

    def by_coefficient(self, values: Floats) -> Floats:
        """Give each free group's values to its coefficient, and 0 to the other coefficients."""
        found = np.zeros((len(self.places), *values.shape[1:]))
        found[self.owners] = values[self.free]
        return found

    def coefficients(self, means: Floats, slopes: Floats) -> Floats:
        """Return those that give these means of the groups, and these slopes within them."""
        effects = means - self.within.means_times(slopes)
        theta = self.layout.coefficients(self.within, effects, slopes)
        if not len(self.aliased):
            return theta
        return np.asarray(theta - self.relations.T @ theta[self.aliased])[self.places]

    def shared_coordinates(self, rows: Ints | slice) -> Floats:
        groups, totals = self.within.columns.groups[rows], self.within.totals
        means = (groups[:, None] == self.shared) / np.sqrt(totals[self.shared])
        return np.hstack([means, self.within.times(self.root, rows)])

    def regressed(self, target: Floats, w: Floats) -> tuple[Floats, Floats]:
        """One pass suffices here, as Newton's next step mends what rounding leaves."""
        own = self.weighted(w)
        within, (departures, means) = own.within, own.within.departures(target)
        slopes = own.root @ (within.cross(w * departures) @ own.root)
        return own.coefficients(means, slopes), means[within.columns.groups] + within.times(slopes)

    def undetermined(self, rows: Mask, w: Floats) -> Mask:
        """A random change that these rows cannot see moves all that they leave open."""
        whole, random = self.within, np.random.default_rng(0)
        present, columns = whole.columns.among(rows)
        within = Within.of(columns, w[rows])
        null = _inverse_of(within).null
        null = null / np.abs(null.T * self._norms[self.layout.others]).max(axis=1, initial=0)
        slopes = null @ random.uniform(1, 2, null.shape[1])
        means = random.uniform(1, 2, len(whole.totals)) / np.sqrt(whole.totals.sum())
        shift = (whole.centre - within.centre) @ slopes[: len(whole.centre)]
        means[present] = whole.means_times(slopes)[present] - within.means_times(slopes) + shift
        return self._moved(self.coefficients(means, slopes))

    @cached_property
    def _norms(self) -> Floats:
        return self.layout.norms(self.within)

    def _moved(self, change: Floats) -> Mask:
        sizes = np.abs(change) * self._norms[self.places]
        return np.asarray(sizes > USED_SHARE * sizes.max())

    @property
    def constant(self) -> Floats:
        """The coefficients that give 1 in every row."""
        theta = self.coefficients(np.ones(len(self.within.totals)), np.zeros(len(self.root)))
        return theta * self._moved(theta)

    def column_sums(self, values: Floats) -> Floats:
        within, sums = self.within, np.zeros(self.layout.size)
        sums[self.layout.levels] = np.bincount(within.columns.groups, values)
        sums[self.layout.others] = within.columns.sums(values)
        spanning = self.layout.spanning
        if len(spanning):  # the first of them may have no column here
            sums[spanning[0]] = values.sum() - sums[spanning[1:]].sum()
        sums[0] = values.sum()
        return sums[self.places]

    def least_squares(self, data: Observations) -> GlmFit:
        inflation = _inverse_of(self.within).inflation
        within, w, target = self.within, data.w, data.y - data.offset
        departures, means = within.departures(target)
        residuals, whitened = departures, np.zeros(self.root.shape[1])
        for _ in range(PASSES):
            step = within.cross(w * residuals) @ self.root
            whitened = whitened + step
            slopes = self.root @ whitened
            residuals = departures - within.times(slopes)
        theta, left = self.coefficients(means, slopes), np.sqrt(w @ residuals**2)
        # What rounding may leave: in each row's residual, and in the sums over the rows.
        in_rows = 8 * EPSILON * (np.sqrt(w @ target**2) + within.norms @ np.abs(slopes))
        in_sums = 8 * EPSILON * np.sqrt(len(w) * (len(step) + 1) * inflation) * left
        distance = 2 * np.linalg.norm(step) + in_rows + in_sums
        errors = distance * np.hypot(row_norms(self.factor), self.own)
        first = 0 if data.predictors.intercept else 1
        digits = certain_digits(theta[first:], errors[first:])
        spread = np.sqrt(w @ (target - np.average(target, weights=w)) ** 2)
        proved = bool(np.linalg.norm(step) <= SOLVED * spread + in_rows)
        claim = "This is the one least-squares solution, " + (
            f"with at least {int(digits)} correct digits in every coefficient."
            if digits >= 2
            else "though a coefficient is too near 0 for its digits to be certain."
        )
        if not proved:
            claim = "The fit stopped short of the least-squares solution."
        condition = float(np.sqrt(inflation))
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
    absorption: Absorption  # weighted by the rows' information

    @classmethod
    def fitted(cls, family: FullDistribution, data: Observations, absorption: Absorption) -> Self:
        fit = maximise(family, data, absorption)
        if isinstance(fit.family, GaussianLikelihood):
            return cls(data, fit, absorption)
        return cls(data, fit, absorption.weighted(data.w * RowInfluence(data, fit).information))

    @property
    def constant(self) -> Floats:
        return self.absorption.constant

    def column_sums(self, values: Floats) -> Floats:
        return self.absorption.column_sums(values)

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
        return Hat.of(np.sqrt(squares)[:, None], self.data.weights * self.information)

    def theta_without(self, row: int) -> Floats:
        absorption, within = self.absorption, self.absorption.within
        means = (np.arange(len(within.totals)) == within.columns.groups[row]) / within.totals
        slopes = absorption.root @ within.times(absorption.root, np.array([row]))[0]
        pull = absorption.coefficients(means, slopes)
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
            **vars(Covariance.classic(factor, dispersion, self.classic_df)),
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
        roots = np.sqrt(data.weights[rows] * self.information[rows])
        directions = absorption.shared_coordinates(rows) * roots[:, None]
        private = (np.arange(len(totals))[:, None] == groups[rows]) * roots / totals[:, None]
        meat = Meat(squares, list(directions))
        return LevelCovariance(
            **vars(Covariance.sandwich(absorption.factor, meat, self.robust_df)),
            own=absorption.own,
            variances=absorption.by_coefficient(variances),
            cross=absorption.by_coefficient(np.pad(cross, ((0, 0), (len(shared), 0)))),
            shared=squares,
            lone=absorption.by_coefficient(1.0 * lone) > 0,
            lost=absorption.factor @ directions.T + absorption.by_coefficient(private),
        )

    def unseen_variance(self, gradient: Floats, codes: Ints) -> float:
        """An average effect on a mean depends on the free groups' means, unless it is linear."""
        absorption, totals = self.absorption, self.absorption.within.totals
        if not gradient[absorption.owners].any():
            return 0.0
        free, shared = np.zeros((2, len(totals)))  # its derivatives by the groups' means
        free[absorption.free] = gradient[absorption.owners]
        whitened = gradient @ absorption.factor[:, : len(absorption.shared)]
        shared[absorption.shared] = whitened * np.sqrt(totals[absorption.shared])
        whole, seen = (np.bincount(self.homes(codes), part) for part in (shared + free, shared))
        shock = SHOCK * self.data.n / totals.sum()
        return float(free**2 @ (1 / totals) + shock * (whole @ whole - seen @ seen))

    def homes(self, codes: Ints) -> Ints:
        """Return each group's cluster, or one of them if it has several."""
        homes = np.empty(len(self.absorption.within.totals), dtype=np.int64)
        homes[self.absorption.within.columns.groups] = codes
        return homes


def _whitened_sum(within: Within, root: Floats, values: Floats) -> Floats:
    """Return Σ value·z over the rows, in all the whitened coordinates."""
    means = np.bincount(within.columns.groups, values) / np.sqrt(within.totals)
    return np.append(means, within.cross(values) @ root)
