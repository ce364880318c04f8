"""Made-up tables whose true effects are known.

Each has three numbers and a segment that matter, and columns that don't. Its seed sets the
distribution, one difficulty, the number of rows, and each effect's shape and strength.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import expit, ndtri

DISTRIBUTIONS = ("gaussian", "poisson", "gamma", "tweedie", "binomial")
DIFFICULTIES = ("plain", "rare", "heavy", "weights", "twins", "idle", "blanks", "few values")
# From a row's rank in its column, between 0 and 1, to the column's value.
SPREADS = {
    "even": lambda rank: 10 * rank,
    "bell": lambda rank: 50 + 10 * ndtri(rank),
    "long tail": lambda rank: 100 * np.exp(0.7 * ndtri(rank)),
}
# Of the column's value, scaled so that the middle 96% of it runs from 0 to 1.
SHAPES = {
    "line": lambda x: x,
    "diminishing": lambda x: np.log(x.clip(-0.15) + 0.25),
    "valley": lambda x: np.sqrt(0.1 + (x - 0.45) ** 2),
    "wave": lambda x: np.sin(2 * np.pi * x.clip(-0.25, 1.25)),
    "ramp": lambda x: expit(12 * (x - 0.4)),
    "step": lambda x: 1.0 * (x > 0.6),
}
TWEEDIE_POWERS = 1.25, 1.75


@dataclass(frozen=True)
class Table:
    seed: int
    distribution: str
    difficulty: str
    X: pl.DataFrame
    y: np.ndarray
    weights: np.ndarray
    exposure: str | None
    effects: dict[str, np.ndarray]  # of each column that matters, by row, on the link's scale
    shapes: dict[str, str]
    twins: dict[str, str]  # each copy, and the column that it copies
    mean: np.ndarray
    variance: np.ndarray


def made_up(seed: int, fewest: int = 100, most: int = 50_000) -> Table:
    rng = np.random.default_rng(seed)
    distribution = DISTRIBUTIONS[seed % len(DISTRIBUTIONS)]
    difficulty = DIFFICULTIES[seed % len(DIFFICULTIES)]
    fewest = max(fewest, 600) if difficulty == "rare" else fewest  # or there may be no event
    rows = round(np.exp(rng.uniform(np.log(fewest), np.log(most))))
    columns, effects, shapes = {}, {}, {}
    for name in "abc":
        shapes[name] = str(rng.choice(list(SHAPES)))
        columns[name], effects[name] = _real_number(rng, rows, shapes[name], difficulty)
    segment = rng.choice(4, rows, p=[0.4, 0.3, 0.2, 0.1])
    columns["segment"], shapes["segment"] = np.array(list("NESW"))[segment], "levels"
    effects["segment"] = _scaled(rng, rng.normal(size=4)[segment])
    for j in range(3 + (min(27, rows // 40) if difficulty == "idle" else 0)):
        columns[f"idle{j}"] = _number(rng, rows, difficulty)
    columns["idle_kind"] = rng.choice(list("pqrstu"), rows)
    twins = {"a_converted": "a", "b_again": "b"} if difficulty == "twins" else {}
    if twins:
        columns["a_converted"] = 1.8 * columns["a"] + 32
        columns["b_again"] = columns["b"] + rng.normal(0, 0.02 * columns["b"].std(), rows)
    exposure = "years" if distribution == "poisson" else None
    if exposure:
        columns[exposure] = rng.uniform(0.05, 1, rows)
    weights = np.where(rng.random(rows) < (0.1 if difficulty == "weights" else 0), 10.0, 1.0)
    score = sum(effects.values()) + (np.log(columns[exposure]) if exposure else 0)
    y, mean, variance = _target(rng, distribution, difficulty, score, segment)
    X = pl.DataFrame(columns, nan_to_null=True)
    about = exposure, effects, shapes, twins, mean, variance
    return Table(seed, distribution, difficulty, X, y, weights, *about)


def _number(rng: np.random.Generator, rows: int, difficulty: str) -> np.ndarray:
    rank = rng.uniform(1e-6, 1 - 1e-6, rows)
    if difficulty == "few values":
        count = rng.integers(3, 13)
        return np.floor(count * rank ** rng.uniform(1, 2))
    x = SPREADS[str(rng.choice(list(SPREADS)))](rank).round(2)
    return np.where(rng.random(rows) < (0.15 if difficulty == "blanks" else 0), np.nan, x)


def _real_number(
    rng: np.random.Generator, rows: int, shape: str, difficulty: str
) -> tuple[np.ndarray, np.ndarray]:
    x = _number(rng, rows, difficulty)
    low, high = np.nanquantile(x, [0.02, 0.98])
    effect = SHAPES[shape]((x - low) / (high - low))
    blank = np.nanmean(effect) + rng.normal() * np.nanstd(effect)
    return x, _scaled(rng, np.where(np.isnan(x), blank, effect))


def _scaled(rng: np.random.Generator, effect: np.ndarray) -> np.ndarray:
    return rng.choice([-1, 1]) * rng.uniform(0.15, 0.5) * (effect - effect.mean()) / effect.std()


def _target(
    rng: np.random.Generator,
    distribution: str,
    difficulty: str,
    score: np.ndarray,
    segment: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the targets, and each one's true mean and variance."""
    rare, heavy, rows = difficulty == "rare", difficulty == "heavy", len(score)
    if distribution == "binomial":
        mean = expit(score - (3.5 if rare else 0.5))
        return 1.0 * (rng.random(rows) < mean), mean, mean * (1 - mean)
    # Heavy tails are heavier in some segments, which must not move those segments' means.
    sigma = np.array([0.6, 1.0, 1.4, 0.8])[segment] if heavy else np.zeros(rows)
    factor, factor_variance = rng.lognormal(-(sigma**2) / 2, sigma), np.expm1(sigma**2)
    if distribution == "gaussian":
        chance = np.array([0.0, 0.01, 0.03, 0.02])[segment] if rare else np.zeros(rows)
        losses = 10 * ((rng.random(rows) < chance) - chance)
        y = rng.normal(score, 0.7) + factor - 1 + losses
        return y, score, 0.49 + factor_variance + 100 * chance * (1 - chance)
    if distribution == "poisson":
        mean = np.exp(score) * (0.08 if rare else 2)
        return 1.0 * rng.poisson(mean * factor), mean, mean + mean**2 * factor_variance
    mean = np.exp(score)
    if distribution == "gamma":
        shape = 0.3 if rare else 2
        y, variance = rng.gamma(shape, mean / shape), mean**2 / shape
    else:
        p, dispersion = rng.uniform(*TWEEDIE_POWERS), 30 if rare else 2
        claims = rng.poisson(mean ** (2 - p) / (dispersion * (2 - p)))
        y = rng.gamma(claims * (2 - p) / (p - 1), dispersion * (p - 1) * mean ** (p - 1))
        variance = dispersion * mean**p
    variance += (variance + mean**2) * factor_variance
    return 1000 * y * factor, 1000 * mean, 1e6 * variance
