"""One whole fit: learn the model's shape on a sample, then its values on all the rows.

The passes over all rows are reductions of a loss and a gradient, so they stream, and run on Dask.
L-BFGS makes them, from the sample's answer and with the sample's Hessian, so a few are enough.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import scipy
from scipy import sparse

from glassfit.core.arrays import Array, Floats, Ints
from glassfit.learners.additive.axes import Feature, Limits
from glassfit.learners.additive.indexes import FoundIndex
from glassfit.learners.additive.parts import Bag, Incidence, Part, incidence
from glassfit.learners.additive.posterior import Posterior
from glassfit.learners.additive.reduction import LADDER, TermKey, terms_of
from glassfit.learners.additive.redundancy import Redundant
from glassfit.learners.additive.sample import WorkingSample
from glassfit.learners.additive.simplify import simplified
from glassfit.learners.additive.structure import learn_structure, with_indexes
from glassfit.learners.additive.tables import NodeTable, tabulated
from glassfit.numerics.blocks import Block, Rows
from glassfit.numerics.scaling import Scaling
from glassfit.numerics.threads import one_blas_thread
from glassfit.optimize.lbfgs import lbfgs
from glassfit.optimize.line_search import Point
from glassfit.stats.distributions import Distribution

MOST_STEPS, MOST_PASSES = 40, 60
# What one more step may still gain in log probability, for each degree of freedom: the aim, and
# what is good enough.
CONVERGED, ENOUGH = 1e-3, 0.01
NEARLY = 0.2  # what the last step may have gained, likewise, in a model that is only being scored
WALLS = (1e-1, 1e1, 1e3)  # how much harder than all the rows a wrong-way step is pushed back


class AdditiveFit(NamedTuple):
    intercept: Floats
    tables: list[NodeTable]
    bags: dict[
        int, tuple[Floats, float]
    ]  # by the bag's position: its phrases' weights, and its edf
    aside: list[Redundant]
    distribution: Distribution  # with its power, where that was estimated
    converged: bool
    gain_left: float
    steps: int
    indexes: Sequence[FoundIndex]  # whose columns come after those of the features


@dataclass(frozen=True)
class Coding:
    """From a block to the solver's sample, in which the target's origin and unit don't matter."""

    distribution: Distribution
    outputs: int = 1
    origin: float = 0.0
    unit: float = 1.0
    weight: float = 1.0  # the mean weight, where only the weights' ratios count
    indexes: Sequence[FoundIndex] = ()

    @staticmethod
    def of(block: Block, distribution: Distribution) -> "Coding":
        y, link = block.y, distribution.link_name
        if not distribution.dispersed:
            return Coding(distribution, int(y.max()) + 1 if link == "softmax" else 1)
        coding = Coding(distribution, weight=block.weights.mean())
        if link == "identity":
            spread = float(Scaling.of_block(y[:, None]).scale[0])
            return replace(coding, origin=float(np.median(y)), unit=spread)
        return replace(coding, unit=float(y.mean()) or 1.0) if link == "log" else coding

    def sample(self, block: Block) -> WorkingSample:
        y = (block.y[:, None] - self.origin) / self.unit
        y = y == np.arange(self.outputs) if self.outputs > 1 else y
        w = block.weights[:, None] / self.weight
        return WorkingSample(
            with_indexes(block.X, self.indexes), y * 1.0, w, block.X[:, -1:], self.distribution
        )

    def restored(self, intercept: Floats, totals: Floats) -> tuple[float, Floats]:
        """Return what multiplies the terms, and the intercept, in the target's own unit.

        Under a log link, the intercept also makes the predictions add up to the targets.
        """
        if self.distribution.link_name != "log":
            return self.unit, intercept * self.unit + self.origin
        balance = totals[0] / totals[1] if totals[0] > 0 else 1.0
        return 1.0, intercept + np.log(self.unit) + np.log(balance)


def totals_of(sample: WorkingSample, eta: Floats) -> Floats:
    """Return the weighted sums of the targets and of the predictions."""
    return np.array([np.sum(sample.w * x) for x in (sample.y, sample.distribution.mean(eta))])


def rows_alike(X: Floats, bags: Sequence[Bag]) -> Ints:
    """Return a number for each row, which rows with equal columns share."""
    random = np.random.default_rng(0)
    places = np.column_stack([np.unique(x, return_inverse=True)[1] for x in X.T])
    keys = sum(
        (each * random.random(each.shape[1])).sum(axis=1)
        for each in (places, *(bag.rows for bag in bags))
    )
    return np.unique(keys, return_inverse=True)[1]


