"""Starting centres for k-means, in one pass over the rows for each centre.

k-means++ draws the next centre with probability ∝ w·D², where D is a row's distance to the nearest
centre so far. Its greedy form draws a few candidates and keeps the one with the least Σ w·D².

A draw is a race: row i finishes at time Eᵢ / (w·D²), with Eᵢ exponential, and the first one wins.
Eᵢ is a hash of the row's position, so the winner is the same however the rows are partitioned. The
pass that weighs the candidates also runs, for each of them, the races that would follow it.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.numerics.blocks import Block, Rows
from glassfit.numerics.distances import DistanceScreen, squared_distances
from glassfit.numerics.jit import kernel


class Races(NamedTuple):
    """For each candidate: the Σ w·D² that it leaves, and the winning times and rows after it."""

    potentials: Floats
    times: Floats
    winners: Floats


def seed_centers(rows: Rows, k: int, seed: int, *, plus_plus: bool, in_memory: bool) -> Floats:
    """k distinct rows, as far as there are any: by k-means++, or else with probability ∝ w."""
    draws = 2 + int(np.log(k)) if plus_plus else 1
    squares = np.full(rows.n_rows, np.inf) if in_memory else None
    centers = np.empty((0, rows.n_features))
    candidates = rows.reduce(partial(_first_race, seed), _merge).winners[0]
    for step in range(1, k + 1):
        race = partial(_next_races, centers, candidates, squares, plus_plus, seed + step, draws)
        potentials, times, winners = rows.reduce(race, _merge)
        best = first_lowest(potentials)
        centers = np.vstack([centers, candidates[best]])
        candidates = winners[best] if np.isfinite(times[best]).all() else centers[-1:]
    return centers


def first_lowest(sums: Floats) -> int:
    """An argmin that is not swayed by rounding, which varies with the partitioning."""
    return int(np.argmax(sums <= sums.min() * (1 + 1e-11)))


def _first_race(seed: int, block: Block) -> Races:
    return _races(block, np.ones((len(block.X), 1)), seed, 1)


def _next_races(
    centers: Floats,
    candidates: Floats,
    squares: Floats | None,
    plus_plus: bool,
    seed: int,
    draws: int,
    block: Block,
) -> Races:
    after = squared_distances(block.X, candidates)
    if len(centers):
        np.minimum(after, _squares_to_nearest(block, centers, squares)[:, None], out=after)
    return _races(block, after if plus_plus else np.sign(after), seed, draws)


def _squares_to_nearest(block: Block, centers: Floats, squares: Floats | None) -> Floats:
    """D², from what `squares` remembers of all centres but the last, if there is such a memory."""
    if squares is None:
        labels = DistanceScreen(centers).labels(block.X)
        fresh: Floats = np.square(block.X - centers[labels]).sum(axis=1)
        return fresh
    known = squares[block.start : block.start + len(block.X)]
    np.minimum(known, squared_distances(block.X, centers[-1:])[:, 0], out=known)
    return known


def _races(block: Block, speeds: Floats, seed: int, draws: int) -> Races:
    if block.w is not None:
        speeds *= block.w[:, None]
    potentials, times, winners = _race(speeds, block.start, seed, draws)
    return Races(potentials, times, block.X[winners])


def _merge(a: Races, b: Races) -> Races:
    winners = np.where((a.times <= b.times)[..., None], a.winners, b.winners)
    return Races(a.potentials + b.potentials, np.minimum(a.times, b.times), winners)


@kernel()
def _race(speeds: Floats, start: int, seed: int, draws: int) -> tuple[Floats, Floats, Ints]:
    """For each column of speeds: its sum, and the winning time and row of each draw."""
    columns = speeds.shape[1]
    sums, stream = np.zeros(columns), _mix(np.uint64(seed))
    times, winners = np.full((columns, draws), np.inf), np.zeros((columns, draws), np.int64)
    slowest = np.inf
    for i in range(len(speeds)):
        fastest = 0.0
        for c in range(columns):
            sums[c] += speeds[i, c]
            fastest = max(fastest, speeds[i, c])
        for draw in range(draws):
            bits = _mix(stream + np.uint64((start + i) * draws + draw))
            uniform = np.int64(bits >> np.uint64(11)) * 2.0**-53
            if uniform < slowest * fastest:  # E ≥ uniform, so nearly every row is out already
                exponential = -np.log1p(-uniform)
                for c in range(columns):
                    if exponential / speeds[i, c] < times[c, draw]:
                        times[c, draw], winners[c, draw] = exponential / speeds[i, c], i
                slowest = times.max()
    return sums, times, winners


@kernel()
def _mix(counter: np.uint64) -> np.uint64:
    """The SplitMix64 generator's output at this count."""
    bits = counter * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
