"""Grow the model, and then prune it.

Each column that says something of its own gets its part first. Details, pairs and finer grids
follow as the residuals ask for them. After each stage the variances are set by the evidence.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np
from scipy.special import logsumexp

from glassfit.core.arrays import Floats
from glassfit.learners.additive.axes import Feature, Limits
from glassfit.learners.additive.columns import SMOOTH_MODES, LearnerColumn
from glassfit.learners.additive.details import level_spikes, number_details
from glassfit.learners.additive.evidence import Residuals
from glassfit.learners.additive.parts import Bag, Part
from glassfit.learners.additive.posterior import Posterior
from glassfit.learners.additive.pruning import Pruning
from glassfit.learners.additive.reduction import fewest_lost
from glassfit.learners.additive.redundancy import Redundant, difference_gain, redundant
from glassfit.learners.additive.sample import WorkingSample
from glassfit.learners.additive.screening import (
    Picker,
    finer_axes,
    grid,
    pairs_among,
    promising,
    smooth_pair,
)
from glassfit.learners.additive.tables import StderrBand, bands
from glassfit.learners.additive.tails import TAILS, straighten_tails
from glassfit.stats.distributions import Tweedie
from glassfit.stats.tweedie_power import estimated_power

MODES_IN_ALL = 800
PAIRED_COLUMNS = 24
FEWEST_SEARCHED = 20  # columns that a search is priced for, so that a narrow table gains no noise
ROUNDS, PRUNINGS = 3, 2
# In log probability, and of the loss: after a round that gains less, the residuals are much the
# same as those that were just searched.
SLIGHT_GAIN, SLIGHT_SHARE = 20.0, 0.003
FIRST_UPDATES, UPDATES, SETTLED = 12, 4, 0.15
# Conjugate steps, while the variances still move the mode. The preconditioner knows only the mean
# curvature of many classes, so those need more.
HASTY, HASTY_AMONG_CLASSES = 5, 15
INDEX_VARIANCE = 0.5  # to start from, so that an index takes what its columns could take too
LEAST_ENERGY = 1.0
RETURN_PRICE = 8.0  # the log evidence that brings back a column that was set aside
WIDER_PRIORS = 5.0  # times the variances, for bands that allow for those being estimates
HELD_BACK, LOOSER, LOOSENINGS = 0.2, 3.0, 4
# These stay while the model grows, since less noise may bring them out, unless it is crowded.
CROWDED = 200  # parts
SPARED = ("line", "log line", "smooth", "levels", "blank", *TAILS)


@dataclass
class Learner:
    sample: WorkingSample
    features: Sequence[Feature]
    bags: Sequence[Bag] = ()
    limits: Limits = field(default_factory=Limits)
    columns: Sequence[LearnerColumn] = ()  # of the first features, if another learner has them
    parts: list[Part] = field(default_factory=list)
    aside: list[Redundant] = field(default_factory=list)
    doubts: dict[int, StderrBand] = field(default_factory=dict)  # each column's, before the pruning

    def __post_init__(self) -> None:
        more = islice(enumerate(self.features), len(self.columns), None)
        self.columns = [*self.columns, *(LearnerColumn(j, f, self.sample.X) for j, f in more)]
        self._hasty = HASTY if self.sample.y.shape[1] == 1 else HASTY_AMONG_CLASSES
        numbers = sum(c.has_knots and len(c.positions.values) > 2 for c in self.columns)
        self._modes = int(np.clip(MODES_IN_ALL // max(numbers, 1) - 2, 1, SMOOTH_MODES))
        self._variance = 1 / max(len(self.columns) + len(self.bags), 1)
        self._search_price = float(np.log(max(len(self.columns), FEWEST_SEARCHED)))

    def rounds(self) -> Iterator[Posterior]:
        """Yield the posterior after each round of growth."""
        self.parts = self._first_parts()
        posterior = self._settle(None)
        if self._estimate_power(posterior):
            posterior = self._settle(posterior, measure=True)
        for _ in range(ROUNDS):
            before = posterior.eta
            # Columns come back first, or pairs and details would be found to stand in for them.
            for asked_for in (self._returned, self._refinements):
                if more := asked_for(Residuals.of(self.sample, posterior.eta)):
                    posterior = self._grown(posterior, more)
            yield posterior
            gain = self.sample.misfit(before) - self.sample.misfit(posterior.eta)
            if gain < max(SLIGHT_GAIN, SLIGHT_SHARE * self.sample.loss_scale(posterior.eta)):
                return

    def finished(self, grown: Posterior) -> Posterior:
        """Return the posterior of the parts that the evidence supports, after the last round."""
        posterior = self._pruned(grown)
        if not self.sample.distribution.dispersed:
            self._loosen([part for part in self.parts if part.bag is not None])
        posterior = Posterior(self.sample, self.parts, posterior)
        posterior.refresh(measure=False, rough=True)
        return posterior

    @property
    def _used(self) -> list[LearnerColumn]:
        """The columns that are not set aside. A category's rare levels go with the others."""
        aside = {one.column for one in self.aside}
        aside |= {c.index for c in self.columns if c.feature.rare and c.index - 1 in aside}
        return [column for column in self.columns if column.index not in aside]

    def _first_parts(self) -> list[Part]:
        sample = self.sample
        intercept = Part.of([], {"intercept": np.ones((1, 1))}, 1e4)
        level = sample.distribution.link(np.average(sample.y, axis=0, weights=sample.w[:, 0]))
        intercept.coef = level[None] - logsumexp(sample.offset, b=sample.w / sample.w.sum())
        sample.weigh_noise(eta := intercept.coef + sample.offset, 1)
        residuals = Residuals.of(sample, eta)
        self.aside = redundant([c for c in self.columns if not c.feature.index_price], residuals)
        own = [
            c.part(self._modes, INDEX_VARIANCE if c.feature.index_price else self._variance)
            for c in self._used
        ]
        words = [
            replace(
                Part.of_cells([], np.arange(rows.shape[1]), f"bag {j}", self._variance / 4, rows),
                source=source,
            )
            for j, (rows, source) in enumerate(self.bags)
        ]
        named = [self._named_pair(residuals, *pair) for pair in self.limits.named_pairs]
        # A far level is found first, or the other levels would all shift to make room for it.
        return [intercept, *filter(None, own), *named, *self._spikes(residuals), *words]

    def _named_pair(self, residuals: Residuals, *pair: int) -> Part:
        part = smooth_pair(residuals, *(self.columns[j] for j in sorted(pair))).part()
        return replace(part, variances=part.variances.clip(self._variance / 10), is_asked_for=True)

    def _estimate_power(self, posterior: Posterior) -> bool:
        """Set Tweedie's power by the fit so far, and return whether there is one to set."""
        sample, distribution = self.sample, self.sample.distribution
        if not isinstance(distribution, Tweedie) or not 1 < distribution.power < 2:
            return False
        rows = sample.y, distribution.mean(posterior.eta), sample.w
        sample.assume(Tweedie(round(estimated_power(*(x[:, 0] for x in rows)), 2)))
        sample.weigh_noise(posterior.eta, posterior.rough_edf().sum())
        return True

    def _settle(
        self, earlier: Posterior | None, measure: bool = False, least: int = 3
    ) -> Posterior:
        """Alternate Newton's steps with MacKay's updates. New parts hardly change the curvature."""
        posterior = Posterior(self.sample, self.parts, earlier)
        for update in range(UPDATES if earlier else FIRST_UPDATES):
            measures = measure and not update if earlier else update in (1, 3, 6)
            posterior.refresh(measures, rough=True)
            posterior.newton_step(self._hasty)
            edf = posterior.edf()
            self.sample.weigh_noise(posterior.eta, edf.sum())
            if posterior.update_variances(edf) < SETTLED and update + 1 >= least:
                break
        posterior.hand_back(edf)
        return posterior

    def _at_mode(self, earlier: Posterior) -> Posterior:
        """Return the posterior of the parts as they stand, with its covariance up to date."""
        self.parts = sorted((p for p in self.parts if len(p.kinds)), key=lambda p: p.places is None)
        posterior = Posterior(self.sample, self.parts, earlier)
        posterior.refresh(measure=True)
        posterior.newton_step(2 * self._hasty)
        posterior.hand_back(posterior.edf())
        return posterior

    def reduced(self, posterior: Posterior, size: int) -> Posterior:
        """Return the posterior of at most so many of its terms."""
        posterior.hand_back(posterior.rough_edf())
        self.parts = fewest_lost(posterior, self.features, size)
        posterior = Posterior(self.sample, self.parts, posterior)
        posterior.refresh(measure=False, rough=True)
        posterior.newton_step(2 * self._hasty)
        self.sample.weigh_noise(posterior.eta, posterior.rough_edf().sum())
        posterior.refresh(measure=True, rough=True)
        words = np.concatenate([np.full(len(p.kinds), p.bag is not None) for p in self.parts])
        loosened = posterior.variances
        posterior.update_variances(posterior.edf())
        posterior.variances = np.where(words, loosened, posterior.variances)
        return posterior

    def _drop_idle(self, posterior: Posterior, spared: Sequence[str]) -> None:
        """A directed curve keeps its groups, which it may need to stay level."""
        energies = posterior.split(posterior.energies())
        for part, energy in zip(self.parts[1:], energies[1:], strict=True):
            busy = energy > LEAST_ENERGY * np.maximum(np.sqrt(part.edf), 1)
            busy[0] |= part.is_asked_for
            stays = [kind in spared for kind in part.kinds.tolist()]
            part.keep(busy | stays | bool(part.direction and busy.any()))
        self.parts = [part for part in self.parts if len(part.kinds)]

    def _pruned(self, posterior: Posterior) -> Posterior:
        posterior.variances = posterior.variances * WIDER_PRIORS
        posterior.factor(rough=True)
        self.doubts = bands(posterior)
        self._drop_idle(posterior, spared=TAILS)
        posterior = self._at_mode(posterior)
        straighten_tails(posterior, self.columns)
        eligible = sum(not column.feature.rare for column in self._used)
        for attempt in range(PRUNINGS):
            if attempt or any(part.places is None for part in self.parts):
                posterior = self._at_mode(posterior)
            if not Pruning(posterior, eligible, self.features, self.limits.lenient).run():
                break
            self.parts = [part for part in self.parts if len(part.kinds)]
            posterior = self._settle(posterior, least=1)
        # An index shares its straight part with its columns. One that has gone leaves no doubt.
        gone = (c for c in self.columns if not self._own(c))
        settled = {j for index in gone for j in index.feature.ingredients}
        self.doubts = {j: band for j, band in self.doubts.items() if j not in settled}
        return posterior

    def _loosen(self, bags: list[Part]) -> None:
        """Where single words all but settle the class, Laplace's approximation makes their weights
        too timid. So their variances are raised for as long as that helps on rows held back.
        """
        if not bags:
            return
        sample, best = self.sample, np.inf
        back = (np.random.default_rng(0).random(len(sample.w)) < HELD_BACK)[:, None]
        posterior = Posterior(replace(sample, w=sample.w * ~back), self.parts)
        words = np.concatenate([np.full(len(p.kinds), p.bag is not None) for p in self.parts])
        for step in range(LOOSENINGS + 1):
            posterior.refresh(measure=True)
            for _ in range(3):
                posterior.newton_step()
            loss = replace(sample, w=sample.w * back).misfit(posterior.eta)
            if loss > 0.99 * best:
                break
            for part in bags if step else ():
                part.variances = part.variances * LOOSER
            best, posterior.variances = loss, posterior.variances * LOOSER**words

    def _grown(self, posterior: Posterior, more: list[Part]) -> Posterior:
        self._drop_idle(posterior, SPARED if len(self.parts) < CROWDED else TAILS)
        renewed = {part.axes for part in more if len(part.coef)}
        self.parts = [p for p in self.parts if p.axes not in renewed or p.price] + more
        return self._settle(posterior)

    def _refinements(self, residuals: Residuals) -> list[Part]:
        details = [*self._details(residuals), *self._spikes(residuals)]
        return details + self._pairs_and_grids(residuals)

    def _returned(self, residuals: Residuals) -> list[Part]:
        """Return the parts of the columns that were set aside and are needed after all."""
        gains = {one: difference_gain(one, self.columns, residuals) for one in self.aside}
        needed: dict[tuple[int, ...], Redundant] = {}
        for one in sorted(gains, key=gains.__getitem__):
            if gains[one] > RETURN_PRICE:
                needed[one.kept] = one  # of those that repeat the same columns, the best
        self.aside = [one for one in self.aside if one not in needed.values()]
        own = (
            self.columns[one.column].part(self._modes, self._variance) for one in needed.values()
        )
        return list(filter(None, own))

    def _own(self, column: LearnerColumn) -> list[Part]:
        return [part for part in self.parts if part.columns == (column.index,)]

    def _details(self, residuals: Residuals) -> list[Part]:
        free = (
            c for c in self._used if c.has_knots and not c.feature.direction and not c.is_on_map
        )
        return [
            part
            for column in free
            if len(column.positions.values) > 2 and (own := self._own(column))
            for part in number_details(column, own, residuals, self._modes, self._search_price)
        ]

    def _spikes(self, residuals: Residuals) -> list[Part]:
        rare = (column for column in self._used if column.feature.rare)
        return [
            part
            for c in rare
            for part in level_spikes(c, self._own(c), residuals, self._search_price)
        ]

    def _pairs_and_grids(self, residuals: Residuals) -> list[Part]:
        held = {part.axes for part in self.parts if part.basis is None}
        smooth = {part.columns for part in self.parts if part.basis is not None}
        paired = {part.columns for part in self.parts if len(part.axes) == 2}
        most = len(self.limits.named_pairs) or self.limits.pairs
        pairs = {
            (a.index, b.index): (a, b)
            for a, b in pairs_among(self._pairable() if most else [])
            if len(paired) < most or (a.index, b.index) in paired
        }
        tried = [pair for key, pair in pairs.items() if key not in smooth]
        found = [smooth_pair(residuals, *pair) for pair in promising(residuals, tried)]
        picker = Picker(self.columns, residuals, paired, most)
        chosen = picker.smooth_pairs(found, len(tried))
        sets: list[Sequence[LearnerColumn]] = [
            [c] for c in self._used if (c.has_knots and not c.is_on_map) or c.feature.rare
        ]
        sets += [
            pair
            for key, pair in pairs.items()
            if key in smooth or len(pairs) <= 45 or any(c.feature.codes > 14 for c in pair)
        ]
        grids = [
            grid(picker.residuals, s, axes)
            for s in sets
            for axes in finer_axes(s)
            if axes not in held
        ]
        return chosen + picker.grids(grids)

    def _pairable(self) -> list[LearnerColumn]:
        named = {j for pair in self.limits.named_pairs for j in pair}
        ranked = enumerate(self.strongest())
        return [c for k, c in ranked if k < PAIRED_COLUMNS or c.is_on_map or c.index in named]

    def strongest(self) -> list[LearnerColumn]:
        """Two columns may matter only together, so those with no part of their own come too."""
        strength: Floats = np.zeros(len(self.columns))
        for part in self.parts:
            if len(part.axes) == 1:
                values = part.rows(self.sample.X) @ part.values
                strength[part.columns[0]] += values.var(axis=0).sum()
        varying = [
            c
            for c in self._used
            if c.has_knots or (c.feature.codes and not c.feature.rare and np.ptp(c.x))
        ]
        return sorted(varying, key=lambda column: -strength[column.index])
