"""The coefficients' posterior under given variances, and the variances that the evidence asks for.

With A the rows' values of each basis function, the posterior's mode u minimises

    Σ w·loss(y, A·u) / φ + ½·uᵀΛu,   where Λ = diag(1 / each coefficient's variance),

and its covariance is about Σ = H⁻¹ = (AᵀWA/φ + Λ)⁻¹. A group uses γ = Σᵢ (1 − Λᵢ·Σᵢᵢ) degrees of
freedom, and MacKay's update of its variance is v ← (‖u‖² + v̄) / (γ + 1), with v̄
typical of its kind.

Newton's steps are solved by conjugate gradients, which need only passes over sparse rows. They are
preconditioned by the exact H among a core of coefficients, and by its diagonal elsewhere. Whatever
that misses of γ is measured by one random probe: Hutchinson's estimator, as a correction.
"""

from typing import Self

import numpy as np
from scipy import sparse

from glassfit.core.arrays import Floats, Mask
from glassfit.learners.additive.design import PartsDesign
from glassfit.learners.additive.parts import SMALL_PART, Part
from glassfit.learners.additive.sample import WorkingSample
from glassfit.numerics.cholesky import inverse_root, times_own_transpose
from glassfit.numerics.threads import check_interrupt

MOST_CORE = 2000
MOST_CONJUGATE = 25
LONGEST_RISE = 3.0  # of a log mean in one step: one that overshoots comes back by only 1 a step
PROBE_CONJUGATE = 3  # each time, since the probe's solve goes on from where it last stood


