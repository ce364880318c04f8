"""The pieces that a model is built from, and the sparse matrix that ties rows to their nodes.

A part's table of values is `basis @ coef`. Each coefficient belongs to a group and has the prior
N(0, that group's variance), so the basis is all that the solver knows of a part's shape.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import prod
from typing import NamedTuple

import numpy as np
from scipy import sparse

from glassfit.core.arrays import Array, Floats, Ints, Mask
from glassfit.core.caching import unlocked_property
from glassfit.learners.additive.axes import Axis
from glassfit.numerics.jit import kernel, readonly

SMALL_PART = 130  # nodes that may each have a coefficient, and still be solved for exactly


class Bag(NamedTuple):
    """Which of some phrases each row holds."""

    rows: sparse.csr_array
    source: int = 0  # bags with one source make one term


@dataclass(eq=False)
class Part:
    axes: tuple[Axis, ...]  # none for the intercept, or for a bag
    basis: Floats | None  # nodes × coefficients; None gives each of `cells` a coefficient
    kinds: Array  # of each group: those of one kind are thought to have like variances
    group: Ints  # of each coefficient
    variances: Floats
    bag: sparse.csr_array | None = None  # rows × phrases, which are its nodes
    cells: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.int64))  # the rest are 0
    source: int = 0  # of its bag
    direction: int = 0
    is_asked_for: bool = False  # by name, so that it stays whatever the evidence
    price: float = 0.0  # the log evidence that it owes for the search that found it
    evidence: float = 0.0  # the log evidence that it showed then
    coef: Floats = field(default_factory=lambda: np.zeros((0, 1)))  # coefficients × outputs
    edf: Floats = field(
        default_factory=lambda: np.zeros(0)
    )  # effective degrees of freedom, by group
    incidence: sparse.csr_array | None = None
    by_node: sparse.csc_array | None = None
    places: Ints | None = None  # of its coefficients, in the posterior that last held it

    @staticmethod
    def of(axes: Sequence[Axis], groups: dict[str, Floats], variance: float) -> "Part":
        """From the basis of each kind of group."""
        used = {kind: basis for kind, basis in groups.items() if basis.shape[1]}
        group = np.repeat(range(len(used)), [basis.shape[1] for basis in used.values()])
        basis, variances = np.hstack(list(used.values())), np.full(len(used), variance)
        return Part(tuple(axes), basis, np.array(list(used)), group, variances)

    @staticmethod
    def of_cells(
        axes: Sequence[Axis],
        cells: Ints,
        kind: str,
        variance: float,
        bag: sparse.csr_array | None = None,
    ) -> "Part":
        group = np.zeros(len(cells), dtype=np.int64)
        return Part(tuple(axes), None, np.array([kind]), group, np.array([variance]), bag, cells)

    @unlocked_property
    def columns(self) -> tuple[int, ...]:
        return tuple(axis.column for axis in self.axes)

    @unlocked_property
    def nodes(self) -> int:
        return prod(axis.size for axis in self.axes) if self.bag is None else self.bag.shape[1]

    @property
    def values(self) -> Floats:
        return self.at_nodes(self.coef)

    def at_nodes(self, coef: Floats) -> Floats:
        """Return the nodes' values for each column of coefficients."""
        if self.basis is not None:
            return self.basis @ coef
        values = np.zeros((self.nodes, coef.shape[1]))
        values[self.cells] = coef
        return values

    def with_group(self, kind: str, basis: Floats, variance: float) -> "Part":
        """Return a copy with one more group, whose coefficients start from 0."""
        return replace(
            self,
            basis=np.hstack([np.asarray(self.basis), basis]),
            kinds=np.append(self.kinds, kind),
            group=np.append(self.group, np.full(basis.shape[1], len(self.kinds))),
            variances=np.append(self.variances, variance),
            coef=np.pad(self.coef, [(0, basis.shape[1]), (0, 0)]),
            edf=np.append(self.edf, 0),
            places=None,
        )

    def rows(self, X: Floats) -> sparse.csr_array:
        """Each row's share of each node. X is the sample's, and always the same."""
        if self.incidence is None:
            self.incidence = incidence(self.axes, X) if self.bag is None else self.bag
        return self.incidence

    def rows_by_node(self, X: Floats) -> sparse.csc_array:
        """The same without its zeros, and in the order in which parts are quick to join."""
        if self.by_node is None:
            self.by_node = self.rows(X).tocsc()
            self.by_node.eliminate_zeros()
        return self.by_node

    @property
    def incidence_squared(self) -> sparse.csr_array:
        """Once `rows` has been called."""
        assert self.incidence is not None
        return self.incidence.power(2)

    def keep(self, groups: Mask) -> None:
        kept = groups[self.group]
        self.basis = None if self.basis is None else self.basis[:, kept]
        self.group, self.coef = (np.cumsum(groups) - 1)[self.group[kept]], self.coef[kept]
        self.kinds, self.variances = self.kinds[groups], self.variances[groups]
        self.edf = self.edf[groups]
        self.places = None if self.places is None else self.places[kept]


