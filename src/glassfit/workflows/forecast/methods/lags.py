"""An autoregression, u(t) = Σ a(k)·u(t − k) + noise, on what a trend and seasons leave."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv

from glassfit.core.arrays import Floats, Ints
from glassfit.numerics.jit import kernel

PENALTY = 2.0  # in rows: a weight is shrunk as if so many more had shown no dependence
VALUES_PER_LAG = 16
UNIT_ROOT = 24  # a random walk's n·(1 − ρ) about a fitted line is mostly below this


class Recursion(NamedTuple):
    lags: Ints
    weights: Floats

    @classmethod
    def of(cls, u: Floats, periods: list[int]) -> "Recursion":
        """If `u` may be a random walk, its steps are modelled: it won't be drawn back to 0."""
        known = u[~np.isnan(u)]
        lags, steps = _lags(len(known), periods), np.diff(known)
        if len(known) * (steps @ steps) / 2 >= UNIT_ROOT * (known @ known):
            return cls(lags, _weights(u, lags))
        polynomial = np.zeros(lags[-1] + 1)
        polynomial[0], polynomial[lags] = 1, -_weights(np.diff(u, prepend=np.nan), lags)
        summed = np.convolve(polynomial, [1, -1])
        used = np.flatnonzero(summed)[1:]
        return cls(used, -summed[used].astype(np.float64))

    def fill(self, u: Floats) -> Floats:
        """Put its prediction in place of each NaN, and give each step's error."""
        return _fill(u, self.lags, self.weights)

    def echoes(self, steps: int) -> Floats:
        """What an error of 1 adds to its own step and to each later one."""
        echoes = np.full(steps, np.nan)
        echoes[0] = 1
        self.fill(echoes)
        return echoes


def ridge(gram: Floats, penalties: Floats | float) -> Floats:
    """The slopes, from the Gram matrix of the columns followed by the target."""
    system = gram[:-1, :-1].copy()
    system.flat[:: len(system) + 1] += penalties
    _, slopes, failed = dposv(system, gram[:-1, -1])
    return np.zeros(len(system)) if failed else np.asarray(slopes)


def _lags(count: int, periods: list[int]) -> Ints:
    """The last steps, and those about a cycle ago, through which a season can change."""
    lags = [1, 2, 3][: max(count // VALUES_PER_LAG, 1)]
    for period in periods:
        if count >= 4 * period:
            lags += [period, period + 1]
        if count >= 12 * period:
            lags += [2 * period, 2 * period + 1, 3 * period, 3 * period + 1]
    return np.array(sorted(set(lags)))


def _weights(u: Floats, lags: Ints) -> Floats:
    """Least squares, shrunk until the recursion dies away. A lag in a gap takes the last value."""
    known = ~np.isnan(u)
    latest = u[np.maximum.accumulate(np.where(known, np.arange(len(u)), 0))]
    padded = np.append(np.zeros(lags[-1]), np.where(np.isnan(latest), 0, latest))
    rows = padded[np.flatnonzero(known)[1:, None] + lags[-1] - np.append(lags, 0)]
    steps = np.diff(rows[:, -1])
    weights = ridge(rows.T @ rows, PENALTY * (steps @ steps) / 2 / max(len(steps), 1))
    while np.abs(weights).sum() >= 1 and not _is_stable(lags, weights):
        weights *= 0.99
    return weights


@kernel()
def _is_stable(lags: Ints, weights: Floats) -> bool:
    """Levinson's recursion backwards: every partial autocorrelation lies within ±1."""
    a = np.zeros(lags[-1] + 1)
    for k in range(len(lags)):
        a[lags[k]] = weights[k]
    for order in range(lags[-1], 0, -1):
        last = a[order]
        if abs(last) >= 1:
            return False
        for k in range(1, order // 2 + 1):
            low, high = a[k], a[order - k]
            a[k] = (low + last * high) / (1 - last * last)
            a[order - k] = (high + last * low) / (1 - last * last)
    return True


@kernel()
def _fill(u: Floats, lags: Ints, weights: Floats) -> Floats:
    errors = np.zeros(len(u))
    for t in range(len(u)):
        predicted = 0.0
        for k in range(len(lags)):
            if lags[k] <= t:
                predicted += weights[k] * u[t - lags[k]]
        if np.isnan(u[t]):
            u[t] = predicted
        errors[t] = u[t] - predicted
    return errors