class Posterior:
    """The posterior of a fixed list of parts. It changes their values and variances in place."""

    def __init__(
        self, sample: WorkingSample, parts: list[Part], earlier: Self | None = None
    ) -> None:
        """`earlier` held the first parts, and lends what it measured of them."""
        self.sample, self.parts, outputs = sample, parts, sample.y.shape[1]
        self.design = PartsDesign(parts, sample.X)
        self.starts = self.design.starts
        self._first_groups = np.cumsum([0, *(len(part.kinds) for part in parts)])
        firsts = np.repeat(self._first_groups[:-1], np.diff(self.starts))
        self._group = firsts + np.concatenate([part.group for part in parts])
        self._kind = np.unique(np.concatenate([p.kinds for p in parts]), return_inverse=True)[1]
        self.variances = np.concatenate([part.variances for part in parts])
        self.u = np.vstack(
            [p.coef if len(p.coef) else np.zeros((len(p.group), outputs)) for p in parts]
        )
        self.in_core = _core(parts)
        self.core = np.flatnonzero(np.repeat(self.in_core, np.diff(self.starts)))
        self._signs = np.random.default_rng(0).choice([-1.0, 1.0], self.u.shape)
        self._probe = np.zeros_like(self.u)
        self.walls = sparse.csr_array((0, len(self.u)))  # rows c, each holding c·u at 0
        self.eta = self.design.exact.times(self.u) + sample.offset
        self._gram = np.zeros((0, 0))
        self._diagonal = np.zeros((0, outputs))
        self._curvature: Floats | None = None
        if earlier:
            self._inherit(earlier)

    def _inherit(self, earlier: Self) -> None:
        places = np.concatenate([part.places for part in self.parts if part.places is not None])
        self._signs[: len(places)] = earlier._signs[places]
        self._probe[: len(places)] = earlier._probe[places]
        within = np.full(len(earlier.u), -1)
        within[earlier.core] = np.arange(len(earlier.core))
        old = within[places[self.core[self.core < len(places)]]]
        known = old[np.logical_and.accumulate(old >= 0)]
        self._gram, self._curvature = earlier._gram[known].take(known, axis=1), earlier._curvature

    @property
    def variances(self) -> Floats:
        return self._variances

    @variances.setter
    def variances(self, values: Floats) -> None:
        self._variances, self.precision = values, 1 / values[self._group, None]

    def refresh(self, measure: bool, rough: bool = False) -> None:
        """Bring the preconditioner up to date with the variances and, if asked, with the fit."""
        distribution = self.sample.distribution
        if self._curvature is None or (measure and distribution.varying_curvature):
            self._curvature = self.sample.prior_weights * distribution.curvature(
                distribution.mean(self.eta)
            )
            self._gram = np.zeros((0, 0))
        if len(self._gram) < len(self.core) or not len(self._diagonal):
            self._measure(self._curvature)
        self.factor(rough=rough)

    def _measure(self, curvature: Floats) -> None:
        """The core's Gram matrix, and the diagonal."""
        # Among many classes one direction is flat, so the others are that much steeper.
        steepness = curvature.sum(axis=1) / max(curvature.shape[1] - 1, 1)
        self._gram = self.design.gram(steepness, self.in_core, self._gram)
        self._diagonal = np.zeros_like(self.u)
        for j in np.flatnonzero(~self.in_core).tolist():
            self._diagonal[self.starts[j] : self.starts[j + 1]] = self.design.diagonal(curvature, j)
        self._diagonal[self.core] = self._gram.diagonal()[:, None]

    def factor(self, scale: float = 1.0, rough: bool = False) -> None:
        """The preconditioner, for `scale` times as many rows as the sample's.

        A `rough` one is good for steps and for degrees of freedom, but not for differences of Σ.
        """
        scale /= self.sample.dispersion
        gram = self._gram
        if self.walls.nnz:
            gram = gram + self.walls[:, self.core].T @ self.walls[:, self.core] / scale
        # The Gram matrix is summed in float32, whose rounding must not make it indefinite.
        diagonal = gram.diagonal() * (scale * (1 + 1e-5)) + self.precision[self.core, 0]
        self.root = inverse_root(gram, scale, diagonal, rough)  # the core's Σ is root·rootᵀ
        self._root = self.root.astype(np.float32, copy=False)
        self.marginal = 1 / (self._diagonal * scale + self.precision)  # Σ's diagonal
        self.marginal[self.core] = np.vecdot(self.root, self.root)[:, None]

    def preconditioned(self, r: Floats) -> Floats:
        solved = r * self.marginal
        solved[self.core] = self._root @ (self._root.T @ r[self.core].astype(np.float32))
        return solved

    def penalty_gradient(self, u: Floats) -> Floats:
        pull = self.precision * u
        return pull + self.walls.T @ (self.walls @ u) if self.walls.nnz else pull

    def _solve(self, b: Floats, x: Floats, mean: Floats, tolerance: float, most: int) -> Floats:
        """H⁻¹b by conjugate gradients from x, until the error's energy is `tolerance` of b's."""
        sample, A = self.sample, self.design.rough
        curved = sample.distribution.hessian_times(mean, sample.precision)

        def hessian(v: Floats) -> Floats:
            return A.transposed(curved(A.times(v))) + self.penalty_gradient(v)

        r = b - hessian(x) if x.any() else b
        direction = self.preconditioned(r)
        energy = np.vdot(r, direction)
        enough = tolerance * (np.vdot(b, self.preconditioned(b)) if x.any() else energy)
        for _ in range(most):
            if energy <= enough:
                break
            pushed = hessian(direction)
            length = energy / np.vdot(direction, pushed)
            x, r = x + length * direction, r - length * pushed
            solved = self.preconditioned(r)
            energy, before = np.vdot(r, solved), energy
            direction = solved + energy / before * direction
        return x

    def objective(self, u: Floats, eta: Floats) -> float:
        """Return minus the log probability of coefficients `u`, whose scores are `eta`."""
        return self.sample.misfit(eta) + float(np.vdot(u, self.penalty_gradient(u))) / 2

    def newton_step(self, most: int = MOST_CONJUGATE) -> float:
        """Move towards the mode. Gives what the step promised to gain, in log probability."""
        check_interrupt()
        sample, mean = self.sample, self.sample.distribution.mean(self.eta)
        w = sample.precision
        slope = self.design.exact.transposed(w * sample.distribution.gradient(sample.y, mean))
        slope += self.penalty_gradient(self.u)
        step = self._solve(-slope, np.zeros_like(slope), mean, 3e-3, most)
        move = self.design.exact.times(step)

        def objective(t: float) -> float:
            return self.objective(self.u + t * step, self.eta + t * move)

        start, longest = objective(0), 1.0
        if sample.distribution.link_name == "log":
            longest = LONGEST_RISE / max(move.max(), LONGEST_RISE)
        t = next((t for t in longest * 0.5 ** np.arange(12) if objective(t) <= start), 0.0)
        self.u, self.eta = self.u + t * step, self.eta + t * move
        return float(-np.vdot(slope, step) / 2)

    def rough_edf(self) -> Floats:
        used = (1 - self.precision * self.marginal).sum(axis=1) * (1 - 1 / self.u.shape[1] or 1)
        return self._by_group(used).clip(0)

    def edf(self) -> Floats:
        """Each group's degrees of freedom."""
        outputs, precision, rough = self.u.shape[1], self.precision, self.rough_edf()
        if outputs == 1 and self.in_core.all():
            return rough
        signs = self._signs - self._signs.mean(axis=1, keepdims=True) * (outputs > 1)
        probe, mean = signs * np.sqrt(precision), self.sample.distribution.mean(self.eta)
        guess = self.preconditioned(probe)
        self._probe = self._solve(probe, guess + self._probe, mean, 1e-4, PROBE_CONJUGATE) - guess
        return np.asarray(
            (rough - self._by_group(np.vecdot(probe, self._probe))).clip(rough / 10, rough * 2)
        )

    def _by_group(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self._group, values), dtype=np.float64)

    def update_variances(self, edf: Floats) -> float:
        """Gives the largest change in a log variance, discounted if its group is idle."""
        squares, before = self._by_group(np.vecdot(self.u, self.u)), self.variances
        typical = np.exp(np.bincount(self._kind, np.log(before)) / np.bincount(self._kind))
        wanted = ((squares + typical[self._kind]) / (edf + 1)).clip(before / 30, before * 30)
        self.variances = np.append(before[0], wanted[1:])  # the intercept's stays
        return float(np.max(np.abs(np.log(self.variances / before)) * np.sqrt(edf.clip(0, 1))))

    def energies(self) -> Floats:
        """Each group's sum of squares over the rows, in units of the noise."""
        energy = np.vecdot(self.u, self._diagonal * self.u)
        u, group = self.u[self.core], self._group[self.core]
        energy[self.core] = np.vecdot(u, (self._gram * (group[:, None] == group)) @ u)
        return self._by_group(energy) / self.sample.dispersion

    def data_precision(self, j: int) -> Floats:
        """Return the diagonal of AᵀWA/φ within part j, averaged over the outputs."""
        own = self._diagonal[self.starts[j] : self.starts[j + 1]]
        outputs = own.shape[1]
        return np.asarray(own.sum(axis=1) / max(outputs - 1, 1) / self.sample.dispersion)

    @property
    def covariance(self) -> Floats:
        """That of the core."""
        return times_own_transpose(self.root)

    def covariance_root(self, j: int) -> Floats | None:
        """Return a root of the covariance of part j's coefficients, if they are in the core."""
        first = np.searchsorted(self.core, self.starts[j])
        return self.root[first : first + len(self.parts[j].group)] if self.in_core[j] else None

    def split(self, by_group: Floats) -> list[Floats]:
        return np.split(by_group, self._first_groups[1:-1])

    def hand_back(self, edf: Floats) -> None:
        coefs = np.split(self.u, self.starts[1:-1])
        own = zip(self.parts, coefs, self.split(self.variances), self.split(edf), strict=True)
        for part, *values in own:
            part.coef, part.variances, part.edf = values
        for part, start in zip(self.parts, self.starts, strict=False):
            part.places = start + np.arange(len(part.group))


def _core(parts: list[Part]) -> Mask:
    """Which parts: those with a basis or few nodes, in turn, while there is room."""
    sizes = np.array([len(part.group) for part in parts])
    wanted = [part.basis is not None or part.nodes <= SMALL_PART for part in parts]
    return np.asarray(wanted & (np.cumsum(sizes * wanted) <= MOST_CORE))
