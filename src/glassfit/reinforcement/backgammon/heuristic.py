"""Two opponents that never learn: one plays at random, and one by a beginner's rules of thumb."""

from dataclasses import dataclass

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.numerics.jit import kernel
from glassfit.reinforcement.backgammon.rules import Boards

# What holding each point is worth, in pips: most for the 5-, 6-, 4- and bar points, and for an
# advanced anchor in the opponent's home.
POINT_WORTH = np.array(
    [0, 2, 3, 6, 9, 11, 11, 8, 6, 4, 3, 3, 2, 3, 1, 1, 1, 1, 4, 3, 6, 5, 3, 2, 2, 0], dtype=float
)
# The rolls, of 36, that hit a blot at each distance when nothing is in the way.
SHOTS = np.array([0, 11, 12, 14, 15, 15, 17, 6, 6, 5, 3, 2, 3], dtype=float)
TEMPO = 8.0  # a turn is worth about eight pips


@dataclass(frozen=True)
class RandomPlayer:
    """Picks any of the distinct legal plays with the same chance."""

    random: np.random.Generator

    def rate(self, boards: Boards) -> Floats:
        return self.random.random(len(boards))


class HeuristicPlayer:
    """Hits, makes points, avoids shots; and in a race, brings checkers home and bears them off."""

    def rate(self, boards: Boards) -> Floats:
        return _rate(boards)


@kernel()
def _rate(boards: Boards) -> Floats:
    ratings = np.zeros(len(boards))
    for i, board in enumerate(boards):
        rear = 0  # the place of the opponent's hindmost checker: only points beyond it matter
        while rear < 25 and board[rear] >= 0:
            rear += 1
        ratings[i] = -TEMPO * board[0]
        for place in range(26):
            count = int(board[place])
            if count < 0:
                ratings[i] -= count * (25 - place)
            elif count > 0:
                # Each checker costs its pips, and more for each quarter that it has yet to leave.
                ratings[i] -= count * (place + 1.5 * ((place + 5) // 6) + 2 * (place > 6))
            if count >= 2 and place > rear:
                ratings[i] += POINT_WORTH[place]
            elif count == 1 and place > rear:
                ratings[i] -= _chance_of_hit(board, place) * (25 - place + TEMPO)
    return ratings


@kernel(inline="always")
def _chance_of_hit(board: Boards, place: int) -> float:
    missed = 1.0
    for distance in range(1, min(place + 1, len(SHOTS))):
        if board[place - distance] < 0:
            missed *= 1 - SHOTS[distance] / 36
    return 1 - missed
