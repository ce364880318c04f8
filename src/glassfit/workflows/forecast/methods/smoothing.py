"""Exponential smoothing with a damped trend and either kind of season, and the Theta method.

With level l, slope b and the index s of the step's phase, one step is

    additive         e = y − (l + φb + s)      l ← l + φb + αe      b ← φb + βe      s ← s + γe
    multiplicative   e = y − (l + φb)·s        the same, with e/s for l and b, and e/(l + φb) for s

and in a gap e = 0. The likelihood is flat in α, β, γ and φ, so a grid finds as good a fit as a
search does, and all of a grid runs through the series in one vectorised pass. AICc picks from it.
"""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.numerics.jit import kernel
from glassfit.workflows.forecast.methods.history import History, MethodForecast
from glassfit.workflows.forecast.methods.seasons import (
    SeasonalDecomposition,
    decomposed,
    moving_average,
)

ALPHAS = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 0.9, 1.0)
TRENDS = tuple(product((0.0, 0.03, 0.1, 0.3), (0.85, 0.93, 0.98)))  # β/α and φ
GAMMAS, YEARLY_GAMMAS = (0.0, 0.1, 0.25, 0.5), (0.15, 0.3, 0.5, 0.7)  # as shares of 1 − α
DRIFTS = (0.5, 0.75, 1.0)  # 1 − 1/θ
SLOW_ALPHAS = (0.005, 0.02, 0.05, 0.1)  # for a series that is mostly 0, where one sale says little
OPENING = 7  # values, which give the first level and slope


class SeasonalSeries(NamedTuple):
    """A series with its seasons, as amounts to add or as factors."""

    y: Floats
    seasons: SeasonalDecomposition
    multiplicative: bool

    @classmethod
    def of(cls, y: Floats, history: History, multiplicative: bool) -> "SeasonalSeries":
        return cls(y, decomposed(np.log(y) if multiplicative else y, history), multiplicative)

    @property
    def indices(self) -> Floats:
        return np.exp(self.seasons.total) if self.multiplicative else self.seasons.total

    @property
    def adjusted(self) -> Floats:
        past = self.indices[: len(self.y)]
        return self.y / past if self.multiplicative else self.y - past

    @property
    def words(self) -> str:
        how = "multiplicative" if self.multiplicative else "additive"
        return f", {how} season" if self.seasons.found else ""


class _Fit(NamedTuple):
    aicc: float
    best: int
    path: MethodForecast


def noise_sizes(kind: SeasonalSeries) -> Floats:
    """What errors are proportional to: the level and its season, if swings grow with them."""
    if not kind.multiplicative:
        return np.ones(len(kind.y))
    return moving_average(kind.adjusted, 7) * kind.indices[: len(kind.y)]


def smoothing(
    history: History, kinds: list[SeasonalSeries], sizes: Floats, relative: bool
) -> MethodForecast:
    fits = []
    for kind in kinds:
        grid = _grid(_gammas(history, kind), history.is_intermittent)
        opening = history.seen[:OPENING]
        slopes = np.where(grid[3] > 0, _slope(opening, kind.adjusted[opening]), 0.0)
        fits.append((_fit(history, kind, grid, slopes, sizes, relative), kind))
    (_, best, path), kind = min(fits, key=lambda pair: pair[0].aicc)
    alpha, beta, gamma, phi, _ = _grid(_gammas(history, kind), history.is_intermittent)[:, best]
    trend = f", damped trend (β = {beta:.2g}, φ = {phi:g})" if phi else ""
    changing = f" (γ = {gamma:.2g})" if gamma else ""
    return path._replace(settings=f"α = {alpha:g}{trend}{kind.words}{changing}")


def theta(history: History, kind: SeasonalSeries, sizes: Floats, relative: bool) -> MethodForecast:
    """Simple smoothing that drifts by 1 − 1/θ of the long-run slope, after Hyndman and Billah."""
    grid, shares = _theta_grid(_gammas(history, kind))
    slopes = shares * _slope(history.seen, kind.adjusted[history.seen])
    _, best, path = _fit(history, kind, grid, slopes, sizes, relative)
    drift = f"{shares[best]:.0%} of the long-run slope"
    return path._replace(settings=f"α = {grid[0, best]:g}, {drift}{kind.words}")


