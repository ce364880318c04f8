"""From fitted parts to one table for each column and each pair, which a person can read.

Whatever of a pair its columns' own terms can hold is moved to them (Lengerich and others call this
purification), and each table's mean is moved to the intercept. That changes no prediction.
Pairs are simplified first, since what is left of them goes to the curves.

Where the columns are unrelated, which of their nodes meet in a row is only chance. Purified by
those very rows, a smooth pair would come out jagged, and so would its columns' curves.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np
import scipy

from glassfit.core.arrays import Floats
from glassfit.learners.additive.axes import Axis, number_axis
from glassfit.learners.additive.columns import PAIR_PIECES, LearnerColumn
from glassfit.learners.additive.parts import incidence
from glassfit.learners.additive.posterior import Posterior
from glassfit.learners.additive.reduction import term_of
from glassfit.learners.additive.sample import WorkingSample

CLEAR_DEVIATIONS = 5


@dataclass(frozen=True)
class NodeTable:
    axes: tuple[Axis, ...]
    values: Floats  # the nodes of each axis, then the outputs
    edf: float = 0.0
    shares: Floats | None = None  # of the rows, at each node
    stderr: Floats | None = None  # of one column's values, for one output
    drawn: "NodeTable | None" = None  # the same on finer knots, to show the bands and the rows

    def on(self, axes: tuple[Axis, ...]) -> "NodeTable":
        values = self.values
        for along, (own, finer) in enumerate(zip(self.axes, axes, strict=True)):
            values = own.resampled(values, finer, along)
        return replace(self, axes=axes, values=values)

    def transposed(self) -> "NodeTable":
        shares, drawn = (
            np.transpose(np.asarray(self.shares)),
            self.drawn and self.drawn.transposed(),
        )
        return NodeTable(self.axes[::-1], self.values.swapaxes(0, 1), self.edf, shares, None, drawn)

    def __add__(self, other: "NodeTable") -> "NodeTable":
        axes = tuple(map(_union, self.axes, other.axes))
        return NodeTable(axes, self.on(axes).values + other.on(axes).values, self.edf + other.edf)


class StderrBand(NamedTuple):
    """The posterior's variance of a column's own parts at each node, less their mean."""

    axis: Axis
    variance: Floats


def _union(a: Axis, b: Axis) -> Axis:
    return number_axis(a.column, np.union1d(a.knots, b.knots)) if len(a.knots) else a


def tabulated(
    posterior: Posterior,
    columns: Sequence[LearnerColumn],
    doubts: Mapping[int, StderrBand],
    simplify: Callable[[NodeTable], NodeTable],
) -> tuple[Floats, list[NodeTable]]:
    """Return the intercept, and the tables of all parts but the bags.

    A band is never narrower than its column's `doubts`, which allow for what was pruned.
    """
    pieces, features = defaultdict(list), [column.feature for column in columns]
    for j, part in enumerate(posterior.parts):
        if part.axes:
            pieces[part.columns].append(_table(posterior, j))
    intercept, tables = posterior.parts[0].coef[0], []
    for key in {term_of(part, features) for part in posterior.parts if part.axes}:
        if len(key) == 2 and features[key[0]].partner is not None:  # a map takes in its curves
            axes = tuple(columns[j].axis(2) for j in key)
            curves = [(k, one) for k, j in enumerate(key) for one in pieces.pop((j,), [])]
            pieces[key] += [_spread(one, axes, along) for along, one in curves]
    for key in [key for key in pieces if len(key) == 2]:
        pair = _pure(reduce(NodeTable.__add__, pieces.pop(key)), pieces, posterior.sample)
        pair = _pure(simplify(pair), pieces, posterior.sample)
        mean = np.tensordot(np.asarray(pair.shares), pair.values)
        intercept = intercept + mean
        tables.append(replace(pair, values=pair.values - mean))
    for j in [j for (j,) in pieces if columns[j].feature.rare]:
        pieces.setdefault((j - 1,), [])  # its category's common levels, which come just before
    for (j,), own in pieces.items():
        axis = columns[j].own_axis
        whole = NodeTable((axis,), np.zeros((axis.size, len(intercept))))
        table = simplify(_trimmed(reduce(NodeTable.__add__, own, whole), columns[j]))
        table = with_shares(table, posterior.sample)
        mean = np.asarray(table.shares) @ table.values
        intercept = intercept + mean
        tables.append(replace(table, values=table.values - mean))
    tables.sort(key=lambda table: (len(table.axes), [axis.column for axis in table.axes]))
    known = [bands(posterior), doubts]
    return intercept, [_with_support(table, columns, posterior.sample, known) for table in tables]


def _pure(
    pair: NodeTable, pieces: dict[tuple[int, ...], list[NodeTable]], sample: WorkingSample
) -> NodeTable:
    """Return the pair less what its columns' own terms can hold, which is added to their pieces."""
    pair = with_shares(pair, sample)
    pair, *margins = _purified(pair, _steady_shares(pair, sample))
    for along, margin in enumerate(margins):
        if (alone := (pair.axes[along].column,)) in pieces:
            pieces[alone].append(margin)
        else:
            pair = replace(pair, values=pair.values + np.expand_dims(margin.values, 1 - along))
    return pair


