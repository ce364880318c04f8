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

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dpotrf, dtrtri

from glassfit.additive.losses import Loss
from glassfit.additive.parts import Incidence, Part
from glassfit.numerics.arrays import Floats, Ints
from glassfit.numerics.threads import check_interrupt, parallel_map

MOST_CORE = 2000
SMALL_PART = 130  # nodes with coefficients of their own, that may still join the core
GRAM_ROWS = 4096
MOST_CONJUGATE = 25
LEAST_DISPERSION = 1e-10  # of a target that is scaled to a spread of 1


@dataclass
class Sample:
    X: Floats
    y: Floats  # rows × outputs
    w: Floats  # rows × 1
    offset: Floats
    loss: Loss
    dispersion: float = 1.0


class Posterior:
    """Of a fixed list of parts, whose coefficients and variances it changes in place."""

    def __init__(self, sample: Sample, parts: list[Part]) -> None:
        self.sample, self.parts, outputs = sample, parts, sample.y.shape[1]
        gridded = iter(Incidence([part for part in parts if part.bag is None]).each(sample.X))
        self.rows = [next(gridded) if part.bag is None else part.bag for part in parts]
        self._Z = sparse.hstack(self.rows, format="csr")
        self.basis = stacked_basis(parts)
        self.starts = np.cumsum([0, *(len(part.group) for part in parts)])
        self._first_groups = np.cumsum([0, *(len(part.kinds) for part in parts)])
        self._group = np.concatenate(
            [p.group + g for p, g in zip(parts, self._first_groups, strict=False)]
        )
        self._kind = np.unique(np.concatenate([p.kinds for p in parts]), return_inverse=True)[1]
        self.variances = np.concatenate([part.variances for part in parts])
        self.u = np.vstack(
            [p.coef if len(p.coef) else np.zeros((len(p.group), outputs)) for p in parts]
        )
        self._in_core = _core(parts)
        self.core = np.flatnonzero(np.repeat(self._in_core, np.diff(self.starts)))
        self._signs = np.random.default_rng(0).choice([-1.0, 1.0], self.u.shape)
        self._probe = np.zeros_like(self.u)
        self.walls = sparse.csr_array(
            (0, len(self.u))
        )  # rows c, for each of which c·u is held at 0
        self.eta = self._times(self.u) + sample.offset

    @property
    def precision(self) -> Floats:
        return 1 / self.variances[self._group, None]

    def _times(self, v: Floats) -> Floats:
        return np.asarray(self._Z @ (self.basis @ v))

    def _transposed(self, r: Floats) -> Floats:
        return np.asarray(self.basis.T @ (self._Z.T @ r))

    def refresh(self, measure: bool) -> None:
        """Bring the preconditioner up to date with the variances and, if asked, with the fit."""
        if not hasattr(self, "_gram") or (measure and self.sample.loss.varying_curvature):
            self._measure()
        self.factor()

    def _measure(self) -> None:
        """Take the curvature at the present fit: the core's Gram matrix, and the diagonal."""
        curvature = self.sample.w * self.sample.loss.curvature(self.sample.loss.mean(self.eta))
        outputs = curvature.shape[1]
        # Among many classes one direction is flat, so the others are that much steeper.
        root = np.sqrt(curvature.sum(axis=1) / max(outputs - 1, 1)).astype(np.float32)
        tables = [
            _dense_basis(p) for p, inside in zip(self.parts, self._in_core, strict=True) if inside
        ]
        rows = [Z for Z, inside in zip(self.rows, self._in_core, strict=True) if inside]

        def gram(first: int) -> Floats:
            some = slice(first, first + GRAM_ROWS)
            D = np.hstack(
                [Z[some].astype(np.float32) @ B for Z, B in zip(rows, tables, strict=True)]
            )
            D *= root[some, None]
            return np.asarray(np.dot(D.T, D))

        self._gram: Floats = np.array(parallel_map(gram, range(0, len(root), GRAM_ROWS))).sum(
            0, float
        )
        self._diagonal = np.zeros_like(self.u)
        for j in np.flatnonzero(~self._in_core):
            Z, B = self.rows[j], self.parts[j].basis
            squares = Z.power(2) if B is None else (Z @ B) ** 2
            self._diagonal[self.starts[j] : self.starts[j + 1]] = squares.T @ curvature
        self._diagonal[self.core] = self._gram.diagonal()[:, None]

    def factor(self, scale: float = 1.0) -> None:
        """The preconditioner, for `scale` times as many rows as the sample's."""
        scale /= self.sample.dispersion
        walls = self.walls[:, self.core]
        H = self._gram * scale + (walls.T @ walls if walls.nnz else 0)
        # The Gram matrix is summed in float32, whose rounding must not make it indefinite.
        H.flat[:: len(H) + 1] = H.diagonal() * (1 + 1e-5) + self.precision[self.core, 0]
        upper, failed = dpotrf(H.T, clean=True, overwrite_a=True)
        if failed:
            raise FloatingPointError("the additive model's Hessian could not be factored")
        self.root = dtrtri(upper, overwrite_c=True)[0]  # the core's Σ is root·rootᵀ
        self.marginal = 1 / (self._diagonal * scale + self.precision)  # Σ's diagonal
        self.marginal[self.core] = np.einsum("ij,ij->i", self.root, self.root)[:, None]

    def preconditioned(self, r: Floats) -> Floats:
        solved = r * self.marginal
        solved[self.core] = self.root @ (self.root.T @ r[self.core])
        return solved

    def penalty_gradient(self, u: Floats) -> Floats:
        return np.asarray(self.precision * u + self.walls.T @ (self.walls @ u))

    def _solve(self, b: Floats, x: Floats, mean: Floats, tolerance: float) -> Floats:
        """H⁻¹b by conjugate gradients from x, until the error's energy is `tolerance` of b's."""
        sample = self.sample
        curvature, w = sample.loss.curvature(mean), sample.w / sample.dispersion

        def hessian(v: Floats) -> Floats:
            curved = w * sample.loss.curved(mean, curvature, self._times(v))
            return self._transposed(curved) + self.penalty_gradient(v)

        r = b - hessian(x) if x.any() else b
        direction = self.preconditioned(r)
        energy = np.vdot(r, direction)
        enough = tolerance * (np.vdot(b, self.preconditioned(b)) if x.any() else energy)
        for _ in range(MOST_CONJUGATE):
            if energy <= enough:
                break
            pushed = hessian(direction)
            length = energy / np.vdot(direction, pushed)
            x, r = x + length * direction, r - length * pushed
            solved = self.preconditioned(r)
            energy, before = np.vdot(r, solved), energy
            direction = solved + energy / before * direction
        return x

    def newton_step(self) -> float:
        """Move towards the mode. Gives what the step promised to gain, in log probability."""
        check_interrupt()
        sample, mean = self.sample, self.sample.loss.mean(self.eta)
        w = sample.w / sample.dispersion
        slope = self._transposed(w * sample.loss.gradient(sample.y, mean))
        slope += self.penalty_gradient(self.u)
        step = self._solve(-slope, np.zeros_like(slope), mean, 3e-3)
        move = self._times(step)

        def objective(t: float) -> float:
            u, misfit = self.u + t * step, sample.loss.values(sample.y, self.eta + t * move)
            return float(np.vdot(w, misfit) + np.vdot(u, self.penalty_gradient(u)) / 2)

        start = objective(0)
        t = next((t for t in 0.5 ** np.arange(12) if objective(t) <= start), 0.0)
        self.u, self.eta = self.u + t * step, self.eta + t * move
        return float(-np.vdot(slope, step) / 2)

    def rough_freedom(self) -> Floats:
        used = (1 - self.precision * self.marginal).sum(axis=1) * (1 - 1 / self.u.shape[1] or 1)
        return self._by_group(used).clip(0)

    def freedom(self) -> Floats:
        """Each group's degrees of freedom."""
        outputs, precision, rough = self.u.shape[1], self.precision, self.rough_freedom()
        if outputs == 1 and self._in_core.all():
            return rough
        signs = self._signs - self._signs.mean(axis=1, keepdims=True) * (outputs > 1)
        probe, mean = signs * np.sqrt(precision), self.sample.loss.mean(self.eta)
        guess = self.preconditioned(probe)
        self._probe = self._solve(probe, guess + self._probe, mean, 1e-4) - guess
        return np.asarray(
            (rough - self._by_group(np.vecdot(probe, self._probe))).clip(rough / 10, rough * 2)
        )

    def _by_group(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self._group, values), dtype=np.float64)

    def update_variances(self, freedom: Floats) -> float:
        """Gives the largest change in a log variance, discounted if its group is idle."""
        squares, before = self._by_group(np.vecdot(self.u, self.u)), self.variances
        typical = np.exp(np.bincount(self._kind, np.log(before)) / np.bincount(self._kind))
        self.variances = (squares + typical[self._kind]) / (freedom + 1)
        self.variances = self.variances.clip(before / 30, before * 30)
        self.variances[0] = before[0]  # the intercept's
        return float(np.max(np.abs(np.log(self.variances / before)) * np.sqrt(freedom.clip(0, 1))))

    def energies(self) -> Floats:
        """Each group's sum of squares over the rows, in units of the noise."""
        energy = np.vecdot(self.u, self._diagonal * self.u)
        u, group = self.u[self.core], self._group[self.core]
        energy[self.core] = np.vecdot(u, (self._gram * (group[:, None] == group)) @ u)
        return self._by_group(energy) / self.sample.dispersion

    def covariance_root(self, j: int) -> Floats | None:
        """Of part j's coefficients, if they are in the core."""
        first = np.searchsorted(self.core, self.starts[j])
        return self.root[first : first + len(self.parts[j].group)] if self._in_core[j] else None

    def split(self, by_group: Floats) -> list[Floats]:
        return np.split(by_group, self._first_groups[1:-1])

    def hand_back(self, freedom: Floats) -> None:
        coefs = np.split(self.u, self.starts[1:-1])
        own = zip(self.parts, coefs, self.split(self.variances), self.split(freedom), strict=True)
        for part, *values in own:
            part.coef, part.variances, part.freedom = values


def stacked_basis(parts: list[Part]) -> sparse.csr_array:
    """From all the coefficients to all the nodes' values."""
    blocks = [
        sparse.eye_array(p.nodes) if p.basis is None else sparse.coo_array(p.basis) for p in parts
    ]
    return sparse.block_diag(blocks, format="csr")


def _dense_basis(part: Part) -> Floats:
    return np.asarray(np.eye(part.nodes) if part.basis is None else part.basis, dtype=np.float32)


def _core(parts: list[Part]) -> Ints:
    """Which parts: those with a basis or few nodes, in turn, while there is room."""
    sizes = np.array([len(part.group) for part in parts])
    wanted = [part.basis is not None or part.nodes <= SMALL_PART for part in parts]
    return np.asarray(wanted & (np.cumsum(sizes * wanted) <= MOST_CORE))
