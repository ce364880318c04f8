"""Simplify a term's table as far as no prediction changes materially.

A change e costs ½·Σ ω·e² in log probability, with ω each row's curvature. A term may spend a small
part of its own estimation error, which is half its degrees of freedom, or a sliver of the loss.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.learners.additive.axes import Axis, number_axis
from glassfit.learners.additive.columns import LearnerColumn
from glassfit.learners.additive.parts import incidence
from glassfit.learners.additive.posterior import Posterior
from glassfit.learners.additive.tables import NodeTable

# What a curve, a category and a grid may cost: for each degree of freedom, and of the whole loss.
CURVE, LEVELS, GRID = (0.05, 2e-5), (0.08, 2e-5), (0.12, 3e-4)
THINNING_SHARE = 0.75  # of the budget, that leaves the rest for rounding the knots
LEAST_MASS = {1: 0.1, 2: 0.01}  # of the mean, so that nodes with few rows stay near their values
FURTHEST = 0.05  # of a curve's swing, that it may move anywhere
PROJECTION_STEPS = 4
LEEWAY, ROUNDINGS = 0.4, 10  # of the gap to its neighbours, by which a knot may move; and tries
OUTWARD = 0.1  # of the range, that stands for the gap past an end
# Levels fall into true groups if merging them costs no more than noise would, and the next merger
# costs at least so much, and so many times the last.
NOISE_COST, CLEAR_COST, CLEAR_RATIO = 1.0, 15.0, 8.0
MOST_MERGED = 400  # levels


def simplified(
    columns: Sequence[LearnerColumn], posterior: Posterior, times: float, table: NodeTable
) -> NodeTable:
    """The model was fitted to so many `times` as many rows as the posterior's sample has."""
    sample, first = posterior.sample, columns[table.axes[0].column]
    knots = [axis.knots for axis in table.axes]
    if len(knots) == 1 and len(own := knots[0]):  # or a sharp step could overshoot unseen
        table = table.on((number_axis(first.index, np.union1d(own, own[:-1] / 2 + own[1:] / 2)),))
    mass = times * sample.curvature(posterior.eta) @ incidence(table.axes, sample.X)
    mass = mass.reshape(table.values.shape[:-1])
    most = _budget(table, times * sample.loss_scale(posterior.eta))
    if not any(map(len, knots)):
        alone = len(table.axes) == 1 and not first.feature.rare
        return _merged_levels(table, mass, most) if alone else table
    return _fewer_knots(table, knots, mass, most, bool(first.feature.direction))


def _budget(table: NodeTable, loss: float) -> float:
    """`loss` is as `WorkingSample.loss_scale` gives it."""
    each, share = GRID if len(table.axes) == 2 else CURVE if len(table.axes[0].knots) else LEVELS
    return max(each * table.edf, share * loss)


def _merged_levels(table: NodeTable, mass: Floats, most: float) -> NodeTable:
    """Give levels with the same effect one value, by Ward's method. A blank stays apart."""
    used = np.flatnonzero(mass[:-2] > 0)
    if not 2 < len(used) <= MOST_MERGED:
        return table
    weights, means = mass[used], table.values[used]
    group, costs, states = np.arange(len(used)), [], [means]

    def costs_from(i: int) -> Floats:
        gaps = ((means - means[i]) ** 2).sum(axis=1) * weights * weights[i] / (weights + weights[i])
        alive = group == np.arange(len(group))
        return np.where(alive & (group != i), gaps / 2, np.inf)

    between = np.array([costs_from(i) for i in range(len(used))])
    for _ in range(len(used) - 1):
        i, j = divmod(int(between.argmin()), len(used))
        costs.append(between[i, j])
        means = means.copy()
        means[i] = (weights[i] * means[i] + weights[j] * means[j]) / (weights[i] + weights[j])
        weights[i], group[group == j] = weights[i] + weights[j], i
        between[i] = between[:, i] = costs_from(i)
        between[j] = between[:, j] = np.inf
        states.append(means[group])
    values = table.values.copy()
    values[used] = states[_mergers(np.array(costs), most)]
    return replace(table, values=values)


def _mergers(costs: Floats, most: float) -> int:
    """Return how many of them to make, which is never all."""
    spent, made = costs.cumsum()[:-1], np.arange(1, len(costs))
    clear = costs[1:] >= np.maximum(CLEAR_COST, CLEAR_RATIO * costs[:-1])
    return int(made[(spent <= most) | (clear & (spent <= NOISE_COST * made + most))].max(initial=0))


def _fewer_knots(
    table: NodeTable, knots: list[Floats], mass: Floats, most: float, directed: bool
) -> NodeTable:
    """Take out the knots that matter least, and move the rest to round values."""
    mass = mass + LEAST_MASS[len(table.axes)] * mass.mean()
    whole = _Thinning(table, mass, 0 if directed else PROJECTION_STEPS)
    knots, values = whole.rounded(whole.thinned(knots, THINNING_SHARE * most), most)
    axes = (
        number_axis(a.column, k) if len(k) else a for a, k in zip(table.axes, knots, strict=True)
    )
    return NodeTable(tuple(axes), values, table.edf)