def _with_support(
    table: NodeTable,
    columns: Sequence[LearnerColumn],
    sample: WorkingSample,
    known: Sequence[Mapping[int, StderrBand]],
) -> NodeTable:
    """Add the widest of the `known` bands, and the same table on knots enough to draw it by."""
    own = [columns[axis.column] for axis in table.axes]
    usual = [column.axis(PAIR_PIECES) for column in own] if own[1:] else [own[0].own_axis]
    drawn = with_shares(table.on(tuple(map(_filled, table.axes, usual))), sample)
    found = [each[own[0].index] for each in known if own[0].index in each and not own[1:]]

    def banded(one: NodeTable) -> NodeTable:
        variances = [band.axis.resampled(band.variance, one.axes[0]) for band in found]
        return replace(one, stderr=np.sqrt(np.max(variances, axis=0)) if found else None)

    return replace(banded(table), drawn=banded(drawn))


def _filled(axis: Axis, finer: Axis) -> Axis:
    """Return the axis with those knots of a finer one that lie well apart from its own."""
    if len(axis.knots) < 2 or len(finer.knots) < 2:
        return axis
    apart = np.abs(finer.knots[:, None] - axis.knots).min(axis=1) > np.gradient(finer.knots) / 2
    inside = (axis.knots[0] < finer.knots) & (finer.knots < axis.knots[-1])
    return number_axis(axis.column, np.union1d(axis.knots, finer.knots[apart & inside]))


def _spread(table: NodeTable, axes: tuple[Axis, ...], along: int) -> NodeTable:
    """Return one column's table as that of a pair, whose other axis it is level along."""
    values = np.repeat(np.expand_dims(table.values, 1 - along), axes[1 - along].size, 1 - along)
    return NodeTable(
        (*table.axes, axes[1]) if along == 0 else (axes[0], *table.axes), values, table.edf
    )


def _table(posterior: Posterior, j: int) -> NodeTable:
    part = posterior.parts[j]
    values = part.values.reshape(*(axis.size for axis in part.axes), -1)
    if part.direction:
        weights, rising = posterior.sample.w[:, 0] @ posterior.design.rows[j], part.direction > 0
        weights = weights[:-1] / weights.sum() + 1e-9
        values[:-1, 0] = scipy.optimize.isotonic_regression(
            values[:-1, 0], weights=weights, increasing=rising
        ).x
    return NodeTable(part.axes, values, float(part.edf.sum()))


