"""Many games in lockstep, so that one call finds or judges the plays of them all."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np

from glassfit.core.arrays import Array, Floats, Ints
from glassfit.numerics.jit import kernel
from glassfit.numerics.threads import check_interrupt
from glassfit.reinforcement.backgammon.rules import OPENING, Boards, all_plays, flipped, points_won


class Player(Protocol):
    def rate(self, boards: Boards, /) -> Array:
        """How much the player would like to have just made each board."""


class Searcher(ABC):
    """A player that spends more on some of a roll's plays than on others, so must see them all."""

    @abstractmethod
    def choose(self, plays: Boards, /) -> int: ...


@dataclass(frozen=True)
class Games:
    """Finished games. `boards` has the board after every turn, as its maker saw it, by game."""

    boards: Boards
    points: Ints  # per game, for the player who moved first; negative for a loss


def roll(random: np.random.Generator, games: int, *, opening: bool = False) -> Ints:
    """Two dice per game. The opening roll is one die from each player, and never a double."""
    dice = random.integers(1, 7, size=(games, 2))
    if opening:
        dice[:, 1] = (dice[:, 0] + random.integers(5, size=games)) % 6 + 1
    return dice


def play_games(first: Player, second: Player, games: int, random: np.random.Generator) -> Games:
    boards, live = np.tile(OPENING, (games, 1)), np.arange(games)
    points = np.zeros(games, dtype=np.int64)
    history, owners = [boards[:0]], [live[:0]]
    turn = 0
    while len(live):
        check_interrupt()
        player, sign = (second, -1) if turn % 2 else (first, 1)
        plays, bounds = all_plays(boards, roll(random, len(live), opening=turn == 0))
        boards = plays[best_plays(player, plays, bounds)]
        history.append(boards)
        owners.append(live)
        won = points_won(boards)
        points[live] = sign * won
        boards, live, turn = flipped(boards[won == 0]), live[won == 0], turn + 1
    by_game = np.argsort(np.concatenate(owners), kind="stable")
    return Games(np.concatenate(history)[by_game], points)


def best_plays(player: Player, plays: Boards, bounds: Ints) -> Ints:
    """The row that the player picks from each roll's plays, `bounds[i]:bounds[i + 1]`."""
    if isinstance(player, Searcher):
        picks = [start + player.choose(plays[start:end]) for start, end in pairwise(bounds)]
        return np.array(picks)
    ratings = np.array(player.rate(plays), dtype=np.float64).reshape(len(plays))
    return _best_of_each(ratings, bounds)


@kernel()
def _best_of_each(ratings: Floats, bounds: Ints) -> Ints:
    best = np.empty(len(bounds) - 1, dtype=np.int64)
    for i in range(len(best)):
        best[i] = bounds[i]
        for row in range(bounds[i], bounds[i + 1]):
            if ratings[row] > ratings[best[i]]:
                best[i] = row
    return best