@dataclass(frozen=True)
class _Thinning:
    """A table as nearly as other knots can give it, by least squares over its own nodes."""

    table: NodeTable
    mass: Floats
    steps: int  # none keeps a monotone curve so, as its values are then only interpolated

    def on(self, knots: Sequence[Floats]) -> tuple[Floats, Floats, list[Floats]]:
        """Return the values there, each old node's cost, and the old nodes' shares of the new."""
        axes, target, mass = self.table.axes, self.table.values, self.mass[..., None]
        hats = [_hats(new, axis.knots, axis) for axis, new in zip(axes, knots, strict=True)]
        start = [_hats(axis.knots, new, axis) for axis, new in zip(axes, knots, strict=True)]
        values, gather = _through(start, target), [hat.T for hat in hats]
        lumped = np.maximum(_through(gather, mass), 1e-300)
        for _ in range(self.steps):  # Richardson's iteration, which the lumped masses make stable
            values = values + _through(gather, mass * (target - _through(hats, values))) / lumped
        misses = target - _through(hats, values)
        costs = self.mass * (misses**2).sum(axis=-1) / 2
        if len(axes) == 1:  # a tail has few rows, but a curve that runs on there predicts wildly
            costs[np.abs(misses).max(axis=-1) > FURTHEST * np.ptp(target)] = 1e300 / len(costs)
        return values, costs, hats

    def thinned(self, knots: list[Floats], most: float) -> list[Floats]:
        if self.on(ends := [own[[0, -1]] if len(own) else own for own in knots])[1].sum() <= most:
            return ends
        (values, _, hats), share = self.on(knots), 0.4
        while choices := _cheapest(knots, values, _through([hat.T for hat in hats], self.mass)):
            gone = choices[: math.ceil(share * len(choices))]
            fewer = [np.delete(own, [j for a, j in gone if a == k]) for k, own in enumerate(knots)]
            trial, costs, shares = self.on(fewer)
            if costs.sum() <= most:
                knots, values, hats = fewer, trial, shares
            elif len(gone) == 1:
                break
            else:
                share /= 3
        return knots

    def rounded(self, knots: list[Floats], most: float) -> tuple[list[Floats], Floats]:
        """Where rounding costs too much, the knots that are to blame get less leeway."""
        exact, before, hats = self.on(knots)
        leeways = [np.full(len(own), LEEWAY) for own in knots]
        for _ in range(ROUNDINGS):
            moved = list(map(_round_knots, knots, leeways))
            values, costs, _ = self.on(moved)
            if costs.sum() <= most:
                return moved, values
            rise = _through([hat.T for hat in hats], costs - before)
            blames = [
                np.moveaxis(rise, k, 0).reshape(rise.shape[k], -1).sum(axis=1)[: len(own)]
                * (own != moved[k])
                for k, own in enumerate(knots)
            ]
            worst = max(blame.max(initial=0) for blame in blames)
            for leeway, blame in zip(leeways, blames, strict=True):
                leeway[blame >= 0.3 * worst] /= 4
        return knots, exact


def _hats(knots: Floats, at: Floats, axis: Axis) -> Floats:
    """Return each place's share of each knot, and then a blank's. Past the ends, lines go on."""
    if not len(knots):
        return np.eye(axis.size)
    piece = np.searchsorted(knots, at, side="right").clip(1, len(knots) - 1) - 1
    along = (at - knots[piece]) / (knots[piece + 1] - knots[piece])
    hats, rows = np.zeros((len(at) + 1, len(knots) + 1)), np.arange(len(at))
    hats[rows, piece], hats[rows, piece + 1], hats[-1, -1] = 1 - along, along, 1
    return hats


def _through(matrices: Sequence[Floats], values: Floats) -> Floats:
    """Multiply the values along each of their first axes by that axis's matrix."""
    for k, matrix in enumerate(matrices):
        values = (values.swapaxes(k, -1) @ matrix.T).swapaxes(k, -1)
    return values


def _cheapest(knots: Sequence[Floats], values: Floats, mass: Floats) -> list[tuple[int, int]]:
    """Return inner knots, as an axis and a place, the least missed first. None are neighbours."""
    found = []
    for k, own in enumerate(knots):
        if len(own) > 2:
            lines = values.swapaxes(0, k).reshape(values.shape[k], -1, values.shape[-1])[:-1]
            along = ((own[1:-1] - own[:-2]) / (own[2:] - own[:-2]))[:, None, None]
            kinks = lines[1:-1] - (1 - along) * lines[:-2] - along * lines[2:]
            weights = mass.swapaxes(0, k).reshape(mass.shape[k], -1)[1:-2]
            costs = (weights * (kinks**2).sum(axis=-1)).sum(axis=1).tolist()
            found += [(cost, k, j) for j, cost in enumerate(costs, 1)]
    chosen: dict[tuple[int, int], None] = {}
    for _, k, j in sorted(found):
        if (k, j - 1) not in chosen and (k, j + 1) not in chosen:
            chosen[k, j] = None
    return list(chosen)


def _round_knots(knots: Floats, leeway: Floats) -> Floats:
    """Return the roundest number near each knot. The ends move only outward."""
    if not len(knots):
        return knots
    gaps = np.diff(knots)
    first, last = np.minimum(gaps[[0, -1]] / 2, OUTWARD * gaps.sum())
    low = knots - leeway * np.r_[first, gaps[:-1], 0]
    high = knots + leeway * np.r_[0, gaps[1:], last]
    return np.array(list(map(roundest, knots.tolist(), low.tolist(), high.tolist())))


def roundest(x: float, low: float, high: float) -> float:
    """Return the number between two others that has the fewest digits, and is nearest to x."""
    if low <= 0 <= high:
        return 0.0
    if not 1e-290 < high - low < 1e290:
        return x
    first = math.ceil(math.log10(high - low))
    for step in (m * 10.0**power for power in (first, first - 1) for m in (5, 1)):
        if (least := math.ceil(low / step - 1e-9)) <= (most := math.floor(high / step + 1e-9)):
            return float(f"{min(max(round(x / step), least), most) * step:.15g}")
    return x