class Fitting:
    """A model that is being fitted. It starts with all its terms, and may then lose some.

    X has a column for each feature, and then the offset. A target of classes is their codes.
    """

    @one_blas_thread()
    def __init__(
        self,
        block: Block,
        features: Sequence[Feature],
        distribution: Distribution,
        limits: Limits,
        bags: Sequence[Bag] = (),
    ) -> None:
        coding, self._bags = Coding.of(block, distribution), bags
        sample = coding.sample(block)
        if not distribution.dispersed and (sample.w != 1).any():
            sample.alike = rows_alike(sample.X, bags)
        shape = learn_structure(sample, features, bags, limits)
        self._learner, self._posterior, indexes, self.sought_indexes = shape
        self._coding = replace(
            coding, distribution=self._posterior.sample.distribution, indexes=indexes
        )
        self._steps, _ = converge(self._posterior, NEARLY)
        self.ladder = sorted({*LADDER, *filter(None, [limits.terms])}, reverse=True)

    @property
    def terms(self) -> list[TermKey]:
        return list(terms_of(self._posterior.parts, self._learner.features))

    @property
    def distribution(self) -> Distribution:
        return self._coding.distribution

    @property
    def indexes(self) -> Sequence[FoundIndex]:
        return self._coding.indexes

    @one_blas_thread()
    def reduce_to(self, size: int) -> None:
        """Go down the ladder, so that a size gives one model whichever sizes were asked before."""
        for rung in self.ladder:
            if size <= rung < len(self.terms):
                self._posterior = self._learner.reduced(self._posterior, rung)
                self._steps, _ = converge(self._posterior, NEARLY)

    def predictor(self, X: Floats, bags: Sequence[Bag]) -> Callable[[], Floats]:
        """Return what gives the means of these rows, by the model as it then stands."""
        X, posterior = with_indexes(X, self.indexes), self._posterior
        own = {id(known.rows): new.rows for known, new in zip(self._bags, bags, strict=True)}
        Z = {
            p: incidence(p.axes, X) if p.bag is None else own[id(p.bag)]
            for p in posterior.parts[1:]
        }

        def means() -> Floats:
            now, (intercept, *parts) = self._posterior, self._posterior.parts
            now.hand_back(now.rough_edf())
            scale, level = self._coding.restored(intercept.coef[0], totals_of(now.sample, now.eta))
            eta = sum((Z[part] @ part.values * scale for part in parts), level + X[:, -1:])
            return self._coding.distribution.mean(eta)

        return means

    @one_blas_thread()
    def finished(self, everything: Rows | None = None, to_band: bool = False) -> AdditiveFit:
        """Return the terms as simple tables, with values from all the rows if there are more.

        A column's table stays exact if it is there `to_band`, which simplifies it once.
        """
        posterior, coding, columns = self._posterior, self._coding, self._learner.columns
        steps, gain = converge(posterior)
        sample, edf, doubts = posterior.sample, posterior.edf(), self._learner.doubts
        enough, steps = ENOUGH * max(edf.sum(), 1), self._steps + steps
        totals, times = totals_of(sample, posterior.eta), 1.0
        if everything is not None:
            steps, gain, totals = on_all_rows(posterior, coding, everything, enough)
            posterior.eta = posterior.design.exact.times(posterior.u) + sample.offset
            edf, times = posterior.rough_edf(), everything.n_rows / len(sample.y)
            doubts = {j: one._replace(variance=one.variance / times) for j, one in doubts.items()}
        posterior.hand_back(edf)

        def simplify(table: NodeTable) -> NodeTable:
            exact = to_band and len(table.axes) == 1
            return table if exact else simplified(columns, posterior, times, table)

        intercept, tables = tabulated(posterior, columns, doubts, simplify)
        words = [part for part in posterior.parts if part.bag is not None]
        if coding.distribution.link_name == "log":  # the simpler terms must still add up
            eta = intercept + sample.offset + _scores(tables, words, sample.X)
            totals[1] *= totals_of(sample, eta)[1] / totals_of(sample, posterior.eta)[1]
        scale, intercept = coding.restored(intercept, totals)
        places = {id(bag.rows): j for j, bag in enumerate(self._bags)}
        weights = {places[id(p.bag)]: (p.coef * scale, float(p.edf.sum())) for p in words}
        about = self._learner.aside, sample.distribution, gain <= enough, gain, steps, self.indexes
        return AdditiveFit(intercept, [_scaled(table, scale) for table in tables], weights, *about)


