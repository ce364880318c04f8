"""One whole fit: learn the model's shape on a sample, then its values on all the rows.

The passes over all rows are reductions of a loss and a gradient, so they stream, and run on Dask.
L-BFGS makes them, from the sample's answer and with the sample's Hessian, so a few are enough.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize_scalar

from glassfit.additive.axes import Feature, fences
from glassfit.additive.learner import Learner, winsorised
from glassfit.additive.losses import Loss
from glassfit.additive.parts import Incidence
from glassfit.additive.posterior import Posterior, Sample
from glassfit.additive.tables import Table, tabulated
from glassfit.numerics.arrays import Array, Floats
from glassfit.numerics.blocks import Block, Rows
from glassfit.numerics.threads import one_blas_thread
from glassfit.optimize.lbfgs import lbfgs
from glassfit.optimize.line_search import Point

MOST_STEPS, MOST_PASSES = 40, 60
# What one more step may still gain in log probability, for each degree of freedom: the aim, and
# what is good enough.
CONVERGED, ENOUGH = 1e-3, 0.01
WALLS = (1e-1, 1e1, 1e3)  # how much harder than all the rows a wrong-way step is pushed back


class Fit(NamedTuple):
    intercept: Floats
    tables: list[Table]
    bags: dict[int, tuple[Floats, float]]  # by place: each phrase's weights, and the freedom used
    converged: bool
    gain_left: float
    steps: int


@dataclass(frozen=True)
class _Coding:
    """From a block's target and offset to the solver's: scaled, and with wild values pulled in."""

    loss: Loss
    outputs: int
    origin: float = 0.0
    unit: float = 1.0
    low: float = -np.inf
    high: float = np.inf
    weight: float = 1.0  # the mean, where the noise is estimated: Huber's limit is for such a row

    @staticmethod
    def of(block: Block, loss: Loss) -> "_Coding":
        if not loss.dispersed:
            return _Coding(loss, loss.outputs(block.y))
        low, high = fences(np.sort(block.y), loss.wild_spans)
        y = block.y.clip(low, high)
        return _Coding(loss, 1, loss.origin(y), loss.unit(y), low, high, block.weights.mean())

    def sample(self, block: Block) -> Sample:
        y = (block.y.clip(self.low, self.high)[:, None] - self.origin) / self.unit
        y = y == np.arange(self.outputs) if self.outputs > 1 else y
        w = block.weights[:, None] / self.weight
        return Sample(block.X, y * 1.0, w, block.X[:, -1:], self.loss)

    def totals(self, block: Block, pulled: Floats, eta: Floats) -> Floats:
        """Of the targets and the predictions. Only a wild target counts as less than it was."""
        tame = block.y.clip(self.low, self.high)
        y = np.where(tame == block.y, (tame - self.origin) / self.unit, pulled[:, 0])
        return np.array([block.weights @ part for part in (y, self.loss.mean(eta)[:, 0], y**0)])


def fit(
    sample: Block,
    features: Sequence[Feature],
    loss: Loss,
    most_pairs: int,
    bags: Sequence[sparse.csr_array] = (),
    everything: Rows | None = None,
) -> Fit:
    """X has a column for each feature, and then the offset. A target of classes is their codes."""
    coding = _Coding.of(sample, loss)
    with one_blas_thread():
        learner = Learner(coding.sample(sample), features, bags, most_pairs)
        posterior = learner.run()
        steps, gain = _converge(posterior)
        freedom = posterior.freedom()
        enough = ENOUGH * max(freedom.sum(), 1)
        totals = coding.totals(sample, posterior.sample.y, posterior.eta)
        if everything is not None:
            steps, gain, totals = _on_all_rows(posterior, coding, everything, enough)
            freedom = posterior.rough_freedom()
        posterior.hand_back(freedom)
        intercept, tables = tabulated(posterior)
    scale, intercept = loss.restored(intercept + loss.shortfall(*totals), coding.unit)
    weights = {
        next(j for j, bag in enumerate(bags) if bag is part.bag): (
            part.coef * scale,
            float(part.freedom.sum()),
        )
        for part in posterior.parts
        if part.bag is not None
    }
    tables = [_scaled(table, scale) for table in tables]
    return Fit(intercept + coding.origin, tables, weights, gain <= enough, gain, steps)


def _scaled(table: Table, scale: float) -> Table:
    """Its variance becomes a standard error too, which cannot overflow in any unit."""
    stderr = None if table.variance is None else np.sqrt(table.variance) * scale
    return replace(table, values=table.values * scale, variance=None, stderr=stderr)


def _converge(posterior: Posterior) -> tuple[int, float]:
    """Walls are stiffened by stages, since stiff ones would let only a few move in each step."""
    steps = _directed_steps(posterior)
    stages = [_newton(posterior, steps * np.sqrt(wall)) for wall in WALLS[0 if steps.nnz else -1 :]]
    return sum(count for count, _ in stages), stages[-1][1]


def _newton(posterior: Posterior, steps: sparse.csr_array) -> tuple[int, float]:
    """Newton's method, with a wall against each step of a curve that goes the wrong way."""
    standing = None
    for count in range(1, MOST_STEPS + 1):
        wrong = np.flatnonzero(steps @ posterior.u[:, 0] < 0)
        if moved := standing is None or not np.array_equal(wrong, standing):
            standing, posterior.walls = wrong, steps[wrong]
        if moved or count % 4 == 0:
            posterior.refresh(measure=count % 4 == 0)
        start = posterior.u, posterior.eta
        if (gain := posterior.newton_step()) <= CONVERGED * max(posterior.rough_freedom().sum(), 1):
            break
        if steps.nnz:
            _shorten(posterior, steps, *start)
    return count, gain


