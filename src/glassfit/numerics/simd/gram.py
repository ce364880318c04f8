"""The Gram matrix of narrow rows, which BLAS spends much of its time copying.

A batch of rows is standardised and weighted into a buffer that stays in the first-level cache. The
lower triangle of its product is then summed 4 rows by 3 vectors at a time, while the next batch
arrives from memory.
"""

from typing import Any

import numpy as np

from glassfit.core.arrays import Array, Floats
from glassfit.numerics.jit import kernel, readonly
from glassfit.numerics.simd.arithmetic import multiply_add
from glassfit.numerics.simd.lowering import VECTOR_BYTES
from glassfit.numerics.simd.tiles import (
    DOUBLES,
    aligned,
    column,
    inlined,
    load,
    load_some,
    prefetch,
    store,
    zeros,
)

BATCH = 48
FOUR = (0, 1, 2, 3)


def gram(X: Floats, w: Floats, centre: Floats, scale: Floats, extra: Floats, dtype: Any) -> Floats:
    width, lanes = X.shape[1] + extra.shape[1], VECTOR_BYTES // np.dtype(dtype).itemsize
    padded = max(-(-width // lanes), 2) * lanes
    room = aligned((BATCH + padded, padded), dtype)
    Z, sums = room[:BATCH], room[BATCH:]
    _gram(
        readonly(X),
        np.sqrt(readonly(w)),
        readonly(centre),
        readonly(scale),
        readonly(extra),
        lanes,
        Z,
        sums,
    )
    lower = sums[:width, :width].astype(np.float64)
    return np.where(np.tri(width, dtype=bool), lower, lower.T)


@kernel()
def _gram(
    X: Floats,
    roots: Floats,
    centre: Floats,
    scale: Floats,
    extra: Floats,
    lanes: int,
    Z: Array,
    sums: Array,
) -> None:
    p, padded = X.shape[1], len(sums)
    stride = min(24 * lanes // padded + 1, 8)  # of the prefetches, to cover a batch in time
    rows = (0, padded, 2 * padded, 3 * padded)
    for first in range(0, len(X), BATCH):
        n = min(BATCH, len(X) - first)
        _pack(X, roots, centre, scale, extra, first, n, Z)
        ahead = (first + n) * p
        for i in range(0, p + extra.shape[1], 4):
            j = 0
            while j < i + 4:
                at, left = i * padded + j, i + 4 - j
                # A tile of one vector would wait on its own sums, so four are taken as two twos.
                if left > 4 * lanes or 2 * lanes < left <= 3 * lanes:
                    three = zeros(Z, 3, rows)
                    for k in range(0, n * padded, padded):
                        three = multiply_add(column(Z, k + i, FOUR), load(Z, k + j, 3), three)
                        prefetch(X, ahead)
                        ahead += stride
                    store(sums, at, load(sums, at, 3, rows) + three, rows)
                    j += 3 * lanes
                else:
                    two = zeros(Z, 2, rows)
                    for k in range(0, n * padded, padded):
                        two = multiply_add(column(Z, k + i, FOUR), load(Z, k + j, 2), two)
                        prefetch(X, ahead)
                        ahead += stride
                    store(sums, at, load(sums, at, 2, rows) + two, rows)
                    j += 2 * lanes


@inlined
def _pack(
    X: Floats,
    roots: Floats,
    centre: Floats,
    scale: Floats,
    extra: Floats,
    first: int,
    n: int,
    Z: Array,
) -> None:
    p, padded = X.shape[1], Z.shape[1]
    for j in range(0, p, DOUBLES):
        origin, factor = load_some(centre, j, p - j), load_some(scale, j, p - j)
        for i in range(n):
            x = load_some(X, (first + i) * p + j, p - j)
            store(Z, i * padded + j, (x - origin) * factor * roots[first + i])
    for j in range(extra.shape[1]):
        for i in range(n):
            Z[i, p + j] = extra[first + i, j] * roots[first + i]