def _scores(tables: Sequence[NodeTable], words: Sequence[Part], X: Floats) -> Floats:
    each = (incidence(t.axes, X) @ t.values.reshape(-1, t.values.shape[-1]) for t in tables)
    return np.asarray(sum(each) + sum(part.rows(X) @ part.values for part in words))


def _scaled(table: NodeTable, scale: float) -> NodeTable:
    stderr = None if table.stderr is None else table.stderr * scale
    drawn = table.drawn and _scaled(table.drawn, scale)
    return replace(table, values=table.values * scale, stderr=stderr, drawn=drawn)


def converge(posterior: Posterior, tolerance: float = CONVERGED) -> tuple[int, float]:
    """Walls are stiffened by stages, since stiff ones would let only a few move in each step."""
    steps = _directed_steps(posterior)
    stages = [
        _newton(posterior, steps * np.sqrt(wall), tolerance)
        for wall in WALLS[0 if steps.nnz else -1 :]
    ]
    return sum(count for count, _ in stages), stages[-1][1]


def _newton(posterior: Posterior, steps: sparse.csr_array, tolerance: float) -> tuple[int, float]:
    """Newton's method, with a wall against each step of a curve that goes the wrong way."""
    standing = None
    for count in range(1, MOST_STEPS + 1):
        wrong = np.flatnonzero(steps @ posterior.u[:, 0] < 0)
        if moved := standing is None or not np.array_equal(wrong, standing):
            standing, posterior.walls = wrong, steps[wrong]
        if moved or count % 4 == 0:
            posterior.refresh(measure=count % 4 == 0, rough=tolerance > CONVERGED and not steps.nnz)
        start = posterior.u, posterior.eta
        if (gain := posterior.newton_step()) <= tolerance * max(posterior.rough_edf().sum(), 1):
            break
        if steps.nnz:
            _shorten(posterior, steps, *start)
    return count, gain


def _shorten(posterior: Posterior, steps: sparse.csr_array, u: Floats, eta: Floats) -> None:
    """The step from u knew only the walls that stood there. Stop where it is best among all."""
    step, move = posterior.u - u, posterior.eta - eta

    def objective(t: float) -> float:
        at = u + t * step
        penalty = np.vdot(at, posterior.precision * at) + np.sum(np.minimum(steps @ at, 0) ** 2)
        return float(posterior.sample.misfit(eta + t * move) + penalty / 2)

    t = scipy.optimize.minimize_scalar(objective, bounds=(0, 1), options={"xatol": 1e-6}).x
    posterior.u, posterior.eta = u + t * step, eta + t * move


def _directed_steps(posterior: Posterior) -> sparse.csr_array:
    """From the coefficients to each rise, or fall, between knots that must not be negative."""
    if not any(part.direction for part in posterior.parts):
        return posterior.walls
    sample, firsts = posterior.sample, np.cumsum([0, *(part.nodes for part in posterior.parts)])
    curvature = sample.precision * sample.distribution.curvature(
        sample.distribution.mean(posterior.eta)
    )
    rises = [
        part.direction
        * (posterior.design.basis[first + 1 : end - 1] - posterior.design.basis[first : end - 2])
        for part, first, end in zip(posterior.parts, firsts, firsts[1:], strict=False)
        if part.direction
    ]
    steps = sparse.vstack(rises, format="csr")
    return steps * np.sqrt(curvature.sum())


@dataclass(frozen=True)
class _Pass:
    """What a block needs to know to give its misfit, its gradient and its totals."""

    coding: Coding
    incidence: Incidence
    dispersion: float

    def __call__(self, values: Floats, block: Block) -> tuple[float, Floats, Floats]:
        rows = self.coding.sample(block)
        Z = self.incidence(rows.X)
        rows.dispersion, eta = self.dispersion, Z @ values + rows.offset
        gradient = rows.distribution.gradient(rows.y, rows.distribution.mean(eta))
        slope: Array = Z.T @ (rows.precision * gradient)
        return rows.misfit(eta), slope, totals_of(rows, eta)


def on_all_rows(
    posterior: Posterior, coding: Coding, rows: Rows, enough: float
) -> tuple[int, float, Floats]:
    basis, last = posterior.design.basis, dict[str, Any]()
    each = _Pass(coding, Incidence(posterior.parts), posterior.sample.dispersion)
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
