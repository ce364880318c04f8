"""The Gram matrix of narrow rows, which BLAS spends much of its time copying.

A batch of rows is standardised and weighted into a buffer that stays in the first-level cache. The
lower triangle of its product is then summed 4 rows by 3 vectors at a time, while the next batch
arrives from memory.
"""

import numpy as np

from glassfit.numerics.arrays import Floats
from glassfit.numerics.jit import kernel, readonly
from glassfit.numerics.simd.tiles import (
    DOUBLES,
    aligned,
    column,
    load,
    load_some,
    multiply_add,
    prefetch,
    store,
    zeros,
)

BATCH = 48
FOUR = (0, 1, 2, 3)


def gram(X: Floats, w: Floats, centre: Floats, scale: Floats, extra: Floats) -> Floats:
    width = X.shape[1] + extra.shape[1]
    padded = max(-(-width // DOUBLES), 2) * DOUBLES
    room = aligned((BATCH + padded, padded))
    sums = room[BATCH:]
    _gram(*map(readonly, (X, np.sqrt(w), centre, scale, extra)), room[:BATCH], sums)
    return sums[:width, :width]


@kernel()
def _gram(
    X: Floats, roots: Floats, centre: Floats, scale: Floats, extra: Floats, Z: Floats, sums: Floats
) -> None:
    p, padded = X.shape[1], len(sums)
    rows = (0, padded, 2 * padded, 3 * padded)
    for first in range(0, len(X), BATCH):
        n = min(BATCH, len(X) - first)
        for j in range(0, p, DOUBLES):
            origin, factor = load_some(centre, j, p - j), load_some(scale, j, p - j)
            for i in range(n):
                x = load_some(X, (first + i) * p + j, p - j)
                store(Z, i * padded + j, (x - origin) * factor * roots[first + i])
        for j in range(extra.shape[1]):
            for i in range(n):
                Z[i, p + j] = extra[first + i, j] * roots[first + i]
        ahead = (first + n) * p
        for i in range(0, p + extra.shape[1], 4):
            j = 0
            while j < i + 4:
                at, left = i * padded + j, i + 4 - j
                # A tile of one vector would wait on its own sums, so four are taken as two twos.
                if left > 4 * DOUBLES or 2 * DOUBLES < left <= 3 * DOUBLES:
                    three = zeros(Z, 3, rows)
                    for k in range(0, n * padded, padded):
                        three = multiply_add(column(Z, k + i, FOUR), load(Z, k + j, 3), three)
                        prefetch(X, ahead)
                        ahead += 2
                    store(sums, at, load(sums, at, 3, rows) + three, rows)
                    j += 3 * DOUBLES
                else:
                    two = zeros(Z, 2, rows)
                    for k in range(0, n * padded, padded):
                        two = multiply_add(column(Z, k + i, FOUR), load(Z, k + j, 2), two)
                        prefetch(X, ahead)
                        ahead += 2
                    store(sums, at, load(sums, at, 2, rows) + two, rows)
                    j += 2 * DOUBLES
    for i in range(padded):
        for j in range(i):
            sums[j, i] = sums[i, j]
