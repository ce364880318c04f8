"""From fitted parts to one table for each column and each pair, which a person can read.

Whatever of a pair its two columns can hold alone is moved to them (Lengerich and others call this
purification), and each table's mean is moved to the intercept. No prediction changes.

Where the columns are unrelated, which of their nodes meet in a row is only chance. Purified by
those very rows, a smooth pair would come out jagged, and so would its columns' curves.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from scipy.optimize import isotonic_regression

from glassfit.additive.axes import Axis, number_axis
from glassfit.additive.parts import incidence
from glassfit.additive.posterior import Posterior, Sample
from glassfit.numerics.arrays import Floats

CLEAR_DEVIATIONS = 5


@dataclass(frozen=True)
class Table:
    axes: tuple[Axis, ...]
    values: Floats  # the nodes of each axis, then the outputs
    variance: Floats | None = None  # of one column's values, for one output
    freedom: float = 0.0
    shares: Floats | None = None  # of the rows, at each node
    stderr: Floats | None = None

    def on(self, axes: tuple[Axis, ...]) -> "Table":
        values, variance = self.values, self.variance
        for along, (own, finer) in enumerate(zip(self.axes, axes, strict=True)):
            values = own.resampled(values, finer, along)
            variance = None if variance is None else own.resampled(variance, finer)
        return replace(self, axes=axes, values=values, variance=variance)

    def __add__(self, other: "Table") -> "Table":
        axes = tuple(map(_union, self.axes, other.axes))
        a, b = self.on(axes), other.on(axes)
        known = [table.variance for table in (a, b) if table.variance is not None]
        variance = np.sum(known, axis=0) if known else None
        return Table(axes, a.values + b.values, variance, a.freedom + b.freedom)


def _union(a: Axis, b: Axis) -> Axis:
    return number_axis(a.column, np.union1d(a.knots, b.knots)) if len(a.knots) else a


def tabulated(posterior: Posterior) -> tuple[Floats, list[Table]]:
    """The intercept, and the tables of all parts but the bags."""
    pieces = defaultdict(list)
    for j, part in enumerate(posterior.parts):
        if part.axes:
            pieces[part.columns].append(_table(posterior, j))
    intercept, tables = posterior.parts[0].coef[0], []
    for columns in [columns for columns in pieces if len(columns) == 2]:
        pair = _with_shares(reduce(Table.__add__, pieces.pop(columns)), posterior)
        pair, *margins = _purified(pair, _steady_shares(pair, posterior.sample))
        tables.append(pair)
        for margin in margins:
            pieces[(margin.axes[0].column,)].append(margin)
    for own in pieces.values():
        table = _with_shares(reduce(Table.__add__, own), posterior)
        mean = np.asarray(table.shares) @ table.values
        intercept = intercept + mean
        tables.append(replace(table, values=table.values - mean))
    return intercept, sorted(tables, key=lambda t: (len(t.axes), [a.column for a in t.axes]))


def _table(posterior: Posterior, j: int) -> Table:
    part, w = posterior.parts[j], posterior.sample.w[:, 0]
    values = part.values.reshape(*(axis.size for axis in part.axes), -1)
    shares = w @ posterior.design.rows[j] / w.sum()
    if part.direction:
        weights, rising = shares[:-1] + 1e-9, part.direction > 0
        values[:-1, 0] = isotonic_regression(values[:-1, 0], weights=weights, increasing=rising).x
    banded = len(part.axes) == 1 and values.shape[-1] == 1
    variance = np.maximum(node_variance(posterior, j, shares), part.doubt) if banded else None
    return Table(part.axes, values, variance, float(part.freedom.sum()))


def node_variance(posterior: Posterior, j: int, shares: Floats) -> Floats:
    """Of each node's value, less the mean over the rows."""
    basis, root = posterior.parts[j].basis, posterior.covariance_root(j)
    if root is None:
        own = posterior.marginal[posterior.starts[j] : posterior.starts[j + 1], 0]
        return own if basis is None else np.asarray(basis**2 @ own)
    spread = root if basis is None else basis @ root
    return np.asarray(((spread - shares @ spread) ** 2).sum(axis=1))


def _with_shares(table: Table, posterior: Posterior) -> Table:
    rows, w = incidence(table.axes, posterior.sample.X), posterior.sample.w
    return replace(table, shares=(w[:, 0] @ rows / w.sum()).reshape(table.values.shape[:-1]))


def _steady_shares(pair: Table, sample: Sample) -> Floats:
    """Those of independent columns, unless the rows' χ² from them is far more than chance gives."""
    W, w = np.asarray(pair.shares), sample.w[:, 0] / sample.w.sum()
    margins, freedom = (W.sum(axis=1), W.sum(axis=0)), 1.0
    for axis, shares in zip(pair.axes, margins, strict=True):
        squares = w @ incidence([axis], sample.X) ** 2
        freedom *= max((squares[shares > 0] / shares[shares > 0]).sum() - 1, 0)
    apart = np.outer(*margins)
    found = ((W - apart)[apart > 0] ** 2 / apart[apart > 0]).sum() / (w @ w)
    return W if found > freedom + CLEAR_DEVIATIONS * np.sqrt(2 * freedom) else apart


def _purified(pair: Table, W: Floats) -> tuple[Table, Table, Table]:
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
        Table(pair.axes[:1], first),
        Table(pair.axes[1:], second),
    )