def _trimmed(table: NodeTable, column: LearnerColumn) -> NodeTable:
    """Leave out the knot of a wild value that has no effect, as a curve is level past its ends."""
    knots, values = table.axes[0].knots, table.values
    if len(knots) < 4 or column.feature.trend:
        return table
    tame, rounding = column.positions.values, 1e-9 * np.ptp(values)
    first = int(knots[0] < tame[0] and np.abs(values[0] - values[1]).max() <= rounding)
    last = int(knots[-1] > tame[-1] and np.abs(values[-2] - values[-3]).max() <= rounding)
    return table.on((number_axis(column.index, knots[first : len(knots) - last]),))


def bands(posterior: Posterior) -> dict[int, StderrBand]:
    """Return each column's, if there is one output."""
    places = defaultdict(list)
    for j, part in enumerate(posterior.parts):
        if len(part.axes) == 1 and posterior.u.shape[1] == 1:
            places[part.columns[0]].append(j)
    return {column: _band(posterior, own) for column, own in places.items()}


def _band(posterior: Posterior, own: list[int]) -> StderrBand:
    """Parts in the core vary together, and the others are taken as independent."""
    axis = reduce(_union, (posterior.parts[j].axes[0] for j in own))
    variance, together, w = np.zeros(axis.size), [], posterior.sample.w[:, 0]
    for j in own:
        part, root = posterior.parts[j], posterior.covariance_root(j)
        if root is None:
            each = posterior.marginal[posterior.starts[j] : posterior.starts[j + 1]]
            each = part.at_nodes(each) if part.basis is None else part.basis**2 @ each
            variance += part.axes[0].resampled(each[:, 0], axis)
        else:
            spread = part.at_nodes(root)
            spread -= w @ posterior.design.rows[j] @ spread / w.sum()
            together.append(part.axes[0].resampled(spread, axis))
    return StderrBand(axis, variance + (np.sum(together, axis=0) ** 2).sum(axis=-1))


def with_shares(table: NodeTable, sample: WorkingSample) -> NodeTable:
    rows, w = incidence(table.axes, sample.X), sample.w
    return replace(table, shares=(w[:, 0] @ rows / w.sum()).reshape(table.values.shape[:-1]))


def _steady_shares(pair: NodeTable, sample: WorkingSample) -> Floats:
    """Those of independent columns, unless the rows' χ² from them is far more than chance gives."""
    W, w = np.asarray(pair.shares), sample.w[:, 0] / sample.w.sum()
    margins, edf = (W.sum(axis=1), W.sum(axis=0)), 1.0
    for axis, shares in zip(pair.axes, margins, strict=True):
        squares = w @ incidence([axis], sample.X) ** 2
        edf *= max((squares[shares > 0] / shares[shares > 0]).sum() - 1, 0)
    apart = np.outer(*margins)
    found = ((W - apart)[apart > 0] ** 2 / apart[apart > 0]).sum() / (w @ w)
    return W if found > edf + CLEAR_DEVIATIONS * np.sqrt(2 * edf) else apart


def _purified(pair: NodeTable, W: Floats) -> tuple[NodeTable, NodeTable, NodeTable]:
    """Take from a pair the sum of two one-column tables that is nearest to it, weighted by W."""
    across, down = W.sum(axis=1), W.sum(axis=0)
    normal = np.block([[np.diag(across), W], [W.T, np.diag(down)]])
    weighted = W[..., None] * pair.values
    sums = np.vstack([weighted.sum(axis=1), weighted.sum(axis=0)])
    first, second = np.split(np.linalg.solve(normal + 1e-12 * np.eye(len(normal)), sums), [len(W)])
    rest = pair.values - first[:, None] - second[None]
    mean = np.tensordot(np.asarray(pair.shares), rest)
    first, second = first - across @ first, second + across @ first + mean
    return (
        replace(pair, values=rest - mean),
        NodeTable(pair.axes[:1], first),
        NodeTable(pair.axes[1:], second),
    )