def _gammas(history: History, kind: SeasonalSeries) -> tuple[float, ...]:
    """An index for a month or a quarter always moves, as years apart are seldom quite alike."""
    if not (season := kind.seasons.longest):
        return (0.0,)
    by_months = season.name == "year" and history.years is None
    return YEARLY_GAMMAS if by_months and not history.is_intermittent else GAMMAS


@cache
def _grid(gammas: tuple[float, ...], intermittent: bool) -> Floats:
    """The rows α, β, γ and φ, and how many numbers each setting estimates. φ = 0 is no trend."""
    alphas, trends = (SLOW_ALPHAS, ()) if intermittent else (ALPHAS, TRENDS)
    settings = {
        (alpha, share * alpha, gamma * (1 - alpha), phi, 3.0 + 3 * (phi > 0))
        for alpha, (share, phi), gamma in product(alphas, ((0.0, 0.0), *trends), gammas)
    }
    return np.array(sorted(settings)).T.copy()


@cache
def _theta_grid(gammas: tuple[float, ...]) -> tuple[Floats, Floats]:
    settings = [(a, 0, g * (1 - a), 1, 3, share) for share, a, g in product(DRIFTS, ALPHAS, gammas)]
    rows = np.array(settings).T.copy()
    return rows[:-1], rows[-1]


def _slope(t: Ints, values: Floats) -> float:
    centred = t - t.sum() / len(t)
    return float(centred @ values / (centred @ centred))


def _fit(
    history: History,
    kind: SeasonalSeries,
    grid: Floats,
    slopes: Floats,
    sizes: Floats,
    relative: bool,
) -> _Fit:
    n, count, season = len(kind.y), len(history.seen), kind.seasons.longest
    phase = season.phase if season else np.zeros(n + history.horizon, np.int64)
    first = np.full(season.period if season else 1, float(kind.multiplicative))
    first[phase] = kind.indices
    opening = history.seen[: None if history.is_intermittent else OPENING]
    values = kind.adjusted[opening]
    # The first level is the opening run backwards: a mean for a small α, and its start for α = 1.
    weights = (1 - grid[0][:, None]) ** np.arange(len(opening))
    levels = (weights @ values - slopes * (weights @ (opening + 1))) / weights.sum(axis=1)
    indices = np.repeat(first[:, None], grid.shape[1], axis=1)
    squares = _filter(kind.y, sizes, phase, grid, kind.multiplicative, levels, slopes, indices)
    free = np.maximum(count - grid[4] - 1, 1e-9)
    aicc = count * np.log(squares + 1e-300) + 2 * grid[4] * count / free
    best = int(np.where(aicc < np.inf, aicc, np.inf).argmin())
    alpha, beta, gamma, phi, estimated = grid[:, best].tolist()

    ahead = np.arange(1, history.horizon + 1)
    damped, later = np.cumsum(phi**ahead), indices[phase[n:], best]
    trend = levels[best] + damped * slopes[best]
    mean = trend * later if kind.multiplicative else trend + later
    echoes = alpha + beta * damped + gamma * (ahead % len(first) == 0)
    variance = squares[best] / max(count - estimated - len(first) + 2, count / 2)
    sd = np.sqrt(variance * (1 + np.cumsum(echoes**2) - echoes**2))
    if relative:
        now = levels[best] * later if kind.multiplicative else levels[best] + later
        sd *= np.maximum(np.abs(mean), np.abs(now))
    return _Fit(aicc[best], best, MethodForecast(mean, sd))


@kernel()
def _filter(
    y: Floats,
    sizes: Floats,
    phase: Ints,
    grid: Floats,
    multiplicative: bool,
    levels: Floats,
    slopes: Floats,
    indices: Floats,
) -> Floats:
    """Take each setting's states to the end of the series, and give its sum of (e/size)²."""
    alpha, beta, gamma, phi = grid[0], grid[1], grid[2], grid[3]
    squares = np.zeros(len(alpha))
    for t in range(len(y)):
        value, weight, index = y[t], 1 / sizes[t] ** 2, indices[phase[t]]
        for g in range(len(alpha)):
            slopes[g] *= phi[g]
            levels[g] += slopes[g]
        if np.isnan(value):
            continue
        for g in range(len(alpha)):
            level, s = levels[g], index[g]
            error = value - (level * s if multiplicative else level + s)
            adjusted = error / s if multiplicative else error
            squares[g] += weight * error * error
            levels[g] += alpha[g] * adjusted
            slopes[g] += beta[g] * adjusted
            index[g] += gamma[g] * (error / level if multiplicative else error)
    return squares
