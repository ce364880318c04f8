"""Minimise a quadratic plus the penalty, over a few coefficients whose Hessian H is at hand.

Coordinate descent moves one coefficient at a time to its own optimum,

    βⱼ ← S(Hⱼⱼ·βⱼ + gⱼ, l1) / (Hⱼⱼ + l2),   where S(z, t) = sign(z)·(|z| − t)₊,

and keeps g, which is minus the gradient, current. That soon finds the signs, but among correlated
columns it closes in slowly. With the signs fixed the penalty is smooth, and Newton's step ends it.
"""

from inspect import unwrap

import numpy as np
from scipy.linalg.blas import dtrsv
from scipy.linalg.lapack import dpotrf

from glassfit.core.arrays import Floats, Mask
from glassfit.learners.linear.sparse.penalty import Penalty
from glassfit.numerics.jit import kernel
from glassfit.numerics.threads import check_interrupt

MOST_ATTEMPTS = 8
FINEST = 1e-6  # a `share` that asks for the exact minimum
MOST_CROSSINGS = 100
DAMPING = 1e-11  # of the diagonal, for more nonzero coefficients than the columns' rank


def minimise(
    H: Floats, compiled: bool, beta: Floats, descent: Floats, penalty: Penalty, share: float
) -> Floats:
    """Sweep until the largest move is `share` of the first's. H may have room to spare."""
    beta, descent = beta.copy(), descent.copy()
    arguments = H, beta, descent, penalty.l1, penalty.l2, penalty.positive, compiled
    run = _sweeps if compiled else unwrap(_sweeps)
    small = share * run(*arguments, 1, 0.0)
    for _ in range(MOST_ATTEMPTS):
        check_interrupt()
        # So many cost about as much as a Newton step.
        sweeps = 10 + np.count_nonzero(beta) // 16 if compiled else 1
        if run(*arguments, int(sweeps), small) <= small:
            break
        _newton_step(H, beta, descent, penalty)
    if share <= FINEST:
        _newton_step(H, beta, descent, penalty)
    return beta


@kernel(fastmath={"contract"})
def _sweeps(
    H: Floats,
    beta: Floats,
    descent: Floats,
    l1: Floats,
    l2: Floats,
    positive: bool,
    compiled: bool,
    most: int,
    small: float,
) -> float:
    """The largest move of the last sweep, as the change that it made in the fitted values."""
    largest = 0.0
    for _ in range(most):
        largest = 0.0
        for j in range(len(beta)):
            z, curvature = H[j, j] * beta[j] + descent[j], H[j, j] + l2[j]
            new = 0.0
            if curvature > 0 and z > l1[j]:
                new = (z - l1[j]) / curvature
            elif curvature > 0 and z < -l1[j] and not positive:
                new = (z + l1[j]) / curvature
            move, beta[j] = new - beta[j], new
            if move != 0:
                if compiled:  # where a loop spares the product an array of its own
                    for k in range(len(beta)):
                        descent[k] -= move * H[j, k]
                else:
                    descent -= move * H[j, : len(beta)]
                if move * move * curvature > largest:
                    largest = move * move * curvature
        if largest <= small * small:
            break
    return float(largest**0.5)


def _newton_step(H: Floats, beta: Floats, descent: Floats, penalty: Penalty) -> None:
    """On the nonzero coefficients, in place. It is left out if rounding would make it a rise."""
    support = np.flatnonzero(beta)
    own, start, rows = penalty.on(support), beta[support], H[support, : len(beta)]
    matrix = rows.take(support, axis=1)
    np.fill_diagonal(matrix, (matrix.diagonal() + own.l2) * (1 + DAMPING))
    factor, failed = dpotrf(matrix.T, lower=True, overwrite_a=True, clean=False)
    if failed or not len(support):
        return
    slope = descent[support] - own.l1 * np.sign(start) - own.l2 * start
    end = _keeping_signs(factor, start, slope, (own.l1 > 0) | own.positive)
    move = end - start
    change = np.dot(move, rows)
    if move @ (slope - (change[support] + own.l2 * move) / 2) > 0:
        beta[support] = end
        descent -= change


def _keeping_signs(factor: Floats, start: Floats, slope: Floats, signed: Mask) -> Floats:
    """Follow H⁻¹·slope. A coefficient that reaches 0 stays there, and the rest turn to suit."""

    def solve(v: Floats) -> Floats:
        return np.asarray(dtrsv(factor, dtrsv(factor, v, lower=True), lower=True, trans=True))

    beta, step = start.copy(), solve(slope)
    held = np.empty((MOST_CROSSINGS, len(beta)))  # the inverse for the rest is H⁻¹ − heldᵀ·held
    for count in range(MOST_CROSSINGS):
        crossing = np.flatnonzero(signed & (beta * (beta + step) < 0))
        if not len(crossing):
            return beta + step
        j = crossing[np.argmax(beta[crossing] / step[crossing])]
        share = -beta[j] / step[j]
        beta, step = beta + share * step, (1 - share) * step
        beta[j] = 0
        beta[signed & (beta * start < 0)] = 0
        column = solve(np.eye(1, len(beta), j)[0]) - held[:count, j] @ held[:count]
        if not column[j] > 0:
            break
        held[count] = column / np.sqrt(column[j])
        step -= column * (step[j] / column[j])
        step[signed & (beta == 0)] = 0
    return beta
