"""A, the rows' values of every basis function, kept as its two sparse factors: A = Z·B.

Z has each row's share of each node, and B each node's value of each basis function.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import compress

import numpy as np
from scipy import sparse

from glassfit.core.arrays import Array, Floats, Mask, Singles
from glassfit.learners.additive.parts import Part
from glassfit.numerics.threads import parallel_map

GRAM_ROWS = 8192


class PartsDesign:
    def __init__(self, parts: Sequence[Part], X: Floats) -> None:
        self.parts, self.rows = parts, [part.rows(X) for part in parts]
        self.starts = np.cumsum([0, *(len(part.group) for part in parts)])
        self.basis = _block_diagonal(parts)
        self.exact = Factors(sparse.hstack(self.rows, format="csr"), self.basis)

    @cached_property
    def rough(self) -> "Factors":
        """In float32: enough to find a step, whose worth is then judged exactly."""
        return Factors(_singles(self.exact.Z), _singles(self.basis))

    def gram(self, weights: Floats, among: Mask, known: Floats) -> Floats:
        """AᵀWA among some of the parts, summed in float32. Its first corner is `known`."""
        if (old := len(known)) == np.diff(self.starts) @ among:
            return known
        root = np.sqrt(weights).astype(np.float32)
        rows = list(map(_singles, compress(self.rows, among)))
        tables = list(map(_dense_basis, compress(self.parts, among)))
        ends = np.cumsum([table.shape[1] for table in tables])

        def of_block(first: int) -> Floats:
            some = slice(first, first + GRAM_ROWS)
            A = np.empty((len(root[some]), ends[-1]), np.float32)
            for Z, table, end in zip(rows, tables, ends, strict=True):
                values = (Z if len(root) <= GRAM_ROWS else Z[some]) @ table
                np.multiply(values, root[some, None], out=A[:, end - table.shape[1] : end])
            new = A[:, old:]
            return np.vstack([A[:, :old].T @ new, new.T @ new])

        side = np.sum(parallel_map(of_block, range(0, len(root), GRAM_ROWS)), 0, float)
        return np.block([[known, side[:old]], [side.T]])

    def diagonal(self, curvature: Floats, j: int) -> Floats:
        """Return the diagonal of AᵀWA, within one part."""
        Z, B = self.rows[j], self.parts[j].basis
        if B is None:
            return np.asarray(_like(Z, Z.data**2).T @ curvature)[self.parts[j].cells]
        return np.asarray(((Z @ B) ** 2).T @ curvature)


class Factors:
    def __init__(self, Z: sparse.csr_array, B: sparse.csr_array) -> None:
        self.Z, self._B, self._Zt, self._Bt = Z, B, Z.T, B.T

    def times(self, v: Array) -> Array:
        return np.asarray(self.Z @ (self._B @ v.astype(self.Z.dtype, copy=False)))

    def transposed(self, r: Array) -> Array:
        return np.asarray(self._Bt @ (self._Zt @ r))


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
    return sparse.csr_array((values, Z.indices, Z.indptr), shape=Z.shape)


def _singles(Z: sparse.csr_array) -> sparse.csr_array:
    return _like(Z, Z.data.astype(np.float32))


def _dense_basis(part: Part) -> Singles:
    basis = part.at_nodes(np.eye(len(part.cells))) if part.basis is None else part.basis
    return basis.astype(np.float32)