def _shorten(posterior: Posterior, steps: sparse.csr_array, u: Floats, eta: Floats) -> None:
    """The step from u knew only the walls that stood there. Stop where it is best among all."""
    sample, step, move = posterior.sample, posterior.u - u, posterior.eta - eta

    def objective(t: float) -> float:
        at, misfit = u + t * step, sample.loss.values(sample.y, eta + t * move)
        penalty = np.vdot(at, posterior.precision * at) + np.sum(np.minimum(steps @ at, 0) ** 2)
        return float(np.vdot(sample.w, misfit) / sample.dispersion + penalty / 2)

    t = minimize_scalar(objective, bounds=(0, 1), options={"xatol": 1e-6}).x
    posterior.u, posterior.eta = u + t * step, eta + t * move


def _directed_steps(posterior: Posterior) -> sparse.csr_array:
    """From the coefficients to each rise, or fall, between knots that must not be negative."""
    sample, firsts = posterior.sample, np.cumsum([0, *(part.nodes for part in posterior.parts)])
    curvature = sample.w * sample.loss.curvature(sample.loss.mean(posterior.eta))
    rises = [
        part.direction
        * (posterior.design.basis[first + 1 : end - 1] - posterior.design.basis[first : end - 2])
        for part, first, end in zip(posterior.parts, firsts, firsts[1:], strict=False)
        if part.direction
    ]
    steps = sparse.vstack([posterior.walls, *rises], format="csr")
    return steps * np.sqrt(curvature.sum() / sample.dispersion)


@dataclass(frozen=True)
class _Pass:
    """What a block needs to know. Huber's limits stay where the sample's fit put them."""

    coding: _Coding
    incidence: Incidence
    first: Floats  # the nodes' values in the sample's fit
    dispersion: float

    def __call__(self, values: Floats, block: Block) -> tuple[float, Floats, Floats]:
        rows, Z, loss = self.coding.sample(block), self.incidence(block.X), self.coding.loss
        rows.dispersion, eta = self.dispersion, Z @ values + rows.offset
        y = (
            winsorised(rows, rows.y, loss.mean(Z @ self.first + rows.offset))
            if loss.dispersed
            else rows.y
        )
        w = rows.w / self.dispersion
        slope: Array = Z.T @ (w * loss.gradient(y, loss.mean(eta)))
        return float(np.vdot(w, loss.values(y, eta))), slope, self.coding.totals(block, y, eta)


def _on_all_rows(
    posterior: Posterior, coding: _Coding, rows: Rows, enough: float
) -> tuple[int, float, Floats]:
    basis, last = posterior.design.basis, dict[str, Any]()
    each = _Pass(
        coding, Incidence(posterior.parts), basis @ posterior.u, posterior.sample.dispersion
    )
    times = rows.n_rows / len(posterior.eta)
    posterior.walls = posterior.walls * np.sqrt(times)
    posterior.factor(times)

    def objective(u: Floats) -> Point:
        misfit, slope, last["totals"] = rows.reduce(partial(each, basis @ u), block_rows=4096)
        pull = posterior.penalty_gradient(u)
        return Point(u, misfit + float(np.vdot(u, pull)) / 2, basis.T @ slope + pull)

    points = lbfgs(objective, objective(posterior.u), lambda point: posterior.preconditioned)
    for steps, point in enumerate(islice(points, MOST_PASSES)):  # noqa: B007
        gain = float(np.vdot(point.gradient, posterior.preconditioned(point.gradient))) / 2
        if gain <= enough:
            break
    posterior.u = point.x
    return steps, gain, last["totals"]