def incidence(axes: Sequence[Axis], X: Floats) -> sparse.csr_array:
    """Each row's share of each node of the grid that these axes span."""
    nodes, shares = [np.zeros(len(X), np.int32)], [np.ones(len(X))]
    for axis in axes:
        own_nodes, own_shares = axis.around(X)
        nodes = [node * axis.size + own for node in nodes for own in own_nodes]
        shares = [share * own for share in shares for own in own_shares]
    return _matrix(np.column_stack(nodes), np.column_stack(shares), prod(a.size for a in axes))


class Incidence:
    """The same for many parts side by side, compiled for the passes over millions of rows."""

    def __init__(self, parts: Sequence[Part]) -> None:
        """The parts have no bags."""
        axes = list(dict.fromkeys(axis for part in parts for axis in part.axes))
        starts = np.cumsum([0, *(len(axis.knots) for axis in axes)])
        self._knots = np.concatenate([np.zeros(0), *(axis.knots for axis in axes)])
        # A last, made-up axis of one node stands in for each that a part lacks.
        self._axes = np.array(
            [
                (a.column, start, len(a.knots), a.size)
                for a, start in zip(axes, starts, strict=False)
            ]
            + [(-1, 0, 0, 1)]
        )
        place = {axis: j for j, axis in enumerate(axes)}
        self.first_nodes = np.cumsum([0, *(part.nodes for part in parts)])
        pairs = [([place[axis] for axis in part.axes] + [len(axes)] * 2)[:2] for part in parts]
        self._parts = np.column_stack([pairs, self.first_nodes[:-1]])
        self._entries = (1 + (self._axes[pairs, 2] > 0)).prod(axis=1).sum()

    def __call__(self, X: Floats) -> sparse.csr_array:
        shape = len(X), self._entries
        nodes, shares = np.empty(shape, dtype=np.int32), np.empty(shape)
        _fill(readonly(X), self._knots, self._axes, self._parts, nodes, shares)
        return _matrix(nodes, shares, int(self.first_nodes[-1]))


def _matrix(nodes: Array, shares: Floats, width: int) -> sparse.csr_array:
    starts = np.arange(0, nodes.size + 1, nodes.shape[1], dtype=np.int32)
    return sparse.csr_array((shares.ravel(), nodes.ravel(), starts), shape=(len(nodes), width))


@kernel()
def _fill(X: Floats, knots: Floats, axes: Ints, parts: Ints, nodes: Array, shares: Floats) -> None:
    """Each of `axes` is a column, first knot, count and size; of `parts`, two axes and a node."""
    shape = len(axes), len(X)
    below, above, along = np.zeros(shape, np.uint32), np.zeros(shape, np.uint32), np.zeros(shape)
    for a in range(len(axes) - 1):
        x, own, count = X[:, axes[a, 0]].copy(), knots[axes[a, 1] :], axes[a, 2]
        low, high, left = below[a], above[a], count - 1
        while left > 1:  # binary searches in step, so that none waits for its own last answer
            half = np.uint32(left // 2)
            for i in range(len(x)):
                low[i] += half * np.uint32(own[low[i] + half] <= x[i])
            left -= left // 2
        for i in range(len(x)):
            if count == 0 or np.isnan(x[i]):
                low[i] = high[i] = count if count else int(x[i])
                continue
            high[i] = low[i] + 1
            along[a, i] = min(max((x[i] - own[low[i]]) / (own[high[i]] - own[low[i]]), 0.0), 1.0)
    for i in range(len(X)):
        at = 0
        for p in range(len(parts)):
            a, b = parts[p, 0], parts[p, 1]
            for j in range(2 if axes[a, 2] else 1):
                node = parts[p, 2] + (above[a, i] if j else below[a, i]) * axes[b, 3]
                share = along[a, i] if j else 1 - along[a, i]
                for k in range(2 if axes[b, 2] else 1):
                    nodes[i, at] = node + (above[b, i] if k else below[b, i])
                    shares[i, at] = share * (along[b, i] if k else 1 - along[b, i])
                    at += 1
