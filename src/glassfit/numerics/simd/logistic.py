"""The log loss of two classes and its gradient, from one reading of the rows."""

import math
from typing import Any

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.numerics.jit import kernel, readonly
from glassfit.numerics.simd.arithmetic import if_negative, multiply_add, two_to_the
from glassfit.numerics.simd.tiles import (
    DOUBLES,
    aligned,
    column,
    inlined,
    load,
    load_some,
    prefetch,
    store,
    store_sums,
    zeros,
)

BATCH = 32  # rows that stay in the cache between their two uses
TILE = 4 * DOUBLES
FOUR = (0, 1, 2, 3)
ROUNDER = 1.5 * 2**52  # a sum with it has no fraction
LN2_HIGH, LN2_LOW = 0.693145751953125, 1.4286068203094173e-06  # the first has only 15 bits
EXP_SERIES = tuple(1 / math.factorial(k) for k in range(13, -1, -1))
ATANH_SERIES = tuple(2 / k for k in range(33, 0, -2))


def logistic_sums(
    X: Floats, y: Floats, w: Floats, centre: Floats, slopes: Floats, level: float, least: float
) -> tuple[float, Floats, Floats]:
    """For the scores level + (x − centre)·slopes, and odds no lower than exp(`least`): the loss,
    its gradient by the slopes and then the level, and its second derivative by each row's score.
    """
    n, p = X.shape
    room, curvatures = aligned((6, -(-p // DOUBLES) * DOUBLES)), np.empty(n + BATCH)
    room[0, :p], room[1, :p], by_row = centre, slopes, aligned((6, BATCH))
    given = readonly(X), readonly(y), readonly(w), room[0], room[1], float(level), least
    _sums(*given, by_row, room[2:], curvatures)
    loss, by_level = by_row[4:].sum(axis=1)
    return loss, np.append(room[2:, :p].sum(axis=0), by_level), curvatures[:n]


@inlined
def _exp(x: Any) -> Any:
    """For −700 < x ≤ 0, as 2ᵏ·eʳ to the last digit or so."""
    k = (x * (1 / math.log(2)) + ROUNDER) - ROUNDER
    r, series = x - k * LN2_HIGH - k * LN2_LOW, x * 0.0
    for coefficient in EXP_SERIES:
        series = multiply_add(series, r, coefficient)
    return series * two_to_the(k)


@inlined
def _log1p(x: Any) -> Any:
    """For 0 ≤ x ≤ 1, as 2·atanh(x / (2 + x))."""
    s, series = x / (2.0 + x), x * 0.0
    for coefficient in ATANH_SERIES:
        series = multiply_add(series, s * s, coefficient)
    return s * series


@inlined
def _four_rows(p: int, left: int) -> tuple[int, ...]:
    """Past the last row the first stands in, with no weight."""
    return 0, p * (left > 1), 2 * p * (left > 2), 3 * p * (left > 3)


@kernel()
def _sums(
    X: Floats,
    y: Floats,
    w: Floats,
    centre: Floats,
    slopes: Floats,
    level: float,
    least: float,
    by_row: Floats,
    gradient: Floats,
    curvatures: Floats,
) -> None:
    """`by_row` has a batch's scores, labels, weights and residuals, then sums of the losses and the
    residuals. `gradient` has a sum for each of four rows.
    """
    p, padded = X.shape[1], len(centre)
    sums = (0, padded, 2 * padded, 3 * padded)
    for first in range(0, len(X), BATCH):
        n, ahead = min(BATCH, len(X) - first), (first + BATCH) * p
        for i in range(0, n, 4):
            rows, score = _four_rows(p, n - i), zeros(X, 1, FOUR)
            for j in range(0, p, DOUBLES):
                z = load_some(X, (first + i) * p + j, p - j, rows) - load(centre, j, 1)
                score = multiply_add(z, load(slopes, j, 1), score)
                prefetch(X, ahead)
                ahead += 2 * DOUBLES
            store_sums(by_row, i, score)
        for i in range(0, BATCH, DOUBLES):
            store(by_row, BATCH + i, load_some(y, first + i, n - i))
            store(by_row, 2 * BATCH + i, load_some(w, first + i, n - i))

        for i in range(0, n, TILE):
            sign, weight = 1.0 - 2.0 * load(by_row, BATCH + i, 4), load(by_row, 2 * BATCH + i, 4)
            lag = sign * (load(by_row, i, 4) + level)  # of the row's own class behind the other
            log_odds = if_negative(lag, lag, 0.0 - lag)  # of the less likely class
            odds = _exp(if_negative(log_odds - least, least, log_odds))
            likelier = 1.0 / (1.0 + odds)
            loss = weight * (_log1p(odds) + if_negative(lag, 0.0, lag))
            residual = sign * weight * likelier * if_negative(lag, odds, 1.0)
            store(curvatures, first + i, weight * odds * likelier * likelier)
            store(by_row, 3 * BATCH + i, residual)
            store(by_row, 4 * BATCH, load(by_row, 4 * BATCH, 4) + loss)
            store(by_row, 5 * BATCH, load(by_row, 5 * BATCH, 4) + residual)

        for j in range(0, p, DOUBLES):
            part, origin = zeros(X, 1, FOUR), load(centre, j, 1)
            for i in range(0, n, 4):
                z = load_some(X, (first + i) * p + j, p - j, _four_rows(p, n - i)) - origin
                part = multiply_add(z, column(by_row, 3 * BATCH + i, FOUR), part)
                prefetch(X, ahead)
                ahead += 2 * DOUBLES
            store(gradient, j, load(gradient, j, 1, sums) + part, sums)
