"""A, the rows' values of every basis function, kept as its two sparse factors: A = Z·B.

Z has each row's share of each node, and B each node's value of each basis function.
"""

from collections.abc import Sequence
from copy import copy
from itertools import compress

import numpy as np
from scipy import sparse

from glassfit.core.arrays import Array, Floats, Mask, Singles
from glassfit.core.caching import unlocked_property
from glassfit.learners.additive.parts import Part
from glassfit.numerics.threads import parallel_map

GRAM_ROWS = 16384
FEW_NEW = 6  # coefficients, for which the others' values in each row are not worth working out


class PartsDesign:
    def __init__(self, parts: Sequence[Part], X: Floats) -> None:
        self.parts, self.rows = parts, [part.rows(X) for part in parts]
        self.starts = np.cumsum([0, *(len(part.group) for part in parts)])
        self.basis = _block_diagonal(parts)
        Z = sparse.hstack([part.rows_by_node(X) for part in parts], format="csc")
        self.exact = Factors(Z, self.basis)

    @unlocked_property
    def rough(self) -> "Factors":
        """In float32: enough to find a step, whose worth is then judged exactly."""
        return Factors(_singles(self.exact.Z), _singles(self.basis))

    def gram(self, weights: Floats, among: Mask, known: Floats) -> Floats:
        """AᵀWA among some of the parts, summed in float32. Its first corner is `known`."""
        if (old := len(known)) == np.diff(self.starts) @ among:
            return known
        if np.diff(self.starts) @ among - old <= FEW_NEW < old:
            return _bordered(known, self._against(weights, among, old))
        root = np.sqrt(weights).astype(np.float32)
        rows = [_weighted(Z, root) for Z in compress(self.rows, among)]
        tables = list(map(_dense_basis, compress(self.parts, among)))
        ends, blocks = (
            np.cumsum([table.shape[1] for table in tables]),
            range(0, len(root), GRAM_ROWS),
        )

        def of_block(first: int) -> Floats:
            some = slice(first, first + GRAM_ROWS)
            A = np.empty((len(root[some]), ends[-1]), np.float32)
            for Z, table, end in zip(rows, tables, ends, strict=True):
                A[:, end - table.shape[1] : end] = (Z if len(blocks) == 1 else Z[some]) @ table
            new = A[:, old:]
            return np.vstack([A[:, :old].T @ new, new.T @ new])

        return _bordered(known, np.sum(parallel_map(of_block, blocks), 0, float))

    def _against(self, weights: Floats, among: Mask, first: int) -> Floats:
        """Return the Gram matrix's columns from the `first` on, by the sparse factors alone."""
        places = np.flatnonzero(np.repeat(among, np.diff(self.starts)))
        units = np.zeros((self.starts[-1], len(places) - first))
        units[places[first:], range(units.shape[1])] = 1
        new = self.exact.times(units) * weights[:, None]
        return np.asarray(self.exact.transposed(new)[places])

    def diagonal(self, curvature: Floats, j: int) -> Floats:
        """Return the diagonal of AᵀWA, within one part."""
        Z, B = self.rows[j], self.parts[j].basis
        if B is None:
            return np.asarray(_like(Z, Z.data**2).T @ curvature)[self.parts[j].cells]
        return np.asarray(((Z @ B) ** 2).T @ curvature)


class Factors:
    def __init__(self, Z: sparse.csc_array, B: sparse.csr_array) -> None:
        self.Z, self._B, self._Zt, self._Bt = Z, B, Z.T, B.T

    def times(self, v: Array) -> Array:
        return np.asarray(self.Z @ (self._B @ v.astype(self.Z.dtype, copy=False)))

    def transposed(self, r: Array) -> Array:
        return np.asarray(self._Bt @ (self._Zt @ r))


def _bordered(corner: Floats, side: Floats) -> Floats:
    """Return the symmetric matrix that begins with this corner and ends with these columns."""
    old, whole = len(corner), np.empty((len(side), len(side)))
    whole[:old, :old], whole[:, old:], whole[old:, :old] = corner, side, side[:old].T
    return whole


def _block_diagonal(parts: Sequence[Part]) -> sparse.csr_array:
    """From all the coefficients to all the nodes' values."""
    values, places, lengths, start = [], [], [np.zeros(1, np.int64)], 0
    for part in parts:
        if part.basis is None:
            nodes, own = part.cells, np.arange(len(part.cells))
        else:
            nodes, own = np.nonzero(part.basis)
        values.append(np.ones(len(own)) if part.basis is None else part.basis[nodes, own])
        places.append(start + own)
        lengths.append(np.bincount(nodes, minlength=part.nodes))
        start += len(part.group)
    ends = np.concatenate(lengths).cumsum(dtype=np.int32)
    entries = np.concatenate(values), np.concatenate(places, dtype=np.int32), ends
    return sparse.csr_array(entries, shape=(len(ends) - 1, start))


def _like(Z: sparse.csr_array, values: Array) -> sparse.csr_array:
    other = copy(Z)  # which is far quicker than a new one, whose places would be checked
    other.data = values
    return other


def _singles(Z: sparse.csr_array) -> sparse.csr_array:
    return _like(Z, Z.data.astype(np.float32))


def _weighted(Z: sparse.csr_array, weights: Singles) -> sparse.csr_array:
    each = np.repeat(weights, np.diff(Z.indptr))
    return _like(Z, np.multiply(Z.data, each, out=each, casting="same_kind"))


def _dense_basis(part: Part) -> Singles:
    basis = part.at_nodes(np.eye(len(part.cells))) if part.basis is None else part.basis
    return basis.astype(np.float32)
