"""Grow the model: each column's own part first, then the pairs and finer grids that are asked for.

After each stage the variances are set by the evidence, and groups that do nothing are dropped.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse
from scipy.special import logsumexp

from glassfit.additive.axes import Feature
from glassfit.additive.columns import Column
from glassfit.additive.parts import Part
from glassfit.additive.posterior import LEAST_DISPERSION, Posterior, Sample
from glassfit.additive.screening import Picker, Residuals, finer_axes, pairs_among
from glassfit.additive.tables import node_variance
from glassfit.numerics.arrays import Floats, Mask

MOST_MODES, MODES_IN_ALL = 40, 1200
PAIRED_COLUMNS = 24
ROUNDS = 3
FIRST_UPDATES, UPDATES, SETTLED = 12, 4, 0.15
# Conjugate steps, while the variances still move the mode. The preconditioner knows only the mean
# curvature of many classes, so those need more.
HASTY, HASTY_AMONG_CLASSES = 5, 15
LEAST_ENERGY = 1.0
PROOFS = {"line": 0.5, "smooth": 0.5, "rough": 1.5}  # the log evidence that each must bring
HUBER = 4.0
HELD_BACK, LOOSER, LOOSENINGS = 0.2, 3.0, 4
SPARED = ("line", "smooth", "levels", "blank")  # until the end: less noise may bring them out


@dataclass
class Learner:
    sample: Sample
    features: Sequence[Feature]
    bags: Sequence[sparse.csr_array] = ()
    most_pairs: int = 30
    parts: list[Part] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.columns = [Column(j, f, self.sample.X) for j, f in enumerate(self.features)]
        self.observed = self.sample.y
        self._hasty = HASTY if self.observed.shape[1] == 1 else HASTY_AMONG_CLASSES

    def run(self) -> Posterior:
        self.parts = self._own_parts()
        posterior = self._settle(None)
        for _ in range(ROUNDS):
            if not (more := self._asked_for(posterior)):
                break
            self._drop_idle(posterior, spared=SPARED)
            self.parts += more
            posterior = self._settle(posterior)
        self._drop_idle(posterior, spared=())
        posterior = self._drop_unproved(posterior)
        if not self.sample.loss.dispersed:
            self._loosen([part for part in self.parts if part.bag is not None])
        return Posterior(self.sample, self.parts, posterior)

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
            loss = float(np.vdot(sample.w * back, sample.loss.values(sample.y, posterior.eta)))
            if loss > 0.99 * best:
                break
            for part in bags if step else ():
                part.variances = part.variances * LOOSER
            best, posterior.variances = loss, posterior.variances * LOOSER**words

    def _own_parts(self) -> list[Part]:
        sample, loss = self.sample, self.sample.loss
        intercept = Part.of([], {"intercept": np.ones((1, 1))}, 1e4)
        level = np.average(sample.y, axis=0, weights=sample.w[:, 0])
        intercept.coef = loss.link(level)[None] - logsumexp(sample.offset, b=1 / len(sample.offset))
        variance = 1 / max(len(self.columns) + len(self.bags), 1)
        numbers = sum(column.has_knots and len(column.ranks.values) > 8 for column in self.columns)
        modes = min(MOST_MODES, MODES_IN_ALL // max(numbers, 1), 2 * int(len(sample.y) ** 0.5))
        own = [column.part(modes, variance) for column in self.columns]
        words = [
            Part.of_nodes([], f"bag {j}", variance / 4, bag) for j, bag in enumerate(self.bags)
        ]
        return [intercept, *filter(None, own), *words]

    def _settle(self, earlier: Posterior | None) -> Posterior:
        """Alternate Newton's steps with MacKay's updates. New parts hardly change the curvature."""
        posterior = Posterior(self.sample, self.parts, earlier)
        for update in range(UPDATES if earlier else FIRST_UPDATES):
            posterior.refresh(measure=not earlier and update in (1, 3, 6))
            posterior.newton_step(self._hasty)
            freedom = posterior.freedom()
            self._weigh_noise(posterior, freedom.sum())
            if posterior.update_variances(freedom) < SETTLED and update >= 2:
                break
        posterior.hand_back(freedom)
        return posterior

    def _drop_idle(self, posterior: Posterior, spared: Sequence[str]) -> None:
        """A directed curve keeps its groups, which it may need to stay level."""
        energies = posterior.split(posterior.energies())
        for part, energy in zip(self.parts[1:], energies[1:], strict=True):
            busy = energy > LEAST_ENERGY * np.maximum(np.sqrt(part.freedom), 1)
            part.keep(busy | np.isin(part.kinds, spared) | bool(part.direction and busy.any()))
        self.parts = [part for part in self.parts if len(part.kinds)]

    def _drop_unproved(self, earlier: Posterior) -> Posterior:
        """Leave a curve smooth, straight or out, unless the evidence is clearly for more."""
        posterior = Posterior(self.sample, self.parts, earlier)
        posterior.refresh(measure=True)
        posterior.newton_step(2 * self._hasty)
        posterior.hand_back(posterior.freedom())
        for j, part in enumerate(self.parts):
            root = posterior.covariance_root(j)
            if root is None or part.direction or part.coef.shape[1] > 1:
                continue
            options = [np.isin(part.kinds, list(PROOFS)[first:]) for first in (3, 2, 1, 0)]
            proofs = np.array([PROOFS.get(kind, 0) for kind in part.kinds])
            gains = [_evidence(part, root, gone) - proofs @ gone for gone in options]
            if (gone := options[np.argmin(gains)]).any():
                shares = self.sample.w[:, 0] @ posterior.design.rows[j] / self.sample.w.sum()
                part.doubt = node_variance(posterior, j, shares)
                part.keep(~gone)
        self.parts = [part for part in self.parts if len(part.kinds)]
        return posterior

    def _weigh_noise(self, posterior: Posterior, freedom: float) -> None:
        """Estimate the dispersion, and pull each target to within Huber's limit of its fit."""
        sample = self.sample
        if not sample.loss.dispersed:
            return
        mean = sample.loss.mean(posterior.eta)
        pearson = np.vdot(sample.w, (sample.y - mean) ** 2 / sample.loss.variance(mean))
        spare = max(len(mean) - freedom, 0.1 * len(mean))
        sample.dispersion = max(float(pearson / spare), LEAST_DISPERSION)
        sample.y = winsorised(sample, self.observed, mean)

    def _asked_for(self, posterior: Posterior) -> list[Part]:
        sample, mean = self.sample, self.sample.loss.mean(posterior.eta)
        w, outputs = sample.w / sample.dispersion, max(mean.shape[1] - 1, 1)
        scores = np.ascontiguousarray((-w * sample.loss.gradient(sample.y, mean)).T)
        residuals = Residuals(scores, (w * sample.loss.curvature(mean)).sum(axis=1) / outputs)
        held = {part.axes for part in self.parts if part.basis is None}
        smooth = {part.columns for part in self.parts if part.basis is not None}
        paired = {part.columns for part in self.parts if len(part.axes) == 2}
        strongest = self._strongest() if self.most_pairs else []
        pairs = [
            pair
            for pair in pairs_among(strongest)
            if len(paired) < self.most_pairs or (pair[0].index, pair[1].index) in paired
        ]
        found = [residuals.smooth_pair(a, b) for a, b in pairs if (a.index, b.index) not in smooth]
        picker = Picker(paired, self.most_pairs)
        chosen, residuals = picker.smooth_pairs(found, residuals, self.columns)
        sets = [[c] for c in self.columns if c.has_knots] + [
            p
            for p in pairs
            if (p[0].index, p[1].index) in smooth
            or len(pairs) <= 45
            or p[0].feature.codes > 14
            or p[1].feature.codes > 14
        ]
        grids = [
            residuals.grid(s, axes) for s in sets for axes in finer_axes(s) if axes not in held
        ]
        return chosen + picker.grids(grids)

    def _strongest(self) -> list[Column]:
        """Two columns may matter only together, so those with no part of their own come too."""
        strength = np.zeros(len(self.columns))
        for part in self.parts:
            if len(part.axes) == 1:
                (axis,), column = part.axes, self.columns[part.columns[0]]
                strength[axis.column] += column.counts(axis) @ (part.values**2).sum(axis=1)
        varying = [
            c for c in self.columns if c.has_knots or (c.feature.codes and np.ptp(c.X[:, c.index]))
        ]
        return sorted(varying, key=lambda column: -strength[column.index])[:PAIRED_COLUMNS]


def _evidence(part: Part, root: Floats, groups: Mask) -> float:
    """The log Bayes factor for these groups: the prior's density at 0 over the posterior's."""
    own = groups[part.group]
    deviations = np.sqrt(part.variances[part.group[own], None])
    spread, u = root[own] / deviations, part.coef[own] / deviations
    covariance = spread @ spread.T + 1e-12 * np.eye(len(u))
    return float(np.vdot(u, np.linalg.solve(covariance, u)) + np.linalg.slogdet(covariance)[1]) / 2


def winsorised(sample: Sample, y: Floats, mean: Floats) -> Floats:
    limit = HUBER * np.sqrt(sample.dispersion * sample.loss.variance(mean))
    return y.clip(mean - limit, mean + limit)
